use cordon_findings::{Finding, Rule, Severity};

use crate::analysis::words::has_word;
use crate::analysis::{Access, Guard};
use crate::ir::{Expr, ExprKind, Place, Ty};
use crate::model::{Area, BinaryOp, Section, UnaryOp};
use crate::rules::Subject;

pub static RULE: Rule = Rule {
    id: "plc/standard-data-in-safety",
    title: "Standard data alone can permit a safety output",
    explanation: "Safety logic turns a safety output on from standard data, with no safety input in series. \
        Standard tags can be written by an HMI or by any program, and have none of the integrity that \
        the safety function claims. Use standard data only together with a safety condition, as a \
        request.",
    severity: Severity::Critical,
    cwe: &[501],
    standards: &["Secure PLC 10"],
    default: true,
    hits: &[logix!(
        "<SafetyInfo><SafetyTagMap>Hmi=Bypass</SafetyTagMap></SafetyInfo>",
        "<Tags><Tag Name=\"Hmi\" DataType=\"BOOL\"/><Tag Name=\"Bypass\" Class=\"Safety\" DataType=\"BOOL\"/></Tags><Programs>",
        program!(Guarding "Class=\"Safety\""; Main: ["[XIC(Door:I.Pt00Data) ,XIC(Bypass) ]OTE(Drive:O.Pt00Data);"]),
        "</Programs>"
    )],
    misses: &[logix!(
        "<SafetyInfo><SafetyTagMap>Hmi=Request</SafetyTagMap></SafetyInfo>",
        "<Tags><Tag Name=\"Hmi\" DataType=\"BOOL\"/><Tag Name=\"Request\" Class=\"Safety\" DataType=\"BOOL\"/></Tags><Programs>",
        program!(Guarding "Class=\"Safety\""; Main: ["XIC(Door:I.Pt00Data)XIC(Request)OTE(Drive:O.Pt00Data);"]),
        "</Programs>"
    )],
};

/// How many intermediate tags are looked through.
const MAX_DEPTH: usize = 4;

pub fn check<'a>(subject: &Subject<'a>) -> Vec<Finding> {
    let program = subject.program;
    let finding = |write: &Access<'a>| {
        let in_safety = program[program[write.site.routine].pou].decl.safety;
        let is_output =
            || program.area(write.place) == Some(Area::Output) || is_final_safety_tag(subject, write);
        if !in_safety || !write.writes() || write.stored_truth() == Some(false) || !is_output() {
            return None;
        }
        let standard = permitted_by(subject, write, MAX_DEPTH)?;
        let message = format!(
            "the standard data `{standard}` can turn on the safety output `{}` by itself",
            write.expr
        );
        let finding = subject
            .finding(&RULE, write.site, write.expr.span, message)
            .related(standard.span, "standard data");
        Some(finding.help(format!("put a safety condition in series with `{standard}`")))
    };
    subject.uses.accesses.iter().filter_map(finding).collect()
}

/// A controller-wide safety tag that no other safety logic reads is what the logic exists to drive.
fn is_final_safety_tag(subject: &Subject, write: &Access) -> bool {
    let (program, var) = (subject.program, &subject.program[write.place.root]);
    let read_on = |access: &&Access| {
        access.may_read()
            && !std::ptr::eq(access.site.stmt, write.site.stmt)
            && program[program[access.site.routine].pou].decl.safety
    };
    var.section == Section::Global
        && write.expr.ty == Ty::Bool
        && var.decl.is_some_and(|decl| decl.safety)
        && subject.sees_everything()
        && !subject.uses.touching(program, write.place).iter().any(read_on)
}

fn is_standard(subject: &Subject, place: &Place) -> bool {
    let var = &subject.program[place.root];
    // Only some exports mark which data is safe.
    let marked = || subject.program.project.globals.iter().any(|global| global.safety);
    var.decl.is_some_and(|decl| {
        decl.standard_source.is_some()
            || var.section == Section::Global && !decl.safety && var.area.is_none() && marked()
    })
}

/// The standard data that is enough for a write to store true.
fn permitted_by<'a>(subject: &Subject<'a>, write: &Access<'a>, depth: usize) -> Option<&'a Expr<'a>> {
    let conditions =
        subject.uses.guards.around(write.site).map(Guard::conditions).collect::<Option<Vec<_>>>()?;
    let value = write.value.filter(|value| value.truth() != Some(true)).map(|value| (value, true));
    let needs =
        conditions.into_iter().flatten().map(|condition| (condition.expr, condition.holds)).chain(value);
    needs.map(|(expr, wanted)| decided_by(subject, expr, wanted, depth)).reduce(Option::and)?
}

/// The standard data that can give an expression the wanted outcome with no help from safety data.
fn decided_by<'a>(
    subject: &Subject<'a>,
    expr: &'a Expr<'a>,
    wanted: bool,
    depth: usize,
) -> Option<&'a Expr<'a>> {
    let expr = subject.uses.expand(subject.program, expr);
    match &expr.kind {
        ExprKind::Unary(UnaryOp::Not, operand) => decided_by(subject, operand, !wanted, depth),
        ExprKind::Binary(op @ (BinaryOp::And | BinaryOp::Or), left, right) => {
            let (left, right) =
                (decided_by(subject, left, wanted, depth), decided_by(subject, right, wanted, depth));
            if (*op == BinaryOp::And) == wanted { right.and(left) } else { left.or(right) }
        }
        ExprKind::Binary(op, left, right) if op.is_comparison() && right.value().is_some() => {
            decided_by(subject, left, wanted, 0)
        }
        ExprKind::Place(place) if is_standard(subject, place) => {
            (!has_word(&expr.to_string(), &["reset", "rst", "ack", "acknowledge"])).then_some(expr)
        }
        ExprKind::Place(place) if wanted && depth > 0 => {
            let writers = subject.uses.writers(subject.program, place);
            writers
                .iter()
                .filter(|write| write.stored_truth() != Some(false))
                .find_map(|write| permitted_by(subject, write, depth - 1))
        }
        _ => None,
    }
}
