//! The instructions of the CS, CJ and CP series, and rungs that are written as a list of them.

use cordon_findings::Span;
use cordon_plc::model::{Argument, AssignKind, BinaryOp, Expr, ExprKind, Literal, Name, Stmt, StmtKind};
use rustc_hash::FxHashMap;

use crate::file::File;
use crate::lower::{Block, Callee, Input, Kind, Netlist, Operator, Port, Store};
use crate::text::{lines, placed};

/// The instructions that take several rungs' worth of power, with the names of those inputs.
const STACKED: &[(&str, &[&str])] = &[
    ("KEEP", &["S", "R"]),
    ("CNT", &["CD", "R"]),
    ("CNTX", &["CD", "R"]),
    ("CNTR", &["CU", "CD", "R"]),
    ("CNTRX", &["CU", "CD", "R"]),
    ("TTIM", &["IN", "R"]),
    ("TTIMX", &["IN", "R"]),
    ("SFT", &["IN", "CLK", "R"]),
];

/// Flow of control that is not followed.
const UNREAD: &[&str] =
    &["SBN", "GSBN", "STEP", "SNXT", "FOR", "NEXT", "BREAK", "BPRG", "JMP0", "JME0", "MILH", "MILR", "MILC"];

/// A word such as `D100` or `2217`, or a bit of one. The area with no letters is CIO.
pub fn address(text: &str, span: Span) -> Option<Expr> {
    let (word, bit) = text.split_once('.').map_or((text, None), |(word, bit)| (word, Some(bit)));
    let (area, number) = word.split_at(
        word.rfind(|letter: char| !letter.is_ascii_digit()).map_or(0, |at| word.ceil_char_boundary(at + 1)),
    );
    let is_area = matches!(area, "" | "W" | "H" | "A" | "D" | "T" | "C" | "E")
        || (area.starts_with('E') && area.ends_with('_') && area.len() <= 4);
    let number: u32 = number.parse().ok().filter(|_| is_area)?;
    let word = Expr::name(format!("{}{number}", if area.is_empty() { "CIO" } else { area }), span);
    let Some(bit) = bit else { return Some(word) };
    Some(Expr::new(ExprKind::Bit(Box::new(word), Box::new(Expr::int(bit.parse().ok()?, span))), span))
}

/// One instruction, such as `@MOV(021)` with its operands.
pub struct Instruction<'a> {
    pub name: &'a str,
    pub edge: Option<bool>,
    pub operands: Vec<&'a str>,
    pub span: Span,
}

impl<'a> Instruction<'a> {
    pub fn new(mnemonic: &'a str, operands: Vec<&'a str>, span: Span) -> Self {
        let edge = mnemonic
            .trim_start_matches('!')
            .chars()
            .next()
            .filter(|mark| matches!(mark, '@' | '%'))
            .map(|mark| mark == '@');
        let name = mnemonic.trim_start_matches(['!', '@', '%']).split('(').next().unwrap_or_default();
        Self { name, edge, operands, span }
    }

    /// How many rungs' worth of power it takes.
    pub fn inputs(&self) -> u32 {
        STACKED.iter().find(|(known, _)| *known == self.name).map_or(1, |(_, pins)| pins.len() as u32)
    }

    /// `LD`, `AND` or `OR`, and what it tests: nothing, `NOT`, `TST` or a relation.
    pub fn split_test(&self) -> Option<(&'static str, &'a str)> {
        let (joint, test) = ["LD", "AND", "OR"]
            .into_iter()
            .find_map(|joint| Some((joint, self.name.strip_prefix(joint)?)))?;
        (matches!(test, "" | "NOT" | "TST" | "TSTN") || test.starts_with(['=', '<', '>']))
            .then_some((joint, test))
    }
}

pub struct Ladder<'a, 'f> {
    pub file: &'a mut File<'f>,
    /// The variable that holds the condition of the open `IL`.
    pub interlock: &'a mut Option<Expr>,
}

impl Ladder<'_, '_> {
    pub fn operand(&mut self, text: &str) -> Expr {
        let span = self.file.span_of(text);
        let real =
            || Some(Expr::new(ExprKind::Literal(Literal::Real(text.replace(',', ".").parse().ok()?)), span));
        let constant = match text.split_at_checked(1) {
            Some(("#", hex)) => i128::from_str_radix(hex, 16).ok().map(|value| Expr::int(value, span)),
            Some(("&", decimal)) => decimal.parse().ok().map(|value| Expr::int(value, span)),
            Some(("+" | "-", _)) => text.parse().ok().map(|value| Expr::int(value, span)).or_else(real),
            Some(("@" | "*" | ",", pointer)) => {
                let pointer = Argument::positional(self.operand(pointer.trim_matches(['+', '-'])));
                Some(Expr::call(Expr::name("PEEK", span), vec![pointer], span))
            }
            _ => address(text, span),
        };
        constant.unwrap_or_else(|| self.file.expression(&placed(text, span)))
    }

    fn operands(&mut self, instruction: &Instruction) -> Vec<Expr> {
        instruction.operands.iter().map(|operand| self.operand(operand)).collect()
    }

    /// A contact or comparison. `test` is as [`Instruction::split_test`] gives it.
    pub fn contact(&mut self, instruction: &Instruction, test: &str) -> Kind {
        let (operands, span) = (self.operands(instruction), instruction.span);
        let relation = Operator::named(test.trim_end_matches(char::is_alphabetic).trim_end_matches('$'));
        let condition = match (relation, &operands[..]) {
            (Some(relation), [_, _]) => relation.apply(operands, span),
            (_, [bit]) => instruction
                .edge
                .into_iter()
                .fold(bit.clone(), |signal, rising| Expr::edge(rising, signal, None, span)),
            _ => Expr::call(
                Expr::name("TEST", span),
                operands.into_iter().map(Argument::positional).collect(),
                span,
            ),
        };
        Kind::Contact(if matches!(test, "NOT" | "TSTN") { condition.negated() } else { condition })
    }

    /// What an output instruction is, and its inputs. `powers` ends with the power of the rung.
    pub fn output(
        &mut self,
        instruction: &Instruction,
        mut powers: Vec<Port>,
        netlist: &mut Netlist,
    ) -> (Kind, Vec<Input>) {
        let Instruction { name, span, .. } = *instruction;
        let stacked = STACKED.iter().find(|(known, _)| *known == name).map(|&(_, pins)| pins);
        if let Some(interlock) = self.interlock.clone().filter(|_| !matches!(name, "ILC" | "JME" | "END")) {
            for power in &mut powers {
                *power = Port::main(netlist.add(
                    Kind::Contact(interlock.clone()),
                    span,
                    [Input::unnamed([power.clone()])],
                ));
            }
        }
        let is_timer = ["TIM", "TMHH", "TMUH"].iter().any(|timer| name.starts_with(timer));
        if let Some(pins) = stacked.or(is_timer.then_some(&["IN"])) {
            let inputs = pins.iter().zip(powers).map(|(pin, power)| Input::new(*pin, [power])).collect();
            return self.stateful(instruction, inputs, netlist);
        }
        let rung = Input::unnamed(powers.pop()).edge(instruction.edge);
        let label = || {
            Name::from(format!(
                "JME{}",
                instruction.operands.first().unwrap_or(&"").trim_start_matches(['#', '&', '0'])
            ))
        };
        let kind = match name {
            "NOT" => return (Kind::Wire, vec![rung.negated(true)]),
            "UP" | "DOWN" => return (Kind::Wire, vec![rung.edge(Some(name == "UP"))]),
            "JMP" | "CJPN" => return (Kind::leave(StmtKind::Jump(label()), span), vec![rung.negated(true)]),
            "CJP" => Kind::leave(StmtKind::Jump(label()), span),
            "JME" => Kind::Label(label()),
            "IL" => Kind::coil(self.interlock.insert(self.file.state(span)).clone(), AssignKind::Plain),
            "ILC" | "END" | "NOP" => {
                self.interlock.take_if(|_| name != "NOP");
                Kind::Wire
            }
            _ if UNREAD.contains(&name) => self.file.unknown_element(span, name),
            _ => action(name, self.operands(instruction), span),
        };
        (kind, vec![rung])
    }

    /// A latch, timer, counter or shift register, which acts without power too.
    fn stateful(
        &mut self,
        instruction: &Instruction,
        mut inputs: Vec<Input>,
        netlist: &mut Netlist,
    ) -> (Kind, Vec<Input>) {
        let (name, mut operands) = (instruction.name, self.operands(instruction).into_iter());
        let Some(mut target) = operands.next() else {
            return (self.file.unknown_element(instruction.span, name), inputs);
        };
        if name == "KEEP" {
            return (Kind::Latch(target), inputs);
        }
        // The number of a timer or counter names its flag.
        if let Some(number) = instruction.operands[0].parse::<u32>().ok().filter(|_| name != "SFT") {
            target =
                Expr::name(format!("{}{number}", if name.starts_with('C') { 'C' } else { 'T' }), target.span);
        }
        inputs
            .extend(operands.zip(["SV", "N"]).map(|(operand, pin)| Input::new(pin, [netlist.read(operand)])));
        let mut block = Block::new(Callee::Function {
            name: Expr::name(name, instruction.span),
            result: Name::default(),
        });
        block.stores.push(Store::new("Q", target));
        (Kind::Block(block), inputs)
    }

    pub fn mnemonics(mut self, code: &str) -> Netlist {
        let (mut netlist, mut stack, mut branches) =
            (Netlist::default(), Vec::<Port>::new(), FxHashMap::<&str, Port>::default());
        for line in lines(code).filter(|line| !line.starts_with('\'') && !line.starts_with("//")) {
            let (mut words, span) = (line.split_whitespace(), self.file.span_of(line));
            let instruction = Instruction::new(words.next().unwrap_or_default(), words.collect(), span);
            let rail = netlist.rail(span);
            let mut pop = || stack.pop().unwrap_or(rail.clone());
            let top = match (instruction.name, &instruction.operands[..], instruction.split_test()) {
                ("OUT", [branch], _) if is_branch(branch) => {
                    branches.entry(branch).insert_entry(pop()).get().clone()
                }
                // Like any `LD` it starts a block, and an `ORLD` or a `KEEP` may yet take the one before.
                ("LD", [branch], _) if is_branch(branch) => branches.get(branch).cloned().unwrap_or(rail),
                ("LD", ["P_On"], _) if instruction.edge.is_none() => rail,
                ("ORLD", ..) => netlist.through(Input::unnamed([pop(), pop()].into_iter().rev()), span),
                ("ANDLD", ..) => {
                    let both = Kind::Block(Block::new(Callee::Operator(Operator::Binary(BinaryOp::And))));
                    Port::main(netlist.add(
                        both,
                        span,
                        [pop(), pop()].into_iter().rev().map(|leg| Input::unnamed([leg])),
                    ))
                }
                (_, _, Some((joint, test))) => {
                    let before = if joint == "AND" { pop() } else { rail.clone() };
                    let contact = Port::main(netlist.add(
                        self.contact(&instruction, test),
                        span,
                        [Input::unnamed([before])],
                    ));
                    if joint == "OR" {
                        netlist.through(Input::unnamed([pop(), contact]), span)
                    } else {
                        contact
                    }
                }
                (name, ..) => {
                    let mut powers: Vec<Port> = (0..instruction.inputs()).map(|_| pop()).collect();
                    let power = powers[0].clone();
                    powers.reverse();
                    let (kind, inputs) = self.output(&instruction, powers, &mut netlist);
                    let is_logic = matches!(name, "NOT" | "UP" | "DOWN");
                    let node = netlist.add(kind, span, inputs);
                    if is_logic { Port::main(node) } else { power }
                }
            };
            stack.push(top);
        }
        netlist
    }
}

/// `TR0` to `TR15` keep the power at a branch.
fn is_branch(operand: &str) -> bool {
    operand.strip_prefix("TR").is_some_and(|number| number.parse::<u8>().is_ok())
}

/// An instruction that acts on one rung of power.
fn action(name: &str, operands: Vec<Expr>, span: Span) -> Kind {
    let assign =
        |target: &Expr, value| Kind::Code(vec![Stmt::assign(AssignKind::Plain, target.clone(), value)]);
    // Binary arithmetic comes in one instruction for each size and type. That in BCD, or with a carry, stays a call.
    let symbol = name.trim_end_matches(['L', 'U', 'F', 'D']);
    let is_place = |operand: &Expr| !matches!(operand.kind, ExprKind::Call(_));
    match (name, &operands[..]) {
        ("OUT" | "OUTNOT", [bit]) => {
            Kind::Coil { target: bit.clone(), kind: AssignKind::Coil, negated: name == "OUTNOT", edge: None }
        }
        ("DIFU" | "DIFD", [bit]) => Kind::Coil {
            target: bit.clone(),
            kind: AssignKind::Coil,
            negated: false,
            edge: Some((name == "DIFU", None)),
        },
        ("SET", [bit]) => Kind::coil(bit.clone(), AssignKind::Set),
        ("RSET", [bit]) => Kind::coil(bit.clone(), AssignKind::Reset),
        ("MOV" | "MOVL" | "MOVF", [source, target]) if is_place(target) => assign(target, source.clone()),
        (_, [target]) if matches!(symbol, "++" | "--") && is_place(target) => assign(
            target,
            Expr::binary(
                if symbol == "++" { BinaryOp::Add } else { BinaryOp::Sub },
                target.clone(),
                Expr::int(1, span),
            ),
        ),
        (_, [left, right, target])
            if let Some(operator) =
                Operator::named(symbol).filter(|_| symbol.len() == 1 && is_place(target)) =>
        {
            assign(target, operator.apply(vec![left.clone(), right.clone()], span))
        }
        _ => Kind::Code(vec![Stmt::call(
            Expr::name(name, span),
            operands.into_iter().map(Argument::positional).collect(),
            span,
        )]),
    }
}
