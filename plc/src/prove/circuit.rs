//! Gates and word arithmetic, as clauses of a SAT solver.

use batsat::{Callbacks, ClauseKind, Lit, Solver, SolverInterface, lbool};
use rustc_hash::FxHashMap;

/// The bits of a value, lowest first.
pub type Word = Vec<Lit>;

/// Stops the solver after so many conflicts. A count, unlike a clock, gives the same answer on every machine.
struct Budget(u64);

impl Callbacks for Budget {
    fn on_new_clause(&mut self, _: &[Lit], kind: ClauseKind) {
        self.0 = self.0.saturating_sub((kind == ClauseKind::Learnt).into());
    }

    fn stop(&self) -> bool {
        self.0 == 0
    }
}

/// The solver ran out of its budget.
#[derive(Debug, Clone, Copy)]
pub struct GaveUp;

pub struct Circuit {
    solver: Solver<Budget>,
    pub one: Lit,
    /// The output of `if a then b else c`, the one gate that all others are made of.
    gates: FxHashMap<[Lit; 3], Lit>,
}

impl Circuit {
    pub fn new(conflicts: u64) -> Self {
        let mut solver = Solver::new(Default::default(), Budget(conflicts));
        let one = Lit::new(solver.new_var_default(), true);
        solver.add_clause_reuse(&mut vec![one]);
        Self { solver, one, gates: FxHashMap::default() }
    }

    pub fn size(&self) -> u32 {
        self.solver.num_vars()
    }

    pub fn fresh(&mut self) -> Lit {
        Lit::new(self.solver.new_var_default(), true)
    }

    pub fn constant(&self, value: i128, bits: usize) -> Word {
        (0..bits).map(|bit| if value >> bit & 1 == 1 { self.one } else { !self.one }).collect()
    }

    pub fn require(&mut self, clause: &[Lit]) {
        self.solver.add_clause_reuse(&mut clause.to_vec());
    }

    /// Whether the assumptions can all hold.
    pub fn solve(&mut self, assumptions: &[Lit]) -> Result<bool, GaveUp> {
        match self.solver.solve_limited(assumptions) {
            answer if answer == lbool::TRUE => Ok(true),
            answer if answer == lbool::FALSE => Ok(false),
            _ => Err(GaveUp),
        }
    }

    /// In the last solution.
    pub fn is_set(&self, bit: Lit) -> bool {
        self.solver.value_lit(bit) == lbool::TRUE
    }

    pub fn number(&self, word: &[Lit]) -> i128 {
        word.iter().rev().fold(0, |number, &bit| number << 1 | i128::from(self.is_set(bit)))
    }

    pub fn choose(&mut self, condition: Lit, yes: Lit, no: Lit) -> Lit {
        let one = self.one;
        let settled = |arm: Lit, holds: Lit| {
            if arm == condition {
                holds
            } else if arm == !condition {
                !holds
            } else {
                arm
            }
        };
        let (yes, no) = (settled(yes, one), settled(no, !one));
        if condition == one || yes == no {
            return yes;
        } else if condition == !one {
            return no;
        } else if yes == !no && (yes == one || no == one) {
            return if yes == one { condition } else { !condition };
        } else if let Some(&known) = self.gates.get(&[condition, yes, no]) {
            return known;
        }
        let out = self.fresh();
        for (selected, arm) in [(condition, yes), (!condition, no)] {
            self.require(&[!selected, !arm, out]);
            self.require(&[!selected, arm, !out]);
        }
        // These two follow from the others, but let the solver see an `AND` or `OR` for what it is.
        self.require(&[!yes, !no, out]);
        self.require(&[yes, no, !out]);
        self.gates.insert([condition, yes, no], out);
        out
    }

    pub fn and(&mut self, left: Lit, right: Lit) -> Lit {
        self.choose(left, right, !self.one)
    }

    pub fn or(&mut self, left: Lit, right: Lit) -> Lit {
        !self.and(!left, !right)
    }

    pub fn xor(&mut self, left: Lit, right: Lit) -> Lit {
        self.choose(left, !right, right)
    }

    pub fn bitwise(
        &mut self,
        left: &[Lit],
        right: &[Lit],
        gate: impl Fn(&mut Self, Lit, Lit) -> Lit,
    ) -> Word {
        left.iter().zip(right).map(|(&left, &right)| gate(self, left, right)).collect()
    }

    pub fn choose_word(&mut self, condition: Lit, yes: &[Lit], no: &[Lit]) -> Word {
        self.bitwise(yes, no, |circuit, yes, no| circuit.choose(condition, yes, no))
    }

    pub fn equal(&mut self, left: &[Lit], right: &[Lit]) -> Lit {
        let differences = self.bitwise(left, right, Self::xor);
        differences.into_iter().fold(self.one, |equal, differs| self.and(equal, !differs))
    }

    pub fn less(&mut self, left: &[Lit], right: &[Lit], signed: bool) -> Lit {
        left.iter().zip(right).enumerate().fold(!self.one, |less, (at, (&own, &other))| {
            let differs = self.xor(own, other);
            self.choose(differs, if signed && at + 1 == left.len() { own } else { other }, less)
        })
    }

    fn add_with_carry(&mut self, left: &[Lit], right: &[Lit], mut carry: Lit) -> Word {
        let add_bit = |(&left, &right)| {
            let differs = self.xor(left, right);
            let sum = self.xor(differs, carry);
            carry = self.choose(differs, carry, left);
            sum
        };
        left.iter().zip(right).map(add_bit).collect()
    }

    pub fn add(&mut self, left: &[Lit], right: &[Lit]) -> Word {
        self.add_with_carry(left, right, !self.one)
    }

    pub fn subtract(&mut self, left: &[Lit], right: &[Lit]) -> Word {
        self.add_with_carry(left, &right.iter().map(|&bit| !bit).collect::<Word>(), self.one)
    }

    pub fn negate_if(&mut self, condition: Lit, word: &[Lit]) -> Word {
        let negated = self.subtract(&self.constant(0, word.len()), word);
        self.choose_word(condition, &negated, word)
    }

    pub fn multiply(&mut self, left: &[Lit], right: &[Lit]) -> Word {
        right.iter().enumerate().fold(self.constant(0, left.len()), |mut product, (shift, &bit)| {
            let row: Word = left[..left.len() - shift].iter().map(|&factor| self.and(factor, bit)).collect();
            let upper = self.add(&product[shift..], &row);
            product.splice(shift.., upper);
            product
        })
    }

    /// The quotient, rounded toward zero, and the remainder. Both are arbitrary for a divisor of zero.
    pub fn divide(&mut self, dividend: &[Lit], divisor: &[Lit], signed: bool) -> (Word, Word) {
        let (bits, zero) = (dividend.len(), !self.one);
        let [dividend_sign, divisor_sign] =
            [dividend, divisor].map(|word| if signed { word[bits - 1] } else { zero });
        let (dividend, mut divisor) =
            (self.negate_if(dividend_sign, dividend), self.negate_if(divisor_sign, divisor));
        divisor.push(zero);
        let (mut quotient, mut remainder) = (vec![zero; bits], vec![zero; bits + 1]);
        for at in (0..bits).rev() {
            remainder.pop();
            remainder.insert(0, dividend[at]);
            quotient[at] = !self.less(&remainder, &divisor, false);
            let reduced = self.subtract(&remainder, &divisor);
            remainder = self.choose_word(quotient[at], &reduced, &remainder);
        }
        let negative = self.xor(dividend_sign, divisor_sign);
        (self.negate_if(negative, &quotient), self.negate_if(dividend_sign, &remainder[..bits]))
    }
}
