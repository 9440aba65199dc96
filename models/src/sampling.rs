//! Chooses the next token from the logits.

use llguidance::Matcher;
use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;

use crate::error::{Error, Result};

/// Sampling picks among this many tokens.
const TOP_K: usize = 40;

pub struct Sampler {
    temperature: f32,
    random: ChaCha8Rng,
    grammar: Option<Matcher>,
}

impl Sampler {
    pub fn new(temperature: f32, seed: u64, grammar: Option<Matcher>) -> Self {
        Self { temperature, random: ChaCha8Rng::seed_from_u64(seed), grammar }
    }

    pub fn next(&mut self, logits: &mut [f32]) -> Result<u32> {
        if let Some(grammar) = &mut self.grammar {
            let allowed =
                grammar.compute_mask_or_eos().map_err(|cause| Error::Constraint(cause.to_string()))?;
            allowed.iter_unset_entries(|token| {
                if let Some(logit) = logits.get_mut(token) {
                    *logit = f32::NEG_INFINITY;
                }
            });
        }
        let greedy = self.temperature <= 0.0;
        let likely =
            if greedy { most_likely(logits, 1, 1.0) } else { most_likely(logits, TOP_K, self.temperature) };
        let mut left = self.random.random::<f32>();
        let picked = likely.iter().find(|(_, share)| {
            left -= share;
            left < 0.0
        });
        let token = picked.unwrap_or(&likely[0]).0;
        if let Some(grammar) = self.grammar.as_mut().filter(|grammar| !grammar.is_stopped()) {
            grammar.consume_token(token).map_err(|cause| Error::Constraint(cause.to_string()))?;
        }
        Ok(token)
    }
}

/// The indices of the `count` highest scores, highest first, with a softmax over them alone.
pub fn most_likely(scores: &[f32], count: usize, temperature: f32) -> Vec<(u32, f32)> {
    let mut best: Vec<(u32, f32)> = Vec::with_capacity(count + 1);
    for (index, &score) in scores.iter().enumerate() {
        if best.len() < count || score > best[count - 1].1 {
            best.insert(best.partition_point(|&(_, better)| better >= score), (index as u32, score));
            best.truncate(count);
        }
    }
    let highest = best[0].1;
    best.iter_mut().for_each(|(_, score)| *score = ((*score - highest) / temperature).exp());
    let total: f32 = best.iter().map(|(_, weight)| weight).sum();
    best.iter_mut().for_each(|(_, weight)| *weight /= total);
    best
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn samples_follow_the_softmax_and_repeat_for_a_seed() {
        let draws = |temperature, seed| {
            let mut sampler = Sampler::new(temperature, seed, None);
            (0..2000)
                .map(|_| sampler.next(&mut [0.0, 3f32.ln(), f32::NEG_INFINITY]).unwrap())
                .collect::<Vec<_>>()
        };
        assert!(draws(0.0, 1).iter().all(|&token| token == 1));
        assert_eq!(draws(1.0, 1), draws(1.0, 1));
        assert_ne!(draws(1.0, 1), draws(1.0, 2));
        let count = |token| draws(1.0, 1).iter().filter(|&&drawn| drawn == token).count();
        assert!((1430..1570).contains(&count(1)) && count(2) == 0);
    }
}
