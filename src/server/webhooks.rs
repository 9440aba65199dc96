//! Tells a project's chat channel of its runs, as the JSON that Slack's and Mattermost's incoming webhooks take.

use std::time::Duration;

use cordon_airgap::{Policy, Request};
use serde_json::json;
use url::{Position, Url};

use super::app::App;
use crate::error::{Error, Result};
use crate::store::Store;
use crate::store::shared::Notice;

const TIMEOUT: Duration = Duration::from_secs(10);

pub fn parse(address: &str) -> Result<Url> {
    let is_plain = |url: &Url| {
        ["http", "https"].contains(&url.scheme()) && url.username().is_empty() && url.password().is_none()
    };
    let unfit = || {
        Error::Usage("a webhook's address starts with https:// or http://, and holds no user name".to_owned())
    };
    Url::parse(address).ok().filter(is_plain).ok_or_else(unfit)
}

pub fn deliver(app: &App, store: &mut Store) -> Result<()> {
    store.deliver_notices(|project, address, notice| {
        let sent = post(app, address, &message(&app.url, project, notice));
        if let Err(cause) = &sent {
            app.metrics.failed_webhooks.inc();
            (app.log)(&format!("the webhook of {project} failed: {cause}"));
        }
        sent.is_ok()
    })
}

/// The path is the webhook's secret. Errors name only the broker's address, which ends before it.
fn post(app: &App, address: &str, text: &str) -> Result<()> {
    let (url, settings) = (parse(address)?, &app.settings.webhooks);
    let broker = crate::broker::start(Policy {
        urls: vec![url[..Position::BeforePath].to_owned()],
        ca_file: settings.ca_file.clone(),
        allow_public: settings.allow_public,
        section: "serve.webhooks".to_owned(),
        timeout: TIMEOUT,
        ..Policy::default()
    })?;
    let request = Request::new("POST", &url[Position::BeforePath..Position::AfterQuery]);
    match broker.send(0, request.json(json!({"text": text}).to_string()))?.status {
        200..300 => Ok(()),
        status => Err(Error::Server(format!("it answered with status {status}"))),
    }
}

/// It holds no text of a sender's, so it can neither leak code nor mention anyone.
fn message(base_url: &str, project: &str, notice: &Notice) -> String {
    match notice {
        Notice::Run { id, verdict, complete, new, fixed, light } => format!(
            "Cordon: {project} is {}. Run {id} is {}{}, with {new} new and {fixed} fixed. \
             {base_url}/projects/{project}/runs/{id}",
            light.name(),
            verdict.name(),
            if *complete { "" } else { " and incomplete" },
        ),
        Notice::Failed { job } => {
            format!(
                "Cordon: job {job} of {project} failed, so its code was not audited. {base_url}/queue?project={project}"
            )
        }
    }
}
