use cordon_findings::{Finding, Rule, Severity, Span};

use super::scheme;
use crate::model::{PouKind, Type};
use crate::rules::Subject;

pub static RULE: Rule = Rule {
    id: "plcopen/N10",
    title: "A type lacks the prefix of its kind",
    explanation: "A prefix tells a structure from an enumeration or a function block at a glance, but only if \
        every type has it. If at least three in four of a project's types of one kind share a prefix, give \
        it to the others too.",
    severity: Severity::Low,
    cwe: &[1099],
    standards: &["PLCopen N10"],
    default: false,
    hits: &[st!(
        "TYPE E_Mode : (Off, Auto); E_Side : (Near, Far); E_Way : (Up, Down); Colour : (Red, Blue); END_TYPE"
    )],
    misses: &[st!(
        "TYPE E_Mode : (Off, Auto); E_Side : (Near, Far); E_Way : (Up, Down); E_Colour : (Red, Blue);",
        "Valve : STRUCT open : BOOL; END_STRUCT; END_TYPE"
    )],
};

pub fn check(subject: &Subject) -> Vec<Finding> {
    let program = subject.program;
    let types = program.project.types.iter().filter_map(|decl| match decl.ty {
        Type::Struct { .. } => Some(("structures", &decl.name, decl.span)),
        Type::Enum { .. } => Some(("enumerations", &decl.name, decl.span)),
        Type::Union(_) => Some(("unions", &decl.name, decl.span)),
        _ => None,
    });
    let blocks = program.source_pous().map(|pou| program[pou].decl).filter_map(|decl| match decl.kind {
        PouKind::FunctionBlock => Some(("function blocks", &decl.name, decl.span)),
        PouKind::Interface => Some(("interfaces", &decl.name, decl.span)),
        PouKind::Program | PouKind::Function => None,
    });
    let names = types.chain(blocks).map(|(kind, name, span)| (kind, name.as_str(), (name.as_str(), span)));
    let finding = |((name, span), kind, prefix): ((&str, Span), &str, &str)| {
        Finding::new(&RULE, span, format!("`{name}` lacks the prefix `{prefix}` that most {kind} have"))
            .symbol(name)
    };
    scheme::outliers(names).into_iter().map(finding).collect()
}
