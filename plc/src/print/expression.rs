//! Expressions, names and literals.

use super::{Printer, list};
use crate::model::{
    Argument, BinaryOp, Dialect, Direction, Edge, Expr, ExprKind, Literal, Name, Scope, UnaryOp,
};

const SECOND: i64 = 1_000_000_000;
const DAY: i64 = 86_400;

/// Binds tighter than any operator.
const OPERAND: u8 = u8::MAX;

impl Printer {
    /// Only Siemens has names that need quotes.
    pub(super) fn name(&self, name: &Name) -> String {
        let is_plain = |letter: char| letter.is_alphanumeric() || matches!(letter, '_' | ':' | '%' | '$');
        let needs_quotes = !name.chars().all(is_plain)
            || (self.dialect == Dialect::Siemens && name.starts_with(char::is_numeric));
        if needs_quotes { format!("\"{name}\"") } else { name.to_string() }
    }

    fn scoped(&self, name: &Name, scope: Scope) -> String {
        match (self.dialect, scope) {
            (Dialect::Siemens, Scope::Local) => format!("#{}", self.name(name)),
            (Dialect::Siemens, Scope::Global) if !name.starts_with('%') => format!("\"{name}\""),
            (Dialect::Rockwell, Scope::Global) => format!("\\{name}"),
            (_, Scope::Global) if !self.brief && !name.starts_with('%') && self.dialect != Dialect::Iec => {
                format!(".{name}")
            }
            _ => self.name(name),
        }
    }

    /// An operand, in parentheses if it binds less tightly than `floor`.
    fn operand(&mut self, expr: &Expr, floor: u8) -> String {
        let binds = match &expr.kind {
            ExprKind::Binary(op, ..) => op.precedence(),
            ExprKind::Assign(..) => 0,
            ExprKind::Unary(..) | ExprKind::Literal(Literal::Int(..0)) => BinaryOp::Pow.precedence() - 1,
            _ => OPERAND,
        };
        if binds < floor { format!("({})", self.expr(expr)) } else { self.expr(expr) }
    }

    pub(super) fn expr(&mut self, expr: &Expr) -> String {
        match &expr.kind {
            ExprKind::Literal(value) => literal(value),
            ExprKind::Typed(ty, value) => format!("{ty}#{}", self.expr(value)),
            ExprKind::Name(name, scope) => self.scoped(name, *scope),
            ExprKind::Temp(number) => {
                self.temps.insert(*number);
                format!("_t{}", number + 1)
            }
            ExprKind::Address(address) => address.to_string(),
            ExprKind::Member(base, name) => format!("{}.{}", self.operand(base, OPERAND), self.name(name)),
            ExprKind::Index(base, indexes) => {
                format!("{}[{}]", self.operand(base, OPERAND), list(indexes, |it| self.expr(it)))
            }
            ExprKind::Bit(base, bit) => match (self.operand(base, OPERAND), &bit.kind) {
                (base, ExprKind::Literal(Literal::Int(bit))) => format!("{base}.{bit}"),
                (base, _) => format!("{base}.[{}]", self.expr(bit)),
            },
            ExprKind::Deref(pointer) => format!("{}^", self.operand(pointer, OPERAND)),
            ExprKind::Unary(UnaryOp::Not, inner) => format!("NOT {}", self.operand(inner, OPERAND)),
            ExprKind::Unary(UnaryOp::Negate, inner) => format!("-{}", self.operand(inner, OPERAND)),
            ExprKind::Binary(op, left, right) => {
                format!("{} {} {}", self.side(*op, left, 0), op.symbol(), self.side(*op, right, 1))
            }
            ExprKind::Paren(inner) => format!("({})", self.expr(inner)),
            ExprKind::Call(call) => {
                format!("{}({})", self.expr(&call.callee), list(&call.arguments, |it| self.argument(it)))
            }
            ExprKind::Edge(edge) => self.edge(edge),
            ExprKind::Assign(target, value) => format!("{} := {}", self.expr(target), self.expr(value)),
            ExprKind::Array(values) => {
                let element = |(count, value): &(Option<Expr>, Expr)| match count {
                    Some(count) if matches!(value.kind, ExprKind::Paren(_)) => {
                        self.expr(count) + &self.expr(value)
                    }
                    Some(count) => format!("{}({})", self.expr(count), self.expr(value)),
                    None => self.expr(value),
                };
                format!("[{}]", list(values, element))
            }
            ExprKind::Struct(fields) => format!(
                "({})",
                list(fields, |(name, value)| format!("{} := {}", self.name(name), self.expr(value)))
            ),
            ExprKind::Unknown(text) if self.brief || text.is("?") => text.to_string(),
            ExprKind::Unknown(text) => format!("? (* {} *)", text.replace('*', "x")),
        }
    }

    /// An operand of a binary operator. `AND` within `OR` gets parentheses that it does not need, as a reader does.
    fn side(&mut self, op: BinaryOp, side: &Expr, extra: u8) -> String {
        let is_mixed = op == BinaryOp::Or && matches!(side.kind, ExprKind::Binary(BinaryOp::And, ..));
        let is_unary = op != BinaryOp::Pow && matches!(side.kind, ExprKind::Unary(..) | ExprKind::Literal(_));
        let floor = if is_mixed && !self.brief { OPERAND } else { op.precedence() + extra };
        self.operand(side, if is_unary { 0 } else { floor })
    }

    fn argument(&mut self, Argument { name, direction, value }: &Argument) -> String {
        let Some(name) = name.as_ref().filter(|name| !name.is_empty()).map(|name| self.name(name)) else {
            return self.expr(value);
        };
        match (direction, &value.kind) {
            (Direction::In, _) => format!("{name} := {}", self.expr(value)),
            (Direction::Out, ExprKind::Unary(UnaryOp::Not, target)) => {
                format!("NOT {name} => {}", self.expr(target))
            }
            (Direction::Out, _) => format!("{name} => {}", self.expr(value)),
        }
    }

    fn edge(&mut self, edge: &Edge) -> String {
        let (function, signal) = (if edge.rising { "RISING" } else { "FALLING" }, self.expr(&edge.signal));
        match &edge.memory {
            _ if self.brief => format!("{function}({signal})"),
            Some(memory) => format!("_{function}({signal}, {})", self.expr(memory)),
            None => {
                self.edges += 1;
                format!("_{function}({signal}, _edge{})", self.edges)
            }
        }
    }
}

fn literal(literal: &Literal) -> String {
    match *literal {
        Literal::Bool(value) => if value { "TRUE" } else { "FALSE" }.to_owned(),
        Literal::Int(value) => value.to_string(),
        Literal::Real(value) => format!("{value:?}"),
        Literal::String(ref text) => format!("'{}'", text.chars().map(escaped).collect::<String>()),
        Literal::Duration(time) => duration(time),
        Literal::TimeOfDay(time) => {
            let fraction = format!(".{:09}", time % SECOND);
            format!("TOD#{}{}", clock(time / SECOND), fraction.trim_end_matches('0').trim_end_matches('.'))
        }
        Literal::Date(time) => format!("D#{}", date(time)),
        Literal::DateTime(time) => format!("DT#{}-{}", date(time), clock(time.rem_euclid(DAY))),
    }
}

fn escaped(letter: char) -> String {
    match letter {
        '$' | '\'' => format!("${letter}"),
        _ if letter.is_ascii_control() => format!("${:02X}", u32::from(letter)),
        _ => letter.to_string(),
    }
}

fn duration(time: i64) -> String {
    const UNITS: [(&str, i64); 7] = [
        ("d", DAY * SECOND),
        ("h", 3600 * SECOND),
        ("m", 60 * SECOND),
        ("s", SECOND),
        ("ms", 1_000_000),
        ("us", 1000),
        ("ns", 1),
    ];
    let (mut left, mut parts) = (time.saturating_abs(), String::new());
    for (unit, size) in UNITS {
        if left >= size {
            parts += &format!("{}{unit}", left / size);
        }
        left %= size;
    }
    let prefix = if time % 1_000_000 == 0 { "T" } else { "LTIME" };
    format!("{prefix}#{}{}", if time < 0 { "-" } else { "" }, if parts.is_empty() { "0s" } else { &parts })
}

fn clock(seconds: i64) -> String {
    format!("{:02}:{:02}:{:02}", seconds / 3600, seconds / 60 % 60, seconds % 60)
}

/// The civil date of a time in seconds since 1970, by counting in years that start in March.
fn date(time: i64) -> String {
    let days = time.div_euclid(DAY) + 719_468;
    let (era, day) = (days.div_euclid(146_097), days.rem_euclid(146_097));
    let year = (day - day / 1460 + day / 36_524 - day / 146_096) / 365;
    let day = day - (365 * year + year / 4 - year / 100);
    let month = (5 * day + 2) / 153;
    format!(
        "{}-{:02}-{:02}",
        era * 400 + year + month / 10,
        (month + 2) % 12 + 1,
        day - (153 * month + 2) / 5 + 1
    )
}
