//! Rotation, parallel analysis and the graphical lasso.

use super::arrays::{Matrix, Vector, matrix, owned, rows};
use super::measures::{MeasureSpec, measure};
use super::runner::Runner;
use super::table::PyTable;
use crate::factor::criteria::Criterion;
use crate::factor::group_lasso::GroupLasso;
use crate::factor::rotation::Rotation;
use crate::factor::{glasso, permutation};
use crate::table::Axis;
use numpy::{IntoPyArray, PyArrayMethods, PyReadonlyArray1, PyReadonlyArray2};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;

/// (name, its number, the target, whether oblique)
type CriterionSpec<'py> = (String, f64, Option<PyReadonlyArray2<'py, f64>>, bool);

fn criterion((name, number, target, _): &CriterionSpec) -> PyResult<Criterion> {
    Ok(match (name.as_str(), target) {
        ("orthomax", _) => Criterion::Orthomax(*number),
        ("oblimin", _) => Criterion::Oblimin(*number),
        ("geomin", _) => Criterion::Geomin(*number),
        ("bifactor", _) => Criterion::Bifactor,
        ("oblimax", _) => Criterion::Oblimax,
        ("target", Some(target)) => Criterion::Target(owned(target)),
        _ => return Err(PyValueError::new_err(format!("unknown criterion {name}"))),
    })
}

#[pyfunction]
pub fn criterion_gradient<'py>(loadings: PyReadonlyArray2<'py, f64>, spec: CriterionSpec) -> PyResult<Matrix<'py>> {
    Ok(matrix(loadings.py(), criterion(&spec)?.at(&owned(&loadings)).1.as_ref()))
}

/// The axes T, the criterion, whether it converged, and how many starts reached it.
#[pyfunction]
pub fn rotate<'py>(
    loadings: PyReadonlyArray2<'py, f64>,
    spec: CriterionSpec,
    starts: usize,
    seed: u64,
    runner: &Runner,
) -> PyResult<(Matrix<'py>, f64, bool, usize)> {
    let (criterion, oblique) = (criterion(&spec)?, spec.3);
    let (py, unrotated) = (loadings.py(), owned(&loadings));
    let cost = (starts * unrotated.nrows() * unrotated.ncols().pow(2)) as f64 * 200.0;
    let rotation = Rotation { unrotated: &unrotated, criterion: &criterion, oblique };
    let best = runner.run(py, cost, |work| rotation.best(starts, seed, work))?;
    Ok((matrix(py, best.axes.as_ref()), best.value, best.converged, best.starts_at_best))
}

/// Component and factor eigenvalues of `correlation`, then those of each shuffle of the table, end to end.
///
/// `of_table` says that `correlation` is the table's own.
#[pyfunction]
pub fn parallel_spectra<'py>(
    correlation: PyReadonlyArray2<'py, f64>,
    table: &PyTable,
    of_table: bool,
    spec: MeasureSpec,
    draws: usize,
    seed: u64,
    runner: &Runner,
) -> PyResult<Vector<'py>> {
    let (py, measure, observed) = (correlation.py(), measure(&spec)?, correlation.as_slice()?.to_vec());
    let spectra = runner.run(py, f64::INFINITY, |work| {
        let split = table.table.split_for(&measure);
        let items = split.as_ref().unwrap_or(&table.table).along(Axis::Columns);
        let own = permutation::wide_spectra(items, &measure).filter(|_| of_table);
        let mut spectra = vec![own.unwrap_or_else(|| permutation::spectra(observed, items.count(), work))];
        spectra.extend(permutation::shuffles(items, &measure, (draws, seed), work, |shuffled, matrix| {
            permutation::wide_spectra(shuffled, &measure)
                .unwrap_or_else(|| permutation::spectra(matrix(), items.count(), work))
        }));
        spectra.as_flattened().concat()
    })?;
    Ok(spectra.into_pyarray(py))
}

/// The correlations of each shuffle of the table, end to end.
#[pyfunction]
pub fn shuffled_correlations<'py>(
    py: Python<'py>,
    table: &PyTable,
    spec: MeasureSpec,
    draws: usize,
    seed: u64,
    runner: &Runner,
) -> PyResult<Vector<'py>> {
    let measure = measure(&spec)?;
    let matrices = runner.run(py, f64::INFINITY, |work| {
        let split = table.table.split_for(&measure);
        let items = split.as_ref().unwrap_or(&table.table).along(Axis::Columns);
        permutation::shuffles(items, &measure, (draws, seed), work, |_, matrix| matrix()).concat()
    })?;
    Ok(matrices.into_pyarray(py))
}

/// For each penalty, the misfit and the length of each item's loadings.
#[pyfunction]
pub fn group_lasso<'py>(
    correlation: PyReadonlyArray2<'py, f64>,
    weights: PyReadonlyArray1<f64>,
    start: PyReadonlyArray1<f64>,
    penalties: PyReadonlyArray1<f64>,
    runner: &Runner,
) -> PyResult<Matrix<'py>> {
    let (py, correlation, start, penalties) =
        (correlation.py(), owned(&correlation), start.to_vec()?, penalties.as_slice()?);
    let lasso = GroupLasso { correlation: correlation.as_ref(), weights: weights.as_slice()? };
    let path = runner.run(py, f64::INFINITY, |work| lasso.path(start, penalties, work))?;
    Ok(rows(py, penalties.len(), correlation.nrows() + 1, path))
}

/// The precision matrices end to end, or `None` if the path did not converge.
#[pyfunction]
pub fn lasso_path<'py>(
    correlation: PyReadonlyArray2<'py, f64>,
    penalties: PyReadonlyArray1<f64>,
    tolerance: f64,
    runner: &Runner,
) -> PyResult<Option<Vector<'py>>> {
    let (py, size) = (correlation.py(), correlation.as_array().nrows());
    let (correlation, penalties) = (correlation.as_slice()?, penalties.as_slice()?);
    let path = runner.run(py, f64::INFINITY, |work| glasso::path(correlation, size, penalties, tolerance, work))?;
    Ok(path.map(|precisions| precisions.into_pyarray(py)))
}
