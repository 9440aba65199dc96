//! Attention over several sequences at once, each with its own cache.

use candle_core::{DType, Tensor};
use candle_nn::rotary_emb::{rope, rope_i};
use rayon::prelude::*;

use super::{Backend, Heads, Norm, Result, on_cpu};
use crate::kernels::attention::{self, Angles, Pages, Preparation, Run};
use crate::kernels::encoder;

/// One layer's keys and values for one sequence. A clone shares what is stored.
#[derive(Clone, Default)]
pub struct LayerCache {
    pages: Pages,
    /// On candle's kernels: keys and values by head, position and dimension.
    tensors: Option<[Tensor; 2]>,
}

/// The next `tokens` rows of a batch belong to one sequence, from position `start`.
pub struct Segment<'a> {
    pub cache: &'a mut LayerCache,
    pub start: usize,
    pub tokens: usize,
}

/// The rotary angles of every row of a batch.
pub struct Rotation {
    pub cosines: Vec<f32>,
    pub sines: Vec<f32>,
    pub pairs: usize,
    pub interleaved: bool,
}

impl Rotation {
    fn of_rows(&self, first: usize, count: usize) -> Angles<'_> {
        let range = first * self.pairs..(first + count) * self.pairs;
        let Self { pairs, interleaved, .. } = *self;
        Angles { cosines: &self.cosines[range.clone()], sines: &self.sines[range], pairs, interleaved }
    }
}

pub struct Attention {
    pub backend: Backend,
    pub heads: Heads,
    pub query_norm: Option<Norm>,
    pub key_norm: Option<Norm>,
}

impl Attention {
    /// Each row of `input` holds a token's queries, keys and values.
    pub fn forward(
        &self,
        input: &Tensor,
        rotation: Option<&Rotation>,
        segments: Vec<Segment>,
    ) -> Result<Tensor> {
        let mut next_row = 0;
        let placed = segments.into_iter().map(|segment| {
            let first = next_row;
            next_row += segment.tokens;
            (first, rotation.map(|rotation| rotation.of_rows(first, segment.tokens)), segment)
        });
        let Some(isa) = self.backend.isa_for(self.heads.width) else {
            let parts = placed.map(|(first, angles, segment)| {
                self.with_candle(&input.narrow(0, first, segment.tokens)?, angles, segment)
            });
            return Tensor::cat(&parts.collect::<Result<Vec<_>>>()?, 0);
        };
        let (input_width, width) = (self.heads.input_width(), self.heads.queries * self.heads.width);
        on_cpu("attention", input, width, |input| {
            let mut output = crate::kernels::zeros(input.len() / input_width * width);
            let (mut runs, mut rest) = (Vec::new(), output.as_mut_slice());
            for (first, angles, Segment { cache, start, tokens }) in placed {
                let output;
                (output, rest) = rest.split_at_mut(tokens * width);
                let [query, key] = [&self.query_norm, &self.key_norm]
                    .map(|norm| Preparation { norm: norm.as_ref().map(|norm| &norm.weights), angles });
                let input = &input[first * input_width..][..tokens * input_width];
                runs.push(Run { pages: &mut cache.pages, start, input, query, key, output });
            }
            runs.into_par_iter().for_each(|run| attention::attend(isa, self.heads, run));
            output
        })
    }

    /// For an encoder, which reads one text once and keeps nothing.
    pub fn over_whole(&self, input: &Tensor) -> Result<Tensor> {
        let (tokens, width) = (input.dim(0)?, self.heads.queries * self.heads.width);
        let Some(isa) = self.backend.isa.filter(|_| self.heads.width.is_multiple_of(encoder::HEAD_UNIT))
        else {
            return self.forward(
                input,
                None,
                vec![Segment { cache: &mut LayerCache::default(), start: 0, tokens }],
            );
        };
        on_cpu("attention", input, width, |input| {
            let mut output = crate::kernels::zeros(tokens * width);
            encoder::attend(isa, self.heads, input, &mut output);
            output
        })
    }

    fn with_candle(&self, input: &Tensor, angles: Option<Angles>, segment: Segment) -> Result<Tensor> {
        let Heads { queries, keys, width, scale, reach } = self.heads;
        let Segment { cache, start, tokens } = segment;
        let by_head = input.reshape((tokens, (), width))?.transpose(0, 1)?;
        let prepared = |first: usize, count: usize, norm: &Option<Norm>| {
            let heads = by_head.narrow(0, first, count)?.contiguous()?;
            let heads = norm.as_ref().map_or(Ok(heads.clone()), |norm| norm.with_candle(&heads))?;
            angles.map_or(Ok(heads.clone()), |angles| rotate(&heads, angles))
        };
        let query = prepared(0, queries, &self.query_norm)?;
        let mut stored = [prepared(queries, keys, &self.key_norm)?, by_head.narrow(0, queries + keys, keys)?];
        for (index, new) in stored.iter_mut().enumerate() {
            *new = new.to_dtype(DType::F16)?.contiguous()?;
            if let Some(past) = cache.tensors.as_ref().filter(|_| start > 0) {
                *new = Tensor::cat(&[&past[index].narrow(1, 0, start)?, new], 1)?.contiguous()?;
            }
        }
        let [key, value] = cache.tensors.insert(stored);

        let length = start + tokens;
        let mask = (start..length).flat_map(|position| {
            let visible = reach.visible(position, length);
            (0..length).map(move |other| if visible.contains(&other) { 0.0 } else { f32::NEG_INFINITY })
        });
        let mask = Tensor::from_vec(mask.collect(), (tokens, length), input.device())?;
        let scores = (query * f64::from(scale))?
            .reshape((keys, (), width))?
            .matmul(&key.to_dtype(DType::F32)?.t()?)?;
        let weights = candle_nn::ops::softmax_last_dim(
            &scores.reshape((queries, tokens, length))?.broadcast_add(&mask)?,
        )?;
        let mixed = weights.reshape((keys, (), length))?.matmul(&value.to_dtype(DType::F32)?)?;
        mixed.reshape((queries, tokens, width))?.transpose(0, 1)?.reshape((tokens, ()))
    }
}

fn rotate(heads: &Tensor, angles: Angles) -> Result<Tensor> {
    let (_, tokens, width) = heads.dims3()?;
    let table = |values: &[f32]| Tensor::from_slice(values, (tokens, angles.pairs), heads.device());
    let turned = 2 * angles.pairs;
    let front = heads.narrow(2, 0, turned)?.contiguous()?.unsqueeze(0)?;
    let apply = if angles.interleaved { rope_i } else { rope };
    let front = apply(&front, &table(angles.cosines)?, &table(angles.sines)?)?.squeeze(0)?;
    if turned == width {
        Ok(front)
    } else {
        Tensor::cat(&[front, heads.narrow(2, turned, width - turned)?], 2)?.contiguous()
    }
}
