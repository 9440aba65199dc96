//! Commits whose objects may lie in this repository or elsewhere. Each object read here is checked against its id, so
//! that a repository cannot pass off other code as a forge's commit.

use std::collections::HashMap;

use gix::ObjectId;
use gix::object::Kind;
use gix::object::tree::EntryKind;

use super::Workspace;
use super::sides::{Files, add};
use crate::input::{Blob, MAX_FILE_BYTES, too_large};

/// A file, a link or a submodule of a commit.
pub struct TreeEntry {
    path: String,
    kind: EntryKind,
    id: ObjectId,
}

impl TreeEntry {
    /// `mode` is in octal digits.
    pub fn new(path: String, mode: &str, id: ObjectId) -> Self {
        let kind = match mode {
            "160000" => EntryKind::Commit,
            "120000" => EntryKind::Link,
            _ => EntryKind::Blob,
        };
        Self { path, kind, id }
    }

    /// A submodule has none.
    pub fn blob(&self) -> Option<ObjectId> {
        (self.kind != EntryKind::Commit).then_some(self.id)
    }
}

impl Workspace {
    /// `None` unless the commit and all its trees are here.
    pub fn listing(&self, commit: ObjectId) -> Option<Vec<TreeEntry>> {
        let top = self.object(commit)?.try_into_commit().ok()?.tree_id().ok()?.detach();
        let (mut entries, mut folders) = (Vec::new(), vec![(String::new(), top)]);
        while let Some((prefix, id)) = folders.pop() {
            for entry in self.object(id)?.try_into_tree().ok()?.iter() {
                let entry = entry.ok()?;
                let (path, id) = (format!("{prefix}{}", entry.filename()), entry.object_id());
                match entry.mode().kind() {
                    EntryKind::Tree => folders.push((path + "/", id)),
                    kind => entries.push(TreeEntry { path, kind, id }),
                }
            }
        }
        Some(entries)
    }

    pub fn blob(&self, id: ObjectId) -> Option<Blob> {
        if self.repository.as_ref()?.find_header(id).ok()?.size() > MAX_FILE_BYTES {
            return Some(Blob::Unread(format!("{} ({id})", too_large())));
        }
        Some(Blob::Bytes(self.object(id)?.data.as_slice().into()))
    }

    fn object(&self, id: ObjectId) -> Option<gix::Object<'_>> {
        self.repository.as_ref()?.find_object(id).ok().filter(|object| has_id(id, object.kind, &object.data))
    }
}

pub fn is_blob(id: ObjectId, bytes: &[u8]) -> bool {
    has_id(id, Kind::Blob, bytes)
}

fn has_id(id: ObjectId, kind: Kind, bytes: &[u8]) -> bool {
    gix::objs::compute_hash(id.kind(), kind, bytes).is_ok_and(|hash| hash == id)
}

/// One side of a change. `blobs` has the content of each entry.
pub fn assemble(entries: Vec<TreeEntry>, blobs: &HashMap<ObjectId, Blob>) -> Files {
    let mut files = Files::new();
    for TreeEntry { path, kind, id } in entries {
        add(&mut files, path, kind, id, || blobs[&id].clone());
    }
    files
}
