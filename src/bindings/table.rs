//! Packed responses, and their images.

use super::measures::{MeasureSpec, estimator, measure};
use super::runner::Runner;
use super::vectors::{Found, found};
use crate::association::{Formula, Measure};
use crate::extract;
use crate::image::{Image, LookupCache};
use crate::linalg::{dot, times};
use crate::runtime::Work;
use crate::table::{Axis, Cell, Patterns, Table, Vectors};
use numpy::{Element, IntoPyArray, PyArray1, PyArray2, PyReadonlyArray1, PyReadonlyArray2, PyReadwriteArray2};
use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;

#[pyclass(frozen, name = "Table", module = "refactor_rs._kernels")]
pub struct PyTable {
    pub table: Table,
    /// The lowest and highest response.
    #[pyo3(get)]
    ends: [f64; 2],
}

type Vector<'py> = Bound<'py, PyArray1<f64>>;

fn axis(rows: bool) -> Axis {
    if rows { Axis::Rows } else { Axis::Columns }
}

fn pack<T: Cell + Element>(array: &Bound<PyAny>, runner: &Runner) -> Option<PyResult<Option<PyTable>>> {
    let borrowed = array.extract::<PyReadonlyArray2<T>>().ok()?;
    let view = borrowed.as_array();
    let packed = runner.run(array.py(), view.len() as f64 * 0.4, |work| Table::from_array(view, work));
    Some(packed.map(|packed| packed.ok().map(|(table, ends)| PyTable { table, ends })))
}

impl PyTable {
    /// A rough time in nanoseconds for an image along `axis`.
    pub fn image_cost(&self, axis: Axis, measure: &Measure) -> f64 {
        let vectors = self.table.along(axis);
        let per_cell = if matches!(vectors, Vectors::Binary(_)) { 0.002 } else { 3.0 };
        let per_pair = vectors.length() as f64 * per_cell + if measure.is_costly() { 60.0 } else { 1.0 };
        (vectors.count() as f64).powi(2) / 2.0 * per_pair
    }

    /// Runs `job` on the vectors that `spec`'s image is made of.
    fn with_vectors<T: Send>(
        &self,
        (rows, spec): (bool, MeasureSpec),
        runner: &Runner,
        job: impl FnOnce(&Vectors, &Measure, &LookupCache, &Work) -> T + Send,
    ) -> PyResult<T> {
        let measure = measure(&spec)?;
        runner.run(spec.0.py(), self.image_cost(axis(rows), &measure), |work| {
            let split = self.table.split_for(&measure);
            job(split.as_ref().unwrap_or(&self.table).along(axis(rows)), &measure, &LookupCache::default(), work)
        })
    }
}

#[pymethods]
impl PyTable {
    /// `None` if the array holds an infinite value.
    #[staticmethod]
    fn pack(array: &Bound<PyAny>, runner: &Runner) -> PyResult<Option<Self>> {
        let packers = [pack::<f64>, pack::<u8>, pack::<i64>, pack::<f32>, pack::<i8>, pack::<i32>];
        let packed = packers.into_iter().find_map(|packer| packer(array, runner));
        packed.unwrap_or_else(|| Err(PyTypeError::new_err("expected a two-dimensional numeric array")))
    }

    #[getter]
    fn shape(&self) -> (usize, usize) {
        self.table.shape()
    }

    #[getter]
    fn binary(&self) -> bool {
        matches!(self.table.along(Axis::Rows), Vectors::Binary(_))
    }

    #[getter]
    fn complete(&self) -> bool {
        self.table.along(Axis::Rows).is_complete()
    }

    #[getter]
    fn levels<'py>(&self, py: Python<'py>) -> Vector<'py> {
        PyArray1::from_slice(py, self.table.along(Axis::Rows).levels())
    }

    /// Each vector's observed cells, mean and squared deviations.
    fn totals<'py>(&self, py: Python<'py>, rows: bool) -> [Vector<'py>; 3] {
        let totals = py.detach(|| self.table.along(axis(rows)).all_totals());
        [0, 1, 2].map(|at| PyArray1::from_iter(py, totals.iter().map(|own| [own.cells, own.mean, own.squares][at])))
    }

    /// For each column, the first that shared rows link it to.
    fn linked_columns<'py>(&self, py: Python<'py>) -> Bound<'py, PyArray1<u32>> {
        PyArray1::from_vec(py, py.detach(|| self.table.linked_columns()))
    }

    /// A number for each vector that is the same for identical ones.
    fn patterns<'py>(&self, py: Python<'py>, rows: bool) -> Bound<'py, PyArray1<u32>> {
        PyArray1::from_vec(py, py.detach(|| Patterns::of(self.table.along(axis(rows))).index))
    }

    /// Items by respondents: each response's rank among the item's own, or 255. And items by levels: the counts.
    fn codes<'py>(&self, py: Python<'py>) -> (Bound<'py, PyArray2<u8>>, Bound<'py, PyArray2<u32>>) {
        let (codes, counts) = py.detach(|| self.table.along(Axis::Columns).ranked());
        (codes.into_pyarray(py), counts.into_pyarray(py))
    }

    /// The 0/1 table of which cells hold a response.
    fn observed(&self, py: Python) -> Self {
        Self { table: py.detach(|| self.table.observed()), ends: [0.0, 1.0] }
    }

    fn select(&self, py: Python, rows: PyReadonlyArray1<u32>, columns: PyReadonlyArray1<u32>) -> PyResult<Self> {
        let (rows, columns) = (rows.as_slice()?, columns.as_slice()?);
        Ok(Self { table: py.detach(|| self.table.select(rows, columns)), ends: self.ends })
    }

    /// Writes the image to `out`. `marginal` takes thresholds from each vector's own cells.
    fn image(
        &self,
        rows: bool,
        spec: MeasureSpec,
        marginal: bool,
        mut out: PyReadwriteArray2<f64>,
        runner: &Runner,
    ) -> PyResult<()> {
        let out = out.as_slice_mut()?;
        self.with_vectors((rows, spec), runner, |vectors, measure, cache, work| {
            let image = Image::square(vectors, measure, cache);
            if marginal { image.write_marginal(out, work) } else { image.write(out, work) }
        })
    }

    /// How many pairs of varying items have an empty cell, and the first of them.
    fn empty_cell_pairs(&self, py: Python, runner: &Runner) -> PyResult<Option<(usize, usize, usize)>> {
        let measure = Measure::Formula(Formula::EmptyCell);
        runner.run(py, self.image_cost(Axis::Columns, &measure), |work| {
            Image::square(self.table.along(Axis::Columns), &measure, &LookupCache::default()).nonzero_pairs(work)
        })
    }

    /// Loadings of the column image, which is never stored.
    fn column_loadings<'py>(
        &self,
        spec: MeasureSpec<'py>,
        method: &str,
        rank: usize,
        tolerance: f64,
        runner: &Runner,
    ) -> PyResult<Found<'py>> {
        let (py, estimator) = (spec.0.py(), estimator(method)?);
        let loadings = self.with_vectors((false, spec), runner, |vectors, measure, cache, work| {
            let patterns = Patterns::of(vectors);
            let image = Image::square(&patterns.vectors, measure, cache);
            let mut loadings = extract::of_image(&image, &patterns.weights, estimator, rank, tolerance, work);
            loadings.columns.iter_mut().for_each(|column| *column = patterns.spread(column));
            loadings
        })?;
        Ok(found(py, loadings))
    }

    /// Off the diagonal of the column image A: the sum of squares, and xᵀA x for each of `forms`.
    #[pyo3(signature = (spec, forms, runner, squares = true))]
    fn column_sums(
        &self,
        spec: MeasureSpec,
        forms: Vec<PyReadonlyArray1<f64>>,
        runner: &Runner,
        squares: bool,
    ) -> PyResult<(f64, Vec<f64>)> {
        let forms: Vec<Vec<f64>> = forms.iter().map(|form| form.as_array().to_vec()).collect();
        self.with_vectors((false, spec), runner, |vectors, measure, cache, work| {
            let order = Patterns::of(vectors).order();
            let (vectors, pick) =
                (vectors.pick(&order), |form: &Vec<f64>| order.iter().map(|&at| form[at as usize]).collect());
            let forms: Vec<Vec<f64>> = forms.iter().map(pick).collect();
            let image = Image::square(&vectors, measure, cache);
            let (own, _) = image.diagonals();
            let products = if forms.is_empty() { Vec::new() } else { image.multiply_once(&forms, work) };
            let quadratic = |(x, product): (&Vec<f64>, Vec<f64>)| dot(x, &product) - dot(&times(x, x), &own);
            (
                if squares { image.off_diagonal_squares(work) } else { f64::NAN },
                forms.iter().zip(products).map(quadratic).collect(),
            )
        })
    }
}
