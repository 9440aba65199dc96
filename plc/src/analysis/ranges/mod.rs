//! Value ranges, refined by conditions, at each place where a wrong value does harm.
//!
//! Each routine is analysed alone. An outside value that it stores or passes on is carried to the routines that
//! read it in a later round.

mod evaluate;
mod range;
mod refine;

use rustc_hash::FxHashMap;

use self::evaluate::Evaluator;
pub use self::range::{Basis, Range};
pub use self::refine::{contradiction, mirrored};
use super::{AccessKind, Analysis, Site};
use crate::ir::{Expr, ExprKind, Function, Key, Owner, Place, Program, RoutineId, Selector, StmtKind, Ty};
use crate::model::{Area, AssignKind, BinaryOp, PouKind};

/// How many routines an outside value is followed through.
const ROUNDS: usize = 4;

#[derive(Debug, Clone, Copy)]
pub enum Use<'a> {
    Divisor,
    /// Into this array or word.
    Index {
        of: &'a Expr<'a>,
        bounds: (i64, i64),
        bit: bool,
    },
    Pointer,
    /// It goes to what this names.
    Setpoint(&'static str),
    /// To this type; `explicit` if a function does it.
    Conversion {
        to: &'a Ty,
        explicit: bool,
    },
}

#[derive(Debug, Clone, Copy)]
pub struct Observation<'a> {
    pub site: Site<'a>,
    pub expr: &'a Expr<'a>,
    pub usage: Use<'a>,
    pub range: Range<'a>,
}

impl<'a> Observation<'a> {
    /// Whether a test that ranges cannot follow may keep the harmful values away.
    pub fn may_be_guarded(&self, analysis: &Analysis<'a>) -> bool {
        let vetted = |expr: &Expr| expr.place().is_some_and(|place| analysis.is_vetted(self.site, place));
        let tested = |expr: &Expr| expr.place().is_some_and(|place| analysis.is_tested(self.site, place));
        let is_unchanging =
            |expr: &&Expr| expr.place().and_then(|it| analysis.unchanging_value(it)).is_some();
        let sources = analysis.uses.sources(analysis.program, self.expr);
        let origin = self.range.origin.map(|origin| origin.expr);
        let copied = origin.filter(|origin| sources.iter().all(|source| source.key != origin.key));
        self.range.merge.is_some_and(|merge| analysis.is_correlated(self.site, merge))
            || copied.is_some_and(tested)
            || (self.range.single().is_none() || sources.iter().all(is_unchanging))
                && sources.iter().copied().chain(copied).any(vetted)
    }
}

/// What one round learned that other routines need.
type Carried<'a> = FxHashMap<Key, Range<'a>>;

pub(super) fn observe<'a>(analysis: &Analysis<'a>) -> Vec<Observation<'a>> {
    let program = analysis.program;
    let (tracked, routines) = slice(analysis);
    let mut carried = Carried::default();
    let mut results: Vec<_> = routines.iter().map(|_| evaluate::Results::default()).collect();
    let mut fresh: Option<Vec<Key>> = None;
    for _ in 0..ROUNDS {
        for (&routine, result) in routines.iter().zip(&mut results) {
            if fresh.as_ref().is_none_or(|keys| keys.iter().any(|key| result.consulted.contains_key(key))) {
                *result = Evaluator::run(analysis, &tracked, &carried, routine);
            }
        }
        let learned = results.iter().flat_map(|result| &result.exported);
        let keys = learned.filter_map(|&(key, range)| {
            let new = !carried.contains_key(&key);
            carried.entry(key).or_insert(Range { merge: None, ..range });
            new.then_some(key)
        });
        fresh = Some(keys.collect());
    }
    let observations = results.into_iter().flat_map(|result| result.observations);
    observations.filter(|seen| program.is_source(program[seen.site.routine].pou)).collect()
}

/// The variables that can affect an observed value, and the routines that matter.
fn slice<'a>(analysis: &Analysis<'a>) -> (Vec<bool>, Vec<RoutineId>) {
    let (program, uses) = (analysis.program, &analysis.uses);
    let (mut tracked, mut matters) = (vec![false; program.vars.len()], vec![false; program.routines.len()]);
    let mut pending: Vec<&Expr> = Vec::new();
    analysis.for_each_statement(|site| {
        let before = pending.len();
        if let StmtKind::Assign { target, value, kind } = &site.stmt.kind {
            pending.extend(assignment_uses(program, target, value, *kind).map(|_| value));
        }
        site.stmt.for_each_expr(&mut |expr| {
            expr.walk(&mut |part| for_each_use(program, part, &mut |operand, _| pending.push(operand)));
        });
        matters[site.routine.index()] |= pending.len() > before;
    });
    while let Some(expr) = pending.pop() {
        let mut roots = Vec::new();
        expr.walk(&mut |part| roots.extend(part.place().into_iter().flat_map(Place::variables)));
        for var in roots.into_iter().filter(|var| !std::mem::replace(&mut tracked[var.index()], true)) {
            for access in uses.of_variable(var).into_iter().chain(uses.through_instance(var)) {
                match (&access.site.stmt.kind, access.kind, access.value) {
                    (StmtKind::For(each), AccessKind::Counter, _) => pending.extend([&each.from, &each.to]),
                    (_, _, Some(value)) if access.expr.ty != Ty::Bool => pending.extend([value, access.expr]),
                    _ => continue,
                }
                matters[access.site.routine.index()] = true;
            }
            for (call, arg) in uses.bindings(var).filter(|(_, arg)| arg.value.ty != Ty::Bool) {
                pending.push(&arg.value);
                matters[call.site.routine.index()] = true;
            }
        }
    }
    (tracked, program.source_routines().filter(|routine| matters[routine.index()]).collect())
}

/// Calls `visit` on each direct operand whose value matters.
fn for_each_use<'a>(program: &Program, expr: &'a Expr<'a>, visit: &mut impl FnMut(&'a Expr<'a>, Use<'a>)) {
    match &expr.kind {
        ExprKind::Binary(BinaryOp::Div | BinaryOp::Mod, _, divisor) if divisor.truth() != Some(true) => {
            visit(divisor, Use::Divisor)
        }
        ExprKind::Place(place) => {
            place.via.iter().for_each(|pointer| visit(pointer, Use::Pointer));
            for selector in &place.path {
                let (index, bounds, bit) = match selector {
                    Selector::Index(index, Some(bounds)) => (index, *bounds, false),
                    Selector::Bit(index, Some(width)) => (index, (0, i64::from(*width) - 1), true),
                    _ => continue,
                };
                if index.int().is_none_or(|index| index < bounds.0.into() || index > bounds.1.into()) {
                    visit(index, Use::Index { of: expr, bounds, bit });
                }
            }
        }
        ExprKind::Apply(Function::Convert, operands) if narrows(&operands[0].ty, &expr.ty) => {
            visit(&operands[0], Use::Conversion { to: &expr.ty, explicit: true })
        }
        ExprKind::Call(call) => {
            let Some(instance) = &call.instance else { return };
            match instance.ty {
                Ty::Block(pou) if program.kind_of(pou) == PouKind::Interface => visit(instance, Use::Pointer),
                Ty::Block(pou) if program.is_source(pou) => {}
                _ => call.argument(&["PT"]).filter(|preset| preset.value().is_none()).into_iter().for_each(
                    |preset| {
                        visit(preset, Use::Setpoint("a timer preset"));
                    },
                ),
            }
        }
        _ => {}
    }
}

fn assignment_uses<'a>(
    program: &Program,
    target: &'a Expr<'a>,
    value: &Expr,
    kind: AssignKind,
) -> impl Iterator<Item = Use<'a>> + use<'a> {
    let place = target
        .place()
        .filter(|_| kind == AssignKind::Plain && value.value().is_none() && target.ty != Ty::Bool);
    let setpoint = place.and_then(|place| {
        let own = matches!(program[place.leaf()].owner, Owner::Pou(pou) if program.is_source(pou))
            && place.variables().count() > 1;
        if place.field().is_some_and(|field| field.is_any(&["PT", "PRE"]))
            && !own
            && !matches!(program[place.leaf()].owner, Owner::Record(_))
        {
            Some("a preset")
        } else {
            (program.area(place) == Some(Area::Output) && value.ty.is_number()).then_some("an analog output")
        }
    });
    let conversion = place
        .filter(|_| narrows(&value.ty, &target.ty))
        .map(|_| Use::Conversion { to: &target.ty, explicit: false });
    setpoint.map(Use::Setpoint).into_iter().chain(conversion)
}

fn narrows(from: &Ty, to: &Ty) -> bool {
    match (from, to) {
        (Ty::Int(from), Ty::Int(to)) => to.bits < from.bits,
        (Ty::Real(_), Ty::Int(to)) => to.bits < 32,
        _ => false,
    }
}
