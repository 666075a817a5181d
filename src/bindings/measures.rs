//! Measures as Python names them: (name or function, zero-cell rule).

use super::runner::Raised;
use crate::association::{Measure, Tables, ZeroCell};
use crate::extract::Estimator;
use numpy::{IntoPyArray, PyArray1, PyReadonlyArray1};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use std::sync::Arc;

pub type MeasureSpec<'py> = (Bound<'py, PyAny>, String);

pub fn measure((what, zero_cell): &MeasureSpec) -> PyResult<Measure> {
    if what.is_callable() {
        return Ok(calling(what.clone().unbind()));
    }
    let known = ZeroCell::from_name(zero_cell).and_then(|rule| Measure::from_name(&what.to_string(), rule));
    known.ok_or_else(|| PyValueError::new_err(format!("unknown measure {what} or zero-cell rule {zero_cell}")))
}

pub fn estimator(name: &str) -> PyResult<Estimator> {
    match name {
        "eigen" => Ok(Estimator::Eigen),
        "minres" => Ok(Estimator::Minres),
        _ => Err(PyValueError::new_err(format!("unknown estimator {name}"))),
    }
}

/// `function` takes the arrays a, b, c and d, and returns one contiguous float array as long.
fn calling(function: Py<PyAny>) -> Measure {
    Measure::Custom(Arc::new(move |tables: Tables, out: &mut [f64]| {
        let counts: Vec<_> = (0..out.len()).map(|at| tables.counts(at)).map(|t| [t.a, t.b, t.c, t.d]).collect();
        let called = Python::attach(|py| {
            let [a, b, c, d] = [0, 1, 2, 3].map(|cell| PyArray1::from_iter(py, counts.iter().map(|table| table[cell])));
            let values = function.bind(py).call1((a, b, c, d))?;
            out.copy_from_slice(values.extract::<PyReadonlyArray1<f64>>()?.as_slice()?);
            Ok(())
        });
        called.unwrap_or_else(|error| std::panic::resume_unwind(Box::new(Raised(error))));
    }))
}

#[pyfunction]
pub fn normal_quantiles<'py>(shares: PyReadonlyArray1<'py, f64>) -> Bound<'py, PyArray1<f64>> {
    shares.as_array().mapv(crate::association::normal::quantile).into_pyarray(shares.py())
}
