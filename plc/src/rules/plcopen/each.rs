//! The walks that the PLCopen rules share: each takes a test, and makes a finding where it fails.

use cordon_findings::{Finding, Rule, Span};

use crate::analysis::{Access, Site};
use crate::ir::{Expr, Owner, PouId, RoutineId, Var, VarId, VarKind};
use crate::model::{Body, Language, Name};
use crate::rules::Subject;

/// A finding on each of the project's own variables that `judge` has something to say of.
pub fn variables<'a>(
    subject: &Subject<'a>,
    rule: &'static Rule,
    judge: impl Fn(VarId, &Var<'a>) -> Option<String>,
) -> Vec<Finding> {
    let own = subject.program.var_ids().filter(|&id| subject.program.own_declaration(id).is_some());
    own.filter_map(|id| subject.finding_on(rule, id, judge(id, &subject.program[id])?)).collect()
}

/// As [`variables`], for POUs.
pub fn pous(subject: &Subject, rule: &'static Rule, judge: impl Fn(PouId) -> Option<String>) -> Vec<Finding> {
    let finding = |pou: PouId| {
        let decl = subject.program[pou].decl;
        Some(Finding::new(rule, decl.span, judge(pou)?).symbol(decl.name.as_str()))
    };
    subject.program.source_pous().filter_map(finding).collect()
}

/// As [`variables`], for the names of variables, POUs and types.
pub fn names(
    subject: &Subject,
    rule: &'static Rule,
    judge: impl Fn(&Name) -> Option<String>,
) -> Vec<Finding> {
    let program = subject.program;
    let types = program.project.types.iter().filter_map(|decl| {
        Some(Finding::new(rule, decl.span, judge(&decl.name)?).symbol(decl.name.as_str()))
    });
    types
        .chain(pous(subject, rule, |pou| judge(&program[pou].decl.name)))
        .chain(variables(subject, rule, |_, var| judge(&var.name)))
        .collect()
}

/// The findings that `judge` makes in each body.
pub fn bodies<'a>(
    subject: &Subject<'a>,
    rule: &'static Rule,
    judge: impl Fn(RoutineId, &'a Body) -> Vec<(Span, String)>,
) -> Vec<Finding> {
    let program = subject.program;
    let found = program.source_routines().flat_map(|routine| {
        let found = program[routine].body.map(|body| judge(routine, body)).unwrap_or_default();
        found.into_iter().map(move |(span, message)| {
            Finding::new(rule, span, message).symbol(program.symbol(routine, None))
        })
    });
    found.collect()
}

/// A finding on each comment in the code that `judge` has something to say of.
pub fn comments(
    subject: &Subject,
    rule: &'static Rule,
    judge: impl Fn(&str) -> Option<&'static str>,
) -> Vec<Finding> {
    bodies(subject, rule, |_, body| {
        body.comments
            .iter()
            .filter_map(|&span| Some((span, judge(subject.sources.slice(span))?.to_owned())))
            .collect()
    })
}

/// The lines of a body of ST, as they stand in the file.
pub fn lines<'a>(subject: &Subject<'a>, body: &Body) -> impl Iterator<Item = (Span, &'a str)> + use<'a> {
    let source = &subject.sources[body.span.source];
    let (whole, is_text) = (body.span, body.language == Language::St);
    let spans = (source.line_of(whole.start)..=source.line_of(whole.end))
        .filter(move |_| is_text)
        .map(|line| source.line_span(line));
    spans
        .map(move |line| Span { start: line.start.max(whole.start), end: line.end.min(whole.end), ..line })
        .map(|span| (span, source.slice(span)))
}

/// A finding on each rung or network of a language that has more than `limit` operands.
pub fn large_rungs(subject: &Subject, rule: &'static Rule, language: Language, limit: usize) -> Vec<Finding> {
    let program = subject.program;
    let routines = program
        .source_routines()
        .filter(|&routine| program[routine].body.is_some_and(|body| body.language == language));
    let rungs = routines.flat_map(|routine| {
        subject.uses.accesses_in(routine).chunk_by(|left, right| {
            left.site.stmt.rung.map(std::ptr::from_ref) == right.site.stmt.rung.map(std::ptr::from_ref)
        })
    });
    let finding = |accesses: &[Access]| {
        let (count, first) = (
            accesses.iter().filter(|access| program[access.place.root].kind != VarKind::Scratch).count(),
            &accesses[0],
        );
        let kind = first.site.stmt.rung.filter(|_| count > limit)?.kind.name();
        Some(subject.finding(
            rule,
            first.site,
            first.expr.span,
            format!("the {kind} has {count} operands, more than {limit}"),
        ))
    };
    rungs.filter_map(finding).collect()
}

/// A finding on each statement that `judge` has something to say of.
pub fn statements<'a>(
    subject: &Subject<'a>,
    rule: &'static Rule,
    judge: impl Fn(Site<'a>) -> Option<String>,
) -> Vec<Finding> {
    let mut findings = Vec::new();
    subject.for_each_statement(|site| {
        findings.extend(judge(site).map(|message| subject.finding(rule, site, site.stmt.span, message)))
    });
    findings
}

/// As [`statements`], for the expressions that the user wrote.
pub fn expressions<'a>(
    subject: &Subject<'a>,
    rule: &'static Rule,
    judge: impl Fn(Site<'a>, &'a Expr<'a>) -> Option<String>,
) -> Vec<Finding> {
    let mut findings = Vec::new();
    subject.for_each_expression(|site, expr| {
        findings.extend(
            expr.syntax
                .and_then(|_| judge(site, expr))
                .map(|message| subject.finding(rule, site, expr.span, message)),
        );
    });
    findings
}

/// The accesses to a variable from its own POU, if that has code and all of it was read.
pub fn own_accesses<'s, 'a>(subject: &'s Subject<'a>, var: VarId) -> Option<Vec<&'s Access<'a>>> {
    let program = subject.program;
    let routines = match &program[var].owner {
        Owner::Routine(routine) => std::slice::from_ref(routine),
        Owner::Pou(pou) if program[*pou].derived.is_empty() => &program[*pou].routines[..],
        _ => return None,
    };
    let readable = routines.iter().all(|&it| !program[it].has_gap())
        && routines.iter().any(|&it| !program[it].code.is_empty());
    readable.then(|| subject.uses.of_variable(var))
}
