//! Siemens STEP 7 and TIA Portal: SimaticML, text sources, and the hardware export.

pub mod aml;
mod graph;
mod interface;
mod network;
mod operand;
mod parts;
mod rungs;
pub mod simaticml;
mod stl;
mod tokens;

use cordon_plc::model::{Body, Language, Pou, PouKind, Role, Task, TaskCall, TaskKind, Unit};
use cordon_plc::st::Text;

use crate::file::{File, Malformed};
use crate::plain;
use crate::scope::Part;
use crate::text::{first_word, has_word, is_any, lines, span_of, strip_prefix, whole_span};

/// Reads `.scl`, `.db`, `.udt` and `.s7dcl`.
pub fn read_source(file: &mut File) -> Result<Vec<Part>, Malformed> {
    let unit = plain::unit(file, other_body);
    Ok(vec![with_tasks(unit, file)])
}

/// Reads `.awl`, in which all code is a statement list, whatever it starts with.
pub fn read_awl(file: &mut File) -> Result<Vec<Part>, Malformed> {
    let whole = Text::whole(file.source);
    if !has_word(whole.as_str(), &["BEGIN", "END_TYPE"]) {
        let mut list = Pou::new(file.stem(), whole.span(0..0), PouKind::FunctionBlock);
        list.body = Some(other_body(Language::Il, &whole, file));
        let pous = vec![file.close(list)];
        return Ok(vec![file.loose(Unit { pous, ..Unit::default() })]);
    }
    let (mut text, mut in_data) = (Text::empty(whole.span(0..0)), false);
    for line in whole.as_str().split_inclusive(['\n', '\r']) {
        text.push(line, span_of(&whole, line));
        let word = first_word(line.trim_start());
        in_data = is_any(word, &["DATA_BLOCK"]) || (in_data && !is_any(word, &["END_DATA_BLOCK"]));
        if !in_data && is_any(word, &["BEGIN"]) {
            text.push_filler("NETWORK\nNETWORK\n");
        }
    }
    let unit = plain::unit_of(&text, file, other_body);
    Ok(vec![with_tasks(unit, file)])
}

fn other_body(_: Language, text: &Text, file: &mut File) -> Body {
    if lines(text.as_str()).any(|line| line.ends_with("END_NETWORK")) {
        return rungs::body(text, file);
    }
    file.lowered(Language::Il, whole_span(text), |file, flow| stl::List::default().networks(text, file, flow))
}

fn with_tasks(mut unit: Unit, file: &File) -> Part {
    for block in unit.pous.iter_mut().filter(|pou| pou.kind == PouKind::Program) {
        let number = strip_prefix(&block.name, "OB").and_then(|number| number.parse().ok());
        let stated = block
            .pragmas
            .iter()
            .flat_map(|pragma| pragma.text.split(';'))
            .find(|it| it.contains("S7_BlockNumber"));
        let stated = stated.and_then(|setting| setting.split(['"', '\'']).nth(1)?.parse().ok());
        let kind = block.name.to_string().replace(' ', "");
        unit.tasks.push(schedule(block, &kind, number.or(stated)));
    }
    file.loose(unit)
}

/// The task of an organisation block, by the kind that the export states or else by its number.
fn schedule(block: &mut Pou, kind: &str, number: Option<u32>) -> Task {
    let kind = match (kind.to_ascii_lowercase().as_str(), number) {
        ("programcycle" | "main", _) | (_, Some(1)) => TaskKind::Continuous,
        ("cyclicinterrupt", _) | (_, Some(30..=38)) => TaskKind::Periodic,
        ("startup", _) | (_, Some(100..=102)) => TaskKind::Startup,
        (_, Some(70..=88 | 121 | 122)) => TaskKind::Fault,
        _ => TaskKind::Event,
    };
    block.role = match kind {
        TaskKind::Startup => Role::Startup,
        TaskKind::Fault => Role::Fault,
        _ => Role::None,
    };
    Task { calls: vec![TaskCall::new(&block.name, block.span)], ..Task::new(&block.name, block.span, kind) }
}
