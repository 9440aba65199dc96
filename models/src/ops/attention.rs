//! Attention over several sequences at once, each with its own cache.

use std::cell::OnceCell;

use candle_core::{DType, Device, Tensor};
use candle_nn::rotary_emb::{rope, rope_i};
use rayon::prelude::*;

use super::{Backend, Heads, Norm, Reach, Result, on_cpu};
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

/// The rotary angles of every row of a batch, for all layers of one reach.
pub struct Rotation {
    cosines: Vec<f32>,
    sines: Vec<f32>,
    pairs: usize,
    interleaved: bool,
    /// On candle's kernels: one for each segment, made by the first layer.
    tables: OnceCell<Vec<Tables>>,
}

/// One segment's positions, on the device.
struct Tables {
    cosines: Tensor,
    sines: Tensor,
    interleaved: bool,
    /// Added to the scores, unless every token sees every position.
    mask: Option<Tensor>,
}

impl Rotation {
    pub fn new(cosines: Vec<f32>, sines: Vec<f32>, pairs: usize, interleaved: bool) -> Self {
        Self { cosines, sines, pairs, interleaved, tables: OnceCell::new() }
    }

    fn of_rows(&self, first: usize, count: usize) -> Angles<'_> {
        let range = first * self.pairs..(first + count) * self.pairs;
        let Self { pairs, interleaved, .. } = *self;
        Angles { cosines: &self.cosines[range.clone()], sines: &self.sines[range], pairs, interleaved }
    }

    fn tables(&self, placed: &[(usize, Segment)], reach: Reach, device: &Device) -> Result<&[Tables]> {
        if let Some(tables) = self.tables.get() {
            return Ok(tables);
        }
        let tables = placed.iter().map(|&(first, Segment { start, tokens, .. })| {
            let Angles { cosines, sines, pairs, interleaved } = self.of_rows(first, tokens);
            let [cosines, sines] =
                [cosines, sines].map(|values| Tensor::from_slice(values, (tokens, pairs), device));
            Ok(Tables {
                cosines: cosines?,
                sines: sines?,
                interleaved,
                mask: mask(reach, start, tokens, device)?,
            })
        });
        let tables = tables.collect::<Result<_>>()?;
        Ok(self.tables.get_or_init(|| tables))
    }
}

fn mask(reach: Reach, start: usize, tokens: usize, device: &Device) -> Result<Option<Tensor>> {
    let length = start + tokens;
    let visible = (start..length).map(|position| reach.visible(position, length));
    if visible.clone().all(|visible| visible.len() == length) {
        return Ok(None);
    }
    let mut mask = vec![f32::NEG_INFINITY; tokens * length];
    mask.chunks_mut(length).zip(visible).for_each(|(row, visible)| row[visible].fill(0.0));
    Tensor::from_vec(mask, (tokens, length), device).map(Some)
}

pub struct Attention {
    pub backend: Backend,
    pub heads: Heads,
    pub query_norm: Option<Norm>,
    pub key_norm: Option<Norm>,
}

impl Attention {
    /// Each row of `input` holds a token's queries, keys and values.
    pub fn forward(&self, input: &Tensor, rotation: &Rotation, segments: Vec<Segment>) -> Result<Tensor> {
        let mut next_row = 0;
        let placed = Vec::from_iter(segments.into_iter().map(|segment| {
            next_row += segment.tokens;
            (next_row - segment.tokens, segment)
        }));
        let Some(isa) = self.backend.isa_for(self.heads.width) else {
            let tables = rotation.tables(&placed, self.heads.reach, input.device())?;
            let parts = placed.into_iter().zip(tables).map(|((first, segment), tables)| {
                self.with_candle(&input.narrow(0, first, segment.tokens)?, Some(tables), segment)
            });
            return Tensor::cat(&parts.collect::<Result<Vec<_>>>()?, 0);
        };
        let (input_width, width) = (self.heads.input_width(), self.heads.queries * self.heads.width);
        on_cpu("attention", input, width, |input| {
            let mut output = crate::kernels::zeros(input.len() / input_width * width);
            let (mut runs, mut rest) = (Vec::new(), output.as_mut_slice());
            for (first, Segment { cache, start, tokens }) in placed {
                let angles = Some(rotation.of_rows(first, tokens));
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
            return self.with_candle(
                input,
                None,
                Segment { cache: &mut LayerCache::default(), start: 0, tokens },
            );
        };
        on_cpu("attention", input, width, |input| {
            let mut output = crate::kernels::zeros(tokens * width);
            encoder::attend(isa, self.heads, input, &mut output);
            output
        })
    }

    fn with_candle(&self, input: &Tensor, tables: Option<&Tables>, segment: Segment) -> Result<Tensor> {
        let Heads { queries, keys, width, scale, .. } = self.heads;
        let Segment { cache, start, tokens } = segment;
        let by_head = input.reshape((tokens, (), width))?.transpose(0, 1)?;
        let prepared = |first: usize, count: usize, norm: &Option<Norm>| {
            let heads = by_head.narrow(0, first, count)?.contiguous()?;
            let heads = norm.as_ref().map_or(Ok(heads.clone()), |norm| norm.with_candle(&heads))?;
            tables.map_or(Ok(heads.clone()), |tables| rotate(&heads, tables))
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
        let mut scores = (query * f64::from(scale))?
            .reshape((keys, (), width))?
            .matmul(&key.to_dtype(DType::F32)?.t()?)?;
        if let Some(mask) = tables.and_then(|tables| tables.mask.as_ref()) {
            scores = scores.reshape((queries, tokens, length))?.broadcast_add(mask)?;
        }
        let weights = candle_nn::ops::softmax_last_dim(&scores)?;
        let mixed = weights.reshape((keys, (), length))?.matmul(&value.to_dtype(DType::F32)?)?;
        mixed.reshape((queries, tokens, width))?.transpose(0, 1)?.reshape((tokens, ()))
    }
}

fn rotate(heads: &Tensor, tables: &Tables) -> Result<Tensor> {
    let (width, turned) = (heads.dim(2)?, 2 * tables.cosines.dim(1)?);
    let front = heads.narrow(2, 0, turned)?.contiguous()?.unsqueeze(0)?;
    let apply = if tables.interleaved { rope_i } else { rope };
    let front = apply(&front, &tables.cosines, &tables.sines)?.squeeze(0)?;
    if turned == width {
        Ok(front)
    } else {
        Tensor::cat(&[front, heads.narrow(2, turned, width - turned)?], 2)?.contiguous()
    }
}
