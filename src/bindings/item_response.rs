//! Item response models.

use super::arrays::{Matrix, Vector, owned, rows};
use super::runner::Runner;
use crate::item_response::conditional::{Booklet, expected_right};
use crate::item_response::items::Kind;
use crate::item_response::marginal::{Evaluation, Grid, Item, Marginal, Prior, Regression, Scratch, Term};
use crate::item_response::patterns::Patterns;
use crate::item_response::weigh::Refinement;
use numpy::{IntoPyArray, PyReadonlyArray1, PyReadonlyArray2};
use pyo3::prelude::*;

type In1<'py> = PyReadonlyArray1<'py, f64>;
type In2<'py> = PyReadonlyArray2<'py, f64>;
type Whole<'py> = PyReadonlyArray2<'py, i64>;
/// Items by (kind, categories, cluster); terms by (item, slot, two free parameters or -1); their coefficients.
type ItemsSpec<'py> = (Whole<'py>, Whole<'py>, In1<'py>);
/// (factors by nodes, log prior, specific nodes, their log weights, steps between nodes)
type GridSpec<'py> = (In2<'py>, Vec<f64>, Vec<f64>, Vec<f64>, usize);
/// (centres, precisions)
type PriorSpec<'py> = (In1<'py>, In1<'py>);
/// (log-likelihood, EM's step, variances if the factors were known, the first factor's mean and mean square)
type Point<'py> = (f64, Vector<'py>, Vector<'py>, [f64; 2]);

fn items((items, places, coefficients): &ItemsSpec) -> Vec<Item> {
    let kinds = [Kind::Graded, Kind::Guessing, Kind::Partial, Kind::Nominal];
    let item = |own: ndarray::ArrayView1<i64>| Item {
        kind: kinds[own[0] as usize],
        categories: own[1] as usize,
        cluster: own[2] as usize,
        terms: Vec::new(),
    };
    let mut items: Vec<Item> = items.as_array().outer_iter().map(item).collect();
    for (own, &coefficient) in places.as_array().outer_iter().zip(coefficients.as_array()) {
        let factors = [own[2], own[3]].map(|at| usize::try_from(at).ok());
        items[own[0] as usize].terms.push(Term { slot: own[1] as usize, coefficient, factors });
    }
    items
}

fn by_row(array: &In2) -> Vec<Vec<f64>> {
    array.as_array().outer_iter().map(|row| row.to_vec()).collect()
}

fn prior<'a>(spec: &'a PriorSpec) -> PyResult<Prior<'a>> {
    Ok(Prior { centres: spec.0.as_slice()?, precisions: spec.1.as_slice()? })
}

fn point<'py>(py: Python<'py>, at: &Evaluation) -> Point<'py> {
    let (step, variances) = (at.curvature.solve(&at.gradient), at.curvature.variances(at.gradient.len()));
    (at.loglik, step.into_pyarray(py), variances.into_pyarray(py), at.moments)
}

#[pyclass(frozen, name = "Marginal", module = "refactor_rs._kernels")]
pub struct PyMarginal(Marginal);

#[pymethods]
impl PyMarginal {
    /// `codes` is items by patterns. A regression has predictors by patterns, and how many are of the mean.
    #[new]
    fn new(
        spec: ItemsSpec,
        codes: PyReadonlyArray2<u8>,
        weights: In1,
        grid: GridSpec,
        regression: Option<(In2, usize)>,
        free: usize,
    ) -> PyResult<Self> {
        let (items, (general, log_prior, specific, log_weights, steps)) = (items(&spec), grid);
        let clusters: Vec<usize> = items.iter().map(|item| item.cluster).collect();
        let patterns =
            Patterns::new(codes.as_slice()?, weights.as_array().to_vec(), &clusters, log_prior.len(), log_weights);
        let grid = Grid { general: by_row(&general), log_prior, specific, refinement: Refinement::new(steps) };
        let regression = regression.map(|(predictors, of_mean)| Regression { predictors: owned(&predictors), of_mean });
        Ok(Self(Marginal::new(items, patterns, grid, regression, free)))
    }

    /// The rough nanoseconds of one pass.
    #[getter]
    fn cost(&self) -> f64 {
        0.1 * self.0.patterns.cost() as f64
    }

    fn evaluate<'py>(&self, free: In1<'py>, spec: PriorSpec, runner: &Runner) -> PyResult<Option<Point<'py>>> {
        let (py, free, prior) = (free.py(), free.as_slice()?, prior(&spec)?);
        Ok(runner.run(py, self.cost(), |work| self.0.evaluate(free, &prior, work))?.map(|at| point(py, &at)))
    }

    /// The free parameters, the point there, whether it converged, and the steps taken.
    fn maximize<'py>(
        &self,
        free: In1<'py>,
        spec: PriorSpec,
        tolerance: f64,
        runner: &Runner,
    ) -> PyResult<Option<(Vector<'py>, Point<'py>, bool, usize)>> {
        let (py, free, prior) = (free.py(), free.as_array().to_vec(), prior(&spec)?);
        let found = runner.run(py, 20.0 * self.cost(), |work| self.0.maximize(free, &prior, tolerance, work))?;
        Ok(found.map(|found| (found.free.into_pyarray(py), point(py, &found.at), found.converged, found.steps)))
    }

    fn information<'py>(&self, free: In1<'py>, spec: PriorSpec, runner: &Runner) -> PyResult<Option<Matrix<'py>>> {
        let (py, free, prior) = (free.py(), free.as_slice()?, prior(&spec)?);
        let found = runner.run(py, free.len() as f64 * self.cost(), |work| self.0.information(free, &prior, work))?;
        Ok(found.map(|cells| rows(py, free.len(), free.len(), cells)))
    }

    /// Patterns by general nodes, for a model with no free parameters.
    fn log_likelihoods<'py>(&self, py: Python<'py>, runner: &Runner) -> PyResult<Matrix<'py>> {
        let patterns = &self.0.patterns;
        let cells = runner.run(py, self.cost(), |work| patterns.log_likelihoods(&self.0.table(&[], work), work))?;
        Ok(rows(py, patterns.weights.len(), patterns.nodes, cells))
    }
}

/// All items' categories by `nodes` (factors by nodes): the chances, and the derivatives of their logs in η.
#[pyfunction]
pub fn item_curves<'py>(py: Python<'py>, spec: ItemsSpec, nodes: In2, dimensions: usize) -> [Matrix<'py>; 2] {
    let (items, nodes) = (items(&spec), by_row(&nodes));
    let found = py.detach(|| {
        let (mut scratch, mut found) = (Scratch::default(), [Vec::new(), Vec::new()]);
        for item in &items {
            item.curves(&[], dimensions, &nodes, &mut scratch);
            found[0].extend(&scratch.curves.chances);
            found[1].extend(&scratch.curves.scores[..scratch.curves.chances.len()]);
        }
        found
    });
    found.map(|cells| rows(py, cells.len() / nodes[0].len(), nodes[0].len(), cells))
}

#[pyclass(frozen, module = "refactor_rs._kernels")]
pub struct Booklets(Vec<Booklet>);

#[pymethods]
impl Booklets {
    /// `answered` is booklets by items, and `totals` booklets by totals.
    #[new]
    fn new(answered: PyReadonlyArray2<bool>, totals: In2) -> Self {
        let booklet = |(answered, totals): (ndarray::ArrayView1<bool>, Vec<f64>)| {
            let items: Vec<usize> = (0..answered.len()).filter(|&at| answered[at]).collect();
            Booklet { totals: totals[..=items.len()].to_vec(), items }
        };
        Self(answered.as_array().outer_iter().zip(by_row(&totals)).map(booklet).collect())
    }

    fn expected_right<'py>(&self, difficulties: In1<'py>, runner: &Runner) -> PyResult<Vector<'py>> {
        let (py, difficulties) = (difficulties.py(), difficulties.as_slice()?);
        let cost = (self.0.len() * difficulties.len().pow(2)) as f64;
        Ok(runner.run(py, cost, |work| expected_right(difficulties, &self.0, work))?.into_pyarray(py))
    }
}
