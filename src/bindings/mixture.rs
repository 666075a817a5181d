//! Latent classes and profiles.

use super::arrays::Vector;
use super::runner::Runner;
use crate::mixture::Mixture;
use crate::mixture::classes::Classes;
use crate::mixture::profiles::Profiles;
use numpy::{IntoPyArray, PyReadonlyArray1, PyReadonlyArray2};
use pyo3::prelude::*;

/// (the point, its log-likelihood, whether it converged, each start's log-likelihood)
type Best<'py> = (Vector<'py>, f64, bool, Vec<f64>);

#[pyclass(frozen, name = "Mixture", module = "refactor_rs._kernels")]
pub struct PyMixture(Box<dyn Mixture + Send>);

#[pymethods]
impl PyMixture {
    /// `codes` is items by patterns.
    #[staticmethod]
    fn classes(
        codes: PyReadonlyArray2<u8>,
        weights: PyReadonlyArray1<f64>,
        categories: Vec<usize>,
        classes: usize,
    ) -> PyResult<Self> {
        Ok(Self(Box::new(Classes::new(codes.as_slice()?, weights.as_array().to_vec(), &categories, classes))))
    }

    #[staticmethod]
    fn profiles(rows: PyReadonlyArray2<f64>, classes: usize, full: bool, equal: bool) -> PyResult<Self> {
        Ok(Self(Box::new(Profiles::new(rows.as_slice()?, rows.as_array().ncols(), classes, full, equal))))
    }

    /// `None` if every start degenerated.
    fn best<'py>(&self, py: Python<'py>, starts: usize, seed: u64, runner: &Runner) -> PyResult<Option<Best<'py>>> {
        let found = runner.run(py, f64::INFINITY, |work| self.0.best(starts, seed, work))?;
        Ok(found.map(|(best, values)| (best.point.into_pyarray(py), best.value, best.converged, values)))
    }

    fn refined<'py>(&self, point: PyReadonlyArray1<'py, f64>, runner: &Runner) -> PyResult<Option<Best<'py>>> {
        let (py, point) = (point.py(), point.as_slice()?);
        let found = runner.run(py, f64::INFINITY, |work| self.0.refined(point, work))?;
        Ok(found.map(|best| (best.point.into_pyarray(py), best.value, best.converged, Vec::new())))
    }

    fn posteriors<'py>(&self, point: PyReadonlyArray1<'py, f64>, runner: &Runner) -> PyResult<Vector<'py>> {
        let (py, point) = (point.py(), point.as_slice()?);
        Ok(runner.run(py, f64::INFINITY, |work| self.0.posteriors(point, work))?.into_pyarray(py))
    }
}
