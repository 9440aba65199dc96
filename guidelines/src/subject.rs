//! Which kind of code a document is about, so that a Ruby style guide is not cited for a PLC finding.

use serde::{Deserialize, Serialize};

use crate::chunk::Chunk;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Subject {
    Plc,
    Rtl,
    Software,
}

const NAMES: [(Subject, &[&str]); 3] = [
    (
        Subject::Plc,
        &["plc", "plcs", "plcopen", "ladder", "rung", "61131", "hmi", "scada", "twincat", "codesys", "logix"],
    ),
    (Subject::Rtl, &["verilog", "systemverilog", "rtl", "hdl", "fpga", "asic", "uvm"]),
    (
        Subject::Software,
        &[
            "ruby",
            "rust",
            "python",
            "java",
            "javascript",
            "php",
            "golang",
            "html",
            "http",
            "sql",
            "gcc",
            "misra",
        ],
    ),
];

impl Subject {
    pub fn of_rule(id: &str) -> Self {
        match id.split('/').next() {
            Some("plc" | "plcopen" | "device") => Self::Plc,
            Some("rtl") => Self::Rtl,
            _ => Self::Software,
        }
    }

    /// None, for a document that seldom names any and so is taken to hold for all code.
    pub fn of_document(chunks: &[Chunk]) -> Vec<Self> {
        let names = |chunk: &Chunk, names: &[&str]| {
            let mut words = [&chunk.context, &chunk.text]
                .into_iter()
                .flat_map(|text| text.split(|letter: char| !letter.is_alphanumeric()));
            words.any(|word| names.iter().any(|name| word.eq_ignore_ascii_case(name)))
        };
        let counts =
            NAMES.map(|(subject, own)| (subject, chunks.iter().filter(|chunk| names(chunk, own)).count()));
        let most = counts.iter().map(|&(_, count)| count).max().unwrap_or(0);
        if most * 8 < chunks.len() {
            return Vec::new();
        }
        counts
            .into_iter()
            .filter(|&(_, count)| count * 20 >= most.max(1))
            .map(|(subject, _)| subject)
            .collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_document_is_about_what_it_often_names() {
        let subjects = |texts: &[&str]| {
            let chunks: Vec<Chunk> =
                texts.iter().map(|&text| Chunk { text: text.to_owned(), ..Chunk::default() }).collect();
            Subject::of_document(&chunks)
        };
        assert_eq!(subjects(&["In Ruby, trust nothing.", "Be brief."]), [Subject::Software]);
        assert_eq!(subjects(&["Each PLC and FPGA."]), [Subject::Plc, Subject::Rtl]);
        assert_eq!(subjects(&[&["Be brief."; 9][..], &["As in Java."]].concat()), []);
    }
}
