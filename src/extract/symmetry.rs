//! Ties among the loadings of a small image, which exact arithmetic would keep from step to step.
//!
//! At a symmetric saddle, rounding would otherwise pick one of two mirror-image solutions, and the
//! order of the rows would decide which.

/// Each set of tied loadings as a unit vector of (position, entry). The default imposes nothing.
#[derive(Default)]
pub struct Symmetry(Option<Vec<Vec<(usize, f64)>>>);

impl Symmetry {
    /// The ties of a single factor, given as √weight · loading.
    pub fn of(factors: &[Vec<f64>], weights: &[f64]) -> Self {
        let [factor] = factors else { return Self::default() };
        let size = |at: usize| factor[at].abs() / weights[at].sqrt();
        let slack = 1e-11 * (0..factor.len()).map(size).fold(0.0, f64::max);
        let mut order: Vec<usize> = (0..factor.len()).filter(|&at| size(at) > slack).collect();
        order.sort_by(|&a, &b| size(a).total_cmp(&size(b)));
        let unit = |tied: &[usize]| {
            let total: f64 = tied.iter().map(|&at| weights[at]).sum();
            tied.iter().map(|&at| (at, (weights[at] / total).sqrt().copysign(factor[at]))).collect()
        };
        Self(Some(order.chunk_by(|&a, &b| size(b) - size(a) <= slack).map(unit).collect()))
    }

    /// Projects `vector` on those with the same ties and zeros.
    pub fn impose(&self, vector: &mut [f64]) {
        let Some(units) = &self.0 else { return };
        let original = vector.to_vec();
        vector.fill(0.0);
        for unit in units {
            let along: f64 = unit.iter().map(|&(at, entry)| entry * original[at]).sum();
            unit.iter().for_each(|&(at, entry)| vector[at] = along * entry);
        }
    }
}
