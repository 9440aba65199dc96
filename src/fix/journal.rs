//! Replaces several files as one step, behind a snapshot that can undo it.
//!
//! A snapshot is a folder with a manifest and the bytes that each file had. It is written whole as
//! `N.pending`, then the new files are staged beside the old and renamed over them, and last the folder is renamed to
//! `N`. Whoever next opens the journal rolls a pending snapshot back. An undo is a snapshot like any other.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::Error;
use super::plan::{AppliedFix, Rewrite};
use crate::config::Config;
use crate::error::{self, At, Result};
use crate::input::{inside, read_limited};
use crate::{files, interrupt, platform};

const FORMAT: u32 = 1;
const FOLDER: &str = "snapshots";
const MANIFEST: &str = "snapshot.json";
const PENDING: &str = "pending";
/// A folder that is being written or deleted, and means nothing.
const SCRATCH: &str = "scratch";
/// Holds the last number given out, once its snapshot has been cleaned away.
const LAST_NUMBER: &str = "last";

pub struct Journal {
    folder: PathBuf,
    /// The interrupted snapshots that opening it rolled back.
    pub rolled_back: Vec<Snapshot>,
    _lock: File,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Snapshot {
    pub format: u32,
    pub number: u64,
    pub time: String,
    pub project: PathBuf,
    /// Set when it is itself an undo.
    pub undoes: Option<u64>,
    pub fixes: Vec<AppliedFix>,
    pub files: Vec<FileVersions>,
    /// Worked out from the later snapshots.
    #[serde(skip_deserializing)]
    pub undone: bool,
}

/// The hashes of a file, or none where it was not there.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct FileVersions {
    pub path: String,
    pub before: Option<String>,
    pub after: Option<String>,
}

impl Journal {
    /// Waits for any other fix to end, and rolls back what was interrupted in, above or below `project`.
    pub fn open(config: &Config, project: &Path) -> Result<Self> {
        let folder = config.data.join(FOLDER);
        platform::create_private_folder(&folder).at(&folder)?;
        let mut journal = Self { _lock: files::lock(&folder.join("lock"))?, folder, rolled_back: Vec::new() };
        for (pending, snapshot) in pending_in(&journal.folder, project) {
            journal.roll_back(&snapshot, &pending)?;
            journal.rolled_back.push(snapshot);
        }
        Ok(journal)
    }

    /// Whether a fix was interrupted there, or is under way.
    pub fn is_pending(config: &Config, project: &Path) -> bool {
        !pending_in(&config.data.join(FOLDER), project).is_empty()
    }

    /// Those that changed a file beneath the folder, newest first.
    pub fn list(&self, folder: &Path) -> Result<Vec<Snapshot>> {
        let mut all: Vec<Snapshot> = self
            .numbers()?
            .iter()
            .map(|&number| read_manifest(&self.folder_of(number)))
            .collect::<Result<_>>()?;
        let mut undone = Vec::new();
        for snapshot in &mut all {
            snapshot.undone = undone.contains(&snapshot.number);
            undone.extend(snapshot.undoes.filter(|_| !snapshot.undone));
        }
        all.retain(|snapshot| {
            snapshot.files.iter().any(|file| snapshot.project.join(&file.path).starts_with(folder))
        });
        Ok(all)
    }

    /// With no number, the newest fix that still stands.
    pub fn find(&self, folder: &Path, number: Option<u64>) -> Result<Snapshot> {
        // A number means one snapshot wherever the user stands.
        let mut all = self.list(if number.is_some() { Path::new("") } else { folder })?.into_iter();
        Ok(match number {
            Some(number) => {
                all.find(|snapshot| snapshot.number == number).ok_or(Error::NoSnapshot(number))?
            }
            None => all
                .find(|snapshot| !snapshot.undone && snapshot.undoes.is_none())
                .ok_or(Error::NothingToUndo)?,
        })
    }

    pub fn apply(&self, root: &Path, rewrites: &[Rewrite], fixes: Vec<AppliedFix>) -> Result<u64> {
        self.commit(root, rewrites, fixes, None)
    }

    /// Returns the number of the snapshot that the undo itself made.
    pub fn undo(&self, snapshot: &Snapshot, force: bool) -> Result<u64> {
        if snapshot.undone {
            return Err(Error::AlreadyUndone(snapshot.number).into());
        }
        let rewrite = |file: &FileVersions| -> Result<Rewrite> {
            let present = present_bytes(&snapshot.project, &file.path)?;
            let hash = present.as_deref().map(files::sha256);
            if hash != file.after && hash != file.before && !force {
                return Err(Error::EditedSince(file.path.clone()).into());
            }
            let after = stored_bytes(snapshot, &self.folder_of(snapshot.number), file)?;
            Ok(Rewrite { path: file.path.clone(), before: present, after })
        };
        let rewrites: Vec<_> = snapshot.files.iter().map(rewrite).collect::<Result<_>>()?;
        self.commit(&snapshot.project, &rewrites, Vec::new(), Some(snapshot.number))
    }

    /// After this they cannot be undone.
    pub fn remove(&self, snapshots: &[Snapshot]) -> Result<()> {
        files::replace(
            &self.folder.join(LAST_NUMBER),
            self.last_number()?.to_string().as_bytes(),
            files::Access::Owner,
        )?;
        // Oldest first, so that no fix outlives the record of its undo.
        snapshots.iter().rev().try_for_each(|snapshot| self.discard(&self.folder_of(snapshot.number)))
    }

    fn commit(
        &self,
        root: &Path,
        rewrites: &[Rewrite],
        fixes: Vec<AppliedFix>,
        undoes: Option<u64>,
    ) -> Result<u64> {
        let hash = |bytes: &Option<Vec<u8>>| bytes.as_deref().map(files::sha256);
        let versions = |file: &Rewrite| FileVersions {
            path: file.path.clone(),
            before: hash(&file.before),
            after: hash(&file.after),
        };
        let snapshot = Snapshot {
            format: FORMAT,
            number: self.last_number()? + 1,
            time: format!("{:.0}", jiff::Timestamp::now()),
            project: root.to_owned(),
            undoes,
            fixes,
            files: rewrites.iter().map(versions).collect(),
            undone: false,
        };
        let done = self.folder_of(snapshot.number);
        let pending = done.with_extension(PENDING);
        let not_applied = |cause| match cause {
            error::Error::Fix(cause) => cause,
            cause => Error::NotApplied { cause: Box::new(cause) },
        };
        let _uninterrupted = interrupt::defer();
        let saved = self.save(&snapshot, rewrites, &pending);
        if let Err(cause) = saved
            .and_then(|()| replace_all(root, rewrites))
            .and_then(|()| fs::rename(&pending, &done).at(&done))
        {
            pending.exists().then(|| self.roll_back(&snapshot, &pending)).transpose()?;
            self.clear_scratch()?;
            return Err(not_applied(cause).into());
        }
        // If a power cut loses that rename, the fix is rolled back, and nothing else is lost.
        let _ = platform::sync_folder(&self.folder);
        Ok(snapshot.number)
    }

    fn save(&self, snapshot: &Snapshot, rewrites: &[Rewrite], pending: &Path) -> Result<()> {
        let scratch = self.clear_scratch()?;
        fs::create_dir(&scratch).at(&scratch)?;
        for bytes in rewrites.iter().flat_map(|file| &file.before) {
            files::replace(&scratch.join(files::sha256(bytes)), bytes, files::Access::Owner)?;
        }
        files::replace(&scratch.join(MANIFEST), &serde_json::to_vec_pretty(snapshot)?, files::Access::Owner)?;
        platform::sync_folder(&scratch).at(&scratch)?;
        rename_durably(&scratch, pending)
    }

    /// A file that someone has edited in the meantime is theirs, and is left alone.
    fn roll_back(&self, snapshot: &Snapshot, pending: &Path) -> Result<()> {
        let mut rewrites = Vec::new();
        for file in snapshot.files.iter().filter(|_| snapshot.project.exists()) {
            if let Ok(target) = target(&snapshot.project, &file.path) {
                let _ = fs::remove_file(staging_name(&target));
            }
            let present = present_bytes(&snapshot.project, &file.path)?;
            if present.as_deref().map(files::sha256) == file.after {
                rewrites.push(Rewrite {
                    path: file.path.clone(),
                    before: present,
                    after: stored_bytes(snapshot, pending, file)?,
                });
            }
        }
        replace_all(&snapshot.project, &rewrites)?;
        self.discard(pending)
    }

    fn discard(&self, folder: &Path) -> Result<()> {
        rename_durably(folder, &self.clear_scratch()?)?;
        self.clear_scratch().map(drop)
    }

    fn clear_scratch(&self) -> Result<PathBuf> {
        let scratch = self.folder.join(SCRATCH);
        scratch.exists().then(|| fs::remove_dir_all(&scratch)).transpose().at(&scratch)?;
        Ok(scratch)
    }

    /// Highest first.
    fn numbers(&self) -> Result<Vec<u64>> {
        let names = fs::read_dir(&self.folder).at(&self.folder)?.flatten().map(|entry| entry.file_name());
        let mut numbers: Vec<u64> = names.filter_map(|name| name.to_str()?.parse().ok()).collect();
        numbers.sort_by(|a, b| b.cmp(a));
        Ok(numbers)
    }

    fn last_number(&self) -> Result<u64> {
        let cleaned =
            fs::read_to_string(self.folder.join(LAST_NUMBER)).ok().and_then(|text| text.parse().ok());
        let pending =
            pending_in(&self.folder, Path::new("")).iter().map(|(_, snapshot)| snapshot.number).max();
        Ok(self.numbers()?.first().copied().max(cleaned).max(pending).unwrap_or(0))
    }

    fn folder_of(&self, number: u64) -> PathBuf {
        self.folder.join(number.to_string())
    }
}

fn pending_in(journal: &Path, project: &Path) -> Vec<(PathBuf, Snapshot)> {
    let all = fs::read_dir(journal).into_iter().flatten().flatten().map(|entry| entry.path());
    let pending = all.filter(|path| path.extension().is_some_and(|suffix| suffix == PENDING));
    let read = pending.filter_map(|folder| read_manifest(&folder).ok().map(|snapshot| (folder, snapshot)));
    read.filter(|(_, snapshot)| {
        snapshot.project.starts_with(project) || project.starts_with(&snapshot.project)
    })
    .collect()
}

fn read_manifest(folder: &Path) -> Result<Snapshot> {
    let path = folder.join(MANIFEST);
    let cause = match serde_json::from_slice::<Snapshot>(&fs::read(&path).at(&path)?) {
        Ok(snapshot) if snapshot.format == FORMAT => return Ok(snapshot),
        Ok(snapshot) => format!("its format, {}, is from a later release of Cordon", snapshot.format),
        Err(cause) => cause.to_string(),
    };
    Err(error::Error::Settings { path, cause })
}

/// A file as it was before the snapshot.
fn stored_bytes(snapshot: &Snapshot, folder: &Path, file: &FileVersions) -> Result<Option<Vec<u8>>> {
    let Some(hash) = &file.before else { return Ok(None) };
    match files::read_if_present(&folder.join(hash))? {
        Some(bytes) if files::sha256(&bytes) == *hash => Ok(Some(bytes)),
        _ => Err(Error::Damaged { number: snapshot.number, path: file.path.clone() }.into()),
    }
}

pub fn read_inside(root: &Path, path: &str) -> io::Result<Vec<u8>> {
    target(root, path).and_then(File::open).and_then(read_limited)
}

fn present_bytes(root: &Path, path: &str) -> Result<Option<Vec<u8>>> {
    match read_inside(root, path) {
        Err(cause) if cause.kind() == io::ErrorKind::NotFound => Ok(None),
        read => read.map(Some).at(root.join(path)),
    }
}

/// Where a file really is, with links followed, if that is in the tree and not among git's own files.
fn target(root: &Path, path: &str) -> io::Result<PathBuf> {
    let whole = root.join(path);
    let found = match whole.symlink_metadata() {
        Ok(_) => inside(root, &whole)?,
        Err(_) => inside(root, files::folder_of(&whole))?.join(whole.file_name().unwrap_or_default()),
    };
    match found.strip_prefix(root).is_ok_and(|below| below.iter().any(|part| part == ".git")) {
        true => Err(io::Error::other("it is one of git's own files")),
        false => Ok(found),
    }
}

/// Short, and the same every time, so that a rollback finds it.
fn staging_name(target: &Path) -> PathBuf {
    let hash = files::sha256(target.as_os_str().as_encoded_bytes());
    target.with_file_name(format!(".cordon-{}.tmp", &hash[..12]))
}

/// All that can run out of space happens before the first file is replaced.
fn replace_all(root: &Path, rewrites: &[Rewrite]) -> Result<()> {
    let targets: Vec<PathBuf> = rewrites
        .iter()
        .map(|file| target(root, &file.path).at(root.join(&file.path)))
        .collect::<Result<_>>()?;
    for (file, target) in rewrites.iter().zip(&targets) {
        file.after.as_ref().map(|bytes| stage(target, bytes).at(target)).transpose()?;
    }
    for file in rewrites {
        if present_bytes(root, &file.path)? != file.before {
            return Err(Error::Changed(file.path.clone()).into());
        }
    }
    for (file, target) in rewrites.iter().zip(&targets) {
        match (&file.before, &file.after) {
            (_, Some(_)) => rename_durably(&staging_name(target), target)?,
            (Some(_), None) => fs::remove_file(target).at(target)?,
            (None, None) => {}
        }
    }
    Ok(())
}

fn stage(target: &Path, bytes: &[u8]) -> io::Result<()> {
    // A new file only: the tree could hold a link of this name.
    let mut staged = platform::private_options().create_new(true).open(staging_name(target))?;
    staged.write_all(bytes)?;
    match target.metadata() {
        Ok(metadata) => platform::inherit(&staged, &metadata)?,
        Err(_) => platform::make_public(&staged, false)?,
    }
    staged.sync_all()
}

fn rename_durably(from: &Path, to: &Path) -> Result<()> {
    fs::rename(from, to).and_then(|()| platform::sync_folder(files::folder_of(to))).at(to)
}
