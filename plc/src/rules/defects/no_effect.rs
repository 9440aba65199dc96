use cordon_findings::{Finding, Rule, Severity};

use crate::analysis::{GuardKind, Site};
use crate::ir::{Expr, ExprKind, StmtKind, Ty, VarKind};
use crate::model::{AssignKind, BinaryOp, Dialect, Section};
use crate::rules::Subject;

pub static RULE: Rule = Rule {
    id: "plc/no-effect",
    title: "A statement does nothing",
    explanation: "A comparison or a calculation stands as a statement and its result is thrown away, usually \
        because = was typed for :=; or a variable is assigned to itself, where another was meant. Write \
        the assignment that was intended, or remove the statement.",
    severity: Severity::High,
    cwe: &[482, 1164],
    standards: &["CODESYS SA0168"],
    default: true,
    hits: &[
        block!("VAR_OUTPUT valve : BOOL; END_VAR", "valve = TRUE;"),
        block!("VAR_INPUT speed : INT; END_VAR VAR held : INT; END_VAR", "held := held;"),
        diagram!(localVars { speed: "INT", held: "INT" };
            boxed!(1: MOVE(IN: "held") OUT => "held")
        ),
    ],
    misses: &[
        block!("VAR_OUTPUT valve : BOOL; END_VAR VAR mode : INT; END_VAR", "valve := mode = 2;"),
        block!(
            "VAR_INPUT take : BOOL; speed : INT; END_VAR VAR held : INT; END_VAR",
            "IF take THEN held := speed; ELSE held := held; END_IF;"
        ),
        ladder!({Speed: DINT}, "MOV(Speed,Speed);"),
        diagram!(localVars { speed: "INT", held: "INT" };
            boxed!(1: MOVE(IN: "speed") OUT => "held")
        ),
    ],
};

pub fn check(subject: &Subject) -> Vec<Finding> {
    let mut findings = Vec::new();
    subject.for_each_statement(|site| {
        let finding = |message| subject.finding(&RULE, site, site.stmt.span, message);
        match &site.stmt.kind {
            StmtKind::Eval(expr) if subject.program[site.routine].is_text() => match &expr.kind {
                ExprKind::Binary(BinaryOp::Eq, left, right) => findings.push(
                    finding(format!("`{expr}` compares and does not assign"))
                        .help(format!("write `{left} := {right};`")),
                ),
                ExprKind::Binary(..) | ExprKind::Unary(..)
                    if !expr.any(&mut |part| part.call().is_some()) =>
                {
                    findings.push(
                        finding(format!("the result of `{expr}` is not used"))
                            .help("assign it, or remove it"),
                    )
                }
                _ => {}
            },
            // In Logix, moving a tag to itself is how a value is shown online, or a parameter marked as used.
            StmtKind::Assign { target, value, kind: AssignKind::Plain }
                if target.key == value.key
                    && subject.program.dialect() != Dialect::Rockwell
                    && !is_meant(subject, site, target) =>
            {
                let finding = finding(format!("`{target}` is assigned to itself")).severity(Severity::Medium);
                findings.push(finding.help("assign the value that was meant, or remove the statement"));
            }
            _ => {}
        }
    });
    findings
}

/// `ELSE held := held` spells out that the value is kept, as a comment on the line does. A whole structure is
/// assigned to itself to mark a parameter as used.
fn is_meant(subject: &Subject, site: Site, target: &Expr) -> bool {
    let declared = target.place().is_some_and(|place| {
        matches!(subject.program[place.root].kind, VarKind::Declared | VarKind::Undeclared)
    });
    let arm = subject.uses.guards.around(site).find(|guard| matches!(guard.kind, GuardKind::Arm(_)));
    let source = &subject.sources[target.span.source];
    let mut comments = subject.program[site.routine].body.iter().flat_map(|body| &body.comments);
    let explained =
        comments.any(|comment| source.line_of(comment.start) == source.line_of(target.span.start));
    let is_interface = target.place().is_some_and(|place| {
        subject.program[place.root].section == Section::InOut || subject.may_be_set_by_panel(place)
    });
    !declared
        || is_interface
        || explained
        || !target.ty.is_elementary() && target.ty != Ty::Unknown
        || arm.is_some_and(|arm| {
            subject.uses.accesses_within(arm.site).iter().any(|other| {
                other.writes() && other.expr.key == target.key && other.site.stmt.number != site.stmt.number
            })
        })
}
