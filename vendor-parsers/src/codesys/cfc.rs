//! Continuous function charts: elements in their order of execution, and connections between their pins.

use cordon_plc::model::{AssignKind, Body, Expr, Language, Name, StmtKind};
use rustc_hash::FxHashMap;

use super::archive::Object;
use crate::file::File;
use crate::lower::{Block, Callee, Input, Kind, Netlist, Port};
use crate::text::is_any;
use crate::xml::truth;

/// What a box on an instance calls: the instance, or a method or action of it, written `Type.Member`.
pub fn instance_callee(instance: Expr, ty: &str, call: &str) -> Callee {
    match ty.rsplit_once('.').filter(|_| is_any(call, &["Method", "LocalMethod", "Action"])) {
        Some((_, member)) => Callee::Function { name: instance.member(member), result: member.into() },
        None => Callee::Instance(instance),
    }
}

/// What a box with no instance calls.
pub fn named_callee(name: Expr, ty: &str, call: &str) -> Callee {
    if call == "Program" {
        Callee::Instance(name)
    } else {
        Callee::function(name, ty.rsplit('.').next().unwrap_or(ty))
    }
}

pub fn body(code: Object, file: &mut File) -> Body {
    file.lowered(Language::Fbd, code.0.span(), |file, flow| {
        let (connections, elements): (Vec<_>, Vec<_>) =
            code.items("Items/InnerList").partition(|item| item.has("SourcePinId"));
        let mut chart = Chart {
            file,
            netlist: Netlist::default(),
            sources: FxHashMap::default(),
            ports: FxHashMap::default(),
        };
        chart.netlist.strict_order = truth(code.get("UseExplicitExecutionOrder")) != Some(false);
        let mut marks: FxHashMap<Name, usize> = FxHashMap::default();
        let mut nodes = Vec::new();
        for &element in &elements {
            let span = element.field("Text/Text").map_or(element.span(), |text| text.0.span());
            let mut reserve = || chart.netlist.reserve(span);
            let is_mark = element.kind().contains("ConnectionMark");
            let node = if is_mark {
                *marks.entry(element.get("Text/Text").into()).or_insert_with(reserve)
            } else {
                reserve()
            };
            chart.outputs(element, node);
            nodes.push(node);
        }
        for connection in connections {
            let source = chart.ports.get(connection.get("SourcePinId")).cloned();
            chart.sources.entry(connection.get("DestPinId")).or_default().extend(source);
        }
        elements.into_iter().zip(nodes).for_each(|(element, node)| chart.define(element, node));
        chart.netlist.drop_loose_wires();
        chart.netlist.lower_as_networks(file, flow);
    })
}

/// The name of an element's type. A CODESYS export has only the GUID.
fn kind(element: Object<'_>) -> &str {
    match element.kind().trim_start_matches('{').get(..8) {
        _ if element.has("KindOfCall") => "CFCBoxElement",
        _ if element.has("Texts") => {
            if element.has("Output") {
                "CFCComposerElement"
            } else {
                "CFCSelectorElement"
            }
        }
        Some("d51129f5") => "CFCInputElement",
        Some("8d9e2b78") => "CFCOutputElement",
        Some("3487d131") => "CFCCommentElement",
        _ => element.kind(),
    }
}

struct Chart<'a, 'f> {
    file: &'a mut File<'f>,
    netlist: Netlist,
    /// By the id of an output pin.
    ports: FxHashMap<&'a str, Port>,
    /// By the id of an input pin.
    sources: FxHashMap<&'a str, Vec<Port>>,
}

/// The texts of a box are the names of its inputs and its outputs, and then its type and its instance.
fn texts(element: Object<'_>) -> Vec<Object<'_>> {
    element.items("Texts/InnerList").collect()
}

impl<'a> Chart<'a, '_> {
    fn outputs(&mut self, element: Object<'a>, node: usize) {
        let skipped = element.items("Inputs/InnerList").count() + usize::from(element.has("Input"));
        let mut names = texts(element).into_iter().skip(skipped).map(|text| text.get("Text"));
        let listed = element.items("Outputs/InnerList").enumerate().map(|(index, pin)| {
            let name = names.next().unwrap_or_default();
            (pin, if index == 0 && element.flag("EnEno") { "ENO" } else { name })
        });
        for (pin, name) in listed.chain(element.field("Output").map(|pin| (pin, ""))) {
            let output = Input::unnamed([Port::new(node, name)]).negated(pin.flag("Negated"));
            self.ports.insert(pin.get("Id"), self.netlist.through(output, pin.span()));
        }
    }

    fn input(&mut self, name: &str, pin: Object) -> Input {
        let sources = self.sources.get(pin.get("Id"));
        // The editor leaves connections behind whose pins are both gone, which do no harm.
        if sources.is_some_and(Vec::is_empty) {
            self.file.gap(pin.span(), "a connection starts at a pin that is not in the chart");
        }
        Input::new(name, sources.into_iter().flatten().cloned()).negated(pin.flag("Negated"))
    }

    fn define(&mut self, element: Object, node: usize) {
        let (span, texts, pin) = (element.span(), texts(element), element.field("Input"));
        let mut inputs: Vec<Input> = pin.map(|pin| self.input("", pin)).into_iter().collect();
        for (index, (pin, text)) in element.items("Inputs/InnerList").zip(&texts).enumerate() {
            inputs.push(
                self.input(if index == 0 && element.flag("EnEno") { "EN" } else { text.get("Text") }, pin),
            );
        }
        let mut operand = || element.with_text("Text/Text", |text| self.file.expression(text));
        let kind = match (kind(element), &texts[..]) {
            ("CFCCommentElement" | "CFCPage", _) => return,
            (mark, _) if mark.contains("ConnectionMark") && pin.is_none() => return,
            (mark, _) if mark.contains("ConnectionMark") => Kind::Wire,
            ("CFCInputElement" | "CFCOutputElement", _) if element.get("Text/Text").is_empty() => return,
            ("CFCInputElement", _) => Kind::Read(operand()),
            ("CFCOutputElement", _) => {
                let modifier = ["SetReset", "SetResetRef"].map(|name| pin.map_or("", |pin| pin.get(name)));
                let kind = match modifier.into_iter().find(|modifier| !matches!(*modifier, "" | "None")) {
                    Some("Set") => AssignKind::Set,
                    Some("Reset") => AssignKind::Reset,
                    Some(_) => AssignKind::Reference,
                    None => AssignKind::Plain,
                };
                Kind::Write(operand(), kind)
            }
            ("CFCBoxElement", [.., ty, instance]) => {
                Kind::Block(Block::new(self.callee(element, *ty, *instance)))
            }
            ("CFCComposerElement", _) => Kind::Block(Block::new(Callee::Compose)),
            ("CFCSelectorElement", _) => Kind::Block(Block::new(Callee::Select)),
            ("CFCLabelElement", _) => Kind::Label(element.get("Text/Text").into()),
            ("CFCJumpElement", _) => Kind::leave(StmtKind::Jump(element.get("Text/Text").into()), span),
            ("CFCReturnElement", _) => Kind::leave(StmtKind::Return, span),
            (other, _) => self.file.unknown_element(span, other),
        };
        self.netlist.define(node, kind, inputs);
    }

    fn callee(&mut self, element: Object, ty: Object, instance: Object) -> Callee {
        let call = element.get("KindOfCall");
        if instance.get("Text").is_empty() {
            return named_callee(ty.with_text("Text", |name| self.file.callee(name)), ty.get("Text"), call);
        }
        instance_callee(instance.with_text("Text", |text| self.file.expression(text)), ty.get("Text"), call)
    }
}
