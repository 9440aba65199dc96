//! What each LAD and FBD instruction does. SimaticML and SIMATIC SD text both come here, with SimaticML's names.

use cordon_findings::Span;
use cordon_plc::model::{AssignKind, BinaryOp, Expr, ExprKind, Name, Stmt, StmtKind, UnaryOp};

use crate::file::File;
use crate::lower::{Block, Callee, Input, Kind, Netlist, Operator, Port, Store};
use crate::text::{is_any, strip_prefix};

/// The S5 timers and counters, and the SCL functions that do the same.
const S5_BLOCKS: &[(&str, &str)] = &[
    ("sp", "S_PULSE"),
    ("se", "S_PEXT"),
    ("sd", "S_ODT"),
    ("ss", "S_ODTS"),
    ("sf", "S_OFFDT"),
    ("cu", "S_CU"),
    ("cd", "S_CD"),
    ("cud", "S_CUD"),
    ("sc", "S_CUD"),
];

/// The functions whose result is at the pin `out`.
const FUNCTIONS: &[&str] = &[
    "ABS", "MIN", "MAX", "LIMIT", "SEL", "MUX", "SHL", "SHR", "ROL", "ROR", "SQR", "SQRT", "LN", "EXP",
    "SIN", "COS", "TAN", "ASIN", "ACOS", "ATAN", "FRAC", "ROUND", "CEIL", "FLOOR", "TRUNC", "SWAP", "NORM_X",
    "SCALE_X", "LEN", "CONCAT", "LEFT", "RIGHT", "MID", "FIND",
];

pub fn is_timer_or_counter(name: &str) -> bool {
    is_any(name, &["TON", "TOF", "TP", "TONR", "CTU", "CTD", "CTUD"])
}

pub fn s5_function(name: &str) -> Option<&'static str> {
    S5_BLOCKS.iter().find(|(known, _)| known.eq_ignore_ascii_case(name)).map(|&(_, function)| function)
}

#[derive(Clone)]
pub enum Source {
    Operand(Expr),
    Wire(Port),
    Open,
}

pub struct Part {
    pub node: usize,
    pub name: String,
    pub span: Span,
    /// The user's block that it calls.
    pub block: Option<Expr>,
    pub instance: Option<Expr>,
    pub pins: Vec<(Name, Source)>,
    pub stores: Vec<Store>,
    pub negated: Vec<Name>,
    /// That of a `Calculate` box.
    pub formula: Option<Expr>,
    /// The types that a `Convert` box goes from and to.
    pub conversion: Option<(String, String)>,
    /// The order of the block's parameters.
    pub parameters: Vec<Name>,
}

impl Part {
    fn take(&mut self, names: &[&str]) -> Option<(Name, Source)> {
        Some(self.pins.remove(self.pins.iter().position(|(name, _)| name.is_any(names))?))
    }

    fn operand(&mut self, names: &[&str], file: &mut File) -> Expr {
        match self.take(names) {
            Some((_, Source::Operand(operand))) => operand,
            _ => file.unfilled(self.span),
        }
    }

    fn is_negated(&self, pin: &str) -> bool {
        self.negated.iter().any(|name| name.is(pin))
    }

    fn rename(&mut self, from: &[&str], to: &str) {
        let pins = self.pins.iter_mut().map(|(name, _)| name).chain(&mut self.negated);
        pins.filter(|name| name.is_any(from)).for_each(|name| *name = to.into());
    }

    fn label(&mut self, file: &mut File) -> Name {
        match self.operand(&["label", "operand"], file).kind {
            ExprKind::Name(label, _) => label,
            _ => "?".into(),
        }
    }
}

#[derive(Default)]
pub struct Drawing {
    pub netlist: Netlist,
    order: Vec<usize>,
    result: Option<Input>,
}

impl Drawing {
    pub fn label(&mut self, label: Kind, span: Span) {
        self.order.push(self.netlist.add(label, span, []));
    }

    /// A part that is yet to be wired.
    pub fn place(&mut self, name: &str, span: Span) -> Part {
        Part {
            node: self.netlist.reserve(span),
            name: name.to_owned(),
            span,
            block: None,
            instance: None,
            pins: Vec::new(),
            stores: Vec::new(),
            negated: Vec::new(),
            formula: None,
            conversion: None,
            parameters: Vec::new(),
        }
    }

    pub fn finish(mut self) -> (Netlist, Option<Input>) {
        self.netlist.set_order(self.order);
        self.netlist.run_on_demand();
        (self.netlist, self.result)
    }

    fn input(&mut self, part: &Part, (name, source): (Name, Source)) -> Input {
        let port = match source {
            Source::Operand(operand) => Some(self.netlist.read(operand)),
            Source::Wire(port) => Some(port),
            Source::Open => None,
        };
        Input::new(&name, port).negated(part.is_negated(&name))
    }

    /// The power that comes from the left. A box that starts an FBD network has no such pin.
    fn power(&mut self, part: &mut Part) -> Input {
        let pin = part.take(&["in", "pre", "en"]);
        let pin = pin.unwrap_or_else(|| (Name::default(), Source::Wire(self.netlist.rail(part.span))));
        self.input(part, pin)
    }

    /// The remaining pins, in the order of the block's parameters or else of their numbers.
    fn inputs(&mut self, part: &mut Part) -> Vec<Input> {
        let mut pins = std::mem::take(&mut part.pins);
        pins.sort_by_key(|(name, _)| {
            let number = strip_prefix(name, "in").and_then(|number| number.parse::<usize>().ok());
            (!name.is("en"), part.parameters.iter().position(|parameter| parameter == name).or(number))
        });
        pins.into_iter().map(|pin| self.input(part, pin)).collect()
    }

    /// Parts run in the order in which they are defined.
    pub fn define(&mut self, mut part: Part, file: &mut File) {
        let helpers = self.netlist.next_node();
        let name = part.name.to_ascii_lowercase();
        let simple = if part.block.is_none() { self.bit_logic(&name, &mut part, file) } else { None };
        let (kind, inputs) = simple.unwrap_or_else(|| {
            let block = self.block(&name, &mut part, file);
            (block, self.inputs(&mut part))
        });
        // What is left are operands on outputs that carry power.
        for store in part.stores {
            let output = Input::unnamed([Port::new(part.node, store.pin)]).negated(store.negated);
            self.netlist.write(store.target, AssignKind::Plain, output);
        }
        self.netlist.define(part.node, kind, inputs);
        self.order.extend([part.node].into_iter().chain(helpers..self.netlist.next_node()));
    }

    fn bit_logic(&mut self, name: &str, part: &mut Part, file: &mut File) -> Option<(Kind, Vec<Input>)> {
        let (span, rising) = (part.span, name.starts_with('p'));
        let kind = match name {
            "contact" => {
                let operand = part.operand(&["operand"], file);
                Kind::Contact(if part.is_negated("operand") { operand.negated() } else { operand })
            }
            "pcontact" | "ncontact" => Kind::Contact(Expr::edge(
                rising,
                part.operand(&["operand"], file),
                Some(part.operand(&["bit"], file)),
                span,
            )),
            "coil" | "pcoil" | "ncoil" => Kind::Coil {
                target: part.operand(&["operand"], file),
                kind: AssignKind::Coil,
                negated: part.is_negated("operand"),
                edge: (name != "coil").then(|| (rising, Some(part.operand(&["bit"], file)))),
            },
            "scoil" => Kind::coil(part.operand(&["operand"], file), AssignKind::Set),
            "rcoil" => Kind::coil(part.operand(&["operand"], file), AssignKind::Reset),
            "pbox" | "nbox" => {
                let edge = Some((rising, Some(part.operand(&["bit"], file))));
                return Some((Kind::Wire, vec![Input { edge, ..self.power(part) }]));
            }
            "not" | "ijump" | "jumpn" => {
                let kind = if name == "not" {
                    Kind::Wire
                } else {
                    Kind::leave(StmtKind::Jump(part.label(file)), span)
                };
                let power = self.power(part);
                return Some((kind, vec![Input { negated: !power.negated, ..power }]));
            }
            "o" => {
                let legs: Vec<Port> =
                    self.inputs(part).into_iter().map(|leg| self.netlist.through(leg, span)).collect();
                return Some((Kind::Wire, vec![Input::unnamed(legs)]));
            }
            "sr" | "rs" => {
                let target = part.instance.take().unwrap_or_else(|| part.operand(&["operand"], file));
                part.rename(&["s", "s1"], "S");
                part.rename(&["r", "r1"], "R");
                let mut inputs = self.inputs(part);
                inputs.sort_by_key(|input| !input.name.is(&name[..1]));
                return Some((Kind::Latch(target), inputs));
            }
            "inc" | "dec" => {
                let target = part.operand(&["operand"], file);
                let op = if name == "inc" { BinaryOp::Add } else { BinaryOp::Sub };
                Kind::Code(vec![Stmt::assign(
                    AssignKind::Plain,
                    target.clone(),
                    Expr::binary(op, target, Expr::int(1, span)),
                )])
            }
            "jump" => Kind::leave(StmtKind::Jump(part.label(file)), span),
            "return" | "returncoil" | "returnvalue" | "returntrue" | "returnfalse" => {
                let success = match part.take(&["operand"]) {
                    Some((_, Source::Operand(success))) => success,
                    _ => Expr::bool(name != "returnfalse", span),
                };
                let report = Stmt::assign(AssignKind::Plain, Expr::name("ENO", span), success);
                Kind::Code(vec![report, Stmt::new(StmtKind::Return, span)])
            }
            "trcoil" | "ilcoil" | "svcoil" => {
                self.result = Some(self.power(part));
                return Some((Kind::Wire, Vec::new()));
            }
            _ if ["jump", "switch", "mcr"].iter().any(|word| name.contains(word)) => {
                file.unknown_element(span, &part.name)
            }
            _ => {
                return self.starter_coil(
                    name.strip_suffix("coil").or(name.strip_prefix("coil"))?,
                    part,
                    file,
                );
            }
        };
        Some((kind, vec![self.power(part)]))
    }

    /// A coil that runs a timer or counter is the box of that name, with the power going on past it.
    fn starter_coil(&mut self, name: &str, part: &mut Part, file: &mut File) -> Option<(Kind, Vec<Input>)> {
        let is_iec = is_timer_or_counter(name);
        let (power_pin, operand_pin, value_pin) = match name {
            _ if is_iec => ("IN", "", "PT"),
            "cu" | "cd" => (name, "C_NO", "PV"),
            "sc" => ("S", "C_NO", "PV"),
            _ => s5_function(name).map(|_| ("S", "T_NO", "TV"))?,
        };
        let power = self.power(part);
        let power = self.netlist.through(power, part.span);
        let mut inner = self.place(&name.to_ascii_uppercase(), part.span);
        inner.instance =
            part.instance.take().or_else(|| is_iec.then(|| part.operand(&["operand", "timer"], file)));
        inner.pins = std::mem::take(&mut part.pins);
        inner.rename(&["operand"], operand_pin);
        inner.rename(&["value", "pt"], value_pin);
        inner.pins.insert(0, (power_pin.into(), Source::Wire(power.clone())));
        self.define(inner, file);
        Some((Kind::Wire, vec![Input::unnamed([power])]))
    }

    fn block(&mut self, name: &str, part: &mut Part, file: &mut File) -> Kind {
        let passes_power = part.pins.iter().any(|(pin, _)| pin.is("pre"));
        part.rename(&["pre"], "en");
        let may_fail = part.block.is_some() || part.instance.is_some();
        let method =
            (part.block.is_none() && is_timer_or_counter(name)).then(|| name.to_ascii_uppercase().into());
        let callee = match (part.instance.take(), part.block.take()) {
            (Some(instance), _) => Callee::Instance(instance),
            (None, Some(name)) => Callee::Function { name, result: "Ret_Val".into() },
            (None, None) if method.is_some() => Callee::Instance(part.operand(&["timer", "counter"], file)),
            (None, None) => instruction(name, part),
        };
        let passes_power = passes_power || name.ends_with("range");
        let stores = std::mem::take(&mut part.stores);
        Kind::Block(Block { callee, method, stores, passes_power, may_fail })
    }
}

fn instruction(name: &str, part: &mut Part) -> Callee {
    let span = part.span;
    let function =
        |name: &str, result: &str| Callee::Function { name: Expr::name(name, span), result: result.into() };
    let compare =
        |op, left: &str, right: &str| Expr::binary(op, Expr::name(left, span), Expr::name(right, span));
    if let Some(block) = s5_function(name) {
        part.rename(&["timer", "counter", "top"], if name.starts_with('c') { "C_NO" } else { "T_NO" });
        return function(block, "Ret_Val");
    }
    match name {
        "a" => Callee::Operator(Operator::Binary(BinaryOp::And)),
        "x" => Callee::Operator(Operator::Binary(BinaryOp::Xor)),
        "inv" | "invert" => Callee::Operator(Operator::Unary(UnaryOp::Not)),
        "s_move" => Callee::Operator(Operator::Move),
        "normalize" => function("NORM_X", "out"),
        "inrange" => {
            Callee::Formula(compare(BinaryOp::Ge, "in", "min").and(compare(BinaryOp::Le, "in", "max")))
        }
        "outrange" => {
            Callee::Formula(compare(BinaryOp::Lt, "in", "min").or(compare(BinaryOp::Gt, "in", "max")))
        }
        "convert" if let Some((from, to)) = &part.conversion => {
            function(&format!("{from}_TO_{to}").to_ascii_uppercase(), "out")
        }
        _ if let Some(formula) = part.formula.take() => Callee::Formula(formula),
        _ if let Some(operator) = Operator::named(name) => Callee::Operator(operator),
        _ if is_any(name, FUNCTIONS)
            || part.pins.iter().any(|(pin, _)| pin.is("en")) && part.stores.is_empty() =>
        {
            function(&name.to_ascii_uppercase(), "out")
        }
        _ => function(&part.name, "Ret_Val"),
    }
}
