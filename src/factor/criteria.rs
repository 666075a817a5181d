//! Rotation criteria, all minimised. Browne (2001) reviews them.

use faer::Mat;

pub enum Criterion {
    /// Quartimax at 0 and varimax at 1.
    Orthomax(f64),
    /// Quartimin at 0.
    Oblimin(f64),
    /// With its ε.
    Geomin(f64),
    /// Quartimin on all but the first factor (Jennrich and Bentler, 2011).
    Bifactor,
    Oblimax,
    /// NaN marks a free cell.
    Target(Mat<f64>),
}

impl Criterion {
    /// The value at `loadings`, and its gradient.
    pub fn at(&self, loadings: &Mat<f64>) -> (f64, Mat<f64>) {
        let (p, k) = loadings.shape();
        let square = |i: usize, j: usize| loadings[(i, j)] * loadings[(i, j)];
        let row_sums = |first: usize| (0..p).map(|i| (first..k).map(|j| square(i, j)).sum()).collect::<Vec<f64>>();
        let column_means = || (0..k).map(|j| loadings.col(j).squared_norm_l2() / p as f64).collect::<Vec<_>>();
        // A quartic form is a quarter of its gradient times the loadings (Euler).
        let quartic = |gradient: Mat<f64>| (inner(&gradient, loadings) / 4.0, gradient);
        match self {
            Self::Orthomax(gamma) => {
                let means = column_means();
                quartic(Mat::from_fn(p, k, |i, j| loadings[(i, j)] * (gamma * means[j] - square(i, j))))
            }
            Self::Oblimin(gamma) => {
                let (sums, means) = (row_sums(0), column_means());
                let all: f64 = means.iter().sum();
                quartic(Mat::from_fn(p, k, |i, j| {
                    loadings[(i, j)] * (sums[i] - square(i, j) - gamma * (all - means[j]))
                }))
            }
            Self::Bifactor => {
                let sums = row_sums(1);
                quartic(Mat::from_fn(p, k, |i, j| 4.0 * f64::from(j > 0) * loadings[(i, j)] * (sums[i] - square(i, j))))
            }
            Self::Geomin(epsilon) => {
                let mean = |i: usize| (0..k).map(|j| square(i, j) + epsilon).product::<f64>().powf(1.0 / k as f64);
                let means: Vec<f64> = (0..p).map(mean).collect();
                let slope =
                    |i: usize, j: usize| 2.0 / k as f64 * means[i] * loadings[(i, j)] / (square(i, j) + epsilon);
                (means.iter().sum(), Mat::from_fn(p, k, slope))
            }
            Self::Oblimax => {
                let squares = Mat::from_fn(p, k, square);
                let (second, fourth) = (squares.sum(), inner(&squares, &squares));
                let slope = |i: usize, j: usize| 4.0 * loadings[(i, j)] * (second.recip() - square(i, j) / fourth);
                (2.0 * second.ln() - fourth.ln(), Mat::from_fn(p, k, slope))
            }
            Self::Target(target) => {
                let miss =
                    |i: usize, j: usize| if target[(i, j)].is_nan() { 0.0 } else { loadings[(i, j)] - target[(i, j)] };
                let gradient = Mat::from_fn(p, k, |i, j| 2.0 * miss(i, j));
                (inner(&gradient, &gradient) / 4.0, gradient)
            }
        }
    }
}

pub(super) fn inner(x: &Mat<f64>, y: &Mat<f64>) -> f64 {
    (0..x.ncols()).map(|j| crate::linalg::dot(x.col_as_slice(j), y.col_as_slice(j))).sum()
}
