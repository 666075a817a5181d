//! Products with an image whose entries are made a tile at a time.

use super::Operator;
use crate::bits::counts::PANEL;
use crate::linalg::Columns;
use crate::runtime::simd::{LANES, total, vectorized};
use crate::runtime::{Work, pieces};
use std::ops::Range;

pub const HEIGHT: usize = PANEL;
pub const WIDTH: usize = 8 * PANEL;

/// A source of entries.
pub trait Entries: Sync {
    /// Writes a tile with rows of [`stride`] values. Padding gets any finite value, or `undefined`.
    fn fill(&self, rows: Range<usize>, columns: Range<usize>, out: &mut [f64], work: &Work);

    /// Rough nanoseconds for one entry.
    fn cost(&self) -> f64;
}

pub fn stride(columns: &Range<usize>) -> usize {
    columns.len().next_multiple_of(PANEL)
}

/// A symmetric image is walked by its lower triangle and the square tiles on its diagonal.
pub struct Tiled<'a> {
    entries: Box<dyn Entries + 'a>,
    shape: (usize, usize),
    symmetric: bool,
    /// The tiles of each strip of rows, end to end.
    stored: Option<Vec<Vec<f64>>>,
}

impl<'a> Tiled<'a> {
    pub fn new(entries: Box<dyn Entries + 'a>, shape: (usize, usize), symmetric: bool) -> Self {
        Self { entries, shape, symmetric, stored: None }
    }

    pub fn cost_per_entry(&self) -> f64 {
        self.entries.cost()
    }

    fn strips(&self) -> usize {
        self.shape.0.div_ceil(HEIGHT)
    }

    fn rows(&self, strip: usize) -> Range<usize> {
        strip * HEIGHT..self.shape.0.min((strip + 1) * HEIGHT)
    }

    fn columns(&self, strip: usize) -> Range<usize> {
        0..if self.symmetric { self.rows(strip).end } else { self.shape.1 }
    }

    /// Rough nanoseconds for one walk.
    fn cost(&self) -> usize {
        let each = if self.stored.is_some() { 0.2 } else { self.entries.cost() };
        (self.shape.0 as f64 * self.shape.1 as f64 * each / if self.symmetric { 2.0 } else { 1.0 }) as usize
    }

    fn scratch(&self) -> Vec<f64> {
        vec![0.0; if self.stored.is_some() { 0 } else { HEIGHT * stride(&(0..self.shape.1.min(WIDTH))) }]
    }

    fn walk(&self, strip: usize, scratch: &mut [f64], work: &Work, mut visit: impl FnMut(Range<usize>, &[f64])) {
        let rows = self.rows(strip);
        for columns in pieces(self.columns(strip), WIDTH) {
            let size = rows.len() * stride(&columns);
            let tile = if let Some(stored) = &self.stored {
                &stored[strip][columns.start * rows.len()..][..size]
            } else {
                work.checkpoint();
                self.entries.fill(rows.clone(), columns.clone(), &mut scratch[..size], work);
                &scratch[..size]
            };
            visit(columns, tile);
        }
    }

    pub fn store(&mut self, work: &Work) {
        let mut stored = work.map_if(self.cost() > 50_000, (0..self.strips()).rev(), |strip| {
            let rows = self.rows(strip);
            let mut tiles = vec![0.0; rows.len() * stride(&self.columns(strip))];
            for (columns, tile) in pieces(self.columns(strip), WIDTH).zip(tiles.chunks_mut(rows.len() * WIDTH)) {
                work.checkpoint();
                self.entries.fill(rows.clone(), columns, tile, work);
            }
            tiles
        });
        stored.reverse();
        self.stored = Some(stored);
    }

    /// Writes all of a symmetric image, row by row.
    pub fn write(&self, out: &mut [f64], work: &Work) {
        let size = self.shape.0;
        work.expect(size * size / 2);
        let strips = out.chunks_mut((HEIGHT * size).max(1)).enumerate().rev();
        work.map_if(self.cost() > 50_000, strips, |(strip, out)| {
            self.walk(strip, &mut self.scratch(), work, |columns, tile| {
                for (row, values) in out.chunks_mut(size).zip(tile.chunks(stride(&columns))) {
                    row[columns.clone()].copy_from_slice(&values[..columns.len()]);
                }
            });
            work.advance(self.rows(strip).len() * self.rows(strip).start);
        });
        for rows in pieces(0..size, HEIGHT) {
            work.checkpoint();
            for column in 0..rows.end {
                for row in rows.start.max(column + 1)..rows.end {
                    out[column * size + row] = out[row * size + column];
                }
            }
        }
    }

    /// Folds, for each strip, the entries below the diagonal: given as a row, its first column, and values.
    pub fn fold_lower<T: Default + Send>(
        &self,
        work: &Work,
        fold: impl Fn(&mut T, usize, usize, &[f64]) + Sync,
    ) -> Vec<T> {
        work.map_if(self.cost() > 50_000, 0..self.strips(), |strip| {
            let mut state = T::default();
            self.walk(strip, &mut self.scratch(), work, |columns, tile| {
                for (row, values) in self.rows(strip).zip(tile.chunks(stride(&columns))) {
                    fold(&mut state, row, columns.start, &values[..columns.len().min(row - columns.start)]);
                }
            });
            state
        })
    }
}

impl Operator for Tiled<'_> {
    fn multiply(&self, columns: &[Vec<f64>], work: &Work) -> Columns {
        let (height, width) = (self.shape.0.next_multiple_of(PANEL), self.shape.1.next_multiple_of(PANEL));
        let mut inputs = vec![0.0; width * columns.len()];
        inputs
            .chunks_mut(width)
            .zip(columns)
            .for_each(|(padded, column)| padded[..column.len()].copy_from_slice(column));
        let add = |strip, scratch: &mut Vec<f64>, outputs: &mut [f64]| {
            let rows = self.rows(strip);
            self.walk(strip, scratch, work, |span, tile| {
                let stride = stride(&span);
                // Entries left of the diagonal tile also stand for their mirror images.
                let mirrored = if self.symmetric { stride.min(rows.start - span.start) } else { 0 };
                for (x, y) in inputs.chunks(width).zip(outputs.chunks_mut(height)) {
                    let (before, own) = y.split_at_mut(rows.start);
                    if mirrored > 0 {
                        spread(tile, stride, &x[rows.clone()], &mut before[span.start..][..mirrored]);
                    }
                    gather(tile, &x[span.start..][..stride], &mut own[..rows.len()]);
                }
            });
        };
        let outputs = work.accumulate((self.strips(), self.cost()), height * columns.len(), || self.scratch(), add);
        outputs.chunks(height).map(|output| output[..self.shape.0].to_vec()).collect()
    }
}

vectorized! {
    /// `y += tile · x`
    fn gather(tile: &[f64], x: &[f64], y: &mut [f64]) {
        for (y, row) in y.iter_mut().zip(tile.chunks_exact(x.len())) {
            let mut sums = [0.0; PANEL];
            for (entries, x) in row.as_chunks::<PANEL>().0.iter().zip(x.as_chunks::<PANEL>().0) {
                for lane in 0..PANEL {
                    sums[lane] += entries[lane] * x[lane];
                }
            }
            *y += total(std::array::from_fn(|lane| {
                (sums[lane] + sums[lane + LANES]) + (sums[lane + 2 * LANES] + sums[lane + 3 * LANES])
            }));
        }
    }
}

vectorized! {
    /// `y += tileᵀ · x`, for the leading columns that `y` has.
    fn spread(tile: &[f64], stride: usize, x: &[f64], y: &mut [f64]) {
        for (panel, y) in y.as_chunks_mut::<PANEL>().0.iter_mut().enumerate() {
            let mut sums = *y;
            for (row, x) in tile.chunks_exact(stride).zip(x) {
                let entries = &row.as_chunks::<PANEL>().0[panel];
                for lane in 0..PANEL {
                    sums[lane] += entries[lane] * x;
                }
            }
            *y = sums;
        }
    }
}
