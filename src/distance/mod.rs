//! Distance covariance and correlation (Székely and Rizzo, 2007 and 2014), in O(n) memory.
//!
//! ```
//! use ndarray::array;
//! use refactor_rs::{Work, distance};
//!
//! let x = array![[0.0], [1.0], [2.0], [3.0], [4.0]];
//! let y = x.mapv(|value| 7.0 - 2.0 * value);
//! let covariances = distance::covariances([x.view(), y.view()], 1.0, true, &Work::default()).unwrap();
//! assert!((covariances.correlation(0, 1) - 1.0).abs() < 1e-12);
//! ```

mod line;
pub mod spaces;
mod statistics;
pub mod sums;

pub use statistics::Covariances;

use crate::runtime::Work;
use ndarray::{ArrayView2, CowArray};
use spaces::{Euclidean, Line, Powered, Space};

/// Below this many points, visiting every pair is quicker than sorting.
const SORTING_PAYS: usize = 200;

/// The squared distance covariances among samples with one point a row; `None` unless all are finite.
pub fn covariances<const N: usize>(
    samples: [ArrayView2<f64>; N],
    exponent: f64,
    bias_corrected: bool,
    work: &Work,
) -> Option<Covariances<N>> {
    let count = samples[0].nrows();
    let units = samples.map(unit);
    if units.iter().any(|unit| !unit.is_finite()) {
        return None;
    }
    let samples: [_; N] = std::array::from_fn(|at| match units[at] {
        1.0 => CowArray::from(samples[at]),
        unit => CowArray::from(samples[at].mapv(|value| value / unit)),
    });
    let mut lines = samples.each_ref().map(|sample| (sample.ncols() == 1).then(|| sample.column(0).to_vec()));
    if bias_corrected && exponent == 1.0 && count >= 4 {
        lines.iter_mut().flatten().for_each(|values| pull_in_extremes(values));
    }
    let sums = if exponent == 1.0 && count >= SORTING_PAYS && lines.iter().all(Option::is_some) {
        line::sums(lines.map(Option::unwrap_or_default), work)
    } else {
        let spaces: [Box<dyn Space>; N] = std::array::from_fn(|at| {
            let space: Box<dyn Space> = match &lines[at] {
                Some(values) => Box::new(Line(values)),
                None => Box::new(Euclidean::of_array(samples[at].view())),
            };
            if exponent == 1.0 { space } else { Box::new(Powered { space, exponent }) }
        });
        work.expect(count * count / 2);
        sums::over_pairs(spaces.each_ref().map(|space| &**space), &vec![1.0; count], |pairs| work.advance(pairs), work)
    };
    Some(Covariances::new(&sums, bias_corrected).in_units(units.map(|unit| unit.powf(exponent))))
}

/// What to divide a sample by so that squares neither overflow nor vanish; not finite if a value is not.
fn unit(sample: ArrayView2<f64>) -> f64 {
    // As integers, magnitudes keep their order and NaN is the largest.
    let largest = f64::from_bits(sample.fold(0, |largest, value| value.abs().to_bits().max(largest)));
    if largest == 0.0 || (1e-30..1e30).contains(&largest) { 1.0 } else { largest }
}

/// Moves the highest and lowest value onto their neighbours.
///
/// That takes a constant from each of their distances, which U-centring would remove anyway; left
/// in, a lone outlier would cancel every digit of the result.
fn pull_in_extremes(values: &mut [f64]) {
    let [low, high] = [-1.0, 1.0].map(|sign: f64| {
        let (mut first, mut second) = (f64::NEG_INFINITY, f64::NEG_INFINITY);
        for value in values.iter().map(|value| sign * value) {
            if value > second {
                (first, second) = (first.max(value), first.min(value));
            }
        }
        sign * second
    });
    values.iter_mut().for_each(|value| *value = value.clamp(low, high));
}
