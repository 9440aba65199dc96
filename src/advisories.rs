//! The CSAF advisories that the site has imported, kept in one file.

use std::fs;
use std::path::{Path, PathBuf};

use cordon_findings::decode;
use cordon_plc::advisory::Advisory;
use walkdir::WalkDir;

use crate::config::Config;
use crate::error::{Error, Result};
use crate::files::{self, Access};

pub const FILE: &str = "advisories.json";

pub struct Store {
    folder: PathBuf,
    /// In the order of their ids.
    pub advisories: Vec<Advisory>,
}

impl Store {
    pub fn open(config: &Config) -> Result<Self> {
        let path = config.data.join(FILE);
        let advisories = match files::read_if_present(&path)? {
            None => Vec::new(),
            Some(bytes) => serde_json::from_slice(&bytes)
                .map_err(|cause| Error::Settings { path, cause: cause.to_string() })?,
        };
        Ok(Self { folder: config.data.clone(), advisories })
    }

    /// Gives how many files were imported, and why each other one was not. A later revision replaces an earlier.
    pub fn import(&mut self, paths: &[PathBuf]) -> Result<(usize, Vec<String>)> {
        let (mut imported, mut refused) = (0, Vec::new());
        for entry in paths.iter().flat_map(|path| WalkDir::new(path).sort_by_file_name()) {
            let entry = entry.map_err(|cause| Error::Usage(cause.to_string()))?;
            let is_json = entry.path().extension().is_some_and(|suffix| suffix.eq_ignore_ascii_case("json"));
            if entry.path().is_file() && (is_json || entry.depth() == 0) {
                match read(entry.path()) {
                    Ok(advisory) => {
                        self.advisories.push(advisory);
                        imported += 1;
                    }
                    Err(cause) => refused.push(format!("{}: {cause}", entry.path().display())),
                }
            }
        }
        self.advisories.reverse();
        self.advisories.sort_by(|left, right| (&left.id, &right.released).cmp(&(&right.id, &left.released)));
        self.advisories.dedup_by(|older, newest| older.id == newest.id);
        self.save().map(|()| (imported, refused))
    }

    pub fn remove(&mut self, ids: &[String]) -> Result<()> {
        let is = |advisory: &Advisory, id: &String| advisory.id.eq_ignore_ascii_case(id);
        if let Some(id) = ids.iter().find(|id| !self.advisories.iter().any(|advisory| is(advisory, id))) {
            return Err(Error::Usage(format!("no advisory `{id}` has been imported")));
        }
        self.advisories.retain(|advisory| !ids.iter().any(|id| is(advisory, id)));
        self.save()
    }

    fn save(&self) -> Result<()> {
        files::replace(&self.folder.join(FILE), &serde_json::to_vec(&self.advisories)?, Access::Owner)
    }
}

pub fn read(path: &Path) -> Result<Advisory, String> {
    let bytes = fs::read(path).map_err(|cause| cause.to_string())?;
    Advisory::from_csaf(&decode(&bytes)).map_err(|cause| cause.to_string())
}
