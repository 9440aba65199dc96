//! Tags, parameters and data types, with their saved values and forces.

use cordon_findings::Span;
use cordon_plc::model::{
    Access, Area, Dimension, Expr, ExprKind, Force, Literal, Name, Pou, Section, Type, TypeDecl, Variable,
};
use rustc_hash::FxHashMap;

use super::find;
use crate::file::File;
use crate::text::{cut, is_any, prose, split_list};
use crate::xml::Element;

/// The values of a longer array are kept as unknown.
const MAX_SAVED_ELEMENTS: usize = 256;

pub fn description(element: Element) -> Option<String> {
    prose(element.child("Description")?.text().as_str())
}

/// The tags and parameters of the controller, or of `pou`.
pub fn declared(owner: Element, pou: Option<&Pou>, file: &mut File) -> Vec<Variable> {
    let lists = owner.children().filter(|list| matches!(list.tag(), "Tags" | "Parameters" | "LocalTags"));
    let tags = lists.flat_map(Element::children).filter(|tag| tag.attr("Name").is_some());
    tags.map(|element| tag(element, pou, file)).collect()
}

fn tag(element: Element, pou: Option<&Pou>, file: &mut File) -> Variable {
    let section = match element.get("Usage") {
        _ if pou.is_none() => Section::Global,
        "Input" => Section::Input,
        "Output" => Section::Output,
        "InOut" => Section::InOut,
        _ => Section::Local,
    };
    let has = |child| element.child(child).is_some();
    Variable {
        alias: element.attr("AliasFor").map(|_| file.operand(element, "AliasFor")),
        initial: saved_value(element, file),
        mapped: has("ConsumeInfo").then_some(Area::Input).or(has("ProduceInfo").then_some(Area::Memory)),
        constant: element.flag("Constant"),
        required: element.flag("Required"),
        safety: element.get("Class") == "Safety" || pou.is_some_and(|pou| pou.safety),
        forces: forces(element),
        ..variable(element, section, "Dimensions")
    }
}

fn variable(element: Element, section: Section, dimensions: &str) -> Variable {
    let span = element.attr_span("Name");
    let base = match element.attr("DataType") {
        Some("BIT") => Type::named("BOOL"),
        Some(name) => Type::named(name),
        None => Type::Unknown,
    };
    let sizes = element.get(dimensions).split([' ', ',']).filter_map(|size| size.parse::<i128>().ok());
    let dimensions: Vec<_> =
        sizes.filter(|&size| size > 0).map(|size| Dimension::fixed(0, size - 1, span)).collect();
    let ty = match (dimensions.is_empty(), section) {
        (true, _) => base,
        // The caller may pass an array of any size.
        (_, Section::InOut) if element.is("Parameter") => {
            Type::Array { dimensions: vec![Dimension(None); dimensions.len()], element: Box::new(base) }
        }
        _ => Type::Array { dimensions, element: Box::new(base) },
    };
    let access = match element.get("ExternalAccess") {
        "Read/Write" => Some(Access::ReadWrite),
        "Read Only" => Some(Access::ReadOnly),
        "None" => Some(Access::None),
        _ => None,
    };
    Variable {
        access,
        comment: description(element),
        ..Variable::new(element.get("Name"), span, section, ty)
    }
}

pub fn data_type(element: Element) -> Option<TypeDecl> {
    let members = element.child("Members")?.all("Member").filter(|member| !member.flag("Hidden"));
    let fields = members.map(|member| variable(member, Section::Local, "Dimension")).collect();
    let ty = Type::Struct { extends: None, fields };
    Some(TypeDecl { name: element.get("Name").into(), span: element.attr_span("Name"), ty, initial: None })
}

/// `None` when all is zero.
fn saved_value(tag: Element, file: &File) -> Option<Expr> {
    let data = |format| {
        tag.children().find(|data| {
            data.tag().ends_with("Data") && !data.is("ForceData") && data.get("Format") == format
        })
    };
    if let Some(string) = data("String") {
        return file.initial(&string.text());
    }
    match data("Decorated").and_then(|data| data.children().next()) {
        Some(value) => decorated(value, file),
        None => listed(data("L5K")?, tag.get("DataType"), file),
    }
}

fn is_zero(value: &str) -> bool {
    let digits = value.split_once('#').map_or(value, |(_, digits)| digits);
    digits.bytes().all(|byte| matches!(byte, b'0' | b'.' | b'_' | b'e' | b'+' | b'\'' | b'$'))
}

fn decorated(element: Element, file: &File) -> Option<Expr> {
    if let Some(value) = element.attr("Value") {
        let keep = !is_zero(value) || element.is("DataValue");
        return keep.then(|| file.initial(&element.attr_text("Value")))?;
    }
    let span = element.head();
    let kind = match element.tag() {
        "DataValueMember" => return file.initial(&element.text()).filter(|_| element.value() != "''"),
        "Element" => return decorated(element.children().next()?, file),
        "Array" | "ArrayMember" => {
            let values: Vec<Option<Expr>> = element.children().map(|item| decorated(item, file)).collect();
            let count = values.iter().rposition(Option::is_some)? + 1;
            let zero = || match element.child("Element/Structure") {
                Some(_) => Expr::new(ExprKind::Struct(Vec::new()), span),
                None => Expr::int(0, span),
            };
            let values = values.into_iter().take(count).map(|value| (None, value.unwrap_or_else(zero)));
            if count > MAX_SAVED_ELEMENTS {
                ExprKind::Unknown("?".into())
            } else {
                ExprKind::Array(values.collect())
            }
        }
        _ => {
            let field = |member: Element| Some((member.get("Name").into(), decorated(member, file)?));
            let fields: Vec<_> = element.children().filter_map(field).collect();
            (!fields.is_empty()).then_some(ExprKind::Struct(fields))?
        }
    };
    Some(Expr::new(kind, span))
}

/// A value in L5K notation, where a structure is a list with no names.
fn listed(data: Element, ty: &str, file: &File) -> Option<Expr> {
    let text = data.text();
    let Some(list) = text.as_str().trim().strip_prefix('[') else { return file.initial(&text) };
    if list.split(['[', ']', ',']).all(|value| is_zero(value.trim())) {
        return None;
    }
    let items = split_list(list.strip_suffix(']').unwrap_or(list));
    let value = |item: &str| file.initial(&cut(&text, item));
    match items[..] {
        [_, preset, _] if is_any(ty, &["TIMER", "COUNTER"]) && !preset.starts_with('[') => {
            Some(with_preset(value(preset)?))
        }
        [_, string] if string.starts_with('\'') => {
            let mut string = value(string)?;
            if let ExprKind::Literal(Literal::String(letters)) = &mut string.kind {
                *letters = letters.trim_end_matches('\0').into();
            }
            Some(string)
        }
        _ => Some(Expr::unknown("?", data.head())),
    }
}

fn with_preset(preset: Expr) -> Expr {
    let span = preset.span;
    Expr::new(ExprKind::Struct(vec![("PRE".into(), preset)]), span)
}

/// Gives the tags among `variables` the presets that rungs state, and leaves the other presets.
pub fn apply_presets(variables: &mut [Variable], presets: &mut FxHashMap<Name, Expr>) {
    for tag in variables {
        if let Some(preset) = presets.remove(&tag.name) {
            tag.initial = Some(with_preset(preset));
        }
    }
}

pub fn map_safety_tags(controller: Element, globals: &mut [Variable]) {
    let pairs = controller.value_at("SafetyInfo/SafetyTagMap").unwrap_or_default().split(',');
    for (standard, safety) in pairs.filter_map(|pair| pair.split_once('=')) {
        if let Some(tag) = find(globals, &safety.trim().into()) {
            tag.standard_source = Some(standard.trim().into());
        }
    }
}

pub fn forces(tag: Element) -> Vec<Force> {
    let Some(data) = tag.child("ForceData") else { return Vec::new() };
    let radix = if data.attr("Format").is_some() { 10 } else { 16 };
    let text = data.text();
    let numbers = text.as_str().split(|letter: char| !letter.is_ascii_hexdigit() && letter != '-');
    let bytes: Vec<u8> =
        numbers.filter_map(|byte| Some(i16::from_str_radix(byte, radix).ok()? as u8)).collect();
    force(&bytes, data.head()).into_iter().collect()
}

/// Force data is three runs of bytes: the tag's data, the mask of forced bits, and their values.
fn force(bytes: &[u8], span: Span) -> Option<Force> {
    let (masks, values) = bytes[bytes.len() / 3..].split_at(bytes.len() / 3);
    let is_set = |bytes: &[u8], bit: usize| bytes[bit / 8] >> (bit % 8) & 1 == 1;
    let forced: Vec<usize> = (0..masks.len() * 8).filter(|&bit| is_set(masks, bit)).collect();
    let description = match forced[..] {
        [] => return None,
        [bit] => format!("bit {bit} forced {}", if is_set(values, bit) { "on" } else { "off" }),
        [first, ..] => format!("{} bits forced, from bit {first}", forced.len()),
    };
    Some(Force { span, description })
}
