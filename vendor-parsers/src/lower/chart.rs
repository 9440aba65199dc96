//! Charts as they are drawn, with branch bars, links and jumps, reduced to steps and transitions.

use cordon_findings::Span;
use cordon_plc::model::{
    AssignKind, Body, Chart, Expr, ExprKind, Language, Name, Step, Stmt, StmtKind, Transition,
};
use cordon_plc::st::{self, Text};
use rustc_hash::FxHashSet;

use crate::file::File;
use crate::text::{blank_comments, slice, whole_span};

enum Place {
    Step(usize),
    Transition(usize),
    /// A branch bar, one of its legs, or a connector.
    Link,
    Jump(Name, Span),
}

struct Node {
    place: Place,
    before: Vec<usize>,
    after: Vec<usize>,
}

#[derive(Default)]
pub struct ChartGraph {
    chart: Chart,
    nodes: Vec<Node>,
}

impl ChartGraph {
    fn add(&mut self, place: Place) -> usize {
        self.nodes.push(Node { place, before: Vec::new(), after: Vec::new() });
        self.nodes.len() - 1
    }

    pub fn step(&mut self, step: Step) -> usize {
        self.chart.steps.push(step);
        self.add(Place::Step(self.chart.steps.len() - 1))
    }

    /// Transitions must be added in order of priority.
    pub fn transition(
        &mut self,
        name: Option<&str>,
        span: Span,
        (setup, condition): (Vec<Stmt>, Expr),
    ) -> usize {
        let (name, from, to) = (name.map(Name::new), Vec::new(), Vec::new());
        self.chart.transitions.push(Transition { name, span, from, to, setup, condition });
        self.add(Place::Transition(self.chart.transitions.len() - 1))
    }

    /// Adds a transition whose condition is ST.
    pub fn text_transition(&mut self, name: Option<&str>, span: Span, text: &Text, file: &mut File) -> usize {
        let condition = if is_blank(text) {
            (Vec::new(), file.unfilled(span))
        } else if let Some(condition) = bare_condition(text, file) {
            (Vec::new(), condition)
        } else {
            let result = name.map_or_else(|| Expr::unknown("?", span), |name| Expr::name(name, span));
            (file.statements(text), result)
        };
        self.transition(name, span, condition)
    }

    pub fn link(&mut self) -> usize {
        self.add(Place::Link)
    }

    pub fn jump(&mut self, target: &str, span: Span) -> usize {
        self.add(Place::Jump(target.into(), span))
    }

    pub fn connect(&mut self, from: usize, to: usize) {
        self.nodes[from].after.push(to);
        self.nodes[to].before.push(from);
    }

    pub fn step_at(&mut self, node: usize) -> Option<&mut Step> {
        if let Place::Step(step) = self.nodes[node].place { self.chart.steps.get_mut(step) } else { None }
    }

    /// The steps that are reached from `start` through links alone, going forward or back.
    fn steps_from(&self, start: usize, forward: bool, file: &mut File) -> Vec<usize> {
        let next = |node: usize| if forward { &self.nodes[node].after } else { &self.nodes[node].before };
        let (mut steps, mut seen) = (Vec::new(), FxHashSet::default());
        let mut open = next(start).clone();
        while let Some(node) = open.pop() {
            match &self.nodes[node].place {
                _ if !seen.insert(node) => {}
                Place::Step(step) => steps.push(*step),
                Place::Link => open.extend(next(node)),
                Place::Transition(_) => {}
                // CODESYS draws a leg that ends in a jump on to the bar below it, which it never reaches.
                Place::Jump(..) if !forward => {}
                Place::Jump(name, span) => {
                    match self.chart.steps.iter().position(|step| step.name == *name) {
                        Some(step) => steps.push(step),
                        None => file
                            .gap(*span, format!("a jump leads to `{name}`, which is no step of this chart")),
                    }
                }
            }
        }
        steps.sort_unstable();
        steps.dedup();
        steps
    }

    pub fn finish(mut self, file: &mut File) -> Chart {
        for node in 0..self.nodes.len() {
            if let Place::Transition(index) = self.nodes[node].place {
                self.chart.transitions[index].from = self.steps_from(node, false, file);
                self.chart.transitions[index].to = self.steps_from(node, true, file);
            }
        }
        self.chart
    }
}

fn is_blank(text: &Text) -> bool {
    blank_comments(text.as_str()).0.trim().is_empty()
}

/// The condition, if the text is just that, with or without `:=` before it.
fn bare_condition(text: &Text, file: &File) -> Option<Expr> {
    let raw = text.as_str();
    let start = raw.trim_start().strip_prefix(":=").map_or(0, |rest| raw.len() - rest.len());
    let condition = st::parse_expression(&slice(text, start..raw.len()), file.dialect).ok();
    condition.filter(|condition| !matches!(condition.kind, ExprKind::Assign(..)))
}

/// The ST of a named transition: statements that assign to its name, or a bare condition.
pub fn transition_body(name: &str, text: &Text, file: &mut File) -> Body {
    let Some(condition) = bare_condition(text, file) else { return file.st_body(text) };
    let assignment = Stmt::assign(AssignKind::Plain, Expr::name(name, condition.span), condition);
    Body::new(Language::St, whole_span(text), vec![assignment])
}

/// Takes the value out of a last statement that assigns to `name`, in a rung or not.
pub fn take_result(statements: &mut Vec<Stmt>, name: &str) -> Option<Expr> {
    let is_result = |target: &Expr| matches!(&target.kind, ExprKind::Name(target, _) if target.is(name));
    match &mut statements.last_mut()?.kind {
        StmtKind::Assign { target, value, .. } if is_result(target) => {
            let value = value.clone();
            statements.pop();
            Some(value)
        }
        StmtKind::Rung(rung) => take_result(&mut rung.body, name),
        _ => None,
    }
}
