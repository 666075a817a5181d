//! The calibrated prediction X*, and distances within it.
//!
//! X* has few levels, and rows that are neighbours in their loading differ in few cells. So only
//! its distinct rows are kept, and a row's distances are updated from those of the row before.

use super::arrange::{Arrangement, Prediction};
use crate::distance::spaces::{Distances, PANEL, Space};
use crate::isotonic::pava::Pool;
use crate::runtime::Work;
use crate::runtime::simd::{Lanes, vectorized};
use crate::table::transpose;
use std::ops::Range;

pub(super) struct Fitted {
    /// Distinct rows by classes of columns, as positions in `fits`; then the transpose.
    values: [Vec<u32>; 2],
    fits: Vec<f64>,
    /// For each side, the row or column of `values` that each point has.
    lines: [Vec<u32>; 2],
    /// For each side, how many vectors each row or column of `values` stands for.
    sizes: [Vec<f64>; 2],
}

impl Fitted {
    pub fn new(prediction: &Prediction, [rows, columns]: &[Arrangement; 2], pools: &[Pool<f64>], work: &Work) -> Self {
        let width = columns.classes();
        let inner = pools[1..].iter().map(|pool| pool.first);
        let bounds: Vec<f64> = [f64::NEG_INFINITY].into_iter().chain(inner).chain([f64::INFINITY]).collect();
        // Each column's fit, and the scores for which it holds. The empty range forces a first search.
        let (mut current, mut valid) = (vec![0; width], vec![[f64::INFINITY; 2]; width]);
        let (mut values, mut row_of_point, mut row_sizes) = (Vec::new(), Vec::new(), Vec::new());
        for class in 0..rows.classes() {
            work.checkpoint();
            let (factor, mut changed) = (rows.factor(class), false);
            for (column, (fit, [low, high])) in
                columns.factors.chunks(columns.rank).zip(current.iter_mut().zip(&mut valid))
            {
                let score = prediction.score(factor, column);
                if score < *low || score >= *high {
                    // Mostly it is the next pool up or down.
                    let near = if score < *low { (*fit as usize).saturating_sub(1) } else { *fit as usize + 1 };
                    let holds = bounds.get(near + 1).is_some_and(|&high| bounds[near] <= score && score < high);
                    let pool = if holds { near } else { bounds.partition_point(|&bound| bound <= score) - 1 };
                    (*low, *high) = (bounds[pool], bounds[pool + 1]);
                    (*fit, changed) = (pool as u32, true);
                }
            }
            if changed {
                values.extend_from_slice(&current);
                row_sizes.push(0.0);
            }
            let last = row_sizes.len() - 1;
            row_sizes[last] += rows.size(class);
            row_of_point.resize(rows.points(class).end, last as u32);
        }
        let column_of_point = (0..width).flat_map(|class| columns.points(class).map(move |_| class as u32)).collect();
        let transposed = transpose(&values, width);
        Self {
            values: [values, transposed],
            fits: pools.iter().map(Pool::mean).collect(),
            lines: [row_of_point, column_of_point],
            sizes: [row_sizes, (0..width).map(|class| columns.size(class)).collect()],
        }
    }

    /// Whether all the points of a side coincide.
    pub fn is_flat(&self, side: usize) -> bool {
        self.sizes[side].len() == 1
    }

    /// The distances among the rising `points` of a side.
    pub fn space(&self, side: usize, points: impl Iterator<Item = usize>, work: &Work) -> Walk<'_> {
        let sizes = &self.sizes[1 - side];
        let lines: Vec<usize> = points.map(|point| self.lines[side][point] as usize * sizes.len()).collect();
        let values = &self.values[side];
        let (mut changed, mut ends, mut end) = (Vec::new(), vec![0, 0], 0);
        for step in lines.windows(2) {
            if step[0] != step[1] {
                work.checkpoint();
                changed.resize(changed.len().max(end + sizes.len()), 0);
                for (at, (old, new)) in (0..sizes.len() as u32).zip(values[step[0]..].iter().zip(&values[step[1]..])) {
                    changed[end] = at;
                    end += usize::from(old != new);
                }
            }
            ends.push(end);
        }
        Walk { values, fits: &self.fits, sizes, lines, changed, ends }
    }
}

pub(super) struct Walk<'a> {
    values: &'a [u32],
    fits: &'a [f64],
    /// The weight of each coordinate.
    sizes: &'a [f64],
    /// Where each point starts in `values`.
    lines: Vec<usize>,
    /// The coordinates in which point i differs from point i − 1 are `changed[ends[i]..ends[i + 1]]`.
    changed: Vec<u32>,
    ends: Vec<usize>,
}

/// A coordinate that moves from x to x′ adds size·(x′ − x)·(x′ + x − 2y) to a squared distance from y.
struct Move {
    offset: usize,
    scale: f64,
    sum: f64,
}

impl Space for Walk<'_> {
    fn tile<'a>(&'a self, members: Range<usize>, work: &'a Work) -> Box<dyn Distances + 'a> {
        let (width, coordinates) = (members.len().next_multiple_of(PANEL), self.sizes.len());
        let mut doubled = Lanes::zeroed(width * coordinates);
        for (coordinate, doubled) in doubled.chunks_mut(width).enumerate() {
            work.checkpoint();
            for (value, line) in doubled.iter_mut().zip(&self.lines[members.clone()]) {
                *value = 2.0 * self.fits[self.values[line + coordinate] as usize];
            }
        }
        let (mut squares, mut moves) = (Lanes::zeroed(width), Vec::new());
        Box::new(move |point: usize, out: &mut [f64]| {
            let changed = &self.changed[self.ends[point]..self.ends[point + 1]];
            if !changed.is_empty() {
                let (old, new) = (&self.values[self.lines[point - 1]..], &self.values[self.lines[point]..]);
                moves.clear();
                moves.extend(changed.iter().map(|&at| at as usize).map(|at| {
                    let (old, new) = (self.fits[old[at] as usize], self.fits[new[at] as usize]);
                    Move { offset: at * (width / PANEL), scale: self.sizes[at] * (new - old), sum: new + old }
                }));
                step(&moves, doubled.as_chunks().0, &mut squares, out);
            }
            // A member starts at distance 0 from itself, so no distance is ever computed afresh.
            if members.contains(&point) {
                squares[point - members.start] = 0.0;
                out.get_mut(point - members.start).into_iter().for_each(|own| *own = 0.0);
            }
        })
    }

    fn dimensions(&self) -> usize {
        self.changed.len() / self.lines.len()
    }
}

vectorized! {
    fn step(moves: &[Move], doubled: &[[f64; PANEL]], squares: &mut [f64], out: &mut [f64]) {
        let panels = squares.as_chunks_mut::<PANEL>().0.iter_mut().zip(out.as_chunks_mut::<PANEL>().0);
        for (panel, (squares, out)) in panels.enumerate() {
            let mut sums = *squares;
            for change in moves {
                let others = &doubled[change.offset + panel];
                for lane in 0..PANEL {
                    sums[lane] += change.scale * (change.sum - others[lane]);
                }
            }
            *squares = sums;
            for lane in 0..PANEL {
                out[lane] = sums[lane].abs().sqrt();
            }
        }
    }
}
