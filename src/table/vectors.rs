//! One face for binary and graded vectors.

use super::{Codes, MISSING};
use crate::bits::{Bits, mask, popcount};
use faer::Mat;
use ndarray::Array2;
use std::borrow::Cow;
use std::ops::Range;

/// Rows or columns of a table: vectors of one length, with missing cells.
#[derive(Clone, Debug)]
pub enum Vectors {
    Binary(Bits),
    Graded(Codes),
}

/// A summary of one vector's observed cells.
#[derive(Clone, Copy, Debug, Default)]
pub struct Totals {
    pub cells: f64,
    pub mean: f64,
    /// Squared deviations from the mean, exactly 0 for a constant vector.
    pub squares: f64,
}

macro_rules! either {
    ($vectors:expr, $inner:ident => $call:expr) => {
        match $vectors {
            Vectors::Binary($inner) => $call,
            Vectors::Graded($inner) => $call,
        }
    };
}

impl Vectors {
    pub fn count(&self) -> usize {
        either!(self, inner => inner.count())
    }

    pub fn length(&self) -> usize {
        either!(self, inner => inner.length())
    }

    pub fn is_complete(&self) -> bool {
        either!(self, inner => inner.is_complete())
    }

    /// The distinct values of the whole table, rising.
    pub fn levels(&self) -> &[f64] {
        match self {
            Self::Binary(_) => &[0.0, 1.0],
            Self::Graded(codes) => codes.levels(),
        }
    }

    /// The position of a cell's value in [`Vectors::levels`], or [`MISSING`].
    #[inline]
    pub fn code(&self, vector: usize, cell: usize) -> u32 {
        match self {
            Self::Binary(bits) => bits.get(vector, cell).unwrap_or(MISSING),
            Self::Graded(codes) => codes.vector(vector)[cell],
        }
    }

    /// Each cell's rank among its own vector's levels, or 255 for a gap; and each vector's count of every level.
    pub fn ranked(&self) -> (Array2<u8>, Array2<u32>) {
        let (codes, levels) = (self.as_codes(), self.levels().len());
        let (mut ranks, mut counts) = (Vec::with_capacity(self.count() * self.length()), Vec::new());
        for vector in (0..self.count()).map(|at| codes.vector(at)) {
            let mut own = vec![0; levels + 1];
            vector.iter().for_each(|&code| own[(code as usize).min(levels)] += 1);
            let below = |level: usize| own[..level].iter().filter(|&&count| count > 0).count() as u8;
            let numbers: Vec<u8> = (0..levels).map(below).chain([u8::MAX]).collect();
            ranks.extend(vector.iter().map(|&code| numbers[(code as usize).min(levels)]));
            counts.extend(&own[..levels]);
        }
        let shaped = "each vector has a full row";
        (
            Array2::from_shape_vec((self.count(), self.length()), ranks).expect(shaped),
            Array2::from_shape_vec((self.count(), levels), counts).expect(shaped),
        )
    }

    pub fn as_codes(&self) -> Cow<'_, Codes> {
        if let Self::Graded(codes) = self {
            return Cow::Borrowed(codes);
        }
        let (count, len) = (self.count(), self.length());
        let cells = (0..count * len).map(|at| self.code(at / len, at % len)).collect();
        Cow::Owned(Codes::new(count, len, cells, self.levels().into()))
    }

    /// The vectors at `members`, in that order.
    pub fn pick(&self, members: &[u32]) -> Self {
        match self {
            Self::Binary(bits) => Self::Binary(bits.pick(members)),
            Self::Graded(codes) => Self::Graded(codes.select(members, None)),
        }
    }

    /// The vectors at `members`, cut down to the rising positions `over`.
    pub fn select(&self, members: &[u32], over: &[u32]) -> Self {
        match self {
            Self::Binary(bits) => Self::Binary(bits.select(members, over)),
            Self::Graded(codes) => Self::Graded(codes.select(members, Some(over))),
        }
    }

    pub fn transposed(&self) -> Self {
        match self {
            Self::Binary(bits) => Self::Binary(bits.transposed()),
            Self::Graded(codes) => Self::Graded(codes.transposed()),
        }
    }

    /// One bit for each observed cell of a vector.
    pub fn seen(&self, vector: usize) -> Cow<'_, [u64]> {
        match self {
            Self::Binary(bits) => {
                bits.seen(vector).map_or_else(|| mask(bits.length(), 0..bits.length()).into(), Cow::Borrowed)
            }
            Self::Graded(codes) => codes.seen(vector).into(),
        }
    }

    /// Summarises a vector, over the cells in `within` if that is given; they must all be observed.
    #[inline]
    pub fn totals(&self, vector: usize, within: Option<&[u64]>) -> Totals {
        match self {
            Self::Binary(bits) => {
                let shared = |within: &[u64]| {
                    let ones = bits.ones(vector).iter().zip(within).map(|(x, y)| (x & y).count_ones());
                    (popcount(within), ones.sum())
                };
                let (cells, sum) = within.map_or_else(|| (bits.observed(vector), bits.sum(vector)), shared);
                let (cells, sum) = (f64::from(cells), f64::from(sum));
                let mean = sum / cells.max(1.0);
                Totals { cells, mean, squares: mean * (cells - sum) }
            }
            Self::Graded(codes) => {
                let inside = |cell: usize| within.is_none_or(|within| within[cell / 64] >> (cell % 64) & 1 == 1);
                let values = codes.values(vector).filter(|&(cell, _)| inside(cell)).map(|(_, value)| value);
                // Sums about the first value stay exact for a constant vector and ignore offsets.
                let Some(pivot) = values.clone().next() else { return Totals::default() };
                let (cells, sum) = values.clone().fold((0.0, 0.0), |(n, sum), x| (n + 1.0, sum + (x - pivot)));
                let shift = sum / cells;
                Totals { cells, mean: pivot + shift, squares: values.map(|x| (x - pivot - shift).powi(2)).sum() }
            }
        }
    }

    /// A column for each vector: centred, of unit length, and 0 where missing.
    pub fn standardised(&self, members: Range<usize>) -> Mat<f64> {
        let mut out = Mat::zeros(self.length(), members.len());
        for (column, vector) in members.enumerate() {
            let totals = self.totals(vector, None);
            let scale = if totals.squares > 0.0 { totals.squares.sqrt().recip() } else { 0.0 };
            for (cell, value) in out.col_as_slice_mut(column).iter_mut().enumerate() {
                *value = self.levels().get(self.code(vector, cell) as usize).map_or(0.0, |x| (x - totals.mean) * scale);
            }
        }
        out
    }

    pub fn all_totals(&self) -> Vec<Totals> {
        (0..self.count()).map(|vector| self.totals(vector, None)).collect()
    }

    /// Σ `coefficients[i]` · (vector i − `centres[i]`), at the cells that all of `vectors` observe.
    pub fn combine(&self, vectors: Range<usize>, centres: &[f64], coefficients: &[f64]) -> Vec<f64> {
        match self {
            Self::Binary(bits) => {
                let shift = crate::linalg::dot(centres, coefficients);
                bits.combine(vectors, coefficients).into_iter().map(|sum| sum - shift).collect()
            }
            Self::Graded(codes) => {
                let mut sums = vec![0.0; codes.length()];
                for ((vector, centre), coefficient) in vectors.zip(centres).zip(coefficients) {
                    codes.values(vector).for_each(|(cell, x)| sums[cell] += coefficient * (x - centre));
                }
                sums
            }
        }
    }

    /// (vector i − `centres[i]`) · `target`, where `target` is 0 at their missing cells.
    pub fn project(&self, vectors: Range<usize>, centres: &[f64], target: &[f64]) -> Vec<f64> {
        match self {
            Self::Binary(bits) => {
                let mut sums = bits.project(vectors, target);
                crate::linalg::add_scaled(&mut sums, -target.iter().sum::<f64>(), centres);
                sums
            }
            Self::Graded(codes) => vectors.zip(centres).map(|(at, &centre)| about(codes, at, centre, target)).collect(),
        }
    }

    /// (vector − `centre`) · `target` over each vector's own observed cells.
    pub fn project_observed(&self, centre: f64, target: &[f64]) -> Vec<f64> {
        match self {
            Self::Binary(bits) => {
                let mut sums = bits.project(0..bits.count(), target);
                crate::linalg::add_scaled(&mut sums, -centre, &bits.project_seen(target));
                sums
            }
            Self::Graded(codes) => (0..codes.count()).map(|at| about(codes, at, centre, target)).collect(),
        }
    }
}

fn about(codes: &Codes, vector: usize, centre: f64, target: &[f64]) -> f64 {
    codes.values(vector).map(|(cell, x)| (x - centre) * target[cell]).sum()
}

impl Totals {
    /// The totals of all the cells behind `parts`.
    pub fn pooled(parts: &[Self]) -> Self {
        let pivot = parts.iter().find(|part| part.cells > 0.0).map_or(0.0, |part| part.mean);
        let cells: f64 = parts.iter().map(|part| part.cells).sum();
        let mean = pivot + parts.iter().map(|part| part.cells * (part.mean - pivot)).sum::<f64>() / cells.max(1.0);
        let squares = parts.iter().map(|part| part.squares + part.cells * (part.mean - mean).powi(2)).sum();
        Self { cells, mean, squares }
    }
}
