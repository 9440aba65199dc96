//! FBD, whose links name blocks and pins, and LD, which is a grid of cells.

use cordon_plc::model::{AssignKind, Body, Expr, Language, Stmt, StmtKind};
use rustc_hash::FxHashMap;

use crate::file::File;
use crate::lower::{Block, Callee, Grid, Input, Kind, Netlist, Operator, Point, Port, Store};
use crate::text::is_any;
use crate::xml::Element;

/// A ladder block is this many cells wide.
const BLOCK_WIDTH: u32 = 2;

/// The row and the column.
pub fn position(element: Element) -> Point {
    let along = |axis| element.child("objPosition").and_then(|at| at.number(axis)).unwrap_or(0);
    (along("posY"), along("posX"))
}

fn pins<'a>(block: Element<'a>, side: &'a str) -> impl Iterator<Item = Element<'a>> {
    block.items("descriptionFFB", side)
}

/// A block, and its inputs with the operands that are written at them.
fn block(element: Element, netlist: &mut Netlist, file: &mut File) -> (Kind, Vec<Input>) {
    let (ty, span) = (element.get("typeName"), element.attr_span("typeName"));
    let outputs = || pins(element, "outputVariable").filter(|pin| pin.get("formalParameter") != "ENO");
    let is_instance = element.attr("instanceName").is_some_and(|name| !name.starts_with('.'));
    // The safety library has its own copy of each standard function, and the others come in one for each type.
    let standard = ty.strip_prefix("S_").unwrap_or(ty);
    let generic = standard
        .split_once('_')
        .filter(|(name, ty)| is_any(name, &["LIMIT", "MAX", "MIN", "ABS", "MUX"]) && !ty.contains('_'));
    let mut block = Block::new(match Operator::named(standard) {
        _ if is_instance => Callee::Instance(file.operand(element, "instanceName")),
        Some(operator) => Callee::Operator(operator),
        None => {
            let result = outputs()
                .next()
                .filter(|_| outputs().count() == 1)
                .map_or("", |pin| pin.get("formalParameter"));
            Callee::Function {
                name: Expr::name(generic.map_or(ty, |(name, _)| name), span),
                result: result.into(),
            }
        }
    });
    let mut operand =
        |pin: Element| pin.attr("effectiveParameter").map(|_| file.operand(pin, "effectiveParameter"));
    for pin in pins(element, "outputVariable") {
        let store = |target| Store {
            negated: pin.flag("invertedPin"),
            ..Store::new(pin.get("formalParameter"), target)
        };
        block.stores.extend(operand(pin).map(store));
    }
    let input = |pin: Element| {
        Input::new(pin.get("formalParameter"), operand(pin).map(|it| netlist.read(it)))
            .negated(pin.flag("invertedPin"))
    };
    (Kind::Block(block), pins(element, "inputVariable").map(input).collect())
}

fn output(block: Element, node: usize, name: &str, netlist: &mut Netlist) -> Port {
    let inverted = pins(block, "outputVariable")
        .any(|pin| pin.get("formalParameter") == name && pin.flag("invertedPin"));
    netlist.through(Input::unnamed([Port::new(node, name)]).negated(inverted), block.head())
}

pub fn blocks(code: Element, file: &mut File) -> Body {
    file.lowered(Language::Fbd, code.span(), |file, flow| {
        let all = || code.all("networkFBD").flat_map(Element::children);
        let mut objects: Vec<Element> =
            all().filter(|it| !matches!(it.tag(), "linkFB" | "textBox")).collect();
        objects.sort_by_key(|&object| position(object));
        let mut netlist = Netlist::default();
        for object in &objects {
            netlist.reserve(object.head());
        }
        let mut by_name: FxHashMap<&str, Vec<usize>> = FxHashMap::default();
        objects
            .iter()
            .zip(0..)
            .for_each(|(object, node)| by_name.entry(object.get("instanceName")).or_default().push(node));
        // An instance may be drawn several times, and a jump has no name: the end of a link lies on its own object.
        let object_at = |end: Element| {
            let (row, column) = position(end);
            let candidates = by_name.get(end.get("parentObjectName")).or(by_name.get(""))?.iter().copied();
            let distance = |&node: &usize| {
                let (top, left) = position(objects[node]);
                (top > row || left > column, row.abs_diff(top) + column.abs_diff(left))
            };
            candidates.min_by_key(distance)
        };
        let mut wires: FxHashMap<usize, Vec<(&str, Port)>> = FxHashMap::default();
        for link in all().filter(|it| it.is("linkFB")) {
            let [from, to] = ["linkSource", "linkDestination"]
                .map(|end| link.child(end).and_then(|end| Some((object_at(end)?, end.get("pinName")))));
            match from.zip(to) {
                Some(((source, from), (target, to))) => {
                    wires
                        .entry(target)
                        .or_default()
                        .push((to, output(objects[source], source, from, &mut netlist)));
                }
                None => file.gap(link.head(), "a link joins a block that is not in the section"),
            }
        }
        for (node, &object) in objects.iter().enumerate() {
            let (span, wires) = (object.head(), wires.remove(&node).unwrap_or_default());
            let wired = |pin: &str| {
                wires
                    .iter()
                    .filter(|(name, _)| name.eq_ignore_ascii_case(pin))
                    .map(|(_, port)| port.clone())
                    .collect::<Vec<_>>()
            };
            let power = || vec![Input::unnamed(wires.iter().map(|(_, port)| port.clone()))];
            let (kind, inputs) = match object.tag() {
                "FFBBlock" => {
                    let (kind, mut inputs) = block(object, &mut netlist, file);
                    inputs.iter_mut().for_each(|input| input.sources.extend(wired(&input.name)));
                    (kind, inputs)
                }
                "labelObject" => (Kind::Label(object.get("label").into()), Vec::new()),
                "jumpObject" => (Kind::leave(StmtKind::Jump(object.get("label").into()), span), power()),
                "returnObject" => (Kind::leave(StmtKind::Return, span), power()),
                other => (file.unknown_element(span, other), power()),
            };
            netlist.define(node, kind, inputs);
            if let Some(earlier) =
                object.child("descriptionFFB").and_then(|it| by_name.get(it.attr("execAfter")?))
            {
                netlist.run_after(node, earlier[0]);
            }
        }
        netlist.keep_parts_together();
        netlist.lower_as_networks(file, flow);
    })
}

pub fn ladder(code: Element, file: &mut File) -> Body {
    file.lowered(Language::Ld, code.span(), |file, flow| {
        let (mut grid, cells) = cells(code);
        let (mut blocks, simple): (Vec<_>, Vec<_>) =
            cells.into_iter().partition(|(_, cell)| cell.is("FFBBlock"));
        for (point, cell) in simple {
            match cell_kind(cell, file) {
                label @ Kind::Label(_) => drop(grid.place(point, label, cell.head(), Vec::new())),
                kind => grid.cell(point, width(cell), kind, cell.head()),
            }
        }
        blocks.sort_by_key(|&((_, column), _)| column);
        blocks.into_iter().for_each(|(point, cell)| place_block(point, cell, &mut grid, file));
        let mut netlist = grid.into_netlist(code.head());
        netlist.keep_parts_together();
        netlist.lower_as_networks(file, flow);
    })
}

fn width(cell: Element) -> u32 {
    if cell.is("FFBBlock") {
        BLOCK_WIDTH
    } else {
        cell.number("nbCells").or(cell.number("width")).unwrap_or(1)
    }
}

/// A grid with the vertical links, and the cells that are yet to be placed on it. A link is at its cell's right edge.
fn cells(code: Element<'_>) -> (Grid, Vec<(Point, Element<'_>)>) {
    let (mut grid, mut cells, mut row) = (Grid::default(), Vec::new(), 0u32);
    for line in code.items("networkLD", "typeLine") {
        let mut column = 0u32;
        for item in line.children().filter(|item| !item.is("emptyLine")) {
            let cell = if item.is("shortCircuit") {
                item.children().find(|cell| !cell.is("VLink")).unwrap_or(item)
            } else {
                item
            };
            if !matches!(cell.tag(), "emptyCell" | "VLink") {
                cells.push(((row, column), cell));
            }
            column = column.saturating_add(width(cell));
            if matches!(item.tag(), "shortCircuit" | "VLink") {
                grid.link_down((row, column));
            }
        }
        row = row.saturating_add(line.child("emptyLine").and_then(|gap| gap.number("nbRows")).unwrap_or(1));
    }
    (grid, cells)
}

fn cell_kind(cell: Element, file: &mut File) -> Kind {
    let span = cell.head();
    let style = ["typeContact", "typeCoil", "typeControl"]
        .into_iter()
        .find_map(|key| cell.attr(key))
        .unwrap_or(cell.tag());
    let mut operand =
        || file.operand(cell, if cell.is("coil") { "coilVariableName" } else { "contactVariableName" });
    let coil = |target, negated, edge| Kind::Coil { target, kind: AssignKind::Coil, negated, edge };
    match style {
        "HLink" => Kind::Wire,
        "openContact" => Kind::Contact(operand()),
        "closedContact" => Kind::Contact(operand().negated()),
        "PContact" | "NContact" => Kind::Contact(Expr::edge(style == "PContact", operand(), None, span)),
        "coil" | "notCoil" => coil(operand(), style == "notCoil", None),
        "PCoil" | "NCoil" => coil(operand(), false, Some((style == "PCoil", None))),
        "setCoil" => Kind::coil(operand(), AssignKind::Set),
        "resetCoil" => Kind::coil(operand(), AssignKind::Reset),
        "callCoil" => Kind::Code(vec![Stmt::call(operand(), Vec::new(), span)]),
        "haltCoil" => Kind::Code(vec![Stmt::call(Expr::name("HALT", span), Vec::new(), span)]),
        "jumpCoil" => Kind::leave(StmtKind::Jump(cell.get("label").into()), span),
        "retCoil" => Kind::leave(StmtKind::Return, span),
        "labelCell" => Kind::Label(cell.get("label").into()),
        "compareBlock" => Kind::Contact(file.expression(&cell.text())),
        "operateBlock" => {
            let mut text = cordon_plc::st::Text::empty(span);
            cell.push_line(&mut text);
            text.push_filler(";");
            Kind::Code(file.statements(&text))
        }
        other => file.unknown_element(span, other),
    }
}

/// Each pin has a row of its own, from `EN` and `ENO` in the first.
fn place_block((row, column): Point, element: Element, grid: &mut Grid, file: &mut File) {
    let span = element.head();
    let (kind, mut inputs) = block(element, &mut grid.netlist, file);
    // A wire that reaches the row of a hidden `EN` shows that the other pins have moved up.
    let hidden = !element.flag("enEnO");
    let shift = u32::from(hidden && column > 0 && grid.is_driven((row, column)));
    let row_of = |index: u32| (index > 0 || !hidden).then(|| row.saturating_add(index - shift));
    for (input, index) in inputs.iter_mut().zip(0..) {
        let point = row_of(index).map(|row| (row, column));
        if let Some(point) = point.filter(|&point| input.sources.is_empty() && grid.is_driven(point)) {
            input.sources.push(grid.at(point, span));
        }
    }
    let node = grid.place((row, column), kind, span, inputs);
    for (pin, index) in pins(element, "outputVariable").zip(0..) {
        let port = output(element, node, pin.get("formalParameter"), &mut grid.netlist);
        row_of(index)
            .into_iter()
            .for_each(|row| grid.drive((row, column.saturating_add(BLOCK_WIDTH)), port.clone()));
    }
}
