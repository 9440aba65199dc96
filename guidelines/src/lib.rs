//! Guideline documents, their search index and citations.
//!
//! A [`Shelf`] is a folder of stored documents with their index. A [`Library`] searches several shelves as one, and
//! cites their clauses and those of the built-in packs.

mod chunk;
mod cite;
mod clause;
mod error;
mod extract;
mod index;
mod library;
mod packs;
mod shelf;
mod subject;

pub use cite::Citation;
pub use error::{Error, Result};
pub use extract::is_document;
pub use library::{Hit, Library, Method};
pub use packs::built_in_packs;
pub use shelf::{Change, Document, Failure, Input, Shelf, Updated};
pub use subject::Subject;
