//! Vector operations, and symmetric inverses and eigenproblems.

use crate::runtime::simd::{LANES, total, vectorized};
use faer::linalg::matmul::matmul;
use faer::linalg::solvers::DenseSolveCore;
use faer::{Accum, Mat, MatMut, MatRef, Par};

/// A thin matrix as a list of its columns.
pub type Columns = Vec<Vec<f64>>;

vectorized! {
    pub fn dot(x: &[f64], y: &[f64]) -> f64 {
        let ((xs, x_rest), (ys, y_rest)) = (x.as_chunks::<{ 2 * LANES }>(), y.as_chunks::<{ 2 * LANES }>());
        let mut sums = [0.0; 2 * LANES];
        for (x, y) in xs.iter().zip(ys) {
            for lane in 0..2 * LANES {
                sums[lane] += x[lane] * y[lane];
            }
        }
        let rest: f64 = x_rest.iter().zip(y_rest).map(|(x, y)| x * y).sum();
        total(std::array::from_fn(|lane| sums[lane] + sums[lane + LANES])) + rest
    }
}

vectorized! {
    /// `target += factor · x`
    pub fn add_scaled(target: &mut [f64], factor: f64, x: &[f64]) {
        for (target, x) in target.iter_mut().zip(x) {
            *target += factor * x;
        }
    }
}

pub fn norm(x: &[f64]) -> f64 {
    dot(x, x).sqrt()
}

pub fn scale(x: &mut [f64], factor: f64) {
    x.iter_mut().for_each(|value| *value *= factor);
}

pub fn times(x: &[f64], y: &[f64]) -> Vec<f64> {
    x.iter().zip(y).map(|(x, y)| x * y).collect()
}

pub fn largest_magnitude(x: &[f64]) -> f64 {
    x.iter().fold(0.0, |largest, value| value.abs().max(largest))
}

/// Σ `coefficients[j]` · `columns[j]`
pub fn combine(columns: &[Vec<f64>], coefficients: &[f64]) -> Vec<f64> {
    let mut sum = vec![0.0; columns[0].len()];
    for (column, &coefficient) in columns.iter().zip(coefficients) {
        add_scaled(&mut sum, coefficient, column);
    }
    sum
}

/// Makes `x` a unit vector orthogonal to the orthonormal `basis`; `None` if it lies in their span.
pub fn orthonormalize(mut x: Vec<f64>, basis: &[Vec<f64>]) -> Option<Vec<f64>> {
    let original = norm(&x);
    let mut length = original;
    // A second pass is needed only where the first cancelled most of the vector.
    for _ in 0..2 {
        for unit in basis {
            let overlap = dot(unit, &x);
            add_scaled(&mut x, -overlap, unit);
        }
        let before = std::mem::replace(&mut length, norm(&x));
        if length > 0.5 * before {
            break;
        }
    }
    (length > 1e-10 * original).then(|| {
        scale(&mut x, 1.0 / length);
        x
    })
}

pub fn product(left: MatRef<f64>, right: MatRef<f64>) -> Mat<f64> {
    let mut out = Mat::zeros(left.nrows(), right.ncols());
    matmul(&mut out, Accum::Replace, left, right, 1.0, Par::Seq);
    out
}

/// Eigenvalues, algebraically largest first, with their unit vectors.
pub struct Eigen {
    pub values: Vec<f64>,
    pub vectors: Columns,
}

/// Decomposes the finite symmetric matrix whose lower triangle is `entry(row, column)`.
pub fn symmetric_eigen(size: usize, entry: impl Fn(usize, usize) -> f64) -> Eigen {
    if size == 1 {
        return Eigen { values: vec![entry(0, 0)], vectors: vec![vec![1.0]] };
    }
    let matrix = Mat::from_fn(size, size, |row, column| entry(row.max(column), row.min(column)));
    let solved = matrix.self_adjoint_eigen(faer::Side::Lower).expect("a finite symmetric matrix decomposes");
    Eigen {
        values: (0..size).rev().map(|at| solved.S()[at]).collect(),
        vectors: (0..size).rev().map(|at| solved.U().col(at).iter().copied().collect()).collect(),
    }
}

vectorized! {
    /// Gauss and Jordan's elimination, which beats a blocked method on small matrices.
    fn sweep(matrix: &mut [f64], size: usize) -> Option<f64> {
        let (mut pivot_row, mut log_determinant, mut determinant) = ([0.0; SMALL], 0.0, 1.0_f64);
        for k in 0..size {
            let pivot = matrix[k * size + k];
            if pivot <= 0.0 || !pivot.is_finite() {
                return None;
            }
            determinant *= pivot;
            if !(1e-100..1e100).contains(&determinant) {
                log_determinant += std::mem::replace(&mut determinant, 1.0).ln();
            }
            let (pivot_row, inverse) = (&mut pivot_row[..size], pivot.recip());
            pivot_row.iter_mut().zip(&matrix[k * size..]).for_each(|(scaled, value)| *scaled = value * inverse);
            for row in matrix.chunks_exact_mut(size) {
                let factor = row[k];
                row.iter_mut().zip(&*pivot_row).for_each(|(value, scaled)| *value -= factor * scaled);
                row[k] = -factor * inverse;
            }
            matrix[k * size..][..size].copy_from_slice(pivot_row);
            matrix[k * size + k] = inverse;
        }
        Some(log_determinant + determinant.ln())
    }
}

const SMALL: usize = 48;

/// Inverts a symmetric matrix in place and gives its log determinant; `None` unless it is positive definite.
pub fn invert_definite(matrix: &mut [f64], size: usize) -> Option<f64> {
    if size <= SMALL {
        return sweep(matrix, size);
    }
    let factor = MatRef::from_column_major_slice(matrix, size, size).llt(faer::Side::Lower).ok()?;
    MatMut::from_column_major_slice_mut(matrix, size, size).copy_from(factor.inverse());
    Some(2.0 * (0..size).map(|at| factor.L()[(at, at)].ln()).sum::<f64>())
}

/// [`invert_definite`] on a copy.
pub fn inverted(matrix: MatRef<f64>) -> Option<(Mat<f64>, f64)> {
    let size = matrix.nrows();
    let mut cells = vec![0.0; size * size];
    MatMut::from_column_major_slice_mut(&mut cells, size, size).copy_from(matrix);
    let log_determinant = invert_definite(&mut cells, size)?;
    Some((MatRef::from_column_major_slice(&cells, size, size).to_owned(), log_determinant))
}
