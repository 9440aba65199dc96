//! The operands of a statement list, in German or English.

use cordon_findings::Span;
use cordon_plc::model::{Argument, Expr, Name};
use cordon_plc::st;
use rustc_hash::FxHashMap;

use crate::file::File;
use crate::lower::Flow;
use crate::text::{is_any, placed, strip_prefix};

/// What the meaning of an operand depends on.
#[derive(Default)]
pub struct Operands {
    /// The data block that was opened last, such as `DB10`.
    pub opened: Option<String>,
    /// The local stack, where the editor keeps intermediate results.
    locals: FxHashMap<Name, Expr>,
}

/// The letters of an absolute operand such as `MW 10` or `DBX [AR1,P#0.0]`, and the rest.
fn absolute(text: &str) -> Option<(&str, &str)> {
    const AREAS: &[&str] = &["I", "E", "Q", "A", "M", "L", "PI", "PE", "PQ", "PA", "DB", "DI", ""];
    let text = text.trim_start_matches('%');
    let (letters, rest) =
        text.split_at(text.find(|letter: char| !letter.is_ascii_alphabetic()).unwrap_or(text.len()));
    let sized = letters
        .strip_suffix(['X', 'B', 'W', 'D', 'x', 'b', 'w', 'd'])
        .is_some_and(|area| is_any(area, AREAS));
    let known =
        sized || is_any(letters, AREAS) || is_any(letters, &["T", "C", "Z", "FC", "FB", "SFC", "SFB"]);
    let rest = rest.trim_start();
    let follows = rest.starts_with('[')
        || (!letters.is_empty() && rest.starts_with(|digit: char| digit.is_ascii_digit()));
    (known && follows).then_some((letters, rest))
}

/// Whether the operand's address is computed at run time.
pub fn is_indirect(text: &str) -> bool {
    absolute(text).is_some_and(|(_, rest)| rest.starts_with('['))
}

/// The name of a block, such as `DB10`, if it is given by number.
pub fn numbered_block(text: &str) -> Option<String> {
    let (letters, number) = absolute(text).filter(|(_, number)| number.parse::<u32>().is_ok())?;
    is_any(letters, &["DB", "DI", "FC", "FB", "SFC", "SFB"])
        .then(|| format!("{}{number}", letters.to_ascii_uppercase().replace("DI", "DB")))
}

impl Operands {
    pub fn read(&mut self, text: &str, span: Span, file: &mut File, flow: &mut Flow) -> Expr {
        const REGISTERS: &[&str] = &["STW", "DBNO", "DBLG", "DINO", "DILG", "AR1", "AR2", "OV", "OS", "UO"];
        if let Some(variable) = strip_prefix(text, "P##") {
            let variable = self.read(&format!("#{variable}"), span, file, flow);
            return Expr::call(Expr::name("ADR", span), vec![Argument::positional(variable)], span);
        }
        if strip_prefix(text, "P#").or(strip_prefix(text, "B#(")).is_some()
            || is_any(text, REGISTERS)
            || text.starts_with("__")
        {
            return Expr::unknown(text, span);
        }
        if let Some(block) = numbered_block(text) {
            return Expr::name(block, span);
        }
        let Some((letters, rest)) = absolute(text) else { return file.expression(&placed(text, span)) };
        if let Some(pointer) = rest.strip_prefix('[') {
            let pointer = pointer.trim_end_matches(']').split(',').next().unwrap_or_default().trim();
            let pointer = self.read(pointer, span, file, flow);
            return Expr::call(Expr::name("PEEK", span), vec![Argument::positional(pointer)], span);
        }
        let address = format!("{}{}", letters.to_ascii_uppercase(), rest.replace([' ', '\t'], ""));
        if address.starts_with('L') {
            return self
                .locals
                .entry(address.replace('X', "").into())
                .or_insert_with(|| flow.register(span))
                .clone();
        }
        let block = self.opened.as_ref().filter(|_| letters.len() == 3 && address.starts_with("DB"));
        let address = block.map_or_else(|| format!("%{address}"), |block| format!("%{block}.{address}"));
        file.expression(&placed(&address, span))
    }

    /// An operand of an instruction that is not known, which may be anything.
    pub fn read_loosely(&mut self, text: &str, span: Span, file: &mut File, flow: &mut Flow) -> Expr {
        let readable =
            absolute(text).is_some() || st::parse_expression(&placed(text, span), file.dialect).is_ok();
        if readable { self.read(text, span, file, flow) } else { Expr::unknown(text, span) }
    }
}
