//! The CODESYS and TwinCAT pragmas that switch a static-analysis rule off.
//!
//! `{analysis -40}` lasts to `{analysis +40}` or the end of the body. `{attribute 'analysis' := '-40'}` covers the
//! POU, method or variable that it stands on. They apply to the rule that names `CODESYS SA0040` as a standard.

use cordon_findings::{Finding, Outcome, Span};

use crate::model::{Body, Pragma, Project, Variable};

struct Suppression {
    standard: String,
    pragma: Span,
    covers: Span,
}

/// The rule numbers in a pragma, each with whether it is switched off.
fn switches(pragma: &Pragma) -> impl Iterator<Item = (u32, bool)> {
    let text = pragma.text.strip_prefix("attribute").unwrap_or(&pragma.text).trim_start_matches([' ', '\'']);
    let list = text.strip_prefix("analysis").unwrap_or_default();
    list.split([' ', ',', '\'', ':', '=']).filter_map(|item| {
        let (sign, number) = item.split_at_checked(1).filter(|(sign, _)| matches!(*sign, "-" | "+"))?;
        Some((number.parse().ok()?, sign == "-"))
    })
}

fn add(found: &mut Vec<Suppression>, pragmas: &[Pragma], covers: impl Fn(usize, u32) -> Span) {
    for (index, pragma) in pragmas.iter().enumerate() {
        found.extend(switches(pragma).filter(|&(_, off)| off).map(|(number, _)| Suppression {
            standard: format!("CODESYS SA{number:04}"),
            pragma: pragma.span,
            covers: covers(index, number),
        }));
    }
}

fn add_body(found: &mut Vec<Suppression>, body: &Body, attributes: &[Pragma]) {
    add(found, attributes, |_, _| body.span);
    add(found, &body.pragmas, |index, number| {
        let resumes = |later: &&Pragma| switches(later).any(|switch| switch == (number, false));
        let end = body.pragmas[index..].iter().find(resumes).map_or(body.span.end, |later| later.span.start);
        Span { end, ..body.pragmas[index].span }
    });
}

fn add_variables(found: &mut Vec<Suppression>, variables: &[Variable]) {
    variables.iter().for_each(|variable| add(found, &variable.pragmas, |_, _| variable.span));
}

/// Drops the suppressed findings of a trusted tree. Either way, a note says what was asked.
pub(super) fn apply(project: &Project, trusted: bool, outcome: &mut Outcome) {
    let mut found = Vec::new();
    add_variables(&mut found, &project.globals);
    for pou in &project.pous {
        add_variables(&mut found, &pou.variables);
        pou.bodies().for_each(|body| add_body(&mut found, body, &pou.pragmas));
        for member in &pou.members {
            add_variables(&mut found, &member.variables);
            member.body.iter().for_each(|body| add(&mut found, &member.pragmas, |_, _| body.span));
        }
    }
    let suppressor = |finding: &Finding| {
        found.iter().find(|it| {
            it.covers.contains(finding.span) && finding.rule.standards.contains(&it.standard.as_str())
        })
    };
    for finding in std::mem::take(&mut outcome.findings) {
        let suppression = suppressor(&finding);
        if let Some(Suppression { pragma, .. }) = suppression {
            let fate = if trusted { "was honoured" } else { "was ignored, since the tree is not trusted" };
            super::remark(outcome, *pragma)
                .note(Some(*pragma), format!("a pragma that suppresses {} {fate}", finding.rule.id));
        }
        if suppression.is_none() || !trusted {
            outcome.findings.push(finding);
        }
    }
}
