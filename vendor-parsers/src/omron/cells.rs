//! The rungs that CX-Programmer keeps as cells: those of function blocks, and those that call one.

use cordon_findings::Span;
use cordon_plc::model::Expr;

use super::cxt::Instances;
use super::mnemonics::{Instruction, Ladder};
use super::tree::Node;
use crate::lower::{Block, Callee, Grid, Input, Kind, Netlist, Point, Port, Store};

// The kinds of cell.
const CONTACT: &str = "1";
const COIL: &str = "2";
const HORIZONTAL: &str = "3";
const VERTICAL: &str = "4";
const CALL: &str = "7";
const PARAMETER: &str = "8";

struct Cell<'a> {
    point: Point,
    kind: &'a str,
    instruction: Instruction<'a>,
}

/// In a function block: `x,y,width,_,height,kind`, and then names, each with its flags.
fn block_cell(text: &str, span: Span) -> Option<Cell<'_>> {
    let fields: Vec<&str> = text.split(',').map(str::trim).collect();
    let [x, y, _, _, _, kind, named @ ..] = fields.as_slice() else { return None };
    let mut names = named.iter().step_by(2).copied();
    let (negated, edge) = match named.get(1).copied().unwrap_or("0") {
        "0" => (false, None),
        "1" => (false, Some(true)),
        "2" => (false, Some(false)),
        "8" => (true, None),
        _ => return None,
    };
    let mnemonic = match (*kind, negated) {
        (CONTACT, false) => "AND",
        (CONTACT, true) => "ANDNOT",
        (COIL, false) => "OUT",
        (COIL, true) => "OUTNOT",
        _ => names.next().unwrap_or_default(),
    };
    let instruction = Instruction::new(mnemonic, names.collect(), span);
    Some(Cell {
        point: (y.parse().ok()?, x.parse().ok()?),
        kind,
        instruction: Instruction { edge: edge.or(instruction.edge), ..instruction },
    })
}

/// In a program: `x y kind _ _ mnemonic operands... _`, with a control character between the fields.
fn program_cell(text: &str, span: Span) -> Option<Cell<'_>> {
    let fields: Vec<&str> = text.split('\u{11}').collect();
    let [x, y, kind, rest @ ..] = fields.as_slice() else { return None };
    let instruction = match rest {
        [_, _, mnemonic, operands @ .., _] => Instruction::new(mnemonic, operands.to_vec(), span),
        _ => Instruction::new("", Vec::new(), span),
    };
    Some(Cell { point: (y.parse().ok()?, x.parse().ok()?), kind, instruction })
}

impl Ladder<'_, '_> {
    pub fn cells(mut self, rung: &Node, instances: &Instances) -> Netlist {
        let (mut grid, mut cells) = (Grid::default(), Vec::new());
        for text in rung.all("").map(|cell| cell.value) {
            let span = self.file.span_of(text);
            match if text.contains('\u{11}') { program_cell(text, span) } else { block_cell(text, span) } {
                Some(cell) if cell.kind == VERTICAL => grid.link_down(cell.point),
                Some(cell) => cells.push(cell),
                None => drop(grid.place((0, 0), self.file.unknown_element(span, "cell"), span, Vec::new())),
            }
        }
        cells.sort_by_key(|cell| cell.point);
        for Cell { point, kind, instruction } in &cells {
            let (point, span) = (*point, instruction.span);
            let relation = instruction.name.starts_with(['=', '<', '>']).then_some(instruction.name);
            match (*kind, instruction.split_test().map(|(_, test)| test).or(relation)) {
                (PARAMETER, _) => {}
                (CALL, _) => self.call(instruction, point, &cells, instances, &mut grid),
                (HORIZONTAL, _) => grid.cell(point, 1, Kind::Wire, span),
                // A block only runs while `EN` is on.
                (_, Some(""))
                    if instruction.edge.is_none() && matches!(instruction.operands[..], ["P_On" | "EN"]) =>
                {
                    grid.cell(point, 1, Kind::Wire, span);
                }
                (_, Some(test)) => grid.cell(point, 1, self.contact(instruction, test), span),
                (_, None) => {
                    // The further inputs of a latch or counter are in the rows below.
                    let powers = (0..instruction.inputs())
                        .map(|row| grid.at((point.0.saturating_add(row), point.1), span))
                        .collect();
                    let (kind, inputs) = self.output(instruction, powers, &mut grid.netlist);
                    let node = grid.place(point, kind, span, inputs);
                    grid.drive((point.0, point.1.saturating_add(1)), Port::main(node));
                }
            }
        }
        grid.into_netlist(self.file.span_of(rung.key))
    }

    /// `EN` and `ENO` are in the row below the top of a block, and its parameters in the rows below that.
    fn call(
        &mut self,
        call: &Instruction,
        (top, column): Point,
        cells: &[Cell],
        instances: &Instances,
        grid: &mut Grid,
    ) {
        let (span, instance) = (call.span, call.operands.first().copied().unwrap_or_default());
        let row = top.saturating_add(1);
        let mut block = Block::new(Callee::Instance(Expr::name(instance, span)));
        let mut inputs = vec![Input::new("EN", [grid.at((row, column), span)])];
        for Cell { point, instruction, .. } in cells.iter().filter(|cell| cell.kind == PARAMETER) {
            let is_output = instruction.name == "FB_OUTPUT";
            let index = point.0.checked_sub(row.saturating_add(1)).map(|index| index as usize);
            let pin =
                instances.get(&instance.into()).and_then(|pins| pins[usize::from(is_output)].get(index?));
            let operand = instruction
                .operands
                .first()
                .filter(|operand| !operand.is_empty())
                .map(|operand| self.operand(operand));
            match (pin, operand) {
                (_, None) => {}
                (Some(pin), Some(target)) if is_output => block.stores.push(Store::new(pin, target)),
                (Some(pin), Some(value)) => inputs.push(Input::new(pin, [grid.netlist.read(value)])),
                (None, _) => {
                    self.file.gap(instruction.span, format!("`{instance}` has no parameter in this row"))
                }
            }
        }
        let node = grid.place((row, column), Kind::Block(block), span, inputs);
        grid.drive((row, column.saturating_add(2)), Port::new(node, "ENO"));
    }
}
