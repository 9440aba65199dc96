//! Charts, in the textual form of SFC.

use super::{Printer, list};
use crate::model::{Association, Chart, StepAction, Stmt, Transition};

impl Printer {
    pub(super) fn chart(&mut self, chart: &Chart) {
        for step in &chart.steps {
            let mut inline = Vec::new();
            self.gap();
            self.line(&format!(
                "{}STEP {}:",
                if step.initial { "INITIAL_" } else { "" },
                self.name(&step.name)
            ));
            for association in &step.actions {
                let line = self.association(association, &mut inline);
                self.indented(|printer| printer.line(&line));
            }
            self.line("END_STEP");
            for (name, code) in inline {
                self.defer(|printer| {
                    printer.block(&format!("ACTION {name}:"), code);
                    printer.line("END_ACTION");
                });
            }
        }
        self.gap();
        chart.transitions.iter().for_each(|transition| self.transition(transition, chart));
    }

    /// Writes at the end of the POU, since the chart may itself be in an action.
    fn defer(&mut self, write: impl FnOnce(&mut Self)) {
        let depth = std::mem::take(&mut self.depth);
        std::mem::swap(&mut self.text, &mut self.deferred);
        self.text.push('\n');
        write(self);
        std::mem::swap(&mut self.text, &mut self.deferred);
        self.depth = depth;
    }

    fn new_name(&mut self, stem: &str) -> String {
        self.unnamed += 1;
        format!("_{stem}{}", self.unnamed)
    }

    /// Code that stands in the step itself gets a name, and goes to `inline`.
    fn association<'a>(
        &mut self,
        association: &'a Association,
        inline: &mut Vec<(String, &'a [Stmt])>,
    ) -> String {
        let name = match &association.action {
            StepAction::Named(name) => self.expr(name),
            StepAction::Inline(code) => inline.push_mut((self.new_name("action"), code)).0.clone(),
        };
        let duration = association.duration.as_ref().map(|time| format!(", {}", self.expr(time)));
        format!("{name}({:?}{});", association.qualifier, duration.unwrap_or_default())
    }

    fn transition(&mut self, transition: &Transition, chart: &Chart) {
        let [from, to] = [&transition.from, &transition.to].map(|steps| {
            let names = list(steps, |&step| self.name(&chart.steps[step].name));
            if steps.len() == 1 { names } else { format!("({names})") }
        });
        let mut condition = self.expr(&transition.condition);
        if !transition.setup.is_empty() {
            let name = self.new_name("condition");
            self.defer(|printer| {
                printer.block(&format!("TRANSITION {name}:"), &transition.setup);
                printer.indented(|printer| printer.line(&format!("{name} := {condition};")));
                printer.line("END_TRANSITION");
            });
            condition = name;
        }
        let name = transition.name.as_ref().map(|name| format!("{} ", self.name(name))).unwrap_or_default();
        let line = format!("TRANSITION {name}FROM {from} TO {to} := {condition}; END_TRANSITION");
        // One that is drawn with an open end never fires.
        if transition.from.is_empty() || transition.to.is_empty() {
            self.comment(&line)
        } else {
            self.line(&line)
        }
    }
}
