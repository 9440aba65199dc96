//! What each ladder instruction does, on a true rung and on a false one.

use cordon_findings::Span;
use cordon_plc::model::{
    Argument, AssignKind, BinaryOp, Direction, Expr, ExprKind, Literal, Name, Stmt, StmtKind,
};

use super::Context;
use crate::lower::{Flow, Operator, Power};

/// These do nothing on a false rung.
const PLAIN: &[&str] = &[
    "COP", "CPS", "FLL", "GSV", "SSV", "RES", "MSG", "JSR", "JXR", "FOR", "BTD", "EVENT", "UID", "UIE",
    "IOT", "SFR", "SFP", "EOT",
];

/// These do nothing on a false rung, and write their last operand.
const WRITE_LAST: &[&str] = &[
    "CONCAT", "DELETE", "INSERT", "MID", "FIND", "UPPER", "LOWER", "DTOS", "RTOS", "STOD", "STOR", "SIZE",
    "SWPB",
];

pub struct Instruction<'a> {
    pub name: &'a str,
    pub operands: Vec<Expr>,
    pub span: Span,
    pub power: Power,
}

/// The operator of an instruction, by its old or its new name.
pub fn operator(name: &str) -> Option<Operator> {
    Operator::named(match name {
        "MOV" => "MOVE",
        "EQU" => "EQ",
        "NEQ" => "NE",
        "GRT" => "GT",
        "GEQ" => "GE",
        "LES" => "LT",
        "LEQ" => "LE",
        "XPY" => "EXPT",
        "BAND" | "BOR" | "BXOR" | "BNOT" => &name[1..],
        _ if name.contains('_') => return None,
        _ => name,
    })
}

/// The ST name of an instruction that computes a function of one operand.
pub fn function(name: &str) -> Option<&str> {
    Some(match name {
        "SQR" => "SQRT",
        "ASN" => "ASIN",
        "ACS" => "ACOS",
        "ATN" => "ATAN",
        "TRN" => "TRUNC",
        "TOD" => "TO_BCD",
        "FRD" => "BCD_TO",
        "ABS" | "SQRT" | "SIN" | "COS" | "TAN" | "ASIN" | "ACOS" | "ATAN" | "LN" | "LOG" | "DEG" | "RAD" => {
            name
        }
        "TRUNC" | "TO_BCD" | "BCD_TO" => name,
        _ => return None,
    })
}

fn number(expr: &Expr) -> Option<f64> {
    match expr.kind {
        ExprKind::Literal(Literal::Int(value)) => Some(value as f64),
        ExprKind::Literal(Literal::Real(value)) => Some(value),
        _ => None,
    }
}

/// With the low limit above the high one, `LIM` is true outside them.
fn within(low: &Expr, test: &Expr, high: &Expr) -> Expr {
    let compare = |op, left: &Expr, right: &Expr| Expr::binary(op, left.clone(), right.clone());
    let (above, below) = (compare(BinaryOp::Ge, test, low), compare(BinaryOp::Le, test, high));
    match number(low).zip(number(high)) {
        Some((low, high)) if low <= high => above.and(below),
        Some(_) => above.or(below),
        None => above.clone().and(below.clone()).or(compare(BinaryOp::Gt, low, high).and(above.or(below))),
    }
}

impl Instruction<'_> {
    /// Returns the power after it.
    pub fn lower(self, context: &mut Context, flow: &mut Flow) -> Power {
        let Self { span, power, .. } = self;
        if let Some(&sets_enable) = context.instructions.get(&Name::new(self.name)) {
            let enabled =
                self.operands.first().filter(|_| sets_enable).map(|tag| tag.clone().member("EnableOut"));
            self.call_with_rung(flow);
            return enabled.map_or(power, |enabled| flow.series_implied(Power::RAIL, enabled));
        }
        let name = self.name.to_ascii_uppercase();
        if let Some(condition) = self.condition(&name) {
            return flow.series(power, condition);
        }
        if let Some((target, value)) = self.computation(&name) {
            flow.when(power, vec![Stmt::assign(AssignKind::Plain, target.clone(), value)], span);
            return power;
        }
        match (name.as_str(), self.operands.as_slice()) {
            ("NOP", _) => drop(flow.condition(power)),
            ("OTE", [bit]) => flow.coil(power, AssignKind::Coil, bit.clone()),
            ("OTL", [bit]) => flow.coil(power, AssignKind::Set, bit.clone()),
            ("OTU", [bit]) => flow.coil(power, AssignKind::Reset, bit.clone()),
            ("ONS", [storage]) => return flow.edge(power, true, Some(storage.clone()), span),
            ("OSR" | "OSF", [storage, output]) => {
                let pulse = flow.edge(power, name == "OSR", Some(storage.clone()), span);
                flow.coil(pulse, AssignKind::Coil, output.clone());
            }
            ("LBL", [Expr { kind: ExprKind::Name(label, _), .. }]) => flow.label(label.clone(), span),
            ("JMP", [Expr { kind: ExprKind::Name(label, _), .. }]) => {
                flow.leave(power, StmtKind::Jump(label.clone()), span)
            }
            // `BRK` goes back to the `FOR` that called the routine.
            ("TND" | "BRK", _) | ("RET", []) => flow.leave(power, StmtKind::Return, span),
            ("RET", _) => {
                flow.when(power, vec![self.call(usize::MAX, None), Stmt::new(StmtKind::Return, span)], span)
            }
            ("SBR", []) => {}
            ("SBR", _) => flow.push(self.call(0, None)),
            ("TON" | "TOF" | "RTO" | "CTU" | "CTD", [tag, rest @ ..]) => {
                if let (ExprKind::Name(tag, _), Some(preset)) =
                    (&tag.kind, rest.first().filter(|it| number(it).is_some()))
                {
                    context.presets.insert(tag.clone(), preset.clone());
                }
                Instruction { operands: vec![tag.clone()], ..self }.call_with_rung(flow);
            }
            ("JSR", [_, count, ..]) => {
                let inputs = number(count).map_or(usize::MAX, |count| (count as usize).saturating_add(2));
                flow.when(power, vec![self.call(inputs, None)], span);
            }
            (name, [_, .., _]) if WRITE_LAST.contains(&name) => {
                let last = self.operands.len() - 1;
                flow.when(power, vec![self.call(last, None)], span);
            }
            (name, _) if PLAIN.contains(&name) => flow.when(power, vec![self.call(usize::MAX, None)], span),
            _ => self.call_with_rung(flow),
        }
        power
    }

    /// What an input instruction tests.
    fn condition(&self, name: &str) -> Option<Expr> {
        let masked = |value: &Expr, mask: &Expr| value.clone().and(mask.clone());
        Some(match (name, self.operands.as_slice()) {
            ("XIC" | "CMP", [condition]) => condition.clone(),
            ("XIO", [bit]) => bit.clone().negated(),
            ("AFI", _) => Expr::bool(false, self.span),
            ("LIM" | "LIMIT", [low, test, high]) => within(low, test, high),
            ("MEQ", [source, mask, other]) => {
                Expr::binary(BinaryOp::Eq, masked(source, mask), masked(other, mask))
            }
            ("SQI" | "DTR" | "ISINF" | "ISNAN", operands) => self.apply(self.name, operands),
            (_, [_, _]) => {
                operator(name).filter(|it| it.is_comparison())?.apply(self.operands.clone(), self.span)
            }
            _ => return None,
        })
    }

    /// What an instruction that only computes a value writes, and the value.
    fn computation(&self, name: &str) -> Option<(&Expr, Expr)> {
        Some(match (name, self.operands.as_slice()) {
            ("CPT", [target, value]) => (target, value.clone()),
            ("CLR", [target]) => (target, Expr::int(0, self.span)),
            ("MVM", [source, mask, target]) => {
                (target, target.clone().and(mask.clone().negated()).or(source.clone().and(mask.clone())))
            }
            (_, [source, target]) if let Some(name) = function(name) => {
                (target, self.apply(name, std::slice::from_ref(source)))
            }
            (_, [sources @ .., target]) => {
                let operator = operator(name)?;
                let wanted = if matches!(operator, Operator::Binary(_)) { 2 } else { 1 };
                (sources.len() == wanted).then(|| (target, operator.apply(sources.to_vec(), self.span)))?
            }
            _ => return None,
        })
    }

    fn apply(&self, function: &str, operands: &[Expr]) -> Expr {
        let arguments = operands.iter().cloned().map(Argument::positional).collect();
        Expr::call(Expr::name(function, self.span), arguments, self.span)
    }

    /// A call that is known to write the operands after its first `inputs`.
    fn call(self, inputs: usize, rung: Option<Expr>) -> Stmt {
        let argument = |(index, value): (usize, Expr)| {
            let is_mode = matches!(&value.kind, ExprKind::Name(word, _) if word.is_any(&["ALL", "INC"]));
            let is_mode = is_mode && matches!(self.name, "FSC" | "FAL");
            let value = if is_mode { Expr::unknown("mode", value.span) } else { value };
            let direction = if index < inputs { Direction::In } else { Direction::Out };
            Argument { name: None, direction, value }
        };
        let rung = rung.map(|rung| Argument::input("EnableIn", rung));
        let arguments = self.operands.into_iter().enumerate().map(argument).chain(rung).collect();
        Stmt::call(Expr::name(self.name, self.span), arguments, self.span)
    }

    fn call_with_rung(self, flow: &mut Flow) {
        let rung = flow.value(self.power, self.span);
        flow.push(self.call(usize::MAX, Some(rung)));
    }
}
