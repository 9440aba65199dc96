//! Writes a sequential function chart as statements.
//!
//! In each scan the actions of the active steps run, and then every transition that is enabled fires at once.

use cordon_findings::Span;

use super::expression::{binary, unary};
use super::lower::Lowering;
use super::{Expr, ExprKind, Function, Key, Stmt, StmtKind, Ty, Value};
use crate::model::{Association, BinaryOp, Chart, Name, Qualifier, Step, StepAction, UnaryOp};

/// One action, with the conditions under which its associations run it, store it and reset it.
struct Control<'p> {
    action: &'p StepAction,
    span: Span,
    /// Whether it is active for more than a pulse, and so may get a final scan.
    lasts: bool,
    run: Vec<Expr<'p>>,
    store: Vec<Expr<'p>>,
    reset: Vec<Expr<'p>>,
}

fn truth<'p>(value: bool, span: Span) -> Expr<'p> {
    Expr::new(ExprKind::Const { value: Value::Bool(value), named: true }, Ty::Bool, span)
}

fn and<'p>(left: Expr<'p>, right: Expr<'p>) -> Expr<'p> {
    binary(BinaryOp::And, left, right)
}

fn not(operand: Expr<'_>) -> Expr<'_> {
    unary(UnaryOp::Not, operand)
}

fn any(conditions: Vec<Expr<'_>>) -> Option<Expr<'_>> {
    conditions.into_iter().reduce(|left, right| binary(BinaryOp::Or, left, right))
}

fn clock<'p>(span: Span) -> Expr<'p> {
    Expr::new(ExprKind::Apply(Function::Clock, Vec::new()), Ty::TIME, span)
}

impl<'p> Lowering<'_, 'p> {
    pub fn chart(&mut self, chart: &'p Chart, code: &mut Vec<Stmt<'p>>) {
        let Some(span) = chart.steps.first().map(|step| step.span) else { return };
        let started = self.hidden_bit(span);
        let mut start = vec![self.assignment(started.clone(), truth(true, span))];
        for step in chart.steps.iter().filter(|step| step.initial) {
            self.activate(step, &mut start);
        }
        code.push(self.when(not(started), start, Vec::new()));
        for step in &chart.steps {
            let elapsed = binary(BinaryOp::Sub, clock(step.span), self.step_field(step, "since"));
            let (active, time) = (self.step_field(step, "X"), self.step_field(step, "T"));
            code.push(self.when(active, vec![self.assignment(time, elapsed)], Vec::new()));
        }
        for control in self.controls(chart) {
            self.action(control, code);
        }
        for step in &chart.steps {
            let (was, active) = (self.step_field(step, "was"), self.step_field(step, "X"));
            code.push(self.assignment(was, active));
        }
        self.transitions(chart, code);
    }

    fn step_field(&mut self, step: &Step, field: &str) -> Expr<'p> {
        match self.context.pou.and_then(|pou| self.program.find_in_pou(pou, &step.name)) {
            Some(var) => {
                let step = self.variable(var, step.span);
                self.member(step, &Name::new(field))
            }
            None => Expr::unknown(Vec::new(), Ty::Unknown, step.span),
        }
    }

    fn activate(&mut self, step: &Step, code: &mut Vec<Stmt<'p>>) {
        let (active, since) = (self.step_field(step, "X"), self.step_field(step, "since"));
        code.extend([
            self.assignment(active, truth(true, step.span)),
            self.assignment(since, clock(step.span)),
        ]);
    }

    fn controls(&mut self, chart: &'p Chart) -> Vec<Control<'p>> {
        let mut controls: Vec<Control> = Vec::new();
        let mut named = rustc_hash::FxHashMap::<Key, usize>::default();
        for (step, association) in
            chart.steps.iter().flat_map(|step| step.actions.iter().map(move |it| (step, it)))
        {
            let Association { action, span, qualifier, .. } = association;
            let index = match action {
                StepAction::Named(name) => *named.entry(self.expr(name).key).or_insert(controls.len()),
                StepAction::Inline(_) => controls.len(),
            };
            if index == controls.len() {
                let (run, store, reset) = Default::default();
                controls.push(Control { action, span: *span, lasts: false, run, store, reset });
            }
            let control = &mut controls[index];
            control.lasts |= !matches!(qualifier, Qualifier::P0 | Qualifier::P1);
            let list = match qualifier {
                Qualifier::R => &mut control.reset,
                Qualifier::S | Qualifier::DS => &mut control.store,
                _ => &mut control.run,
            };
            list.push(self.association(step, association));
        }
        controls
    }

    fn association(&mut self, step: &Step, association: &'p Association) -> Expr<'p> {
        let (active, was) = (self.step_field(step, "X"), self.step_field(step, "was"));
        match (association.qualifier, &association.duration) {
            (Qualifier::N | Qualifier::R | Qualifier::S, _) => active,
            (Qualifier::P | Qualifier::P1, _) => and(active, not(was)),
            (Qualifier::P0, _) => and(not(active), was),
            (qualifier @ (Qualifier::L | Qualifier::D | Qualifier::DS), Some(duration)) => {
                let op = if qualifier == Qualifier::L { BinaryOp::Lt } else { BinaryOp::Ge };
                and(active, binary(op, self.step_field(step, "T"), self.expr(duration)))
            }
            _ => Expr::unknown(vec![active], Ty::Bool, association.span),
        }
    }

    fn action(&mut self, control: Control<'p>, code: &mut Vec<Stmt<'p>>) {
        let Control { action, span, lasts, mut run, mut store, reset } = control;
        let reset = any(reset);
        let unless_reset = |on: Expr<'p>| reset.iter().fold(on, |on, reset| and(on, not(reset.clone())));
        if !store.is_empty() {
            let stored = self.hidden_bit(span);
            store.push(stored.clone());
            code.extend(any(store).map(|on| self.assignment(stored.clone(), unless_reset(on))));
            run.push(stored);
        }
        let active = any(run).map_or(truth(false, span), unless_reset);
        let body = match action {
            StepAction::Inline(statements) => self.block(statements),
            StepAction::Named(name) => match self.effect(name) {
                flag if flag.place().is_some() => return code.push(self.assignment(flag, active)),
                call => vec![self.statement_of(StmtKind::Eval(call), span)],
            },
        };
        if !lasts {
            return code.push(self.when(active, body, Vec::new()));
        }
        // Some controllers run an action once more after it stops.
        let ran = self.hidden_bit(span);
        let final_scan = and(ran.clone(), Expr::new(ExprKind::Choice, Ty::Bool, span));
        code.push(self.when(binary(BinaryOp::Or, active.clone(), final_scan), body, Vec::new()));
        code.push(self.assignment(ran, active));
    }

    fn transitions(&mut self, chart: &'p Chart, code: &mut Vec<Stmt<'p>>) {
        let mut fired = Vec::new();
        // For each step, the earlier transitions that leave it, which have priority.
        let mut rivals: Vec<Vec<Expr>> = vec![Vec::new(); chart.steps.len()];
        for transition in &chart.transitions {
            let fires = self.hidden_bit(transition.span);
            let mut enabled = truth(!transition.from.is_empty(), transition.span);
            for &step in &transition.from {
                enabled = and(enabled, self.step_field(&chart.steps[step], "X"));
                enabled =
                    rivals[step].iter().fold(enabled, |enabled, rival| and(enabled, not(rival.clone())));
                rivals[step].push(fires.clone());
            }
            let mut test = self.block(&transition.setup);
            let condition = self.expr(&transition.condition);
            test.push(self.assignment(fires.clone(), condition));
            let otherwise = vec![self.assignment(fires.clone(), truth(false, transition.span))];
            code.push(self.when(enabled, test, otherwise));
            fired.push(fires);
        }
        for (step, leaving) in chart.steps.iter().zip(rivals) {
            let active = self.step_field(step, "X");
            let leave = vec![self.assignment(active, truth(false, step.span))];
            code.extend(any(leaving).map(|left| self.when(left, leave, Vec::new())));
        }
        for (transition, fires) in chart.transitions.iter().zip(fired) {
            let mut enter = Vec::new();
            transition.to.iter().for_each(|&step| self.activate(&chart.steps[step], &mut enter));
            code.push(self.when(fires, enter, Vec::new()));
        }
    }
}
