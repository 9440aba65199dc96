//! Variables and types.

use super::{Printer, list};
use crate::model::{Dimension, EnumValue, Expr, Section, Type, TypeDecl, Variable};

impl Printer {
    pub(super) fn type_declaration(&mut self, declaration: &TypeDecl) {
        let (ty, initial) = (self.ty(&declaration.ty), self.initial(declaration.initial.as_ref()));
        self.line(&format!("TYPE {} : {ty}{initial}; END_TYPE", self.name(&declaration.name)));
    }

    pub(super) fn variables(&mut self, variables: &[Variable]) {
        let kind = |variable: &Variable| {
            (variable.section, variable.constant, variable.retain, variable.list.clone())
        };
        for group in variables.chunk_by(|left, right| kind(left) == kind(right)) {
            let (section, constant, retain, list) = kind(&group[0]);
            let keyword = match section {
                Section::Local => "VAR",
                Section::Input => "VAR_INPUT",
                Section::Output => "VAR_OUTPUT",
                Section::InOut => "VAR_IN_OUT",
                Section::Temp => "VAR_TEMP",
                Section::Static => "VAR_STAT",
                Section::Instance => "VAR_INST",
                Section::Global => "VAR_GLOBAL",
                Section::External => "VAR_EXTERNAL",
                Section::Generic => "VAR_GENERIC",
            };
            self.comment(list.as_deref().unwrap_or_default());
            self.line(
                &[keyword, if constant { " CONSTANT" } else { "" }, if retain { " RETAIN" } else { "" }]
                    .concat(),
            );
            for variable in group {
                let line = self.field(variable);
                self.text += &line;
            }
            self.line("END_VAR");
        }
    }

    /// A line of a section or structure.
    fn field(&mut self, variable: &Variable) -> String {
        self.depth += 1;
        let (indent, declaration) = ("    ".repeat(self.depth), self.variable(variable));
        self.depth -= 1;
        let comment = variable
            .comment
            .as_ref()
            .map(|text| format!(" // {}", text.split_whitespace().collect::<Vec<_>>().join(" ")));
        format!("{indent}{declaration};{}\n", comment.unwrap_or_default())
    }

    pub(super) fn variable(&mut self, variable: &Variable) -> String {
        let alias = variable.alias.as_ref().map(|alias| self.expr(alias));
        let location =
            alias.or(variable.address.as_ref().map(ToString::to_string)).map(|place| format!(" AT {place}"));
        let (ty, initial) = (self.ty(&variable.ty), self.initial(variable.initial.as_ref()));
        format!("{}{} : {ty}{initial}", self.name(&variable.name), location.unwrap_or_default())
    }

    fn initial(&mut self, value: Option<&Expr>) -> String {
        value.map(|value| format!(" := {}", self.expr(value))).unwrap_or_default()
    }

    fn fields(&mut self, keyword: &str, fields: &[Variable]) -> String {
        let lines: String = fields.iter().map(|field| self.field(field)).collect();
        format!("{keyword}\n{lines}{}END_{keyword}", "    ".repeat(self.depth))
    }

    pub(super) fn ty(&mut self, ty: &Type) -> String {
        match ty {
            Type::Named(name) => {
                name.split('.').map(|part| self.name(&part.into())).collect::<Vec<_>>().join(".")
            }
            Type::String { wide, length } => {
                let length = length.as_ref().map(|length| format!("[{}]", self.expr(length)));
                format!("{}STRING{}", if *wide { "W" } else { "" }, length.unwrap_or_default())
            }
            Type::Array { dimensions, element } => {
                let bounds = |Dimension(bounds): &Dimension| {
                    bounds.as_ref().map_or("*".to_owned(), |(low, high)| {
                        format!("{}..{}", self.expr(low), self.expr(high))
                    })
                };
                format!("ARRAY[{}] OF {}", list(dimensions, bounds), self.ty(element))
            }
            Type::Pointer(target) => format!("POINTER TO {}", self.ty(target)),
            Type::Reference(target) => format!("REFERENCE TO {}", self.ty(target)),
            Type::Subrange { base, low, high } => format!("{base}({}..{})", self.expr(low), self.expr(high)),
            Type::Enum { base, values } => {
                let values = list(values, |EnumValue { name, value, .. }| {
                    format!("{name}{}", self.initial(value.as_ref()))
                });
                format!("({values}){}", base.as_ref().map(|base| format!(" {base}")).unwrap_or_default())
            }
            Type::Struct { extends, fields } => {
                let base = extends.as_ref().map(|base| format!("(* extends {base} *) "));
                base.unwrap_or_default() + &self.fields("STRUCT", fields)
            }
            Type::Union(fields) => self.fields("UNION", fields),
            Type::Unknown => "ANY".to_owned(),
        }
    }
}
