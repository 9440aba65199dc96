//! Function block sheets. Connectors join the sheets of a routine, so they make one netlist.

use cordon_plc::model::{Argument, AssignKind, Body, Direction, Expr, Language, Name, Stmt};
use rustc_hash::{FxHashMap, FxHashSet};

use super::instruction::{function, operator};
use crate::file::File;
use crate::lower::{Block, Callee, Flow, Input, Kind, Netlist, Operator, Port};
use crate::text::cut;
use crate::xml::Element;

pub fn body(content: Element, file: &mut File) -> Body {
    file.lowered(Language::Fbd, content.span(), |file, flow| {
        let written = content.find_all("ORef").map(|output| output.get("Operand").into()).collect();
        let (netlist, connectors) = (Netlist::default(), FxHashMap::default());
        let mut routine = Routine { netlist, connectors, written, file, flow };
        let sheets: Vec<_> = content.all("Sheet").map(|sheet| (routine.sheet(sheet), sheet.head())).collect();
        routine.netlist.drop_loose_wires();
        routine.netlist.lower_as_sheets(&sheets, file, flow);
    })
}

struct Routine<'a, 'f> {
    netlist: Netlist,
    connectors: FxHashMap<Name, usize>,
    /// The operands of the output references.
    written: FxHashSet<Name>,
    file: &'a mut File<'f>,
    flow: &'a mut Flow,
}

impl Routine<'_, '_> {
    /// Returns the number of the node after its last.
    fn sheet(&mut self, sheet: Element) -> usize {
        let drawn = sheet.children().filter(|element| element.attr("ID").is_some() && !element.is("TextBox"));
        let (first, rest): (Vec<_>, Vec<_>) = drawn.partition(|element| element.is("SBR"));
        let elements: Vec<(Element, usize)> =
            first.into_iter().chain(rest).map(|element| (element, self.place(element))).collect();
        let by_id: FxHashMap<&str, (Element, usize)> =
            elements.iter().map(|&it| (it.0.get("ID"), it)).collect();
        let mut inputs: FxHashMap<&str, Vec<Input>> = FxHashMap::default();
        let mut gated = FxHashSet::default();
        for wire in sheet.children().filter(|element| element.tag().ends_with("Wire")) {
            let (Some(&(source, node)), true) =
                (by_id.get(wire.get("FromID")), by_id.contains_key(wire.get("ToID")))
            else {
                self.file.gap(wire.head(), "a wire joins an element that is not on the sheet");
                continue;
            };
            let (pin, to) = (wire.get("FromParam"), wire.get("ToParam"));
            let port = if wire.is("FeedbackWire") && source.attr("Operand").is_some() && !pin.is_empty() {
                let last_value = self.file.operand(source, "Operand").member(pin);
                self.netlist.read(last_value)
            } else if source.is("SBR") {
                self.netlist.read(self.file.operand(wire, "FromParam"))
            } else {
                Port::new(node, pin)
            };
            gated.extend((pin == "EnableOut").then(|| wire.get("FromID")));
            gated.extend((to == "EnableIn").then(|| wire.get("ToID")));
            inputs.entry(wire.get("ToID")).or_default().push(Input::new(to, [port]));
        }
        for (element, node) in elements {
            let id = element.get("ID");
            self.define(element, node, inputs.remove(id).unwrap_or_default(), gated.contains(id));
        }
        self.netlist.next_node()
    }

    fn place(&mut self, element: Element) -> usize {
        let mut reserve = || self.netlist.reserve(element.head());
        match element.tag() {
            "ICon" | "OCon" => *self.connectors.entry(element.get("Name").into()).or_insert_with(reserve),
            _ => reserve(),
        }
    }

    fn define(&mut self, element: Element, node: usize, mut inputs: Vec<Input>, gated: bool) {
        let span = element.head();
        let kind = match element.tag() {
            "ICon" => return,
            "OCon" => Kind::Wire,
            "IRef" => {
                // The controller reads every input reference before it writes any output reference.
                let operand = self.file.operand(element, "Operand");
                let is_written = self.written.contains(&element.get("Operand").into());
                Kind::Read(if is_written { self.flow.hold(operand) } else { operand })
            }
            "ORef" => Kind::Write(self.file.operand(element, "Operand"), AssignKind::Plain),
            "Function" => {
                let name = element.get("Type").trim_end_matches("__F");
                inputs.sort_by(|left, right| left.name.cmp(&right.name));
                let call = || Callee::Function {
                    name: Expr::name(function(name).unwrap_or(name), span),
                    result: "Dest".into(),
                };
                if function(name).is_some() {
                    inputs.iter_mut().for_each(|input| input.name = Name::default());
                }
                Kind::Block(Block::new(operator(name).map_or_else(call, Callee::Operator)))
            }
            "Block" if let Some(operator) = operator(element.get("Type")).filter(|_| !gated) => {
                return self.operator_block(element, node, operator, inputs);
            }
            "Block" | "AddOnInstruction" => Kind::Block(Block::new(self.backed(element))),
            "SBR" => {
                let parameter = |value| Argument { name: None, direction: Direction::Out, value };
                let parameters =
                    self.operands(element, "In").into_iter().map(|(_, tag)| parameter(tag)).collect();
                Kind::Code(vec![Stmt::call(Expr::name("SBR", span), parameters, span)])
            }
            // A return block takes effect after all the others, which is where the routine ends anyway.
            "JSR" | "RET" => {
                inputs = self.passed(element, inputs);
                Kind::Block(Block::new(Callee::Function {
                    name: Expr::name(element.tag(), span),
                    result: Name::default(),
                }))
            }
            other => self.file.unknown_element(span, other),
        };
        self.netlist.define(node, kind, inputs);
    }

    /// An operator on a backing tag, which holds the result and any input that is not wired.
    fn operator_block(&mut self, element: Element, node: usize, operator: Operator, mut inputs: Vec<Input>) {
        let (tag, is_boolean) = (self.file.operand(element, "Operand"), element.get("Type").starts_with('B'));
        let pins: &[&str] = match operator {
            Operator::Binary(_) if is_boolean => &[],
            Operator::Binary(_) => &["SourceA", "SourceB"],
            _ if is_boolean => &["In"],
            _ => &["Source"],
        };
        for &pin in pins {
            if !inputs.iter().any(|input| input.name.is(pin)) {
                inputs.push(Input::new(pin, [self.netlist.read(tag.clone().member(pin))]));
            }
        }
        inputs.sort_by(|left, right| left.name.cmp(&right.name));
        let result =
            self.netlist.add(Kind::Block(Block::new(Callee::Operator(operator))), element.head(), inputs);
        let target = tag.member(if is_boolean { "Out" } else { "Dest" });
        self.netlist.define(
            node,
            Kind::Write(target, AssignKind::Plain),
            [Input::unnamed([Port::main(result)])],
        );
    }

    fn backed(&mut self, element: Element) -> Callee {
        let name = Expr::name(element.attr("Type").unwrap_or(element.get("Name")), element.head());
        let mut extra = Vec::new();
        for child in element.children() {
            if child.attr("Argument").is_some() {
                extra.push(Argument::input(child.get("Name"), self.file.operand(child, "Argument")));
            } else if child.attr("Operand").is_some() {
                extra.push(Argument::positional(self.file.operand(child, "Operand")));
            }
        }
        Callee::Backed { name, tag: self.file.operand(element, "Operand"), extra }
    }

    /// The operands that an attribute lists, each with its text, which is also the name of its pin.
    fn operands(&mut self, element: Element, attribute: &str) -> Vec<(Name, Expr)> {
        let text = element.attr_text(attribute);
        let words = text.as_str().split_whitespace().map(|word| word.trim_end_matches(','));
        words.map(|word| (word.into(), self.file.expression(&cut(&text, word)))).collect()
    }

    /// The operands of `JSR` or `RET` as in ladder. A pin that is not wired passes its tag.
    fn passed(&mut self, element: Element, wired: Vec<Input>) -> Vec<Input> {
        let values = self.operands(element, if element.is("JSR") { "In" } else { "Ret" });
        let mut operands = self.operands(element, "Routine");
        operands.extend(
            element.is("JSR").then(|| (Name::default(), Expr::int(values.len() as i128, element.head()))),
        );
        let input = |(pin, operand): (Name, Expr)| match wired.iter().find(|input| input.name == pin) {
            Some(input) => Input::unnamed(input.sources.clone()),
            None => Input::unnamed([self.netlist.read(operand)]),
        };
        operands.into_iter().chain(values).map(input).collect()
    }
}
