//! Lays a state machine out from top to bottom, by each state's distance from reset.

use std::collections::{BTreeSet, VecDeque};

use cordon_findings::StateGraph;

use super::Drawing;

const HEIGHT: i32 = 28;
const ROW: i32 = 84;
const GAP: i32 = 44;
/// Room at the sides for the arrows that lead back up.
const MARGIN: i32 = 24;
const LANE: i32 = 9;

pub fn draw(graph: &StateGraph) -> Drawing {
    let count = graph.states.len();
    let transitions: BTreeSet<_> =
        graph.transitions.iter().copied().filter(|&(from, to)| from < count && to < count).collect();
    let rows = rows(count, graph.initial.filter(|&state| state < count), &transitions);
    let width = graph.states.iter().map(|name| Drawing::width_of(name)).max().unwrap_or(0) + 24;
    let span = |row: &Vec<usize>| row.len() as i32 * (width + GAP) - GAP;
    let inner = rows.iter().map(span).max().unwrap_or(0);
    let mut centres = vec![(0, 0); count];
    for (y, row) in (0..).map(|number| 50 + number * ROW).zip(&rows) {
        let first = MARGIN + (inner - span(row) + width) / 2;
        (0..).zip(row).for_each(|(column, &state)| centres[state] = (first + column * (width + GAP), y));
    }

    let mut drawing = Drawing {
        description: "The state machine, with the states marked",
        height: rows.len() as i32 * ROW + 16,
        ..Drawing::default()
    };
    let (half, mut lane) = (HEIGHT / 2, MARGIN + inner + 12);
    for &(from, to) in &transitions {
        let ((x, y), (to_x, to_y)) = (centres[from], centres[to]);
        let tip = if from == to {
            drawing.stroke("wire", format!("M{} {}c-22 14 -22 -26 0 -12", x - width / 2, y + 6));
            drawing.stroke("solid", format!("M{} {}l-9 0l4 -7z", x - width / 2, y - 6));
            continue;
        } else if to_y == y && (to_x - x).abs() == width + GAP {
            // The way there and the way back lie one above the other.
            let way = (to_x - x).signum();
            let (level, end) = (y - 5 * way, to_x - way * width / 2);
            drawing.stroke("wire", format!("M{} {level}H{end}", x + way * width / 2));
            drawing.stroke("solid", format!("M{end} {level}l{} -4v8z", -8 * way));
            continue;
        } else if to_y == y + ROW {
            drawing.stroke(
                "wire",
                format!(
                    "M{x} {}C{x} {middle} {to_x} {middle} {to_x} {}",
                    y + half,
                    to_y - half - 6,
                    middle = y + ROW / 2
                ),
            );
            to_x
        } else {
            // Round the right side, in a lane of its own, and at a height that its neighbours do not have.
            let step = lane / LANE % 4;
            let (start, tip) = (x + width / 2 - 4 - 4 * step, to_x + 12 + 5 * step);
            let (out, back) = (y + half + 5 + 5 * step, to_y - half - 12 - 4 * step);
            drawing.stroke(
                "wire",
                format!("M{start} {}V{out}H{lane}V{back}H{tip}V{}", y + half, to_y - half - 6),
            );
            lane += LANE;
            tip
        };
        drawing.stroke("solid", arrow_down(tip, to_y - half));
    }
    for (state, (name, &(x, y))) in graph.states.iter().zip(&centres).enumerate() {
        drawing.rectangle(
            if graph.marked.contains(&state) { "marked" } else { "box" },
            (x - width / 2, y - half),
            width,
            HEIGHT,
        );
        drawing.label("name", (x, y + 5), name);
        if graph.initial == Some(state) {
            drawing.stroke("solid", arrow_down(x - width / 4, y - half));
            drawing.label("tag", (x - width / 4, y - half - 12), "reset");
        }
    }
    Drawing { width: lane + MARGIN, ..drawing }
}

fn arrow_down(x: i32, y: i32) -> String {
    format!("M{x} {y}l-4 -8h8z")
}

/// States that reset does not lead to come last.
fn rows(count: usize, initial: Option<usize>, transitions: &BTreeSet<(usize, usize)>) -> Vec<Vec<usize>> {
    let (mut rows, mut placed): (Vec<Vec<usize>>, _) = (Vec::new(), vec![false; count]);
    for start in initial.into_iter().chain(0..count) {
        let mut waiting = VecDeque::from([(start, rows.len())]);
        while let Some((state, row)) = waiting.pop_front() {
            if !std::mem::replace(&mut placed[state], true) {
                rows.resize_with(rows.len().max(row + 1), Vec::new);
                rows[row].push(state);
                waiting
                    .extend(transitions.range((state, 0)..(state + 1, 0)).map(|&(_, next)| (next, row + 1)));
            }
        }
    }
    rows
}
