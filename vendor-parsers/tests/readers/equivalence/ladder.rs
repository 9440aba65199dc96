//! Random ladder, and what it does.

use proptest::prelude::*;

use super::{Bits, Edges, any_bit, assert_equivalent, exports, output, scans, seeded};

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Cell {
    Open,
    Closed,
    Rising,
    Falling,
    Coil,
    Set,
    Reset,
    /// Passes power for one scan. Its bit is not used.
    OneShot,
}

#[derive(Debug, Clone)]
pub enum Item {
    Cell(Cell, usize),
    Branch(Vec<Series>),
}

pub type Series = Vec<Item>;

fn conduct(series: &Series, mut power: bool, bits: &mut Bits, edges: &mut Edges) -> bool {
    for item in series {
        match *item {
            Item::Cell(Cell::Open, bit) => power &= bits[bit],
            Item::Cell(Cell::Closed, bit) => power &= !bits[bit],
            Item::Cell(Cell::Rising, bit) => power &= edges.sense(bits[bit], true),
            Item::Cell(Cell::Falling, bit) => power &= edges.sense(bits[bit], false),
            Item::Cell(Cell::Coil, bit) => bits[bit] = power,
            Item::Cell(Cell::Set, bit) => bits[bit] |= power,
            Item::Cell(Cell::Reset, bit) => bits[bit] &= !power,
            Item::Cell(Cell::OneShot, _) => power = edges.sense(power, true),
            Item::Branch(ref legs) => {
                power = legs.iter().fold(false, |any, leg| any | conduct(leg, power, bits, edges));
            }
        }
    }
    power
}

fn simulation(rungs: &[Series]) -> impl Fn(&mut Bits, &mut Edges) {
    move |bits, edges| {
        for rung in rungs {
            conduct(rung, true, bits, edges);
        }
    }
}

fn cell(kinds: &'static [Cell], bit: impl Strategy<Value = usize>) -> impl Strategy<Value = Item> {
    (prop::sample::select(kinds), bit).prop_map(|(kind, bit)| Item::Cell(kind, bit))
}

fn coil() -> impl Strategy<Value = Item> {
    cell(&[Cell::Coil, Cell::Coil, Cell::Set, Cell::Reset], output())
}

/// `shortest` is the least number of items on the leg of a branch.
fn nested(cell: impl Strategy<Value = Item> + 'static, shortest: usize) -> impl Strategy<Value = Item> {
    cell.prop_recursive(3, 12, 3, move |item| {
        prop::collection::vec(prop::collection::vec(item, shortest..3), 2..4).prop_map(Item::Branch)
    })
}

/// Logix takes any instruction anywhere, and branches with a bare leg.
fn logix_rung() -> impl Strategy<Value = Series> {
    let contact = cell(&[Cell::Open, Cell::Open, Cell::Closed, Cell::Closed, Cell::OneShot], any_bit());
    prop::collection::vec(nested(prop_oneof![2 => contact, 1 => coil()], 0), 1..5)
}

/// What every editor can draw: contacts that feed one or more coils, each perhaps behind contacts of its own.
fn drawn_rung() -> impl Strategy<Value = Series> {
    use Cell::{Closed, Falling, Open, Rising};
    let contacts = |count| {
        let contact = cell(&[Open, Open, Open, Closed, Closed, Closed, Rising, Falling], any_bit());
        prop::collection::vec(nested(contact, 1), count)
    };
    let leg = (contacts(0..2), coil()).prop_map(|(contacts, coil)| [contacts, vec![coil]].concat());
    (contacts(1..3), prop::collection::vec(leg, 1..3))
        .prop_map(|(contacts, legs)| [contacts, vec![Item::Branch(legs)]].concat())
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn logix_rungs_keep_their_meaning(rungs in prop::collection::vec(logix_rung(), 1..4), scans in scans()) {
        assert_equivalent(&[exports::logix(&rungs)], &scans, simulation(&rungs));
    }

    #[test]
    fn wired_rungs_keep_their_meaning(rungs in prop::collection::vec(drawn_rung(), 1..4), scans in scans()) {
        let exports = [exports::plcopen, exports::simaticml, exports::s7dcl].map(|export| export(&rungs));
        assert_equivalent(&exports, &scans, simulation(&rungs));
    }

    #[test]
    fn rungs_as_trees_keep_their_meaning(rungs in prop::collection::vec(drawn_rung(), 1..4), scans in scans()) {
        assert_equivalent(&[exports::twincat(&rungs)], &scans, simulation(&rungs));
    }

    #[test]
    fn rungs_on_a_grid_keep_their_meaning(rungs in prop::collection::vec(drawn_rung(), 1..4), scans in scans()) {
        let exports = [exports::sysmac, exports::control_expert].map(|export| export(&rungs));
        assert_equivalent(&exports, &scans, simulation(&rungs));
    }
}
