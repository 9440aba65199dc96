//! Finds routines that are an earlier one with some statements added, removed or changed.
//!
//! Routines that share several of their smallest hashes are candidates, and a diff of their statements decides.

use rayon::prelude::*;
use rustc_hash::FxHashMap;
use similar::{Algorithm, DiffOp, capture_diff_slices};

use super::copies::{Copy, shared_names, variety};
use super::stream::{Piece, Stream, Token, hash};

const LEAST_TOKENS: usize = 60;
const LEAST_VARIETY: usize = 45;
const LEAST_LIKENESS: f32 = 0.75;
const LEAST_SHARED_NAMES: f32 = 0.5;
/// A diff takes quadratic time.
const MOST_STEPS: usize = 4_000;

const RUN_TOKENS: usize = 7;
const SKETCH_HASHES: usize = 24;
const LEAST_SHARED_HASHES: usize = 6;
/// How many routines with the same hash are looked at, and how many candidates are diffed.
const MOST_SHARERS: usize = 48;
const CANDIDATES: usize = 4;

#[derive(Debug)]
pub(super) struct Near {
    pub original: Piece,
    pub copy: Piece,
    /// The share of their tokens that stand in statements of the same shape.
    pub likeness: f32,
    /// The statements that only one of them has.
    pub differences: Vec<Piece>,
}

/// Leaves out the routines that lie in one of `copies`.
pub(super) fn find(streams: &[Stream], copies: &[Copy]) -> Vec<Near> {
    let routines = streams.iter().enumerate().flat_map(|(index, stream)| {
        // Outer ones first.
        let mut own: Vec<_> = stream.routines.iter().map(|routine| routine.tokens.clone()).collect();
        own.retain(|tokens| tokens.len() >= LEAST_TOKENS && tokens.end <= stream.tests_from);
        own.sort_by_key(|tokens| (tokens.start, usize::MAX - tokens.end));
        own.into_iter().map(move |tokens| Piece { stream: index, tokens })
    });
    let is_copied = |routine: &Piece| {
        let start = |piece: &Piece| (piece.stream, piece.tokens.start);
        let before = copies.partition_point(|found| start(&found.copy) <= start(routine));
        let last = before.checked_sub(1).map(|index| &copies[index].copy);
        last.is_some_and(|copy| copy.stream == routine.stream && routine.tokens.end <= copy.tokens.end)
    };
    let routines: Vec<Piece> = routines.filter(|routine| !is_copied(routine)).collect();
    let sketches: Vec<Vec<u64>> = routines.par_iter().map(|routine| sketch(routine, streams)).collect();
    let mut sharers: FxHashMap<u64, Vec<usize>> = FxHashMap::default();
    for (index, sketch) in sketches.iter().enumerate() {
        sketch.iter().for_each(|&key| sharers.entry(key).or_default().push(index));
    }
    let nearest = |(index, routine): (usize, &Piece)| {
        let mut earlier = Vec::new();
        for all in sketches[index].iter().map(|key| &sharers[key]) {
            earlier
                .extend(all[..all.partition_point(|&other| other < index)].iter().rev().take(MOST_SHARERS));
        }
        earlier.sort_unstable();
        let mut counted: Vec<&[usize]> = earlier.chunk_by(|a, b| a == b).collect();
        counted.retain(|hits| hits.len() >= LEAST_SHARED_HASHES && !routines[hits[0]].overlaps(routine));
        counted.sort_by_key(|hits| usize::MAX - hits.len());
        let compared =
            counted.iter().take(CANDIDATES).filter_map(|hits| compare(&routines[hits[0]], routine, streams));
        compared.min_by(|a, b| b.likeness.total_cmp(&a.likeness))
    };
    let mut found: Vec<Near> = routines.par_iter().enumerate().filter_map(nearest).collect();
    found.dedup_by(|inner, outer| outer.copy.overlaps(&inner.copy));
    found
}

/// Empty for a routine that is too plain to tell anything by.
fn sketch(routine: &Piece, streams: &[Stream]) -> Vec<u64> {
    let (tokens, family) = (routine.of(streams), streams[routine.stream].family);
    if variety(tokens) < LEAST_VARIETY {
        return Vec::new();
    }
    let key =
        |run: &[Token]| hash((family, std::array::from_fn::<_, RUN_TOKENS, _>(|index| run[index].shape())));
    let mut hashes: Vec<u64> = tokens.windows(RUN_TOKENS).map(key).collect();
    hashes.sort_unstable();
    hashes.dedup();
    hashes.iter().copied().take(SKETCH_HASHES).collect()
}

/// The tokens from the start of each statement to that of the next, with a hash of their shape.
fn steps(routine: &Piece, streams: &[Stream]) -> (Vec<usize>, Vec<u64>) {
    let (mut starts, mut shapes) = (vec![routine.tokens.start], Vec::new());
    for step in routine.of(streams).chunk_by(|_, next| next.statement == 0) {
        starts.push(starts[shapes.len()] + step.len());
        shapes.push(step.iter().fold(0, |so_far, token| hash((so_far, token.shape()))));
    }
    (starts, shapes)
}

fn compare(original: &Piece, copy: &Piece, streams: &[Stream]) -> Option<Near> {
    let likeness = |shared: usize| 2.0 * shared as f32 / (original.tokens.len() + copy.tokens.len()) as f32;
    if likeness(original.tokens.len().min(copy.tokens.len())) < LEAST_LIKENESS
        || shared_names(original.of(streams), copy.of(streams)) < LEAST_SHARED_NAMES
    {
        return None;
    }
    let ((old_starts, old), (new_starts, new)) = (steps(original, streams), steps(copy, streams));
    if old.len().max(new.len()) > MOST_STEPS {
        return None;
    }
    let (mut shared, mut differences) = (0, Vec::new());
    for change in capture_diff_slices(Algorithm::Myers, &old, &new) {
        let (old, new) = (change.old_range(), change.new_range());
        let in_copy = Piece { tokens: new_starts[new.start]..new_starts[new.end], ..*copy };
        match change {
            DiffOp::Equal { .. } => shared += in_copy.tokens.len(),
            DiffOp::Delete { .. } => {
                differences.push(Piece { tokens: old_starts[old.start]..old_starts[old.end], ..*original })
            }
            _ => differences.push(in_copy),
        }
    }
    let near =
        Near { original: original.clone(), copy: copy.clone(), likeness: likeness(shared), differences };
    (near.likeness >= LEAST_LIKENESS).then_some(near)
}
