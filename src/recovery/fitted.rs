//! The calibrated prediction X*, and distances within it.
//!
//! X* has few levels, and rows that are neighbours in their loading differ in few cells. So only
//! its distinct rows are kept, and a row's distances are updated from those of the row before.

use super::arrange::{Arrangement, Prediction};
use crate::distance::spaces::{Distances, PANEL, Space, TILE};
use crate::isotonic::pava::Pool;
use crate::runtime::{Work, simd::vectorized};
use ndarray::{Array2, ArrayView2};
use std::ops::Range;

pub(super) struct Fitted {
    /// Distinct rows by classes of columns.
    values: Array2<f64>,
    /// For each side, the row or column of `values` that each point has.
    lines: [Vec<u32>; 2],
    /// For each side, how many vectors each row or column of `values` stands for.
    sizes: [Vec<f64>; 2],
}

impl Fitted {
    pub fn new(prediction: &Prediction, [rows, columns]: &[Arrangement; 2], pools: &[Pool<f64>], work: &Work) -> Self {
        let width = columns.classes();
        // Each column's fit, and the scores for which it holds. The empty range forces a first search.
        let (mut current, mut valid) = (vec![0.0; width], vec![[f64::INFINITY; 2]; width]);
        let (mut values, mut row_of_point, mut row_sizes) = (Vec::new(), Vec::new(), Vec::new());
        for class in 0..rows.classes() {
            work.checkpoint();
            let (factor, mut changed) = (rows.factor(class), false);
            for (column, (fit, [low, high])) in
                columns.factors.chunks(columns.rank).zip(current.iter_mut().zip(&mut valid))
            {
                let score = prediction.score(factor, column);
                if score < *low || score >= *high {
                    let pool = pools[1..].partition_point(|pool| pool.first <= score);
                    *low = if pool == 0 { f64::NEG_INFINITY } else { pools[pool].first };
                    *high = pools.get(pool + 1).map_or(f64::INFINITY, |next| next.first);
                    (*fit, changed) = (pools[pool].mean(), true);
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
        Self {
            values: Array2::from_shape_vec((row_sizes.len(), width), values).expect("whole rows were added"),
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
        let values = if side == 0 { self.values.view() } else { self.values.t() };
        let lines: Vec<u32> = points.map(|point| self.lines[side][point]).collect();
        let (mut changed, mut ends) = (Vec::new(), vec![0, 0]);
        for step in lines.windows(2) {
            if step[0] != step[1] {
                work.checkpoint();
                let (old, new) = (values.row(step[0] as usize), values.row(step[1] as usize));
                changed.extend((0..values.ncols() as u32).filter(|&at| old[at as usize] != new[at as usize]));
            }
            ends.push(changed.len());
        }
        Walk { values, sizes: &self.sizes[1 - side], lines, changed, ends }
    }
}

pub(super) struct Walk<'a> {
    values: ArrayView2<'a, f64>,
    /// The weight of each coordinate.
    sizes: &'a [f64],
    lines: Vec<u32>,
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
        let panels = members.len().div_ceil(PANEL);
        let mut doubled = vec![[0.0; PANEL]; panels * self.values.ncols()];
        for (at, &line) in self.lines[members.clone()].iter().enumerate() {
            work.checkpoint();
            let slots = doubled[at / PANEL..].iter_mut().step_by(panels);
            slots.zip(self.values.row(line as usize)).for_each(|(lanes, value)| lanes[at % PANEL] = 2.0 * value);
        }
        let (mut squares, mut moves) = ([0.0; TILE], Vec::new());
        Box::new(move |point: usize, out: &mut [f64]| {
            let changed = &self.changed[self.ends[point]..self.ends[point + 1]];
            if !changed.is_empty() {
                let [old, new] = [point - 1, point].map(|at| self.values.row(self.lines[at] as usize));
                moves.clear();
                moves.extend(changed.iter().map(|&at| at as usize).map(|at| Move {
                    offset: at * panels,
                    scale: self.sizes[at] * (new[at] - old[at]),
                    sum: new[at] + old[at],
                }));
                step(&moves, &doubled, &mut squares, out);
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
    fn step(moves: &[Move], doubled: &[[f64; PANEL]], squares: &mut [f64; TILE], out: &mut [f64]) {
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
