//! The gated feed-forward block, alone or as a mixture of experts.

use candle_core::{Result, Tensor};
use rayon::prelude::*;

use super::config::Experts;
use crate::ops::{Activation, Backend, Linear, StackedExperts, Weights};
use crate::sampling::most_likely;

pub struct Dense {
    pub backend: Backend,
    pub activation: Activation,
    pub gate_and_up: Linear,
    pub down: Linear,
}

impl Dense {
    fn add_to(&self, base: Option<&Tensor>, input: &Tensor) -> Result<Tensor> {
        self.down.add_to(base, &self.backend.gate(self.activation, &self.gate_and_up.forward(input)?)?)
    }
}

pub enum FeedForward {
    Dense(Dense),
    /// Each token goes to the `used` experts that the router scores highest.
    Mixture {
        router: Linear,
        experts: Pool,
        used: usize,
    },
}

pub enum Pool {
    Separate(Vec<Dense>),
    Stacked(Box<StackedExperts>),
}

impl FeedForward {
    /// Each of the gate, up and down matrices holds every expert's rows.
    pub fn mixture(
        backend: &Backend,
        activation: Activation,
        Experts { count, used }: Experts,
        router: Linear,
        matrices: [&Weights; 3],
    ) -> Result<Self> {
        let expert = |index: usize| {
            let [gate, up, down] = matrices.map(|stack| (stack.band(index, count), None));
            let (gate_and_up, down) = (Linear::new(backend, &[gate, up])?, Linear::new(backend, &[down])?);
            Ok(Dense { backend: backend.clone(), activation, gate_and_up, down })
        };
        let experts = match StackedExperts::new(backend, activation, count, matrices)? {
            Some(stacked) => Pool::Stacked(Box::new(stacked)),
            None => Pool::Separate((0..count).map(expert).collect::<Result<_>>()?),
        };
        Ok(Self::Mixture { router, experts, used })
    }

    pub fn add_to(&self, base: Option<&Tensor>, input: &Tensor) -> Result<Tensor> {
        let (router, experts, used) = match self {
            Self::Dense(dense) => return dense.add_to(base, input),
            Self::Mixture { router, experts, used } => (router, experts, *used),
        };
        let scores = router.forward(input)?.to_vec2::<f32>()?;
        let choices = Vec::from_iter(scores.iter().flat_map(|scores| most_likely(scores, used, 1.0)));
        let base = base.cloned().map_or_else(|| input.zeros_like(), Ok)?;
        match experts {
            Pool::Separate(experts) => add_each(experts, choices.chunks(used), &base, input),
            Pool::Stacked(experts) => base + experts.forward(input, &choices)?,
        }
    }
}

/// Runs each expert once, on the tokens that chose it. `choices` holds each token's experts and their shares.
fn add_each<'a>(
    experts: &[Dense],
    choices: impl Iterator<Item = &'a [(u32, f32)]>,
    base: &Tensor,
    input: &Tensor,
) -> Result<Tensor> {
    let mut routes = vec![(Vec::new(), Vec::new()); experts.len()];
    for (chosen, token) in choices.zip(0..) {
        for &(expert, share) in chosen {
            routes[expert as usize].0.push(token);
            routes[expert as usize].1.push(share);
        }
    }
    let busy: Vec<_> = experts.iter().zip(routes).filter(|(_, (tokens, _))| !tokens.is_empty()).collect();
    let run = |(expert, (tokens, shares)): (&Dense, (Vec<u32>, Vec<f32>))| {
        let (tokens, shares) = (Tensor::new(tokens, input.device())?, Tensor::new(shares, input.device())?);
        let output =
            expert.add_to(None, &input.index_select(&tokens, 0)?)?.broadcast_mul(&shares.unsqueeze(1)?)?;
        Ok((tokens, output))
    };
    let results: Vec<_> = match input.device().is_cpu() {
        true => busy.into_par_iter().map(run).collect::<Result<_>>()?,
        false => busy.into_iter().map(run).collect::<Result<_>>()?,
    };
    let (tokens, outputs): (Vec<_>, Vec<_>) = results.into_iter().unzip();
    base.index_add(&Tensor::cat(&tokens, 0)?, &Tensor::cat(&outputs, 0)?, 0)
}

#[cfg(test)]
mod tests {
    use candle_core::quantized::GgmlDType::{F32, Q2K, Q3K, Q4K, Q5_0, Q5K, Q6K, Q8_0};

    use super::*;
    use crate::testing::{noise, random_weights, relative_error};

    #[test]
    fn a_mixture_gives_the_same_on_every_back_end() {
        let experts = Experts { count: 6, used: 2 };
        let kinds = [
            (Q4K, Q6K, 256, 768),
            (Q5K, Q3K, 512, 256),
            (Q2K, Q4K, 256, 256),
            (Q5_0, Q5_0, 96, 160),
            (Q8_0, Q8_0, 96, 160),
        ];
        for (wide, narrow, width, hidden) in kinds {
            let [gate, up] = [1, 2].map(|seed| random_weights(seed, experts.count * hidden, width, wide));
            let down = random_weights(3, experts.count * width, hidden, narrow);
            let run = |backend: &Backend| {
                let router = Linear::new(backend, &[(random_weights(4, experts.count, width, F32), None)])?;
                let mixture =
                    FeedForward::mixture(backend, Activation::Silu, experts, router, [&gate, &up, &down])?;
                let outputs = [1, 3, 33, 200].map(|tokens| {
                    let input = Tensor::from_vec(noise(5, tokens * width), (tokens, width), &backend.device)?;
                    mixture.add_to(Some(&input), &input)?.flatten_all()?.to_vec1()
                });
                outputs.into_iter().collect::<Result<Vec<Vec<f32>>>>()
            };
            let wanted = run(&Backend::cpu()).unwrap();
            for backend in Backend::every() {
                for (got, wanted) in run(&backend).unwrap().iter().zip(&wanted) {
                    let error = relative_error(got, wanted);
                    assert!(error < 0.03, "{wide:?} on {}: {error}", backend.name());
                }
            }
        }
    }
}
