//! GRAPH sequences.

use cordon_plc::model::{
    AssignKind, Association, Body, Chart, Expr, Name, Qualifier, RungKind, Step, StepAction, Stmt, StmtKind,
};
use rustc_hash::FxHashMap;

use super::{network, tokens};
use crate::file::File;
use crate::lower::{ChartGraph, Flow};
use crate::text::{append_line, cut, split_list, strip_prefix};
use crate::xml::Element;

pub fn body(chart: Element, file: &mut File) -> Body {
    file.body(|file, flow| {
        for (operation, number) in chart.find_all("PermanentOperation").zip(1..) {
            if let Some(code) = operation.child("FlgNet") {
                network::netlist(code, file).0.lower(file, flow);
                flow.end_rung(RungKind::Network, number, None, operation.span());
            }
        }
        let statements = flow.finish();
        let (mut graph, mut nodes) = (ChartGraph::default(), FxHashMap::default());
        // For each step, the variable that holds its supervision error.
        let mut errors = FxHashMap::default();
        for (sequence, index) in chart.all("Sequence").zip(0..) {
            for element in sequence.children().flat_map(Element::children) {
                let (name, span) = (element.get("Name"), element.attr_span("Name"));
                let node = match element.tag() {
                    "Step" => {
                        let (actions, error) = actions(element, file, flow);
                        errors.extend(error.map(|error| (Name::new(name), error)));
                        graph.step(Step { initial: element.flag("Init"), actions, ..Step::new(name, span) })
                    }
                    "Transition" => {
                        let condition =
                            condition(Some(element), file, flow).unwrap_or_else(|| Expr::bool(true, span));
                        graph.transition(Some(name), span, flow.finish_condition(condition))
                    }
                    "Branch" => graph.link(),
                    _ => continue,
                };
                // Steps and transitions are numbered throughout the block, and branches within their sequence.
                nodes.insert(
                    (element.tag(), element.get("Number"), element.is("Branch").then_some(index)),
                    node,
                );
            }
        }
        for (sequence, index) in chart.all("Sequence").zip(0..) {
            for connection in sequence.items("Connections", "Connection") {
                let ends = ["NodeFrom", "NodeTo"].map(|side| {
                    let end = connection.child(side)?.children().next()?;
                    if end.is("EndConnection") {
                        return Some(graph.step(Step {
                            terminal: true,
                            ..Step::new(
                                format!(
                                    "End{}",
                                    connection.subtree().find_map(|it| it.attr("Number")).unwrap_or_default()
                                ),
                                end.head(),
                            )
                        }));
                    }
                    let kind = end.tag().trim_end_matches("Ref");
                    nodes.get(&(kind, end.get("Number"), (kind == "Branch").then_some(index))).copied()
                });
                match ends {
                    [Some(from), Some(to)] => graph.connect(from, to),
                    _ => file
                        .gap(connection.head(), "a connection joins an element that is not in the sequence"),
                }
            }
        }
        let mut finished = graph.finish(file);
        hold_back(&mut finished, &errors);
        Body { statements, ..Body::from_chart(chart.span(), finished) }
    })
}

/// A sequence does not leave a step while it has a supervision error.
fn hold_back(chart: &mut Chart, errors: &FxHashMap<Name, Expr>) {
    for transition in &mut chart.transitions {
        for error in transition.from.iter().filter_map(|&step| errors.get(&chart.steps[step].name)) {
            transition.condition = transition.condition.clone().and(error.clone().negated());
        }
    }
}

/// The condition of a transition, interlock or supervision; `None` if nothing is drawn there.
fn condition(holder: Option<Element>, file: &mut File, flow: &mut Flow) -> Option<Expr> {
    let code =
        holder?.child("FlgNet").filter(|code| code.all("Parts").flat_map(Element::children).count() > 1)?;
    let (netlist, input) = network::netlist(code, file);
    Some(netlist.lower_input(&input?, code.head(), file, flow))
}

/// The actions of a step, and the variable that they keep its supervision error in.
fn actions(step: Element, file: &mut File, flow: &mut Flow) -> (Vec<Association>, Option<Expr>) {
    let mut actions = Vec::new();
    let mut guard = |path, file: &mut File| {
        let condition = condition(step.child(path), file, flow)?;
        let (span, state) = (condition.span, file.state(condition.span));
        flow.assign(state.clone(), condition);
        actions.push(Association {
            qualifier: Qualifier::N,
            duration: None,
            action: StepAction::Inline(flow.finish()),
            span,
        });
        Some(state)
    };
    let interlock = guard("Interlocks/Interlock", file);
    let error = guard("Supervisions/Supervision", file);
    for action in step.items("Actions", "Action").filter(|action| action.attr("Qualifier").is_some()) {
        let interlock = interlock.clone().filter(|_| action.flag("Interlock"));
        actions.extend(self::action(action, interlock, file));
    }
    (actions, error)
}

fn action(element: Element, interlock: Option<Expr>, file: &mut File) -> Vec<Association> {
    let (text, span, letter) = (tokens::text(element), element.head(), element.get("Qualifier"));
    let (code, event) = (text.as_str().trim(), element.get("Event"));
    let inline =
        |qualifier, body| Association { qualifier, duration: None, action: StepAction::Inline(body), span };
    let call = strip_prefix(code, "CALL ")
        .or(code.contains(":=").then_some(code))
        .or(code.ends_with(')').then_some(code));
    let mut operands = || {
        split_list(code).into_iter().map(|operand| file.expression(&cut(&text, operand))).collect::<Vec<_>>()
    };
    let body = match (letter, call) {
        ("N", Some(code)) => {
            let mut statement = cordon_plc::st::Text::empty(span);
            append_line(&mut statement, &cut(&text, code));
            statement.push_filler(";");
            file.statements(&statement)
        }
        ("S" | "R", _) => {
            let kind = if letter == "S" { AssignKind::Set } else { AssignKind::Reset };
            operands().into_iter().map(|bit| Stmt::assign(kind, bit, Expr::bool(true, span))).collect()
        }
        ("N" | "D" | "L", _) if matches!(event, "" | "S1" | "S0") => {
            let mut operands = operands().into_iter();
            let Some(bit) = operands.next() else { return Vec::new() };
            let qualifier = when(event).or(Qualifier::parse(letter)).unwrap_or(Qualifier::N);
            let named = Association {
                qualifier,
                duration: operands.next(),
                action: StepAction::Named(bit.clone()),
                span,
            };
            let Some(allowed) = interlock else { return vec![named] };
            // The bit is on only while the interlock allows it.
            return vec![
                named,
                inline(Qualifier::N, vec![Stmt::assign(AssignKind::Reset, bit, allowed.negated())]),
            ];
        }
        ("ON" | "OFF" | "OFF_ALL", _) => {
            vec![file.lost(span, format!("the action `{letter}`, which switches steps, is not read"))]
        }
        _ => {
            let arguments = operands().into_iter().map(cordon_plc::model::Argument::positional).collect();
            vec![Stmt::new(StmtKind::Expr(Expr::call(Expr::name(letter, span), arguments, span)), span)]
        }
    };
    let other_event = (!event.is_empty() && when(event).is_none()).then(|| Expr::unknown(event, span));
    let body = interlock
        .into_iter()
        .chain(other_event)
        .fold(body, |body, condition| vec![Stmt::when(condition, body, span)]);
    vec![inline(when(event).unwrap_or(Qualifier::N), body)]
}

/// The events of a step being entered and left.
fn when(event: &str) -> Option<Qualifier> {
    match event {
        "S1" => Some(Qualifier::P1),
        "S0" => Some(Qualifier::P0),
        _ => None,
    }
}
