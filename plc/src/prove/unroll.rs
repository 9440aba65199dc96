//! Lays scans end to end as a circuit.

use batsat::Lit;
use rustc_hash::FxHashMap;

use super::circuit::{Circuit, Word};
use super::system::{State, System};
use crate::exec::term::{Node, Sort, Term};
use crate::ir::Value;
use crate::model::BinaryOp;

pub struct Unrolling<'s, 'm, 'a> {
    pub system: &'s System<'m, 'a>,
    pub circuit: Circuit,
    /// The bits of each term in each scan.
    pub scans: Vec<FxHashMap<Term, Word>>,
    /// The first scan starts from the initial values, rather than from any state.
    initialised: bool,
}

fn width(sort: Sort) -> usize {
    match sort {
        Sort::Bool => 1,
        Sort::Int(int) => int.bits.into(),
        Sort::Real(bits) => bits.into(),
        Sort::Text => 0,
    }
}

pub fn encode(value: &Value, sort: Sort) -> i128 {
    match (value, sort) {
        (Value::Real(real), Sort::Real(32)) => (*real as f32).to_bits().into(),
        (Value::Real(real), _) => real.to_bits().into(),
        _ => value.as_int().unwrap_or(0),
    }
}

pub fn decode(bits: i128, sort: Sort) -> Value {
    match sort {
        Sort::Bool => Value::Bool(bits & 1 == 1),
        Sort::Int(int) => Value::Int(int.wrap(bits)),
        Sort::Real(32) => Value::Real(f32::from_bits(bits as u32).into()),
        Sort::Real(_) => Value::Real(f64::from_bits(bits as u64)),
        Sort::Text => Value::Text("".into()),
    }
}

impl<'s, 'm, 'a> Unrolling<'s, 'm, 'a> {
    pub fn new(system: &'s System<'m, 'a>, initialised: bool, conflicts: u64) -> Self {
        Self { system, circuit: Circuit::new(conflicts), scans: Vec::new(), initialised }
    }

    pub fn bits(&self, scan: usize, term: Term) -> &[Lit] {
        &self.scans[scan][&term]
    }

    /// Adds a scan, and gives the bit that says that it breaks the property.
    pub fn extend(&mut self) -> Lit {
        let system = self.system;
        let mut words: FxHashMap<Term, Word> =
            system.states.iter().map(|state| (state.now, self.start(state))).collect();
        for &term in &system.terms {
            if !words.contains_key(&term) {
                let word = self.term(term, &words);
                words.insert(term, word);
            }
        }
        let bad = words[&system.bad][0];
        self.scans.push(words);
        bad
    }

    fn fresh(&mut self, bits: usize) -> Word {
        (0..bits).map(|_| self.circuit.fresh()).collect()
    }

    fn start(&mut self, state: &State) -> Word {
        let bits = width(state.sort);
        let mut word = match (self.scans.last(), state.initial.as_ref().filter(|_| self.initialised)) {
            (Some(last), _) => last[&state.next].clone(),
            (None, Some(initial)) => self.circuit.constant(encode(initial, state.sort), bits),
            (None, None) => self.fresh(bits),
        };
        (0..bits).filter(|bit| state.free >> bit & 1 == 1).for_each(|bit| word[bit] = self.circuit.fresh());
        word
    }

    fn term(&mut self, term: Term, words: &FxHashMap<Term, Word>) -> Word {
        let terms = &self.system.memory.terms;
        let (sort, circuit) = (terms.sort(term), &mut self.circuit);
        let (bits, zero) = (width(sort), !circuit.one);
        match *terms.node(term) {
            Node::Number(_) | Node::Text(_) => {
                circuit.constant(terms.value(term).map_or(0, |value| encode(&value, sort)), bits)
            }
            // The top bit stays clear, so that the clock never laps itself between two scans.
            Node::Elapsed => [self.fresh(bits - 1), vec![zero]].concat(),
            Node::State(_) | Node::Choice(_) | Node::Unknown(_) => self.fresh(bits),
            Node::Not(operand) => words[&operand].iter().map(|&bit| !bit).collect(),
            Node::Choose(condition, yes, no) => {
                circuit.choose_word(words[&condition][0], &words[&yes], &words[&no])
            }
            Node::Resize(operand) => {
                let mut word = words[&operand].clone();
                let signed = matches!(terms.sort(operand), Sort::Int(int) if int.signed);
                word.resize(bits, if signed { word[word.len() - 1] } else { zero });
                word
            }
            Node::Bit(word, bit) => vec![words[&word][usize::from(bit)]],
            Node::WithBit(word, bit, value) => {
                let mut word = words[&word].clone();
                word[usize::from(bit)] = words[&value][0];
                word
            }
            Node::Shift(word, by) => {
                let source =
                    |bit: usize| words[&word].get(bit.checked_add_signed(-isize::from(by))?).copied();
                (0..bits).map(|bit| source(bit).unwrap_or(zero)).collect()
            }
            Node::Binary(op, left, right) => match terms.sort(left) {
                Sort::Real(_) => vec![compare_reals(circuit, op, &words[&left], &words[&right])],
                sort => binary(
                    circuit,
                    op,
                    &words[&left],
                    &words[&right],
                    matches!(sort, Sort::Int(int) if int.signed),
                ),
            },
        }
    }
}

fn binary(circuit: &mut Circuit, op: BinaryOp, left: &[Lit], right: &[Lit], signed: bool) -> Word {
    match op {
        BinaryOp::And => circuit.bitwise(left, right, Circuit::and),
        BinaryOp::Or => circuit.bitwise(left, right, Circuit::or),
        BinaryOp::Xor => circuit.bitwise(left, right, Circuit::xor),
        BinaryOp::Eq => vec![circuit.equal(left, right)],
        BinaryOp::Lt => vec![circuit.less(left, right, signed)],
        BinaryOp::Le => vec![!circuit.less(right, left, signed)],
        BinaryOp::Add => circuit.add(left, right),
        BinaryOp::Sub => circuit.subtract(left, right),
        BinaryOp::Mul => circuit.multiply(left, right),
        BinaryOp::Div => circuit.divide(left, right, signed).0,
        BinaryOp::Mod => circuit.divide(left, right, signed).1,
        _ => unreachable!("terms hold no other operator"),
    }
}

/// Compares as IEEE 754 does: by sign and magnitude, and never truly with a NaN.
fn compare_reals(circuit: &mut Circuit, op: BinaryOp, left: &[Lit], right: &[Lit]) -> Lit {
    let bits = left.len();
    let infinity = circuit.constant(encode(&Value::Real(f64::INFINITY), Sort::Real(bits as u8)), bits);
    let mut ordered = circuit.one;
    let [left, right] = [left, right].map(|word| {
        let magnitude = [&word[..bits - 1], &[!circuit.one]].concat();
        let is_nan = circuit.less(&infinity, &magnitude, false);
        ordered = circuit.and(ordered, !is_nan);
        circuit.negate_if(word[bits - 1], &magnitude)
    });
    let holds = binary(circuit, op, &left, &right, true)[0];
    circuit.and(ordered, holds)
}
