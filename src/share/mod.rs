//! Held-out errors of models with one and with several scores, from which the one-score share comes.
//!
//! For each block, probabilistic PCA is fitted to D over its observed cells and scores every row
//! from the held-in columns. Each held-out item is then regressed on those scores.

mod components;
mod regress;
mod small;

use crate::recovery::Partition;
use crate::runtime::Work;
use crate::table::{Axis, MISSING, Patterns, Table};
use faer::Mat;

pub const MOST_COMPONENTS: usize = 5;
pub const DEGREES: usize = 3;

/// Squared errors, with a column for each model: the item means, then each degree within each k.
pub struct Errors {
    pub by_row: Mat<f64>,
    pub by_item: Mat<f64>,
}

/// Rows grouped by which cells they miss, so that work on the gaps is done once a group.
struct Gaps {
    /// Groups by items, 1 where observed.
    seen: Mat<f64>,
    group: Vec<u32>,
}

/// The responses as one fold of rows sees them.
struct Fold<'a> {
    /// About the held-in item means, and 0 where missing.
    centred: Mat<f64>,
    /// 1 for a held-in row and 0 for a held-out one.
    held_in: Vec<f64>,
    gaps: &'a Gaps,
    /// For each item over the held-in rows: responses, their sum of squares, the lowest and highest.
    items: Vec<[f64; 4]>,
}

/// Sums errors over `partitions`, for 1 to `components` scores. Each item is divided by its `units`.
pub fn errors(table: &Table, partitions: &[Partition], components: usize, units: &[f64], work: &Work) -> Errors {
    let (rows, items) = table.shape();
    let masks = Patterns::of(table.observed().along(Axis::Rows));
    let seen = Mat::from_fn(masks.weights.len(), items, |group, item| f64::from(masks.vectors.code(group, item)));
    let gaps = Gaps { seen, group: masks.index };
    let jobs: Vec<_> = partitions.iter().flat_map(|one| (0..one.folds(0)).map(move |fold| (one, fold))).collect();
    work.expect(jobs.len());
    let models = 1 + components * DEGREES;
    let parts = work.map(jobs, |(Partition([row_folds, column_folds]), fold)| {
        let fold = Fold::new(table, row_folds.iter().map(|&own| f64::from(own != fold)).collect(), units, &gaps);
        let held_out: Vec<usize> = (0..rows).filter(|&row| fold.held_in[row] == 0.0).collect();
        let mut errors = Errors { by_row: Mat::zeros(held_out.len(), models), by_item: Mat::zeros(items, models) };
        components::for_each_column_fold(&fold, column_folds, components, work, |targets, scores| {
            regress::add_errors(&fold, &held_out, targets, scores, &mut errors, work);
        });
        work.advance(1);
        (held_out, errors)
    });
    let mut total = Errors { by_row: Mat::zeros(rows, models), by_item: Mat::zeros(items, models) };
    for (held_out, errors) in parts {
        total.by_item += &errors.by_item;
        for model in 0..models {
            held_out.iter().enumerate().for_each(|(at, &row)| total.by_row[(row, model)] += errors.by_row[(at, model)]);
        }
    }
    total
}

impl<'a> Fold<'a> {
    fn new(table: &Table, held_in: Vec<f64>, units: &[f64], gaps: &'a Gaps) -> Self {
        let (columns, mut items) = (table.along(Axis::Columns), Vec::new());
        let (levels, mut centred) = (columns.levels(), Mat::zeros(held_in.len(), units.len()));
        let mut codes = Vec::new();
        for (item, unit) in units.iter().enumerate() {
            codes.clear();
            codes.extend((0..held_in.len()).map(|row| columns.code(item, row)));
            let known = codes.iter().zip(&held_in).filter(|&(&code, &inside)| code != MISSING && inside > 0.0);
            let (count, sum, low, high) = known.fold((0.0, 0.0, MISSING, 0), |(count, sum, low, high), (&code, _)| {
                (count + 1.0, sum + (levels[code as usize] - levels[0]), code.min(low), code.max(high))
            });
            // An item that no held-in row answered cannot be predicted, and stays 0.
            if count == 0.0 {
                items.push([0.0; 4]);
                continue;
            }
            let value = |code: u32| levels.get(code as usize).map_or(0.0, |x| (x - levels[0] - sum / count) / unit);
            let column = centred.col_as_slice_mut(item);
            column.iter_mut().zip(&codes).for_each(|(cell, &code)| *cell = value(code));
            let squares = column.iter().zip(&held_in).map(|(x, inside)| x * x * inside).sum();
            items.push([count, squares, value(low), value(high)]);
        }
        Self { centred, held_in, gaps, items }
    }
}
