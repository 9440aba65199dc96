//! The conditions under which each statement runs.

use rustc_hash::FxHashSet;

use super::{Analysis, Site};
use crate::ir::{self, Expr, ExprKind, Key, Place, Program, RoutineId, Stmt, StmtKind};
use crate::model::{BinaryOp, Name, UnaryOp};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct GuardId(u32);

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum GuardKind {
    /// An arm of an `IF` or `CASE`; the last is the `ELSE`.
    Arm(usize),
    Loop,
    /// A return or jump within the statement may skip what follows it.
    After,
}

#[derive(Debug, Clone, Copy)]
pub struct Guard<'a> {
    pub id: GuardId,
    pub kind: GuardKind,
    pub site: Site<'a>,
    parent: GuardId,
}

/// The guard of code that runs whenever its routine does.
const ALWAYS: GuardId = GuardId(u32::MAX);

#[derive(Default)]
pub struct Guards<'a> {
    guards: Vec<Guard<'a>>,
    /// By routine and statement number.
    of_statement: Vec<Vec<GuardId>>,
}

/// An expression that is known to be true, or false.
#[derive(Debug, Clone, Copy)]
pub struct Condition<'a> {
    pub expr: &'a Expr<'a>,
    pub holds: bool,
}

/// One thing that must hold for a statement to run.
struct Requirement<'a> {
    /// The guard or call that it comes from.
    source: Key,
    /// What is tested and where, if that is known.
    test: Option<(Condition<'a>, Site<'a>)>,
}

/// How control may leave a block early.
#[derive(Default)]
struct Escapes<'a> {
    returns: bool,
    /// `EXIT` or `CONTINUE`.
    leaves_loop: bool,
    jumps: Vec<&'a Name>,
}

impl<'a> Guards<'a> {
    pub fn new(program: &'a Program<'a>) -> Self {
        let mut guards = Guards::default();
        for (routine, id) in program.routines.iter().zip((0..).map(RoutineId)) {
            guards.of_statement.push(vec![ALWAYS; routine.size as usize]);
            guards.block(id, &routine.code, ALWAYS);
        }
        guards
    }

    fn add(&mut self, parent: GuardId, kind: GuardKind, site: Site<'a>) -> GuardId {
        let id = GuardId(self.guards.len() as u32);
        self.guards.push(Guard { id, kind, site, parent });
        id
    }

    fn block(&mut self, routine: RoutineId, block: &'a [Stmt<'a>], outer: GuardId) -> Escapes<'a> {
        let (mut escapes, mut current) = (Escapes::default(), outer);
        // The guard that returns and loop exits alone give, which a label goes back to.
        let mut without_jumps = outer;
        let mut passed = Vec::new();
        for stmt in block {
            let site = Site { routine, stmt };
            if let StmtKind::Label(label) = stmt.kind {
                passed.push(label);
                escapes.jumps.retain(|&target| target != label);
                current = without_jumps;
                if !escapes.jumps.is_empty() {
                    current = self.add(current, GuardKind::After, site);
                }
            }
            self.of_statement[routine.index()][stmt.number as usize] = current;
            let mut own = self.statement(site, current);
            own.jumps.retain(|target| !passed.contains(target));
            if own.returns || own.leaves_loop || !own.jumps.is_empty() {
                current = self.add(current, GuardKind::After, site);
                if own.returns || own.leaves_loop {
                    without_jumps = self.add(without_jumps, GuardKind::After, site);
                }
                escapes.absorb(own);
            }
        }
        escapes
    }

    fn statement(&mut self, site: Site<'a>, guard: GuardId) -> Escapes<'a> {
        let (mut escapes, mut arm) = (Escapes::default(), 0);
        match site.stmt.kind {
            StmtKind::Return => escapes.returns = true,
            StmtKind::Exit | StmtKind::Continue => escapes.leaves_loop = true,
            StmtKind::Jump(label) => escapes.jumps.push(label),
            _ => site.stmt.for_each_block(&mut |block| {
                if !block.is_empty() {
                    let kind = if site.stmt.is_loop() { GuardKind::Loop } else { GuardKind::Arm(arm) };
                    let inner = self.add(guard, kind, site);
                    escapes.absorb(self.block(site.routine, block, inner));
                }
                arm += 1;
            }),
        }
        escapes.leaves_loop &= !site.stmt.is_loop();
        escapes
    }

    pub fn of(&self, site: Site) -> GuardId {
        self.of_statement[site.routine.index()][site.stmt.number as usize]
    }

    /// The guards of a statement within its routine, innermost first.
    pub fn around(&self, site: Site) -> impl Iterator<Item = &Guard<'a>> {
        let get = |id: GuardId| self.guards.get(id.0 as usize);
        std::iter::successors(get(self.of(site)), move |guard| get(guard.parent))
    }

    pub fn in_loop(&self, site: Site) -> bool {
        self.around(site).any(|guard| guard.kind == GuardKind::Loop)
    }
}

impl<'a> Escapes<'a> {
    fn absorb(&mut self, other: Escapes<'a>) {
        self.returns |= other.returns;
        self.leaves_loop |= other.leaves_loop;
        self.jumps.extend(other.jumps);
    }
}

impl<'a> Guard<'a> {
    /// The conditions that say exactly when it lets code run, if there are such.
    pub fn conditions(&self) -> Option<Vec<Condition<'a>>> {
        let StmtKind::If { branches, otherwise } = &self.site.stmt.kind else { return None };
        let arm = match (self.kind, &branches[..]) {
            (GuardKind::Arm(arm), _) => arm,
            (GuardKind::After, [only]) if otherwise.is_empty() && only.body.last().is_some_and(leaves) => 1,
            _ => return None,
        };
        let tested = branches.iter().enumerate().take(arm + 1);
        Some(
            tested
                .map(|(index, branch)| Condition { expr: &branch.condition, holds: index == arm })
                .collect(),
        )
    }

    /// The expressions that have a say in whether it lets code run.
    pub fn deciders(&self) -> Vec<&'a Expr<'a>> {
        let mut found = Vec::new();
        if let Some(conditions) = self.conditions() {
            found.extend(conditions.iter().map(|condition| condition.expr));
        } else if self.kind == GuardKind::After {
            ir::walk(std::slice::from_ref(self.site.stmt), &mut |stmt| {
                if stmt.end > stmt.number + 1 {
                    stmt.for_each_expr(&mut |expr| found.push(expr));
                }
            });
        } else {
            self.site.stmt.for_each_expr(&mut |expr| found.push(expr));
        }
        found
    }
}

fn leaves(stmt: &Stmt) -> bool {
    matches!(stmt.kind, StmtKind::Return | StmtKind::Exit | StmtKind::Continue | StmtKind::Jump(_))
}

impl<'a> Analysis<'a> {
    /// A statement and the calls that lead to it, innermost first.
    pub fn call_path(&self, site: Site<'a>) -> impl Iterator<Item = Site<'a>> {
        std::iter::successors(Some(site), |site| {
            Some(self.uses.call_sites[self.calls.parent(site.routine)?].site)
        })
    }

    /// The guards of a statement and of the calls that lead to it, innermost first.
    pub fn guards(&self, site: Site<'a>) -> impl Iterator<Item = &Guard<'a>> {
        self.call_path(site).flat_map(|site| self.uses.guards.around(site))
    }

    /// Splits a condition into the simple ones that follow from it.
    pub fn conjuncts(&self, condition: Condition<'a>) -> Vec<Condition<'a>> {
        let (mut found, mut pending, mut seen) = (Vec::new(), vec![condition], FxHashSet::default());
        while let Some(Condition { expr, holds }) = pending.pop() {
            let expr = self.uses.expand(self.program, expr);
            match (&expr.kind, holds) {
                _ if !seen.insert((expr.key, holds)) => {}
                (ExprKind::Unary(UnaryOp::Not, expr), _) => pending.push(Condition { expr, holds: !holds }),
                (ExprKind::Binary(BinaryOp::And | BinaryOp::AndThen, left, right), true)
                | (ExprKind::Binary(BinaryOp::Or | BinaryOp::OrElse, left, right), false) => {
                    pending.extend([Condition { expr: right, holds }, Condition { expr: left, holds }]);
                }
                _ if expr.literal_truth() == Some(holds) => {}
                _ => found.push(Condition { expr, holds }),
            }
        }
        found
    }

    /// What must hold for a statement to run.
    fn requirements(&self, site: Site<'a>) -> Vec<Requirement<'a>> {
        let mut found = Vec::new();
        for guard in self.guards(site) {
            let source = Key::of(guard.id);
            match guard.conditions() {
                Some(conditions) => {
                    let simple = conditions.into_iter().flat_map(|condition| self.conjuncts(condition));
                    found.extend(
                        simple.map(|condition| Requirement { source, test: Some((condition, guard.site)) }),
                    );
                }
                None => found.push(Requirement { source, test: None }),
            }
        }
        let dispatched = |call: usize| {
            matches!(self.uses.call_sites[call].call.target, ir::Target::Member { overridable: true, .. })
        };
        let shared = self.call_path(site).filter(|site| {
            self.calls.is_shared(site.routine) || self.calls.parent(site.routine).is_some_and(dispatched)
        });
        found
            .extend(shared.map(|site| Requirement { source: Key::of(("called", site.routine)), test: None }));
        found
    }

    /// Whether two requirements are one, or test the same thing with no write to it in between.
    fn are_alike(&self, first: &Requirement<'a>, second: &Requirement<'a>) -> bool {
        let (Some((one, here)), Some((other, there))) = (first.test, second.test) else {
            return first.source == second.source;
        };
        let changed = || {
            let numbers = here.stmt.number.min(there.stmt.number)..here.stmt.number.max(there.stmt.number);
            let mut between = self.uses.accesses_among(here.routine, numbers).iter();
            between.any(|access| access.may_write() && one.expr.depends_on(access.place))
        };
        let repeated = || one.expr.value().is_none() && (here.routine != there.routine || !changed());
        (one.expr.key, one.holds) == (other.expr.key, other.holds)
            && (first.source == second.source || repeated())
    }

    /// Whether `second` runs in every scan in which `first` does.
    pub fn implies(&self, first: Site<'a>, second: Site<'a>) -> bool {
        if first.routine == second.routine && self.uses.guard(first) == self.uses.guard(second) {
            return true;
        }
        let known = self.requirements(first);
        self.calls.tree(first.routine) == self.calls.tree(second.routine)
            && self
                .requirements(second)
                .iter()
                .all(|required| known.iter().any(|it| self.are_alike(it, required)))
    }

    /// Whether a guard that is entered after `merge` may pick among the paths that met there.
    pub fn is_correlated(&self, site: Site<'a>, merge: &'a Stmt<'a>) -> bool {
        let merged = self.uses.accesses_within(Site { stmt: merge, ..site });
        let decides = |stmt: &Stmt| stmt.end > stmt.number + 1 || stmt.number == merge.number;
        let later = self.uses.guards.around(site).filter(|guard| guard.site.stmt.number >= merge.number);
        let mut tested =
            later.flat_map(Guard::deciders).flat_map(|decider| self.uses.sources(self.program, decider));
        tested.any(|tested| {
            merged.iter().any(|access| {
                (access.may_write() || decides(access.site.stmt)) && tested.depends_on(access.place)
            })
        })
    }

    /// Whether a guard of the statement, in its own routine, looks at `place`.
    pub fn is_tested(&self, site: Site<'a>, place: &Place) -> bool {
        let tests =
            self.uses.guards.around(site).filter(|guard| !matches!(guard.site.stmt.kind, StmtKind::For(_)));
        tests
            .flat_map(Guard::deciders)
            .any(|decider| self.uses.sources(self.program, decider).iter().any(|read| read.depends_on(place)))
    }

    /// Whether the statement runs only after a test of `place` that value ranges cannot follow: a test in a
    /// caller, or one whose outcome is kept in a flag or a state variable.
    pub fn is_vetted(&self, site: Site<'a>, place: &Place) -> bool {
        /// How many flags may lie between the test and the statement.
        const MAX_STEPS: usize = 3;
        let mut callers =
            self.calls.callers(site.routine).iter().map(|&call| self.uses.call_sites[call].site);
        if callers.len() > 0
            && callers.all(|call| self.call_path(call).any(|call| self.is_tested(call, place)))
        {
            return true;
        }
        let mut deciders: Vec<_> = self.guards(site).flat_map(Guard::deciders).collect();
        if deciders.iter().any(|decider| judges(decider, place, false)) {
            return true;
        }
        let mut seen = FxHashSet::default();
        for _ in 0..MAX_STEPS {
            let flags = deciders.iter().flat_map(|decider| self.uses.sources(self.program, decider));
            let flags: Vec<_> = flags.filter(|flag| seen.insert(flag.key)).filter_map(Expr::place).collect();
            deciders.clear();
            for flag in flags.into_iter().filter(|flag| !flag.may_overlap(place)) {
                for write in self.uses.writers(self.program, flag) {
                    deciders.extend(
                        write
                            .value
                            .into_iter()
                            .chain(self.uses.guards.around(write.site).flat_map(Guard::deciders)),
                    );
                }
            }
            if deciders.iter().any(|decider| judges(self.uses.expand(self.program, decider), place, true)) {
                return true;
            }
        }
        false
    }
}

/// Whether an expression hands `place` to a call, or with `comparisons`, compares it.
fn judges(expr: &Expr, place: &Place, comparisons: bool) -> bool {
    expr.any(&mut |part| match &part.kind {
        ExprKind::Binary(op, ..) => comparisons && op.is_comparison() && takes_value(part, place),
        ExprKind::Call(_) => takes_value(part, place),
        _ => false,
    })
}

/// Whether an expression is computed from `place`. An element says nothing of the index that selects it.
fn takes_value(expr: &Expr, place: &Place) -> bool {
    if let Some(read) = expr.place() {
        return read.may_overlap(place);
    }
    let mut found = false;
    expr.for_each_operand(&mut |operand| found |= takes_value(operand, place));
    found
}
