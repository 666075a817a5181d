//! A model as paths A, covariances S and intercepts a among all variables (McArdle and McDonald, 1984).
//!
//! With B = (I − A)⁻¹ the variables have covariance C = B·S·Bᵀ and mean B·a. Only *sources*, the few
//! variables that point at others, have a column of B that is not a unit vector. So every derivative
//! of C is u·vᵀ + v·uᵀ for two columns of a short *basis*: unit vectors, then the sources' columns of B and C.

use crate::linalg::{add_scaled, dot, product};
use faer::linalg::solvers::DenseSolveCore;
use faer::{Mat, MatRef};

#[derive(Clone, Copy, PartialEq, Debug)]
pub enum Kind {
    /// A path from a factor (`column`) to its indicator (`row`).
    Loading,
    Regression,
    Covariance,
    Intercept,
    /// Number `column` of the ordinal variable `row`.
    Threshold,
    /// One over the standard deviation of the normal variable behind an ordinal one.
    Scale,
}

/// Pairs of a free parameter and its coefficient. A parameter may appear more than once.
pub type Terms = Vec<(usize, f64)>;

/// One entry of the model, with the value `fixed` plus its terms.
pub struct Cell {
    pub kind: Kind,
    pub row: usize,
    pub column: usize,
    pub fixed: f64,
    pub terms: Terms,
}

impl Cell {
    pub fn is_path(&self) -> bool {
        matches!(self.kind, Kind::Loading | Kind::Regression)
    }

    pub fn is_variance(&self) -> bool {
        self.kind == Kind::Covariance && self.row == self.column
    }

    pub fn add_terms(&self, factor: f64, to: &mut Terms) {
        to.extend(scaled(&self.terms, factor));
    }
}

pub struct Model {
    /// For each observed variable; 0 if it is continuous. Latent variables are numbered after them.
    pub thresholds: Vec<usize>,
    pub variables: usize,
    pub free: usize,
    pub means: bool,
    /// Whether ordinal variables take their scale from its cell, and derive their residual variance.
    pub delta: bool,
    pub groups: Vec<Vec<Cell>>,
    sources: Vec<usize>,
    /// Each variable's column of B within the basis.
    places: Vec<usize>,
}

/// A cell's effect: `weight`·(u·vᵀ + v·uᵀ) on the covariances and `shift`·u on the means.
#[derive(Clone, Copy)]
pub struct Direction {
    pub u: usize,
    pub v: usize,
    pub weight: f64,
    pub shift: f64,
}

/// One group's moments at given parameters.
pub struct Implied<'a> {
    pub model: &'a Model,
    pub cells: &'a [Cell],
    pub values: Vec<f64>,
    pub covariance: Mat<f64>,
    pub mean: Vec<f64>,
    /// The dense columns of the basis.
    dense: Mat<f64>,
}

impl Model {
    pub fn new(thresholds: Vec<usize>, variables: usize, means: bool, delta: bool, groups: Vec<Vec<Cell>>) -> Self {
        let (observed, cells) = (thresholds.len(), || groups.iter().flatten());
        let mut is_source: Vec<bool> = (0..variables).map(|at| at >= observed).collect();
        cells().filter(|cell| cell.is_path()).for_each(|cell| is_source[cell.column] = true);
        let sources: Vec<usize> = (0..variables).filter(|&at| is_source[at]).collect();
        let mut places: Vec<usize> = (0..variables).collect();
        sources.iter().enumerate().for_each(|(rank, &source)| places[source] = observed + rank);
        let free = cells().flat_map(|cell| &cell.terms).map(|term| term.0 + 1).max().unwrap_or(0);
        Self { thresholds, variables, free, means, delta, groups, sources, places }
    }

    pub fn observed(&self) -> usize {
        self.thresholds.len()
    }

    pub fn is_ordinal(&self, variable: usize) -> bool {
        self.thresholds.get(variable).is_some_and(|&count| count > 0)
    }

    pub fn implied(&self, group: usize, free: &[f64]) -> Implied<'_> {
        let (cells, m, k, sources) = (&self.groups[group], self.variables, self.sources.len(), &self.sources);
        let value = |cell: &Cell| cell.terms.iter().fold(cell.fixed, |sum, &(at, factor)| sum + factor * free[at]);
        let values: Vec<f64> = cells.iter().map(value).collect();
        let (mut paths, mut covariance, mut mean) = (Mat::<f64>::zeros(m, k), Mat::<f64>::zeros(m, m), vec![0.0; m]);
        for (cell, &value) in cells.iter().zip(&values) {
            match cell.kind {
                Kind::Loading | Kind::Regression => {
                    paths[(cell.row, self.places[cell.column] - self.observed())] += value
                }
                Kind::Covariance => {
                    (covariance[(cell.row, cell.column)], covariance[(cell.column, cell.row)]) = (value, value)
                }
                Kind::Intercept => mean[cell.row] = value,
                Kind::Threshold | Kind::Scale => {}
            }
        }
        // B is the identity plus these total effects in the sources' columns.
        let chained = sources.iter().any(|&row| (0..k).any(|at| paths[(row, at)] != 0.0));
        let among = || Mat::from_fn(k, k, |i, j| f64::from(i == j) - paths[(sources[i], j)]).partial_piv_lu().inverse();
        let effects = if chained { product(paths.as_ref(), among().as_ref()) } else { paths };
        let half = Mat::from_fn(k, k, |i, j| 0.5 * covariance[(sources[i], sources[j])]);
        let carried = product(effects.as_ref(), half.as_ref());
        let carried = Mat::from_fn(m, k, |i, j| carried[(i, j)] + covariance[(i, sources[j])]);
        let shared = product(effects.as_ref(), carried.transpose());
        covariance += &shared;
        covariance += shared.transpose();
        let own: Vec<f64> = sources.iter().map(|&source| mean[source]).collect();
        own.iter().enumerate().for_each(|(at, &own)| add_scaled(&mut mean, own, effects.col_as_slice(at)));
        let entry = |i, j: usize| match j.checked_sub(k) {
            None => effects[(i, j)] + f64::from(i == sources[j]),
            Some(j) => covariance[(i, sources[j])],
        };
        let dense = Mat::from_fn(m, 2 * k, entry);
        let mut implied = Implied { model: self, cells, values, covariance, mean, dense };
        implied.derive_scales();
        implied
    }
}

impl Implied<'_> {
    /// An ordinal variable's scale and residual variance fix each other.
    fn derive_scales(&mut self) {
        let mut added = vec![0.0; self.model.observed()];
        for (cell, value) in self.cells.iter().zip(&mut self.values).filter(|(cell, _)| cell.kind == Kind::Scale) {
            let variance = &mut self.covariance[(cell.row, cell.row)];
            if self.model.delta {
                added[cell.row] = value.powi(-2) - std::mem::replace(variance, value.powi(-2));
            } else {
                *value = variance.sqrt().recip();
            }
        }
        for (cell, value) in self.cells.iter().zip(&mut self.values).filter(|(cell, _)| cell.is_variance()) {
            *value += added.get(cell.row).unwrap_or(&0.0);
        }
    }

    pub fn direction(&self, cell: &Cell) -> Direction {
        let (u, other) = (self.model.places[cell.row], || self.model.places[cell.column]);
        let (v, weight, shift) = match cell.kind {
            Kind::Loading | Kind::Regression => (other() + self.model.sources.len(), 1.0, self.mean[cell.column]),
            Kind::Covariance => (other(), if cell.is_variance() { 0.5 } else { 1.0 }, 0.0),
            Kind::Intercept => (u, 0.0, 1.0),
            Kind::Threshold | Kind::Scale => (u, 0.0, 0.0),
        };
        Direction { u, v, weight, shift }
    }

    pub fn free_cells(&self) -> impl Iterator<Item = (&Cell, Direction)> {
        self.cells.iter().filter(|cell| !cell.terms.is_empty()).map(|cell| (cell, self.direction(cell)))
    }

    pub fn basis_size(&self) -> usize {
        self.model.observed() + self.dense.ncols()
    }

    /// The basis column's entry for any variable.
    pub fn basis(&self, variable: usize, column: usize) -> f64 {
        column.checked_sub(self.model.observed()).map_or(f64::from(variable == column), |at| self.dense[(variable, at)])
    }

    /// The products of a vector over the observed variables with each basis column.
    pub fn lift(&self, vector: &[f64]) -> Vec<f64> {
        let dense = (0..self.dense.ncols()).map(|at| dot(&self.dense.col_as_slice(at)[..vector.len()], vector));
        vector.iter().copied().chain(dense).collect()
    }

    /// The same on both sides of a symmetric matrix.
    pub fn project(&self, matrix: MatRef<f64>) -> Mat<f64> {
        let (p, dense) = (matrix.nrows(), self.dense.subrows(0, matrix.nrows()));
        let (side, mut out) = (product(matrix, dense), Mat::zeros(self.basis_size(), self.basis_size()));
        out.get_mut(..p, ..p).copy_from(matrix);
        out.get_mut(..p, p..).copy_from(&side);
        out.get_mut(p.., ..p).copy_from(side.transpose());
        out.get_mut(p.., p..).copy_from(product(dense.transpose(), side.as_ref()));
        out
    }

    /// The derivatives of every variable's variance, and of every cell's value.
    pub fn slopes(&self) -> [Vec<Terms>; 2] {
        let mut variances = vec![Terms::new(); self.model.variables];
        for (cell, Direction { u, v, weight, .. }) in self.free_cells() {
            for (at, terms) in variances.iter_mut().enumerate() {
                let slope = 2.0 * weight * self.basis(at, u) * self.basis(at, v);
                if slope != 0.0 {
                    cell.add_terms(slope, terms);
                }
            }
        }
        let mut cells: Vec<Terms> = self.cells.iter().map(|cell| cell.terms.clone()).collect();
        let mut added = vec![Terms::new(); self.model.variables];
        for (at, (cell, &scale)) in self.cells.iter().zip(&self.values).enumerate() {
            if cell.kind == Kind::Scale && self.model.delta {
                added[cell.row] = scaled(&std::mem::take(&mut variances[cell.row]), -1.0).collect();
                cell.add_terms(-2.0 * scale.powi(-3), &mut variances[cell.row]);
                added[cell.row].extend(&variances[cell.row]);
            } else if cell.kind == Kind::Scale {
                cells[at] = scaled(&variances[cell.row], -0.5 * scale.powi(3)).collect();
            }
        }
        for (cell, terms) in self.cells.iter().zip(&mut cells).filter(|(cell, _)| cell.is_variance()) {
            terms.extend(&added[cell.row]);
        }
        [variances, cells]
    }
}

pub fn scaled(terms: &[(usize, f64)], factor: f64) -> impl Iterator<Item = (usize, f64)> {
    terms.iter().map(move |&(at, coefficient)| (at, factor * coefficient))
}
