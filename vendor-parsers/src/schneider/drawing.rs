//! FBD, whose links name blocks and pins, and LD, which is a grid of cells.

use std::collections::BTreeSet;

use cordon_plc::model::{AssignKind, Body, Expr, Language, Stmt, StmtKind};
use rustc_hash::FxHashMap;

use crate::file::File;
use crate::lower::{Block, Callee, Grid, Input, Kind, Netlist, Operator, Point, Port, Store};
use crate::text::is_any;
use crate::xml::Element;

/// A ladder block is this many cells wide.
const BLOCK_WIDTH: u32 = 2;

/// The name, `EN`, and 32 pins.
const MAX_HEIGHT: u32 = 34;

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
        let mut ends = CellEnds::default();
        for (point, cell) in simple {
            ends.left.insert(point);
            ends.right.insert((point.0, point.1.saturating_add(width(cell))));
            match cell_kind(cell, file) {
                label @ Kind::Label(_) => drop(grid.place(point, label, cell.head(), Vec::new())),
                kind => grid.cell(point, width(cell), kind, cell.head()),
            }
        }
        blocks.sort_by_key(|&((_, column), _)| column);
        blocks.into_iter().for_each(|(point, cell)| place_block(point, cell, &ends, &mut grid, file));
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

/// The points at which the cells other than blocks take power, and give it.
#[derive(Default)]
struct CellEnds {
    left: BTreeSet<Point>,
    right: BTreeSet<Point>,
}

/// How many rows below `EN` or `ENO` each pin of one side lies. A type may leave rows free, which only its definition says.
fn pin_offsets(block: Element, side: &str) -> Vec<u32> {
    let is_type = |source: &Element| {
        let mut names =
            ["nameOfFBType", "nameOfEFBType", "nameOfEFType"].into_iter().filter_map(|key| source.attr(key));
        names.any(|name| name.eq_ignore_ascii_case(block.get("typeName")))
    };
    let definition = block.ancestors().last().and_then(|root| root.children().find(is_type));
    let stated = |pin: Element| {
        let name = pin.get("formalParameter");
        if is_any(name, &["EN", "ENO"]) {
            return Some(0);
        }
        let parameter =
            definition?.find_all("variables").find(|it| it.get("name").eq_ignore_ascii_case(name))?;
        parameter.all("attribute").find(|it| it.get("name") == "PositionPin")?.number("value")
    };
    let offsets: Option<Vec<u32>> = pins(block, side).map(stated).collect();
    offsets.unwrap_or_else(|| pins(block, side).zip(0..).map(|(_, index)| index).collect())
}

/// The row of each pin on one side of a block, from that of `EN`. `wires` are the rows at which cells touch that side.
/// `None` if one of them meets no pin.
fn pin_rows(block: Element, side: &str, first_row: u32, wires: &[u32]) -> Option<Vec<Option<u32>>> {
    let hidden = !block.flag("enEnO");
    let row_of = |offset: u32| (offset > 0 || !hidden).then(|| first_row.saturating_add(offset));
    let mut rows: Vec<Option<u32>> = pin_offsets(block, side).into_iter().map(row_of).collect();
    if wires.iter().all(|&wire| rows.contains(&Some(wire))) {
        return Some(rows);
    }
    // With as many wires as pins that have no operand, their order tells which is which.
    let wires: Vec<u32> = wires.iter().copied().filter(|&wire| rows.first() != Some(&Some(wire))).collect();
    let is_open = |pin: Element| pin.attr("effectiveParameter").is_none();
    let mut unplaced = wires.iter().copied();
    for (pin, row) in pins(block, side).zip(&mut rows).skip(1) {
        *row = if is_open(pin) { Some(unplaced.next()?) } else { None };
    }
    unplaced.next().is_none().then_some(rows)
}

/// The first row of a block holds its name. Each pin has a row of its own, from `EN` and `ENO` in the second.
fn place_block((row, column): Point, element: Element, ends: &CellEnds, grid: &mut Grid, file: &mut File) {
    let (span, right) = (element.head(), column.saturating_add(BLOCK_WIDTH));
    let (kind, mut inputs) = block(element, &mut grid.netlist, file);
    let below = row.saturating_add(1);
    let bottom = row.saturating_add(element.number::<u32>("height").unwrap_or(0).min(MAX_HEIGHT));
    let wires = |points: &BTreeSet<Point>, column: u32| -> Vec<u32> {
        (below..bottom).filter(|&row| points.contains(&(row, column))).collect()
    };
    let sides = [("inputVariable", wires(&ends.right, column)), ("outputVariable", wires(&ends.left, right))];
    // A wire that reaches the row of a hidden `EN` or `ENO` shows that the other pins have moved up.
    let moved_up = !element.flag("enEnO") && sides.iter().any(|(_, wires)| wires.contains(&below));
    let [input_rows, output_rows] = sides.map(|(side, wires)| {
        pin_rows(element, side, if moved_up { row } else { below }, &wires).unwrap_or_else(|| {
            let ty = element.get("typeName");
            file.gap(
                span,
                format!("a wire meets `{ty}` where no pin is known to be; export it with its type"),
            );
            Vec::new()
        })
    });
    for (input, row) in inputs.iter_mut().zip(input_rows) {
        let point = row.map(|row| (row, column));
        if let Some(point) = point.filter(|&point| input.sources.is_empty() && grid.is_driven(point)) {
            input.sources.push(grid.at(point, span));
        }
    }
    let node = grid.place((row, column), kind, span, inputs);
    for (pin, row) in pins(element, "outputVariable").zip(output_rows) {
        let port = output(element, node, pin.get("formalParameter"), &mut grid.netlist);
        row.into_iter().for_each(|row| grid.drive((row, right), port.clone()));
    }
}
