//! Variables and their initial values.

use cordon_plc::model::{Address, Area, Expr, ExprKind, Section, Variable};

use crate::file::File;
use crate::text::prose;
use crate::xml::Element;

/// The parameters and variables of a block type, program unit or resource.
pub fn interface(owner: Element, file: &mut File) -> Vec<Variable> {
    let mut variables = Vec::new();
    for child in owner.children() {
        let section = match child.tag() {
            "inputParameters" => Section::Input,
            "outputParameters" => Section::Output,
            "inOutParameters" => Section::InOut,
            "externalVariables" => Section::External,
            _ => Section::Local,
        };
        variables.extend(list(child, section, file));
    }
    variables
}

pub fn list(holder: Element, section: Section, file: &mut File) -> Vec<Variable> {
    let variable = |element: Element| {
        let location = element.get("topologicalAddress");
        // A module's own variable holds its channels and its health.
        let is_device = element.all("attribute").any(|it| it.get("name") == "ManagedKey");
        Variable {
            initial: initial(element, file),
            address: Address::parse(location),
            mapped: is_device.then_some(Area::Memory),
            constant: location.starts_with("%K"),
            comment: element.value_at("comment").and_then(prose),
            ..Variable::new(
                element.get("name"),
                element.attr_span("name"),
                section,
                file.ty(&element.attr_text("typeName")),
            )
        }
    };
    holder.all("variables").map(variable).collect()
}

/// The values of single array elements make the whole array's unknown.
fn initial(element: Element, file: &File) -> Option<Expr> {
    if let Some(value) = element.child("variableInit") {
        return file.initial(&value.attr_text("value"));
    }
    if let Some(value) = element.child("value") {
        return file.initial(&value.text());
    }
    let fields = element
        .all("instanceElementDesc")
        .filter_map(|field| Some((field.get("name").into(), initial(field, file)?)));
    let fields: Vec<(cordon_plc::model::Name, Expr)> = fields.collect();
    let is_array = fields.first()?.0.starts_with('[');
    Some(if is_array {
        Expr::unknown("?", element.head())
    } else {
        Expr::new(ExprKind::Struct(fields), element.head())
    })
}
