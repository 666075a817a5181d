//! An association image as an operator: it multiplies vectors and is stored only when small.

mod graded;
mod gram;
mod lookup;
mod pairs;
mod tiles;

pub use lookup::LookupCache;

use crate::association::tetrachoric::Margin;
use crate::association::{Measure, Tables};
use crate::linalg::{Columns, dot};
use crate::runtime::Work;
use crate::table::Vectors;
use graded::{MomentPairs, RankPairs};
use gram::Gram;
use pairs::BitPairs;
use tiles::{Entries, Tiled};

pub trait Operator: Sync {
    /// The image times each of `columns`.
    fn multiply(&self, columns: &[Vec<f64>], work: &Work) -> Columns;
}

/// Products that an extraction takes, roughly; it sets how much preparation pays.
const PRODUCTS_PER_FIT: f64 = 16.0;
/// The most vectors whose image is ever stored: 256 MiB for one triangle.
pub const STORED_LIMIT: usize = 8192;

/// The associations of some vectors with themselves, or with others over the same cells.
pub struct Image<'a> {
    measure: Measure,
    left: std::borrow::Cow<'a, Vectors>,
    right: Option<std::borrow::Cow<'a, Vectors>>,
    cache: &'a LookupCache,
}

impl<'a> Image<'a> {
    pub fn square(vectors: &'a Vectors, measure: &Measure, cache: &'a LookupCache) -> Self {
        Self::new(vectors, None, measure, cache)
    }

    /// The off-diagonal block with a row for each of `left` and a column for each of `right`.
    pub fn between(left: &'a Vectors, right: &'a Vectors, measure: &Measure, cache: &'a LookupCache) -> Self {
        Self::new(left, Some(right), measure, cache)
    }

    fn new(left: &'a Vectors, right: Option<&'a Vectors>, measure: &Measure, cache: &'a LookupCache) -> Self {
        use std::borrow::Cow;
        let complete = left.is_complete() && right.is_none_or(Vectors::is_complete);
        let simplify = |vectors: &'a Vectors| {
            let (measure, changed) = measure.simplify(vectors, complete);
            (measure, changed.map_or(Cow::Borrowed(vectors), Cow::Owned))
        };
        let (simple, left) = simplify(left);
        Self { measure: simple, left, right: right.map(|right| simplify(right).1), cache }
    }

    fn right(&self) -> &Vectors {
        self.right.as_ref().unwrap_or(&self.left)
    }

    fn pairs(&self) -> f64 {
        self.left.count() as f64 * self.right().count() as f64 / if self.right.is_none() { 2.0 } else { 1.0 }
    }

    fn entries(&self, passes: f64, undefined: f64, work: &Work) -> Box<dyn Entries + '_> {
        match (&*self.left, self.right(), &self.measure) {
            (Vectors::Binary(left), Vectors::Binary(right), measure) => {
                let lookup = self.cache.worthwhile(measure, [left, right], self.pairs(), passes, undefined, work);
                Box::new(BitPairs::new(left, right, measure, lookup, undefined))
            }
            (Vectors::Graded(_), Vectors::Graded(_), Measure::Formula(formula)) => {
                Box::new(MomentPairs::new(&self.left, self.right(), *formula, undefined))
            }
            (Vectors::Graded(left), Vectors::Graded(right), measure) => {
                Box::new(RankPairs::new(left, right, measure, undefined))
            }
            _ => unreachable!("both sides come from one table"),
        }
    }

    fn gram(&self, passes: f64) -> Option<Gram<'_>> {
        let Measure::Formula(formula) = self.measure else { return None };
        Gram::if_cheaper(&self.left, self.right.as_deref(), formula, self.pairs(), passes)
    }

    /// Whether products cost no more than a few passes over the cells, however many vectors there are.
    pub fn is_linear(&self) -> bool {
        let Measure::Formula(formula) = self.measure else { return false };
        Gram::cost(&self.left, self.right(), formula).is_some()
    }

    /// How many times dearer an entry of a large square image is than a look-up for complete vectors.
    pub fn relative_cost(&self) -> f64 {
        match (&*self.left, self.measure.is_costly()) {
            (Vectors::Binary(bits), true) if !lookup::fits([bits, bits]) => 200.0,
            (Vectors::Binary(bits), _) => {
                if bits.is_complete() {
                    1.0
                } else {
                    3.0
                }
            }
            (Vectors::Graded(_), true) => 1000.0,
            (Vectors::Graded(codes), false) => 5.0 + codes.length() as f64 / 2.0,
        }
    }

    /// The operator for many products. Undefined entries count as 0.
    pub fn operator(&self, work: &Work) -> Box<dyn Operator + '_> {
        self.prepared(PRODUCTS_PER_FIT, work)
    }

    /// One product, with no more preparation than that repays.
    pub fn multiply_once(&self, columns: &[Vec<f64>], work: &Work) -> Columns {
        self.prepared(1.0, work).multiply(columns, work)
    }

    fn prepared(&self, passes: f64, work: &Work) -> Box<dyn Operator + '_> {
        if let Some(gram) = self.gram(passes) {
            return Box::new(gram);
        }
        let mut tiled = self.tiled(self.entries(passes, 0.0, work));
        let count = self.left.count();
        if passes > 1.0 && (count <= 512 || (count <= STORED_LIMIT && tiled.cost_per_entry() > 1.0)) {
            tiled.store(work);
        }
        Box::new(tiled)
    }

    fn tiled<'b>(&self, entries: Box<dyn Entries + 'b>) -> Tiled<'b> {
        Tiled::new(entries, (self.left.count(), self.right().count()), self.right.is_none())
    }

    /// Writes the whole square image, with NaN where it is undefined.
    pub fn write(&self, out: &mut [f64], work: &Work) {
        let complete = self.left.is_complete();
        let entries = match (&*self.left, &self.measure) {
            // Nothing is missing, so each vector's threshold serves all its pairs.
            (Vectors::Binary(_), Measure::Tetrachoric(_)) if complete => return self.write_marginal(out, work),
            _ => self.entries(1.0, f64::NAN, work),
        };
        self.write_entries(entries, out, work);
    }

    /// As [`Image::write`], but thresholds come from each vector's own cells, not from the pair's.
    pub fn write_marginal(&self, out: &mut [f64], work: &Work) {
        match (&*self.left, &self.measure) {
            (Vectors::Binary(bits), Measure::Tetrachoric(_)) => {
                let margins = self.left.all_totals().iter().map(|totals| Margin::new(totals.mean)).collect();
                let lookup = (bits.is_complete())
                    .then(|| self.cache.worthwhile(&self.measure, [bits, bits], self.pairs(), 1.0, f64::NAN, work));
                let pairs = BitPairs::new(bits, bits, &self.measure, lookup.flatten(), f64::NAN);
                self.write_entries(Box::new(pairs.with_margins(margins)), out, work);
            }
            (Vectors::Graded(codes), Measure::Tetrachoric(_)) => {
                let pairs = RankPairs::new(codes, codes, &self.measure, f64::NAN).with_own_thresholds();
                self.write_entries(Box::new(pairs), out, work);
            }
            _ => self.write(out, work),
        }
    }

    fn write_entries(&self, entries: Box<dyn Entries + '_>, out: &mut [f64], work: &Work) {
        self.tiled(entries).write(out, work);
        for own in out.iter_mut().step_by(self.left.count() + 1).filter(|own| !own.is_nan()) {
            *own = self.diagonal_entry(*own);
        }
    }

    /// The sum of the squared entries off the diagonal of a square image.
    pub fn off_diagonal_squares(&self, work: &Work) -> f64 {
        let add = |sum: &mut f64, _, _, values: &[f64]| *sum += 2.0 * dot(values, values);
        self.tiled(self.entries(1.0, 0.0, work)).fold_lower(work, add).iter().sum()
    }

    /// How many pairs of a square image are not 0, and one of them.
    pub fn nonzero_pairs(&self, work: &Work) -> Option<(usize, usize, usize)> {
        let see = |(count, first): &mut (usize, Option<(usize, usize)>), row, start, values: &[f64]| {
            *count += values.iter().filter(|&&value| value != 0.0).count();
            if *count > 0 && first.is_none() {
                *first = values.iter().position(|&value| value != 0.0).map(|at| (start + at, row));
            }
        };
        let strips = self.tiled(self.entries(1.0, 0.0, work)).fold_lower(work, see);
        let (first, second) = strips.iter().find_map(|strip| strip.1)?;
        Some((strips.iter().map(|strip| strip.0).sum(), first, second))
    }

    /// Each vector's association with a copy of itself, and the image's diagonal.
    pub fn diagonals(&self) -> (Vec<f64>, Vec<f64>) {
        let mut copies = vec![0.0; self.left.count()];
        match &*self.left {
            Vectors::Binary(bits) => {
                // Patterns come sorted by sum, so runs of them share one table.
                let own: Vec<_> = (0..bits.count()).map(|at| (bits.observed(at), bits.sum(at))).collect();
                let (cells, sums): (Vec<_>, Vec<_>) = own.chunk_by(|a, b| a == b).map(|run| run[0]).unzip();
                let mut values = vec![0.0; cells.len()];
                let tables = Tables { cells: &cells, first: &sums, second: &sums, both: &sums };
                self.measure.evaluate(tables, f64::NAN, &mut values);
                let runs = own.chunk_by(|a, b| a == b).zip(values);
                copies = runs.flat_map(|(run, value)| std::iter::repeat_n(value, run.len())).collect();
            }
            vectors => graded::with_copies(vectors, &self.measure, &mut copies),
        }
        let diagonal = copies.iter().map(|&own| if own.is_nan() { 0.0 } else { self.diagonal_entry(own) }).collect();
        crate::association::replace_undefined(&mut copies, 0.0);
        (copies, diagonal)
    }

    /// A tetrachoric diagonal is 1, although two copies of a vector get the zero-cell correction.
    fn diagonal_entry(&self, with_copy: f64) -> f64 {
        if matches!(self.measure, Measure::Tetrachoric(_)) { 1.0 } else { with_copy }
    }
}

/// A symmetric matrix that the caller holds, row by row.
pub struct Dense<'a>(pub &'a [f64]);

impl Operator for Dense<'_> {
    fn multiply(&self, columns: &[Vec<f64>], work: &Work) -> Columns {
        let size = columns[0].len();
        let strips = work.map_if(size > 512, self.0.chunks(size * 64), |strip| -> Vec<f64> {
            let rows = strip.chunks(size);
            rows.flat_map(|row| columns.iter().map(|column| dot(row, column))).collect()
        });
        let by_row = strips.concat();
        (0..columns.len()).map(|at| by_row[at..].iter().step_by(columns.len()).copied().collect()).collect()
    }
}
