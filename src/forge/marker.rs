//! The hidden first line by which Cordon knows its comments, and all that it remembers of a request.
//!
//! Only the token's own comments are looked at. That account may be a person's, so the line ends with a checksum of
//! the whole comment: one that a person has edited, or has copied the line into, is not Cordon's.

use percent_encoding::{NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};

use crate::files;
use crate::report::Origin;

const START: &str = "<!-- cordon ";
const END: &str = " -->";

#[derive(Debug, Clone, PartialEq)]
pub enum Marker {
    Summary { has_approved: bool },
    Approval,
    Finding(Recorded),
}

/// A finding, as it was last reported.
#[derive(Debug, Clone, PartialEq)]
pub struct Recorded {
    pub id: String,
    pub rule: String,
    pub path: String,
    pub origin: Origin,
    /// Cordon has since closed its thread.
    pub is_gone: bool,
    /// Digests: of its routine and message, of its file if a model found it, and of that review's gaps and choice of rules.
    pub likeness: String,
    pub file: String,
    pub gaps: String,
    pub selection: String,
}

impl Marker {
    /// A whole comment.
    pub fn above(&self, text: &str) -> String {
        let fields = match self {
            Self::Summary { has_approved } => {
                vec!["summary", if *has_approved { "approved" } else { "plain" }]
            }
            Self::Approval => vec!["approval"],
            Self::Finding(Recorded { id, rule, path, origin, is_gone, likeness, file, gaps, selection }) => {
                let origin = match origin {
                    Origin::Rule => "rule",
                    Origin::Analyzer => "analyzer",
                    Origin::Model => "model",
                };
                let state = if *is_gone { "gone" } else { "open" };
                vec!["finding", state, origin, id, rule, path, likeness, file, gaps, selection]
            }
        };
        let fields = fields.iter().map(|field| utf8_percent_encode(field, NON_ALPHANUMERIC).to_string());
        let fields = fields.collect::<Vec<_>>().join(" ");
        format!("{START}{fields} {}{END}\n\n{text}", checksum(&fields, text))
    }

    /// The marker of a comment that is as Cordon wrote it, and the text below.
    pub fn of(body: &str) -> Option<(Self, &str)> {
        let (line, text) = body.strip_prefix(START)?.split_once(END)?;
        let (fields, _) = line.rsplit_once(' ').filter(|(fields, sum)| *sum == checksum(fields, text))?;
        let fields: Vec<_> =
            fields.split(' ').map(|field| percent_decode_str(field).decode_utf8_lossy()).collect();
        let marker = match fields.iter().map(AsRef::as_ref).collect::<Vec<&str>>()[..] {
            ["summary", state] => Self::Summary { has_approved: state == "approved" },
            ["approval"] => Self::Approval,
            ["finding", state, origin, id, rule, path, likeness, file, gaps, selection] => {
                Self::Finding(Recorded {
                    id: id.to_owned(),
                    rule: rule.to_owned(),
                    path: path.to_owned(),
                    origin: crate::config::parse_word(origin).ok()?,
                    is_gone: state == "gone",
                    likeness: likeness.to_owned(),
                    file: file.to_owned(),
                    gaps: gaps.to_owned(),
                    selection: selection.to_owned(),
                })
            }
            _ => return None,
        };
        Some((marker, text.trim()))
    }
}

/// A forge may change line ends and trim a comment.
pub fn is_same(a: &str, b: &str) -> bool {
    a.split_whitespace().eq(b.split_whitespace())
}

pub fn digest<'a>(parts: impl IntoIterator<Item = &'a str>) -> String {
    files::sha256(Vec::from_iter(parts).join("\0").as_bytes())[..12].to_owned()
}

fn checksum(fields: &str, text: &str) -> String {
    digest(text.split_whitespace().chain([fields]))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_an_unchanged_comment_has_a_marker() {
        let marker = Marker::Finding(Recorded {
            id: "1".into(),
            rule: "plc/a".into(),
            path: "a --> @all/ü.st".into(),
            origin: Origin::Analyzer,
            is_gone: true,
            likeness: "2".into(),
            file: String::new(),
            gaps: "3".into(),
            selection: "4".into(),
        });
        let body = marker.above("one\ntwo");
        assert!(!body.contains('@'));
        assert_eq!(Marker::of(&body), Some((marker, "one\ntwo")));
        assert!(Marker::of(&body.replace('\n', "\r\n")).is_some());
        for changed in [format!("{body} I agree"), format!("> {body}"), body.replace("gone", "open")] {
            assert_eq!(Marker::of(&changed), None);
        }
    }
}
