//! Lays a rung out between its rails.

use cordon_findings::{Circuit, Instruction, Shape};

use super::Drawing;

const MARGIN: i32 = 8;
/// From the top of a row to its wire, with room for a tag above.
const WIRE: i32 = 32;
const ROW: i32 = 54;
const LINE: i32 = 16;
/// Of the wire on either side of a symbol or a branch.
const LEAD: i32 = 14;
const LONGEST_TEXT: usize = 40;

/// A longer rung goes on in the next row, as engineering tools print it.
const WIDEST_ROW: i32 = 900;

pub fn draw(circuit: &Circuit) -> Drawing {
    let parts = match circuit {
        Circuit::Series(parts) => parts.as_slice(),
        single => std::slice::from_ref(single),
    };
    let (mut rows, mut used) = (vec![Vec::new()], 0);
    for part in parts {
        let (width, _) = size(part);
        if used > 0 && used + width > WIDEST_ROW {
            rows.push(Vec::new());
            used = 0;
        }
        used += width;
        rows.last_mut().into_iter().for_each(|row| row.push(part.clone()));
    }
    let rows: Vec<Circuit> = rows.into_iter().map(Circuit::Series).collect();
    let inner = rows.iter().map(|row| size(row).0).max().unwrap_or(0) + 2 * LEAD;
    let mut drawing = Drawing {
        description: "The rung, with the instruction marked",
        width: inner + 2 * MARGIN,
        ..Drawing::default()
    };
    for (number, row) in rows.iter().enumerate() {
        let (top, wire) = (drawing.height, drawing.height + WIRE);
        // An arrow stands where the wire leaves a row, and where it comes back.
        let (left, right) = (MARGIN + LEAD, MARGIN + inner - LEAD);
        let arrow = |x: i32| format!("M{} {}l8 5l-8 5z", x - 4, wire - 5);
        drawing.stroke(
            if number == 0 { "wire" } else { "solid" },
            if number == 0 { format!("M{MARGIN} {wire}H{left}") } else { arrow(left - 4) },
        );
        let is_last = number + 1 == rows.len();
        drawing.stroke(
            if is_last { "wire" } else { "solid" },
            if is_last { format!("M{right} {wire}h{LEAD}") } else { arrow(right + 4) },
        );
        place(row, (left, top), right - left, &mut drawing);
        drawing.height += size(row).1;
    }
    drawing.stroke("rail", format!("M{MARGIN} 4V{0}M{1} 4V{0}", drawing.height, MARGIN + inner));
    drawing
}

/// Width and height.
fn size(circuit: &Circuit) -> (i32, i32) {
    match circuit {
        Circuit::Series(parts) => parts
            .iter()
            .map(size)
            .fold((0, ROW), |(width, height), part| (width + part.0, height.max(part.1))),
        Circuit::Parallel(branches) => {
            let (width, height) = branches
                .iter()
                .map(size)
                .fold((0, 0), |(width, height), part| (part.0.max(width), height + part.1));
            (width + 2 * LEAD, height.max(ROW))
        }
        Circuit::Instruction(Instruction { shape, name, operands, .. }) => {
            let widest = operands
                .iter()
                .chain([name])
                .map(|text| Drawing::width_of(&shortened(text)))
                .max()
                .unwrap_or(0);
            match shape {
                Shape::Block => (widest + 4 * LEAD, ROW + LINE * operands.len() as i32),
                Shape::Contact | Shape::Coil => (widest.max(36) + 2 * LEAD, ROW),
            }
        }
    }
}

/// Fills `width`, which is at least the circuit's own, with wire.
fn place(circuit: &Circuit, (left, top): (i32, i32), width: i32, drawing: &mut Drawing) {
    let (wire, right) = (top + WIRE, left + width);
    match circuit {
        Circuit::Series(parts) => {
            // Spare wire goes before the last part, which is mostly the output.
            let (mut x, spare) = (left, width - size(circuit).0);
            if parts.is_empty() {
                drawing.stroke("wire", format!("M{left} {wire}H{right}"));
            }
            for (number, part) in parts.iter().enumerate() {
                let own = size(part).0 + if number + 1 == parts.len() { spare } else { 0 };
                place(part, (x, top), own, drawing);
                x += own;
            }
        }
        Circuit::Parallel(branches) => {
            let (from, to, mut y, mut last) = (left + LEAD, right - LEAD, top, wire);
            for branch in branches {
                place(branch, (from, y), to - from, drawing);
                (last, y) = (y + WIRE, y + size(branch).1);
            }
            drawing.stroke("wire", format!("M{left} {wire}H{from}V{last}M{right} {wire}H{to}V{last}"));
        }
        Circuit::Instruction(instruction) => {
            let (own, height) = size(circuit);
            let start = if instruction.shape == Shape::Contact { left } else { right - own };
            if instruction.marked {
                drawing.rectangle("marked", (start + 4, top + 2), own - 8, height - 4);
            }
            let middle = start + own / 2;
            let half = symbol(instruction, (middle, wire), own, drawing);
            drawing
                .stroke("wire", format!("M{left} {wire}H{}M{} {wire}H{right}", middle - half, middle + half));
        }
    }
}

/// Returns how far from its middle the wires meet it.
fn symbol(instruction: &Instruction, (x, y): (i32, i32), width: i32, drawing: &mut Drawing) -> i32 {
    let Instruction { shape, name, operands, .. } = instruction;
    if *shape == Shape::Block {
        let half = width / 2 - LEAD;
        drawing.rectangle("box", (x - half, y - 18), 2 * half, 30 + LINE * operands.len() as i32);
        drawing.label("name", (x, y), &shortened(name));
        (1..)
            .zip(operands)
            .for_each(|(row, operand)| drawing.label("tag", (x, y + row * LINE), &shortened(operand)));
        return half;
    }
    let half = 9.max(Drawing::width_of(name) / 2 + 4);
    let (left, right, top) = (x - half, x + half, y - 10);
    drawing.stroke(
        "wire",
        match shape {
            Shape::Coil => format!("M{left} {top}q-8 10 0 20M{right} {top}q8 10 0 20"),
            _ => format!("M{left} {top}v20M{right} {top}v20"),
        },
    );
    drawing.label("name", (x, y + 5), name);
    drawing.label("tag", (x, y - 15), &shortened(&operands.join(", ")));
    if *shape == Shape::Coil { half + 4 } else { half }
}

/// The end of a tag tells most.
fn shortened(text: &str) -> String {
    match text.char_indices().rev().nth(LONGEST_TEXT - 1) {
        Some((start, _)) if start > 0 => format!("…{}", &text[start..]),
        _ => text.to_owned(),
    }
}
