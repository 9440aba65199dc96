//! Ladders that are stored as cells, whose wiring follows from their positions.
//!
//! A point is the left edge of a cell. Points in column 0 are on the rail.

use std::collections::BTreeMap;

use cordon_findings::Span;

use super::{Input, Kind, Netlist, Port};

/// A row and a column.
pub type Point = (u32, u32);

#[derive(Default)]
pub struct Grid {
    pub netlist: Netlist,
    /// The points that a vertical link joins to the one above.
    joined: std::collections::BTreeSet<Point>,
    /// The junction at the top of each run of joined points.
    junctions: BTreeMap<Point, usize>,
    /// What drives each point.
    drivers: Vec<(Point, Port)>,
    placed: Vec<(Point, usize)>,
}

impl Grid {
    /// Joins a point to the one below. All such links must be known before any cell is placed.
    pub fn link_down(&mut self, (row, column): Point) {
        self.joined.insert((row.saturating_add(1), column));
    }

    fn junction(&mut self, (mut row, column): Point, span: Span) -> usize {
        while self.joined.contains(&(row, column)) {
            row -= 1;
        }
        let netlist = &mut self.netlist;
        *self.junctions.entry((row, column)).or_insert_with(|| netlist.reserve(span))
    }

    /// The power at a point.
    pub fn at(&mut self, point: Point, span: Span) -> Port {
        if point.1 == 0 { self.netlist.rail(span) } else { Port::main(self.junction(point, span)) }
    }

    pub fn drive(&mut self, point: Point, port: Port) {
        self.drivers.push((point, port));
    }

    /// An element whose pins the caller wires, with its top left corner at `point`.
    pub fn place(&mut self, point: Point, kind: Kind, span: Span, inputs: Vec<Input>) -> usize {
        let node = self.netlist.add(kind, span, inputs);
        self.placed.push((point, node));
        node
    }

    /// An element that takes power on its left and gives it `width` cells further right.
    pub fn cell(&mut self, point: Point, width: u32, kind: Kind, span: Span) {
        let input = Input::unnamed([self.at(point, span)]);
        let node = self.place(point, kind, span, vec![input]);
        self.drive((point.0, point.1.saturating_add(width)), Port::main(node));
    }

    /// Whether anything placed so far drives a point or one that is linked to it.
    pub fn is_driven(&self, point: Point) -> bool {
        let top = |(mut row, column): Point| {
            while self.joined.contains(&(row, column)) {
                row -= 1;
            }
            (row, column)
        };
        point.1 == 0
            || self.drivers.iter().any(|(driven, _)| driven.1 == point.1 && top(*driven) == top(point))
    }

    /// Elements run row by row from the left, each after the lower legs that join it.
    pub fn into_netlist(mut self, span: Span) -> Netlist {
        self.drivers.sort_by_key(|&(point, _)| point);
        for (point, port) in std::mem::take(&mut self.drivers) {
            let junction = self.junction(point, span);
            self.netlist.feed(junction, port);
        }
        self.placed.sort_unstable();
        self.netlist.set_order(self.placed.iter().map(|&(_, node)| node));
        self.netlist.drop_loose_wires();
        self.netlist
    }
}
