//! Between NumPy's arrays and the kernels' matrices.

use faer::{Mat, MatRef};
use ndarray::Array2;
use numpy::{IntoPyArray, PyArray1, PyArray2, PyReadonlyArray2};
use pyo3::prelude::*;

pub type Vector<'py> = Bound<'py, PyArray1<f64>>;
pub type Matrix<'py> = Bound<'py, PyArray2<f64>>;

pub fn owned(array: &PyReadonlyArray2<f64>) -> Mat<f64> {
    let view = array.as_array();
    Mat::from_fn(view.nrows(), view.ncols(), |row, column| view[(row, column)])
}

pub fn matrix<'py>(py: Python<'py>, source: MatRef<f64>) -> Matrix<'py> {
    Array2::from_shape_fn(source.shape(), |at| source[at]).into_pyarray(py)
}

/// `cells` holds the rows end to end.
pub fn rows(py: Python<'_>, count: usize, width: usize, cells: Vec<f64>) -> Matrix<'_> {
    Array2::from_shape_vec((count, width), cells).expect("the kernel fills every row").into_pyarray(py)
}
