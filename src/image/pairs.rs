//! Entries of a binary image: count each pair's table, then look it up or evaluate it.

use super::lookup::Lookup;
use super::tiles::{Entries, WIDTH, stride};
use crate::association::tetrachoric::{Margin, from_margins};
use crate::association::{Formula, Measure, Tables};
use crate::bits::Bits;
use crate::bits::counts::{Overlaps, PANEL, Panels};
use crate::runtime::Work;
use crate::runtime::look_up::{WINDOW, look_up};
use crate::runtime::simd::{Aligned, vectorized};
use std::ops::Range;
use std::sync::Arc;

type Run = (Range<usize>, u32);

fn long_runs(sums: &[u32]) -> Option<Vec<Run>> {
    let mut end = 0;
    let span = |run: &[u32]| {
        end += run.len();
        (end - run.len()..end, run[0])
    };
    let runs: Vec<_> = sums.chunk_by(|a, b| a == b).map(span).collect();
    (runs.len() * 8 <= sums.len()).then_some(runs)
}

pub struct BitPairs<'a> {
    left: &'a Bits,
    right: Panels,
    /// The sums of the right vectors, padded to whole panels; `None` if any cell is missing.
    sums: Option<Vec<u32>>,
    /// For each tile, the spans of equal sums, if they are long enough to look up together.
    runs: Vec<Option<Vec<Run>>>,
    measure: &'a Measure,
    lookup: Option<Arc<Lookup>>,
    margins: Option<Vec<Margin>>,
    /// 1/N for every total, where quadrant meets gaps. The default measure deserves its two-count shortcut.
    reciprocals: Option<Vec<f64>>,
    undefined: f64,
}

impl<'a> BitPairs<'a> {
    pub fn new(
        left: &'a Bits,
        right: &Bits,
        measure: &'a Measure,
        lookup: Option<Arc<Lookup>>,
        undefined: f64,
    ) -> Self {
        let complete = left.is_complete() && right.is_complete();
        let padded = 0..right.count().next_multiple_of(PANEL);
        let sums: Option<Vec<u32>> =
            complete.then(|| padded.map(|at| if at < right.count() { right.sum(at) } else { 0 }).collect());
        let shortcut = !complete && undefined == 0.0 && *measure == Measure::Formula(Formula::Quadrant);
        let reciprocal = |total: usize| if total == 0 { 0.0 } else { 1.0 / total as f64 };
        let reciprocals = shortcut.then(|| (0..=left.length() + WINDOW).map(reciprocal).collect());
        let runs = sums.iter().flat_map(|sums| sums.chunks(WIDTH)).map(long_runs).collect();
        Self {
            left,
            right: Panels::new(right, !complete),
            sums,
            runs,
            measure,
            lookup,
            margins: None,
            reciprocals,
            undefined,
        }
    }

    /// Tetrachoric thresholds for each vector of a square image, in place of each table's own.
    pub fn with_margins(self, margins: Vec<Margin>) -> Self {
        Self { margins: Some(margins), ..self }
    }

    fn evaluate(&self, row: usize, start: usize, tables: Tables, out: &mut [f64]) {
        match (&self.margins, self.measure) {
            (Some(margins), Measure::Tetrachoric(zero_cell)) => {
                from_margins(tables, |at, _| [margins[row], margins[start + at]], *zero_cell, out);
            }
            _ => self.measure.evaluate(tables, self.undefined, out),
        }
    }
}

impl Entries for BitPairs<'_> {
    fn fill(&self, rows: Range<usize>, columns: Range<usize>, out: &mut [f64], _: &Work) {
        let (start, stride) = (columns.start, stride(&columns));
        let rows = rows.zip(out.chunks_mut(stride));
        let both = &mut Aligned([0; WIDTH]).0[..stride];
        if let (Some(lookup), Some(runs)) = (&self.lookup, self.runs.get(start / WIDTH).and_then(Option::as_ref)) {
            for (row, out) in rows {
                self.right.both(self.left.ones(row), start, both);
                lookup.runs(self.left.sum(row), runs, both, out);
            }
            return;
        }
        if let Some(reciprocals) = &self.reciprocals {
            let (cells, all) = (&mut Aligned([0; WIDTH]).0[..stride], vec![u64::MAX; self.left.length().div_ceil(64)]);
            for (row, out) in rows {
                self.right.disagreements(self.left.ones(row), self.left.seen(row).unwrap_or(&all), start, cells, both);
                look_up(std::iter::once((0..stride, &reciprocals[..])), cells, out);
                times_net_agreement(cells, both, out);
            }
            return;
        }
        let [cells, first, second] = &mut Aligned([[0; WIDTH]; 3]).0;
        let (cells, first, second) = (&mut cells[..stride], &mut first[..stride], &mut second[..stride]);
        if let Some(sums) = &self.sums {
            cells.fill(self.left.length() as u32);
            second.copy_from_slice(&sums[start..start + stride]);
        }
        for (row, out) in rows {
            let ones = self.left.ones(row);
            if self.sums.is_some() {
                self.right.both(ones, start, both);
                first.fill(self.left.sum(row));
            } else {
                self.right.overlaps(ones, self.left.seen(row), start, &mut Overlaps { cells, first, second, both });
            }
            let (tables, out) = (Tables { cells, first, second, both }, &mut out[..columns.len()]);
            match &self.lookup {
                Some(lookup) => lookup.scattered(tables, out),
                None => self.evaluate(row, start, tables, out),
            }
        }
    }

    fn cost(&self) -> f64 {
        let counting = self.left.length() as f64 / if self.sums.is_some() { 2000.0 } else { 500.0 };
        counting + if self.lookup.is_none() && self.measure.is_costly() { 40.0 } else { 0.2 }
    }
}

vectorized! {
    fn times_net_agreement(cells: &[u32], differing: &[u32], out: &mut [f64]) {
        for ((out, &cells), &differing) in out.iter_mut().zip(cells).zip(differing) {
            *out *= f64::from(cells as i32 - 2 * differing as i32);
        }
    }
}
