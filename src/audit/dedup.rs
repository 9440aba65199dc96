//! The search for clones and dead code, and the PLC bodies that it is handed.

use std::sync::LazyLock;

use cordon_findings::{Outcome, Selection, Sources, Span, Status};
use cordon_languages::dedup::{self, Class, Foreign, Stream};
use cordon_plc::model::{Body, Edit, Expr, Member, Pou, Stmt, StmtKind};
use cordon_plc::print;
use rayon::prelude::*;
use regex::Regex;

/// What `cordon dedup` runs. The PLC rules know from the tasks which code is dead.
pub const DEDUP_RULES: [&str; 5] =
    ["dedup", "plc/never-called", "plc/unreachable-code", "plcopen/CP2", "plcopen/CP9"];

const KEYWORDS: &[&str] = &[
    "IF",
    "THEN",
    "ELSIF",
    "ELSE",
    "END_IF",
    "CASE",
    "OF",
    "END_CASE",
    "FOR",
    "TO",
    "BY",
    "DO",
    "END_FOR",
    "WHILE",
    "END_WHILE",
    "REPEAT",
    "UNTIL",
    "END_REPEAT",
    "EXIT",
    "CONTINUE",
    "RETURN",
    "JMP",
    "AND",
    "AND_THEN",
    "OR",
    "OR_ELSE",
    "XOR",
    "NOT",
    "MOD",
    "TRUE",
    "FALSE",
    "REF",
    "_RISING",
    "_FALLING",
];

pub fn is_selected(selection: &Selection) -> bool {
    dedup::RULES.iter().any(|rule| selection.includes(rule))
}

/// Whether no other rule is selected for software or Verilog, so that their analyses can be left out.
pub fn is_alone(selection: &Selection) -> bool {
    let is_own = |pattern: &String| {
        let set = pattern.split('/').next().unwrap_or_default().to_lowercase();
        ["dedup", "plc", "plcopen", "device"].contains(&set.as_str())
    };
    is_selected(selection) && selection.select.iter().all(is_own)
}

pub fn find(sources: &Sources, selection: &Selection) -> Outcome {
    let projects = cordon_vendor_parsers::read(sources).projects;
    let bodies = projects.iter().flat_map(|project| &project.pous).flat_map(|pou| {
        let members =
            pou.members.iter().filter_map(move |member| Some((pou, Some(member), member.body.as_ref()?)));
        pou.body.iter().map(move |body| (pou, None, body)).chain(members)
    });
    let mut bodies: Vec<_> = bodies.collect();
    // Two projects may share a file.
    bodies.sort_by_key(|(.., body)| body.span);
    bodies.dedup_by(|a, b| {
        a.2.span == b.2.span && a.0.span == b.0.span && a.1.map(|own| own.span) == b.1.map(|own| own.span)
    });
    let streams = bodies.into_par_iter().map(|(pou, member, body)| stream(pou, member, body)).collect();
    dedup::find(sources, Foreign { verilog: &cordon_hardware::format_by_suffix, streams }, selection)
}

/// Adds what [`find`] gave. A file that another analysis could not read whole has its gap already.
pub fn merge(outcome: &mut Outcome, mut found: Outcome) {
    found
        .coverage
        .retain(|source, _| outcome.coverage.get(source).is_none_or(|own| own.status() == Status::Read));
    outcome.merge(found);
}

/// Every language is read as the ST that it prints as. Each token has the place of its statement or rung.
fn stream(pou: &Pou, member: Option<&Member>, body: &Body) -> Stream {
    let mut reader = Reader { stream: Stream::new(body.span.source, Stream::PLC), place: body.span };
    reader.statements(&body.statements);
    reader.stream.end_routine(0, Some(cordon_plc::ir::symbol(pou, member, None)));
    reader.stream
}

struct Reader {
    stream: Stream,
    place: Span,
}

impl Reader {
    fn statements(&mut self, statements: &[Stmt]) {
        for statement in statements {
            let (start, outer) = (self.stream.position(), self.place);
            if statement.span.source == outer.source {
                self.place = statement.span;
            }
            self.statement(statement);
            self.stream.end_statement(start);
            self.place = outer;
        }
    }

    fn statement(&mut self, statement: &Stmt) {
        match &statement.kind {
            StmtKind::Rung(rung) if rung.edit == Some(Edit::Incoming) => {}
            StmtKind::Rung(rung) => self.text(&print::statements(&rung.body)),
            StmtKind::If { branches, otherwise } => {
                branches.iter().for_each(|branch| self.arm("IF", [&branch.condition], &branch.body));
                otherwise.iter().for_each(|body| self.arm("ELSE", [], body));
                self.text("END_IF");
            }
            StmtKind::Case { selector, arms, otherwise } => {
                self.arm("CASE", [selector], &[]);
                for arm in arms {
                    self.arm(
                        "OF",
                        arm.labels.iter().flat_map(|label| [&label.low].into_iter().chain(&label.high)),
                        &arm.body,
                    );
                }
                otherwise.iter().for_each(|body| self.arm("ELSE", [], body));
                self.text("END_CASE");
            }
            StmtKind::For(each) => {
                self.arm(
                    "FOR",
                    [&each.counter, &each.from, &each.to].into_iter().chain(&each.step),
                    &each.body,
                );
            }
            StmtKind::While { condition, body } => self.arm("WHILE", [condition], body),
            StmtKind::Repeat { body, until } => self.arm("REPEAT", [until], body),
            _ => self.text(&print::statements(std::slice::from_ref(statement))),
        }
    }

    fn arm<'a>(&mut self, keyword: &str, values: impl IntoIterator<Item = &'a Expr>, body: &[Stmt]) {
        self.text(keyword);
        values.into_iter().for_each(|value| self.text(&(print::value(value) + ",")));
        self.statements(body);
        self.text(";");
    }

    fn text(&mut self, text: &str) {
        static TOKEN: LazyLock<Regex> = LazyLock::new(|| {
            Regex::new(r#"//.*|'(?:\$.|[^'])*'|"[^"]*"|\w+#[\w.#:-]+|%[\w.]+|\d[\d_]*(?:\.\d+)?|\w+|:=|<[=>]|[>=]=|=>|\S"#)
                .expect("a valid pattern")
        });
        for token in
            TOKEN.find_iter(text).map(|token| token.as_str()).filter(|token| !token.starts_with("//"))
        {
            let (class, text) = match token.chars().next().unwrap_or_default() {
                '\'' | '0'..='9' => (Class::Literal, token.to_owned()),
                _ if token.len() > 1 && token.contains('#') => (Class::Literal, token.to_owned()),
                first if KEYWORDS.contains(&token) || !(first.is_alphabetic() || "_%\"".contains(first)) => {
                    (Class::Fixed, token.to_owned())
                }
                _ => (Class::Name, token.to_lowercase()),
            };
            self.stream.push(class, &text, self.place.range());
        }
    }
}
