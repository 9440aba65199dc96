//! Folds temporaries back into the statements that use them, wherever that cannot change the result.
//!
//! Names may be aliases of each other, so nothing is ever moved past a write, whatever is written.

use cordon_plc::model::{AssignKind, Call, Direction, Expr, ExprKind, Stmt, StmtKind};

use super::blocks::is_elementary;
use super::walk;

/// Keeps a rung of many thousand contacts from becoming one expression as deep.
const MAX_FOLDED_DEPTH: usize = 200;
/// How many statements back a value is looked for, which keeps such a rung from taking quadratic time.
const MAX_REACH: usize = 1000;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Temp {
    /// Assigned once, with something that the author wrote. It is kept even if unused.
    Written,
    /// Assigned once.
    Implied,
    /// Assigned anywhere.
    Register,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Effect {
    None,
    Reads,
    Writes,
}

impl Effect {
    fn commutes_with(self, other: Self) -> bool {
        self.min(other) == Self::None || self.max(other) == Self::Reads
    }
}

/// An assignment to a temporary that a later statement may yet absorb.
struct Waiting {
    id: u32,
    statement: Stmt,
    effect: Effect,
    depth: usize,
}

struct Tidy<'a> {
    temps: &'a [Temp],
    reads: Vec<u32>,
}

/// The temporaries that remain are numbered on from `numbered`.
pub fn tidy(statements: &mut Vec<Stmt>, temps: &[Temp], numbered: &mut u32) {
    if temps.is_empty() {
        return;
    }
    let mut tidy = Tidy { temps, reads: vec![0; temps.len()] };
    tidy.count(statements);
    while tidy.drop_unused(statements) {}
    tidy.merge_conditions(statements);
    tidy.fold(statements);
    let mut numbers = vec![None; temps.len()];
    walk::statements(statements, &mut |expr| {
        if let ExprKind::Temp(id) = &mut expr.kind {
            *id = *numbers[*id as usize].get_or_insert_with(|| std::mem::replace(numbered, *numbered + 1));
        }
    });
}

/// Whether a call is of a standard function, which only computes its result.
fn is_pure(call: &Call) -> bool {
    const FUNCTIONS: &[&str] =
        &["SEL", "MUX", "MIN", "MAX", "LIMIT", "ABS", "SQRT", "SHL", "SHR", "ROL", "ROR"];
    let converts = |name: &str| {
        name.split_once("_TO_").is_some_and(|(from, to)| is_elementary(from) && is_elementary(to))
    };
    let is_standard =
        matches!(&call.callee.kind, ExprKind::Name(name, _) if name.is_any(FUNCTIONS) || converts(name));
    is_standard && call.arguments.iter().all(|argument| argument.direction == Direction::In)
}

fn temp_of(expr: &Expr) -> Option<u32> {
    if let ExprKind::Temp(id) = expr.kind { Some(id) } else { None }
}

/// The temporary that a statement assigns, and the value.
fn definition(statement: &mut Stmt) -> Option<(u32, &mut Expr)> {
    match &mut statement.kind {
        StmtKind::Assign { target, value, kind: AssignKind::Plain } => Some((temp_of(target)?, value)),
        _ => None,
    }
}

/// The temporary and the body of a plain `IF temporary THEN`.
fn guarded(statement: &mut Stmt) -> Option<(u32, &mut Vec<Stmt>)> {
    match &mut statement.kind {
        StmtKind::If { branches, otherwise: None } => match branches.as_mut_slice() {
            [branch] => Some((temp_of(&branch.condition)?, &mut branch.body)),
            _ => None,
        },
        _ => None,
    }
}

impl Tidy<'_> {
    fn count(&mut self, statements: &mut [Stmt]) {
        for statement in statements {
            if let StmtKind::Rung(rung) = &mut statement.kind {
                self.count(&mut rung.body);
                continue;
            }
            walk::statements(std::slice::from_mut(statement), &mut |expr| {
                temp_of(expr).into_iter().for_each(|id| self.reads[id as usize] += 1);
            });
            definition(statement).into_iter().for_each(|(id, _)| self.reads[id as usize] -= 1);
        }
    }

    /// Returns whether a register became unused, whose assignments may lie anywhere.
    fn drop_unused(&mut self, statements: &mut Vec<Stmt>) -> bool {
        let mut again = false;
        statements.reverse();
        statements.retain_mut(|statement| {
            if let StmtKind::Rung(rung) = &mut statement.kind {
                again |= self.drop_unused(&mut rung.body);
            }
            let Some((id, value)) = definition(statement) else { return true };
            if self.reads[id as usize] > 0 {
                return true;
            }
            if matches!(value.kind, ExprKind::Call(_)) {
                statement.kind = StmtKind::Expr(value.clone());
                return true;
            }
            if self.temps[id as usize] == Temp::Written || self.effect(value) == Effect::Writes {
                return true;
            }
            walk::expression(value, &mut |expr| {
                if let Some(id) = temp_of(expr).map(|id| id as usize) {
                    self.reads[id] -= 1;
                    again |= self.reads[id] == 0 && self.temps[id] == Temp::Register;
                }
            });
            false
        });
        statements.reverse();
        again
    }

    /// Boxes in a row on one wire share one `IF`.
    fn merge_conditions(&mut self, statements: &mut Vec<Stmt>) {
        statements.dedup_by(|next, last| match (guarded(last), guarded(next)) {
            (Some((id, body)), Some((next_id, more))) if id == next_id && self.is_fixed(id) => {
                body.append(more);
                self.reads[id as usize] -= 1;
                true
            }
            _ => false,
        });
        for statement in statements {
            if let StmtKind::Rung(rung) = &mut statement.kind {
                self.merge_conditions(&mut rung.body);
            }
        }
    }

    fn is_fixed(&self, id: u32) -> bool {
        self.temps[id as usize] != Temp::Register
    }

    fn effect(&self, expr: &mut Expr) -> Effect {
        let mut effect = Effect::None;
        self.uses(expr, &mut effect, &mut Vec::new());
        effect
    }

    /// Lists each fixed temporary of an expression with the effect of all that is evaluated before it.
    fn uses<'e>(&self, expr: &'e mut Expr, so_far: &mut Effect, found: &mut Vec<(&'e mut Expr, Effect)>) {
        let own = match expr.kind {
            ExprKind::Temp(id) if self.is_fixed(id) => return found.push((expr, *so_far)),
            ExprKind::Name(..) | ExprKind::Address(_) | ExprKind::Temp(_) => Effect::Reads,
            ExprKind::Call(ref call) if is_pure(call) => Effect::None,
            ExprKind::Call(_) | ExprKind::Edge(_) | ExprKind::Assign(..) => Effect::Writes,
            _ => Effect::None,
        };
        // The name of what is called is not a value that is read.
        let mut is_callee = matches!(expr.kind, ExprKind::Call(_));
        walk::operands(expr, &mut |operand| {
            if !std::mem::take(&mut is_callee) {
                self.uses(operand, so_far, found);
            }
        });
        *so_far = own.max(*so_far);
    }

    /// As [`Tidy::uses`], for what a statement evaluates before it writes anything.
    fn opening_uses<'e>(&self, statement: &'e mut Stmt, so_far: &mut Effect) -> Vec<(&'e mut Expr, Effect)> {
        let mut found = Vec::new();
        match &mut statement.kind {
            StmtKind::Assign { value, .. }
            | StmtKind::Expr(value)
            | StmtKind::Case { selector: value, .. } => {
                self.uses(value, so_far, &mut found);
            }
            StmtKind::If { branches, .. } => {
                if let Some(branch) = branches.first_mut() {
                    self.uses(&mut branch.condition, so_far, &mut found);
                    // Only a value with no side effect may move under a condition.
                    *so_far = Effect::Reads.max(*so_far);
                    found.extend(
                        branch.body.first_mut().into_iter().flat_map(|it| self.opening_uses(it, so_far)),
                    );
                }
            }
            _ => {}
        }
        found
    }

    fn fold(&self, statements: &mut Vec<Stmt>) {
        let mut waiting: Vec<Waiting> = Vec::new();
        for mut statement in std::mem::take(statements) {
            if let StmtKind::Rung(rung) = &mut statement.kind {
                self.fold(&mut rung.body);
            }
            let (mut effect, mut depth) = (Effect::None, 1);
            let mut uses = self.opening_uses(&mut statement, &mut effect);
            while let Some((slot, before)) = uses.pop() {
                let id = temp_of(slot).filter(|&id| self.reads[id as usize] == 1);
                let mut near = (0..waiting.len()).rev().take(MAX_REACH);
                let Some(at) = id.and_then(|id| near.find(|&at| waiting[at].id == id)) else { continue };
                let Waiting { effect: moved, depth: height, .. } = waiting[at];
                let passes = waiting[at + 1..].iter().all(|later| moved.commutes_with(later.effect));
                if passes
                    && moved.commutes_with(before)
                    && height < MAX_FOLDED_DEPTH
                    && let StmtKind::Assign { value, .. } = waiting.remove(at).statement.kind
                {
                    *slot = value;
                    (effect, depth) = (effect.max(moved), depth.max(height + 1));
                }
            }
            match definition(&mut statement).map(|(id, _)| id).filter(|&id| self.is_fixed(id)) {
                Some(id) => waiting.push(Waiting { id, statement, effect, depth }),
                None => {
                    statements.extend(waiting.drain(..).map(|left| left.statement));
                    statements.push(statement);
                }
            }
        }
        statements.extend(waiting.into_iter().map(|left| left.statement));
    }
}
