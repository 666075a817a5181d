//! Products with an image whose entries are made a tile at a time.

use super::Operator;
use crate::bits::counts::PANEL;
use crate::linalg::Columns;
use crate::runtime::simd::{LANES, Lanes, total, vectorized};
use crate::runtime::{Work, pieces};
use std::ops::Range;

pub const HEIGHT: usize = PANEL;
pub const WIDTH: usize = 16 * PANEL;
/// Rows multiplied together, which shares their loads and stores.
const BAND: usize = 4;

/// A source of entries.
pub trait Entries: Sync {
    /// Writes a tile with rows of [`stride`] values. Padding gets any finite value, or `undefined`.
    fn fill(&self, rows: Range<usize>, columns: Range<usize>, out: &mut [f64], work: &Work);

    /// Rough nanoseconds for one entry.
    fn cost(&self) -> f64;

    /// How many rows to make at once. A few stay in the first-level cache.
    fn height(&self) -> usize {
        BAND
    }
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
    stored: Option<Vec<Lanes>>,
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

    fn scratch(&self) -> Lanes {
        let height = if self.stored.is_some() { 0 } else { self.entries.height() };
        Lanes::zeroed(height * stride(&(0..self.shape.1.min(WIDTH))))
    }

    /// Visits a strip's (rows, columns, entries). The entries fill whole bands, with finite padding.
    fn walk(
        &self,
        strip: usize,
        scratch: &mut [f64],
        work: &Work,
        mut visit: impl FnMut(Range<usize>, Range<usize>, &[f64]),
    ) {
        let all = self.rows(strip);
        for columns in pieces(self.columns(strip), WIDTH) {
            let size = |rows: &Range<usize>| rows.len().next_multiple_of(BAND) * stride(&columns);
            if let Some(stored) = &self.stored {
                visit(all.clone(), columns.clone(), &stored[strip][columns.start * HEIGHT..][..size(&all)]);
                continue;
            }
            work.checkpoint();
            for rows in pieces(all.clone(), self.entries.height()) {
                let tile = &mut scratch[..size(&rows)];
                self.entries.fill(rows.clone(), columns.clone(), tile, work);
                visit(rows, columns.clone(), tile);
            }
        }
    }

    pub fn store(&mut self, work: &Work) {
        let mut stored = work.map_if(self.cost() > 50_000, (0..self.strips()).rev(), |strip| {
            let rows = self.rows(strip);
            let mut tiles = Lanes::zeroed(HEIGHT * stride(&self.columns(strip)));
            for (columns, tile) in pieces(self.columns(strip), WIDTH).zip(tiles.chunks_mut(HEIGHT * WIDTH)) {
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
            self.walk(strip, &mut self.scratch(), work, |rows, columns, tile| {
                let out = out.chunks_mut(size).skip(rows.start % HEIGHT).take(rows.len());
                for (row, values) in out.zip(tile.chunks(stride(&columns))) {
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
            self.walk(strip, &mut self.scratch(), work, |rows, columns, tile| {
                for (row, values) in rows.zip(tile.chunks(stride(&columns))) {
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
        let mut inputs = Lanes::zeroed(width * columns.len());
        inputs.chunks_mut(width).zip(columns).for_each(|(padded, x)| padded[..x.len()].copy_from_slice(x));
        let add = |strip, scratch: &mut Lanes, outputs: &mut [f64]| {
            self.walk(strip, scratch, work, |rows, span, tile| {
                let stride = stride(&span);
                // Entries left of the diagonal tile also stand for their mirror images.
                let mirrored = if self.symmetric { stride.min(strip * HEIGHT - span.start) } else { 0 };
                for (x, y) in inputs.chunks(width).zip(outputs.chunks_mut(height)) {
                    let (before, own) = y.split_at_mut(rows.start);
                    let (own_x, mirror) = match mirrored {
                        0 => (&[0.0; HEIGHT][..], &mut [][..]),
                        _ => (&x[rows.start..], &mut before[span.start..][..mirrored]),
                    };
                    apply(tile, &x[span.start..][..stride], own, own_x, mirror);
                }
            });
        };
        let tasks = (self.strips(), self.cost());
        let outputs = work.accumulate(tasks, height * columns.len(), || self.scratch(), add);
        outputs.chunks(height).map(|output| output[..self.shape.0].to_vec()).collect()
    }
}

vectorized! {
    /// `y += tile · x`, and `mirror += tileᵀ · own_x` for the leading columns that `mirror` has.
    fn apply(tile: &[f64], x: &[f64], y: &mut [f64], own_x: &[f64], mirror: &mut [f64]) {
        let (x, mirror) = (x.as_chunks::<LANES>().0, mirror.as_chunks_mut::<LANES>().0);
        let bands = tile.as_chunks::<LANES>().0.chunks_exact(BAND * x.len());
        for ((band, y), own_x) in bands.zip(y.as_chunks_mut::<BAND>().0).zip(own_x.as_chunks::<BAND>().0) {
            let rows: [_; BAND] = std::array::from_fn(|row| &band[row * x.len()..][..x.len()]);
            let mut sums = [[0.0; LANES]; BAND];
            for at in 0..x.len() {
                let entries = [rows[0][at], rows[1][at], rows[2][at], rows[3][at]];
                for row in 0..BAND {
                    for lane in 0..LANES {
                        sums[row][lane] += entries[row][lane] * x[at][lane];
                    }
                }
                if let Some(mirror) = mirror.get_mut(at) {
                    for lane in 0..LANES {
                        mirror[lane] += (entries[0][lane] * own_x[0] + entries[1][lane] * own_x[1])
                            + (entries[2][lane] * own_x[2] + entries[3][lane] * own_x[3]);
                    }
                }
            }
            for row in 0..BAND {
                y[row] += total(sums[row]);
            }
        }
    }
}
