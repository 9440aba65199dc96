//! Works out ranges along the paths of one routine.

use rustc_hash::FxHashMap;

use super::range::{Basis, End, Origin, Range};
use super::refine::{Fact, Facts, Refine};
use super::{Carried, Observation, Use, assignment_uses, for_each_use};
use crate::analysis::flow::{self, Flow};
use crate::analysis::{Access, Analysis, Site};
use crate::ir::{
    Call, Expr, ExprKind, ForLoop, Function, Key, Label, Mode, Owner, Place, RoutineId, Selector, Stmt, Ty,
    VarKind,
};
use crate::model::{AssignKind, BinaryOp, Dialect, PouKind, Section, UnaryOp};

#[derive(Default)]
pub(super) struct Results<'a> {
    pub observations: Vec<Observation<'a>>,
    /// The outside values that it leaves in variables or passes to parameters.
    pub exported: Vec<(Key, Range<'a>)>,
    /// What it took each place to hold at its start.
    pub consulted: FxHashMap<Key, Range<'a>>,
}

pub(super) struct Evaluator<'e, 'a> {
    analysis: &'e Analysis<'a>,
    tracked: &'e [bool],
    carried: &'e Carried<'a>,
    site: Site<'a>,
    /// Off while an expression is looked at a second time.
    observing: bool,
    /// Unread code has run, so nothing is known of the values from before.
    blind: bool,
    results: Results<'a>,
}

/// The name under which a place's value is carried between routines: `pump.speed` is the block's own `speed`.
fn carried_key(analysis: &Analysis, expr: &Expr, place: &Place) -> Key {
    match place.path.last() {
        Some(Selector::Field(_, Some(field))) if matches!(analysis.program[*field].owner, Owner::Pou(_)) => {
            Key::variable(*field)
        }
        _ => expr.key,
    }
}

impl<'e, 'a> Evaluator<'e, 'a> {
    pub fn run(
        analysis: &'e Analysis<'a>,
        tracked: &'e [bool],
        carried: &'e Carried<'a>,
        routine: RoutineId,
    ) -> Results<'a> {
        let code = &analysis.program[routine].code;
        let Some(stmt) = code.first() else { return Results::default() };
        let (site, results) = (Site { routine, stmt }, Results::default());
        let mut evaluator =
            Evaluator { analysis, tracked, carried, site, observing: true, blind: false, results };
        let start = evaluator.start();
        for fact in flow::run(&mut evaluator, code, start).map(Facts::into_vec).unwrap_or_default() {
            evaluator.export(&fact);
        }
        evaluator.results
    }

    /// Temporaries start each call at their initial values, where the dialect gives them any.
    fn start(&self) -> Facts<'a> {
        let (program, mut facts) = (self.analysis.program, Facts::default());
        if program.dialect() == Dialect::Siemens
            || program[self.site.routine].kind() == Some(crate::model::MemberKind::Action)
        {
            return facts;
        }
        for access in self.analysis.uses.accesses_in(self.site.routine) {
            let (root, var) = (access.place.root, &program[access.place.root]);
            let fresh = access.place.path.is_empty()
                && self.tracked[root.index()]
                && program.is_transient(root)
                && var.kind == VarKind::Declared
                && matches!(var.section, Section::Local | Section::Temp);
            let stated = var.decl.is_some_and(|decl| decl.initial.is_some());
            let nullable = matches!(var.ty, Ty::Pointer(_) | Ty::Reference(_) | Ty::Int(_) | Ty::Real(_))
                || matches!(var.ty, Ty::Block(pou) if program.kind_of(pou) == PouKind::Interface);
            let initial = if stated {
                var.initial.as_ref().and_then(|value| value.as_real())
            } else {
                nullable.then_some(0.0)
            };
            if let Some(initial) = initial.filter(|_| fresh && var.subrange.is_none()) {
                facts.set(Fact::about(access.expr, Range::exactly(initial)));
            }
        }
        facts
    }

    /// Carries an outside value on, unless another routine writes the place too, and so may have checked it.
    fn export(&mut self, fact: &Fact<'a>) {
        let (program, uses) = (self.analysis.program, &self.analysis.uses);
        if let Some(place) = fact
            .expr
            .place()
            .filter(|place| fact.range.is_outside() && fact.key == fact.expr.key && place.is_fixed())
            && !program.is_transient(place.root)
            && let writers = uses.writers(program, place)
            && !writers.is_empty()
            && writers.iter().all(|write| write.site.routine == self.site.routine)
        {
            self.results.exported.push((carried_key(self.analysis, fact.expr, place), fact.range));
        }
    }

    /// What a place holds where this routine knows nothing of it.
    fn stored(&mut self, expr: &'a Expr<'a>, place: &'a Place<'a>) -> Range<'a> {
        if self.blind || expr.ty == Ty::Bool || !self.tracked[place.root.index()] {
            return Range::unknown(&expr.ty);
        }
        let key = carried_key(self.analysis, expr, place);
        if let Some(&known) = self.results.consulted.get(&key) {
            return known;
        }
        let (analysis, program) = (self.analysis, self.analysis.program);
        let range = if let Some((low, high)) = program[place.leaf()].subrange {
            Range::between(low as f64, high as f64, Basis::Unknown)
        } else if matches!(expr.ty, Ty::Enum(_)) {
            Range::unknown(&expr.ty)
        } else if let Some(kind) = analysis.outside(place) {
            Range { origin: Some(Origin { expr, kind }), ..Range::of_type(&expr.ty, Basis::Outside) }
        } else if let Some(&carried) = self.carried.get(&key) {
            carried
        } else {
            let instance = matches!(expr.ty, Ty::Block(pou) if program.kind_of(pou) != PouKind::Interface);
            let value = analysis
                .unchanging_value(place)
                .filter(|_| !instance && program[place.root].section != Section::Input);
            value.and_then(|value| value.as_real()).map_or(Range::unknown(&expr.ty), Range::exactly)
        };
        self.results.consulted.insert(key, range);
        range
    }

    fn observe(&mut self, facts: &Facts<'a>, expr: &'a Expr<'a>, usage: Use<'a>) {
        if self.observing {
            let range = self.range_of(facts, expr);
            self.results.observations.push(Observation { site: self.site, expr, usage, range });
        }
    }

    /// Records the observations within an expression, and applies its side effects.
    fn visit(&mut self, facts: &mut Facts<'a>, expr: &'a Expr<'a>) {
        match &expr.kind {
            ExprKind::Const { .. } | ExprKind::Apply(Function::Size, _) => return,
            ExprKind::Binary(
                op @ (BinaryOp::And | BinaryOp::AndThen | BinaryOp::Or | BinaryOp::OrElse),
                left,
                right,
            ) => {
                self.visit(facts, left);
                self.visit_second_operand(facts, *op, left, right);
            }
            ExprKind::Apply(Function::Select, operands) => {
                self.visit(facts, &operands[0]);
                self.visit_where(facts, &operands[0], false, &operands[1]);
                self.visit_where(facts, &operands[0], true, &operands[2]);
            }
            // `ADR(buffer[count])` and `ADR(p^.field)` read nothing.
            ExprKind::Apply(Function::Address, operands) => {
                operands[0].for_each_operand(&mut |operand| self.visit(facts, operand));
                self.overwrite(facts, &operands[0], None);
            }
            _ => expr.for_each_operand(&mut |operand| self.visit(facts, operand)),
        }
        for_each_use(self.analysis.program, expr, &mut |operand, usage| self.observe(facts, operand, usage));
        match &expr.kind {
            ExprKind::Call(call) => self.call(facts, call),
            ExprKind::Assign(target, value) => {
                let range = self.range_of(facts, value);
                self.overwrite(facts, target, Some(range));
            }
            _ => {}
        }
    }

    /// In ST, a plain `AND` or `OR` evaluates its right side whatever the left: a null pointer or a zero divisor
    /// there still faults. An index is given the benefit of the test.
    fn visit_second_operand(
        &mut self,
        facts: &mut Facts<'a>,
        op: BinaryOp,
        left: &'a Expr<'a>,
        right: &'a Expr<'a>,
    ) {
        let program = self.analysis.program;
        let (mut indexes, mut faults) = (false, false);
        right.walk(&mut |part| {
            for_each_use(program, part, &mut |_, usage| match usage {
                Use::Divisor | Use::Pointer => faults = true,
                _ => indexes = true,
            });
        });
        let eager = matches!(op, BinaryOp::And | BinaryOp::Or) && program[self.site.routine].is_text();
        if !faults && !indexes {
            self.visit(facts, right);
        } else if eager && !indexes {
            if let [Some(first), Some(second)] =
                [true, false].map(|holds| self.narrow(facts.clone(), left, holds))
            {
                *facts = self.merged(first, second, None);
            }
            self.visit(facts, right);
        } else {
            self.visit_where(facts, left, matches!(op, BinaryOp::And | BinaryOp::AndThen), right);
        }
    }

    fn visit_where(
        &mut self,
        facts: &mut Facts<'a>,
        condition: &'a Expr<'a>,
        holds: bool,
        expr: &'a Expr<'a>,
    ) {
        if let Some(mut narrowed) = self.narrow(facts.clone(), condition, holds) {
            self.visit(&mut narrowed, expr);
        }
        let observing = std::mem::replace(&mut self.observing, false);
        self.visit(facts, expr);
        self.observing = observing;
    }

    fn call(&mut self, facts: &mut Facts<'a>, call: &'a Call<'a>) {
        for arg in &call.args {
            if let Some(param) = arg.param.filter(|param| self.tracked[param.index()] && arg.mode == Mode::In)
            {
                let range = self.range_of(facts, &arg.value).stored_in(&self.analysis.program[param].ty);
                let seen = Observation { site: self.site, expr: &arg.value, usage: Use::Divisor, range };
                if range.is_outside() && self.observing && !seen.may_be_guarded(self.analysis) {
                    self.results.exported.push((Key::variable(param), range));
                }
            }
        }
        self.forget_call(facts, call);
        let written = call.args.iter().filter(|arg| arg.mode != Mode::In).map(|arg| &arg.value);
        let program = self.analysis.program;
        let is_interface =
            |ty: &Ty| matches!(ty, Ty::Block(pou) if program.kind_of(*pou) == PouKind::Interface);
        let instance = call.instance.iter().filter(|instance| !is_interface(&instance.ty));
        for target in written.chain(instance).collect::<Vec<_>>() {
            self.overwrite(facts, target, None);
        }
    }

    /// The values of a variable that each turn of the loop numbered `head` moves on by a constant.
    fn counted_from(&self, write: &Access<'a>, start: Range<'a>, head: u32) -> Option<Range<'a>> {
        self.analysis.uses.guards.around(write.site).next().filter(|guard| guard.site.stmt.number == head)?;
        let ExprKind::Binary(op @ (BinaryOp::Add | BinaryOp::Sub), counter, step) = &write.value?.kind else {
            return None;
        };
        let rises = (step.int().filter(|_| counter.key == write.expr.key)? > 0) == (*op == BinaryOp::Add);
        let any = Range::unknown(&write.expr.ty);
        let range = if rises { Range { low: start.low, ..any } } else { Range { high: start.high, ..any } };
        Some(range.with_zero(start.zero.or(any.zero)))
    }

    /// A callee may have changed, and checked, any variable that it writes.
    fn forget_call(&mut self, facts: &mut Facts<'a>, call: &Call) {
        let Analysis { program, uses, calls, .. } = self.analysis;
        facts.doubt(|expr| {
            expr.place().is_some_and(|place| calls.may_change(program, uses, call, place.root))
        });
    }

    fn overwrite(&mut self, facts: &mut Facts<'a>, target: &'a Expr<'a>, range: Option<Range<'a>>) {
        let Some(place) = target.place().filter(|place| self.tracked[place.root.index()]) else { return };
        facts.doubt(|expr| expr.place().is_some_and(|read| read.may_overlap(place)));
        if target.ty != Ty::Bool {
            facts.set(Fact::about(
                target,
                range.map_or(Range::unknown(&target.ty), |range| range.stored_in(&target.ty)),
            ));
        }
    }

    fn apply(
        &mut self,
        facts: &Facts<'a>,
        expr: &'a Expr<'a>,
        function: Function,
        operands: &'a [Expr<'a>],
    ) -> Range<'a> {
        let mut ranges = operands.iter().map(|operand| self.range_of(facts, operand));
        let mut next = || ranges.next().unwrap_or(Range::unknown(&expr.ty));
        match function {
            Function::Convert if expr.ty.is_number() && operands[0].ty.is_number() => {
                next().stored_in(&expr.ty)
            }
            Function::Truncate => {
                next().arithmetic(BinaryOp::Div, Range::exactly(1.0), true).stored_in(&expr.ty)
            }
            Function::Abs => next().absolute(),
            Function::Min => (1..operands.len()).fold(next(), |range, _| range.minimum(next())),
            Function::Max => (1..operands.len()).fold(next(), |range, _| range.maximum(next())),
            Function::Limit => next().maximum(next()).minimum(next()),
            Function::SquareRoot => {
                let operand = next();
                let root = Range::between(
                    operand.low.at.max(0.0).sqrt(),
                    operand.high.at.max(0.0).sqrt(),
                    Basis::Unknown,
                );
                Range { origin: operand.origin, ..root }.with_zero(operand.zero)
            }
            Function::Exponential => Range::between(0.0, f64::INFINITY, Basis::Unknown).with_zero(None),
            Function::Address => Range::between(1.0, f64::INFINITY, Basis::Unknown),
            Function::ShiftRight if let Some(by) = operands[1].int().filter(|by| (0..64).contains(by)) => {
                next().arithmetic(BinaryOp::Div, Range::exactly(2f64.powi(by as i32)), true).doubted()
            }
            Function::Select => {
                let arms =
                    [(false, &operands[1]), (true, &operands[2])].into_iter().filter_map(|(holds, arm)| {
                        let narrowed = self.narrow(facts.clone(), &operands[0], holds)?;
                        Some(self.range_of(&narrowed, arm))
                    });
                arms.reduce(Range::join).map_or(Range::unknown(&expr.ty), Range::doubted)
            }
            _ => Range::unknown(&expr.ty),
        }
    }
}

impl<'a> Refine<'a> for Evaluator<'_, 'a> {
    fn analysis(&self) -> &Analysis<'a> {
        self.analysis
    }

    fn follows(&self, expr: &Expr) -> bool {
        expr.ty != Ty::Bool
            && expr.any(&mut |part| part.place().is_some_and(|place| self.tracked[place.root.index()]))
    }

    fn range_of(&mut self, facts: &Facts<'a>, expr: &'a Expr<'a>) -> Range<'a> {
        if let Some(known) = facts.get(expr.key) {
            return known;
        }
        match &expr.kind {
            ExprKind::Const { value, .. } => value.as_real().map_or(Range::unknown(&expr.ty), Range::exactly),
            ExprKind::Place(place) => self.stored(expr, place),
            ExprKind::Unary(UnaryOp::Negate, operand) => self.range_of(facts, operand).negated(),
            ExprKind::Binary(op, left, right)
                if expr.ty != Ty::Bool && !matches!(expr.ty, Ty::Pointer(_)) =>
            {
                let first = self.range_of(facts, left);
                let squared = *op == BinaryOp::Mul && left.key == right.key;
                let (first, second) = if squared {
                    (first.absolute(), first.absolute())
                } else {
                    (first, self.range_of(facts, right))
                };
                first.arithmetic(*op, second, expr.ty.storage().is_some())
            }
            ExprKind::Apply(function, operands) => self.apply(facts, expr, *function, operands),
            ExprKind::Assign(_, value) => self.range_of(facts, value),
            _ => Range::unknown(&expr.ty),
        }
    }
}

impl<'a> Flow<'a> for Evaluator<'_, 'a> {
    type State = Facts<'a>;

    fn join(&mut self, first: Facts<'a>, second: Facts<'a>, merge: &'a Stmt<'a>) -> Facts<'a> {
        self.merged(first, second, Some(merge))
    }

    fn enter(&mut self, stmt: &'a Stmt<'a>) {
        self.site.stmt = stmt;
    }

    fn evaluate(&mut self, facts: &mut Facts<'a>, expr: &'a Expr<'a>) {
        self.visit(facts, expr);
    }

    fn assign(&mut self, facts: &mut Facts<'a>, target: &'a Expr<'a>, value: &'a Expr<'a>, kind: AssignKind) {
        self.visit(facts, value);
        self.visit(facts, target);
        assignment_uses(self.analysis.program, target, value, kind)
            .for_each(|usage| self.observe(facts, value, usage));
        let followed = self.follows(target) && (kind != AssignKind::Reference || value.value().is_some());
        let bound =
            matches!(value.ty, Ty::Block(pou) if self.analysis.program.kind_of(pou) != PouKind::Interface);
        let range = (followed && !bound).then(|| self.range_of(facts, value));
        if kind == AssignKind::Reference {
            self.overwrite(facts, value, None);
        }
        self.overwrite(facts, target, range);
    }

    fn assume(&mut self, facts: Facts<'a>, condition: &'a Expr<'a>, holds: bool) -> Option<Facts<'a>> {
        self.narrow(facts, condition, holds)
    }

    fn select(
        &mut self,
        mut facts: Facts<'a>,
        selector: &'a Expr<'a>,
        labels: &'a [Label<'a>],
        among: bool,
    ) -> Option<Facts<'a>> {
        if !self.follows(selector) {
            return Some(facts);
        }
        let range = self.range_of(&facts, selector);
        let narrowed = match labels.iter().map(Label::range).collect::<Option<Vec<_>>>() {
            None => range.doubted(),
            Some(labels) if among => {
                let parts = labels
                    .iter()
                    .map(|&(low, high)| range.at_least(low as f64, true).at_most(high as f64, true));
                parts.filter(|part| !part.is_empty()).reduce(Range::join)?
            }
            Some(labels) if labels.iter().any(|&(low, high)| low <= 0 && 0 <= high) => range.with_zero(None),
            Some(_) => range,
        };
        self.learn(&mut facts, selector, narrowed);
        Some(facts)
    }

    fn repeat(&mut self, facts: &mut Facts<'a>, numbers: std::ops::Range<u32>) {
        let uses = &self.analysis.uses;
        let writes: Vec<_> = uses
            .accesses_among(self.site.routine, numbers.clone())
            .iter()
            .filter(|access| access.may_write())
            .collect();
        for write in &writes {
            let only = || writes.iter().filter(|other| other.place.may_overlap(write.place)).count() == 1;
            let start =
                facts.get(write.expr.key).filter(|start| start.single().is_some() && start.merge.is_none());
            let range =
                start.and_then(|start| self.counted_from(write, start, numbers.start)).filter(|_| only());
            self.overwrite(facts, write.expr, range);
        }
        uses.calls_among(self.site.routine, numbers)
            .iter()
            .for_each(|site| self.forget_call(facts, site.call));
    }

    fn count(&mut self, facts: &mut Facts<'a>, before: &Facts<'a>, each: &'a ForLoop<'a>) {
        let (from, to) = (self.range_of(before, &each.from), self.range_of(before, &each.to));
        let Some(step) = each.step.int().filter(|&step| step != 0).map(|step| step as f64) else { return };
        let (from, to) = if step < 0.0 { (from.negated(), to.negated()) } else { (from, to) };
        let last = match from.single() {
            Some(first) => {
                End { at: first + ((to.high.at - first) / step.abs()).floor() * step.abs(), ..to.high }
            }
            None if step.abs() == 1.0 => to.high,
            None => End { basis: Basis::Unknown, ..to.high },
        };
        let passes_zero =
            step.abs() == 1.0 && from.single().and(to.single()).is_some() || from.single() == Some(0.0);
        let origin = if last.basis == Basis::Outside { to.origin } else { from.origin.or(to.origin) };
        let range = Range { low: from.low, high: last, zero: None, origin, merge: to.merge.or(from.merge) }
            .with_zero(Some(if passes_zero { Basis::Stated } else { Basis::Unknown }));
        let range = if range.is_empty() { Range::unknown(&each.counter.ty) } else { range };
        self.overwrite(facts, &each.counter, Some(if step < 0.0 { range.negated() } else { range }));
    }

    fn count_out(&mut self, facts: &mut Facts<'a>, counter: &'a Expr<'a>, value: i128) {
        self.overwrite(facts, counter, Some(Range::exactly(value as f64)));
    }

    fn unknown(&mut self, facts: &mut Facts<'a>) {
        *facts = Facts::default();
        self.blind = true;
    }
}
