//! The algebraically largest eigenpairs of an image that may be indefinite.

use super::reduced::Reduced;
use super::{Loadings, TIE};
use crate::linalg::{Columns, Eigen, add_scaled, combine, dot, norm, orthonormalize, scale, symmetric_eigen};
use crate::random::Random;
use crate::runtime::Work;

/// Error allowed in an eigenvector that only starts minres.
pub const LOOSE: f64 = 2e-3;
/// The spare vector needs a few steps to find a tied eigenvalue, however good the others' start was.
const LEAST_STEPS: usize = 3;
const MOST_STEPS: usize = 1000;

/// The `rank` leading eigenvectors of B + diag `diagonal`, each times the root of its eigenvalue.
pub fn leading(reduced: &Reduced, diagonal: &[f64], rank: usize, accuracy: f64, work: &Work) -> Loadings {
    leading_with_products(reduced, diagonal, rank, accuracy, work).0
}

/// Also B times those loadings, which the iteration knows without a further product.
pub fn leading_with_products(
    reduced: &Reduced,
    diagonal: &[f64],
    rank: usize,
    accuracy: f64,
    work: &Work,
) -> (Loadings, Columns) {
    let (eigen, mut products, converged) = match &reduced.matrix {
        Some(matrix) => {
            let entry = |row: usize, column: usize| matrix[row][column] + f64::from(row == column) * diagonal[row];
            (symmetric_eigen(matrix.len(), entry), Vec::new(), true)
        }
        None => iterate(reduced, diagonal, rank, accuracy, work),
    };
    let Eigen { values, vectors: mut columns } = eigen;
    // So far these are the residuals.
    products.resize(rank, vec![0.0; reduced.size()]);
    // An eigenvalue that is 0 but for rounding must not give loadings of its root's size.
    let floor = 1e-13 * crate::linalg::largest_magnitude(&values).max(crate::linalg::largest_magnitude(diagonal));
    columns.resize(rank, vec![0.0; reduced.size()]);
    for ((column, product), &value) in columns.iter_mut().zip(&mut products).zip(&values) {
        let root = if value > floor { value.sqrt() } else { 0.0 };
        for ((product, x), own) in product.iter_mut().zip(&*column).zip(diagonal) {
            *product = root * (*product + (value - own) * x);
        }
        scale(column, root);
    }
    let slack = TIE * values[0].abs();
    let tied = values.get(rank).is_some_and(|&next| next > slack.max(floor) && values[rank - 1] - next <= slack);
    (Loadings { columns, tied, converged }, products)
}

/// Locally optimal block iteration (Knyazev, 2001). One vector more than the rank reveals a tie.
///
/// Gives the eigenpairs, their residuals, and whether they converged.
fn iterate(reduced: &Reduced, diagonal: &[f64], rank: usize, accuracy: f64, work: &Work) -> (Eigen, Columns, bool) {
    let block = rank + 1;
    let mut random = Random::new(0);
    // Most images have a leading vector near the constant one; the noise reaches every other.
    let mut start =
        |shift: f64| reduced.problem.weights.iter().map(|w| (random.uniform() + shift) * w.sqrt()).collect();
    let mut fresh: Columns = (0..block).map(|at| start(if at == 0 { 0.0 } else { -0.5 })).collect();
    let mut space = Subspace::default();
    let mut previous: Columns = Vec::new();
    for steps_left in (0..MOST_STEPS).rev() {
        let grew = space.extend(fresh, reduced, diagonal, work);
        let ritz = symmetric_eigen(space.basis.len(), |row, column| space.projected[row][column]);
        let vectors: Columns = ritz.vectors[..block].iter().map(|weights| combine(&space.basis, weights)).collect();
        fresh = ritz.vectors[..block].iter().map(|weights| combine(&space.products, weights)).collect();
        for ((residual, vector), value) in fresh.iter_mut().zip(&vectors).zip(&ritz.values) {
            add_scaled(residual, -value, vector);
        }
        let errors: Vec<f64> = fresh.iter().map(|residual| norm(residual)).collect();
        let converged = !grew || MOST_STEPS - steps_left >= LEAST_STEPS && is_settled(&ritz.values, &errors, accuracy);
        if converged || steps_left == 0 {
            return (Eigen { values: ritz.values, vectors }, fresh, converged);
        }
        let mut best = ritz.vectors[..block].to_vec();
        if space.basis.len() >= 3 * block {
            for mut direction in previous {
                direction.resize(space.basis.len(), 0.0);
                best.extend(orthonormalize(direction, &best));
            }
            space.restrict(&best);
            best = (0..block).map(|one| (0..block).map(|at| f64::from(at == one)).collect()).collect();
        }
        previous = best;
    }
    unreachable!("the last step returns")
}

fn is_settled(values: &[f64], errors: &[f64], accuracy: f64) -> bool {
    let rank = errors.len() - 1;
    let size = crate::linalg::largest_magnitude(values);
    let gap = values[rank - 1] - values[rank];
    let wanted = errors[..rank].iter().all(|&error| error <= (accuracy * gap).max(1e-13 * size));
    // The spare vector need only show whether its eigenvalue could reach the last wanted one.
    wanted && errors[rank] <= (0.5 * gap).max(1e-8 * size)
}

#[derive(Default)]
struct Subspace {
    basis: Columns,
    products: Columns,
    /// The lower triangle of basisᵀ · products.
    projected: Columns,
}

impl Subspace {
    fn extend(&mut self, directions: Columns, reduced: &Reduced, diagonal: &[f64], work: &Work) -> bool {
        let known = self.basis.len();
        for direction in directions {
            self.basis.extend(orthonormalize(direction, &self.basis));
        }
        if self.basis.len() == known {
            return false;
        }
        for (at, mut product) in (known..).zip(reduced.multiply(&self.basis[known..], work)) {
            product.iter_mut().zip(diagonal).zip(&self.basis[at]).for_each(|((value, own), x)| *value += own * x);
            self.projected.push(self.basis[..=at].iter().map(|unit| dot(unit, &product)).collect());
            self.products.push(product);
        }
        true
    }

    /// Keeps the span of the orthonormal combinations `kept`.
    fn restrict(&mut self, kept: &[Vec<f64>]) {
        let size = self.basis.len();
        let entry = |row: usize, column: usize| self.projected[row.max(column)][row.min(column)];
        let full: Columns = (0..size).map(|row| (0..size).map(|column| entry(row, column)).collect()).collect();
        let lower_row = |row: usize| {
            let mapped = combine(&full, &kept[row]);
            kept[..=row].iter().map(|other| dot(other, &mapped)).collect()
        };
        self.projected = (0..kept.len()).map(lower_row).collect();
        for columns in [&mut self.basis, &mut self.products] {
            *columns = kept.iter().map(|weights| combine(columns, weights)).collect();
        }
    }
}
