//! The variable tables and data types of a Sysmac project.

use cordon_findings::Source;
use cordon_plc::model::{Access, Area, EnumValue, Section, Type, TypeDecl, Variable};
use cordon_plc::st::Text;

use crate::file::File;
use crate::text::{cut, lines, placed, prose, span_of};
use crate::xml::Element;

/// A table has a line of `Key=value` fields with tabs between them for each variable.
pub fn variables(source: &Source, file: &mut File) -> Vec<Variable> {
    let text = Text::whole(source);
    if !text.as_str().trim_start().starts_with("[SLWD") {
        file.gap(source.span(0..0), "a variable table is encrypted or in a form that is not read");
    }
    let variable = |line: &str| {
        let field = |key| line.split('\t').find_map(|field| field.strip_prefix(key)?.strip_prefix('='));
        let (name, ty) = (field("N")?, file.ty(&cut(&text, field("D")?)));
        let section = match field("G").unwrap_or_default() {
            "VAR_INPUT" => Section::Input,
            "VAR_OUTPUT" => Section::Output,
            "VAR_IN_OUT" => Section::InOut,
            "VAR_EXTERNAL" => Section::External,
            "VAR_GLOBAL" => Section::Global,
            _ => Section::Local,
        };
        Some(Variable {
            initial: field("IV").and_then(|value| file.initial(&cut(&text, value))),
            mapped: field("AT").map(port_area),
            retain: field("R") == Some("1"),
            constant: field("C") == Some("1"),
            access: field("NTP").map(|_| Access::ReadWrite),
            comment: field("Com").and_then(prose),
            ..Variable::new(name, span_of(&text, name), section, ty)
        })
    };
    lines(text.as_str()).filter_map(|line| line.strip_prefix("++")).filter_map(variable).collect()
}

/// A port such as `BuiltInIO://cpu/#0/Input_Bit_00`. One that does not say its direction may be read and written.
fn port_area(port: &str) -> Area {
    let port = port.to_ascii_lowercase();
    match (port.contains("input"), port.contains("output")) {
        (true, false) => Area::Input,
        (false, true) => Area::Output,
        _ => Area::Memory,
    }
}

pub fn data_types(root: Element, file: &mut File) -> Vec<TypeDecl> {
    let declaration = |element: Element| {
        let members = || element.all("DataType");
        let mut fields = || {
            members()
                .map(|it| {
                    Variable::new(it.get("Name"), it.attr_span("Name"), Section::Local, field_type(it, file))
                })
                .collect()
        };
        let ty = match element.get("BaseType") {
            "STRUCT" => Type::Struct { extends: None, fields: fields() },
            "UNION" => Type::Union(fields()),
            "ENUM" => {
                let value = |it: Element| EnumValue {
                    name: it.get("Name").into(),
                    span: it.attr_span("Name"),
                    value: file.initial(&it.attr_text("EnumValue")),
                };
                Type::Enum { base: Some("DINT".into()), values: members().map(value).collect() }
            }
            _ => return None,
        };
        Some(TypeDecl {
            name: element.get("Name").into(),
            span: element.attr_span("Name"),
            ty,
            initial: None,
        })
    };
    root.find_all("DataType").filter_map(declaration).collect()
}

fn field_type(field: Element, file: &mut File) -> Type {
    let (base, span) = (field.get("BaseType"), field.attr_span("BaseType"));
    match field.attr("ArrayType").map(|bounds| bounds.trim_matches(['[', ']'])) {
        Some(bounds) => file.ty(&placed(&format!("ARRAY[{bounds}] OF {base}"), span)),
        None => file.ty(&placed(base, span)),
    }
}
