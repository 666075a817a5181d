//! Entries of an image of ordinal or continuous vectors.

use super::tiles::{Entries, HEIGHT, stride};
use crate::association::polychoric::{Cuts, Polychoric};
use crate::association::ranks::{RankPair, categories};
use crate::association::{Formula, Measure, replace_undefined};
use crate::runtime::{Work, pieces, simd::vectorized};
use crate::table::{Codes, Totals, Vectors};
use faer::linalg::matmul::matmul;
use faer::{Accum, Mat, Par};
use std::ops::Range;

/// Each vector's association with a copy of itself; NaN where that is undefined.
pub fn with_copies(vectors: &Vectors, measure: &Measure, out: &mut [f64]) {
    if let (Measure::Tetrachoric(zero_cell), Vectors::Graded(codes)) = (measure, vectors) {
        let (codes, size) = categories(codes);
        let mut latent = Polychoric::new(size, *zero_cell);
        return out
            .iter_mut()
            .enumerate()
            .for_each(|(at, own)| *own = latent.of(codes.vector(at), codes.vector(at), None));
    }
    for (own, Totals { cells, mean, squares }) in out.iter_mut().zip(vectors.all_totals()) {
        *own = match measure {
            Measure::Formula(Formula::Dot) => squares / cells + mean * mean,
            Measure::Formula(Formula::Covariance) => squares / cells,
            _ if squares > 0.0 => 1.0,
            _ => f64::NAN,
        };
    }
}

/// Vectors about their own means, which keeps the sums of products free of cancellation.
struct Centred<'a> {
    codes: &'a Codes,
    totals: Vec<Totals>,
}

impl Centred<'_> {
    /// Powers 0, 1 and 2 of the centred values, a column for each vector; 0 where missing.
    fn powers(&self, vectors: Range<usize>, cells: Range<usize>, complete: bool) -> [Mat<f64>; 3] {
        let mut powers =
            [0, 1, 2].map(|power| Mat::zeros(if complete && power != 1 { 0 } else { cells.len() }, vectors.len()));
        for (column, vector) in vectors.enumerate() {
            let (codes, mean) = (&self.codes.vector(vector)[cells.clone()], self.totals[vector].mean);
            let [seen, values, squares] = powers.each_mut().map(|power| power.col_as_slice_mut(column));
            values.iter_mut().zip(codes).for_each(|(x, &code)| *x = self.codes.value(code).map_or(0.0, |x| x - mean));
            seen.iter_mut().zip(codes).for_each(|(x, &code)| *x = f64::from(self.codes.value(code).is_some()));
            squares.iter_mut().zip(values).for_each(|(square, x)| *square = *x * *x);
        }
        powers
    }
}

/// Pearson's r, the covariance or the mean product over shared cells, by matrix products.
pub struct MomentPairs<'a> {
    sides: [Centred<'a>; 2],
    formula: Formula,
    complete: bool,
    undefined: f64,
}

impl<'a> MomentPairs<'a> {
    pub fn new(left: &'a Vectors, right: &'a Vectors, formula: Formula, undefined: f64) -> Self {
        assert!(matches!(formula, Formula::Phi | Formula::Covariance | Formula::Dot), "{formula:?} needs 0/1 data");
        let sides = [left, right].map(|vectors| match vectors {
            Vectors::Graded(codes) => Centred { codes, totals: vectors.all_totals() },
            Vectors::Binary(_) => unreachable!("binary vectors are counted"),
        });
        Self { sides, formula, complete: left.is_complete() && right.is_complete(), undefined }
    }
}

impl Entries for MomentPairs<'_> {
    fn fill(&self, rows: Range<usize>, columns: Range<usize>, out: &mut [f64], work: &Work) {
        // The powers of x and y behind Σxy, N, Σx, Σy, Σx² and Σy².
        const POWERS: [(usize, usize); 6] = [(1, 1), (0, 0), (1, 0), (0, 1), (2, 0), (0, 2)];
        let [left, right] = &self.sides;
        let powers = &POWERS[..if self.complete { 1 } else { 6 }];
        let mut sums: Vec<Mat<f64>> = powers.iter().map(|_| Mat::zeros(columns.len(), rows.len())).collect();
        for cells in pieces(0..left.codes.length(), 256) {
            work.checkpoint();
            let first_piece = cells.start == 0;
            let x = left.powers(rows.clone(), cells.clone(), self.complete);
            let y = right.powers(columns.clone(), cells, self.complete);
            for (sum, &(of_x, of_y)) in sums.iter_mut().zip(powers) {
                matmul(
                    sum,
                    if first_piece { Accum::Replace } else { Accum::Add },
                    y[of_y].transpose(),
                    &x[of_x],
                    1.0,
                    Par::Seq,
                );
            }
        }
        let others = &right.totals[columns.clone()];
        let [means, spreads]: [Vec<f64>; 2] =
            [0, 1].map(|at| others.iter().map(|own| [own.mean, own.squares][at]).collect());
        let (zeros, mut cells, mut own_spread) = (vec![0.0; columns.len()], Vec::new(), Vec::new());
        for (at, (first, out)) in left.totals[rows].iter().zip(out.chunks_mut(stride(&columns))).enumerate() {
            let sum = |which: usize| sums[which].col_as_slice(at);
            let moments = if self.complete {
                cells.resize(columns.len(), first.cells);
                own_spread.clear();
                own_spread.resize(columns.len(), first.squares);
                [sum(0), &cells, &zeros, &zeros, &own_spread, &spreads]
            } else {
                std::array::from_fn(sum)
            };
            from_moments(self.formula, moments, first.mean, &means, out);
            replace_undefined(out, self.undefined);
        }
    }

    fn cost(&self) -> f64 {
        3.0 + self.sides[0].codes.length() as f64 * if self.complete { 0.04 } else { 0.2 }
    }

    fn height(&self) -> usize {
        HEIGHT
    }
}

vectorized! {
    /// From Σxy, N, Σx, Σy, Σx² and Σy² about the vectors' `mean` and `means`.
    fn from_moments(formula: Formula, moments: [&[f64]; 6], mean: f64, means: &[f64], out: &mut [f64]) {
        let len = means.len();
        let (xy, n, x, y, out) = (&moments[0][..len], &moments[1][..len], &moments[2][..len], &moments[3][..len], &mut out[..len]);
        if formula != Formula::Phi {
            let raw = f64::from(formula == Formula::Dot);
            for k in 0..len {
                let (shift_x, shift_y) = (x[k] / n[k], y[k] / n[k]);
                out[k] = xy[k] / n[k] - shift_x * shift_y + raw * (mean + shift_x) * (means[k] + shift_y);
            }
            return;
        }
        let (xx, yy) = (&moments[4][..len], &moments[5][..len]);
        for k in 0..len {
            let (spread_x, spread_y) = (n[k] * xx[k] - x[k] * x[k], n[k] * yy[k] - y[k] * y[k]);
            let r = ((n[k] * xy[k] - x[k] * y[k]) / (spread_x * spread_y).sqrt()).clamp(-1.0, 1.0);
            // A vector that is constant on the shared cells leaves only rounding.
            let varies = (spread_x > 1e-13 * n[k] * xx[k]) & (spread_y > 1e-13 * n[k] * yy[k]);
            out[k] = if varies { r } else { f64::NAN };
        }
    }
}

/// Measures that visit each pair's cells.
pub struct RankPairs<'a> {
    sides: [Codes; 2],
    size: usize,
    measure: &'a Measure,
    /// Polychoric thresholds for each vector of a square image, in place of each table's own.
    cuts: Option<Vec<Cuts>>,
    undefined: f64,
}

impl<'a> RankPairs<'a> {
    pub fn new(left: &Codes, right: &Codes, measure: &'a Measure, undefined: f64) -> Self {
        let ((left, ours), (right, theirs)) = (categories(left), categories(right));
        Self { sides: [left, right], size: ours.max(theirs), measure, cuts: None, undefined }
    }

    pub fn with_own_thresholds(self) -> Self {
        let codes = &self.sides[0];
        Self { cuts: Some((0..codes.count()).map(|at| Cuts::of(codes.vector(at))).collect()), ..self }
    }
}

impl Entries for RankPairs<'_> {
    fn fill(&self, rows: Range<usize>, columns: Range<usize>, out: &mut [f64], work: &Work) {
        let mut pair = RankPair::new(self.size);
        let mut latent = None;
        for (row, out) in rows.zip(out.chunks_mut(stride(&columns))) {
            for (column, out) in columns.clone().zip(out.iter_mut()) {
                work.checkpoint();
                let (x, y) = (self.sides[0].vector(row), self.sides[1].vector(column));
                *out = match self.measure {
                    Measure::Spearman => pair.spearman(x, y),
                    Measure::Kendall => pair.kendall(x, y),
                    Measure::Tetrachoric(zero_cell) => latent
                        .get_or_insert_with(|| Polychoric::new(self.size, *zero_cell))
                        .of(x, y, self.cuts.as_ref().map(|cuts| [&cuts[row], &cuts[column]])),
                    _ => unreachable!("this measure needs 0/1 data"),
                };
            }
            replace_undefined(out, self.undefined);
        }
    }

    fn cost(&self) -> f64 {
        (if matches!(self.measure, Measure::Tetrachoric(_)) { 2000.0 } else { 30.0 })
            + 5.0 * self.sides[0].length() as f64
    }
}
