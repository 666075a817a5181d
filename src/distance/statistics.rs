//! From sums of distances to covariances and correlations.

use super::sums::Sums;

/// A variance or denominator this small, relative to its scale, is rounding.
const NEGLIGIBLE: f64 = 1e-12;

/// Squared distance covariances among `N` samples.
#[derive(Clone, Copy, Debug)]
pub struct Covariances<const N: usize> {
    between: [[f64; N]; N],
    mean_squared_distance: [f64; N],
    /// What each sample's distances were divided by.
    units: [f64; N],
}

impl<const N: usize> Covariances<N> {
    /// U-centring if `bias_corrected`, which needs 4 points; else double centring.
    pub fn new(sums: &Sums<N>, bias_corrected: bool) -> Self {
        let n = sums.points;
        let (rows, totals, pairs) = match bias_corrected {
            true => (n - 2.0, (n - 1.0) * (n - 2.0), if n < 4.0 { f64::NAN } else { n * (n - 3.0) }),
            false => (n, n * n, n * n),
        };
        let covariance = |s: usize, t: usize| {
            (sums.products[s][t] - 2.0 * sums.row_products[s][t] / rows + sums.totals[s] * sums.totals[t] / totals)
                / pairs
        };
        Self {
            between: std::array::from_fn(|s| std::array::from_fn(|t| covariance(s, t))),
            mean_squared_distance: std::array::from_fn(|s| sums.products[s][s] / (n * n)),
            units: [1.0; N],
        }
    }

    pub fn in_units(self, units: [f64; N]) -> Self {
        Self { units, ..self }
    }

    pub fn covariance(&self, s: usize, t: usize) -> f64 {
        self.between[s][t] * self.units[s] * self.units[t]
    }

    pub fn mean(parts: &[Self]) -> Self {
        let mean = |pick: &dyn Fn(&Self) -> f64| parts.iter().map(pick).sum::<f64>() / parts.len() as f64;
        Self {
            between: std::array::from_fn(|s| std::array::from_fn(|t| mean(&|part| part.between[s][t]))),
            mean_squared_distance: std::array::from_fn(|s| mean(&|part| part.mean_squared_distance[s])),
            units: parts[0].units,
        }
    }

    /// The squared correlation; 0 if either sample has no distance variance.
    pub fn correlation(&self, s: usize, t: usize) -> f64 {
        if [s, t].iter().any(|&at| self.between[at][at] <= NEGLIGIBLE * self.mean_squared_distance[at]) {
            return 0.0;
        }
        (self.between[s][t] / (self.between[s][s].sqrt() * self.between[t][t].sqrt())).clamp(-1.0, 1.0)
    }

    /// The covariance of samples `s` and `t` once `z` is projected out of both.
    pub fn partial_covariance(&self, s: usize, t: usize, z: usize) -> f64 {
        let spreads = (self.covariance(s, s) * self.covariance(t, t)).abs().sqrt();
        self.covariance(s, t) - self.correlation(s, z) * self.correlation(t, z) * spreads
    }

    /// The correlation of samples `s` and `t` given `z`; 0 if `z` accounts for all of either.
    pub fn partial(&self, s: usize, t: usize, z: usize) -> f64 {
        let (first, second) = (self.correlation(s, z), self.correlation(t, z));
        let left = (1.0 - first * first) * (1.0 - second * second);
        if left <= NEGLIGIBLE {
            0.0
        } else {
            ((self.correlation(s, t) - first * second) / left.sqrt()).clamp(-1.0, 1.0)
        }
    }
}
