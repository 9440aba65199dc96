//! Writing files so that an interruption leaves the old one or the new one.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use sha2::{Digest, Sha256};
use tempfile::NamedTempFile;

use crate::error::{At, Result};
use crate::platform;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Access {
    Owner,
    Everyone,
    Program,
}

/// Makes the folder too.
pub fn replace(path: &Path, bytes: &[u8], access: Access) -> Result<()> {
    let write = || -> io::Result<()> {
        fs::create_dir_all(folder_of(path))?;
        let mut file = NamedTempFile::new_in(folder_of(path))?;
        file.write_all(bytes)?;
        if access != Access::Owner {
            platform::make_public(file.as_file(), access == Access::Program)?;
        }
        file.as_file().sync_all()?;
        file.persist(path).map(drop).map_err(|failure| failure.error)
    };
    write().at(path)
}

/// `None` if there is no such file.
pub fn read_if_present(path: &Path) -> Result<Option<Vec<u8>>> {
    match fs::read(path) {
        Err(cause) if cause.kind() == io::ErrorKind::NotFound => Ok(None),
        read => read.map(Some).at(path),
    }
}

/// A file to take a lock on. The lock ends with the process, however that ends.
pub fn lock_file(path: &Path) -> Result<File> {
    platform::private_options().create(true).truncate(false).open(path).at(path)
}

/// Waits for the lock, which lasts until the result is dropped.
pub fn lock(path: &Path) -> Result<File> {
    let file = lock_file(path)?;
    file.lock().at(path)?;
    Ok(file)
}

pub fn folder_of(file: &Path) -> &Path {
    file.parent().filter(|folder| *folder != Path::new("")).unwrap_or(Path::new("."))
}

/// The folder in which a path that does not exist yet would begin to be made.
pub fn nearest_existing(path: &Path) -> PathBuf {
    path.ancestors().find(|above| above.exists()).unwrap_or(Path::new(".")).to_owned()
}

/// A relative path with `/` between its parts.
pub fn slashed(path: &Path) -> String {
    path.iter().map(|part| part.to_string_lossy()).collect::<Vec<_>>().join("/")
}

pub fn sha256(bytes: &[u8]) -> String {
    hex::encode(Sha256::digest(bytes))
}

/// Changes whenever a name, a size or a time does, in a file or beneath a folder.
pub fn stamp(path: &Path, follows_links: bool) -> String {
    let mut hash = Sha256::new();
    for entry in
        walkdir::WalkDir::new(path).follow_links(follows_links).sort_by_file_name().into_iter().flatten()
    {
        hash.update(entry.path().as_os_str().as_encoded_bytes());
        hash.update(
            entry
                .metadata()
                .map(|facts| format!("\0{} {}\0", facts.len(), platform::change_stamp(&facts)))
                .unwrap_or_default(),
        );
    }
    hex::encode(hash.finalize())
}
