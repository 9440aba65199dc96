//! The CODESYS and TwinCAT pragmas that switch a static-analysis rule off.
//!
//! `{analysis -40}` lasts to `{analysis +40}` or the end of the body. `{attribute 'analysis' := '-40'}` covers the
//! POU, method or variable that it stands on. They apply to the rule that names `CODESYS SA0040` as a standard.

use cordon_findings::{Finding, Related, Span};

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

/// Gives each finding the pragma that covers it.
pub(super) fn apply(project: &Project, findings: &mut [Finding]) {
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
    for finding in findings {
        let applies = |it: &&Suppression| {
            it.covers.contains(finding.span) && finding.rule.standards.contains(&it.standard.as_str())
        };
        if let Some(Suppression { standard, pragma, .. }) = found.iter().find(applies) {
            finding.pragma = Some(Related { span: *pragma, label: format!("{standard} is switched off") });
        }
    }
}
