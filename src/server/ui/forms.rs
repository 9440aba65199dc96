//! Reading what browsers send.

use std::collections::HashMap;

use axum::body::Bytes;
use axum::extract::multipart::MultipartError;
use axum::extract::{FromRequest, Multipart, Request};
use serde::de::DeserializeOwned;

use crate::config::parse_word;
use crate::error::{Error, Result};
use crate::server::app::Shared;
use crate::server::failure::{Answer, Failure};

/// A form's fields. One that is empty counts as not given.
#[derive(Default, serde::Deserialize)]
#[serde(transparent)]
pub struct Fields(HashMap<String, String>);

impl Fields {
    pub fn text(&self, name: &str) -> Option<String> {
        self.0.get(name).map(|text| text.trim().to_owned()).filter(|text| !text.is_empty())
    }

    pub fn required(&self, name: &str) -> Result<String> {
        self.text(name).ok_or_else(|| Error::Usage(format!("the form lacks its {name}")))
    }

    pub fn is_ticked(&self, name: &str) -> bool {
        self.text(name).is_some()
    }

    /// With commas or white space between the items.
    pub fn list(&self, name: &str) -> Vec<String> {
        self.text(name).unwrap_or_default().replace(',', " ").split_whitespace().map(str::to_owned).collect()
    }

    pub fn word<T: DeserializeOwned>(&self, name: &str) -> Result<Option<T>> {
        Ok(self.words(name)?.pop())
    }

    pub fn required_word<T: DeserializeOwned>(&self, name: &str) -> Result<T> {
        word(name, &self.required(name)?)
    }

    pub fn words<T: DeserializeOwned>(&self, name: &str) -> Result<Vec<T>> {
        self.list(name).iter().map(|text| word(name, text)).collect()
    }
}

fn word<T: DeserializeOwned>(name: &str, text: &str) -> Result<T> {
    parse_word(text).map_err(|cause| Error::Usage(format!("{name}: {cause}")))
}

/// A form with at least one file.
pub struct WithFiles {
    pub fields: Fields,
    /// Each with its name.
    pub files: Vec<(String, Bytes)>,
}

impl FromRequest<Shared> for WithFiles {
    type Rejection = Failure;

    async fn from_request(request: Request, app: &Shared) -> Answer<Self> {
        let unread = |cause: MultipartError| Failure::new(cause.status(), cause.body_text());
        let parts = Multipart::from_request(request, app).await;
        let mut parts = parts.map_err(|cause| Failure::new(cause.status(), cause.body_text()))?;
        let mut form = Self { fields: Fields::default(), files: Vec::new() };
        while let Some(part) = parts.next_field().await.map_err(unread)? {
            let name = part.name().unwrap_or_default().to_owned();
            match part.file_name().map(str::to_owned) {
                Some(file) if file.is_empty() => {}
                Some(file) => form.files.push((file, part.bytes().await.map_err(unread)?)),
                None => _ = form.fields.0.insert(name, part.text().await.map_err(unread)?),
            }
        }
        if form.files.is_empty() {
            Err(Error::Usage("no file was chosen".to_owned()).into())
        } else {
            Ok(form)
        }
    }
}
