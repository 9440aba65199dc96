//! Vectors and their HNSW graph. hnsw_rs builds the graph; it is stored flat and searched in place, because
//! loading it back into hnsw_rs would allocate every edge for the sake of one search.
//!
//! The file is a header (dimensions, then the number of chunks), and for each chunk its vector and its
//! neighbours. Numbers are little-endian.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::sync::Arc;

use hnsw_rs::prelude::{Distance, Hnsw, Point};
use rustc_hash::FxHashSet;

use crate::error::{Error, Result};

/// HNSW's `M`. A point has twice as many neighbours.
const CONNECTIONS: usize = 16;
const BUILD_BREADTH: usize = 100;
const SEARCH_BREADTH: usize = 200;

/// A search starts from the best of every so many points, which stand in for the upper layers.
const ENTRY_STRIDE: usize = 16;

const HEADER: usize = 8;
/// Of a stored point: its own, and room for links back from others.
const NEIGHBOURS: usize = 3 * CONNECTIONS;
const LINKS: usize = 4 * NEIGHBOURS;
const NO_NEIGHBOUR: u32 = u32::MAX;

/// A direction, as signed bytes and then the factor that makes its length 1.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Vector(Vec<u8>);

impl Vector {
    pub fn new(values: &[f32]) -> Self {
        let largest = values.iter().fold(f32::MIN_POSITIVE, |largest, value| largest.max(value.abs()));
        let rounded: Vec<f32> = values.iter().map(|value| (value / largest * 127.0).round()).collect();
        let length = rounded.iter().map(|value| value * value).sum::<f32>().sqrt().max(1.0);
        Self(rounded.iter().map(|&value| value as i8 as u8).chain(length.recip().to_le_bytes()).collect())
    }
}

fn cosine(a: &[u8], b: &[u8]) -> f32 {
    let (Some((a, a_factor)), Some((b, b_factor))) = (a.split_last_chunk(), b.split_last_chunk()) else {
        return 0.0;
    };
    let dot: i32 = a.iter().zip(b).map(|(&a, &b)| i32::from(i16::from(a as i8) * i16::from(b as i8))).sum();
    dot as f32 * f32::from_le_bytes(*a_factor) * f32::from_le_bytes(*b_factor)
}

struct Cosine;

impl Distance<u8> for Cosine {
    fn eval(&self, a: &[u8], b: &[u8]) -> f32 {
        (1.0 - cosine(a, b)).max(0.0)
    }
}

/// A point with no link to it is never found. This links back, nearest neighbours first.
fn both_ways(nearest_first: &[Vec<usize>]) -> Vec<Vec<u32>> {
    let mut links = vec![Vec::new(); nearest_first.len()];
    for rank in 0..2 * CONNECTIONS {
        let pairs =
            nearest_first.iter().enumerate().filter_map(|(point, others)| Some((point, *others.get(rank)?)));
        for (from, to) in pairs.flat_map(|(point, other)| [(point, other), (other, point)]) {
            if links[from].len() < NEIGHBOURS && !links[from].contains(&(to as u32)) {
                links[from].push(to as u32);
            }
        }
    }
    links
}

pub struct Vectors {
    bytes: Vec<u8>,
    /// Of one vector, in bytes.
    width: usize,
    count: u32,
}

impl Vectors {
    /// Inserts one at a time, so that the same vectors give the same graph.
    pub fn encode(vectors: &[Vector]) -> Vec<u8> {
        // One layer: hnsw_rs links back to a point only in its top layer, which cuts the bottom one into islands.
        let mut graph = Hnsw::new(CONNECTIONS, vectors.len(), 1, BUILD_BREADTH, Cosine);
        graph.set_keeping_pruned(true);
        // In a scattered order, so that early points give the graph its long links.
        let mut order: Vec<usize> = (0..vectors.len()).collect();
        order.sort_by_key(|number| number.reverse_bits());
        order.into_iter().for_each(|number| graph.insert_slice((&vectors[number].0, number)));
        let mut points: Vec<_> = graph.get_point_indexation().into_iter().collect();
        points.sort_by_key(|point| point.get_origin_id());
        let mut bytes = [vectors[0].0.len() as u32, vectors.len() as u32].map(u32::to_le_bytes).concat();
        let bottom = |point: &Arc<Point<u8>>| {
            point.get_neighborhood_id()[0].iter().map(|neighbour| neighbour.d_id).collect()
        };
        for (point, neighbours) in
            points.iter().zip(both_ways(&points.iter().map(bottom).collect::<Vec<_>>()))
        {
            bytes.extend(point.get_v());
            let padded = neighbours.into_iter().chain(std::iter::repeat(NO_NEIGHBOUR)).take(NEIGHBOURS);
            bytes.extend(padded.flat_map(u32::to_le_bytes));
        }
        bytes
    }

    pub fn decode(bytes: Vec<u8>) -> Result<Self> {
        let [width, count] =
            [0, 1].map(|index| bytes.as_chunks().0.get(index).map_or(0, |&word| u32::from_le_bytes(word)));
        let width = width as usize;
        if bytes.len() != HEADER + count as usize * (width + LINKS) {
            return Err(Error::Index("its vectors are cut short".to_owned()));
        }
        Ok(Self { bytes, width, count })
    }

    /// The vector and the links of a chunk.
    fn record(&self, number: u32) -> (&[u8], &[u8]) {
        let size = self.width + LINKS;
        self.bytes[HEADER + number as usize * size..][..size].split_at(self.width)
    }

    pub fn get(&self, number: u32) -> Vector {
        Vector(self.record(number).0.to_vec())
    }

    pub fn similarity(&self, number: u32, query: &Vector) -> f32 {
        cosine(self.record(number).0, &query.0)
    }

    /// The numbers of the nearest chunks, by comparing with every one.
    pub fn exact(&self, query: &Vector, limit: usize) -> Vec<u32> {
        let mut all: Vec<_> = (0..self.count).map(|number| self.ranked(number, query)).collect();
        all.sort_unstable_by(|a, b| b.cmp(a));
        all.into_iter().take(limit).map(|(_, Reverse(number))| number).collect()
    }

    /// The numbers of the nearest chunks, by walking the graph.
    pub fn nearest(&self, query: &Vector, limit: usize) -> Vec<u32> {
        let breadth = SEARCH_BREADTH.max(limit);
        let stride = if self.count as usize <= breadth { 1 } else { ENTRY_STRIDE };
        let mut fresh: Vec<u32> = (0..self.count).step_by(stride).collect();
        let mut seen: FxHashSet<u32> = fresh.iter().copied().collect();
        let (mut open, mut best) = (BinaryHeap::new(), BinaryHeap::new());
        loop {
            for found in fresh.drain(..).map(|number| self.ranked(number, query)) {
                open.push(found);
                best.push(Reverse(found));
                if best.len() > breadth {
                    best.pop();
                }
            }
            let is_promising =
                |next: &_| best.len() < breadth || best.peek().is_some_and(|Reverse(worst)| next >= worst);
            let Some((_, Reverse(next))) = open.pop().filter(is_promising) else { break };
            let neighbours = self.record(next).1.as_chunks().0.iter().map(|&word| u32::from_le_bytes(word));
            fresh.extend(neighbours.filter(|&number| number < self.count && seen.insert(number)));
        }
        best.into_sorted_vec().into_iter().take(limit).map(|Reverse((_, Reverse(number)))| number).collect()
    }

    /// Orders chunks by similarity, and equal ones by number.
    fn ranked(&self, number: u32, query: &Vector) -> (i32, Reverse<u32>) {
        ((self.similarity(number, query) * 1e7) as i32, Reverse(number))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Points scattered round 40 centres.
    fn scattered(range: std::ops::Range<u32>) -> Vec<Vector> {
        let noise = |seed: u32| {
            ((seed ^ seed >> 7).wrapping_mul(0x9e37_79b9).rotate_left(13).wrapping_mul(0x85eb_ca6b) >> 8)
                as f32
                / 8.4e6
                - 1.0
        };
        let point = |index: u32| {
            (0..48)
                .map(|axis| noise(index % 40 * 48 + axis) + noise(9999 + index * 48 + axis))
                .collect::<Vec<_>>()
        };
        range.map(|index| Vector::new(&point(index))).collect()
    }

    #[test]
    fn the_graph_finds_what_exact_search_finds() {
        let points = scattered(0..1200);
        let bytes = Vectors::encode(&points);
        let stored = Vectors::decode(bytes.clone()).unwrap();
        assert_eq!(stored.get(77), points[77]);
        assert!((stored.similarity(77, &points[77]) - 1.0).abs() < 1e-5);
        let shared = |query: &Vector| {
            let exact = stored.exact(query, 10);
            stored.nearest(query, 10).iter().filter(|number| exact.contains(number)).count()
        };
        assert!(scattered(5000..5050).iter().map(shared).sum::<usize>() >= 490);
        assert!(Vectors::decode(bytes[..bytes.len() - 1].to_vec()).is_err());
    }
}
