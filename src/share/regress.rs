//! Predicts held-out items from the scores, under every model at once.
//!
//! Powers of the one-component score keep a curved response function from counting as a dimension.

use super::small::{Cholesky, lower};
use super::{DEGREES, Errors, Fold, MOST_COMPONENTS};
use crate::linalg::{add_scaled, dot, product, times};
use crate::runtime::{Work, simd::vectorized};
use faer::Mat;

/// The intercept, the powers, and the later components.
const FEATURES: usize = DEGREES + MOST_COMPONENTS;
const RIDGE: f64 = 1.0;

/// Each row's features, as columns. Components past those given stay 0.
fn features(fold: &Fold, scores: &Mat<f64>) -> Mat<f64> {
    let rows: f64 = fold.held_in.iter().sum();
    let mut features = Mat::zeros(scores.nrows(), FEATURES);
    features.col_as_slice_mut(0).fill(1.0);
    let mut first_spread = 0.0;
    for at in 0..scores.ncols() {
        let score = scores.col_as_slice(at);
        let mean = dot(score, &fold.held_in) / rows;
        let spread = (dot(&times(score, &fold.held_in), score) / rows - mean * mean).max(0.0).sqrt();
        first_spread = if at == 0 { spread } else { first_spread };
        let scale = if spread > 1e-7 * first_spread { spread.recip() } else { 0.0 };
        let column = features.col_as_slice_mut(if at == 0 { 1 } else { DEGREES + at });
        column.iter_mut().zip(score).for_each(|(feature, score)| *feature = (score - mean) * scale);
    }
    let held_in = features.col_as_slice(1).iter().zip(&fold.held_in).map(|(score, inside)| score * inside);
    let (low, high) = held_in.fold((0.0_f64, 0.0_f64), |(low, high), score| (low.min(score), high.max(score)));
    for row in 0..scores.nrows() {
        let score = features[(row, 1)].clamp(low, high);
        (1..=DEGREES).for_each(|power| features[(row, power)] = score.powi(power as i32));
    }
    features
}

/// FᵀF over the held-in rows that answered each target, packed in a column for each.
fn normal_matrices(fold: &Fold, features: &Mat<f64>, weighted: &Mat<f64>, targets: &[usize]) -> Mat<f64> {
    let (seen, places) = (&fold.gaps.seen, lower(FEATURES).collect::<Vec<_>>());
    if seen.nrows() == 1 {
        let sums: Vec<_> =
            places.iter().map(|&(a, b)| dot(features.col_as_slice(a), weighted.col_as_slice(b))).collect();
        return Mat::from_fn(sums.len(), targets.len(), |at, _| sums[at]);
    }
    let mut by_group = Mat::zeros(places.len(), seen.nrows());
    for (row, &group) in fold.gaps.group.iter().enumerate().filter(|&(row, _)| fold.held_in[row] > 0.0) {
        let own: [f64; FEATURES] = std::array::from_fn(|at| features[(row, at)]);
        let sums = &mut by_group.col_as_slice_mut(group as usize)[..FEATURES * (FEATURES + 1) / 2];
        for a in 0..FEATURES {
            (0..a + 1).for_each(|b| sums[a * (a + 1) / 2 + b] += own[a] * own[b]);
        }
    }
    product(
        by_group.as_ref(),
        Mat::from_fn(seen.nrows(), targets.len(), |group, at| seen[(group, targets[at])]).as_ref(),
    )
}

/// Adds the squared errors of the `targets` in the `held_out` rows.
pub(super) fn add_errors(
    fold: &Fold,
    held_out: &[usize],
    targets: &[usize],
    scores: Mat<f64>,
    errors: &mut Errors,
    work: &Work,
) {
    let features = features(fold, &scores);
    let weighted = Mat::from_fn(features.nrows(), FEATURES, |row, at| features[(row, at)] * fold.held_in[row]);
    let normals = normal_matrices(fold, &features, &weighted, targets);
    let unseen = Mat::from_fn(held_out.len(), FEATURES, |row, at| features[(held_out[row], at)]);
    let mut prediction = vec![0.0; held_out.len()];
    for (target, &item) in targets.iter().enumerate() {
        work.checkpoint();
        let (column, [_, _, low, high]) = (fold.centred.col_as_slice(item), fold.items[item]);
        let crosses: [f64; FEATURES] = std::array::from_fn(|at| dot(weighted.col_as_slice(at), column));
        let responses: Vec<f64> = held_out.iter().map(|&row| column[row]).collect();
        let seen: Vec<f64> =
            held_out.iter().map(|&row| fold.gaps.seen[(fold.gaps.group[row] as usize, item)]).collect();
        let mut record = |model: usize, prediction: &mut [f64]| {
            square_errors(prediction, &responses, &seen, [low, high]);
            errors.by_item[(item, model)] += dot(prediction, &seen);
            add_scaled(errors.by_row.col_as_slice_mut(model), 1.0, prediction);
            prediction.fill(0.0);
        };
        record(0, &mut prediction);
        for degree in 1..=DEGREES {
            // With the unused powers left out, the models of one degree are nested and share a factor.
            let used = |at: usize| at <= degree || at > DEGREES;
            let (packed, ridge) =
                (normals.col_as_slice(target), |a: usize, b: usize| RIDGE * f64::from(a == b && a > 0));
            let entry = |a, b| if used(a) && used(b) { packed[a * (a + 1) / 2 + b] + ridge(a, b) } else { 0.0 };
            let factor = Cholesky::<FEATURES>::of(entry);
            let halfway = factor.forward(crosses);
            for components in 1..=scores.ncols() {
                for (at, slope) in factor.backward(halfway, DEGREES + components).into_iter().enumerate() {
                    if slope != 0.0 {
                        add_scaled(&mut prediction, slope, unseen.col_as_slice(at));
                    }
                }
                record((components - 1) * DEGREES + degree, &mut prediction);
            }
        }
    }
}

vectorized! {
    /// Turns predictions, clipped to the item's held-in range, into squared errors.
    fn square_errors(predictions: &mut [f64], responses: &[f64], seen: &[f64], range: [f64; 2]) {
        for ((value, response), seen) in predictions.iter_mut().zip(responses).zip(seen) {
            let raised = if *value < range[0] { range[0] } else { *value };
            let error = response - if raised > range[1] { range[1] } else { raised };
            *value = error * error * seen;
        }
    }
}
