//! Sysmac ladder: one JSON object on each line, which is a rung of cells and vertical links.

use cordon_findings::{Source, Span};
use cordon_plc::model::{AssignKind, BinaryOp, Body, Expr, ForLoop, Language, RungKind, Stmt, StmtKind};
use cordon_plc::st::Text;
use serde::Deserialize;
use serde_json::value::RawValue;

use crate::file::File;
use crate::lower::{Block, Callee, Grid, Input, Kind, Operator, Port, Store};
use crate::text::{json_string, lines, range_in};

#[derive(Deserialize)]
struct Rung<'a> {
    #[serde(rename = "CLs", borrow, default)]
    cells: Vec<Cell<'a>>,
    #[serde(rename = "VLs", borrow, default)]
    links: Vec<Cell<'a>>,
    #[serde(rename = "CMT")]
    comment: Option<String>,
    #[serde(rename = "LBL")]
    label: Option<String>,
}

/// A cell, a pin of one, or a link. Strings stay raw, which keeps their place in the file.
#[derive(Deserialize, Default)]
#[serde(rename_all = "PascalCase", default)]
struct Cell<'a> {
    #[serde(rename = "__type")]
    kind: &'a str,
    x: u32,
    y: u32,
    #[serde(borrow)]
    var: Option<&'a RawValue>,
    #[serde(borrow)]
    name: Option<&'a RawValue>,
    #[serde(rename = "TXT", borrow)]
    code: Option<&'a RawValue>,
    arg: String,
    not: bool,
    up: bool,
    dwn: bool,
    #[serde(rename = "S")]
    set: bool,
    #[serde(rename = "RS")]
    reset: bool,
    #[serde(rename = "In")]
    inputs: Vec<Cell<'a>>,
    #[serde(rename = "Out")]
    outputs: Vec<Cell<'a>>,
}

impl Cell<'_> {
    fn edge(&self) -> Option<bool> {
        (self.up || self.dwn).then_some(self.up)
    }
}

pub fn body(source: &Source, file: &mut File) -> Body {
    let whole = source.span(0..source.text().len());
    if source.text().trim_start().starts_with('<') {
        return file.unsupported(whole, "ladder XML of Sysmac Studio before JSON rungs");
    }
    let mut loop_ends = Vec::new();
    let mut body = file.lowered(Language::Ld, whole, |file, flow| {
        for (line, number) in lines(source.text()).zip(0..) {
            let span = source.span(range_in(source.text(), line));
            let rung = serde_json::from_str::<Rung>(line);
            match &rung {
                Ok(rung) => {
                    rung.label
                        .iter()
                        .filter(|label| !label.is_empty())
                        .for_each(|label| flow.label(label.as_str().into(), span));
                    let mut builder = Builder { source, span, grid: Grid::default(), ends_loop: false, file };
                    rung.links.iter().for_each(|link| builder.grid.link_down((link.y, link.x)));
                    rung.cells.iter().for_each(|cell| builder.cell(cell));
                    loop_ends.push(builder.ends_loop);
                    builder.grid.into_netlist(span).lower(file, flow);
                }
                Err(_) => {
                    loop_ends.push(false);
                    flow.push(file.lost(span, "a rung is damaged or encrypted"));
                }
            }
            flow.end_rung(RungKind::Rung, number, rung.ok().and_then(|rung| rung.comment).as_deref(), span);
        }
    });
    body.statements = nest_loops(std::mem::take(&mut body.statements), &loop_ends);
    body
}

/// Moves the rungs after each `FOR`, up to its `NEXT`, into the loop.
fn nest_loops(rungs: Vec<Stmt>, loop_ends: &[bool]) -> Vec<Stmt> {
    let (mut done, mut open): (Vec<Stmt>, Vec<usize>) = (Vec::new(), Vec::new());
    for (mut rung, &ends_loop) in rungs.into_iter().zip(loop_ends) {
        let starts_loop = empty_loop(&mut rung).is_some();
        done.push(rung);
        if starts_loop {
            open.push(done.len());
        } else if let Some(start) = open.pop_if(|_| ends_loop) {
            let inside = done.split_off(start);
            done.last_mut()
                .and_then(empty_loop)
                .into_iter()
                .zip([inside])
                .for_each(|(each, inside)| each.body = inside);
        }
    }
    done
}

fn empty_loop(statement: &mut Stmt) -> Option<&mut ForLoop> {
    match &mut statement.kind {
        StmtKind::For(each) if each.body.is_empty() => Some(each),
        StmtKind::Rung(rung) => rung.body.iter_mut().find_map(empty_loop),
        StmtKind::If { branches, .. } => branches.first_mut()?.body.iter_mut().find_map(empty_loop),
        _ => None,
    }
}

struct Builder<'a, 'f> {
    source: &'a Source,
    span: Span,
    grid: Grid,
    ends_loop: bool,
    file: &'a mut File<'f>,
}

impl Builder<'_, '_> {
    fn text(&self, string: Option<&RawValue>) -> Text<'static> {
        string.map_or(Text::empty(self.span), |string| json_string(self.source, string))
    }

    fn operand(&mut self, cell: &Cell) -> Expr {
        self.file.expression(&self.text(cell.var))
    }

    /// The operand at a pin, unless it is left open.
    fn parameter(&mut self, pin: &Cell) -> Option<Expr> {
        (!self.text(pin.var).as_str().is_empty()).then(|| self.operand(pin))
    }

    fn cell(&mut self, cell: &Cell) {
        let span = self.span;
        let kind = match cell.kind {
            "HL" => Kind::Wire,
            "LD" => {
                let sensed = cell
                    .edge()
                    .into_iter()
                    .fold(self.operand(cell), |signal, rising| Expr::edge(rising, signal, None, span));
                Kind::Contact(if cell.not { sensed.negated() } else { sensed })
            }
            "ST" if cell.set => Kind::coil(self.operand(cell), AssignKind::Set),
            "ST" if cell.reset => Kind::coil(self.operand(cell), AssignKind::Reset),
            "ST" => {
                let edge = cell.edge().map(|rising| (rising, None));
                Kind::Coil { target: self.operand(cell), kind: AssignKind::Coil, negated: cell.not, edge }
            }
            "IST" => Kind::Code(self.file.statements(&self.text(cell.code))),
            "F" | "FB" => return self.instruction(cell),
            other => self.file.unknown_element(span, other),
        };
        self.grid.cell((cell.y, cell.x), 1, kind, span);
    }

    fn instruction(&mut self, cell: &Cell) {
        let (name, point) = (self.text(cell.name), (cell.y, cell.x));
        let (span, power) = (crate::text::whole_span(&name), self.grid.at(point, self.span));
        let rung = Input::unnamed([power.clone()]);
        let (kind, rung) = match name.as_str() {
            "Up" | "Down" => (Kind::Wire, rung.edge(Some(name.as_str() == "Up"))),
            "BREAK" => (Kind::leave(StmtKind::Exit, span), rung),
            "RETURN" => (Kind::leave(StmtKind::Return, span), rung),
            "FOR" => (self.count(cell, span), rung),
            "NEXT" => {
                self.ends_loop = true;
                (Kind::Wire, rung)
            }
            "MC" | "MCR" | "JMP" => (self.file.unknown_element(span, name.as_str()), rung),
            _ => {
                let output = self.call(cell, &name, power);
                return self.grid.drive((cell.y, cell.x.saturating_add(1)), output);
            }
        };
        let node = self.grid.place(point, kind, span, vec![rung]);
        self.grid.drive((cell.y, cell.x.saturating_add(1)), Port::main(node));
    }

    fn count(&mut self, cell: &Cell, span: Span) -> Kind {
        let mut pin = |name: &str| {
            let pin = cell.inputs.iter().chain(&cell.outputs).find(|pin| pin.arg == name);
            pin.and_then(|pin| self.parameter(pin))
        };
        let [counter, from, to] =
            ["Index", "InitVal", "EndVal"].map(|name| pin(name).unwrap_or_else(|| Expr::unknown("?", span)));
        Kind::leave(
            StmtKind::For(Box::new(ForLoop { counter, from, to, step: pin("StepVal"), body: Vec::new() })),
            span,
        )
    }

    /// Returns the power that leaves the box. `@` before a name makes it run on a rising edge.
    fn call(&mut self, cell: &Cell, name: &Text, mut power: Port) -> Port {
        let (span, plain) = (crate::text::whole_span(name), name.as_str().trim_start_matches('@'));
        if name.as_str().starts_with('@') {
            power = self.grid.netlist.through(Input::unnamed([power]).edge(Some(true)), span);
        }
        let mut block = Block::new(match cell.kind {
            "FB" => Callee::Instance(self.operand(cell)),
            _ => Callee::function(Expr::name(plain, span), ""),
        });
        let mut inputs = Vec::new();
        for pin in &cell.inputs {
            let source = if pin.kind == "PF" {
                Some(power.clone())
            } else {
                self.parameter(pin).map(|it| self.grid.netlist.read(it))
            };
            inputs.push(Input::new(pin.arg.as_str(), source).negated(pin.not));
        }
        for pin in cell.outputs.iter().filter(|pin| pin.kind != "PF") {
            block.stores.extend(
                self.parameter(pin)
                    .map(|target| Store { negated: pin.not, ..Store::new(pin.arg.as_str(), target) }),
            );
        }
        let output = cell.outputs.iter().find(|pin| pin.kind == "PF").map_or("ENO", |pin| pin.arg.as_str());
        let is_enabled = inputs.iter().any(|input| input.name.is("EN"));
        block.passes_power = output.is_empty()
            && matches!(block.callee, Callee::Operator(operator) if operator.is_comparison());
        let gated = is_enabled && output.is_empty() && !block.passes_power;
        let output = Port::new(self.grid.place((cell.y, cell.x), Kind::Block(block), span, inputs), output);
        if !gated {
            return output;
        }
        // A function that is not run passes no power.
        let both = Kind::Block(Block::new(Callee::Operator(Operator::Binary(BinaryOp::And))));
        Port::main(self.grid.place(
            (cell.y, cell.x),
            both,
            span,
            vec![Input::unnamed([power]), Input::unnamed([output])],
        ))
    }
}
