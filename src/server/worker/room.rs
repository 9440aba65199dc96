//! The folder in which one sealed process works: `submitted/PROJECT/ROOM` in the data folder.

use std::fs::{self, File};
use std::path::{Path, PathBuf};

use tempfile::TempDir;

use crate::config::Config;
use crate::error::{At, Result};
use crate::store::shared::DocumentKind;
use crate::{files, platform};

const LOCK: &str = "lock";

/// It is deleted when this is dropped, or after a kill, when the next one is made.
pub struct Room {
    _in_use: File,
    folder: TempDir,
}

impl Room {
    pub fn new(config: &Config, project_uid: &str) -> Result<Self> {
        let all = config.data.join("submitted");
        platform::create_private_folder(&all).at(&all)?;
        let (all, _alone) = (all.canonicalize().at(&all)?, files::lock(&all.join(LOCK))?);
        let rooms = walkdir::WalkDir::new(&all).min_depth(2).max_depth(2).into_iter().flatten();
        for room in Vec::from_iter(rooms.map(walkdir::DirEntry::into_path)) {
            if files::lock_file(&room.join(LOCK)).is_ok_and(|lock| lock.try_lock().is_ok()) {
                // What stays is tried again next time.
                let _ = fs::remove_dir_all(room);
            }
        }
        let project = all.join(&files::sha256(project_uid.as_bytes())[..24]);
        let folder = fs::create_dir_all(&project).and_then(|()| TempDir::new_in(&project)).at(&project)?;
        Ok(Self { _in_use: files::lock(&folder.path().join(LOCK))?, folder })
    }

    pub fn path(&self) -> &Path {
        self.folder.path()
    }
}

pub fn archive(room: &Path) -> PathBuf {
    room.join("tree.tar")
}

pub fn tree(room: &Path) -> PathBuf {
    room.join("tree")
}

pub fn documents(room: &Path, kind: DocumentKind) -> PathBuf {
    room.join(if kind == DocumentKind::Guidelines { "guidelines" } else { "personas" })
}
