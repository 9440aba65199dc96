//! The two sides of a request. What the working folder's repository has is read there, and the rest through the API.

use std::collections::HashMap;
use std::fs::{self, File};
use std::path::{Component, Path, PathBuf};
use std::time::{Duration, SystemTime};

use cordon_models::{Progress, Unit};

use super::api::unexpected;
use super::{Proposal, Reach};
use crate::config::{Config, Preferences};
use crate::error::{At, Result};
use crate::files;
use crate::git::{self, Comparison, Files, ObjectId, Workspace, short};
use crate::input::{Blob, inside};
use crate::platform;

/// A fetched file that has not been used for so long is deleted.
const KEPT_FOR: Duration = Duration::from_secs(30 * 24 * 3600);

pub struct Sides {
    pub comparison: Comparison,
    /// The folder that stands for the project in place of the working folder, and the lock on it.
    stand_in: Option<(Workspace, File)>,
}

impl Sides {
    pub fn read(
        reach: &Reach,
        proposal: &Proposal,
        workspace: &Workspace,
        config: &Config,
        progress: &dyn Progress,
    ) -> Result<Self> {
        let (project, base) = (proposal.address.project.as_str(), reach.forge.fork_point(proposal)?);
        let listing =
            |commit| workspace.listing(commit).map_or_else(|| reach.forge.tree(project, commit), Ok);
        let (old, new) = (listing(base)?, listing(proposal.head)?);

        let cache = Cache(config.data.join("cache/blobs"));
        let mut blobs = HashMap::new();
        for id in old.iter().chain(&new).filter_map(git::TreeEntry::blob) {
            blobs.entry(id).or_insert_with(|| workspace.blob(id).or_else(|| cache.get(id)));
        }
        let missing: Vec<_> = blobs.iter_mut().filter(|(_, blob)| blob.is_none()).collect();
        if !missing.is_empty() {
            progress.start("fetching the files that no clone here has", missing.len() as u64, Unit::Items);
            cache.prune();
        }
        for (&id, blob) in missing {
            *blob = Some(match reach.forge.blob(project, id) {
                Ok(bytes) if git::is_blob(id, &bytes) => cache.put(id, bytes),
                Ok(_) => {
                    return Err(unexpected(&format!("the file {id}"), "its content has another hash").into());
                }
                // GitHub gives no file of more than 100 MB.
                Err(cause) if matches!(cause.status(), Some(413 | 422)) || is_too_large(&cause) => {
                    Blob::Unread(format!("the forge does not hand out its content ({id})"))
                }
                Err(cause) => return Err(cause.into()),
            });
            progress.advance(1);
        }
        let blobs = blobs.into_iter().filter_map(|(id, blob)| Some((id, blob?))).collect();
        let comparison = Comparison {
            description: format!("{}, at {}", proposal.address, short(proposal.head)),
            old: git::assemble(old, &blobs),
            new: git::assemble(new, &blobs),
            old_commit: Some(base),
            new_commit: Some(proposal.head),
            intent: proposal.intent.clone(),
        };
        // Anyone can open a request from a fork, so the trust and the waivers of the user's folder do not pass to it.
        let is_its_clone = reach.is_cloned(project) && !proposal.is_from_fork;
        let guidelines = guidelines_of(&comparison.new, config);
        let stand_in =
            match is_its_clone && guidelines.iter().all(|named| inside(&workspace.root, named).is_ok()) {
                true => None,
                false => Some(stand_in(reach, project, &comparison.new, &guidelines, config)?),
            };
        Ok(Self { comparison, stand_in })
    }

    pub fn workspace<'a>(&'a self, working: &'a Workspace) -> &'a Workspace {
        self.stand_in.as_ref().map_or(working, |(workspace, _)| workspace)
    }
}

fn is_too_large(cause: &super::Error) -> bool {
    cause.status() == Some(403) && cause.to_string().contains("too large")
}

/// The files and folders that the project's file names. The review itself says what is wrong with that.
fn guidelines_of(side: &Files, config: &Config) -> Vec<String> {
    let (text, mut preferences) = (git::project_file(side).ok().flatten(), Preferences::default());
    let _ = preferences.apply_project_file(&text.unwrap_or_default(), false, &config.layers);
    preferences.guidelines
}

/// A folder with the project's guidelines, which alone are read from the disk.
fn stand_in(
    reach: &Reach,
    project: &str,
    side: &Files,
    guidelines: &[String],
    config: &Config,
) -> Result<(Workspace, File)> {
    let name = files::sha256(format!("{}/{}", reach.server.address(), project.to_lowercase()).as_bytes());
    let folder = config.data.join("cache/forge").join(&name[..24]);
    platform::create_private_folder(&folder).at(&folder)?;
    let lock = files::lock(&folder.with_extension("lock"))?;
    fs::remove_dir_all(&folder).and_then(|()| platform::create_private_folder(&folder)).at(&folder)?;
    for (path, blob) in side {
        let is_inside = Path::new(path).components().all(|part| matches!(part, Component::Normal(_)));
        let is_named =
            guidelines.iter().any(|named| Path::new(".").join(path).starts_with(Path::new(".").join(named)));
        if let Blob::Bytes(bytes) = blob
            && is_named
            && is_inside
            && cordon_guidelines::is_document(path)
        {
            files::replace(&folder.join(path), bytes, files::Access::Owner)?;
        }
    }
    Ok((Workspace::plain(&folder)?, lock))
}

/// Fetched files by their git id. It only saves time, so its failures are passed over.
struct Cache(PathBuf);

impl Cache {
    fn get(&self, id: ObjectId) -> Option<Blob> {
        let path = self.0.join(id.to_string());
        let bytes = fs::read(&path).ok().filter(|bytes| git::is_blob(id, bytes))?;
        let _ = File::options().append(true).open(path).and_then(|file| file.set_modified(SystemTime::now()));
        Some(Blob::Bytes(bytes.into()))
    }

    fn put(&self, id: ObjectId, bytes: Vec<u8>) -> Blob {
        let _ = platform::create_private_folder(&self.0)
            .and_then(|()| fs::write(self.0.join(id.to_string()), &bytes));
        Blob::Bytes(bytes.into())
    }

    fn prune(&self) {
        let age = |entry: &fs::DirEntry| entry.metadata().ok()?.modified().ok()?.elapsed().ok();
        for entry in fs::read_dir(&self.0).into_iter().flatten().flatten() {
            if age(&entry).is_some_and(|age| age > KEPT_FOR) {
                let _ = fs::remove_file(entry.path());
            }
        }
    }
}
