//! A segment: the keyword index and the vectors of some documents' chunks. It is written once and never changed.

mod keywords;
mod vectors;

use std::fs;
use std::path::Path;

pub use keywords::{Keywords, Query, Statistics, terms};
pub use vectors::{Vector, Vectors};

use crate::chunk::Chunk;
use crate::error::{At, Result};

const VECTORS: &str = "vectors";

pub struct Segment {
    pub keywords: Keywords,
    pub vectors: Option<Vectors>,
}

impl Segment {
    /// `vectors` is empty, or has one for each chunk. Everything is on disk when this returns.
    pub fn write(folder: &Path, chunks: &[Chunk], vectors: &[Vector]) -> Result<()> {
        let write_vectors = || match vectors {
            [] => Ok(()),
            _ => crate::shelf::write_whole(&folder.join(VECTORS), &Vectors::encode(vectors)),
        };
        let (keywords, vectors) = rayon::join(|| Keywords::write(Some(folder), chunks), write_vectors);
        keywords.and(vectors)
    }

    pub fn open(folder: &Path, with_vectors: bool) -> Result<Self> {
        let path = folder.join(VECTORS);
        let vectors = with_vectors.then(|| Vectors::decode(fs::read(&path).at(&path)?)).transpose()?;
        Ok(Self { keywords: Keywords::open(folder)?, vectors })
    }
}
