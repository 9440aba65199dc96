use cordon_findings::{Finding, Rule, Severity};

use crate::analysis::Site;
use crate::analysis::flow::{self, Flow};
use crate::ir::{self, Expr, Stmt, StmtKind, VarKind};
use crate::rules::Subject;

pub static RULE: Rule = Rule {
    id: "plc/unreachable-code",
    title: "No path reaches a statement",
    explanation: "Every path before this code returns, exits or jumps past it, so it never runs, though it reads \
        as if it did. Remove it, or put the missing condition on the return or jump.",
    severity: Severity::High,
    cwe: &[561],
    standards: &["PLCopen CP2", "CODESYS SA0001"],
    default: true,
    hits: &[
        block!("VAR_OUTPUT valve : BOOL; END_VAR", "RETURN;", "valve := FALSE;"),
        block!(
            "VAR_INPUT a : BOOL; END_VAR VAR n : INT; END_VAR",
            "IF a THEN RETURN; ELSE RETURN; END_IF;",
            "n := 1;"
        ),
        ladder!({Go: BOOL, Fan: BOOL}, "JMP(Done);", "XIC(Go)OTE(Fan);", "LBL(Done)NOP();"),
        cordon_findings::Example::new(
            "example.awl",
            "FUNCTION FC 1 : VOID\nBEGIN\nNETWORK\nL MW 0\nJU DONE\nLOST: T MW 2\nDONE: T MW 4\nEND_FUNCTION\n",
        ),
    ],
    misses: &[
        block!("VAR_INPUT a : BOOL; END_VAR VAR n : INT; END_VAR", "IF a THEN RETURN; END_IF;", "n := 1;"),
        ladder!({Skip: BOOL, Go: BOOL, Fan: BOOL}, "XIC(Skip)JMP(Done);", "XIC(Go)OTE(Fan);", "LBL(Done)NOP();"),
        cordon_findings::Example::new(
            "example.awl",
            "FUNCTION FC 1 : VOID\nBEGIN\nNETWORK\nL MW 0\nJL BAD\nJU LOW\nJU HIGH\nBAD: BEU\n\
            LOW: L 1\nT MW 2\nJU DONE\nHIGH: L MW 4\n+I\nT MW 2\nDONE: NOP 0\nEND_FUNCTION\n",
        ),
    ],
};

/// Each unreachable statement, with the last one before it that is reached.
#[derive(Default)]
struct Reachability<'a>(Vec<(&'a Stmt<'a>, &'a Stmt<'a>)>);

impl<'a> Flow<'a> for Reachability<'a> {
    type State = ();

    fn join(&mut self, (): (), (): (), _: &'a Stmt<'a>) {}

    fn unreachable(&mut self, stmt: &'a Stmt<'a>, after: &'a Stmt<'a>) {
        // A spare `RETURN` or `EXIT` misleads nobody.
        if !matches!(stmt.kind, StmtKind::Return | StmtKind::Exit | StmtKind::Jump(_) | StmtKind::Unknown) {
            self.0.push((stmt, after));
        }
    }
}

pub fn check(subject: &Subject) -> Vec<Finding> {
    let mut findings = Vec::new();
    for routine in subject.program.source_routines().filter(|&routine| !subject.program[routine].has_gap()) {
        let mut reachability = Reachability::default();
        flow::run(&mut reachability, &subject.program[routine].code, ());
        // The status bits that an instruction list jumps on are not followed exactly.
        let is_list = subject.program[routine].is_instruction_list();
        reachability
            .0
            .retain(|(_, after)| !is_list || matches!(after.kind, StmtKind::Jump(_) | StmtKind::Return));
        let code = &subject.program[routine].code;
        reachability.0.retain(|(stmt, _)| !is_list || !only_hands_over(subject, code, stmt));
        findings.extend(reachability.0.into_iter().map(|(stmt, after)| {
            let finding =
                subject.finding(&RULE, Site { routine, stmt }, stmt.span, "this code can never run");
            finding
                .related(after.span, "no path continues past this")
                .help("remove it, or make what comes before it conditional")
        }));
    }
    findings
}

/// Whether `first` starts the reader's own code that takes the accumulators to a label, and a jump leads there.
fn only_hands_over(subject: &Subject, code: &[Stmt], first: &Stmt) -> bool {
    let is_register =
        |expr: &Expr| expr.place().is_some_and(|place| subject.program[place.root].kind == VarKind::Scratch);
    let is_copy = |stmt: &&Stmt| matches!(&stmt.kind, StmtKind::Assign { target, .. } if is_register(target));
    let next = code.iter().skip_while(|stmt| stmt.end <= first.number).find(|stmt| !is_copy(stmt));
    let Some(StmtKind::Label(label)) = next.map(|stmt| &stmt.kind) else { return false };
    let mut is_target = false;
    ir::walk(code, &mut |stmt| is_target |= matches!(stmt.kind, StmtKind::Jump(name) if name == *label));
    is_target
}
