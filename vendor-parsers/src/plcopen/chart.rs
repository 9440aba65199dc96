//! Sequential function charts.

use cordon_plc::model::{Association, Body, Expr, Step, StepAction};
use rustc_hash::FxHashMap;

use super::drawing::{Drawing, Index, position};
use super::extra;
use crate::codesys::sfc::STEP_ACTIONS;
use crate::file::File;
use crate::lower::{ChartGraph, Flow};
use crate::xml::Element;

pub fn body(code: Element, file: &mut File) -> Body {
    file.charted(code.span(), |file, flow| {
        let (index, mut graph, mut nodes) = (Index::of(code), ChartGraph::default(), FxHashMap::default());
        let mut elements: Vec<Element> = code.children().collect();
        elements.sort_by_key(|&element| {
            element.is("transition").then(|| (element.number::<u32>("priority"), position(element).1))
        });
        let mut connectors = FxHashMap::default();
        for &element in &elements {
            let (name, span) = (element.get("name"), element.attr_span("name"));
            let node = match element.tag() {
                "step" | "macroStep" => {
                    if element.is("macroStep") {
                        file.gap(span, "the inside of a macro step is not read");
                    }
                    graph.step(Step {
                        initial: element.flag("initialStep"),
                        actions: own_actions(element, file),
                        ..Step::new(name, span)
                    })
                }
                "transition" => transition(element, &index, &mut graph, file, flow),
                "jumpStep" => graph.jump(element.get("targetName"), element.attr_span("targetName")),
                "connector" | "continuation" => *connectors.entry(name).or_insert_with(|| graph.link()),
                bar if bar.ends_with("vergence") => graph.link(),
                _ => continue,
            };
            nodes.insert(element.get("localId"), node);
        }
        for element in elements {
            let sources = element
                .items("connectionPointIn", "connection")
                .filter_map(|it| nodes.get(it.get("refLocalId")));
            for &source in sources {
                if element.is("actionBlock") {
                    let actions: Vec<_> =
                        element.all("action").filter_map(|action| association(action, file)).collect();
                    graph
                        .step_at(source)
                        .into_iter()
                        .for_each(|step| step.actions.extend(actions.iter().cloned()));
                } else if let Some(&node) = nodes.get(element.get("localId")) {
                    graph.connect(source, node);
                }
            }
        }
        graph.finish(file)
    })
}

fn transition(
    element: Element,
    index: &Index,
    graph: &mut ChartGraph,
    file: &mut File,
    flow: &mut Flow,
) -> usize {
    let (span, holder) = (element.head(), element.child("condition").unwrap_or(element));
    let (mut setup, inline) = (Vec::new(), holder.child("inline"));
    let condition = if let Some(reference) = holder.child("reference") {
        file.operand(reference, "name")
    } else if let Some(inline) = inline {
        let name = inline.attr("name").unwrap_or("_condition");
        setup = super::body(inline, Some(name), file).map(|body| body.statements).unwrap_or_default();
        crate::lower::take_result(&mut setup, name).unwrap_or_else(|| Expr::unknown(name, span))
    } else if holder.is("condition") {
        let mut drawing = Drawing::new(index, file);
        let input = drawing.input(holder);
        let condition = drawing.finish().lower_input(&input, span, file, flow);
        let finished = flow.finish_condition(condition);
        setup = finished.0;
        finished.1
    } else {
        file.unfilled(span)
    };
    graph.transition(
        None,
        span,
        (setup, if holder.flag("negated") { condition.negated() } else { condition }),
    )
}

/// The entry, main and exit actions of a CODESYS step.
fn own_actions(step: Element, file: &mut File) -> Vec<Association> {
    let properties = || {
        extra(step, "attributes").into_iter().flat_map(Element::children).filter(|it| !it.value().is_empty())
    };
    let action = |(guid, _, qualifier)| {
        let name = properties().find(|property| property.get("guid").starts_with(guid))?;
        Some(Association {
            qualifier,
            duration: None,
            action: StepAction::Named(file.expression(&name.text())),
            span: name.span(),
        })
    };
    STEP_ACTIONS.into_iter().filter_map(action).collect()
}

fn association(element: Element, file: &mut File) -> Option<Association> {
    let action = match element.child("reference") {
        Some(reference) => StepAction::Named(file.operand(reference, "name")),
        None => StepAction::Inline(super::body(element.child("inline")?, None, file)?.statements),
    };
    Some(file.association(element.get("qualifier"), &element.attr_text("duration"), action, element.head()))
}
