//! The image without its diagonal, in coordinates where patterns weigh alike.
//!
//! With S the image of the patterns and w their weights, a loading l is held as y = √w·l. The
//! full image with diagonal h then acts as B + diag h, where B = √w·S·√w − diag S.

use super::Problem;
use crate::linalg::{Columns, combine, times};
use crate::runtime::Work;

/// Up to this size a full eigendecomposition is quicker and safer than iterating.
const SMALL: usize = 12;

pub struct Reduced<'a> {
    pub problem: &'a Problem<'a>,
    roots: Vec<f64>,
    /// B itself, when it is small.
    pub matrix: Option<Columns>,
}

impl<'a> Reduced<'a> {
    pub fn new(problem: &'a Problem<'a>, rank: usize, work: &Work) -> Self {
        let roots = problem.weights.iter().map(|weight| weight.sqrt()).collect();
        let mut reduced = Self { problem, roots, matrix: None };
        let size = reduced.size();
        if size <= SMALL.max(5 * (rank + 1)) {
            let identity: Columns = (0..size).map(|one| (0..size).map(|at| f64::from(at == one)).collect()).collect();
            reduced.matrix = Some(reduced.multiply(&identity, work));
        }
        reduced
    }

    pub fn size(&self) -> usize {
        self.roots.len()
    }

    pub fn multiply(&self, columns: &[Vec<f64>], work: &Work) -> Columns {
        work.checkpoint();
        if let Some(matrix) = &self.matrix {
            return columns.iter().map(|column| combine(matrix, column)).collect();
        }
        let weighted: Columns = columns.iter().map(|column| times(column, &self.roots)).collect();
        let mut products = self.problem.operator.multiply(&weighted, work);
        for (product, column) in products.iter_mut().zip(columns) {
            for (((value, root), own), y) in product.iter_mut().zip(&self.roots).zip(self.problem.copies).zip(column) {
                *value = *value * root - own * y;
            }
        }
        products
    }
}
