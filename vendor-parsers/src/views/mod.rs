//! What `cordon plc show` and `cordon plc inventory` tell of the projects that were read.

mod inventory;
mod listing;

use cordon_findings::{Sources, Span};
pub use inventory::{CallEntry, DeviceEntry, Inventory, PointEntry, TaskEntry};
pub use listing::{Listing, PouEntry};
use serde::Serialize;

#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct Place {
    pub path: String,
    pub line: u32,
}

impl Place {
    fn of(span: Span, sources: &Sources) -> Self {
        let source = &sources[span.source];
        Self { path: source.path().to_owned(), line: source.line_of(span.start) }
    }
}
