//! Kernels on plain arrays.

use super::measures::estimator;
use super::runner::Runner;
use crate::distance::{Covariances, covariances};
use crate::extract::{self, Loadings, Problem};
use crate::image::Dense;
use crate::isotonic::fit_ordered;
use crate::linalg::Columns;
use ndarray::Array2;
use numpy::{IntoPyArray, PyArray1, PyArray2, PyReadonlyArray1, PyReadonlyArray2, PyReadwriteArray1};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;

/// Loadings, whether they are tied, and whether they converged.
pub type Found<'py> = (Bound<'py, PyArray2<f64>>, bool, bool);

pub fn matrix(py: Python, mut columns: Columns) -> Bound<PyArray2<f64>> {
    let shape = (columns[0].len(), columns.len());
    let array = match columns.len() {
        1 => Array2::from_shape_vec(shape, columns.swap_remove(0)).expect("one column has this shape"),
        _ => Array2::from_shape_fn(shape, |(row, column)| columns[column][row]),
    };
    array.into_pyarray(py)
}

pub fn found(py: Python, loadings: Loadings) -> Found {
    (matrix(py, loadings.columns), loadings.tied, loadings.converged)
}

fn optional<'a>(array: &'a Option<PyReadonlyArray1<f64>>) -> PyResult<Option<&'a [f64]>> {
    Ok(array.as_ref().map(|array| array.as_slice()).transpose()?)
}

/// Writes the fit to `out`, and gives the start, value and weight of each step, or `None` if one is not finite.
#[pyfunction]
#[allow(clippy::type_complexity)]
pub fn isotonic<'py>(
    y: PyReadonlyArray1<'py, f64>,
    x: Option<PyReadonlyArray1<f64>>,
    weights: Option<PyReadonlyArray1<f64>>,
    increasing: bool,
    mut out: PyReadwriteArray1<f64>,
    runner: &Runner,
) -> PyResult<Option<(Bound<'py, PyArray1<isize>>, Bound<'py, PyArray1<f64>>, Bound<'py, PyArray1<f64>>)>> {
    let py = y.py();
    let (y, x, weights, out) = (y.as_slice()?, optional(&x)?, optional(&weights)?, out.as_slice_mut()?);
    let cost = y.len() as f64 * if x.is_some() { 4.0 } else { 1.5 };
    let steps = runner.run(py, cost, |work| fit_ordered(y, x, weights, increasing, out, work))?;
    Ok(steps.iter().all(|step| step.value.is_finite()).then(|| {
        let starts = steps.iter().map(|step| step.start as isize).chain([y.len() as isize]);
        let values = PyArray1::from_iter(py, steps.iter().map(|step| step.value));
        (PyArray1::from_iter(py, starts), values, PyArray1::from_iter(py, steps.iter().map(|step| step.weight)))
    }))
}

/// The squared covariance and correlation of the first two samples, given the third if there is one;
/// then the two squared variances. `None` if a value is not finite.
#[pyfunction]
pub fn distance(
    py: Python,
    samples: Vec<PyReadonlyArray2<f64>>,
    exponent: f64,
    corrected: bool,
    runner: &Runner,
) -> PyResult<Option<(f64, f64, f64, f64)>> {
    fn summary<const N: usize>(found: Covariances<N>) -> (f64, f64, f64, f64) {
        let correlation = if N == 3 { found.partial(0, 1, 2) } else { found.correlation(0, 1) };
        let covariance = if N == 3 { found.partial_covariance(0, 1, 2) } else { found.covariance(0, 1) };
        (covariance, correlation, found.covariance(0, 0), found.covariance(1, 1))
    }
    let views: Vec<_> = samples.iter().map(|sample| sample.as_array()).collect();
    let (count, width) = (views[0].nrows() as f64, views.iter().map(|view| view.ncols()).sum::<usize>());
    let per_point = if width == views.len() && exponent == 1.0 { 40.0 } else { count * (0.5 + width as f64 / 60.0) };
    match views[..] {
        [x, y] => runner.run(py, count * per_point, |work| covariances([x, y], exponent, corrected, work).map(summary)),
        [x, y, z] => {
            runner.run(py, count * per_point, |work| covariances([x, y, z], exponent, corrected, work).map(summary))
        }
        _ => Err(PyValueError::new_err("expected two or three samples")),
    }
}

/// Loadings of a finite symmetric matrix.
#[pyfunction]
pub fn matrix_loadings<'py>(
    image: PyReadonlyArray2<'py, f64>,
    method: &str,
    rank: usize,
    start: Option<PyReadonlyArray1<f64>>,
    runner: &Runner,
) -> PyResult<Found<'py>> {
    let (entries, estimator) = (image.as_slice()?, estimator(method)?);
    let diagonal = image.as_array().diag().to_vec();
    let weights = vec![1.0; diagonal.len()];
    let start = optional(&start)?.unwrap_or(&diagonal);
    let problem = Problem {
        operator: &Dense(entries),
        weights: &weights,
        copies: &diagonal,
        diagonal: &diagonal,
        start,
        tolerance: extract::TOLERANCE,
    };
    let cost = (entries.len() * rank * 5) as f64;
    Ok(found(image.py(), runner.run(image.py(), cost, |work| extract::loadings(&problem, estimator, rank, work))?))
}

/// Each row of standardised `values` against each row of `categories`.
#[pyfunction]
pub fn polyserial<'py>(
    values: PyReadonlyArray2<'py, f64>,
    categories: PyReadonlyArray2<u32>,
    runner: &Runner,
) -> PyResult<Bound<'py, PyArray1<f64>>> {
    let (py, len) = (values.py(), values.as_array().ncols());
    let (values, categories) = (values.as_slice()?, categories.as_slice()?);
    let pairs = values.chunks(len).flat_map(|x| categories.chunks(len).map(move |y| (x, y)));
    let cost = (values.len() / len * categories.len()) as f64 * 300.0;
    let one = |(x, y), work: &crate::Work| crate::association::polychoric::polyserial(x, y, || work.checkpoint());
    Ok(runner.run(py, cost, |work| work.map(pairs, |pair| one(pair, work)))?.into_pyarray(py))
}
