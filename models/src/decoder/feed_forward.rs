//! The gated feed-forward block, alone or as a mixture of experts.

use candle_core::{Result, Tensor};
use rayon::prelude::*;

use crate::ops::{Activation, Backend, Linear};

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
}

impl FeedForward {
    pub fn add_to(&self, base: Option<&Tensor>, input: &Tensor) -> Result<Tensor> {
        let (router, experts, used) = match self {
            Self::Dense(dense) => return dense.add_to(base, input),
            Self::Mixture { router, experts, used } => (router, experts, *used),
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
