//! A tree on its way to a worker: a plain tar file, as `tar -cf` writes it.
//!
//! Cordon's own client adds one member, which says what it was asked for and what it could not send, so that the
//! report accounts for every file as a local one would.

use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::path::{Component, Path, PathBuf};

use serde::{Deserialize, Serialize};
use tar::{Archive, Builder, EntryType, Header};

use crate::audit::Request;
use crate::error::{At, Error, Result};
use crate::files;
use crate::input::{Content, Found, Target, may_be_code, read_limited};

const COVER_NOTE: &str = ".cordon-submission.json";
const BLOCK: usize = 512;
const MAX_ENTRIES: usize = 200_000;

/// Its paths are relative to the tree.
#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub struct CoverNote {
    tops: Vec<String>,
    defines: Vec<String>,
    pub include_dirs: Vec<String>,
    /// Settings and guidelines that go along, though the user did not ask to have them audited.
    #[serde(skip)]
    pub beside: Vec<PathBuf>,
    /// The files that the user gave one by one, which are never passed over as "not code".
    named: Vec<String>,
    /// Each with the reason.
    unread: Vec<(String, String)>,
    skipped: Vec<(String, String)>,
}

impl CoverNote {
    pub fn new(request: &Request) -> Self {
        Self { tops: request.tops.clone(), defines: request.defines.clone(), ..Self::default() }
    }
}

/// Writes what an audit of the target would read. It stops once that is more than `limit` bytes.
pub fn pack(mut target: Target, mut note: CoverNote, limit: u64, into: &Path) -> Result<()> {
    let mut archive = Builder::new(io::BufWriter::new(File::create(into).at(into)?));
    note.beside.iter().try_for_each(|path| target.also(path).map(drop))?;
    let mut size = 0;
    for (path, found) in target.discover(&[]) {
        match found {
            Found::Left(Content::Skipped(reason)) => note.skipped.push((path, reason)),
            Found::Left(Content::Unread { reason, .. }) => note.unread.push((path, reason)),
            _ if plain(Path::new(&path)).is_none() => {
                return Err(Error::Usage(format!(
                    "{path} lies outside the audited folder, so it cannot be sent"
                )));
            }
            Found::File { location, named } if path != COVER_NOTE => {
                let named = named && !note.beside.contains(&location);
                match File::open(location).and_then(read_limited) {
                    Ok(bytes) => {
                        size += (bytes.len().next_multiple_of(BLOCK) + BLOCK) as u64;
                        append(&mut archive, &path, &bytes).at(into)?;
                        note.named.extend(named.then_some(path));
                    }
                    Err(cause) => note.unread.push((path, cause.to_string())),
                }
            }
            _ => note.skipped.push((path, "not sent".to_owned())),
        }
        if size > limit {
            return Err(Error::Usage(format!("the server takes trees of {} MiB at most", limit >> 20)));
        }
    }
    append(&mut archive, COVER_NOTE, &serde_json::to_vec(&note)?).at(into)?;
    archive.into_inner().and_then(|mut file| file.flush()).at(into)
}

/// A tree of one file.
pub fn of_file(name: &str, bytes: &[u8]) -> Result<Vec<u8>> {
    let note = serde_json::to_vec(&CoverNote { named: vec![name.to_owned()], ..CoverNote::default() })?;
    let mut archive = Builder::new(Vec::new());
    let written = append(&mut archive, name, bytes).and_then(|()| append(&mut archive, COVER_NOTE, &note));
    written.and_then(|()| archive.into_inner()).map_err(|cause| Error::Usage(format!("{name}: {cause}")))
}

fn append(archive: &mut Builder<impl Write>, path: &str, bytes: &[u8]) -> io::Result<()> {
    let mut header = Header::new_gnu();
    header.set_size(bytes.len() as u64);
    header.set_mode(0o644);
    archive.append_data(&mut header, path, bytes)
}

/// Parses nothing. An archive that was cut between two files would otherwise pass for a smaller tree.
pub fn check_frame(archive: &[u8]) -> Result<()> {
    match archive.len().is_multiple_of(BLOCK) && archive.ends_with(&[0; 2 * BLOCK]) {
        true => Ok(()),
        false => Err(Error::Usage("a tree is sent as a whole tar file that is not compressed".to_owned())),
    }
}

/// Makes nothing but folders and plain files, all beneath `root`, which must not exist. Whatever else the archive
/// holds is in the report, as not read.
pub fn unpack(archive: impl Read, root: &Path) -> Result<(Target, Request)> {
    fs::create_dir(root).at(root)?;
    let refused = |cause| Error::Usage(format!("the tree is refused: {cause}"));
    let note = extract(archive, root).map_err(refused)?;
    let within = |name: &String| {
        let outside = || refused(io::Error::other(format!("{name} is not in it")));
        plain(Path::new(name)).map(|path| root.join(path)).ok_or_else(outside)
    };
    let mut paths: Vec<PathBuf> = note.named.iter().map(within).collect::<Result<_>>()?;
    paths.insert(0, root.to_owned());
    let include_dirs: Vec<PathBuf> = note.include_dirs.iter().map(within).collect::<Result<_>>()?;
    include_dirs.iter().try_for_each(|folder| fs::create_dir_all(folder).at(folder))?;
    let mut target = Target::new(&paths, None)?;
    target.unsent = [note.unread, note.skipped];
    Ok((target, Request { tops: note.tops, defines: note.defines, include_dirs, ..Request::default() }))
}

fn extract(archive: impl Read, root: &Path) -> io::Result<CoverNote> {
    let (mut note, mut left) = (CoverNote::default(), Vec::new());
    let mut archive = Archive::new(archive);
    // Two archives may have been joined, and what follows the first one's end must not go unread.
    archive.set_ignore_zeros(true);
    for (count, entry) in archive.entries()?.enumerate() {
        let mut entry = entry?;
        let given = entry.path()?.into_owned();
        let fault = |what: &dyn std::fmt::Display| io::Error::other(format!("{}: {what}", given.display()));
        let path = plain(&given).ok_or_else(|| fault(&"it leads outside the tree"))?;
        match entry.header().entry_type() {
            _ if count >= MAX_ENTRIES => {
                return Err(io::Error::other(format!("it has over {MAX_ENTRIES} entries")));
            }
            EntryType::Directory | EntryType::XGlobalHeader => {}
            EntryType::Regular if path == Path::new(COVER_NOTE) => {
                note = serde_json::from_slice(&read_limited(entry)?)?
            }
            EntryType::Regular | EntryType::Continuous => {
                let (file, size) = (root.join(&path), entry.size());
                let mut write = || {
                    fs::create_dir_all(files::folder_of(&file))?;
                    io::copy(&mut entry, &mut File::create_new(&file)?)
                };
                if write().map_err(|cause| fault(&cause))? < size {
                    return Err(fault(&"it is cut short"));
                }
            }
            _ => left.push(path),
        }
    }
    for path in left {
        // A link with no suffix may stand for a folder.
        let (name, reason) = (files::slashed(&path), "it was sent as a link, or as no plain file".to_owned());
        let is_in_tool_folder =
            path.ancestors().skip(1).any(|folder| crate::input::is_tool_folder(&root.join(folder)));
        let could_be_code = !is_in_tool_folder && (may_be_code(&name) || path.extension().is_none());
        if could_be_code { &mut note.unread } else { &mut note.skipped }.push((name, reason));
    }
    Ok(note)
}

/// The path without its `./`, if it stays beneath the folder that it starts in.
fn plain(path: &Path) -> Option<PathBuf> {
    let parts = path.components().filter(|part| *part != Component::CurDir);
    parts.map(|part| matches!(part, Component::Normal(_)).then_some(part)).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The library would refuse to write some of these names.
    fn archive(entries: &[(&str, EntryType, &str)]) -> Vec<u8> {
        let mut archive = Builder::new(Vec::new());
        for &(name, kind, text) in entries {
            let mut header = Header::new_gnu();
            header.as_old_mut().name[..name.len()].copy_from_slice(name.as_bytes());
            header.set_entry_type(kind);
            header.set_size(text.len() as u64);
            if kind.is_symlink() || kind.is_hard_link() {
                header.set_link_name("..").unwrap();
            }
            header.set_cksum();
            archive.append(&header, text.as_bytes()).unwrap();
        }
        archive.into_inner().unwrap()
    }

    /// Each path met with whether it is a gap, and then whether anything was written beside the tree.
    fn unpacked(archive: &[u8]) -> Result<Vec<(String, bool)>> {
        let folder = tempfile::tempdir().unwrap();
        let done = unpack(archive, &folder.path().canonicalize().unwrap().join("tree"));
        assert_eq!(folder.path().read_dir().unwrap().count(), 1);
        let found = done?.0.discover(&[]).into_iter();
        Ok(found.map(|(path, found)| (path, matches!(found, Found::Left(Content::Unread { .. })))).collect())
    }

    #[test]
    fn nothing_is_written_outside_and_no_file_replaces_another() {
        let file = |name| (name, EntryType::Regular, "x");
        for (entries, cause) in [
            (vec![file("../a.st")], "leads outside"),
            (vec![file("a/../../a.st")], "leads outside"),
            (vec![file("/a.st")], "leads outside"),
            (vec![file("a.st"), file("./a.st")], "exists"),
            (vec![(COVER_NOTE, EntryType::Regular, r#"{"named": ["../x"]}"#)], "is not in it"),
            (vec![(COVER_NOTE, EntryType::Regular, r#"{"include_dirs": ["/"]}"#)], "is not in it"),
        ] {
            let refusal = unpacked(&archive(&entries)).unwrap_err().to_string();
            assert!(refusal.contains(cause), "{refusal}");
        }
    }

    #[test]
    fn links_are_gaps_and_are_never_made() {
        let entries = [
            ("up", EntryType::Symlink, ""),
            ("up/a.st", EntryType::Regular, "x"),
            ("b.st", EntryType::Link, ""),
        ];
        let met = [("b.st", true), ("up", true), ("up/a.st", false)]
            .map(|(path, is_gap)| (path.to_owned(), is_gap));
        assert_eq!(unpacked(&archive(&entries)).unwrap(), met);
    }

    #[test]
    fn no_cut_or_joined_archive_passes_for_a_smaller_tree() {
        let text = "x".repeat(700);
        let whole = archive(&[("a.st", EntryType::Regular, &text), ("b.st", EntryType::Regular, &text)]);
        assert!((0..whole.len()).all(|length| check_frame(&whole[..length]).is_err()));
        let joined = [whole, archive(&[("c.st", EntryType::Regular, "x")])].concat();
        assert_eq!(unpacked(&joined).unwrap().len(), 3);
    }
}
