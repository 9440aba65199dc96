//! Statement lists, lowered by following the result of logic and the two accumulators.

use cordon_findings::Span;
use cordon_plc::model::{Argument, AssignKind, BinaryOp, Expr, Name, RungKind, Stmt, StmtKind, UnaryOp};
use cordon_plc::st::Text;
use rustc_hash::FxHashMap;

use super::operand::{Operands, is_indirect, numbered_block};
use super::parts::{is_timer_or_counter, s5_function};
use crate::file::File;
use crate::lower::{Flow, Operator, Power};
use crate::text::{
    blank_comments, cut, find_outside, first_word, is_any, lines, range_in, span_of, split_list, strip_prefix,
};

/// The German mnemonics that differ from the English ones. `SE` differs too, but is English as well.
const GERMAN: &[(&str, &str)] = &[
    ("U", "A"),
    ("UN", "AN"),
    ("U(", "A("),
    ("UN(", "AN("),
    ("UW", "AW"),
    ("UD", "AD"),
    ("SPA", "JU"),
    ("SPB", "JC"),
    ("SPBN", "JCN"),
    ("SPBB", "JCB"),
    ("SPBNB", "JNB"),
    ("SPBI", "JBI"),
    ("SPBIN", "JNBI"),
    ("SPO", "JO"),
    ("SPS", "JOS"),
    ("SPZ", "JZ"),
    ("SPN", "JN"),
    ("SPP", "JP"),
    ("SPM", "JM"),
    ("SPPZ", "JPZ"),
    ("SPMZ", "JMZ"),
    ("SPU", "JUO"),
    ("SPL", "JL"),
    ("BEA", "BEU"),
    ("BEB", "BEC"),
    ("AUF", "OPN"),
    ("SI", "SP"),
    ("SV", "SE"),
    ("SA", "SF"),
    ("ZV", "CU"),
    ("ZR", "CD"),
    ("TAW", "CAW"),
    ("TAD", "CAD"),
];

/// The instructions that turn the first accumulator into a function of itself.
const FUNCTIONS: &[(&str, &str)] = &[
    ("ITD", "INT_TO_DINT"),
    ("DTR", "DINT_TO_REAL"),
    ("RND", "ROUND"),
    ("RND+", "CEIL"),
    ("RND-", "FLOOR"),
    ("BTI", "BCD16_TO_INT"),
    ("ITB", "INT_TO_BCD16"),
    ("BTD", "BCD32_TO_DINT"),
    ("DTB", "DINT_TO_BCD32"),
    ("CAW", "SWAP"),
    ("CAD", "SWAP"),
    ("TRUNC", "TRUNC"),
    ("ABS", "ABS"),
    ("SQR", "SQR"),
    ("SQRT", "SQRT"),
    ("LN", "LN"),
    ("EXP", "EXP"),
    ("SIN", "SIN"),
    ("COS", "COS"),
    ("TAN", "TAN"),
    ("ASIN", "ASIN"),
    ("ACOS", "ACOS"),
    ("ATAN", "ATAN"),
];

const SHIFTS: &[(&str, &str)] = &[
    ("SLW", "SHL"),
    ("SLD", "SHL"),
    ("SRW", "SHR"),
    ("SRD", "SHR"),
    ("SSI", "SHR"),
    ("SSD", "SHR"),
    ("RLD", "ROL"),
    ("RRD", "ROR"),
];

fn look_up(table: &'static [(&str, &str)], key: &str) -> Option<&'static str> {
    table.iter().find(|(known, _)| *known == key).map(|&(_, value)| value)
}

// The registers that keep their values across a jump.
const RESULT: usize = 0;
const ACCU1: usize = 1;
const ACCU2: usize = 2;
const BINARY_RESULT: usize = 3;

/// A string of logic operations.
#[derive(Default)]
struct Chain {
    /// Whether the next operand joins the result, or starts anew.
    open: bool,
    /// What a bare `O` has set aside, to be ORed with the terms after it.
    earlier: Option<Expr>,
}

/// What the processor remembers from one statement to the next.
#[derive(Default)]
pub struct List {
    registers: [Option<Expr>; 4],
    chain: Chain,
    /// For each open bracket: the result and chain before it, and its instruction.
    brackets: Vec<(Option<Expr>, Chain, String)>,
    /// The two values whose relation the condition codes hold.
    compared: Option<(Expr, Expr)>,
    /// Where the registers are kept on the way to each label.
    labels: FxHashMap<Name, [Expr; 4]>,
    /// The selector of a jump list, and the number of its next entry.
    jump_list: Option<(Expr, i128)>,
    master_control: Vec<Expr>,
    operands: Operands,
    german: bool,
}

impl List {
    /// Lowers source text in which `NETWORK` starts each network.
    pub fn networks(mut self, text: &Text, file: &mut File, flow: &mut Flow) {
        let raw = text.as_str();
        let starts = lines(raw)
            .filter(|line| is_any(first_word(line), &["NETWORK"]))
            .map(|line| range_in(raw, line).start);
        let bounds: Vec<usize> = [0].into_iter().chain(starts).chain([raw.len()]).collect();
        self.german = lines(raw)
            .any(|line| line.split_whitespace().next().is_some_and(|word| look_up(GERMAN, word).is_some()));
        let mut number = 0;
        for code in
            bounds.windows(2).map(|bounds| raw[bounds[0]..bounds[1]].trim()).filter(|code| !code.is_empty())
        {
            self.network(&cut(text, code), file, flow);
            let title =
                lines(code).find_map(|line| strip_prefix(line, "TITLE")?.trim_start().strip_prefix('='));
            number += 1;
            flow.end_rung(RungKind::Network, number, title, span_of(text, code));
        }
    }

    pub fn network(&mut self, text: &Text, file: &mut File, flow: &mut Flow) {
        let (code, comments) = blank_comments(text.as_str());
        file.comments(comments.into_iter().map(|range| text.span(range)));
        let mut rest = code.trim_start();
        while !rest.is_empty() {
            let word = first_word(rest);
            let span = |part| text.span(range_in(&code, part));
            if let Some(after) = rest[word.len()..]
                .trim_start_matches([' ', '\t'])
                .strip_prefix(':')
                .filter(|_| !word.is_empty())
            {
                Run { list: self, file, flow, span: span(word) }.label(word);
                rest = after.trim_start();
                continue;
            }
            let end = match word {
                _ if is_any(word, &["CALL"]) => end_of_call(rest),
                _ if is_any(word, &["TITLE"]) => rest.find(['\n', '\r']),
                _ if is_any(word, &["L"]) && lines(rest).next().is_some_and(|line| line.contains('\'')) => {
                    find_outside(rest, b";\n\r")
                }
                _ => rest.find([';', '\n', '\r']),
            };
            let (statement, after) = rest.split_at(end.unwrap_or(rest.len()));
            if !statement.is_empty() && !is_any(word, &["NETWORK", "TITLE"]) {
                Run { list: self, file, flow, span: span(statement.trim_end()) }
                    .statement(statement.trim_end());
            }
            rest = after.trim_start_matches(';').trim_start();
        }
    }
}

/// The parameters of a call run over several lines, and may come after a pragma.
fn end_of_call(text: &str) -> Option<usize> {
    let end = find_outside(text, b";\n\r")?;
    let next = text[end..].trim_start();
    if next.starts_with(['(', '{']) {
        end_of_call(next).map(|more| text.len() - next.len() + more)
    } else {
        Some(end)
    }
}

/// One statement being lowered.
struct Run<'a, 'f> {
    list: &'a mut List,
    file: &'a mut File<'f>,
    flow: &'a mut Flow,
    span: Span,
}

impl Run<'_, '_> {
    fn get(&self, register: usize) -> Expr {
        self.list.registers[register].clone().unwrap_or_else(|| Expr::unknown("register", self.span))
    }

    fn set(&mut self, register: usize, value: Expr) {
        self.list.registers[register] = Some(self.flow.hold(value));
    }

    fn operand(&mut self, text: &str) -> Expr {
        let relation = text.strip_suffix('0').and_then(|symbol| Operator::named(&symbol.replace("==", "=")));
        match relation {
            Some(relation) if relation.is_comparison() => self.condition_code(relation),
            _ if is_any(text, &["BR", "BIE"]) => self.get(BINARY_RESULT),
            _ => self.list.operands.read(text, self.span, self.file, self.flow),
        }
    }

    fn condition_code(&self, relation: Operator) -> Expr {
        let compared = self.list.compared.clone();
        compared.map_or_else(
            || Expr::unknown("status", self.span),
            |(left, right)| relation.apply(vec![left, right], self.span),
        )
    }

    fn function(&self, name: &str, operands: Vec<Expr>) -> Expr {
        Expr::call(
            Expr::name(name, self.span),
            operands.into_iter().map(Argument::positional).collect(),
            self.span,
        )
    }

    /// The result of logic, with all that was set aside.
    fn result(&mut self) -> Expr {
        if let Some(earlier) = self.list.chain.earlier.take() {
            let all = if self.list.chain.open { earlier.or(self.get(RESULT)) } else { earlier };
            self.set(RESULT, all);
            self.list.chain.open = true;
        }
        self.get(RESULT)
    }

    /// The result of logic, for an instruction that ends the chain.
    fn consume(&mut self) -> Expr {
        let result = self.result();
        self.list.chain.open = false;
        result
    }

    fn replace_result(&mut self, value: Expr, open: bool) {
        self.set(RESULT, value);
        self.list.chain = Chain { open, earlier: None };
    }

    /// `A`, `AN`, `O`, `ON`, `X` or `XN`.
    fn combine(&mut self, name: &str, operand: Expr) {
        let operand = if name.ends_with('N') { operand.negated() } else { operand };
        let op = match &name[..1] {
            "A" => BinaryOp::And,
            "O" => BinaryOp::Or,
            _ => BinaryOp::Xor,
        };
        let before = if op == BinaryOp::And { self.get(RESULT) } else { self.result() };
        self.set(RESULT, if self.list.chain.open { Expr::binary(op, before, operand) } else { operand });
        self.list.chain.open = true;
    }

    /// Leaves the registers where the code at a label will find them.
    fn carry(&mut self, label: &str) -> [Expr; 4] {
        let places = self
            .list
            .labels
            .entry(label.into())
            .or_insert_with(|| std::array::from_fn(|_| self.flow.register(self.span)))
            .clone();
        for (register, place) in places.iter().enumerate() {
            self.flow.assign(place.clone(), self.get(register));
        }
        places
    }

    fn label(&mut self, label: &str) {
        self.result();
        let places = self.carry(label);
        self.flow.label(label.into(), self.span);
        self.list.registers = places.map(|place| Some(self.flow.hold_implied(place)));
        (self.list.compared, self.list.jump_list, self.list.operands.opened) = (None, None, None);
    }

    fn jump(&mut self, condition: Option<Expr>, label: &str) {
        self.carry(label);
        self.when(condition, StmtKind::Jump(label.into()));
    }

    fn when(&mut self, condition: Option<Expr>, statement: StmtKind) {
        let power = condition.map_or(Power::RAIL, |condition| self.flow.source(condition));
        self.flow.leave(power, statement, self.span);
    }

    fn write(&mut self, kind: AssignKind, operand: &str, mut value: Expr) {
        for enabled in self.list.master_control.clone() {
            let zero = Expr::int(0, self.span);
            value = if kind == AssignKind::Plain {
                self.function("SEL", vec![enabled, zero, value])
            } else {
                enabled.and(value)
            };
        }
        let target = self.operand(operand);
        if is_indirect(operand) || matches!(target.kind, cordon_plc::model::ExprKind::Unknown(_)) {
            return self
                .flow
                .push(Stmt::new(StmtKind::Expr(self.function("POKE", vec![target, value])), self.span));
        }
        self.flow.push(Stmt::assign(kind, target, value));
    }

    fn statement(&mut self, statement: &str) {
        let ends_word = |letter: char| letter.is_whitespace() || matches!(letter, '#' | '"' | '%');
        let (word, operand) = statement.split_at(statement.find(ends_word).unwrap_or(statement.len()));
        if !word.bytes().all(|byte| byte.is_ascii_graphic()) {
            return self.flow.push(self.file.lost(self.span, "expected an instruction"));
        }
        let (mut name, mut operand) = (word.to_ascii_uppercase(), operand.trim());
        if operand == "(" {
            (name, operand) = (name + "(", "");
        }
        let english = look_up(GERMAN, &name).or((self.list.german && name == "SE").then_some("SD"));
        let name = english.unwrap_or(&name);
        let kinds = [Self::logic, Self::transfer, Self::arithmetic, Self::control];
        if kinds.into_iter().find_map(|lower| lower(self, name, operand)).is_none() {
            let operands = split_list(operand).into_iter();
            let operands = operands
                .map(|text| self.list.operands.read_loosely(text, self.span, self.file, self.flow))
                .collect();
            self.flow.push(Stmt::new(StmtKind::Expr(self.function(word, operands)), self.span));
            // Those that load an address register leave the accumulators and the condition codes alone.
            if !matches!(name, "LAR1" | "LAR2" | "+AR1" | "+AR2" | "CAR" | "TAR" | "FR") {
                (self.list.registers[ACCU1], self.list.compared) = (None, None);
            }
        }
    }

    fn logic(&mut self, name: &str, operand: &str) -> Option<()> {
        let span = self.span;
        match name {
            "O" if operand.is_empty() => self.list.chain.earlier = Some(self.consume()),
            "A" | "AN" | "O" | "ON" | "X" | "XN" => {
                let operand = self.operand(operand);
                self.combine(name, operand);
            }
            "A(" | "AN(" | "O(" | "ON(" | "X(" | "XN(" => {
                let outer = (
                    self.list.registers[RESULT].clone(),
                    std::mem::take(&mut self.list.chain),
                    name.replace('(', ""),
                );
                self.list.brackets.push(outer);
            }
            ")" => {
                let inner = self.result();
                let Some((result, chain, name)) = self.list.brackets.pop() else {
                    self.file.gap(span, "a bracket is closed that was never opened");
                    return Some(());
                };
                (self.list.registers[RESULT], self.list.chain) = (result, chain);
                self.combine(&name, inner);
            }
            "=" | "S" | "R" => {
                let kind = match name {
                    "=" => AssignKind::Coil,
                    "S" => AssignKind::Set,
                    _ => AssignKind::Reset,
                };
                let result = self.consume();
                self.write(kind, operand, result);
            }
            "NOT" => {
                let result = self.result();
                self.set(RESULT, result.negated());
            }
            "SET" | "CLR" => self.replace_result(Expr::bool(name == "SET", span), false),
            "SAVE" => self.list.registers[BINARY_RESULT] = Some(self.result()),
            "FP" | "FN" => {
                let edge = Expr::edge(name == "FP", self.result(), Some(self.operand(operand)), span);
                self.replace_result(edge, true);
            }
            "MCR(" => {
                let enabled = self.consume();
                self.list.master_control.push(enabled);
            }
            ")MCR" => drop(self.list.master_control.pop()),
            "SP" | "SE" | "SD" | "SS" | "SF" | "CU" | "CD" => {
                let (result, block) = (self.consume(), self.operand(operand));
                let arguments = match name {
                    "CU" | "CD" => vec![Argument::input("C_NO", block), Argument::input(name, result)],
                    _ => vec![
                        Argument::input("T_NO", block),
                        Argument::input("S", result),
                        Argument::input("TV", self.get(ACCU1)),
                    ],
                };
                self.flow.push(Stmt::call(Expr::name(s5_function(name)?, span), arguments, span));
            }
            _ => return None,
        }
        Some(())
    }

    /// The instructions that change the accumulators and leave the condition codes.
    fn transfer(&mut self, name: &str, operand: &str) -> Option<()> {
        let (first, second) = (self.get(ACCU1), self.get(ACCU2));
        match name {
            "L" | "LC" => {
                let value = self.operand(operand);
                self.list.registers.swap(ACCU1, ACCU2);
                self.set(ACCU1, value);
            }
            "TAR1" | "TAR2" if operand.is_empty() => {
                self.list.registers[ACCU2] = self.list.registers[ACCU1].take()
            }
            "T" if is_any(operand, &["STW"]) => {
                (self.list.registers[RESULT], self.list.registers[BINARY_RESULT]) = (None, None);
                self.list.compared = None;
            }
            "T" => self.write(AssignKind::Plain, operand, first),
            "TAK" => self.list.registers.swap(ACCU1, ACCU2),
            "PUSH" => self.set(ACCU2, first),
            "POP" => self.set(ACCU1, second),
            "+" | "INC" | "DEC" => {
                let op = if name == "DEC" { BinaryOp::Sub } else { BinaryOp::Add };
                let sum = Expr::binary(op, first, self.operand(operand));
                self.set(ACCU1, sum);
            }
            _ => return None,
        }
        Some(())
    }

    fn arithmetic(&mut self, name: &str, operand: &str) -> Option<()> {
        let (span, first, second) = (self.span, self.get(ACCU1), self.get(ACCU2));
        let typed =
            name.strip_suffix(['I', 'D', 'R']).filter(|symbol| !symbol.starts_with(char::is_alphabetic));
        let operator = typed.and_then(|symbol| Operator::named(&symbol.replace("==", "=")));
        // Word logic and shifts take a constant, or else the second accumulator.
        let mut other = || if operand.is_empty() { second.clone() } else { self.operand(operand) };
        let value = match name {
            "MOD" => Expr::binary(BinaryOp::Mod, second, first),
            "AW" | "AD" => other().and(first),
            "OW" | "OD" => other().or(first),
            "XOW" | "XOD" => Expr::binary(BinaryOp::Xor, other(), first),
            "INVI" | "INVD" => first.negated(),
            "NEGI" | "NEGD" | "NEGR" => Operator::Unary(UnaryOp::Negate).apply(vec![first], span),
            _ if let Some(shift) = look_up(SHIFTS, name) => {
                let count = other();
                self.function(shift, vec![first, count])
            }
            _ if let Some(function) = look_up(FUNCTIONS, name) => self.function(function, vec![first]),
            _ if operator?.is_comparison() => {
                self.list.compared = Some((second, first));
                self.replace_result(self.condition_code(operator?), true);
                return Some(());
            }
            _ => operator?.apply(vec![second, first], span),
        };
        self.set(ACCU1, value);
        self.list.compared = Some((self.get(ACCU1), Expr::int(0, span)));
        Some(())
    }

    fn control(&mut self, name: &str, operand: &str) -> Option<()> {
        const RELATIONS: &[(&str, &str)] =
            &[("JZ", "="), ("JN", "<>"), ("JP", ">"), ("JM", "<"), ("JPZ", ">="), ("JMZ", "<=")];
        let span = self.span;
        match name {
            "JU" => {
                let entry = self.list.jump_list.as_mut().map(|(selector, next)| {
                    *next += 1;
                    Expr::binary(BinaryOp::Eq, selector.clone(), Expr::int(*next - 1, span))
                });
                self.jump(entry, operand);
            }
            "JL" => self.list.jump_list = Some((self.get(ACCU1), 0)),
            "JC" | "JCN" | "JCB" | "JNB" | "BEC" | "CC" => {
                let result = self.consume();
                if name.ends_with('B') {
                    self.set(BINARY_RESULT, result.clone());
                }
                self.set(RESULT, Expr::bool(true, span));
                let condition = if name.contains('N') { result.negated() } else { result };
                match name {
                    "CC" => self.call(Some(condition), operand),
                    "BEC" => self.when(Some(condition), StmtKind::Return),
                    _ => self.jump(Some(condition), operand),
                }
            }
            "JBI" => self.jump(Some(self.get(BINARY_RESULT)), operand),
            "JNBI" => self.jump(Some(self.get(BINARY_RESULT).negated()), operand),
            "JO" | "JOS" | "JUO" => self.jump(Some(Expr::unknown("status", span)), operand),
            "LOOP" => {
                self.set(ACCU1, Expr::binary(BinaryOp::Sub, self.get(ACCU1), Expr::int(1, span)));
                self.jump(Some(Expr::binary(BinaryOp::Ne, self.get(ACCU1), Expr::int(0, span))), operand);
            }
            "BE" | "BEU" => self.when(None, StmtKind::Return),
            "CALL" | "UC" => self.call(None, operand),
            "OPN" => {
                self.list.operands.opened =
                    numbered_block(operand).filter(|_| strip_prefix(operand, "DI").is_none())
            }
            "NOP" | "BLD" | "MCRA" | "MCRD" => {}
            _ => self.jump(Some(self.condition_code(Operator::named(look_up(RELATIONS, name)?)?)), operand),
        }
        Some(())
    }

    /// `FB 1, DB 1 (a := MW 2)`, `"Valve" (...)` or `#instance (...)`.
    fn call(&mut self, condition: Option<Expr>, text: &str) {
        let (head, list) = text.split_at(find_outside(text, b"(").unwrap_or(text.len()));
        let names = split_list(head.split('{').next().unwrap_or(head));
        let mut callee = self.operand(names.last().unwrap_or(&""));
        if let [block, _] = names[..]
            && is_timer_or_counter(block)
        {
            callee = callee.member(block);
        }
        let list = list.trim().strip_prefix('(').and_then(|list| list.strip_suffix(')')).unwrap_or_default();
        let mut arguments = Vec::new();
        for argument in split_list(list).into_iter().filter(|argument| !argument.is_empty()) {
            let (name, value) =
                argument.split_once(":=").or(argument.split_once("=>")).unwrap_or(("", argument));
            let (name, value) = (name.trim().trim_matches('"'), value.trim());
            if !value.is_empty() {
                let is_output = argument.contains("=>") || is_any(name, &["RET_VAL"]);
                let value = self.operand(value);
                arguments.push(if is_output {
                    Argument::output(name, value)
                } else {
                    Argument::input(name, value)
                });
            }
        }
        self.when(condition, StmtKind::Expr(Expr::call(callee, arguments, self.span)));
        (self.list.registers, self.list.chain, self.list.compared) = Default::default();
    }
}
