//! The networks of the LD and FBD editor, each a list of expression trees.

use cordon_findings::Span;
use cordon_plc::model::{AssignKind, BinaryOp, Body, Expr, Language, RungKind, StmtKind};
use rustc_hash::FxHashMap;

use super::archive::Object;
use crate::file::File;
use crate::lower::{Block, Callee, Input, Kind, Netlist, Operator, Port, Store};

// The bits of `Flags`. A reset is a negated set.
const NEGATED: u32 = 1;
const SET: u32 = 2;
const JUMP: u32 = 4;
const RETURN: u32 = 8;
const RISING: u32 = 16;
const FALLING: u32 = 32;

pub fn body(code: Object, transition: Option<&str>, file: &mut File) -> Body {
    let language = match code.get("DefaultViewMode") {
        "Ld" => Language::Ld,
        "Il" => Language::Il,
        _ => Language::Fbd,
    };
    file.lowered(language, code.0.span(), |file, flow| {
        for (network, number) in code.items("NetworkList").zip(1..) {
            let span = network.span();
            if network.flag("OutCommented") {
                continue;
            }
            if !network.get("Label").is_empty() {
                flow.label(network.get("Label").into(), span);
            }
            if network.flag("ILActive")
                && !network.flag("FBDValid")
                && network.items("ILLines").next().is_some()
            {
                flow.push(file.lost(span, "a network that exists only in the IL view is not read"));
            }
            let (netlist, shared) = (Netlist::default(), FxHashMap::default());
            let mut builder = Builder { netlist, shared, language, rail: None, bypass: None, file };
            for tree in network.items("NetworkItems") {
                let input = builder.input(tree);
                if let Some(name) = transition.filter(|_| !tree.has("RValue")) {
                    builder.netlist.write(Expr::name(name, span), AssignKind::Plain, input);
                }
            }
            builder.netlist.lower(file, flow);
            let title =
                [network.get("Title"), network.get("Comment")].into_iter().find(|title| !title.is_empty());
            flow.end_rung(RungKind::Network, number, title, span);
        }
    })
}

fn flags(flags: Option<Object>) -> u32 {
    flags.and_then(|flags| flags.get("Flags").parse().ok()).unwrap_or(0)
}

fn edge(flags: u32) -> Option<bool> {
    (flags & (RISING | FALLING) != 0).then_some(flags & RISING != 0)
}

fn calls_instance(tree: Object) -> bool {
    tree.0.subtree().any(|element| !Object(element).get("Instance/Operand").is_empty())
}

struct Builder<'a, 'f> {
    netlist: Netlist,
    /// The junction of each value that several trees share.
    shared: FxHashMap<String, usize>,
    language: Language,
    /// What feeds the legs of the current parallel branch.
    rail: Option<Port>,
    /// True while a leg of contacts makes the branch skip its blocks.
    bypass: Option<Port>,
    file: &'a mut File<'f>,
}

impl Builder<'_, '_> {
    fn operand(&mut self, operand: Object) -> Expr {
        operand.with_text("Operand", |text| self.file.expression(text))
    }

    fn modified(&mut self, input: Input, flags: u32, span: Span) -> Input {
        if input.sources.is_empty() || flags & (NEGATED | RISING | FALLING) == 0 {
            return input;
        }
        Input::unnamed([self.netlist.through(input, span)]).negated(flags & NEGATED != 0).edge(edge(flags))
    }

    fn port(&mut self, tree: Object) -> Port {
        let input = self.input(tree);
        self.netlist.through(input, tree.span())
    }

    /// What a tree gives to the pin that it is wired to.
    fn input(&mut self, tree: Object) -> Input {
        let (span, mut own_flags) = (tree.span(), flags(tree.field("Flags")));
        let port = if tree.is_null() {
            None
        } else if tree.has("BoxType") {
            Some(self.call(tree))
        } else if tree.has("RValue") {
            return self.assignment(tree);
        } else if let Some(operand) = tree.field("Operand") {
            own_flags |= flags(operand.field("Flags"));
            let value = (!operand.get("Operand").is_empty()).then(|| self.operand(operand));
            value.map(|value| self.netlist.read(value))
        } else if tree.has("Trees") {
            Some(self.parallel(tree))
        } else if tree.has("VarId") && !tree.has("Merger") {
            Some(self.shared(tree))
        } else if let Some(inner) = tree.field("Input") {
            Some(self.port(inner))
        } else if tree.has("Input") {
            Some(self.rail.clone().unwrap_or_else(|| self.netlist.rail(span)))
        } else {
            let unknown = self.file.unknown_element(span, tree.kind());
            Some(Port::main(self.netlist.add(unknown, span, [])))
        };
        self.modified(Input::unnamed(port), own_flags, span)
    }

    fn shared(&mut self, tree: Object) -> Port {
        let span = tree.span();
        let junction =
            *self.shared.entry(tree.get("VarId").to_owned()).or_insert_with(|| self.netlist.reserve(span));
        if let Some(source) = tree.field("Input") {
            // The value is taken once, whatever the trees that share it go on to write.
            let input = self.input(source);
            let held = self.netlist.add(Kind::Code(Vec::new()), span, [input]);
            self.netlist.feed(junction, Port::main(held));
        }
        Port::main(junction)
    }

    fn parallel(&mut self, tree: Object) -> Port {
        let span = tree.span();
        let feed = tree.field("Input").map(|input| self.port(input));
        let outer = (std::mem::replace(&mut self.rail, feed.clone()), self.bypass.clone());
        let short_circuits = tree.get("Mode") == "BoxShortCircuit";
        let (later, first): (Vec<_>, Vec<_>) =
            tree.items("Trees").partition(|&leg| short_circuits && calls_instance(leg));
        let mut legs: Vec<Port> = first.into_iter().map(|leg| self.port(leg)).collect();
        if !legs.is_empty() && !later.is_empty() {
            legs = vec![self.netlist.through(Input::unnamed(legs), span)];
            self.bypass = legs.first().cloned();
        }
        legs.extend(later.into_iter().map(|leg| self.port(leg)));
        (self.rail, self.bypass) = outer;
        let inputs = feed.map(|feed| Input::unnamed([feed])).into_iter().chain([Input::unnamed(legs)]);
        let both = Block::new(Callee::Operator(Operator::Binary(BinaryOp::And)));
        Port::main(self.netlist.add(Kind::Block(both), span, inputs))
    }

    fn assignment(&mut self, tree: Object) -> Input {
        let value = tree.field("RValue").map_or_else(Input::default, |value| self.input(value));
        let mut value = self.modified(value, flags(tree.field("Flags")), tree.span());
        for output in tree.items("OutputItems/OutputItems").filter(|output| !output.is_null()) {
            let kind = self.output(output, flags(tree.field("Flags")) & (JUMP | RETURN));
            value = Input::unnamed([Port::main(self.netlist.add(kind, output.span(), [value]))]);
        }
        value
    }

    fn output(&mut self, output: Object, inherited: u32) -> Kind {
        let (flags, span) = (flags(output.field("Flags")) | inherited, output.span());
        let is_coil =
            self.language == Language::Ld && (output.flag("Boolean") || output.get("Type") == "BOOL");
        let kind = match flags & (NEGATED | SET) {
            _ if flags & JUMP != 0 => return Kind::leave(StmtKind::Jump(output.get("Operand").into()), span),
            _ if flags & RETURN != 0 => return Kind::leave(StmtKind::Return, span),
            SET => AssignKind::Set,
            both if both > SET => AssignKind::Reset,
            _ if is_coil => AssignKind::Coil,
            _ => AssignKind::Plain,
        };
        let (negated, edge) = (flags & (NEGATED | SET) == NEGATED, edge(flags).map(|rising| (rising, None)));
        Kind::Coil { target: self.operand(output), kind, negated, edge }
    }

    fn call(&mut self, tree: Object) -> Port {
        let span = tree.field("BoxType").map_or(tree.span(), |name| name.0.span());
        let (mut names, mut pin_flags) = (tree.items("InputParam/Names"), tree.items("InputFlags"));
        let mut inputs = Vec::new();
        for item in tree.items("InputItems") {
            let input = self.input(item);
            let input = self.modified(input, flags(pin_flags.next()), span);
            let is_enable = inputs.is_empty() && tree.flag("EN");
            let name = names.next().map_or("", Object::value);
            inputs.push(Input { name: if is_enable { "EN" } else { name }.into(), ..input });
        }
        if let Some(snippet) = tree.field("STSnippet/STSnippet/TextDocument") {
            let code = Kind::Code(self.file.statements(&snippet.lines()));
            return Port::main(self.netlist.add(code, span, inputs));
        }
        let callee = match tree.field("Instance").filter(|instance| !instance.get("Operand").is_empty()) {
            Some(instance) => instance.with_text("Operand", |instance| {
                let instance = self.file.expression(instance);
                super::cfc::instance_callee(instance, tree.get("BoxType"), tree.get("CallType"))
            }),
            None => {
                let name = tree.with_text("BoxType", |name| self.file.callee(name));
                super::cfc::named_callee(name, tree.get("BoxType"), tree.get("CallType"))
            }
        };
        if let (Callee::Instance(_), Some(bypass), false) = (&callee, &self.bypass, tree.flag("EN")) {
            inputs.push(Input::new("EN", [bypass.clone()]).negated(true));
        }
        self.finish_call(tree, Block::new(callee), inputs, span)
    }

    /// Wires the outputs. The one that has no operand of its own goes on to the rest of the tree.
    fn finish_call(&mut self, tree: Object, mut block: Block, inputs: Vec<Input>, span: Span) -> Port {
        let names: Vec<&str> = tree.items("OutputParam/Names").map(Object::value).collect();
        let outputs: Vec<Object> = tree.items("OutputItems/OutputItems").collect();
        let pin = |index: usize| {
            names.get(index).copied().unwrap_or(if index == 0 && tree.flag("ENO") { "ENO" } else { "" })
        };
        let main = pin(outputs.iter().position(|output| output.is_null()).unwrap_or(0));
        let compares = matches!(block.callee, Callee::Operator(operator) if operator.is_comparison());
        block.passes_power = compares && tree.flag("EN") && main != "ENO";
        let mut wired = Vec::new();
        for (index, output) in
            outputs.into_iter().enumerate().filter(|(_, output)| !output.get("Operand").is_empty())
        {
            match self.output(output, 0) {
                Kind::Coil { target, kind: AssignKind::Plain | AssignKind::Coil, negated, edge: None } => {
                    block.stores.push(Store { negated, ..Store::new(pin(index), target) });
                }
                kind => wired.push((pin(index), kind)),
            }
        }
        let node = self.netlist.add(Kind::Block(block), span, inputs);
        for (pin, kind) in wired {
            self.netlist.add(kind, span, [Input::unnamed([Port::new(node, pin)])]);
        }
        Port::new(node, main)
    }
}
