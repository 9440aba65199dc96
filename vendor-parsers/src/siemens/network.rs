//! A SimaticML network of parts and wires, in LAD or FBD.

use cordon_plc::model::{Expr, ExprKind, Scope};
use rustc_hash::FxHashMap;

use super::parts::{Drawing, Part, Source};
use super::tokens;
use crate::file::File;
use crate::lower::{Input, Kind, Netlist, Port, Store};
use crate::xml::Element;

/// The netlist, and the input of its transition, interlock or supervision coil if it has one.
pub fn netlist(network: Element, file: &mut File) -> (Netlist, Option<Input>) {
    let mut drawing = Drawing::default();
    for label in network.all("Labels").flat_map(|labels| labels.find_all("Label")) {
        drawing.label(Kind::Label(label.get("Name").into()), label.head());
    }
    let (mut operands, mut parts, mut index) = (FxHashMap::default(), Vec::new(), FxHashMap::default());
    for element in network.all("Parts").flat_map(Element::children) {
        if element.is("Access") {
            operands.insert(element.get("UId"), element);
        } else {
            index.insert(element.get("UId"), parts.len());
            parts.push(part(element, &mut drawing, file));
        }
    }
    for wire in network.items("Wires", "Wire") {
        let part_at = |end: Element| index.get(end.get("UId")).copied();
        let mut operand_at = |end: Element, file: &mut File| {
            operands.get(end.get("UId")).map(|&operand| file.expression(&tokens::text(operand)))
        };
        if wire_up(wire, &mut parts, &mut drawing, file, part_at, &mut operand_at).is_none() {
            file.gap(wire.head(), "a wire joins a part that is not in the network");
        }
    }
    parts.into_iter().for_each(|part| drawing.define(part, file));
    drawing.finish()
}

/// The first end of a wire drives the others.
fn wire_up(
    wire: Element,
    parts: &mut [Part],
    drawing: &mut Drawing,
    file: &mut File,
    part_at: impl Fn(Element) -> Option<usize>,
    operand_at: &mut impl FnMut(Element, &mut File) -> Option<Expr>,
) -> Option<()> {
    let mut ends = wire.children();
    let Some(first) = ends.next() else { return Some(()) };
    let pin = first.get("Name");
    let driver = if first.is("NameCon") { Some(part_at(first)?) } else { None };
    let negated = driver.is_some_and(|driver| parts[driver].negated.contains(&pin.into()));
    let source = match (first.tag(), driver) {
        (_, Some(driver)) => {
            let output = Input::unnamed([Port::new(parts[driver].node, pin)]).negated(negated);
            Source::Wire(drawing.netlist.through(output, first.head()))
        }
        ("Powerrail", _) => Source::Wire(drawing.netlist.rail(first.head())),
        ("IdentCon", _) => Source::Operand(operand_at(first, file)?),
        _ => Source::Open,
    };
    for end in ends {
        match (end.tag(), driver) {
            ("NameCon", _) => parts[part_at(end)?].pins.push((end.get("Name").into(), source.clone())),
            ("IdentCon", Some(driver)) => {
                parts[driver].stores.push(Store { negated, ..Store::new(pin, operand_at(end, file)?) })
            }
            _ => {}
        }
    }
    Some(())
}

fn part(element: Element, drawing: &mut Drawing, file: &mut File) -> Part {
    let info = element.child("CallInfo").unwrap_or(element);
    let span = info.attr_span("Name");
    let template = |name| {
        let mut values = element.all("TemplateValue");
        values
            .find(|value| value.get("Name").eq_ignore_ascii_case(name))
            .map(|value| value.value().to_owned())
    };
    Part {
        block: element
            .is("Call")
            .then(|| Expr::new(ExprKind::Name(info.get("Name").into(), Scope::Global), span)),
        instance: info.child("Instance").map(|instance| file.expression(&tokens::text(instance))),
        negated: element.all("Negated").map(|pin| pin.get("Name").into()).collect(),
        formula: element.child("Equation").map(|equation| file.expression(&equation.text())),
        conversion: template("SrcType").zip(template("DestType")),
        parameters: info.all("Parameter").map(|parameter| parameter.get("Name").into()).collect(),
        ..drawing.place(info.get("Name"), span)
    }
}
