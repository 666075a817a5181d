//! Reweights a sample of vectors so that its second moments are those of all of them.
//!
//! Every image is close to the Gram matrix of the standardised vectors. Where its top eigenvalues
//! lie near each other, the sampling error of those moments would turn the leading eigenvector.

use crate::linalg::{dot, product, symmetric_eigen};
use crate::runtime::{Work, pieces};
use crate::table::Patterns;
use faer::Mat;

/// Longer vectors are left alone: the moments would cost more than the fit.
const LONGEST: usize = 400;
/// Moments are matched along this many leading axes, which leaves ten draws for each.
const AXES: usize = 48;
const STEPS: usize = 14;

fn moments(columns: &Mat<f64>, weights: &[f64]) -> Mat<f64> {
    let weighted =
        Mat::from_fn(columns.nrows(), columns.ncols(), |row, column| columns[(row, column)] * weights[column]);
    product(weighted.as_ref(), columns.transpose())
}

pub(super) fn balance(sample: &mut Patterns, all: &Patterns, work: &Work) {
    let (len, total) = (all.vectors.length(), all.index.len() as f64);
    if len > LONGEST {
        return;
    }
    let mut target = Mat::<f64>::zeros(len, len);
    for members in pieces(0..all.weights.len(), 512) {
        work.checkpoint();
        target += moments(&all.vectors.standardised(members.clone()), &all.weights[members]);
    }
    let eigen = symmetric_eigen(len, |row, column| target[(row, column)] / total);
    let axes = eigen.values.iter().take(AXES).filter(|&&value| value > 0.02 * eigen.values[1]).count();
    let whitening = Mat::from_fn(axes, len, |axis, cell| eigen.vectors[axis][cell] / eigen.values[axis].sqrt());
    let white = product(whitening.as_ref(), sample.vectors.standardised(0..sample.weights.len()).as_ref());
    // Exponential tilting by damped steps. In these coordinates the target is the identity.
    let mut best = (f64::INFINITY, sample.weights.clone());
    for _ in 0..STEPS {
        work.checkpoint();
        let found = moments(&white, &sample.weights);
        let miss = Mat::from_fn(axes, axes, |row, column| f64::from(row == column) - found[(row, column)] / total);
        if miss.norm_l2() < best.0 {
            best = (miss.norm_l2(), sample.weights.clone());
        }
        let pulled = product(miss.as_ref(), white.as_ref());
        for (at, weight) in sample.weights.iter_mut().enumerate() {
            *weight *= (0.2 * dot(white.col_as_slice(at), pulled.col_as_slice(at))).clamp(-0.3, 0.3).exp();
        }
        let excess = sample.weights.iter().sum::<f64>() / total;
        crate::linalg::scale(&mut sample.weights, excess.recip());
    }
    sample.weights = best.1;
}
