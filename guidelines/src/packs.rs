//! The built-in guideline packs. Each clause opens with its requirement, and names the rules that check it.

use sha2::{Digest, Sha256};

use crate::chunk::chunks;
use crate::error::{Error, Result};
use crate::extract::extract;
use crate::index::{Keywords, Segment};
use crate::library::Part;
use crate::shelf::{Document, Input};

const PACKS: [(&str, &str); 6] = [
    ("built-in/plc.md", include_str!("../packs/plc.md")),
    ("built-in/device.md", include_str!("../packs/device.md")),
    ("built-in/dedup.md", include_str!("../packs/dedup.md")),
    ("built-in/plcopen.md", include_str!("../packs/plcopen.md")),
    ("built-in/rtl.md", include_str!("../packs/rtl.md")),
    ("built-in/software.md", include_str!("../packs/software.md")),
];

pub fn built_in_packs() -> Vec<Input> {
    PACKS
        .map(|(name, text)| Input { name: name.to_owned(), origin: name.to_owned(), bytes: text.into() })
        .to_vec()
}

/// With keywords alone, in memory.
pub(crate) fn index() -> Result<Part> {
    let (mut documents, mut all) = (Vec::new(), Vec::new());
    for Input { name, origin, bytes } in built_in_packs() {
        let blocks = extract(&name, &bytes).map_err(|cause| Error::Index(cause.to_string()))?.blocks;
        let chunks = chunks(&name, &blocks, &|text| text.len() / 4);
        let sha256 = hex::encode(Sha256::digest(&bytes));
        documents.push(Document {
            name,
            origin,
            sha256,
            pages: None,
            chunks: chunks.len(),
            subjects: Vec::new(),
            warnings: Vec::new(),
        });
        all.extend(chunks);
    }
    Ok(Part { segment: Segment { keywords: Keywords::write(None, &all)?, vectors: None }, documents })
}
