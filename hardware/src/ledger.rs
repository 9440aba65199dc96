//! Collects gaps and notes, and files each under the source that it points into.

use std::collections::{BTreeMap, BTreeSet};

use cordon_findings::{Coverage, Remark, SourceId, Sources, Span};

use crate::format_by_suffix;

#[derive(Default)]
pub struct Ledger(BTreeMap<SourceId, Page>);

#[derive(Default)]
struct Page {
    gaps: BTreeSet<Remark>,
    notes: BTreeSet<Remark>,
    unread: bool,
}

impl Ledger {
    /// Takes a source as RTL, so that it is reported even with no remark.
    pub fn claim(&mut self, source: SourceId) {
        self.page(source);
    }

    fn page(&mut self, source: SourceId) -> &mut Page {
        self.0.entry(source).or_default()
    }

    pub fn unread(&mut self, source: SourceId, message: String) {
        let page = self.page(source);
        page.unread = true;
        page.gaps.insert(Remark { span: None, message });
    }

    pub fn gap(&mut self, span: Span, message: impl Into<String>) {
        self.page(span.source).gaps.insert(Remark { span: Some(span), message: message.into() });
    }

    pub fn note(&mut self, span: Span, message: impl Into<String>) {
        self.page(span.source).notes.insert(Remark { span: Some(span), message: message.into() });
    }

    /// Takes remarks that all have a span.
    pub fn extend(&mut self, gaps: impl Iterator<Item = Remark>, notes: impl Iterator<Item = Remark>) {
        let placed =
            |remark: Remark| (remark.span.expect("the front end places its remarks"), remark.message);
        gaps.map(placed).for_each(|(span, message)| self.gap(span, message));
        notes.map(placed).for_each(|(span, message)| self.note(span, message));
    }

    pub fn into_coverage(self, sources: &Sources) -> BTreeMap<SourceId, Coverage> {
        let coverage = |id: SourceId, page: Page| Coverage {
            gaps: page.gaps.into_iter().collect(),
            notes: page.notes.into_iter().collect(),
            unread: page.unread,
            ..Coverage::new(format_by_suffix(sources[id].path()).unwrap_or("verilog"))
        };
        self.0.into_iter().map(|(id, page)| (id, coverage(id, page))).collect()
    }
}
