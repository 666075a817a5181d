//! A measure's value for every 2 × 2 table that short vectors can form, each solved once.

use super::STORED_LIMIT;
use crate::association::{Measure, Tables};
use crate::bits::Bits;
use crate::runtime::look_up::{WINDOW, gather, look_up};
use crate::runtime::simd::vectorized;
use crate::runtime::{Work, pieces};
use std::ops::Range;
use std::sync::{Arc, Mutex};

/// 256 MiB of address space, of which the tables that exist touch under half.
const MOST_SLOTS: usize = 1 << 25;

/// The totals that the tables can have.
#[derive(Clone, Copy, PartialEq)]
struct Layout {
    fewest: u32,
    most: u32,
}

impl Layout {
    fn of(sides: [&Bits; 2]) -> Self {
        let [(least_left, most_left), (least_right, most_right)] = sides.map(|bits| {
            let counts = (0..if bits.is_complete() { 1 } else { bits.count() }).map(|at| bits.observed(at));
            (counts.clone().min().unwrap_or(0), counts.max().unwrap_or(0))
        });
        let fewest = (least_left + least_right).saturating_sub(sides[0].length() as u32);
        Self { fewest, most: most_left.min(most_right) }
    }

    fn margins(self) -> usize {
        self.most as usize + 1
    }

    fn depth(self) -> usize {
        self.most as usize / 2 + 1
    }

    fn slots(self) -> f64 {
        f64::from(self.most - self.fewest + 1) * (self.margins() as f64).powi(2) * self.depth() as f64
    }

    /// How many tables there are, up to swapping the two vectors.
    fn tables(self) -> f64 {
        (self.fewest..=self.most).map(|cells| (f64::from(cells) + 2.5).powi(3) / 12.0).sum()
    }

    /// Tables with the same margins lie side by side, in order of their joint count.
    #[inline(always)]
    fn slot(self, cells: u32, first: u32, second: u32, both: u32) -> u32 {
        let (margins, depth) = (self.margins() as u32, self.depth() as u32);
        let row = (cells - self.fewest) * margins + first.min(second);
        (row * margins + first.max(second)) * depth + both - (first + second).saturating_sub(cells)
    }
}

pub fn fits(sides: [&Bits; 2]) -> bool {
    Layout::of(sides).slots() <= MOST_SLOTS as f64
}

pub struct Lookup {
    layout: Layout,
    values: Vec<f64>,
}

impl Lookup {
    fn solve(measure: &Measure, layout: Layout, undefined: f64, work: &Work) -> Self {
        let mut values = vec![0.0; layout.slots() as usize + WINDOW];
        let row_size = layout.margins() * layout.depth();
        let rows = (layout.fewest..=layout.most).flat_map(|cells| (0..=layout.most).map(move |first| (cells, first)));
        let tasks: Vec<_> =
            rows.zip(values.chunks_mut(row_size)).filter(|((cells, first), _)| first <= cells).collect();
        work.map_if(layout.tables() > 2000.0, tasks, |((cells, first), row)| {
            let joint = |second: u32| (first + second).saturating_sub(cells)..=first;
            let (second, both): (Vec<_>, Vec<_>) =
                (first..=cells).flat_map(|second| joint(second).map(move |both| (second, both))).unzip();
            let mut solved = vec![0.0; both.len()];
            let (totals, firsts) = (vec![cells; both.len()], vec![first; both.len()]);
            let tables = Tables { cells: &totals, first: &firsts, second: &second, both: &both };
            measure.evaluate(tables, undefined, &mut solved);
            let origin = layout.slot(cells, first, first, first) as usize / row_size * row_size;
            for ((second, both), value) in second.into_iter().zip(both).zip(solved) {
                row[layout.slot(cells, first, second, both) as usize - origin] = value;
            }
        });
        Self { layout, values }
    }

    /// Values for a complete vector with `sum` 1s against `runs` of complete others, each with one sum.
    pub fn runs(&self, sum: u32, runs: &[(Range<usize>, u32)], both: &[u32], out: &mut [f64]) {
        let origin = |other: u32| self.layout.slot(self.layout.most, sum, other, sum.min(other)) - sum.min(other);
        look_up(
            runs.iter().map(|(span, other)| {
                (span.start.min(both.len())..span.end.min(both.len()), &self.values[origin(*other) as usize..])
            }),
            both,
            out,
        );
    }

    pub fn scattered(&self, tables: Tables, out: &mut [f64]) {
        let mut slots = [0; 256];
        for part in pieces(0..out.len(), slots.len()) {
            locate(self.layout, tables, part.start, &mut slots[..part.len()]);
            gather(&self.values, &slots, &mut out[part]);
        }
    }
}

vectorized! {
    fn locate(layout: Layout, tables: Tables, start: usize, slots: &mut [u32]) {
        let span = start..start + slots.len();
        let (cells, first) = (&tables.cells[span.clone()], &tables.first[span.clone()]);
        let (second, both) = (&tables.second[span.clone()], &tables.both[span]);
        for at in 0..slots.len() {
            slots[at] = layout.slot(cells[at], first[at], second[at], both[at]);
        }
    }
}

/// Solved tables, shared by the images of one call.
#[derive(Default)]
pub struct LookupCache(Mutex<Vec<(Measure, u64, Arc<Lookup>)>>);

impl LookupCache {
    /// The tables for `passes` over `pairs`, if they are at hand or quicker to solve than the pairs.
    pub(super) fn worthwhile(
        &self,
        measure: &Measure,
        sides: [&Bits; 2],
        pairs: f64,
        passes: f64,
        undefined: f64,
        work: &Work,
    ) -> Option<Arc<Lookup>> {
        let layout = Layout::of(sides);
        let complete = sides.iter().all(|bits| bits.is_complete());
        if !complete && !measure.is_costly() {
            return None;
        }
        let solved = || self.0.lock().expect("nothing panics under this lock");
        let serves = |(known, fill, lookup): &&(Measure, u64, Arc<Lookup>)| {
            let covers = lookup.layout.fewest <= layout.fewest && lookup.layout.most >= layout.most;
            known == measure
                && *fill == undefined.to_bits()
                && covers
                && (!complete || lookup.layout.most == layout.most)
        };
        if let Some((_, _, lookup)) = solved().iter().find(serves) {
            return Some(lookup.clone());
        }
        let repays = match measure.is_costly() {
            true => layout.tables() <= pairs * if sides[0].count() > STORED_LIMIT { passes } else { 1.0 },
            false => layout.tables() * 100.0 <= pairs * passes,
        };
        (repays && layout.slots() <= MOST_SLOTS as f64).then(|| {
            // Two threads may both solve them. Waiting instead could deadlock under work stealing.
            let lookup = Arc::new(Lookup::solve(measure, layout, undefined, work));
            let mut solved = solved();
            solved.push((measure.clone(), undefined.to_bits(), lookup.clone()));
            while solved.iter().map(|known| known.2.values.len()).sum::<usize>() > 2 * MOST_SLOTS {
                solved.remove(0);
            }
            lookup
        })
    }
}
