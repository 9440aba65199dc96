//! Watched folders. They are polled, since a network share gives no notice of a change.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use crate::error::{At, Error, Result};
use crate::files;
use crate::store::Store;

/// How long a file or folder must stay as it is before it is taken to be copied whole.
const QUIET: Duration = Duration::from_secs(2);

/// What copying tools call a file that they have not finished.
const UNFINISHED: [&str; 5] = ["part", "partial", "tmp", "crdownload", "filepart"];

pub struct Drops {
    folders: Vec<PathBuf>,
    seen: HashMap<PathBuf, Sighting>,
}

struct Sighting {
    stamp: String,
    since: Instant,
    offered: bool,
}

impl Drops {
    /// `folders` are canonical.
    pub fn new(folders: &[PathBuf], data: &Path) -> Result<Self> {
        let data = super::canonical(data)?;
        match folders.iter().find(|folder| !folder.is_dir() || data.starts_with(folder)) {
            Some(folder) => Err(Error::Usage(format!(
                "{} cannot be watched: it is no folder, or holds Cordon's own data",
                folder.display()
            ))),
            None => Ok(Self { folders: folders.to_vec(), seen: HashMap::new() }),
        }
    }

    /// Each file or folder right inside a watched one is one audit. Says whether any was queued.
    pub fn look(&mut self, store: &mut Store) -> Result<bool> {
        self.seen.retain(|path, _| path.exists());
        let (mut queued, mut unreachable) = (false, Ok(()));
        for folder in &self.folders {
            let entries = folder.read_dir().at(folder).map_err(|cause| unreachable = Err(cause));
            for entry in entries.into_iter().flatten().flatten().filter(is_a_delivery) {
                let (path, stamp) = (entry.path(), files::stamp(&entry.path(), false));
                match self.seen.get_mut(&path).filter(|sighting| sighting.stamp == stamp) {
                    None => drop(
                        self.seen.insert(path, Sighting { stamp, since: Instant::now(), offered: false }),
                    ),
                    Some(sighting) if !sighting.offered && sighting.since.elapsed() >= QUIET => {
                        queued |= store.enqueue_drop(&path, &stamp)?.is_some();
                        sighting.offered = true;
                    }
                    Some(_) => {}
                }
            }
        }
        unreachable.map(|()| queued)
    }
}

/// A link could lead anywhere that the daemon's user can read.
fn is_a_delivery(entry: &std::fs::DirEntry) -> bool {
    let name = entry.file_name().to_string_lossy().into_owned();
    let is_unfinished =
        name.starts_with(['.', '~']) || UNFINISHED.contains(&cordon_findings::suffix(&name).as_str());
    !is_unfinished && entry.file_type().is_ok_and(|kind| kind.is_file() || kind.is_dir())
}
