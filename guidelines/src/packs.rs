//! The built-in guideline packs. Each clause opens with its requirement, and names the rules that check it.

use std::sync::OnceLock;

use sha2::{Digest, Sha256};

use crate::chunk::{Chunk, chunks};
use crate::error::Result;
use crate::extract::extract;
use crate::index::Keywords;
use crate::library::Hit;
use crate::shelf::Input;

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

struct Pack {
    sha256: String,
    chunks: Vec<Chunk>,
}

/// Read on first use, as most audits cite one pack.
fn pack(index: usize) -> &'static Pack {
    static READ: [OnceLock<Pack>; PACKS.len()] = [const { OnceLock::new() }; PACKS.len()];
    READ[index].get_or_init(|| {
        let (name, text) = PACKS[index];
        let blocks = extract(name, text.as_bytes()).expect("a built-in pack is Markdown").blocks;
        Pack {
            sha256: hex::encode(Sha256::digest(text)),
            chunks: chunks(name, &blocks, &|text| text.len() / 4),
        }
    })
}

/// The clause that says it is checked by this rule.
pub(crate) fn naming(rule_id: &str) -> Option<Hit> {
    let mention = format!("`{rule_id}`");
    let index = PACKS.iter().position(|(_, text)| text.contains(&mention))?;
    let Pack { sha256, chunks } = pack(index);
    let chunk = chunks.iter().find(|chunk| chunk.text.contains(&mention))?;
    Some(Hit::whole(PACKS[index].0, sha256, chunk.clone()))
}

/// Of all their clauses, in memory.
pub(crate) fn keywords() -> Result<Keywords> {
    Keywords::write(None, &Vec::from_iter((0..PACKS.len()).flat_map(|index| pack(index).chunks.clone())))
}
