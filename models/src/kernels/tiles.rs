//! Cuts an output matrix into rectangles that threads can fill at the same time.

use rayon::prelude::*;

pub struct Tile<'a> {
    pub first_row: usize,
    pub first_column: usize,
    pub rows: Vec<&'a mut [f32]>,
}

/// The tiles of a matrix given as its rows, left to right and then top to bottom. Those at the edges may be smaller.
pub fn tiles<'a>(rows: impl Iterator<Item = &'a mut [f32]>, height: usize, width: usize) -> Vec<Tile<'a>> {
    let mut tiles: Vec<Tile> = Vec::new();
    let mut band_start = 0;
    for (index, row) in rows.enumerate() {
        if index % height == 0 {
            band_start = tiles.len();
            let columns = (0..row.len()).step_by(width);
            tiles.extend(columns.map(|first_column| Tile {
                first_row: index,
                first_column,
                rows: Vec::new(),
            }));
        }
        for (tile, part) in tiles[band_start..].iter_mut().zip(row.chunks_mut(width)) {
            tile.rows.push(part);
        }
    }
    tiles
}

/// A large output is cleared by all threads, which would otherwise wait for one.
pub fn zeros(length: usize) -> Vec<f32> {
    const PER_TASK: usize = 1 << 16;
    if length <= 8 * PER_TASK {
        vec![0.0; length]
    } else {
        rayon::iter::repeat_n(0.0, length).with_min_len(PER_TASK).collect()
    }
}
