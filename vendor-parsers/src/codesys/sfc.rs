//! Sequential function charts, stored as nested sequences whose properties are keyed by GUID.

use cordon_findings::Span;
use cordon_plc::model::{Association, Body, Expr, Qualifier, Step, StepAction};

use super::archive::Object;
use crate::file::File;
use crate::lower::ChartGraph;
use crate::text::cut;

const NAME: &str = "38391c6d";
const INITIAL: &str = "6844a48e";
const QUALIFIER: &str = "e174fc0d";
const MONITORING: &str = "8294df19";

/// The entry, main and exit actions of a step: the property that names each, and the field that may embed it.
pub const STEP_ACTIONS: [(&str, &str, Qualifier); 3] = [
    ("a6b08bd8", "EmbeddedEntryAction", Qualifier::P1),
    ("700a583f", "EmbeddedMainAction", Qualifier::N),
    ("a2621e18", "EmbeddedExitAction", Qualifier::P0),
];

pub fn body(root: Object, file: &mut File) -> Body {
    file.charted(root.0.span(), |file, _| {
        let mut builder = Builder { graph: ChartGraph::default(), file };
        builder.element(root, Vec::new());
        builder.graph.finish(file)
    })
}

fn property<'a>(element: Object<'a>, guid: &str) -> Option<Object<'a>> {
    let mut all = element.items("Attributes");
    all.find(|property| property.get("AttributeId").trim_start_matches('{').starts_with(guid))?.field("Value")
}

fn name(element: Object<'_>) -> (&str, Span) {
    let name = property(element, NAME).and_then(|name| name.field("Value"));
    name.map_or(("", element.span()), |name| (name.value(), name.0.span()))
}

/// A branch holds only sequences, where a sequence or a macro holds steps and transitions.
fn is_sequence(element: Object) -> bool {
    let is_simple = |item: Object| property(item, INITIAL).is_some() || !item.has("ElementList");
    !is_simple(element) && element.items("ElementList/InnerList").any(is_simple)
}

struct Builder<'a, 'f> {
    graph: ChartGraph,
    file: &'a mut File<'f>,
}

impl Builder<'_, '_> {
    /// Adds an element after the nodes `before`, and returns the nodes that it ends in.
    fn element(&mut self, element: Object, before: Vec<usize>) -> Vec<usize> {
        let (name, span) = name(element);
        let items = element.items("ElementList/InnerList");
        let (node, goes_on) = if let Some(initial) = property(element, INITIAL) {
            let step = Step {
                initial: initial.flag("Value"),
                actions: self.actions(element),
                ..Step::new(name, span)
            };
            (self.graph.step(step), true)
        } else if element.has("EmbeddedTransition") || property(element, MONITORING).is_some() {
            (self.transition(element, span), true)
        } else if is_sequence(element) {
            return items.fold(before, |before, item| self.element(item, before));
        } else if element.has("ElementList") {
            return items.flat_map(|leg| self.element(leg, before.clone())).collect();
        } else {
            (self.graph.jump(name, span), false)
        };
        before.into_iter().for_each(|earlier| self.graph.connect(earlier, node));
        goes_on.then_some(node).into_iter().collect()
    }

    fn transition(&mut self, element: Object, span: Span) -> usize {
        let name = name(element).0;
        if let Some(code) = element.field("EmbeddedTransition/Implementation") {
            let setup = super::archived_body(code, Some(name), self.file).statements;
            return self.graph.transition(Some(name), span, (setup, Expr::name(name, span)));
        }
        let holder = property(element, NAME).unwrap_or(element);
        holder.with_text("Value", |text| self.graph.text_transition(None, span, text, self.file))
    }

    fn actions(&mut self, step: Object) -> Vec<Association> {
        let mut actions = Vec::new();
        for (guid, embedded, qualifier) in STEP_ACTIONS {
            let Some(name) = property(step, guid).filter(|name| !name.get("Value").is_empty()) else {
                continue;
            };
            let action = match step.field(embedded).and_then(|action| action.field("Implementation")) {
                Some(code) => StepAction::Inline(super::archived_body(code, None, self.file).statements),
                None => StepAction::Named(name.with_text("Value", |text| self.file.expression(text))),
            };
            actions.push(Association { qualifier, duration: None, action, span: name.span() });
        }
        for action in step.items("ElementList/InnerList") {
            let (Some(name), Some(qualifier)) = (property(action, NAME), property(action, QUALIFIER)) else {
                self.file.gap(action.span(), "an action of a step is not understood");
                continue;
            };
            let target = StepAction::Named(name.with_text("Value", |text| self.file.expression(text)));
            actions.push(qualifier.with_text("Value", |text| {
                // A duration follows its qualifier: `D T#1s`.
                let written = text.as_str().trim();
                let (word, time) = written.split_at(written.find(' ').unwrap_or(written.len()));
                self.file.association(word, &cut(text, time), target, action.span())
            }));
        }
        actions
    }
}
