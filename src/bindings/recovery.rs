//! Refactor, Verifactor and their metrics, each for a whole batch.

use super::measures::{MeasureSpec, estimator, measure};
use super::runner::Runner;
use super::table::PyTable;
use super::vectors::matrix;
use crate::recovery::{self, Association, Factors, Partition, Prediction, Scoring, Settings, Target};
use ndarray::Array2;
use numpy::{IntoPyArray, PyArray1, PyArray2, PyReadonlyArray1, PyReadonlyArray2, PyUntypedArrayMethods};
use pyo3::prelude::*;

type Matrix<'py> = Bound<'py, PyArray2<f64>>;
type Vector<'py, T> = Bound<'py, PyArray1<T>>;
/// (estimator, rank, exact, seed)
type SettingsSpec = (String, usize, bool, u64);
/// (row loadings, column loadings, undetermined, converged, sampling error)
type PyFactors<'py> = (Matrix<'py>, Matrix<'py>, bool, bool, Option<f64>);
/// (rows, columns, row means, column means, factors)
type PyHeldOut<'py> = (Vector<'py, u32>, Vector<'py, u32>, Vector<'py, f64>, Vector<'py, f64>, Vec<PyFactors<'py>>);
/// (row factors, column factors, additive)
type PredictionSpec<'py> = (PyReadonlyArray2<'py, f64>, PyReadonlyArray2<'py, f64>, bool);
type TargetSpec<'py> = (PyReadonlyArray1<'py, u32>, PyReadonlyArray1<'py, u32>, Vec<PredictionSpec<'py>>);
/// (metrics, sampling error, calibration curve)
type PyScores<'py> = ([f64; 7], Option<f64>, Matrix<'py>);

/// Even the smallest analysis is worth a second thread, and may call back into Python.
const COST: f64 = f64::INFINITY;

fn parse(
    specs: &[[MeasureSpec; 2]],
    (method, rank, exact, seed): SettingsSpec,
) -> PyResult<(Vec<Association>, Settings)> {
    let associations = specs.iter().map(|[rows, columns]| Ok(Association([measure(rows)?, measure(columns)?])));
    Ok((associations.collect::<PyResult<_>>()?, Settings { estimator: estimator(&method)?, rank, exact, seed }))
}

fn owned(partitions: &[[PyReadonlyArray1<u32>; 2]]) -> Vec<Partition> {
    partitions.iter().map(|labels| Partition(labels.each_ref().map(|folds| folds.as_array().to_vec()))).collect()
}

fn to_python(py: Python, all: Vec<Factors>) -> Vec<PyFactors> {
    let convert = |one: Factors| {
        (matrix(py, one.rows), matrix(py, one.columns), one.undetermined, one.converged, one.sampling_error)
    };
    all.into_iter().map(convert).collect()
}

#[pyfunction]
pub fn refactor<'py>(
    py: Python<'py>,
    table: &PyTable,
    associations: Vec<[MeasureSpec; 2]>,
    settings: SettingsSpec,
    runner: &Runner,
) -> PyResult<Vec<PyFactors<'py>>> {
    let (associations, settings) = parse(&associations, settings)?;
    Ok(to_python(py, runner.run(py, COST, |work| recovery::refactor(&table.table, &associations, settings, work))?))
}

#[pyfunction]
pub fn held_out<'py>(
    py: Python<'py>,
    table: &PyTable,
    partitions: Vec<[PyReadonlyArray1<u32>; 2]>,
    associations: Vec<[MeasureSpec; 2]>,
    settings: SettingsSpec,
    runner: &Runner,
) -> PyResult<Vec<PyHeldOut<'py>>> {
    let (associations, settings) = parse(&associations, settings)?;
    let partitions = owned(&partitions);
    let blocks =
        runner.run(py, COST, |work| recovery::held_out(&table.table, &partitions, &associations, settings, work))?;
    let convert = |block: recovery::HeldOut| {
        let (rows, columns) = (block.rows.into_pyarray(py), block.columns.into_pyarray(py));
        (
            rows,
            columns,
            block.row_means.into_pyarray(py),
            block.column_means.into_pyarray(py),
            to_python(py, block.factors),
        )
    };
    Ok(blocks.into_iter().map(convert).collect())
}

fn target<'a>((rows, columns, specs): &'a TargetSpec) -> PyResult<Target<'a>> {
    let predictions = specs.iter().map(|(left, right, additive)| {
        Ok(Prediction { factors: [left.as_slice()?, right.as_slice()?], rank: left.shape()[1], additive: *additive })
    });
    Ok(Target { members: [rows.as_slice()?, columns.as_slice()?], predictions: predictions.collect::<PyResult<_>>()? })
}

#[pyfunction]
pub fn score<'py>(
    py: Python<'py>,
    table: &PyTable,
    targets: Vec<TargetSpec>,
    scoring: (bool, bool, u64),
    runner: &Runner,
) -> PyResult<Vec<Vec<PyScores<'py>>>> {
    let (distances, exact, seed) = scoring;
    let targets = targets.iter().map(target).collect::<PyResult<Vec<_>>>()?;
    let scored = runner
        .run(py, COST, |work| recovery::score(&table.table, &targets, Scoring { distances, exact, seed }, work))?;
    let convert =
        |scores: recovery::Scores| (scores.values, scores.sampling_error, Array2::from(scores.curve).into_pyarray(py));
    Ok(scored.into_iter().map(|block| block.into_iter().map(convert).collect()).collect())
}

/// The squared errors behind the one-score share, by row and by item.
#[pyfunction]
pub fn share_errors<'py>(
    table: &PyTable,
    partitions: Vec<[PyReadonlyArray1<u32>; 2]>,
    components: usize,
    units: PyReadonlyArray1<'py, f64>,
    runner: &Runner,
) -> PyResult<[Matrix<'py>; 2]> {
    let (py, partitions, units) = (units.py(), owned(&partitions), units.as_slice()?);
    let errors =
        runner.run(py, COST, |work| crate::share::errors(&table.table, &partitions, components, units, work))?;
    Ok([errors.by_row, errors.by_item].map(|sums| Array2::from_shape_fn(sums.shape(), |at| sums[at]).into_pyarray(py)))
}
