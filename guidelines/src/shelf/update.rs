//! Changes a shelf. Only the segments that a change touches are written again, and no chunk is embedded twice.

use std::collections::{BTreeMap, HashSet};
use std::fs::{self, File};
use std::path::Path;

use cordon_models::{Embedder, Progress, Unit};
use rayon::prelude::*;
use sha2::{Digest, Sha256};

use super::{
    CATALOGUE, Catalogue, Change, Document, FORMAT, Failure, Input, Listing, ORIGINALS, SEGMENTS, Shelf,
    Updated, write_whole,
};
use crate::chunk::{Chunk, chunks};
use crate::error::{At, Result};
use crate::extract::extract;
use crate::index::{Segment, Vector};
use crate::subject::Subject;

/// A segment is closed once it has this many chunks. It bounds the work of removing one document.
const FULL_SEGMENT: usize = 6000;

/// A segment below this size is merged with new documents, so that many small additions leave few segments.
const SMALL_SEGMENT: usize = 1000;

/// A document on its way into a segment.
struct Entry {
    document: Document,
    chunks: Vec<Chunk>,
    vectors: Vec<Vector>,
    embedder: Option<String>,
}

impl Shelf {
    /// A document that cannot be read is named in the result, and any earlier version of it is kept.
    pub fn update(
        &self,
        change: Change,
        embedder: Option<&Embedder>,
        progress: &dyn Progress,
    ) -> Result<Updated> {
        for part in [ORIGINALS, SEGMENTS].map(|part| self.folder.join(part)) {
            fs::create_dir_all(&part).at(&part)?;
        }
        let lock = self.folder.join("lock");
        let _held = File::create(&lock).and_then(|file| file.lock().map(|()| file)).at(&lock)?;
        let old = if matches!(change, Change::Clear) {
            self.catalogue().unwrap_or_default()
        } else {
            self.catalogue()?
        };
        let stored: Vec<&Document> = old.segments.iter().flat_map(|listing| &listing.documents).collect();
        let mut updated = Updated::default();
        let rebuild = matches!(change, Change::Reindex);
        let (mut inputs, mut dropped) = plan(change, &stored, &mut updated);

        let stale = old.segments.iter().filter(|listing| rebuild || listing.is_stale(embedder));
        for document in stale.flat_map(|listing| &listing.documents) {
            if !dropped.contains(&document.origin) && !inputs.contains_key(&document.origin) {
                let (Document { name, origin, sha256, .. }, path) =
                    (document.clone(), self.original(&document.sha256));
                match fs::read(&path) {
                    Ok(bytes) => drop(inputs.insert(origin.clone(), (Input { name, origin, bytes }, sha256))),
                    Err(cause) => {
                        updated.failed.push(Failure::new(name, format!("its stored copy is lost: {cause}")))
                    }
                }
            }
        }
        let mut entries = self.prepare(inputs.into_values().collect(), embedder, progress, &mut updated)?;
        dropped.extend(entries.iter().map(|entry| entry.document.origin.clone()));

        let mut segments = Vec::new();
        let new_vectors = entries.first().map(|entry| entry.embedder.clone());
        for listing in &old.segments {
            let size: usize = listing.documents.iter().map(|document| document.chunks).sum();
            let joins = size < SMALL_SEGMENT && new_vectors.as_ref() == Some(&listing.embedder);
            if joins || listing.documents.iter().any(|document| dropped.contains(&document.origin)) {
                entries.extend(self.carry_over(listing, &dropped)?);
            } else {
                segments.push(listing.clone());
            }
        }
        segments.extend(self.write_segments(entries)?);
        self.commit(&Catalogue { format: FORMAT, segments }, &old)?;
        Ok(updated)
    }

    /// Extracts, stores and embeds documents.
    fn prepare(
        &self,
        inputs: Vec<(Input, String)>,
        embedder: Option<&Embedder>,
        progress: &dyn Progress,
        updated: &mut Updated,
    ) -> Result<Vec<Entry>> {
        // With no embedder the size of a chunk need only be near the same.
        let tokens = |text: &str| {
            embedder.and_then(|embedder| embedder.count_tokens(text).ok()).unwrap_or(text.len() / 4)
        };
        let read = |(Input { name, origin, bytes }, sha256): (Input, String)| {
            let extracted = match extract(&name, &bytes) {
                Ok(extracted) => extracted,
                Err(cause) => return Ok(Err(Failure::new(name, cause))),
            };
            if !self.original(&sha256).exists() {
                write_whole(&self.original(&sha256), &bytes)?;
            }
            let chunks = chunks(&name, &extracted.blocks, &tokens);
            let (pages, warnings) = (extracted.pages, extracted.warnings);
            let document = Document {
                name,
                origin,
                sha256,
                pages,
                chunks: chunks.len(),
                subjects: Subject::of_document(&chunks),
                warnings,
            };
            let embedder = embedder.map(|embedder| embedder.fingerprint.clone());
            Ok(Ok(Entry { document, chunks, vectors: Vec::new(), embedder }))
        };
        let mut entries = Vec::new();
        for entry in inputs.into_par_iter().map(read).collect::<Result<Vec<_>>>()? {
            entry.map_or_else(|failure| updated.failed.push(failure), |entry: Entry| entries.push(entry));
        }
        if let Some(embedder) = embedder.filter(|_| !entries.is_empty()) {
            progress.start(
                "indexing guidelines",
                entries.iter().map(|entry| entry.chunks.len() as u64).sum(),
                Unit::Items,
            );
            entries.par_iter_mut().try_for_each(|entry| -> Result<()> {
                let texts: Vec<String> = entry.chunks.iter().map(Chunk::meaning).collect();
                entry.vectors =
                    embedder.embed(&texts, progress)?.iter().map(|values| Vector::new(values)).collect();
                Ok(())
            })?;
        }
        updated.indexed = entries.iter().map(|entry| entry.document.clone()).collect();
        Ok(entries)
    }

    /// The documents that stay, out of a segment that is written again.
    fn carry_over(&self, listing: &Listing, dropped: &HashSet<String>) -> Result<Vec<Entry>> {
        if listing.documents.iter().all(|document| dropped.contains(&document.origin)) {
            return Ok(Vec::new());
        }
        let segment = Segment::open(&self.segment_folder(listing), listing.embedder.is_some())?;
        let (mut entries, mut first) = (Vec::new(), 0);
        for document in &listing.documents {
            let numbers = first..first + document.chunks as u32;
            first = numbers.end;
            if !dropped.contains(&document.origin) {
                entries.push(Entry {
                    document: document.clone(),
                    chunks: numbers
                        .clone()
                        .map(|number| segment.keywords.chunk(number))
                        .collect::<Result<_>>()?,
                    vectors: segment
                        .vectors
                        .iter()
                        .flat_map(|all| numbers.clone().map(|number| all.get(number)))
                        .collect(),
                    embedder: listing.embedder.clone(),
                });
            }
        }
        Ok(entries)
    }

    fn write_segments(&self, mut entries: Vec<Entry>) -> Result<Vec<Listing>> {
        entries.sort_by(|a, b| (&a.embedder, &a.document.name).cmp(&(&b.embedder, &b.document.name)));
        let mut groups: Vec<(Listing, Vec<Chunk>, Vec<Vector>)> = Vec::new();
        for Entry { document, chunks, vectors, embedder } in entries {
            match groups.last_mut().filter(|open| open.0.embedder == embedder && open.1.len() < FULL_SEGMENT)
            {
                Some(open) => {
                    open.0.documents.push(document);
                    open.1.extend(chunks);
                    open.2.extend(vectors);
                }
                None => groups.push((
                    Listing { folder: String::new(), embedder, documents: vec![document] },
                    chunks,
                    vectors,
                )),
            }
        }
        let parent = self.folder.join(SEGMENTS);
        let write = |(listing, chunks, vectors): (Listing, Vec<Chunk>, Vec<Vector>)| {
            let folder =
                tempfile::Builder::new().prefix("").rand_bytes(12).tempdir_in(&parent).at(&parent)?.keep();
            Segment::write(&folder, &chunks, &vectors)?;
            Ok(Listing {
                folder: folder.file_name().unwrap_or_default().to_string_lossy().into_owned(),
                ..listing
            })
        };
        groups.into_par_iter().map(write).collect()
    }

    /// Puts the new catalogue in place, then deletes all that it does not name, a killed writer's work too.
    fn commit(&self, new: &Catalogue, old: &Catalogue) -> Result<()> {
        let path = self.folder.join(CATALOGUE);
        if new.segments.is_empty() && path.exists() {
            fs::remove_file(&path).at(&path)?;
        } else if new.segments != old.segments {
            write_whole(&path, format!("{:#}\n", serde_json::json!(new)).as_bytes())?;
        }
        let hashes =
            new.segments.iter().flat_map(|listing| &listing.documents).map(|document| &document.sha256);
        let used: HashSet<&str> =
            hashes.chain(new.segments.iter().map(|listing| &listing.folder)).map(String::as_str).collect();
        let present = [ORIGINALS, SEGMENTS]
            .into_iter()
            .flat_map(|part| fs::read_dir(self.folder.join(part)))
            .flatten()
            .flatten();
        for unused in present.filter(|entry| !used.contains(entry.file_name().to_string_lossy().as_ref())) {
            // What a reader still has open, on Windows, is left for the next update.
            let _ = fs::remove_file(unused.path()).or_else(|_| fs::remove_dir_all(unused.path()));
        }
        Ok(())
    }
}

/// The new and changed inputs by origin, with their hashes, and the origins of the documents to remove.
fn plan(
    change: Change,
    stored: &[&Document],
    updated: &mut Updated,
) -> (BTreeMap<String, (Input, String)>, HashSet<String>) {
    let (inputs, removed): (Vec<Input>, Vec<&Document>) = match change {
        Change::Add(inputs) => (inputs, Vec::new()),
        Change::Mirror(inputs) => {
            let is_gone = |document: &&Document| inputs.iter().all(|input| input.origin != document.origin);
            let gone = stored.iter().copied().filter(is_gone).collect();
            (inputs, gone)
        }
        Change::Remove(wanted) => {
            let is_meant = |(name, origin): &(String, Option<String>), document: &Document| {
                document.name == *name
                    || origin.as_ref().is_some_and(|origin| Path::new(&document.origin).starts_with(origin))
            };
            let unknown = wanted.iter().filter(|one| !stored.iter().any(|document| is_meant(one, document)));
            updated
                .failed
                .extend(unknown.map(|(name, _)| Failure::new(name, "no such document has been added")));
            (
                Vec::new(),
                stored
                    .iter()
                    .copied()
                    .filter(|document| wanted.iter().any(|one| is_meant(one, document)))
                    .collect(),
            )
        }
        Change::Reindex => (Vec::new(), Vec::new()),
        Change::Clear => (Vec::new(), stored.to_vec()),
    };
    updated.removed = removed.iter().map(|document| document.name.clone()).collect();
    let mut changed = BTreeMap::new();
    for input in inputs {
        let sha256 = hex::encode(Sha256::digest(&input.bytes));
        let is_same = |document: &&Document| {
            let is_kept = !removed.contains(document);
            document.sha256 == sha256
                && is_kept
                && (document.origin == input.origin || document.name == input.name)
        };
        if stored.iter().any(is_same) {
            updated.unchanged.push(input.name);
        } else {
            changed.insert(input.origin.clone(), (input, sha256));
        }
    }
    (changed, removed.into_iter().map(|document| document.origin.clone()).collect())
}
