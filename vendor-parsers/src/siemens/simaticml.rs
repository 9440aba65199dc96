//! SimaticML: blocks, data blocks, types and tag tables as TIA Portal exports them.

use std::time::Duration;

use cordon_plc::model::{
    Address, Body, Language, Origin, Pou, PouKind, RungKind, Section, Type, TypeDecl, Unit, Variable,
};

use super::{graph, interface, network, stl, tokens};
use crate::file::File;
use crate::lower::Flow;
use crate::scope::Part;
use crate::xml::{Element, truth};

const NETWORK: &str = "SW.Blocks.CompileUnit";

pub fn read(root: Element, file: &mut File) -> Vec<Part> {
    let mut unit = Unit::default();
    if !root.is("Document") {
        // Networks that were cut out of their block.
        let mut pou = Pou::new(file.stem(), root.head(), PouKind::FunctionBlock);
        pou.body = Some(body(root, Language::Fbd, file));
        unit.pous.push(file.close(pou));
    }
    for object in root.children().filter(|_| root.is("Document")) {
        let Some(name) = object.child("AttributeList/Name") else { continue };
        let (name, span) = (name.value(), name.span());
        file.enter(name);
        match object.tag().rsplit('.').next().unwrap_or_default() {
            "OB" => {
                let mut block = block(object, Pou::new(name, span, PouKind::Program), file);
                let mut task = super::schedule(
                    &mut block,
                    setting(object, "SecondaryType"),
                    setting(object, "Number").parse().ok(),
                );
                task.interval = setting(object, "CyclicTime").parse().ok().map(Duration::from_micros);
                task.priority = setting(object, "PriorityNumber").parse().ok();
                unit.tasks.push(task);
                unit.pous.push(block);
            }
            "FB" => unit.pous.push(block(object, Pou::new(name, span, PouKind::FunctionBlock), file)),
            "FC" => unit.pous.push(block(object, Pou::new(name, span, PouKind::Function), file)),
            "PlcTagTable" => {
                let tags =
                    object.all("ObjectList").flat_map(Element::children).filter_map(|entry| tag(entry, file));
                unit.globals.extend(tags.map(|tag| Variable { list: Some(name.into()), ..tag }));
            }
            "PlcStruct" => unit.types.push(TypeDecl {
                name: name.into(),
                span,
                ty: structure(object, file),
                initial: None,
            }),
            "PlcForceTable" => {
                file.gap(span, "a force table is not read; check in TIA Portal that nothing is forced")
            }
            kind if kind.ends_with("DB") => {
                let block = Variable::new(name, span, Section::Global, Type::Unknown);
                unit.globals.push(data_block(object, block, file));
            }
            kind if object.find_all(NETWORK).next().is_some() => {
                file.gap(span, format!("a block of the kind `{kind}` is not read"))
            }
            // Watch tables and screens hold no logic.
            _ => {}
        }
    }
    vec![file.loose(unit)]
}

fn setting<'a>(object: Element<'a>, name: &str) -> &'a str {
    object.child("AttributeList").and_then(|list| list.value_at(name)).unwrap_or_default()
}

fn is_safety(object: Element) -> bool {
    setting(object, "ProgrammingLanguage").starts_with("F_")
}

/// The first `Title` or `Comment` of an object that is not blank, in any language.
fn prose<'a>(object: Element<'a>, kind: &str) -> Option<&'a str> {
    let texts =
        object.items("ObjectList", "MultilingualText").filter(|text| text.get("CompositionName") == kind);
    texts.flat_map(|text| text.find_all("Text")).map(Element::value).find(|text| !text.is_empty())
}

fn block(object: Element, mut pou: Pou, file: &mut File) -> Pou {
    pou.safety = is_safety(object);
    pou.comment = prose(object, "Title").or(prose(object, "Comment")).and_then(crate::text::prose);
    for (section, name) in interface::sections(object) {
        let variables = interface::variables(section, file);
        match name {
            "Return" => {
                pou.result =
                    variables.into_iter().map(|result| result.ty).find(|ty| *ty != Type::named("Void"))
            }
            _ => pou.variables.extend(variables),
        }
    }
    let protected = truth(setting(object, "IsKnowHowProtected")) == Some(true);
    let language = match setting(object, "ProgrammingLanguage").trim_start_matches("F_") {
        "SCL" => Ok(Language::St),
        "STL" => Ok(Language::Il),
        "LAD" | "LAD_IEC" => Ok(Language::Ld),
        "FBD" | "FBD_IEC" | "" => Ok(Language::Fbd),
        "GRAPH" => Ok(Language::Sfc),
        other => Err(other),
    };
    // An open block always has a network, if only an empty one.
    let has_code = object.find_all(NETWORK).next().is_some();
    pou.body = Some(match (language, object.find_all("Graph").next()) {
        _ if protected
            && object.find_all("NetworkSource").all(|source| source.children().next().is_none()) =>
        {
            pou.origin = Origin::Protected;
            file.protected(pou.span)
        }
        (Err(other), _) => file.unsupported(pou.span, other),
        (_, Some(chart)) => graph::body(chart, file),
        (Ok(language), None) => {
            if !has_code {
                file.note(
                    pou.span,
                    "the block has no network: it is empty, or was exported without its code",
                );
            }
            body(object, language, file)
        }
    });
    file.close(pou)
}

fn body(block: Element, language: Language, file: &mut File) -> Body {
    file.lowered(language, block.span(), |file, flow| {
        let mut list = stl::List::default();
        for (network, number) in block.find_all(NETWORK).zip(1..) {
            if let Some(source) =
                network.child("AttributeList/NetworkSource").and_then(|source| source.children().next())
            {
                code(source, &mut list, file, flow);
            }
            if language != Language::St {
                flow.end_rung(RungKind::Network, number, prose(network, "Title"), network.span());
            }
        }
    })
}

/// Each network has a language of its own.
fn code(source: Element, list: &mut stl::List, file: &mut File, flow: &mut Flow) {
    match source.tag() {
        "FlgNet" => network::netlist(source, file).0.lower(file, flow),
        "StructuredText" => file.statements(&tokens::text(source)).into_iter().for_each(|it| flow.push(it)),
        "StatementList" => list.network(&tokens::statement_list(source), file, flow),
        other => flow.push(file.lost(source.head(), format!("a network in `{other}` is not read"))),
    }
}

fn structure(object: Element, file: &mut File) -> Type {
    let fields = interface::sections(object).flat_map(|(section, _)| interface::variables(section, file));
    Type::Struct { extends: None, fields: fields.collect() }
}

fn data_block(object: Element, mut block: Variable, file: &mut File) -> Variable {
    block.safety = is_safety(object);
    let instance_of = ["InstanceOfName", "OfSystemLibElement"].map(|name| setting(object, name));
    match instance_of.into_iter().find(|name| !name.is_empty()) {
        Some(name) => {
            block.ty = Type::named(name.trim_matches('"'));
            block.initial = object
                .child("AttributeList/Interface")
                .and_then(|values| interface::start_value(values, file));
        }
        None => block.ty = structure(object, file),
    }
    block
}

fn tag(entry: Element, file: &mut File) -> Option<Variable> {
    let settings = entry.child("AttributeList")?;
    let (name, ty) = (settings.child("Name")?, file.ty(&settings.child("DataTypeName")?.text()));
    let allows = |name| settings.value_at(name).and_then(truth);
    Some(Variable {
        address: settings.value_at("LogicalAddress").and_then(Address::parse),
        constant: entry.tag().ends_with("Constant"),
        initial: settings.child("Value").and_then(|value| file.initial(&value.text())),
        access: interface::access(allows("ExternalAccessible"), allows("ExternalWritable")),
        comment: prose(entry, "Comment").and_then(crate::text::prose),
        ..Variable::new(name.value(), name.span(), Section::Global, ty)
    })
}
