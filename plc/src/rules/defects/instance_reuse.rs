use cordon_findings::{Finding, Rule, Severity};

use crate::rules::Subject;
use rustc_hash::FxHashMap;

pub static RULE: Rule = Rule {
    id: "plc/instance-reuse",
    title: "One timer, edge or one-shot bit serves two signals",
    explanation: "A timer, counter, edge instance or one-shot bit remembers one signal. When two use it in the \
        same scan, each call undoes the other's: the timer never runs out, or the edge fires in every \
        scan or never. Give each signal an instance or storage bit of its own.",
    severity: Severity::High,
    cwe: &[694],
    standards: &["PLCopen CP20", "CODESYS SA0105"],
    default: true,
    hits: &[
        block!(
            "VAR_INPUT a, b : BOOL; END_VAR VAR delay : TON; END_VAR",
            "delay(IN := a, PT := T#1s);",
            "delay(IN := b, PT := T#2s);"
        ),
        block!(
            "VAR keys : ARRAY[1..4] OF BOOL; edge : R_TRIG; i : INT; END_VAR",
            "FOR i := 1 TO 4 DO edge(CLK := keys[i]); END_FOR;"
        ),
        ladder!({A: BOOL, B: BOOL, Once: BOOL, X: BOOL, Y: BOOL}, "XIC(A)ONS(Once)OTE(X);", "XIC(B)ONS(Once)OTE(Y);"),
        ladder!({A: BOOL, B: BOOL, Delay: TIMER}, "XIC(A)TON(Delay,?,?);", "XIC(B)TON(Delay,?,?);"),
    ],
    misses: &[
        block!(
            "VAR_INPUT a, b : BOOL; END_VAR VAR delay : TON; END_VAR",
            "IF a THEN delay(IN := b); ELSE delay(IN := NOT b); END_IF;"
        ),
        block!(
            "VAR_INPUT a : BOOL; END_VAR VAR delay : TON; END_VAR",
            "IF a THEN delay(IN := FALSE); END_IF;",
            "delay(IN := TRUE, PT := T#1s);"
        ),
        ladder!({In: BOOL, Out: BOOL, Stock: COUNTER}, "XIC(In)CTU(Stock,?,?);", "XIC(Out)CTD(Stock,?,?);"),
    ],
};

use crate::analysis::{AccessKind, GuardKind, Site};
use crate::ir::{Expr, Key, StmtKind};

/// How many earlier uses each one is compared with.
const LOOKBEHIND: usize = 16;

/// One use of a memory for a signal.
#[derive(Clone, Copy)]
struct Sampling<'a> {
    site: Site<'a>,
    memory: &'a Expr<'a>,
    signal: &'a Expr<'a>,
}

pub fn check(subject: &Subject) -> Vec<Finding> {
    let (mut findings, mut earlier) = (Vec::new(), FxHashMap::<Key, Vec<Sampling>>::default());
    for (key, sampling) in samplings(subject) {
        let known = earlier.entry(key).or_default();
        let name = sampling.memory;
        let finding = |message| {
            let help = format!("use an instance or storage bit other than `{name}` here");
            subject.finding(&RULE, sampling.site, name.span, message).help(help)
        };
        if let Some(first) =
            known.iter().rev().take(LOOKBEHIND).find(|first| clash(subject, first, &sampling))
        {
            let message = format!("`{name}` already serves another signal in the same scan");
            findings.push(
                finding(message).related(
                    first.memory.span,
                    format!("first used here, in {}", subject.symbol(first.site)),
                ),
            );
        } else if follows_loop_counter(subject, &sampling) {
            findings.push(finding(format!("`{name}` serves a different signal in each turn of the loop")));
        }
        known.push(sampling);
    }
    findings
}

fn samplings<'a>(subject: &Subject<'a>) -> Vec<(Key, Sampling<'a>)> {
    let calls = subject.uses.call_sites.iter().filter_map(|site| {
        let block = site.standard_name(subject.program).filter(|name| !name.is_any(&["SR", "RS"]))?;
        let signal = site
            .call
            .argument(&["IN", "CLK", "CU", "CD", "EnableIn"])
            .filter(|signal| signal.truth() != Some(false))?;
        let memory = site.call.instance.as_ref()?;
        // Counting up and down keep separate edge bits.
        Some((memory.key.with(block.is("CTD")), Sampling { site: site.site, memory, signal }))
    });
    let edges = subject.uses.accesses.iter().filter(|access| access.kind == AccessKind::EdgeMemory);
    let edges = edges.filter_map(|edge| {
        Some((edge.expr.key, Sampling { site: edge.site, memory: edge.expr, signal: edge.value? }))
    });
    calls
        .chain(edges)
        .filter(|(_, sampling)| sampling.memory.place().is_some_and(|place| place.is_fixed()))
        .collect()
}

fn clash<'a>(subject: &Subject<'a>, first: &Sampling<'a>, second: &Sampling<'a>) -> bool {
    let signal = |sampling: &Sampling<'a>| subject.uses.expand(subject.program, sampling.signal).key;
    let singular = first.memory.place().is_some_and(|place| subject.program.is_singular(place.root));
    // Starting a timer again by hand, under a condition, is no second signal.
    let restarts = [first, second]
        .iter()
        .any(|it| it.signal.value().is_some() && subject.uses.guards.around(it.site).next().is_some());
    signal(first) != signal(second)
        && !restarts
        && (singular || subject.calls.share_instance(first.site.routine, second.site.routine))
        && (subject.implies(first.site, second.site) || subject.implies(second.site, first.site))
}

fn follows_loop_counter(subject: &Subject, sampling: &Sampling) -> bool {
    let innermost =
        subject.uses.guards.around(sampling.site).next().filter(|guard| guard.kind == GuardKind::Loop);
    innermost.is_some_and(|guard| match &guard.site.stmt.kind {
        StmtKind::For(each) => {
            each.counter.place().is_some_and(|counter| sampling.signal.depends_on(counter))
        }
        _ => false,
    })
}
