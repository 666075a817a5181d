//! Structural equation models.

use super::arrays::{Matrix, Vector, matrix, owned, rows};
use super::runner::Runner;
use crate::structural::influence::Influence;
use crate::structural::least_squares::{Statistics, for_each_statistic};
use crate::structural::missing::{Cases, Rows};
use crate::structural::model::{Cell, Kind, Model, Terms};
use crate::structural::start::start;
use crate::structural::{Curvature, Group, Problem, Target, normal};
use numpy::{IntoPyArray, PyReadonlyArray1, PyReadonlyArray2};
use pyo3::prelude::*;

type In1<'py> = PyReadonlyArray1<'py, f64>;
type In2<'py> = PyReadonlyArray2<'py, f64>;
/// (kind, row, column, fixed value, terms)
type CellSpec = (usize, usize, usize, f64, Terms);
/// The complete cases' count, mean and covariance, and the other rows.
type CasesSpec<'py> = (f64, In1<'py>, In2<'py>, Option<In2<'py>>);
/// (free parameters, each group's objective, converged, steps)
type Found<'py> = (Vector<'py>, Vec<f64>, bool, usize);

fn cases((complete, mean, covariance, partial): &CasesSpec) -> PyResult<Cases> {
    let mean = mean.as_array().to_vec();
    let partial = Rows::new(partial.as_ref().map_or(Ok(&[][..]), |rows| rows.as_slice())?, mean.len());
    Ok(Cases { complete: *complete, mean, covariance: owned(covariance), partial })
}

fn dense<'py>(py: Python<'py>, sparse: &[Terms], width: usize) -> Matrix<'py> {
    let mut cells = vec![0.0; sparse.len() * width];
    for (row, terms) in sparse.iter().enumerate() {
        terms.iter().for_each(|&(at, slope)| cells[row * width + at] += slope);
    }
    rows(py, sparse.len(), width, cells)
}

/// The groups' data. Each comes with its saturated covariances.
#[pyclass(frozen, module = "refactor_rs._kernels")]
pub struct Moments(Vec<Group>);

#[pymethods]
impl Moments {
    #[staticmethod]
    fn normal(groups: Vec<(In2, CasesSpec)>) -> PyResult<Self> {
        let group = |(covariance, spec): &(In2, _)| {
            Ok(Group { target: Target::Normal(cases(spec)?), covariance: owned(covariance) })
        };
        groups.iter().map(group).collect::<PyResult<_>>().map(Self)
    }

    #[staticmethod]
    fn least_squares(groups: Vec<(In2, In1, In1)>) -> Self {
        let group = |(covariance, values, weights): &(In2, In1, In1)| {
            let statistics = Statistics { values: values.as_array().to_vec(), weights: weights.as_array().to_vec() };
            Group { target: Target::LeastSquares(statistics), covariance: owned(covariance) }
        };
        Self(groups.iter().map(group).collect())
    }
}

#[pyclass(frozen, module = "refactor_rs._kernels")]
pub struct Structure(Model);

impl Structure {
    /// The rough nanoseconds of one pass over the data and one curvature.
    fn cost(&self, moments: &Moments) -> f64 {
        let partial =
            |group: &Group| if let Target::Normal(cases) = &group.target { cases.partial.order.len() } else { 0 };
        let (m, q) = (self.0.variables as f64, self.0.free as f64);
        0.02 * q.powi(3)
            + moments.0.iter().map(|group| 0.1 * m.powi(3) + partial(group) as f64 * (m * m + q * q)).sum::<f64>()
    }
}

#[pymethods]
impl Structure {
    #[new]
    fn new(thresholds: Vec<usize>, variables: usize, means: bool, delta: bool, groups: Vec<Vec<CellSpec>>) -> Self {
        let kinds = [Kind::Loading, Kind::Regression, Kind::Covariance, Kind::Intercept, Kind::Threshold, Kind::Scale];
        let cell = |(kind, row, column, fixed, terms): CellSpec| Cell { kind: kinds[kind], row, column, fixed, terms };
        let groups = groups.into_iter().map(|cells| cells.into_iter().map(cell).collect()).collect();
        Self(Model::new(thresholds, variables, means, delta, groups))
    }

    fn start<'py>(&self, py: Python<'py>, sample: &Moments) -> Vector<'py> {
        start(&self.0, &sample.0, 0).into_pyarray(py)
    }

    /// One fit for each of `samples`.
    fn fit<'py>(
        &self,
        py: Python<'py>,
        samples: Vec<Bound<'py, Moments>>,
        start: Option<In1>,
        tolerance: f64,
        runner: &Runner,
    ) -> PyResult<Vec<Found<'py>>> {
        let (samples, start): (Vec<&Moments>, _) =
            (samples.iter().map(Bound::get).collect(), start.map(|start| start.as_array().to_vec()));
        let cost = samples.iter().map(|sample| 10.0 * (self.cost(sample) + 4000.0)).sum();
        let fits = runner.run(py, cost, |work| {
            work.map(samples, |sample| {
                Problem { model: &self.0, groups: &sample.0, work }.fit(start.as_deref(), tolerance)
            })
        })?;
        Ok(fits.into_iter().map(|fit| (fit.free.into_pyarray(py), fit.values, fit.converged, fit.steps)).collect())
    }

    /// Each group's objective and the gradient; `None` where the model is impossible.
    fn evaluate<'py>(
        &self,
        sample: &Moments,
        free: In1<'py>,
        runner: &Runner,
    ) -> PyResult<Option<(Vec<f64>, Vector<'py>)>> {
        let (py, free) = (free.py(), free.as_slice()?);
        let found = runner
            .run(py, self.cost(sample), |work| Problem { model: &self.0, groups: &sample.0, work }.evaluate(free))?;
        Ok(found.map(|(values, gradient)| (values, gradient.into_pyarray(py))))
    }

    fn information<'py>(
        &self,
        sample: &Moments,
        free: In1<'py>,
        observed: bool,
        runner: &Runner,
    ) -> PyResult<Option<Matrix<'py>>> {
        let (py, free) = (free.py(), free.as_slice()?);
        let curvature = if observed { Curvature::Observed } else { Curvature::Expected };
        let found = runner.run(py, self.cost(sample), |work| {
            Problem { model: &self.0, groups: &sample.0, work }.information(free, curvature)
        })?;
        Ok(found.map(|information| matrix(py, information.as_ref())))
    }

    /// The cells' values, and the mean and covariance of all variables.
    fn implied<'py>(&self, group: usize, free: In1<'py>) -> PyResult<(Vector<'py>, Vector<'py>, Matrix<'py>)> {
        let (py, implied) = (free.py(), self.0.implied(group, free.as_slice()?));
        Ok((implied.values.into_pyarray(py), implied.mean.into_pyarray(py), matrix(py, implied.covariance.as_ref())))
    }

    /// The derivatives of the variables' variances, and of the cells' values.
    fn slopes<'py>(&self, group: usize, free: In1<'py>) -> PyResult<[Matrix<'py>; 2]> {
        Ok(self.0.implied(group, free.as_slice()?).slopes().map(|terms| dense(free.py(), &terms, self.0.free)))
    }

    /// The implied statistics, and their derivatives.
    fn statistics<'py>(&self, group: usize, free: In1<'py>) -> PyResult<(Vector<'py>, Matrix<'py>)> {
        let (mut values, mut slopes) = (Vec::new(), Vec::new());
        for_each_statistic(&self.0.implied(group, free.as_slice()?), |value, terms| {
            values.push(value);
            slopes.push(terms.to_vec());
        });
        Ok((values.into_pyarray(free.py()), dense(free.py(), &slopes, self.0.free)))
    }

    fn scores<'py>(&self, group: usize, free: In1<'py>, cases: In2, runner: &Runner) -> PyResult<Option<Matrix<'py>>> {
        let (py, free, cells, p) = (free.py(), free.as_slice()?, cases.as_slice()?, self.0.observed());
        let found = runner.run(py, cells.len() as f64 * 10.0, |work| {
            normal::scores(&self.0.implied(group, free), &Rows::new(cells, p), work)
        })?;
        Ok(found.map(|scores| rows(py, cells.len() / p, self.0.free, scores)))
    }
}

/// The means and covariances of standardised data with gaps, end to end, and whether EM converged.
#[pyfunction]
pub fn saturated_moments<'py>(py: Python<'py>, spec: CasesSpec, runner: &Runner) -> PyResult<(Vector<'py>, bool)> {
    let cases = cases(&spec)?;
    let (moments, converged) = runner.run(py, f64::INFINITY, |work| cases.saturated(work))?;
    Ok((moments.into_pyarray(py), converged))
}

#[pyclass(frozen, name = "Influence", module = "refactor_rs._kernels")]
pub struct PyInfluence(Influence);

#[pymethods]
impl PyInfluence {
    #[new]
    fn new(columns: In2, cuts: Vec<Vec<f64>>, covariance: In2, means: bool, runner: &Runner) -> PyResult<Self> {
        let (py, cells, covariance) = (columns.py(), columns.as_slice()?, owned(&covariance));
        let cost = (cuts.len() * (cells.len() + 2000 * cuts.len())) as f64;
        runner.run(py, cost, |work| Self(Influence::new(cells, cuts, covariance.as_ref(), means, work)))
    }

    /// Statistics by cases.
    fn of<'py>(&self, py: Python<'py>, first: usize, end: usize) -> Matrix<'py> {
        let cells = py.detach(|| self.0.of(first..end));
        rows(py, cells.len() / (end - first), end - first, cells)
    }
}
