//! Writes the project model as ST, whatever language it was read from.
//!
//! The text parses again, and means the same. What ST has no words for is spelled out: a wire that is used twice is
//! a temporary `_t1`, and an edge is a call of `_RISING` or `_FALLING`, which the text then defines.

mod chart;
mod declaration;
mod expression;
mod statement;
#[cfg(test)]
mod tests;

use std::collections::BTreeSet;

use crate::model::{
    Chart, Dialect, Expr, Member, MemberKind, Origin, Pou, PouKind, Project, Role, Stmt, Type, Variable,
};

/// The definitions that the printed edges need.
pub const EDGE_FUNCTIONS: &str = "\
FUNCTION _RISING : BOOL
VAR_INPUT signal : BOOL; END_VAR
VAR_IN_OUT memory : BOOL; END_VAR
_RISING := signal AND NOT memory;
memory := signal;
END_FUNCTION

FUNCTION _FALLING : BOOL
VAR_INPUT signal : BOOL; END_VAR
VAR_IN_OUT memory : BOOL; END_VAR
_FALLING := NOT signal AND memory;
memory := signal;
END_FUNCTION
";

/// An expression as a message quotes it.
pub fn expression(expr: &Expr) -> String {
    Printer { brief: true, ..Printer::default() }.expr(expr)
}

pub fn statements(statements: &[Stmt]) -> String {
    let mut printer = Printer::default();
    printer.statements(statements);
    printer.text
}

/// An expression or initial value in full.
pub fn value(expr: &Expr) -> String {
    Printer::default().expr(expr)
}

pub fn chart(chart: &Chart) -> String {
    let mut printer = Printer::default();
    printer.chart(chart);
    printer.text
}

pub fn ty(ty: &Type) -> String {
    Printer::default().ty(ty)
}

/// A declaration, without its `;` and comment.
pub fn variable(variable: &Variable) -> String {
    Printer::default().variable(variable)
}

/// The types and globals of a project.
pub fn declarations(project: &Project) -> String {
    let mut printer = Printer::of(project.dialect);
    project.types.iter().for_each(|declaration| printer.type_declaration(declaration));
    printer.variables(&project.globals);
    printer.text
}

/// A POU with the members that `wanted` accepts; `None` stands for its own body.
pub fn pou(pou: &Pou, dialect: Dialect, wanted: impl Fn(Option<&Member>) -> bool) -> String {
    let mut code = Printer::of(dialect);
    if let Some(body) = pou.body.as_ref().filter(|_| wanted(None)) {
        code.body(body);
    }
    for routine in pou.members.iter().filter(|member| member.role == Role::Main && wanted(None)) {
        code.line(&format!("{}();", code.name(&routine.name)));
    }
    pou.members.iter().filter(|&member| wanted(Some(member))).for_each(|member| code.member(member));

    let mut printer = Printer::of(dialect);
    let keyword = match pou.kind {
        PouKind::Program => "PROGRAM",
        PouKind::FunctionBlock => "FUNCTION_BLOCK",
        PouKind::Function => "FUNCTION",
        PouKind::Interface => "INTERFACE",
    };
    printer.comment(pou.comment.as_deref().unwrap_or_default());
    let mut head = format!("{keyword} {}{}", printer.name(&pou.name), printer.result(pou.result.as_ref()));
    head.extend(pou.extends.iter().map(|base| format!(" EXTENDS {base}")));
    if !pou.implements.is_empty() {
        head += &format!(" IMPLEMENTS {}", list(&pou.implements, ToString::to_string));
    }
    printer.line(&head);
    printer.comment(if pou.origin == Origin::Library {
        "The code of this POU is not in the export."
    } else {
        ""
    });
    printer.variables(&pou.variables);
    printer.helpers("VAR", (0..code.edges).map(|index| format!("_edge{} : BOOL;", index + 1)));
    printer.helpers("VAR_TEMP", code.temps.iter().map(|number| format!("_t{} : ANY;", number + 1)));
    printer.text + &code.text + &code.deferred + "END_" + keyword + "\n"
}

/// Whether printed text needs [`EDGE_FUNCTIONS`].
pub fn has_edges(text: &str) -> bool {
    text.contains("_RISING(") || text.contains("_FALLING(")
}

/// All of a project's declarations and code.
pub fn project(project: &Project) -> String {
    let pous = project.pous.iter().map(|it| pou(it, project.dialect, |_| true));
    let mut parts: Vec<String> =
        [declarations(project)].into_iter().chain(pous).filter(|part| !part.is_empty()).collect();
    if parts.iter().any(|part| has_edges(part)) {
        parts.push(EDGE_FUNCTIONS.to_owned());
    }
    parts.join("\n")
}

fn list<T>(items: impl IntoIterator<Item = T>, show: impl FnMut(T) -> String) -> String {
    items.into_iter().map(show).collect::<Vec<_>>().join(", ")
}

#[derive(Default)]
struct Printer {
    dialect: Dialect,
    /// Leaves out what a reader has added, for a person who knows only the drawing.
    brief: bool,
    text: String,
    /// The actions and conditions that charts hold in their steps and transitions.
    deferred: String,
    depth: usize,
    /// The lines being written do not run, and so are comments.
    inactive: bool,
    temps: BTreeSet<u32>,
    /// How many edges have a hidden memory.
    edges: u32,
    /// How many actions and conditions of charts have been given a name.
    unnamed: u32,
}

impl Printer {
    fn of(dialect: Dialect) -> Self {
        Self { dialect, ..Self::default() }
    }

    fn line(&mut self, line: &str) {
        self.text.extend(std::iter::repeat_n("    ", self.depth));
        self.text.extend([if self.inactive { "// " } else { "" }, line, "\n"]);
    }

    fn comment(&mut self, text: &str) {
        text.lines().for_each(|line| self.line(format!("// {line}").trim_end()));
    }

    /// An empty line, unless nothing has been written yet.
    fn gap(&mut self) {
        if !self.text.is_empty() && !self.text.ends_with(":\n") {
            self.text.push('\n');
        }
    }

    fn indented(&mut self, write: impl FnOnce(&mut Self)) {
        self.depth += 1;
        write(self);
        self.depth -= 1;
    }

    fn helpers(&mut self, keyword: &str, declarations: impl ExactSizeIterator<Item = String>) {
        if declarations.len() > 0 {
            self.line(keyword);
            self.indented(|printer| declarations.for_each(|declaration| printer.line(&declaration)));
            self.line("END_VAR");
        }
    }

    fn result(&mut self, ty: Option<&Type>) -> String {
        ty.map(|ty| format!(" : {}", self.ty(ty))).unwrap_or_default()
    }

    fn member(&mut self, member: &Member) {
        let (name, result) = (self.name(&member.name), self.result(member.result.as_ref()));
        let (head, end) = match member.kind {
            MemberKind::Method => (
                format!("METHOD {}{name}{result}", if member.private { "PRIVATE " } else { "" }),
                "END_METHOD",
            ),
            MemberKind::Getter => (format!("PROPERTY {name}{result} GET"), "END_GET END_PROPERTY"),
            MemberKind::Setter => (format!("PROPERTY {name}{result} SET"), "END_SET END_PROPERTY"),
            MemberKind::Action | MemberKind::Routine => (format!("ACTION {name}:"), "END_ACTION"),
            MemberKind::Transition => (format!("TRANSITION {name}:"), "END_TRANSITION"),
        };
        self.text.push('\n');
        self.comment(match member.role {
            Role::Startup => "Runs once, before the first scan.",
            Role::Fault => "The controller runs this on a fault or a change of state.",
            Role::Disabled => "Runs when EnableIn is false.",
            Role::Main | Role::None => "",
        });
        self.line(&head);
        self.variables(&member.variables);
        self.indented(|printer| member.body.iter().for_each(|body| printer.body(body)));
        self.line(end);
    }
}
