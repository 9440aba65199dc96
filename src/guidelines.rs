//! A search of the guidelines that apply to a project.

use std::path::Path;

use cordon_guidelines::{Change, Hit, Library, Method, built_in_packs};
use cordon_models::Progress;

use crate::audit::{Request, Settled, project_file, shelves_of};
use crate::config::Config;
use crate::error::{Error, Result};
use crate::input::Target;
use crate::models::Models;
use crate::shelves;

pub const NO_EMBEDDER: &str =
    "no embedder is installed, so search uses keywords alone; `cordon models pull embedder` adds one";

pub struct Query<'a> {
    pub text: &'a str,
    pub project: &'a Path,
    pub method: Method,
    pub top: u16,
    /// Search the built-in packs, as is done when no document has been added.
    pub built_in: bool,
}

pub struct Found {
    /// Keywords, where hybrid was asked for and there is no embedder.
    pub method: Method,
    pub hits: Vec<Hit>,
    /// Why some document was not searched.
    pub problems: Vec<String>,
}

pub fn search(config: &Config, query: &Query, progress: &dyn Progress) -> Result<Found> {
    let embedder =
        if query.method == Method::Keywords { None } else { Models::new(config, None).embedder()? };
    let method = match (&embedder, query.method) {
        (None, Method::Hybrid) => Method::Keywords,
        (None, Method::Vectors | Method::Exact) => return Err(Error::Usage(NO_EMBEDDER.to_owned())),
        (_, method) => method,
    };
    let target = Target::new(&[query.project.to_owned()], None)?;
    let settled = Settled::new(&Request::default(), config, &target.root, project_file(&target.root))?;
    let (folders, mut problems) = (&settled.preferences.guidelines, Vec::from_iter(settled.problem));
    let mut shelves = shelves_of(config, &target, folders, embedder.as_ref(), progress, &mut problems)?;
    if query.built_in || shelves.is_empty() {
        shelves = vec![shelves::built_in(config)];
        shelves[0].update(Change::Mirror(built_in_packs()), embedder.as_ref(), progress)?;
    }
    let hits = Library::open(&shelves, embedder, progress)?.search(query.text, method, query.top.into())?;
    Ok(Found { method, hits, problems })
}
