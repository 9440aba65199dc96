//! Modules that stand in for hardware: simulation models, and stubs with no body.

use super::Elaborator;
use crate::cells;
use crate::ir::Signal;
use crate::library::{Purpose, is_named_as_simulation};
use crate::syntax::ast::Traits;

impl Elaborator<'_, '_> {
    /// A model that can drive a design is checked like the rest of it, or is a gap.
    pub(super) fn judge_model(&mut self, index: usize) {
        let library = self.library;
        let entry = &library.definitions[index];
        if entry.purpose == Purpose::Design {
            return;
        }
        let name = entry.syntax.name;
        let top = &library.definitions[self.open[0]];
        let cannot_be_built = entry.syntax.traits.intersects(Traits::WAITS | Traits::HAS_TIMING)
            || library.units[entry.unit].lacks_text;
        // A top that is filed as simulation code and holds what cannot be built is a part of a test bench.
        let is_bench_part = entry.syntax.traits.intersects(Traits::WAITS | Traits::HAS_TIMING)
            && is_named_as_simulation(top.syntax, &library.sources[top.syntax.span.source]);
        let drives_design = entry.syntax.can_drive() && top.purpose == Purpose::Design && !is_bench_part;
        self.module.is_model = !drives_design || cannot_be_built;
        let message = format!("`{}` is simulation code, so only the security rules apply to it", name.text);
        if !drives_design {
            self.ledger.note(name.span, message);
        } else if cannot_be_built {
            self.ledger.gap(name.span, format!("{message}, although the design uses it"));
        }
    }

    /// A module that drives none of its outputs is built from something that is not in the tree.
    pub(super) fn judge_stub(&mut self) {
        let module = &self.module;
        if module.is_model
            || module.incomplete
            || !module.drives.is_empty()
            || !module.signals.iter().any(Signal::is_output)
        {
            return;
        }
        let name = module.definition.name;
        let has_body = |&other: &usize| {
            let other = self.library.definitions[other].syntax;
            other.name.span != name.span && other.items.iter().any(|item| item.declaration().is_none())
        };
        let is_spare = self.open.len() == 1 && self.library.named(name.text).iter().any(has_body);
        let message = format!("`{}` is a black box: it has outputs, and no logic to check", name.text);
        if is_spare || cells::is_vendor_cell(name.text) {
            self.ledger.note(name.span, message);
        } else {
            self.ledger.gap(name.span, message);
        }
    }
}
