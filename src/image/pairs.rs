//! Entries of a binary image: count each pair's table, then look it up or evaluate it.

use super::lookup::Lookup;
use super::tiles::{Entries, WIDTH, stride};
use crate::association::tetrachoric::{Margin, from_margins};
use crate::association::{Measure, Tables};
use crate::bits::Bits;
use crate::bits::counts::{Overlaps, PANEL, Panels};
use crate::runtime::Work;
use std::ops::Range;
use std::sync::Arc;

pub struct BitPairs<'a> {
    left: &'a Bits,
    right: Panels,
    /// The sums of the right vectors, padded to whole panels; `None` if any cell is missing.
    sums: Option<Vec<u32>>,
    measure: &'a Measure,
    lookup: Option<Arc<Lookup>>,
    margins: Option<Vec<Margin>>,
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
        let sums = complete.then(|| padded.map(|at| if at < right.count() { right.sum(at) } else { 0 }).collect());
        Self { left, right: Panels::new(right, !complete), sums, measure, lookup, margins: None, undefined }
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
        let [cells, first, second, both] = &mut [[0; WIDTH]; 4];
        let (cells, first, second) = (&mut cells[..stride], &mut first[..stride], &mut second[..stride]);
        let both = &mut both[..stride];
        let runs = self.sums.as_ref().map(|sums| {
            cells.fill(self.left.length() as u32);
            second.copy_from_slice(&sums[start..start + stride]);
            second.chunk_by(|a, b| a == b).map(|run| (run[0], run.len())).collect::<Vec<_>>()
        });
        let long_runs = runs.filter(|runs| runs.len() * 8 <= stride);
        for (row, out) in rows.zip(out.chunks_mut(stride)) {
            let ones = self.left.ones(row);
            if self.sums.is_some() {
                self.right.both(ones, start, both);
                if let (Some(lookup), Some(runs)) = (&self.lookup, &long_runs) {
                    lookup.runs(self.left.sum(row), runs, both, out);
                    continue;
                }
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
