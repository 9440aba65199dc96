//! What a tool has to work with.

use std::path::{Path, PathBuf};

use rmcp::model::JsonObject;
use serde::{Deserialize, Serialize};

use super::Grant;
use crate::audit::Session;
use crate::error::{At, Error, Result};
use crate::worker::Relay;

#[derive(Serialize, Deserialize)]
pub struct Call {
    pub tool: String,
    pub arguments: JsonObject,
    pub grant: Grant,
}

pub struct Desk<'a, 'config> {
    pub session: &'a mut Session<'config>,
    pub relay: &'a Relay,
    pub grant: Grant,
}

impl Desk<'_, '_> {
    /// The root that holds all these places. A file list among them could name what lies between two roots.
    pub fn root_of(&self, places: &[PathBuf]) -> Result<PathBuf> {
        let root = self.grant.roots.iter().find(|root| places.iter().all(|place| place.starts_with(root)));
        root.cloned()
            .ok_or_else(|| Error::Usage("the paths of one call must lie beneath one root".to_owned()))
    }

    /// The real place of a path that a call names, if that is beneath a root.
    pub fn place(&self, path: impl AsRef<Path>) -> Result<PathBuf> {
        let (path, roots) = (path.as_ref(), &self.grant.roots);
        let whole = roots[0].join(path);
        // Whether a path exists is told only beneath a root.
        let existing = crate::files::nearest_existing(&whole).canonicalize().at(path)?;
        if !roots.iter().any(|root| existing.starts_with(root)) {
            let roots = Vec::from_iter(roots.iter().map(|root| root.display().to_string())).join(", ");
            return Err(Error::Usage(format!(
                "{} lies outside {roots}; the user can add a folder with `cordon mcp-server --root`",
                path.display()
            )));
        }
        whole.canonicalize().at(path)
    }
}
