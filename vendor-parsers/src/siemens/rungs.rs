//! The networks of SIMATIC SD text. A rung is a list of calls, and rungs meet at `wire#` labels.

use cordon_findings::Span;
use cordon_plc::model::{Body, Expr, ExprKind, Language, Name, RungKind, Scope};
use cordon_plc::st::Text;
use rustc_hash::FxHashMap;

use super::parts::{Drawing, Part, Source, is_timer_or_counter, s5_function};
use super::stl;
use crate::file::File;
use crate::lower::{Flow, Kind, Port, Store};
use crate::text::{
    blank_comments, cut, find_outside, first_word, is_any, placed, range_in, span_of, split_list,
    strip_prefix, whole_span,
};

pub fn body(text: &Text, file: &mut File) -> Body {
    let raw = text.as_str();
    let languages = [
        ("\"LAD\"", Language::Ld),
        ("\"FBD\"", Language::Fbd),
        ("RUNG", Language::Ld),
        ("\"STL\"", Language::Il),
    ];
    let language =
        languages.into_iter().find(|(mark, _)| raw.contains(mark)).map_or(Language::St, |(_, it)| it);
    file.lowered(language, whole_span(text), |file, flow| {
        let (mut list, mut number) = (stl::List::default(), 0);
        let (mut settings_from, mut code_from) = (0, None);
        for line in raw.split_inclusive(['\n', '\r']) {
            let (range, words) = (range_in(raw, line), line.trim());
            match code_from {
                None if words.ends_with("NETWORK") && !words.starts_with("//") => code_from = Some(range.end),
                Some(start) if words.starts_with("END_NETWORK") => {
                    let (settings, code) = (&raw[settings_from..start], cut(text, &raw[start..range.start]));
                    network(settings, &code, &mut list, file, flow);
                    number += 1;
                    if language != Language::St {
                        let title =
                            setting(settings, "S7_NetworkTitle").filter(|title| !title.starts_with("MLC_"));
                        flow.end_rung(RungKind::Network, number, title, span_of(&code, code.as_str().trim()));
                    }
                    (settings_from, code_from) = (range.end, None);
                }
                _ => {}
            }
        }
        if code_from.is_some() {
            flow.push(file.lost(text.span(settings_from..raw.len()), "a network has no `END_NETWORK`"));
        }
    })
}

/// The value of `Key := "value"` among pragmas.
fn setting<'a>(pragmas: &'a str, key: &str) -> Option<&'a str> {
    pragmas.split_once(key)?.1.split('"').nth(1)
}

fn network(settings: &str, text: &Text, list: &mut stl::List, file: &mut File, flow: &mut Flow) {
    let (code, comments) = blank_comments(text.as_str());
    if setting(settings, "S7_Language") == Some("STL") {
        return list.network(text, file, flow);
    }
    if !code.split_whitespace().any(|word| word == "END_RUNG") {
        return file.statements(text).into_iter().for_each(|statement| flow.push(statement));
    }
    file.comments(comments.into_iter().map(|range| text.span(range)));
    let mut rungs = Rungs {
        text,
        code: &code,
        file,
        drawing: Drawing::default(),
        wires: FxHashMap::default(),
        power: None,
    };
    let (mut rest, mut pragmas) = (code.trim_start(), "");
    while !rest.is_empty() {
        let Some(next) = rungs.item(rest, &mut pragmas) else {
            flow.push(rungs.file.lost(rungs.span(rest), "expected an instruction"));
            break;
        };
        rest = next.trim_start();
    }
    rungs.drawing.finish().0.lower(file, flow);
}

struct Rungs<'a, 'f> {
    text: &'a Text<'a>,
    /// The text without its comments.
    code: &'a str,
    file: &'a mut File<'f>,
    drawing: Drawing,
    wires: FxHashMap<Name, usize>,
    /// What the current rung has come to.
    power: Option<Port>,
}

/// An instruction's name in SimaticML, whether it negates its operand, and the pins of its rung.
fn translate(name: &str) -> (String, bool, [&'static str; 2]) {
    let (negated, name) = strip_prefix(name, "I_").map_or((false, name), |name| (true, name));
    let lower = name.to_ascii_lowercase();
    let (name, pins) = match lower.split_once('_').unwrap_or((&lower, "")) {
        ("jumpcoil", _) => (if negated { "IJump" } else { "Jump" }.to_owned(), ["in", "out"]),
        ("s", "rs") => ("Rs".to_owned(), ["r", "q"]),
        ("s", "sr") => ("Sr".to_owned(), ["s", "q"]),
        (edge @ ("p" | "n"), "trig") => (format!("{edge}Box"), ["in", "out"]),
        (edge @ ("p" | "n"), "contact") => (format!("{edge}Contact"), ["pre", "out"]),
        (relation, "contact") => (relation.to_owned(), ["pre", "out"]),
        (kind, "coil") => (format!("{kind}Coil"), ["in", "out"]),
        ("contact" | "coil" | "not", "") => (lower.clone(), ["in", "out"]),
        ("a" | "o" | "x", "") => (lower.clone(), ["in0", "out"]),
        ("ctd" | "cd", "") => (lower.clone(), ["cd", "q"]),
        ("ctud", "") => (lower.clone(), ["cu", "qu"]),
        ("ctu" | "cu" | "cud", "") => (lower.clone(), ["cu", "q"]),
        _ if is_timer_or_counter(name) => (lower.clone(), ["IN", "Q"]),
        _ if s5_function(name).is_some() => (lower.clone(), ["s", "q"]),
        ("in" | "out", "range") | ("inrange" | "outrange", "") => (lower.replace('_', ""), ["pre", "out"]),
        ("ok" | "nok", "") | ("is", "null" | "array") | ("not", "null" | "ok") | ("eq" | "ne", _) => {
            (name.to_owned(), ["pre", "out"])
        }
        _ => (name.to_owned(), ["en", "eno"]),
    };
    (name, negated, pins)
}

impl<'a> Rungs<'a, '_> {
    fn span(&self, part: &str) -> Span {
        self.text.span(range_in(self.code, part))
    }

    fn operand(&mut self, part: &str) -> Expr {
        self.file.expression(&placed(part, self.span(part)))
    }

    fn wire(&mut self, text: &str) -> Option<Port> {
        let (name, span) = (strip_prefix(text, "wire#")?, self.span(text));
        let netlist = &mut self.drawing.netlist;
        if name.eq_ignore_ascii_case("powerrail") {
            return Some(netlist.rail(span));
        }
        Some(Port::main(*self.wires.entry(name.into()).or_insert_with(|| netlist.reserve(span))))
    }

    /// Takes a pragma, a keyword, a wire or an instruction, and returns what follows it.
    fn item(&mut self, rest: &'a str, pragmas: &mut &'a str) -> Option<&'a str> {
        if rest.starts_with('{') {
            let end = find_outside(rest, b"}")?;
            *pragmas = &rest[..end];
            return Some(&rest[end + 1..]);
        }
        let (head, after) = rest.split_at(find_outside(rest, b" \t\r\n(").unwrap_or(rest.len()));
        if head == "RUNG" {
            self.power = None;
        } else if let Some(wire) = self.wire(head) {
            if let Some(power) = self.power.replace(wire.clone()) {
                self.drawing.netlist.feed(wire.node, power);
            }
        } else if let Some(list) = after.trim_start_matches(' ').strip_prefix('(') {
            let close = find_outside(list, b")")?;
            self.instruction(head, split_list(&list[..close]), std::mem::take(pragmas));
            return Some(&list[close + 1..]);
        } else if head != "END_RUNG" {
            // An FBD rung starts at an operand.
            self.power.is_none().then_some(())?;
            let operand = self.operand(head);
            self.power = Some(self.drawing.netlist.read(operand));
        }
        Some(after)
    }

    fn instruction(&mut self, head: &str, arguments: Vec<&str>, pragmas: &str) {
        let span = self.span(head);
        if let ("Label", [label]) = (head, &arguments[..]) {
            return self.drawing.label(Kind::Label((*label).into()), span);
        }
        let is_builtin = |name: &str| first_word(name) == name && (translate(name).2[0] != "en");
        let (instance, name) = match head.rsplit_once('.') {
            Some((instance, name)) if is_builtin(name) => (Some(self.operand(instance)), name),
            _ => (None, head),
        };
        let (translated, negated, [power_pin, output_pin]) = translate(name);
        let mut part = Part { instance, ..self.drawing.place(&translated, span) };
        if first_word(name) != name {
            part.block = Some(self.operand(name));
        }
        part.negated.extend(negated.then(|| "operand".into()));
        part.formula = setting(pragmas, "S7_Expression").map(|formula| self.operand(formula));
        let template =
            |key| Some(first_word(pragmas.split_once(key)?.1.trim_start_matches([' ', ':', '='])).to_owned());
        part.conversion =
            template("SrcType").or(template("inType")).zip(template("DestType").or(template("outType")));
        part.pins.extend(self.power.take().map(|power| (power_pin.into(), Source::Wire(power))));
        arguments.into_iter().for_each(|argument| self.argument(argument, &mut part));
        self.power = Some(Port::new(part.node, output_pin));
        self.drawing.define(part, self.file);
    }

    fn argument(&mut self, argument: &str, part: &mut Part) {
        let marker =
            find_outside(argument, b":=").filter(|&at| matches!(argument.get(at..at + 2), Some(":=" | "=>")));
        let (pin, is_output, value) = match marker {
            Some(at) => (
                argument[..at].trim().trim_matches('"').to_owned(),
                argument[at..].starts_with("=>"),
                argument[at + 2..].trim(),
            ),
            None => (unnamed_pin(part), false, argument),
        };
        let is_output = is_output && !is_any(&pin, &["operand", "timer", "counter"]);
        match (self.wire(value), is_output) {
            _ if value.is_empty() => {}
            (Some(wire), true) => self.drawing.netlist.feed(wire.node, Port::new(part.node, pin)),
            (Some(wire), false) => part.pins.push((pin.into(), Source::Wire(wire))),
            (None, true) => part.stores.push(Store::new(pin, self.operand(value))),
            (None, false) if part.name.contains("Jump") => {
                let label = Expr::new(ExprKind::Name(value.into(), Scope::Any), self.span(value));
                part.pins.push(("label".into(), Source::Operand(label)));
            }
            (None, false) => part.pins.push((pin.into(), Source::Operand(self.operand(value)))),
        }
    }
}

/// The pin of an argument that is written with no name.
fn unnamed_pin(part: &Part) -> String {
    match part.name.as_str() {
        "pBox" | "nBox" => "bit".to_owned(),
        "Rs" => "s1".to_owned(),
        "Sr" => "r1".to_owned(),
        "a" | "o" | "x" => format!("in{}", part.pins.len()),
        _ if part.instance.is_some() => "value".to_owned(),
        _ => "operand".to_owned(),
    }
}
