//! Variables, types and initial values.

use cordon_plc::model::{
    Address, Dimension, EnumValue, Expr, ExprKind, Pragma, Section, Type, TypeDecl, Variable,
};

use super::extra;
use crate::file::File;
use crate::text::prose;
use crate::xml::Element;

pub fn documentation(element: Element) -> Option<String> {
    prose(element.child("documentation")?.text().as_str())
}

/// The variables and the result type of a POU or member.
pub fn interface(owner: Element, file: &mut File) -> (Vec<Variable>, Option<Type>) {
    let mut variables = Vec::new();
    for list in owner.all("interface").flat_map(Element::children) {
        let section = match list.tag() {
            "inputVars" => Section::Input,
            "outputVars" => Section::Output,
            "inOutVars" => Section::InOut,
            "tempVars" => Section::Temp,
            "externalVars" => Section::External,
            // CODESYS writes `VAR_STAT` so.
            "globalVars" => Section::Static,
            _ => Section::Local,
        };
        variables.extend(self::variables(list, section, file));
    }
    (variables, owner.child("interface/returnType").map(|result| ty(result, file)))
}

pub fn globals(list: Element, file: &mut File) -> Vec<Variable> {
    // A list with several kinds of section is written out once more, section by section.
    let sections: Vec<Element> =
        extra(list, "MixedAttrsVarList").map_or(vec![list], |mixed| mixed.children().collect());
    let globals = sections.into_iter().flat_map(|section| variables(section, Section::Global, file));
    globals.map(|global| Variable { list: list.attr("name").map(Into::into), ..global }).collect()
}

fn variables(list: Element, section: Section, file: &mut File) -> Vec<Variable> {
    let variable = |element: Element| {
        let ty = element.child("type").map_or(Type::Unknown, |holder| ty(holder, file));
        let attributes = extra(element, "Attributes").into_iter().flat_map(Element::children);
        let pragma = |it: Element| Pragma {
            text: format!("attribute '{}' := '{}'", it.get("Name"), it.get("Value")),
            span: it.head(),
        };
        Variable {
            initial: element.child("initialValue").and_then(|holder| value(holder, file)),
            address: element.attr("address").and_then(Address::parse),
            constant: list.flag("constant"),
            retain: list.flag("retain") || list.flag("persistent"),
            comment: documentation(element),
            pragmas: attributes.map(pragma).collect(),
            ..Variable::new(element.get("name"), element.attr_span("name"), section, ty)
        }
    };
    list.all("variable").map(variable).collect()
}

pub fn data_type(element: Element, file: &mut File) -> TypeDecl {
    let mut ty = match element.child("baseType") {
        Some(base) => ty(base, file),
        None => Type::Union(variables(element, Section::Local, file)),
    };
    if let Type::Struct { extends, .. } = &mut ty {
        *extends = extra(element, "Inheritance").and_then(|it| it.value_at("Extends")).map(Into::into);
    }
    let initial = element.child("initialValue").and_then(|holder| value(holder, file));
    TypeDecl { name: element.get("name").into(), span: element.attr_span("name"), ty, initial }
}

/// The type that is the child of `holder`.
fn ty(holder: Element, file: &mut File) -> Type {
    let Some(element) = holder.children().next() else { return Type::Unknown };
    let base = element.child("baseType").map(|base| ty(base, file));
    let base_name = if let Some(Type::Named(name)) = &base { Some(name.clone()) } else { None };
    let base = Box::new(base.unwrap_or(Type::Unknown));
    let bounds =
        |range: Element| file.initial(&range.attr_text("lower")).zip(file.initial(&range.attr_text("upper")));
    match element.tag() {
        "derived" => file.ty(&element.attr_text("name")),
        "string" | "wstring" => Type::String {
            wide: element.is("wstring"),
            length: file.initial(&element.attr_text("length")).map(Box::new),
        },
        "array" => Type::Array {
            dimensions: element.all("dimension").map(|it| Dimension(bounds(it))).collect(),
            element: base,
        },
        "pointer" => Type::Pointer(base),
        "struct" => Type::Struct { extends: None, fields: variables(element, Section::Local, file) },
        "enum" => {
            let value = |it: Element| EnumValue {
                name: it.get("name").into(),
                span: it.attr_span("name"),
                value: file.initial(&it.attr_text("value")),
            };
            Type::Enum { base: base_name, values: element.items("values", "value").map(value).collect() }
        }
        "subrangeSigned" | "subrangeUnsigned" => match base_name.zip(element.child("range").and_then(bounds))
        {
            Some((base, (low, high))) => Type::Subrange { base, low: Box::new(low), high: Box::new(high) },
            None => *base,
        },
        name => Type::named(name),
    }
}

/// The value that is the child of `holder`.
fn value(holder: Element, file: &File) -> Option<Expr> {
    let element = holder.children().next()?;
    let items = element.all("value").filter_map(|item| Some((item, value(item, file)?)));
    let kind = match element.tag() {
        "arrayValue" => ExprKind::Array(
            items.map(|(item, value)| (file.initial(&item.attr_text("repetitionValue")), value)).collect(),
        ),
        "structValue" => {
            ExprKind::Struct(items.map(|(item, value)| (item.get("member").into(), value)).collect())
        }
        _ => return file.initial(&element.attr_text("value")),
    };
    Some(Expr::new(kind, element.head()))
}
