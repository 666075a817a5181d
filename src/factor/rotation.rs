//! Rotation by gradient projection (Jennrich, 2001 and 2002), with Barzilai and Borwein's step.

use super::criteria::{Criterion, inner};
use crate::association::normal::quantile;
use crate::linalg::{Columns, dot, norm, orthonormalize, product};
use crate::random::Random;
use crate::runtime::Work;
use faer::Mat;
use faer::linalg::solvers::DenseSolveCore;

const MOST_STEPS: usize = 10_000;
/// Starts are only ranked, so they stop at the first gradient size; the best goes on to the second.
const TOLERANCES: [f64; 2] = [1e-4, 1e-9];
/// A step need only improve on the worst of this many before it (Grippo, Lampariello and Lucidi, 1986).
const MEMORY: usize = 8;

pub struct Rotation<'a> {
    pub unrotated: &'a Mat<f64>,
    pub criterion: &'a Criterion,
    pub oblique: bool,
}

pub struct Rotated {
    /// T has unit columns. The loadings are A·T⁻ᵀ, and the factors correlate as TᵀT.
    pub axes: Mat<f64>,
    pub value: f64,
    pub converged: bool,
    pub starts_at_best: usize,
}

struct Point {
    axes: Mat<f64>,
    value: f64,
    /// The gradient in T, projected on the directions that keep its constraint.
    slope: Mat<f64>,
}

impl Rotation<'_> {
    /// The best of the unrotated start and `starts − 1` random ones.
    pub fn best(&self, starts: usize, seed: u64, work: &Work) -> Rotated {
        let k = self.unrotated.ncols();
        let ends = work.map(0..starts.max(1), |start| {
            let mut random = Random::new(crate::random::hash([seed, start as u64]));
            let entry = |i, j| if start == 0 { f64::from(i == j) } else { quantile(random.uniform().max(1e-12)) };
            self.descend(self.point(orthonormal(&Mat::from_fn(k, k, entry))), TOLERANCES[0], work)
        });
        let values: Vec<f64> = ends.iter().map(|(end, _)| end.value).collect();
        // A start that did not converge is mostly one whose factors are collapsing on each other.
        let best = ends.into_iter().min_by(|a, b| b.1.cmp(&a.1).then(a.0.value.total_cmp(&b.0.value)));
        let (Point { axes, value, .. }, converged) =
            self.descend(best.expect("there is a start").0, TOLERANCES[1], work);
        let starts_at_best =
            values.iter().filter(|&&other| (other - value).abs() <= 1e-5 * (1.0 + value.abs())).count();
        Rotated { axes, value, converged, starts_at_best }
    }

    fn point(&self, axes: Mat<f64>) -> Point {
        let k = axes.ncols();
        if !self.oblique {
            let (value, gradient) = self.criterion.at(&product(self.unrotated.as_ref(), axes.as_ref()));
            let turn = product(axes.transpose(), product(self.unrotated.transpose(), gradient.as_ref()).as_ref());
            let skew = Mat::from_fn(k, k, |i, j| 0.5 * (turn[(i, j)] - turn[(j, i)]));
            return Point { slope: product(axes.as_ref(), skew.as_ref()), axes, value };
        }
        let inverse = axes.partial_piv_lu().inverse();
        let loadings = product(self.unrotated.as_ref(), inverse.transpose());
        let (value, gradient) = self.criterion.at(&loadings);
        let rising = product(inverse.transpose(), product(gradient.transpose(), loadings.as_ref()).as_ref());
        let along: Vec<f64> = (0..k).map(|j| dot(axes.col_as_slice(j), rising.col_as_slice(j))).collect();
        Point { slope: Mat::from_fn(k, k, |i, j| axes[(i, j)] * along[j] - rising[(i, j)]), axes, value }
    }

    fn moved(&self, from: &Point, step: f64) -> Point {
        let k = from.axes.ncols();
        let free = Mat::from_fn(k, k, |i, j| from.axes[(i, j)] - step * from.slope[(i, j)]);
        if !self.oblique {
            return self.point(orthonormal(&free));
        }
        let lengths: Vec<f64> = (0..k).map(|j| norm(free.col_as_slice(j))).collect();
        self.point(Mat::from_fn(k, k, |i, j| free[(i, j)] / lengths[j]))
    }

    fn descend(&self, mut point: Point, tolerance: f64, work: &Work) -> (Point, bool) {
        let (mut recent, mut step) = ([point.value; MEMORY], 1.0_f64);
        for count in 0..MOST_STEPS {
            work.checkpoint();
            let squares = inner(&point.slope, &point.slope);
            if squares.sqrt() <= tolerance * (1.0 + point.value.abs()) {
                return (point, true);
            }
            let worst = recent.into_iter().fold(f64::NEG_INFINITY, f64::max);
            let halvings = std::iter::successors(Some(step.min(0.5 / squares.sqrt())), |step| Some(step / 2.0));
            let mut trials = halvings.take(40).map(|step| (self.moved(&point, step), step));
            let lower = |(next, step): &(Point, f64)| next.value <= worst + 1e-14 * worst.abs() - 1e-4 * step * squares;
            let Some((next, taken)) = trials.find(lower) else { break };
            let (shift, change) = (&next.axes - &point.axes, &next.slope - &point.slope);
            let curvature = inner(&shift, &change);
            step = if curvature > 0.0 { curvature / inner(&change, &change) } else { 2.0 * taken };
            recent[count % MEMORY] = next.value;
            point = next;
        }
        (point, false)
    }
}

fn orthonormal(matrix: &Mat<f64>) -> Mat<f64> {
    let mut basis: Columns = Vec::new();
    for column in 0..matrix.ncols() {
        let unit = orthonormalize(matrix.col_as_slice(column).to_vec(), &basis);
        basis.push(unit.unwrap_or_else(|| vec![f64::NAN; matrix.nrows()]));
    }
    Mat::from_fn(matrix.nrows(), matrix.ncols(), |i, j| basis[j][i])
}
