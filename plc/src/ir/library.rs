//! What is known of the standard and vendor libraries.

use std::sync::LazyLock;

use cordon_findings::SourceId;

use super::{Mode, Ty};
use crate::model::{BinaryOp, Dialect, Name, Unit};
use crate::st::{self, Text};

/// The source of the spans in the standard blocks. No finding may point at it.
pub(super) const SOURCE: SourceId = SourceId(u32::MAX);

/// The type of a chart's steps.
pub(super) const STEP: &str = "__STEP";

/// The standard blocks, which are written in ST so that every analysis reads them as it does other code.
pub(super) fn standard(dialect: Dialect) -> &'static Unit {
    const IEC: &str = include_str!("library/iec.st");
    const LOGIX: &str = include_str!("library/logix.st");
    const CHART: &str = include_str!("library/chart.st");
    fn parse(parts: [&str; 2]) -> Unit {
        let parsed = st::parse_file(&Text::verbatim(&parts.concat(), SOURCE, 0), Dialect::Iec);
        debug_assert_eq!(parsed.errors, []);
        parsed.value
    }
    static FOR_IEC: LazyLock<Unit> = LazyLock::new(|| parse([IEC, CHART]));
    static FOR_LOGIX: LazyLock<Unit> = LazyLock::new(|| parse([LOGIX, CHART]));
    if dialect == Dialect::Rockwell { &FOR_LOGIX } else { &FOR_IEC }
}

/// The standard block behind a typed variant such as `TON_TIME` or `CTU_INT`.
pub(super) fn standard_name(name: &Name) -> Option<Name> {
    let (block, ty) = name.split_once('_')?;
    let known = Name::new(block).is_any(&["TON", "TOF", "TP"]) && ty.eq_ignore_ascii_case("TIME")
        || Name::new(block).is_any(&["CTU", "CTD", "CTUD"]) && ty.eq_ignore_ascii_case("INT");
    known.then(|| Name::new(block))
}

/// Whether a type is a vendor's variant of a standard timer or counter, such as `LTON` or `CTU_DINT`.
pub fn is_standard_variant(name: &str) -> bool {
    let block = Name::new(name.split('_').next().unwrap_or(name));
    block.is_any(&["TON", "TOF", "TP", "TONR", "LTON", "LTOF", "LTP", "CTU", "CTD", "CTUD", "IEC"])
}

/// The other spellings of the standard blocks' parameters.
pub(super) fn standard_parameter(name: &Name) -> Option<Name> {
    const SPELLINGS: [(&str, &str); 6] =
        [("RESET", "R"), ("LOAD", "LD"), ("SET1", "S1"), ("SET", "S"), ("RESET1", "R1"), ("Q", "Q1")];
    SPELLINGS.iter().find(|(spelling, _)| name.is(spelling)).map(|&(_, standard)| Name::new(standard))
}

/// A function that changes nothing.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Function {
    /// To the type of the expression.
    Convert,
    Truncate,
    Abs,
    Min,
    Max,
    Limit,
    Select,
    Multiplex,
    ShiftLeft,
    ShiftRight,
    RotateLeft,
    RotateRight,
    SquareRoot,
    Exponential,
    /// Its operand is a place, whose value is not read.
    Address,
    /// `SIZEOF` and the bounds of an array. Its operand is not read.
    Size,
    /// Whether a reference is bound.
    IsBound,
    /// Milliseconds since the controller started.
    Clock,
    /// Any other; its value is not modelled.
    Other,
}

pub(super) enum Builtin {
    Operator(BinaryOp),
    Not,
    Move,
    /// With the least number of arguments, and the result's type if the arguments do not decide it.
    Function(Function, usize, Option<Ty>),
}

pub(super) fn builtin(name: &str) -> Option<Builtin> {
    use Function::*;
    let name = name.to_ascii_uppercase();
    let operator = |op| Some(Builtin::Operator(op));
    let (function, arguments, ty) = match name.as_str() {
        "ADD" => return operator(BinaryOp::Add),
        "SUB" => return operator(BinaryOp::Sub),
        "MUL" => return operator(BinaryOp::Mul),
        "DIV" => return operator(BinaryOp::Div),
        "MOD" => return operator(BinaryOp::Mod),
        "EXPT" => return operator(BinaryOp::Pow),
        "AND" => return operator(BinaryOp::And),
        "OR" => return operator(BinaryOp::Or),
        "XOR" => return operator(BinaryOp::Xor),
        "EQ" => return operator(BinaryOp::Eq),
        "NE" => return operator(BinaryOp::Ne),
        "LT" => return operator(BinaryOp::Lt),
        "LE" => return operator(BinaryOp::Le),
        "GT" => return operator(BinaryOp::Gt),
        "GE" => return operator(BinaryOp::Ge),
        "NOT" => return Some(Builtin::Not),
        "MOVE" => return Some(Builtin::Move),
        "TRUNC" | "TRUNC_INT" | "TRN" => (Truncate, 1, Some(Ty::DINT)),
        "ABS" => (Abs, 1, None),
        "MIN" => (Min, 2, None),
        "MAX" => (Max, 2, None),
        "LIMIT" => (Limit, 3, None),
        "SEL" => (Select, 3, None),
        "MUX" => (Multiplex, 2, None),
        "SHL" => (ShiftLeft, 2, None),
        "SHR" => (ShiftRight, 2, None),
        "ROL" => (RotateLeft, 2, None),
        "ROR" => (RotateRight, 2, None),
        "SQRT" => (SquareRoot, 1, Some(Ty::Real(32))),
        "EXP" => (Exponential, 1, Some(Ty::Real(32))),
        "ADR" | "REF" | "ADRINST" | "BITADR" => (Address, 1, Some(Ty::Pointer(Ty::Unknown.into()))),
        "SIZEOF" | "XSIZEOF" | "LOWER_BOUND" | "UPPER_BOUND" => (Size, 1, Some(Ty::AnyInt)),
        "__ISVALIDREF" => (IsBound, 1, Some(Ty::Bool)),
        "TIME" => (Clock, 0, Some(Ty::TIME)),
        "LN" | "LOG" | "SIN" | "COS" | "TAN" | "ASIN" | "ACOS" | "ATAN" | "ATAN2" | "DEG" | "RAD" | "SQR"
        | "FRAC" | "NORM_X" | "SCALE_X" => (Other, 1, Some(Ty::Real(32))),
        "CONCAT" | "LEFT" | "RIGHT" | "MID" | "INSERT" | "DELETE" | "REPLACE" => (Other, 1, Some(Ty::Text)),
        "LEN" | "FIND" | "ROUND" | "CEIL" | "FLOOR" | "SWAP" => (Other, 1, Some(Ty::AnyInt)),
        _ => (Convert, 1, Some(conversion(&name)?.1)),
    };
    Some(Builtin::Function(function, arguments, ty))
}

/// The types in a name such as `DINT_TO_INT` or `TO_INT`.
pub(super) fn conversion(name: &str) -> Option<(Option<Ty>, Ty)> {
    let name = name.to_ascii_uppercase();
    match name.strip_prefix("TO_").or(name.strip_prefix("ANY_TO_")) {
        Some(to) => Some((None, Ty::elementary(to)?)),
        None => {
            let (from, to) = name.split_once("_TO_")?;
            Some((Some(Ty::elementary(from)?), Ty::elementary(to)?))
        }
    }
}

/// The order of a standard function's named arguments.
pub(super) fn argument_rank(name: &Name) -> u32 {
    match name.to_ascii_uppercase().as_str() {
        "G" | "K" | "MN" => 0,
        "IN" => 1,
        other => other
            .strip_prefix("IN")
            .and_then(|number| number.parse::<u16>().ok())
            .map_or(u32::MAX, |n| 2 + u32::from(n)),
    }
}

/// What a Logix instruction does to its operands: `r` reads, `w` writes, `b` does both, and `-` is a keyword.
pub(super) fn logix_operands(name: &str) -> Option<&'static str> {
    Some(match name.to_ascii_uppercase().as_str() {
        "COP" | "CPS" | "FLL" => "rwr",
        "SWPB" => "r-w",
        "GSV" => "---w",
        "SSV" => "---r",
        "CLR" => "w",
        "MVM" => "rrb",
        "BTD" => "rrbrr",
        "SIZE" => "-rw",
        "DTOS" | "STOD" | "RTOS" | "STOR" | "UPPER" | "LOWER" | "TOD" | "FRD" => "rw",
        "CONCAT" => "rrw",
        "MID" | "DELETE" | "INSERT" | "FIND" => "rrrw",
        "MEQ" | "LIM" => "rrr",
        "RET" => "rrrrrrrrrrrrrrrr",
        "SBR" => "wwwwwwwwwwwwwwww",
        _ => return None,
    })
}

pub(super) fn operand_mode(letter: u8) -> Mode {
    match letter {
        b'r' | b'-' => Mode::In,
        b'w' => Mode::Out,
        _ => Mode::InOut,
    }
}

/// Whether Cordon knows what a Logix instruction reads and writes.
pub fn is_known_instruction(name: &Name) -> bool {
    logix_operands(name).is_some()
}
