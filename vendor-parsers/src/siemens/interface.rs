//! The declarations of a SimaticML block.

use cordon_plc::model::{Access, Expr, ExprKind, Section, Type, Variable};

use crate::file::File;
use crate::text::{placed, prose};
use crate::xml::{Element, truth};

/// The sections of a block or type, with their names.
pub fn sections<'a>(object: Element<'a>) -> impl Iterator<Item = (Element<'a>, &'a str)> {
    let all = object.child("AttributeList/Interface/Sections").into_iter().flat_map(Element::children);
    all.map(|section| (section, section.get("Name")))
}

pub fn variables(section: Element, file: &mut File) -> Vec<Variable> {
    let kind = match section.get("Name") {
        "Input" => Section::Input,
        "Output" => Section::Output,
        "InOut" => Section::InOut,
        "Temp" => Section::Temp,
        _ => Section::Local,
    };
    let constant = section.get("Name") == "Constant";
    section.all("Member").map(|member| Variable { constant, ..variable(member, kind, file) }).collect()
}

fn variable(member: Element, section: Section, file: &mut File) -> Variable {
    let ty = ty(member, file);
    let allows = |name| {
        let mut settings = member.items("AttributeList", "BooleanAttribute");
        truth(settings.find(|setting| setting.get("Name") == name)?.value())
    };
    Variable {
        // The fields of an inline structure carry their own values.
        initial: start_value(member, file).filter(|_| member.child("Member").is_none()),
        retain: member.get("Remanence") == "Retain",
        access: access(allows("ExternalAccessible"), allows("ExternalWritable")),
        comment: member.value_at("Comment/MultiLanguageText").and_then(prose),
        ..Variable::new(member.get("Name"), member.attr_span("Name"), section, ty)
    }
}

pub fn access(accessible: Option<bool>, writable: Option<bool>) -> Option<Access> {
    match (accessible, writable) {
        (Some(false), _) => Some(Access::None),
        (_, Some(false)) => Some(Access::ReadOnly),
        (_, Some(true)) => Some(Access::ReadWrite),
        _ => None,
    }
}

fn ty(member: Element, file: &mut File) -> Type {
    let written = member.get("Datatype");
    let Some(array) = written.strip_suffix("Struct").filter(|array| array.is_empty() || array.ends_with(' '))
    else {
        return file.ty(&member.attr_text("Datatype"));
    };
    let fields = member.all("Member").map(|field| variable(field, Section::Local, file)).collect();
    let structure = Type::Struct { extends: None, fields };
    match file.ty(&placed(&format!("{array}Bool"), member.attr_span("Datatype"))) {
        Type::Array { dimensions, .. } => Type::Array { dimensions, element: Box::new(structure) },
        _ => structure,
    }
}

/// The start values at and below a member. Those of single array elements make the whole array's unknown.
pub fn start_value(member: Element, file: &File) -> Option<Expr> {
    if let Some(value) = member.child("StartValue") {
        return file.initial(&value.text());
    }
    if member.items("Subelement", "StartValue").next().is_some() {
        return Some(Expr::unknown("?", member.head()));
    }
    let nested = member.items("Sections", "Section").flat_map(|section| section.all("Member"));
    let field = |field: Element| Some((field.get("Name").into(), start_value(field, file)?));
    let fields: Vec<_> = member.all("Member").chain(nested).filter_map(field).collect();
    match fields.is_empty() {
        true => None,
        false if member.get("Datatype").starts_with("Array") => Some(Expr::unknown("?", member.head())),
        false => Some(Expr::new(ExprKind::Struct(fields), member.head())),
    }
}
