//! Runs procedural code. Loops with constant bounds are unrolled.

use super::assignment::Manner;
use super::place::{Place, Root};
use super::scope::Symbol;
use super::state::Slot;
use super::{Elaborator, Mode};
use crate::ir::{NodeId, SignalTraits, Ty, Value};
use crate::syntax::Marks;
use crate::syntax::ast::{BinaryOp, Expr, ExprKind, Item, Loop, Name, Statement};

/// Turns of one loop in logic. A longer loop is run once more, with its counter unknown.
const MAX_TURNS: usize = 4096;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Construct<'a> {
    Function(&'a str),
    Loop,
    Turn,
    Block(&'a str),
}

/// A construct that `return`, `break`, `continue` or `disable` can leave.
pub struct Exit<'a> {
    construct: Construct<'a>,
    /// A temporary that is true on the paths that have left.
    flag: u32,
    used: bool,
}

impl<'a> Elaborator<'a, '_> {
    pub(super) fn statement(&mut self, statement: &'a Statement<'a>) {
        if !self.spend() {
            return;
        }
        match *statement {
            Statement::Null => {}
            Statement::Block { name: None, items, body } => {
                self.with_locals(items, |this| this.sequence(body))
            }
            Statement::Block { name: Some(name), items, body } => {
                self.leavable(Construct::Block(name), |this| {
                    this.with_locals(items, |this| this.sequence(body))
                });
            }
            Statement::Assign(assignment) => {
                self.assign(&assignment.target, &assignment.value, assignment.blocking, assignment.span);
            }
            Statement::Choice(choice) => self.choice(choice),
            Statement::Loop(looped) => self.with_counters(|this| this.general_loop(looped)),
            Statement::Foreach { array, variables, body } => {
                let ty = self.type_of(array);
                self.with_counters(|this| this.foreach(ty, variables, body));
            }
            Statement::Repeat { count, body } => {
                let count = self.operand(count);
                let turns = self
                    .as_integer(count.node, count.ty)
                    .filter(|&turns| self.may_unroll(turns.max(0) as usize));
                self.run.state.approximate |= turns.is_none();
                self.leavable(Construct::Loop, |this| {
                    (0..turns.unwrap_or(1)).all(|_| this.turn(NodeId::TRUE, body))
                });
            }
            Statement::Call(expr) => match expr.kind {
                ExprKind::Call(callee, arguments) => drop(self.call(callee, arguments, expr.span)),
                _ => drop(self.call(expr, &[], expr.span)),
            },
            Statement::Return(value) => self.return_with(value),
            Statement::Break => self.leave(|construct| construct == Construct::Loop),
            Statement::Continue => self.leave(|construct| construct == Construct::Turn),
            Statement::Disable(name) => self.leave(
                |construct| matches!(construct, Construct::Block(n) | Construct::Function(n) if n == name),
            ),
            Statement::Unknown => self.run.state.approximate = true,
        }
    }

    pub(super) fn sequence(&mut self, mut statements: &'a [Statement<'a>]) {
        while let Some((first, rest)) = statements.split_first() {
            if self.has_left() != NodeId::FALSE {
                return self.unless_left(NodeId::TRUE, |this| this.sequence(statements));
            }
            self.statement(first);
            statements = rest;
        }
    }

    /// The variables of a block keep their values between runs of the process, so they are signals.
    fn with_locals(&mut self, items: &'a [Item<'a>], work: impl FnOnce(&mut Self)) {
        if items.is_empty() {
            return work(self);
        }
        let in_function = self
            .run
            .exits
            .iter()
            .any(|exit| matches!(exit.construct, Construct::Function(_) | Construct::Loop));
        self.with_temporaries(self.run.scope, |this| {
            this.declare_locals(items, in_function);
            work(this);
        });
    }

    pub(super) fn declare_locals(&mut self, items: &'a [Item<'a>], are_temporary: bool) {
        self.declare(self.run.scope, items);
        for declaration in
            items.iter().filter_map(Item::declaration).filter(|declaration| declaration.is_data())
        {
            let name = declaration.name;
            let place = if are_temporary {
                let ty = self.as_constant(|this| this.declared_type(declaration));
                self.temporary(name.text, ty)
            } else if let Some(Symbol::Signal(id)) = self.member(self.run.scope, name.text) {
                self.module.signals[id.0 as usize].traits |= SignalTraits::LOCAL;
                Place::whole(Root::Signal(id), self.module[id].ty)
            } else {
                continue;
            };
            let Some(value) = declaration.value else { continue };
            let is_static = !are_temporary
                && !declaration.marks.contains(Marks::AUTOMATIC)
                && self.run.power_ups.is_some();
            if let Some(constant) = is_static.then(|| self.constant_as(value, place.ty)).flatten() {
                self.run.power_ups.get_or_insert_default().push((place, constant, name.span));
            } else {
                self.assign_to(&place.into(), name.span, value, Manner::at(name.span.to(value.span)));
            }
        }
    }

    pub(super) fn temporary(&mut self, name: &'a str, ty: Ty<'a>) -> Place<'a> {
        let id = self.run.state.new_temporary();
        if let Some(Symbol::Temporary(old, _)) =
            self.scopes[self.run.scope].symbols.insert(name, Symbol::Temporary(id, ty))
        {
            self.run.state.forget(old);
        }
        Place::whole(Root::Temporary(id), ty)
    }

    /// Runs `work` in a new scope, whose temporaries end with it.
    pub(super) fn with_temporaries<T>(
        &mut self,
        parent: super::ScopeId,
        work: impl FnOnce(&mut Self) -> T,
    ) -> T {
        let scope = self.scopes.open(parent);
        let result = self.in_scope(scope, work);
        for symbol in self.scopes[scope].symbols.values() {
            if let Symbol::Temporary(id, _) = *symbol {
                self.run.state.forget(id);
            }
        }
        self.scopes.release(scope);
        result
    }

    fn with_counters(&mut self, work: impl FnOnce(&mut Self)) {
        self.with_temporaries(self.run.scope, |this| this.leavable(Construct::Loop, work));
    }

    pub(super) fn leavable<T>(&mut self, construct: Construct<'a>, work: impl FnOnce(&mut Self) -> T) -> T {
        let flag = self.run.state.new_temporary();
        self.run.exits.push(Exit { construct, flag, used: false });
        let result = work(self);
        self.run.exits.pop();
        self.run.state.forget(flag);
        result
    }

    fn leave(&mut self, is_left: impl Fn(Construct) -> bool) {
        if let Some(exit) = self.run.exits.iter_mut().rfind(|exit| is_left(exit.construct)) {
            exit.used = true;
            self.run.state.write(&mut self.module.graph, Slot::Temporary(exit.flag), 0, NodeId::TRUE, true);
        }
    }

    fn return_with(&mut self, value: Option<&'a Expr<'a>>) {
        let function = self.run.exits.iter().rev().find_map(|exit| match exit.construct {
            Construct::Function(name) => Some(name),
            _ => None,
        });
        if let Some(value) = value
            && let Some((Symbol::Temporary(id, ty), _)) = function.and_then(|name| self.lookup(name))
        {
            let node = self.value_as(value, ty);
            self.put(&Place::whole(Root::Temporary(id), ty).into(), node, Manner::at(value.span));
        }
        self.leave(|construct| matches!(construct, Construct::Function(_)));
    }

    fn used_flags(&self) -> impl Iterator<Item = Slot> + use<> {
        let used = self.run.exits.iter().filter(|exit| exit.used).map(|exit| Slot::Temporary(exit.flag));
        used.collect::<smallvec::SmallVec<[_; 2]>>().into_iter()
    }

    /// The condition under which control has jumped past this point.
    fn has_left(&mut self) -> NodeId {
        self.used_flags().fold(NodeId::FALSE, |any, slot| {
            let (flag, _) = self.run.state.read(&mut self.module.graph, slot, 0, 1);
            self.module.graph.or(any, flag)
        })
    }

    fn unless_left(&mut self, condition: NodeId, work: impl FnOnce(&mut Self)) {
        let left = self.has_left();
        let stays = self.module.graph.invert(left);
        let taken = self.module.graph.and(condition, stays);
        if taken == NodeId::TRUE {
            work(self);
        } else if taken != NodeId::FALSE {
            let effect = self.arm(taken, |this| {
                for slot in this.used_flags() {
                    this.run.state.write(&mut this.module.graph, slot, 0, NodeId::FALSE, true);
                }
                work(this);
            });
            self.run.state.merge(&mut self.module.graph, &[(taken, effect)], false);
        }
    }

    fn may_unroll(&self, turns: usize) -> bool {
        self.run.mode.contains(Mode::CONSTANT)
            || (turns <= MAX_TURNS && !self.run.mode.contains(Mode::SKIMMING))
    }

    /// Runs a loop's body once, and says whether the loop may go on.
    fn turn(&mut self, condition: NodeId, body: &'a Statement<'a>) -> bool {
        self.unless_left(condition, |this| this.leavable(Construct::Turn, |this| this.statement(body)));
        self.has_left() != NodeId::TRUE && self.spend()
    }

    fn count(&mut self, statements: &'a [Statement<'a>]) {
        for statement in statements {
            let mode = if matches!(statement, Statement::Assign(_)) { Mode::COUNTING } else { Mode::empty() };
            self.with_mode(mode, |this| this.statement(statement));
        }
    }

    fn general_loop(&mut self, looped: &'a Loop<'a>) {
        self.declare_locals(looped.items, true);
        self.count(looped.start);
        let mut turns = 0;
        while let Some(condition) = &looped.condition {
            let (holds, _) = self.with_mode(Mode::COUNTING, |this| this.condition(condition));
            if holds == NodeId::FALSE {
                return;
            } else if !self.may_unroll(turns)
                || (holds != NodeId::TRUE && !self.has_constant_bound(condition))
            {
                break;
            } else if !self.turn(holds, &looped.body) {
                return;
            }
            self.count(looped.step);
            turns += 1;
        }
        self.run.state.approximate = true;
        for step in looped.step {
            let Statement::Assign(step) = step else { continue };
            let counter = self.target(&step.target);
            let unknown = self.module.graph.opaque(counter.ty.width, &[]);
            self.with_mode(Mode::COUNTING, |this| this.put(&counter, unknown, Manner::at(step.span)));
        }
        let inputs: Vec<_> = looped.condition.iter().map(|condition| self.condition(condition).0).collect();
        let runs = self.module.graph.opaque(1, &inputs);
        self.turn(runs, &looped.body);
    }

    /// Whether a condition such as `i < 8 && !found` has a part that will end the loop by itself.
    fn has_constant_bound(&mut self, condition: &'a Expr<'a>) -> bool {
        match condition.kind {
            ExprKind::Binary(BinaryOp::LogicalAnd, left, right) => {
                self.has_constant_bound(left) || self.has_constant_bound(right)
            }
            _ => self.integer(condition).is_some(),
        }
    }

    fn foreach(&mut self, array: Ty<'a>, variables: &'a [Option<Name<'a>>], body: &'a Statement<'a>) {
        let Some((variable, inner)) = variables.split_first() else {
            self.turn(NodeId::TRUE, body);
            return;
        };
        let dimension = array.dimension();
        let element = if array.is_known() { dimension.element } else { array };
        let Some(variable) = variable else { return self.foreach(element, inner, body) };
        let counter = self.temporary(variable.text, Ty::INTEGER).into();
        let is_unrolled = array.is_known() && self.may_unroll(dimension.len() as usize);
        self.run.state.approximate |= !is_unrolled;
        for position in (0..if is_unrolled { dimension.len() } else { 1 }).rev() {
            let graph = &mut self.module.graph;
            let index = if is_unrolled {
                graph.constant(Value::signed(32, dimension.index_at(position)))
            } else {
                graph.opaque(32, &[])
            };
            self.put(&counter, index, Manner::at(variable.span));
            self.foreach(element, inner, body);
            if self.is_exhausted() {
                return;
            }
        }
    }
}
