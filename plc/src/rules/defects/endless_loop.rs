use cordon_findings::{Finding, Rule, Severity};

use crate::rules::Subject;
use std::ops::Range;

pub static RULE: Rule = Rule {
    id: "plc/endless-loop",
    title: "A loop cannot end within a scan",
    explanation: "Nothing in the loop can change its condition, or the condition can never fail. Inputs are read \
        only between scans, so waiting for one in a loop never ends: the watchdog stops the controller. \
        Wait across scans with an IF or a state machine, and give a counter a type that can pass its \
        limit.",
    severity: Severity::High,
    cwe: &[835],
    standards: &["PLCopen CP19"],
    default: true,
    hits: &[
        block!(
            "VAR_INPUT ready : BOOL; END_VAR VAR n : INT; END_VAR",
            "WHILE NOT ready DO n := n + 1; END_WHILE;"
        ),
        block!("VAR i : USINT; sum : DINT; END_VAR", "FOR i := 0 TO 255 DO sum := sum + i; END_FOR;"),
        block!("VAR i : UINT; END_VAR", "WHILE i >= 0 DO i := i - 1; END_WHILE;"),
        ladder!({Ready: BOOL, N: DINT}, "LBL(Wait)ADD(N,1,N);", "XIO(Ready)JMP(Wait);"),
    ],
    misses: &[
        block!("VAR i : INT; END_VAR", "REPEAT i := i + 1; UNTIL i > 9 END_REPEAT;"),
        block!("VAR i : INT; END_VAR", "WHILE TRUE DO i := i + 1; IF i > 9 THEN EXIT; END_IF; END_WHILE;"),
        ladder!({N: DINT}, "CLR(N);", "LBL(Again)ADD(N,1,N);", "LES(N,10)JMP(Again);"),
    ],
};

use crate::analysis::ranges::contradiction;
use crate::analysis::{AccessKind, Condition, Guard, Site};
use crate::ir::{self, Expr, ExprKind, ForLoop, Function, Stmt, StmtKind, Target, Ty, VarKind};
use crate::model::Name;

pub fn check(subject: &Subject) -> Vec<Finding> {
    let mut findings = Vec::new();
    subject.for_each_statement(|site| {
        let reason = match &site.stmt.kind {
            StmtKind::While { condition, body } if !leaves(body, true) => {
                conditional(subject, site, Condition { expr: condition, holds: false })
            }
            StmtKind::Repeat { until, body } if !leaves(body, true) => {
                conditional(subject, site, Condition { expr: until, holds: true })
            }
            StmtKind::For(each) if !leaves(&each.body, true) => counted(each),
            // The accumulators of an instruction list are not followed.
            StmtKind::Jump(label) if !subject.program[site.routine].is_instruction_list() => {
                backward_jump(subject, site, label)
            }
            _ => None,
        };
        let finding = |reason| {
            subject.finding(
                &RULE,
                site,
                site.stmt.span,
                format!("the loop never ends once it repeats: {reason}"),
            )
        };
        findings.extend(
            reason.map(|reason| finding(reason).help("bound the loop, or wait across scans with an IF")),
        );
    });
    findings
}

/// Whether code may leave its loop. `own` is false within an inner loop, whose `EXIT` stays inside.
fn leaves(block: &[Stmt], own: bool) -> bool {
    block.iter().any(|stmt| {
        let mut inner = false;
        stmt.for_each_block(&mut |block| inner |= leaves(block, own && !stmt.is_loop()));
        inner
            || matches!(stmt.kind, StmtKind::Return | StmtKind::Jump(_) | StmtKind::Unknown)
            || own && matches!(stmt.kind, StmtKind::Exit)
    })
}

fn conditional<'a>(subject: &Subject<'a>, site: Site<'a>, ending: Condition<'a>) -> Option<String> {
    if contradiction(subject, &[ending]) {
        return Some(format!("`{}` is never {}", ending.expr, ending.holds));
    }
    let steady = ending.expr.value().is_none()
        && !may_change(subject, site, site.stmt.number..site.stmt.end, ending.expr);
    steady.then(|| format!("nothing in it changes `{}`", ending.expr))
}

fn counted(each: &ForLoop) -> Option<String> {
    let (step, counter) = (each.step.int()?, &each.counter);
    if step == 0 {
        return Some("its step is zero".to_owned());
    }
    let (Ty::Int(int), last) = (&counter.ty, each.to.int()?) else { return None };
    (if step > 0 { last >= int.max() } else { last <= int.min() })
        .then(|| format!("`{counter}` is of type {}, and cannot pass {last}", int.name()))
}

fn backward_jump<'a>(subject: &Subject<'a>, site: Site<'a>, label: &Name) -> Option<String> {
    let code = &subject.program[site.routine].code;
    let start = code.iter().find(|stmt| matches!(stmt.kind, StmtKind::Label(name) if name == label))?.number;
    let numbers = Some(start..site.stmt.number).filter(|numbers| !numbers.is_empty())?;
    let mut other_exit = false;
    ir::walk(code, &mut |stmt| {
        other_exit |= numbers.contains(&stmt.number)
            && stmt.end == stmt.number + 1
            && leaves(std::slice::from_ref(stmt), true)
    });
    let guards = subject.uses.guards.around(site).filter(|guard| guard.site.stmt.number > start);
    let changes =
        guards.flat_map(Guard::deciders).any(|decider| may_change(subject, site, numbers.clone(), decider));
    (!other_exit && !changes).then(|| format!("nothing after `{label}` changes whether it jumps back"))
}

/// Whether the statements with these numbers can change what an expression comes to.
fn may_change<'a>(subject: &Subject<'a>, site: Site<'a>, numbers: Range<u32>, expr: &'a Expr<'a>) -> bool {
    let (program, uses) = (subject.program, &subject.uses);
    let (accesses, calls) =
        (uses.accesses_among(site.routine, numbers.clone()), uses.calls_among(site.routine, numbers));
    let volatile = |part: &Expr| {
        matches!(
            part.kind,
            ExprKind::Call(_)
                | ExprKind::Unknown(_)
                | ExprKind::Edge { .. }
                | ExprKind::Apply(Function::Clock, _)
        )
    };
    let indirect = accesses.iter().any(|access| access.may_write() && access.place.via.is_some());
    let writes = |place| accesses.iter().any(|access| access.may_write() && access.place.may_overlap(place));
    let scratch = accesses.iter().filter(|access| program[access.place.root].kind == VarKind::Scratch);
    scratch.filter_map(|access| access.value).chain([expr]).any(|expr| expr.any(&mut { volatile }))
        || uses.sources(program, expr).iter().filter_map(|read| read.place()).any(|place| {
            let hidden = place.via.is_some()
                || uses.touching(program, place).iter().any(|access| access.kind == AccessKind::Escape);
            let unseen = program[place.root].kind == VarKind::Undeclared && program.area(place).is_none();
            writes(place)
                || hidden && (indirect || !calls.is_empty())
                || calls.iter().any(|site| {
                    subject.calls.may_change(program, uses, site.call, place.root)
                        || site.call.target == Target::Foreign
                            && (unseen || program.is_singular(place.root) && !program.is_whole())
                })
        })
}
