//! State machines: a `CASE` on a variable that its own arms assign, or a chart.

use cordon_findings::{Figure, Span, StateGraph};

use super::words::has_word;
use super::{Access, AccessKind, Analysis, Site};
use crate::ir::{self, Arm, Expr, ExprKind, RoutineId, StmtKind, Ty};
use crate::model::{BinaryOp, Chart, Rung};

pub struct Machine<'a> {
    pub routine: RoutineId,
    pub rung: Option<&'a Rung>,
    /// What its states are called, for messages: `step`, or ``state of `mode` ``.
    pub noun: String,
    pub states: Vec<State>,
    /// Code outside the machine can move it out of any state.
    pub interruptible: bool,
}

pub struct State {
    pub name: String,
    pub span: Span,
    /// It is the initial state, or code outside the machine enters it.
    pub entry: bool,
    /// Indexes of the other states that it leads to.
    pub next: Vec<usize>,
    /// It leads to a state that the `ELSE` arm handles.
    pub leaves_arms: bool,
    /// It is marked or named as an end or a fault.
    pub terminal: bool,
}

/// Words in the name of a state that is meant to be final.
pub const ENDINGS: &[&str] = &[
    "end",
    "ended",
    "done",
    "finish",
    "finished",
    "final",
    "complete",
    "completed",
    "stop",
    "stopped",
    "halt",
    "halted",
    "fault",
    "faulted",
    "error",
    "err",
    "fail",
    "failed",
    "failure",
    "fatal",
    "abort",
    "aborted",
    "alarm",
    "trip",
    "tripped",
    "lockout",
    "emergency",
    "estop",
    "shutdown",
    "ende",
    "fertig",
    "fehler",
];

impl Machine<'_> {
    pub fn reachable(&self) -> Vec<bool> {
        let mut reached: Vec<bool> = self.states.iter().map(|state| state.entry).collect();
        let mut pending: Vec<usize> = (0..reached.len()).filter(|&state| reached[state]).collect();
        while let Some(state) = pending.pop() {
            pending.extend(
                self.states[state].next.iter().filter(|&&next| !std::mem::replace(&mut reached[next], true)),
            );
        }
        reached
    }

    /// Its states and transitions, with one state marked.
    pub fn figure(&self, marked: usize) -> Figure {
        let from_each = self.states.iter().enumerate();
        let mut transitions: Vec<_> =
            from_each.flat_map(|(from, state)| state.next.iter().map(move |&to| (from, to))).collect();
        transitions.sort_unstable();
        transitions.dedup();
        Figure::States(StateGraph {
            states: self.states.iter().map(|state| state.name.clone()).collect(),
            initial: self.states.iter().position(|state| state.entry),
            transitions,
            marked: vec![marked],
        })
    }

    /// Whether some state leads back to where it starts, so that it is no one-off sequence.
    pub fn is_cyclic(&self) -> bool {
        self.states.iter().flat_map(|state| &state.next).any(|&next| self.states[next].entry)
    }
}

pub(super) fn find<'a>(analysis: &Analysis<'a>) -> Vec<Machine<'a>> {
    let program = analysis.program;
    let mut machines = Vec::new();
    analysis.for_each_statement(|site| {
        if let StmtKind::Case { selector, arms, otherwise } = &site.stmt.kind {
            machines.extend(case_machine(analysis, site, selector, arms, !otherwise.is_empty()));
        }
    });
    for routine in program.source_routines().filter(|&routine| !program[routine].has_gap()) {
        let chart = program[routine].body.and_then(|body| body.chart.as_deref());
        machines.extend(chart.filter(|chart| is_complete(chart)).map(|chart| chart_machine(routine, chart)));
    }
    machines
}

fn is_complete(chart: &Chart) -> bool {
    chart.steps.iter().any(|step| step.initial)
        && chart.transitions.iter().all(|transition| !transition.to.is_empty())
}

fn chart_machine<'a>(routine: RoutineId, chart: &Chart) -> Machine<'a> {
    let state = |step: &crate::model::Step| State {
        name: step.name.to_string(),
        span: step.span,
        entry: step.initial,
        next: Vec::new(),
        leaves_arms: false,
        terminal: step.terminal || has_word(&step.name, ENDINGS),
    };
    let mut states: Vec<State> = chart.steps.iter().map(state).collect();
    for transition in &chart.transitions {
        for &from in &transition.from {
            states[from].next.extend(&transition.to);
        }
    }
    Machine { routine, rung: None, noun: "step".to_owned(), states, interruptible: false }
}

fn case_machine<'a>(
    analysis: &Analysis<'a>,
    site: Site<'a>,
    selector: &'a Expr<'a>,
    arms: &'a [Arm<'a>],
    has_else: bool,
) -> Option<Machine<'a>> {
    let program = analysis.program;
    let place = selector.place().filter(|place| place.is_fixed() && !program.is_transient(place.root))?;
    if !analysis.sees_all_writers(place.root)
        || analysis.uses.is_supplied(program, place)
        || program.area(place).is_some()
    {
        return None;
    }
    let labels: Vec<Vec<_>> =
        arms.iter().map(|arm| arm.labels.iter().map(ir::Label::range).collect()).collect::<Option<_>>()?;
    let arm_of = |value: i128| {
        labels.iter().position(|labels| labels.iter().any(|&(low, high)| (low..=high).contains(&value)))
    };
    let mut states: Vec<State> =
        arms.iter().map(|arm| arm_state(analysis, site, arm)).collect::<Option<_>>()?;
    let (mut interruptible, mut moves) = (false, 0);
    let initial = initial_state(analysis, selector)?;
    let mut unhandled = vec![initial];
    for write in analysis.uses.writers(program, place) {
        let within = |arm: &Arm| {
            write.site.routine == site.routine && arm.body.iter().any(|stmt| stmt.contains(write.site.stmt))
        };
        let from = arms.iter().position(within);
        let value = written_state(write, selector, from.map(|from| &labels[from][..]))?;
        let Some(from) = from else {
            interruptible |= write.site.routine != site.routine || !site.stmt.contains(write.site.stmt);
            unhandled.push(value);
            continue;
        };
        moves += 1;
        let to = arm_of(value).or_else(|| {
            // With no arm and no `ELSE`, the value is a state in which nothing happens.
            let value = write.value.filter(|_| !has_else)?;
            let (name, span) = (value.to_string(), write.site.stmt.span);
            let terminal = has_word(&name, ENDINGS);
            states.push(State { name, span, entry: false, next: Vec::new(), leaves_arms: false, terminal });
            Some(states.len() - 1)
        });
        states[from].leaves_arms |= to.is_none();
        states[from].next.extend(to.filter(|&to| to != from));
    }
    unhandled.into_iter().filter_map(arm_of).for_each(|entry| states[entry].entry = true);
    let noun = format!("state of `{selector}`");
    (moves > 0).then_some(Machine {
        routine: site.routine,
        rung: site.stmt.rung,
        noun,
        states,
        interruptible,
    })
}

fn arm_state<'a>(analysis: &Analysis<'a>, site: Site<'a>, arm: &'a Arm<'a>) -> Option<State> {
    let label = &arm.labels.first()?.low;
    let name = label.to_string();
    let mut writes = arm.body.iter().flat_map(|stmt| analysis.uses.accesses_within(Site { stmt, ..site }));
    let signals_end =
        |write: &Access| write.stored_truth() == Some(true) && has_word(&write.expr.to_string(), ENDINGS);
    let terminal = has_word(&name, ENDINGS) || writes.any(signals_end);
    Some(State { name, span: label.span, entry: false, next: Vec::new(), leaves_arms: false, terminal })
}

fn initial_state(analysis: &Analysis, selector: &Expr) -> Option<i128> {
    let (program, place) = (analysis.program, selector.place()?);
    let var = &program[place.leaf()];
    let stated = program.declarations(place).any(|var| var.decl.is_some_and(|decl| decl.initial.is_some()));
    match (&var.initial, &selector.ty) {
        (Some(initial), _) if place.path.is_empty() => initial.as_int(),
        _ if stated => None,
        (_, Ty::Enum(record)) => program.enumeration_default(*record),
        _ => Some(0),
    }
}

/// The state that a write enters: a constant, or a fixed step from the one state that its arm handles.
fn written_state(write: &Access, selector: &Expr, labels: Option<&[(i128, i128)]>) -> Option<i128> {
    let value = write
        .value
        .filter(|_| matches!(write.kind, AccessKind::Assign(_)) && write.expr.ty == selector.ty)?;
    match (&value.kind, labels) {
        (ExprKind::Binary(BinaryOp::Add, state, step), Some(&[(low, high)]))
            if state.key == selector.key && low == high =>
        {
            low.checked_add(step.int()?)
        }
        _ => value.int(),
    }
}
