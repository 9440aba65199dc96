use cordon_findings::{Finding, Rule, Severity};

use crate::rules::Subject;
use rustc_hash::FxHashSet;

pub static RULE: Rule = Rule {
    id: "plc/stateful-temporary",
    title: "A timer, counter or edge is recreated on each call",
    explanation: "An instance that needs memory is declared in a function, a method or VAR_TEMP, so it starts \
        afresh on every call. A timer then never runs out, a counter never counts, and an edge fires in \
        every scan. Declare it in the block's VAR, or in VAR_INST of the method.",
    severity: Severity::High,
    cwe: &[665],
    standards: &["CODESYS SA0167"],
    default: true,
    hits: &[
        st!(
            "FUNCTION Late : BOOL VAR_INPUT run : BOOL; END_VAR VAR delay : TON; END_VAR",
            "delay(IN := run, PT := T#2s);",
            "Late := delay.Q;",
            "END_FUNCTION"
        ),
        block!(
            "METHOD Pressed : BOOL VAR_INPUT button : BOOL; END_VAR VAR edge : R_TRIG; END_VAR",
            "edge(CLK := button);",
            "Pressed := edge.Q;",
            "END_METHOD"
        ),
        diagram!(inputVars { run: "BOOL" } outputVars { late: "BOOL" } tempVars { delay: "TON" };
            boxed!(1: TON "delay"(IN: "run", PT: "T#2s") Q => "late")
        ),
    ],
    misses: &[
        block!(
            "METHOD Pressed : BOOL VAR_INPUT button : BOOL; END_VAR VAR_INST edge : R_TRIG; END_VAR",
            "edge(CLK := button);",
            "Pressed := edge.Q;",
            "END_METHOD"
        ),
        st!(
            "FUNCTION_BLOCK Twice VAR_INPUT x : INT; END_VAR VAR_OUTPUT y : INT; END_VAR y := 2 * x; END_FUNCTION_BLOCK",
            "FUNCTION Four : INT VAR twice : Twice; END_VAR twice(x := 2, y => Four); END_FUNCTION"
        ),
        diagram!(inputVars { run: "BOOL" } outputVars { late: "BOOL" } localVars { delay: "TON" };
            boxed!(1: TON "delay"(IN: "run", PT: "T#2s") Q => "late")
        ),
    ],
};

use crate::analysis::AccessKind;
use crate::ir::{PouId, Target, Ty, VarKind};

pub fn check(subject: &Subject) -> Vec<Finding> {
    let program = subject.program;
    let instances = subject.uses.call_sites.iter().filter_map(|site| match site.call.target {
        Target::Pou(pou)
            if !subject.uses.guards.in_loop(site.site)
                && has_memory(subject, pou, &mut FxHashSet::default()) =>
        {
            Some((site.site, site.call.instance.as_ref()?, format!("the `{}` instance", site.call.name)))
        }
        _ => None,
    });
    let edges = subject.uses.accesses.iter().filter(|access| access.kind == AccessKind::EdgeMemory);
    let edges = edges.map(|access| (access.site, access.expr, "the edge memory".to_owned()));
    let mut reported = FxHashSet::default();
    let finding = |(site, expr, what): (_, &crate::ir::Expr, String)| {
        let root = expr.place()?.root;
        let temporary = program.is_transient(root)
            && !program[root].is_parameter()
            && program[root].kind == VarKind::Declared;
        let declaration = program.own_declaration(root).filter(|_| temporary && reported.insert(root))?;
        let message = format!("{what} `{expr}` is temporary, so it forgets its state after every call");
        let help =
            format!("declare `{}` in the VAR section of a function block, or in VAR_INST", declaration.name);
        Some(
            subject
                .finding(&RULE, site, expr.span, message)
                .related(declaration.span, "declared here")
                .help(help),
        )
    };
    instances.chain(edges).filter_map(finding).collect()
}

/// Whether a block is a standard one with memory, or calls one that it holds.
fn has_memory(subject: &Subject, pou: PouId, seen: &mut FxHashSet<PouId>) -> bool {
    let block = &subject.program[pou];
    let mut held = block.vars.iter().filter_map(|&var| match subject.program[var].ty.innermost() {
        Ty::Block(inner) if !subject.program[var].is_parameter() => Some(*inner),
        _ => None,
    });
    block.standard || seen.insert(pou) && held.any(|inner| has_memory(subject, inner, seen))
}
