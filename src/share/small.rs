//! Cholesky factors of the tiny systems that each row or item solves.

pub type Square<const N: usize> = [[f64; N]; N];

/// The positions (row, column) of a lower triangle, row by row.
pub fn lower(size: usize) -> impl Iterator<Item = (usize, usize)> + Clone {
    (0..size).flat_map(|row| (0..=row).map(move |column| (row, column)))
}

/// L with L·Lᵀ = A. Its diagonal holds reciprocals, which are 0 for a direction that A lacks.
#[derive(Clone, Copy)]
pub struct Cholesky<const N: usize>(pub Square<N>);

impl<const N: usize> Cholesky<N> {
    /// Reads only the lower triangle.
    #[inline]
    pub fn of(entry: impl Fn(usize, usize) -> f64) -> Self {
        let mut factor = [[0.0; N]; N];
        for row in 0..N {
            for column in 0..row + 1 {
                let given = entry(row, column);
                let rest = given - (0..column).map(|at| factor[row][at] * factor[column][at]).sum::<f64>();
                factor[row][column] = match column == row {
                    true if rest > 1e-13 * given => rest.sqrt().recip(),
                    true => 0.0,
                    false => rest * factor[column][column],
                };
            }
        }
        Self(factor)
    }

    /// L⁻¹b
    #[inline]
    pub fn forward(&self, mut b: [f64; N]) -> [f64; N] {
        for row in 0..N {
            b[row] = (b[row] - (0..row).map(|at| self.0[row][at] * b[at]).sum::<f64>()) * self.0[row][row];
        }
        b
    }

    /// L⁻ᵀy for the system of the first `size` unknowns; the others are 0.
    #[inline]
    pub fn backward(&self, y: [f64; N], size: usize) -> [f64; N] {
        let mut x = [0.0; N];
        for row in (0..size).rev() {
            x[row] = (y[row] - (row + 1..size).map(|at| self.0[at][row] * x[at]).sum::<f64>()) * self.0[row][row];
        }
        x
    }

    #[inline]
    pub fn solve(&self, b: [f64; N]) -> [f64; N] {
        self.backward(self.forward(b), N)
    }

    #[inline]
    pub fn inverse(&self) -> Square<N> {
        let mut columns = [[0.0; N]; N];
        for (one, column) in columns.iter_mut().enumerate() {
            column[one] = 1.0;
            *column = self.forward(*column);
        }
        columns.map(|first| columns.map(|second| (0..N).map(|at| first[at] * second[at]).sum()))
    }
}
