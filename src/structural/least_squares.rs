//! Least squares on sample statistics, each with its own weight.
//!
//! The statistics are each variable's thresholds or mean, and then the lower triangle of the covariances row
//! by row. Ordinal variables are standardised, and so have no variance there.

use super::model::{Direction, Implied, Kind, Terms, scaled};
use faer::Mat;

pub struct Statistics {
    pub values: Vec<f64>,
    pub weights: Vec<f64>,
}

impl Statistics {
    pub fn size(&self) -> f64 {
        let squares = self.values.iter().zip(&self.weights).map(|(value, weight)| weight * value * value);
        squares.sum::<f64>() / self.values.len() as f64 + f64::MIN_POSITIVE
    }

    pub fn evaluate(&self, implied: &Implied, gradient: &mut [f64]) -> f64 {
        let (mut total, mut at) = (0.0, 0);
        for_each_statistic(implied, |value, terms| {
            let (miss, weight) = (value - self.values[at], self.weights[at]);
            terms.iter().for_each(|&(free, slope)| gradient[free] += weight * miss * slope);
            (total, at) = (total + 0.5 * weight * miss * miss, at + 1);
        });
        total
    }

    pub fn add_information(&self, implied: &Implied, total: &mut Mat<f64>) {
        let mut weights = self.weights.iter();
        for_each_statistic(implied, |_, terms| {
            let weight = weights.next().expect("each statistic has a weight");
            for &(j, right) in terms {
                let column = total.col_as_slice_mut(j);
                terms.iter().for_each(|&(i, left)| column[i] += weight * left * right);
            }
        });
    }
}

/// Visits each implied statistic with its derivatives, of which a factor model has only a few.
pub fn for_each_statistic(implied: &Implied, mut visit: impl FnMut(f64, &[(usize, f64)])) {
    let (model, p) = (implied.model, implied.model.observed());
    // A covariance of i and j changes with a cell by way of the cell's entries here for i, times a basis column at j.
    let (mut through, mut means) = (vec![Vec::new(); p], vec![Terms::new(); p]);
    for (cell, Direction { u, v, weight, shift }) in implied.free_cells() {
        for i in if u < p { u..u + 1 } else { 0..p } {
            let own = implied.basis(i, u);
            if own * weight != 0.0 {
                through[i].push((cell, own * weight, v));
            }
            if own * shift != 0.0 {
                cell.add_terms(own * shift, &mut means[i]);
            }
        }
    }
    // Each variable's scale, and the derivatives of its logarithm.
    let (mut scales, mut stretches) = (vec![1.0; p], vec![Terms::new(); p]);
    let mut thresholds: Vec<Vec<usize>> = model.thresholds.iter().map(|&count| vec![0; count]).collect();
    let derived = (!model.delta && thresholds.iter().any(|own| !own.is_empty())).then(|| implied.slopes());
    for (at, (cell, &value)) in implied.cells.iter().zip(&implied.values).enumerate() {
        if cell.kind == Kind::Scale {
            let terms = derived.as_ref().map_or(&cell.terms, |[_, cells]| &cells[at]);
            (scales[cell.row], stretches[cell.row]) = (value, scaled(terms, value.recip()).collect());
        } else if cell.kind == Kind::Threshold {
            thresholds[cell.row][cell.column] = at;
        }
    }
    let mut terms = Terms::new();
    for i in 0..p {
        if model.means && !model.is_ordinal(i) {
            visit(implied.mean[i], &means[i]);
        }
        for &at in &thresholds[i] {
            let value = scales[i] * (implied.values[at] - implied.mean[i]);
            terms.clear();
            terms.extend(scaled(&means[i], -scales[i]).chain(scaled(&stretches[i], value)));
            implied.cells[at].add_terms(scales[i], &mut terms);
            visit(value, &terms);
        }
    }
    for i in 0..p {
        for j in 0..i + usize::from(!model.is_ordinal(i)) {
            let (scale, value) = (scales[i] * scales[j], scales[i] * scales[j] * implied.covariance[(j, i)]);
            terms.clear();
            for (own, other) in [(i, j), (j, i)] {
                terms.extend(scaled(&stretches[own], value));
                for &(cell, factor, column) in &through[own] {
                    let slope = factor * implied.basis(other, column);
                    if slope != 0.0 {
                        cell.add_terms(scale * slope, &mut terms);
                    }
                }
            }
            visit(value, &terms);
        }
    }
}
