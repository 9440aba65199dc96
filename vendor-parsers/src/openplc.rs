//! The drawn POUs of OpenPLC Editor 4: declarations as text, then the nodes and edges of each drawing as JSON.

use cordon_findings::Span;
use cordon_plc::model::{AssignKind, Body, Expr, Language, RungKind};
use cordon_plc::st::Text;
use rustc_hash::FxHashMap;
use serde::Deserialize;
use serde_json::value::RawValue;

use crate::file::{File, Malformed};
use crate::lower::{Block, Callee, Input, Kind, Netlist, Port};
use crate::scope::Part;
use crate::text::{first_word, json_string, whole_span};

#[derive(Deserialize)]
struct Drawings<'a> {
    /// Of a ladder.
    #[serde(borrow)]
    rungs: Option<Vec<Drawing<'a>>>,
    /// Of a function block diagram.
    #[serde(borrow)]
    rung: Option<Drawing<'a>>,
}

#[derive(Deserialize)]
struct Drawing<'a> {
    comment: Option<String>,
    #[serde(borrow)]
    nodes: Vec<Node<'a>>,
    edges: Vec<Edge>,
}

#[derive(Deserialize)]
struct Node<'a> {
    id: String,
    #[serde(rename = "type", borrow)]
    kind: &'a RawValue,
    position: Position,
    #[serde(borrow)]
    data: Data<'a>,
}

#[derive(Deserialize)]
struct Position {
    x: f64,
    y: f64,
}

#[derive(Deserialize, Default)]
#[serde(rename_all = "camelCase", default)]
struct Data<'a> {
    /// A word, or for a block its type.
    #[serde(borrow)]
    variant: Option<&'a RawValue>,
    #[serde(borrow)]
    variable: Option<Named<'a>>,
    execution_order: u64,
    negated: bool,
}

/// A variable, a block type or a parameter.
#[derive(Deserialize)]
struct Named<'a> {
    #[serde(borrow)]
    name: Option<&'a RawValue>,
    class: Option<String>,
    #[serde(borrow, default)]
    variables: Vec<Named<'a>>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Edge {
    source: String,
    source_handle: Option<String>,
    target: String,
    target_handle: Option<String>,
}

/// Where the JSON starts. A pragma has no quote after its brace.
pub fn start_of_drawings(text: &str) -> Option<usize> {
    let mut braces = text.match_indices('{').map(|(at, _)| at);
    braces.find(|&at| text[..at].ends_with(['\n', '\r']) && text[at + 1..].trim_start().starts_with('"'))
}

pub fn read(file: &mut File) -> Result<Vec<Part>, Malformed> {
    let (source, text) = (file.source, file.source.text());
    let start = start_of_drawings(text).unwrap_or(text.len());
    let mut unit = file.declarations(&Text::verbatim(&text[..start], source.id(), 0));
    let mut values = serde_json::Deserializer::from_str(&text[start..]).into_iter::<Drawings>();
    let (drawings, end) = (values.next(), start + values.byte_offset());
    let (span, rest) = (source.span(start..end), text[end..].trim());
    let Some(mut pou) = unit.pous.pop() else {
        return Err(Malformed::at(span, "the drawing belongs to no POU"));
    };
    file.enter(pou.name.as_str());
    pou.body = Some(match drawings {
        Some(Ok(drawings)) if rest.starts_with("END_") && first_word(rest) == rest => {
            body(drawings, span, file)
        }
        _ => file.lowered(Language::Ld, span, |file, flow| {
            flow.push(file.lost(span, "the drawing is damaged or cut short"));
        }),
    });
    unit.pous.push(file.close(pou));
    Ok(vec![file.loose(unit)])
}

fn body(drawings: Drawings, span: Span, file: &mut File) -> Body {
    match (drawings.rungs, drawings.rung) {
        (Some(rungs), None) => file.lowered(Language::Ld, span, |file, flow| {
            for (rung, number) in rungs.iter().zip(1..) {
                let spans = rung.nodes.iter().map(|node| file.span_of(node.kind.get()));
                let span = spans.reduce(Span::to).unwrap_or(span);
                netlist(rung, span, file).lower(file, flow);
                let comment = rung.comment.as_deref().filter(|comment| !comment.is_empty());
                flow.end_rung(RungKind::Rung, number, comment, span);
            }
        }),
        (None, Some(diagram)) => file.lowered(Language::Fbd, span, |file, flow| {
            netlist(&diagram, span, file).lower_as_networks(file, flow);
        }),
        _ => file.unsupported(span, "JSON"),
    }
}

/// A JSON string that needs no escapes, without its quotes.
fn word(raw: Option<&RawValue>) -> &str {
    raw.map_or("", |raw| raw.get().trim_matches('"'))
}

impl Node<'_> {
    fn kind(&self) -> &str {
        word(Some(self.kind))
    }

    fn name(&self) -> Option<&RawValue> {
        self.data.variable.as_ref()?.name.filter(|&name| !word(Some(name)).is_empty())
    }

    /// Elements run by their execution numbers, and otherwise from the top. Those that only pass a value on run when
    /// it is needed.
    fn turn(&self) -> (bool, u64, i64, i64) {
        let acts =
            !matches!(self.kind(), "contact" | "input-variable" | "parallel" | "connector" | "continuation");
        let number = Some(self.data.execution_order).filter(|&number| number > 0);
        (!acts, number.unwrap_or(u64::MAX), self.position.y as i64 / 10, self.position.x as i64)
    }
}

fn netlist(drawing: &Drawing, span: Span, file: &mut File) -> Netlist {
    let mut nodes: Vec<&Node> = drawing.nodes.iter().collect();
    nodes.sort_by_key(|node| node.turn());
    let mut netlist = Netlist::default();
    let indexes: FxHashMap<&str, usize> =
        nodes.iter().map(|node| (node.id.as_str(), netlist.reserve(file.span_of(node.kind.get())))).collect();
    let mut wires: Vec<Vec<(&str, Port)>> = vec![Vec::new(); nodes.len()];
    for edge in &drawing.edges {
        let Some((&from, &to)) = indexes.get(edge.source.as_str()).zip(indexes.get(edge.target.as_str()))
        else {
            file.gap(span, "a wire joins an element that is not in the drawing");
            continue;
        };
        let pin = edge.source_handle.as_deref().filter(|_| nodes[from].kind() == "block");
        let input = Input::unnamed([Port::new(from, pin.unwrap_or_default())]);
        let negated = nodes[from].data.negated && nodes[from].kind() == "input-variable";
        let port = netlist.through(input.negated(negated), span);
        wires[to].push((edge.target_handle.as_deref().unwrap_or_default(), port));
    }
    let connectors: FxHashMap<&str, usize> = nodes
        .iter()
        .zip(0..)
        .filter(|(it, _)| it.kind() == "connector")
        .map(|(it, at)| (word(it.name()), at))
        .collect();
    for (index, (node, mut wires)) in nodes.iter().zip(wires).enumerate() {
        if node.kind() == "continuation" {
            match connectors.get(word(node.name())) {
                Some(&connector) => wires.push(("", Port::main(connector))),
                None => file.gap(span, format!("no connector is named `{}`", word(node.name()))),
            }
        }
        if node.kind() == "block" {
            let (kind, inputs) = block(node, &wires, file);
            netlist.define(index, kind, inputs);
        } else if let Some(kind) = element(node, file) {
            let negated = node.data.negated && matches!(kind, Kind::Write(..));
            let input = Input::unnamed(wires.into_iter().map(|(_, port)| port)).negated(negated);
            netlist.define(index, kind, Some(input).filter(|input| !input.sources.is_empty()));
        }
    }
    netlist.drop_loose_wires();
    netlist
}

/// `None` for an element that does nothing, such as the empty box at a pin that is left open.
fn element(node: &Node, file: &mut File) -> Option<Kind> {
    let (span, variant) = (file.span_of(node.kind.get()), word(node.data.variant));
    let edge = matches!(variant, "risingEdge" | "fallingEdge").then_some(variant == "risingEdge");
    let mut operand = || match node.name() {
        Some(name) => file.expression(&json_string(file.source, name)),
        None => file.unfilled(span),
    };
    Some(match (node.kind(), variant) {
        ("powerRail", "left") => Kind::Rail,
        ("powerRail" | "comment" | "placeholder" | "parallelPlaceholder", _) => return None,
        ("parallel" | "connector" | "continuation", _) => Kind::Wire,
        ("variable" | "input-variable" | "output-variable", _) if node.name().is_none() => return None,
        ("variable", "input") | ("input-variable", _) => Kind::Read(operand()),
        ("variable", "output") | ("output-variable" | "inout-variable", _) => {
            Kind::Write(operand(), AssignKind::Plain)
        }
        ("contact", "negated") => Kind::Contact(operand().negated()),
        ("contact", "default" | "risingEdge" | "fallingEdge") => Kind::Contact(
            edge.into_iter().fold(operand(), |signal, rising| Expr::edge(rising, signal, None, span)),
        ),
        ("coil", "set") => Kind::coil(operand(), AssignKind::Set),
        ("coil", "reset") => Kind::coil(operand(), AssignKind::Reset),
        ("coil", "default" | "negated" | "risingEdge" | "fallingEdge") => Kind::Coil {
            target: operand(),
            kind: AssignKind::Coil,
            negated: variant == "negated",
            edge: edge.map(|rising| (rising, None)),
        },
        (other, _) => file.unknown_element(span, other),
    })
}

/// A block, with its inputs in the order of its type.
fn block(node: &Node, wires: &[(&str, Port)], file: &mut File) -> (Kind, Vec<Input>) {
    let ty = node.data.variant.and_then(|variant| serde_json::from_str::<Named>(variant.get()).ok());
    let Some((name, parameters)) = ty.and_then(|ty| Some((json_string(file.source, ty.name?), ty.variables)))
    else {
        return (file.unknown_element(file.span_of(node.kind.get()), "block"), Vec::new());
    };
    let of_class = |classes: &'static [&str]| {
        let listed =
            parameters.iter().filter(move |it| it.class.as_deref().is_some_and(|it| classes.contains(&it)));
        listed.map(|parameter| word(parameter.name))
    };
    let mut pins: Vec<&str> = of_class(&["input", "inOut"]).collect();
    for (pin, _) in wires {
        if !pins.contains(pin) {
            pins.push(pin);
        }
    }
    let input =
        |pin: &str| Input::new(pin, wires.iter().filter(|(to, _)| *to == pin).map(|(_, port)| port.clone()));
    let callee = match node.name() {
        Some(instance) => Callee::Instance(file.expression(&json_string(file.source, instance))),
        None => {
            let result = of_class(&["output"]).find(|&pin| pin != "ENO").unwrap_or_default();
            Callee::function(Expr::name(name.as_str(), whole_span(&name)), result)
        }
    };
    (Kind::Block(Block::new(callee)), pins.into_iter().map(input).collect())
}
