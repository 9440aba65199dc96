use cordon_findings::{Example, Finding, Rule, Severity, Source, Span};

use crate::dedup::software::definition_of;
use crate::{FileSymbols, Node, Role, Syntax};

const LIMIT: usize = 20;

pub static RULE: Rule = Rule {
    id: "dedup/complexity",
    title: "A function makes too many decisions",
    explanation: "A function, or a Verilog process, makes more than 20 decisions. Each branch, loop, handler and \
        conditional expression counts, and in software each `&&` and `||`; all arms of a switch count as \
        one. Tests can hardly cover so many paths. Move parts into functions of their own.",
    severity: Severity::Low,
    cwe: &[1121],
    standards: &[],
    default: false,
    hits: &[Example::new(
        "steps.py",
        "
def reduce(a, b):
    if a > 1 and b:
        a -= 1
    if a > 2 and b:
        a -= 2
    if a > 3 and b:
        a -= 3
    if a > 4 and b:
        a -= 4
    if a > 5 and b:
        a -= 5
    if a > 6 and b:
        a -= 6
    if a > 7 and b:
        a -= 7
    if a > 8 and b:
        a -= 8
    if a > 9 and b:
        a -= 9
    if a > 10 and b:
        a -= 10
    if a > 11 and b:
        a -= 11
    return a
",
    )],
    misses: &[Example::new(
        "table.c",
        "
int triple(int a) {
  switch (a) {
    case 0: return 0;
    case 1: return 3;
    case 2: return 6;
    case 3: return 9;
    case 4: return 12;
    case 5: return 15;
    case 6: return 18;
    case 7: return 21;
    case 8: return 24;
    case 9: return 27;
    case 10: return 30;
    case 11: return 33;
    case 12: return 36;
    case 13: return 39;
    case 14: return 42;
    case 15: return 45;
    case 16: return 48;
    case 17: return 51;
    case 18: return 54;
    case 19: return 57;
    case 20: return 60;
    case 21: return 63;
  }
  return 0;
}
",
    )],
};

pub fn finding(span: Span, subject: &str, decisions: usize) -> Option<Finding> {
    let found = Finding::new(&RULE, span, format!("{subject} makes more than {LIMIT} decisions"));
    (decisions > LIMIT).then(|| {
        found.evidence(format!("decisions: {decisions}")).help("move parts of it into routines of their own")
    })
}

pub fn check(source: &Source, syntax: &Syntax, symbols: &FileSymbols) -> Vec<Finding> {
    // Each function with its decisions, and those around the current node. An inner function counts by itself.
    let (mut functions, mut open) = (Vec::<(Node, usize)>::new(), Vec::<usize>::new());
    for node in syntax.root().descendants() {
        while open.pop_if(|last| functions[*last].0.range().end <= node.range().start).is_some() {}
        if node.role() == Role::Function {
            open.push(functions.len());
            functions.push((node, 0));
        } else if let Some(&inner) = open.last() {
            functions[inner].1 += usize::from(is_decision(node));
        }
    }
    let judge = |(function, decisions): (Node, usize)| match definition_of(function, symbols) {
        Some(own) => {
            Some(finding(own.name_span, &format!("`{}`", own.qualified), decisions)?.symbol(&own.qualified))
        }
        None => finding(source.span(function.range()), "this function", decisions),
    };
    functions.into_iter().filter(|&(_, decisions)| decisions > LIMIT).filter_map(judge).collect()
}

fn is_decision(node: Node) -> bool {
    let is_arm = |node: Node| {
        node.role() == Role::Branch
            && ["case", "switch", "match", "when", "in_clause"].iter().any(|word| node.kind().contains(word))
    };
    match node.role() {
        // Java puts each label in a group of its own.
        Role::Branch if node.kind() == "switch_label" => {
            node.previous_named().is_none() && node.parent().and_then(Node::previous_named).is_none()
        }
        Role::Branch => !(is_arm(node) && node.previous_named().is_some_and(is_arm)),
        _ => {
            node.is_leaf()
                && !node.is_named()
                && matches!(node.text(), "&&" | "||" | "and" | "or")
                && node.previous_named().is_some()
        }
    }
}
