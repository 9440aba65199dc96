//! The gated feed-forward block, alone or as a mixture of experts.

use candle_core::{Result, Tensor};
use rayon::prelude::*;

use super::config::Experts;
use crate::ops::{Activation, Backend, Linear, StackedExperts, Weights};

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
        experts: Vec<Dense>,
        used: usize,
    },
    /// The same, where the device can route.
    Stacked {
        router: Linear,
        experts: Box<StackedExperts>,
        used: usize,
    },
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
        if let Some(experts) = StackedExperts::new(backend, activation, count, matrices)? {
            return Ok(Self::Stacked { router, experts: Box::new(experts), used });
        }
        let expert = |index: usize| {
            let [gate, up, down] = matrices.map(|stack| (stack.band(index, count), None));
            let (gate_and_up, down) = (Linear::new(backend, &[gate, up])?, Linear::new(backend, &[down])?);
            Ok(Dense { backend: backend.clone(), activation, gate_and_up, down })
        };
        Ok(Self::Mixture { router, experts: (0..count).map(expert).collect::<Result<_>>()?, used })
    }

    pub fn add_to(&self, base: Option<&Tensor>, input: &Tensor) -> Result<Tensor> {
        let (router, experts, used) = match self {
            Self::Dense(dense) => return dense.add_to(base, input),
            Self::Mixture { router, experts, used } => (router, experts, *used),
            Self::Stacked { router, experts, used } => {
                let mixed = experts.forward(input, &router.forward(input)?, *used)?;
                return base.map_or(Ok(mixed.clone()), |base| base + mixed);
            }
        };
        let mut routes = vec![(Vec::new(), Vec::new()); experts.len()];
        for (token, scores) in router.forward(input)?.to_vec2::<f32>()?.iter().enumerate() {
            let chosen = crate::sampling::most_likely(scores, used, 1.0);
            for (expert, share) in chosen {
                routes[expert as usize].0.push(token as u32);
                routes[expert as usize].1.push(share);
            }
        }
        let busy: Vec<_> = experts.iter().zip(routes).filter(|(_, (tokens, _))| !tokens.is_empty()).collect();
        let run = |(expert, (tokens, shares)): (&Dense, (Vec<u32>, Vec<f32>))| {
            let (tokens, shares) =
                (Tensor::new(tokens, input.device())?, Tensor::new(shares, input.device())?);
            let output = expert
                .add_to(None, &input.index_select(&tokens, 0)?)?
                .broadcast_mul(&shares.unsqueeze(1)?)?;
            Ok((tokens, output))
        };
        let results: Vec<_> = match input.device().is_cpu() {
            true => busy.into_par_iter().map(run).collect::<Result<_>>()?,
            false => busy.into_iter().map(run).collect::<Result<_>>()?,
        };
        let (tokens, outputs): (Vec<_>, Vec<_>) = results.into_iter().unzip();
        base.cloned().map_or_else(|| input.zeros_like(), Ok)?.index_add(
            &Tensor::cat(&tokens, 0)?,
            &Tensor::cat(&outputs, 0)?,
            0,
        )
    }
}

#[cfg(test)]
mod tests {
    use candle_core::quantized::GgmlDType::{F32, Q2K, Q3K, Q4K, Q5K, Q6K, Q8_0};

    use super::*;
    use crate::testing::{noise, random_weights, relative_error};

    #[test]
    fn a_mixture_gives_the_same_on_every_back_end() {
        let (experts, width, hidden) = (Experts { count: 6, used: 2 }, 256, 768);
        for (wide, narrow) in [(Q4K, Q6K), (Q5K, Q3K), (Q2K, Q4K), (Q8_0, Q8_0)] {
            let [gate, up] = [1, 2].map(|seed| random_weights(seed, experts.count * hidden, width, wide));
            let down = random_weights(3, experts.count * width, hidden, narrow);
            let run = |backend: &Backend| {
                let router = Linear::new(backend, &[(random_weights(4, experts.count, width, F32), None)])?;
                let mixture =
                    FeedForward::mixture(backend, Activation::Silu, experts, router, [&gate, &up, &down])?;
                let outputs = [1, 3, 40].map(|tokens| {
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
