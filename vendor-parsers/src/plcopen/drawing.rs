//! LD, FBD and CFC. Each input points back at the elements that feed it.

use cordon_plc::model::{AssignKind, Body, Expr, Language, Name, StmtKind};
use rustc_hash::FxHashMap;

use super::extra;
use crate::codesys;
use crate::file::File;
use crate::lower::{Block, Callee, Input, Kind, Netlist, Port, Store};
use crate::xml::Element;

pub fn body(code: Element, language: Language, file: &mut File) -> Body {
    file.lowered(language, code.span(), |file, flow| {
        let index = Index::of(code);
        let mut drawing = Drawing::new(&index, file);
        let mut elements: Vec<Element> =
            code.children().filter(|element| element.attr("localId").is_some()).collect();
        let turn = |element: &Element| element.number::<u64>("executionOrderId").filter(|&turn| turn > 0);
        let numbered = elements.iter().any(|element| turn(element).is_some());
        // With no numbers and no positions, the elements are listed in their order of execution.
        if numbered || elements.iter().any(|&element| position(element) != (0, 0)) {
            elements.sort_by_key(|element| {
                let acts = !matches!(element.tag(), "contact" | "inVariable" | "connector" | "continuation");
                let first_of_cfc = code.is("CFC") && element.attr("executionOrderId").is_some();
                (!acts, turn(element).unwrap_or(if first_of_cfc { 0 } else { u64::MAX }), position(*element))
            });
        }
        for element in elements {
            drawing.node(element);
        }
        let mut netlist = drawing.finish();
        netlist.strict_order = numbered && code.is("CFC");
        netlist.lower_as_networks(file, flow);
    })
}

/// The row and then the column of an element. Those that lie within ten units of height are in one row.
pub fn position(element: Element) -> (i64, i64) {
    let along = |axis| element.child("position").and_then(|at| at.number::<f64>(axis)).unwrap_or(0.0) as i64;
    (along("y") / 10, along("x"))
}

/// The elements of a body by their ids, and its connectors by their names.
pub struct Index<'a> {
    pub elements: FxHashMap<&'a str, Element<'a>>,
    connectors: FxHashMap<Name, Element<'a>>,
    is_ladder: bool,
}

impl<'a> Index<'a> {
    pub fn of(code: Element<'a>) -> Self {
        Self {
            elements: code
                .children()
                .filter_map(|element| Some((element.attr("localId")?, element)))
                .collect(),
            connectors: code
                .all("connector")
                .map(|connector| (connector.get("name").into(), connector))
                .collect(),
            is_ladder: code.is("LD"),
        }
    }
}

/// A netlist of the elements that are asked for, and of all that feeds them.
pub struct Drawing<'a, 'f> {
    index: &'a Index<'a>,
    file: &'a mut File<'f>,
    netlist: Netlist,
    nodes: FxHashMap<&'a str, usize>,
    undefined: Vec<(Element<'a>, usize)>,
}

fn edge(element: Element) -> Option<bool> {
    matches!(element.get("edge"), "rising" | "falling").then(|| element.get("edge") == "rising")
}

fn storage(element: Element, otherwise: AssignKind) -> AssignKind {
    match element.attr("storage").unwrap_or(element.get("storageIn")) {
        "set" => AssignKind::Set,
        "reset" => AssignKind::Reset,
        _ => otherwise,
    }
}

fn outputs(block: Element<'_>) -> impl Iterator<Item = Element<'_>> {
    block.items("outputVariables", "variable")
}

/// The pin that a wire comes from when it names none: the first output but `ENO`.
fn main_output(block: Element<'_>) -> &str {
    let mut names = outputs(block).map(|pin| pin.get("formalParameter"));
    names.find(|name| !name.eq_ignore_ascii_case("ENO")).unwrap_or("ENO")
}

impl<'a, 'f> Drawing<'a, 'f> {
    pub fn new(index: &'a Index<'a>, file: &'a mut File<'f>) -> Self {
        Self { index, file, netlist: Netlist::default(), nodes: FxHashMap::default(), undefined: Vec::new() }
    }

    fn node(&mut self, element: Element<'a>) -> usize {
        *self.nodes.entry(element.get("localId")).or_insert_with(|| {
            let node = self.netlist.reserve(element.head());
            self.undefined.push((element, node));
            node
        })
    }

    pub fn finish(mut self) -> Netlist {
        while let Some((element, node)) = self.undefined.pop() {
            self.define(element, node);
        }
        self.netlist.drop_loose_wires();
        self.netlist
    }

    /// What is wired to the `connectionPointIn` of an element or pin.
    pub fn input(&mut self, holder: Element) -> Input {
        let mut sources = Vec::new();
        for end in holder.all("connectionPointIn").flat_map(Element::children) {
            match (end.tag(), self.index.elements.get(end.get("refLocalId"))) {
                ("expression", _) => sources.push(self.netlist.read(self.file.expression(&end.text()))),
                ("connection", Some(&source)) => sources.push(self.port(source, end.get("formalParameter"))),
                ("connection", None) => {
                    self.file.gap(end.head(), "a connection comes from an element that is not in the body")
                }
                _ => {}
            }
        }
        Input::unnamed(sources)
    }

    fn port(&mut self, source: Element<'a>, pin: &str) -> Port {
        let node = self.node(source);
        let (port, modifiers) = match source.tag() {
            "block" => {
                let in_out = source.items("inOutVariables", "variable");
                let named = outputs(source)
                    .chain(in_out)
                    .find(|it| it.get("formalParameter").eq_ignore_ascii_case(pin));
                let pin = named.map_or(main_output(source), |named| named.get("formalParameter"));
                (Port::new(node, pin), named)
            }
            "inVariable" | "inOutVariable" => (Port::main(node), Some(source)),
            _ => (Port::main(node), None),
        };
        let negated = modifiers.is_some_and(|it| it.flag("negated") || it.flag("negatedOut"));
        self.netlist
            .through(Input::unnamed([port]).negated(negated).edge(modifiers.and_then(edge)), source.head())
    }

    fn operand(&mut self, element: Element) -> Expr {
        match element.child("expression").or(element.child("variable")) {
            Some(operand) => self.file.expression(&operand.text()),
            None => self.file.unfilled(element.head()),
        }
    }

    fn define(&mut self, element: Element<'a>, node: usize) {
        let (span, negated) = (element.head(), element.flag("negated"));
        let is_blank = || element.value_at("expression").is_none();
        let kind = match element.tag() {
            "comment" | "rightPowerRail" | "error" => return,
            "vendorElement" if element.find_all("connection").next().is_none() => return,
            "inVariable" | "outVariable" if is_blank() => return,
            "block" => return self.block(element, node),
            "continuation" => {
                match self.index.connectors.get(&element.get("name").into()) {
                    Some(&connector) => {
                        let source = Port::main(self.node(connector));
                        self.netlist.feed(node, source);
                    }
                    None => self.file.gap(span, format!("no connector is named `{}`", element.get("name"))),
                }
                return;
            }
            "leftPowerRail" => Kind::Rail,
            "connector" => Kind::Wire,
            "inVariable" => Kind::Read(self.operand(element)),
            "outVariable" | "inOutVariable" => {
                Kind::Write(self.operand(element), storage(element, AssignKind::Plain))
            }
            "contact" => {
                let operand = self.operand(element);
                let sensed = edge(element)
                    .into_iter()
                    .fold(operand, |signal, rising| Expr::edge(rising, signal, None, span));
                Kind::Contact(if negated { sensed.negated() } else { sensed })
            }
            "coil" => {
                let (kind, edge) =
                    (storage(element, AssignKind::Coil), edge(element).map(|rising| (rising, None)));
                Kind::Coil {
                    target: self.operand(element),
                    kind,
                    negated: negated && kind == AssignKind::Coil,
                    edge,
                }
            }
            "label" => Kind::Label(element.get("label").into()),
            "jump" => Kind::leave(StmtKind::Jump(element.get("label").into()), span),
            "return" => Kind::leave(StmtKind::Return, span),
            other => self.file.unknown_element(span, other),
        };
        let mut input = self.input(element);
        if matches!(kind, Kind::Write(..) | Kind::Code(_)) {
            input = input.negated(negated || element.flag("negatedIn")).edge(edge(element));
        }
        let is_wired = !input.sources.is_empty();
        self.netlist.define(node, kind, is_wired.then_some(input));
    }

    fn block(&mut self, element: Element, node: usize) {
        let lists = ["inputVariables", "inOutVariables"].map(|list| element.items(list, "variable"));
        let mut inputs = Vec::new();
        for pin in lists.into_iter().flatten() {
            let input = self.input(pin).negated(pin.flag("negated")).edge(edge(pin));
            inputs.push(Input { name: pin.get("formalParameter").into(), ..input });
        }
        if let Some(code) = extra(element, "STCode") {
            return self.netlist.define(node, Kind::Code(self.file.statements(&code.text())), inputs);
        }
        let (ty, call) = (element.get("typeName"), extra(element, "CallType").map_or("", Element::value));
        let mut block = Block::new(match element.attr("instanceName") {
            Some(_) => codesys::instance_callee(self.file.operand(element, "instanceName"), ty, call),
            None if call == "program" => Callee::Instance(self.file.operand(element, "typeName")),
            None => Callee::function(self.file.callee(&element.attr_text("typeName")), main_output(element)),
        });
        if call == "operator" {
            inputs
                .iter_mut()
                .filter(|input| !input.name.is("EN"))
                .for_each(|input| input.name = Name::default());
        }
        let compares = matches!(block.callee, Callee::Operator(operator) if operator.is_comparison());
        block.passes_power = compares && self.index.is_ladder && outputs(element).count() == 1;
        for pin in outputs(element) {
            let Some(target) =
                pin.child("connectionPointOut/expression").filter(|target| !target.value().is_empty())
            else {
                continue;
            };
            let (name, target) = (pin.get("formalParameter"), self.file.expression(&target.text()));
            match storage(pin, AssignKind::Plain) {
                AssignKind::Plain => {
                    block.stores.push(Store { negated: pin.flag("negated"), ..Store::new(name, target) })
                }
                kind => {
                    let write = self.netlist.write(
                        target,
                        kind,
                        Input::unnamed([Port::new(node, name)]).negated(pin.flag("negated")),
                    );
                    self.netlist.run_next(node, write);
                }
            }
        }
        self.netlist.define(node, Kind::Block(block), inputs);
    }
}
