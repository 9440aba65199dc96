//! A folder of stored documents with their index.
//!
//! `originals/` holds each document as it was added, and `segments/` the index, which can be built again from them.
//! `catalogue.json` names what is in use. Renaming a new catalogue into place is the only step that changes a shelf,
//! so a reader, or a writer that is killed, sees the old state or the new one.

mod update;

use std::fs;
use std::io::{ErrorKind, Write};
use std::path::{Path, PathBuf};

use cordon_models::{Embedder, Progress};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use crate::error::{At, Error, Result};
use crate::index::Segment;
use crate::subject::Subject;

const FORMAT: u32 = 1;
const CATALOGUE: &str = "catalogue.json";
const ORIGINALS: &str = "originals";
const SEGMENTS: &str = "segments";

pub struct Shelf {
    folder: PathBuf,
}

/// A document to store.
#[derive(Debug, Clone)]
pub struct Input {
    /// What citations call it. Its suffix gives its format.
    pub name: String,
    /// Where it came from. It replaces any document from the same place.
    pub origin: String,
    pub bytes: Vec<u8>,
}

pub enum Change {
    Add(Vec<Input>),
    /// As `Add`, and removes every other document.
    Mirror(Vec<Input>),
    /// Each is a name, and the origin (a file or a folder) that it stands for if it is a path.
    Remove(Vec<(String, Option<String>)>),
    Reindex,
    Clear,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Document {
    pub name: String,
    pub origin: String,
    pub sha256: String,
    pub pages: Option<u32>,
    pub chunks: usize,
    /// The kinds of code that it is cited for; all, if there are none.
    pub subjects: Vec<Subject>,
    /// What could not be read of it.
    pub warnings: Vec<String>,
}

#[derive(Debug, Default, Serialize)]
pub struct Updated {
    pub indexed: Vec<Document>,
    pub unchanged: Vec<String>,
    pub removed: Vec<String>,
    pub failed: Vec<Failure>,
}

#[derive(Debug, Serialize)]
pub struct Failure {
    pub document: String,
    pub cause: String,
}

impl Failure {
    pub fn new(document: impl ToString, cause: impl ToString) -> Self {
        Self { document: document.to_string(), cause: cause.to_string() }
    }
}

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
struct Catalogue {
    format: u32,
    segments: Vec<Listing>,
}

/// One segment. Its chunks are those of its documents, in order.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
struct Listing {
    folder: String,
    /// The fingerprint of the embedder that made its vectors.
    embedder: Option<String>,
    documents: Vec<Document>,
}

impl Listing {
    fn is_stale(&self, embedder: Option<&Embedder>) -> bool {
        embedder.is_some_and(|embedder| self.embedder.as_ref() != Some(&embedder.fingerprint))
    }
}

impl Shelf {
    pub fn new(folder: PathBuf) -> Self {
        Self { folder }
    }

    /// Whether it holds any document.
    pub fn exists(&self) -> bool {
        self.folder.join(CATALOGUE).exists()
    }

    /// By name.
    pub fn documents(&self) -> Result<Vec<Document>> {
        let mut documents: Vec<_> =
            self.catalogue()?.segments.into_iter().flat_map(|listing| listing.documents).collect();
        documents.sort_by(|a, b| (&a.name, &a.origin).cmp(&(&b.name, &b.origin)));
        Ok(documents)
    }

    /// Each segment with its documents. An index that is damaged, or not of this embedder, is built anew.
    pub(crate) fn open(
        &self,
        embedder: Option<&Embedder>,
        progress: &dyn Progress,
    ) -> Result<Vec<(Segment, Vec<Document>)>> {
        let mut catalogue = self.catalogue()?;
        if catalogue.segments.iter().any(|listing| listing.is_stale(embedder)) {
            self.update(Change::Add(Vec::new()), embedder, progress)?;
            catalogue = self.catalogue()?;
        }
        let open_all = |catalogue: &Catalogue| -> Result<Vec<_>> {
            let open = |listing: &Listing| {
                let has_vectors = embedder.is_some() && !listing.is_stale(embedder);
                Ok((Segment::open(&self.segment_folder(listing), has_vectors)?, listing.documents.clone()))
            };
            catalogue.segments.par_iter().map(open).collect()
        };
        open_all(&catalogue).or_else(|_| {
            // Either another process has replaced the catalogue and deleted what it named, or the index is damaged.
            if self.catalogue()? == catalogue {
                self.update(Change::Reindex, embedder, progress)?;
            }
            open_all(&self.catalogue()?)
        })
    }

    fn segment_folder(&self, listing: &Listing) -> PathBuf {
        self.folder.join(SEGMENTS).join(&listing.folder)
    }

    fn original(&self, sha256: &str) -> PathBuf {
        self.folder.join(ORIGINALS).join(sha256)
    }

    fn catalogue(&self) -> Result<Catalogue> {
        #[derive(Deserialize)]
        struct Head {
            format: u32,
        }
        let path = self.folder.join(CATALOGUE);
        let bytes = match fs::read(&path) {
            Err(cause) if cause.kind() == ErrorKind::NotFound => return Ok(Catalogue::default()),
            read => read.at(&path)?,
        };
        match serde_json::from_slice(&bytes) {
            Ok(Head { format }) if format > FORMAT => Err(Error::LaterFormat { path, format }),
            _ => serde_json::from_slice(&bytes).map_err(|source| Error::Catalogue { path, source }),
        }
    }
}

/// The file appears whole or not at all.
pub(crate) fn write_whole(path: &Path, bytes: &[u8]) -> Result<()> {
    let mut file = tempfile::NamedTempFile::new_in(path.parent().unwrap_or(path)).at(path)?;
    file.write_all(bytes).and_then(|()| file.as_file().sync_all()).at(path)?;
    file.persist(path).map(drop).map_err(|failed| failed.error).at(path)
}
