use cordon_findings::{Finding, Rule, Severity};

use crate::analysis::Site;
use crate::ir::{Expr, Mode, Ty, Value, VarId};
use crate::model::Dialect;
use crate::rules::Subject;

pub static RULE: Rule = Rule {
    id: "plc/constant-overflow",
    title: "A constant does not fit its type",
    explanation: "A constant is assigned or passed to a type that cannot hold it. The controller keeps only the \
        low bits, so the logic runs with a different number from the one in the code. Widen the type or \
        correct the constant.",
    severity: Severity::High,
    cwe: &[190, 681],
    standards: &["CODESYS SA0056"],
    default: true,
    hits: &[
        block!("VAR limit : INT; END_VAR", "limit := 40000;"),
        block!("VAR retries : USINT := 300; END_VAR", ";"),
        block!("VAR percent : INT(0..100); END_VAR", "percent := 120;"),
        ladder!({Speed: SINT}, "MOV(200,Speed);"),
    ],
    misses: &[
        block!("VAR limit : INT := -32768; mask : INT; END_VAR", "mask := 16#FFFF;"),
        ladder!({Speed: SINT}, "MOV(100,Speed);"),
    ],
};

pub fn check(subject: &Subject) -> Vec<Finding> {
    let program = subject.program;
    let mut findings: Vec<_> = program.var_ids().filter_map(|var| initial_value(subject, var)).collect();
    for access in subject.uses.accesses.iter().filter(|access| !access.may_read()) {
        let subrange = program[access.place.leaf()].subrange;
        findings.extend(
            access.value.and_then(|value| stored(subject, access.site, value, &access.expr.ty, subrange)),
        );
    }
    for site in &subject.uses.call_sites {
        for arg in site.call.args.iter().filter(|arg| arg.mode == Mode::In) {
            // The counters of the standard library take any integer type on some controllers.
            let param =
                arg.param.filter(|_| site.standard_name(program).is_none()).map(|param| &program[param]);
            findings.extend(
                param.and_then(|param| stored(subject, site.site, &arg.value, &param.ty, param.subrange)),
            );
        }
    }
    findings
}

/// Says why a value does not fit. A bit pattern need only fit the width.
fn misfit(value: i128, is_pattern: bool, ty: &Ty, subrange: Option<(i128, i128)>) -> Option<String> {
    let Ty::Int(int) = ty else { return None };
    let (low, high) = subrange.unwrap_or((int.min(), int.max()));
    let fills_width =
        is_pattern && subrange.is_none() && (-(1 << (int.bits - 1))..1 << int.bits).contains(&value);
    (!fills_width && !(low..=high).contains(&value))
        .then(|| format!("{value} does not fit {}, which holds {low}..{high}", int.name()))
}

fn stored(
    subject: &Subject,
    site: Site,
    value: &Expr,
    ty: &Ty,
    subrange: Option<(i128, i128)>,
) -> Option<Finding> {
    // An accumulator is meant to be stored in part.
    let Value::Int(number) =
        *value.value().filter(|_| !subject.program[site.routine].is_instruction_list())?
    else {
        return None;
    };
    misfit(number, false, ty, subrange)?;
    let is_pattern = subject.sources.slice(value.span).contains('#')
        || matches!(value.ty, Ty::Int(int) if int.pattern)
        || !subject.program[site.routine].is_text() && matches!(ty, Ty::Int(int) if int.pattern);
    let message = misfit(number, is_pattern, ty, subrange)?;
    Some(subject.finding(&RULE, site, value.span, message).help("widen the type, or correct the constant"))
}

fn initial_value(subject: &Subject, id: VarId) -> Option<Finding> {
    let (program, var) = (subject.program, &subject.program[id]);
    // A Logix export holds what the controller last stored, which fits.
    let initial =
        program.own_declaration(id)?.initial.as_ref().filter(|_| program.dialect() != Dialect::Rockwell)?;
    let number = program.constant(program.context_of(var.owner), initial)?.0.as_int()?;
    let message = misfit(number, subject.sources.slice(initial.span).contains('#'), &var.ty, var.subrange)?;
    let finding = subject.finding_on(&RULE, id, format!("the initial value {message}"))?;
    Some(finding.help("widen the type, or correct the constant"))
}
