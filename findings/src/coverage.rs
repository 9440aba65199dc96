//! What became of one file.

use serde::{Deserialize, Serialize};

use crate::Span;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Status {
    Read,
    Partial,
    Unread,
    /// Not code, or excluded.
    Skipped,
}

impl Status {
    pub fn name(self) -> &'static str {
        match self {
            Status::Read => "read",
            Status::Partial => "partial",
            Status::Unread => "unread",
            Status::Skipped => "skipped",
        }
    }
}

/// PLC routines, POUs, methods, actions, accessors and transitions. `read` means parsed whole and checked.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Bodies {
    pub total: u32,
    pub read: u32,
}

/// A gap or a note. The message names the cause, and holds no line number and no path of its own file.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Remark {
    pub span: Option<Span>,
    pub message: String,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Coverage {
    /// Such as `l5x` or `systemverilog`.
    pub format: &'static str,
    pub bodies: Option<Bodies>,
    /// What should have been audited and was not. Any gap makes the report incomplete.
    pub gaps: Vec<Remark>,
    /// What was rightly left out, such as an untaken `ifdef` arm.
    pub notes: Vec<Remark>,
    /// Nothing in the file was audited; a gap says why.
    pub unread: bool,
}

impl Coverage {
    pub fn new(format: &'static str) -> Self {
        Self { format, bodies: None, gaps: Vec::new(), notes: Vec::new(), unread: false }
    }

    pub fn unread(format: &'static str, span: Option<Span>, reason: impl Into<String>) -> Self {
        let mut coverage = Self { unread: true, ..Self::new(format) };
        coverage.gap(span, reason);
        coverage
    }

    pub fn gap(&mut self, span: Option<Span>, message: impl Into<String>) {
        self.gaps.push(Remark { span, message: message.into() });
    }

    pub fn note(&mut self, span: Option<Span>, message: impl Into<String>) {
        self.notes.push(Remark { span, message: message.into() });
    }

    /// Derived, so that a file with a gap or an unread body can never count as read.
    pub fn status(&self) -> Status {
        if self.unread {
            Status::Unread
        } else if !self.gaps.is_empty() || self.bodies.is_some_and(|bodies| bodies.read < bodies.total) {
            Status::Partial
        } else {
            Status::Read
        }
    }

    /// Adds the coverage of another part of the same file, such as an archive member.
    pub fn absorb(&mut self, part: Coverage) {
        if let Some(Bodies { total, read }) = part.bodies {
            let bodies = self.bodies.get_or_insert_default();
            bodies.total += total;
            bodies.read += read;
        }
        self.gaps.extend(part.gaps);
        self.notes.extend(part.notes);
        self.unread &= part.unread;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn notes_leave_a_file_read_and_gaps_do_not() {
        let mut coverage = Coverage::new("st");
        coverage.note(None, "library block");
        assert_eq!(coverage.status(), Status::Read);
        coverage.absorb(Coverage::unread("st", None, "protected"));
        assert_eq!(coverage.status(), Status::Partial);
    }

    #[test]
    fn an_unread_body_makes_a_file_partial() {
        let coverage = Coverage { bodies: Some(Bodies { total: 2, read: 1 }), ..Coverage::new("l5x") };
        assert_eq!(coverage.status(), Status::Partial);
    }
}
