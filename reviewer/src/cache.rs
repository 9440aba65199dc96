//! Replies kept by model, prompt and content. A cache that cannot be read or written only costs time.

use std::fs;
use std::io;
use std::path::{Path, PathBuf};
use std::time::Duration;

use cordon_models::{Completion, Request};
use serde::Serialize;
use sha2::{Digest, Sha256};

const KEPT_FOR: Duration = Duration::from_secs(30 * 24 * 60 * 60);

#[derive(Clone)]
pub struct Cache {
    folder: PathBuf,
}

impl Cache {
    /// Deletes the replies that are past their time.
    pub fn open(folder: PathBuf) -> Self {
        for entry in fs::read_dir(&folder).into_iter().flatten().flatten() {
            let age = entry.metadata().and_then(|file| file.modified()).ok().and_then(|at| at.elapsed().ok());
            if age.is_some_and(|age| age > KEPT_FOR) {
                let _ = fs::remove_file(entry.path());
            }
        }
        Self { folder }
    }

    pub(crate) fn get(&self, model: &str, requests: &[Request]) -> Option<Vec<Completion>> {
        let replies: Vec<Completion> =
            serde_json::from_slice(&fs::read(self.file(model, requests)).ok()?).ok()?;
        (replies.len() == requests.len()).then_some(replies)
    }

    pub(crate) fn put(&self, model: &str, requests: &[Request], replies: &[Completion]) {
        let _ = write_json(&self.file(model, requests), &replies);
    }

    fn file(&self, model: &str, requests: &[Request]) -> PathBuf {
        let asked = serde_json::json!([env!("CARGO_PKG_VERSION"), model, requests]);
        self.folder.join(hex::encode(Sha256::digest(asked.to_string())))
    }
}

/// The file appears whole or not at all, and only its owner can read it.
pub(crate) fn write_json(path: &Path, value: &impl Serialize) -> io::Result<()> {
    let folder = path.parent().unwrap_or(path);
    fs::create_dir_all(folder)?;
    let file = tempfile::NamedTempFile::new_in(folder)?;
    fs::write(&file, serde_json::to_vec_pretty(value)?)?;
    Ok(file.persist(path).map(drop)?)
}
