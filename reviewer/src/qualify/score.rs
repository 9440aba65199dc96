//! Counting right answers, with room for chance on both sides.

use std::fmt;

use serde::{Deserialize, Serialize};

/// The most that a model whose true rate is only the bar passes by luck.
const LUCKY_PASS: f64 = 0.05;

/// A test is given up once a model that is good enough would start this badly less often than this.
const UNLUCKY_START: f64 = 0.001;

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Score {
    /// What counts as right.
    pub test: String,
    pub right: usize,
    /// Fewer than `cases` if the test was given up.
    pub asked: usize,
    pub cases: usize,
    pub needed: usize,
}

impl Score {
    /// To pass is to show that the true rate of right answers is above `bar`.
    pub fn new(test: &str, cases: usize, bar: f64) -> Self {
        let is_convincing = |&right: &usize| 1.0 - at_most(right - 1, cases, bar) <= LUCKY_PASS;
        let needed = (1..=cases).find(is_convincing).unwrap_or(cases + 1);
        Self { test: test.to_owned(), right: 0, asked: 0, cases, needed }
    }

    pub fn count(&mut self, is_right: bool) {
        self.asked += 1;
        self.right += usize::from(is_right);
    }

    pub fn passed(&self) -> bool {
        self.right >= self.needed
    }

    pub fn is_hopeless(&self) -> bool {
        self.right + (self.cases - self.asked) < self.needed
            || at_most(self.right, self.asked, self.needed as f64 / self.cases as f64) < UNLUCKY_START
    }
}

impl fmt::Display for Score {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let Self { test, right, asked, cases, needed } = self;
        write!(out, "{right} of {asked} {test}; {needed} of {cases} are needed")
    }
}

/// The chance of at most `right` successes in `tries`, each with the chance `rate`.
fn at_most(right: usize, tries: usize, rate: f64) -> f64 {
    let ways =
        |count: usize| (0..count).map(|index| (tries - index) as f64 / (index + 1) as f64).product::<f64>();
    (0..=right)
        .map(|count| ways(count) * rate.powi(count as i32) * (1.0 - rate).powi((tries - count) as i32))
        .sum()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_needed_count_is_that_of_the_binomial_tables() {
        assert_eq!(Score::new("", 20, 0.5).needed, 15);
        assert_eq!(Score::new("", 100, 0.5).needed, 59);
        assert!(!Score::new("", 0, 0.5).passed());
    }

    #[test]
    fn a_bad_start_ends_the_test_and_a_slip_does_not() {
        let mut score = Score::new("", 66, 0.6);
        let wrong_until_hopeless = std::iter::from_fn(|| (!score.is_hopeless()).then(|| score.count(false)));
        assert_eq!(wrong_until_hopeless.count(), 6);
    }
}
