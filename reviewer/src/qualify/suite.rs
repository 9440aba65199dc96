//! The labelled pairs in `suite/`. Each is one whole file with one fault, and the same file mended.
//!
//! A pair's `code` is the diff between the two. `fault` is true of the faulty file alone. A usable explanation holds one
//! of the `terms`, which name the cause or the harm and which `fault` does not give away.

use std::sync::LazyLock;

use cordon_findings::Sources;
use serde::Deserialize;

use crate::diff_text::DiffText;

const FILES: [&str; 3] = [
    include_str!("../../suite/st.toml"),
    include_str!("../../suite/verilog.toml"),
    include_str!("../../suite/software.toml"),
];

#[derive(Debug, Deserialize)]
pub struct Pair {
    pub file: String,
    pub fault: String,
    pub terms: Vec<String>,
    pub code: DiffText,
}

/// The kinds of code take turns, so that a test that stops early has seen each.
pub fn pairs() -> &'static [Pair] {
    #[derive(Deserialize)]
    struct File {
        pair: Vec<Pair>,
    }
    static PAIRS: LazyLock<Vec<Pair>> = LazyLock::new(|| {
        let read = |text| toml::from_str::<File>(text).expect("the suite is valid").pair;
        let mut numbered: Vec<(usize, Pair)> =
            FILES.into_iter().flat_map(|text| read(text).into_iter().enumerate()).collect();
        numbered.sort_by_key(|(number, _)| *number);
        numbered.into_iter().map(|(_, pair)| pair).collect()
    });
    &PAIRS
}

impl Pair {
    pub fn faulty(&self) -> Sources {
        Sources::from_iter([(self.file.as_str(), self.code.before())])
    }

    pub fn mended(&self) -> Sources {
        Sources::from_iter([(self.file.as_str(), self.code.after())])
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_pair_differs_and_no_fault_gives_its_terms_away() {
        assert!(pairs().len() >= 60);
        for pair in pairs() {
            assert!(!pair.code.touched_lines().is_empty(), "{}", pair.file);
            let given: Vec<_> =
                pair.terms.iter().filter(|term| pair.fault.to_lowercase().contains(*term)).collect();
            assert!(given.is_empty(), "{}: {given:?}", pair.file);
        }
    }
}
