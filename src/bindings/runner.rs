//! Runs a kernel without the GIL while the calling thread watches for Ctrl-C and shows progress.

use crate::runtime::simd::Level;
use crate::runtime::{Work, pool};
use pyo3::exceptions::PyRuntimeError;
use pyo3::prelude::*;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::mpsc::{RecvTimeoutError, channel};
use std::time::Duration;

/// Work below this many nanoseconds, roughly, is done before another thread would wake.
const INLINE_BELOW: f64 = 150_000.0;
const POLL: Duration = Duration::from_millis(50);

/// The payload with which a kernel unwinds when a Python callback raises.
pub struct Raised(pub PyErr);

#[pyclass(frozen, module = "refactor_rs._kernels")]
pub struct Runner {
    threads: usize,
    /// Called with (done, expected) at each poll, and with (0, 0) after a kernel that was polled.
    progress: Option<Py<PyAny>>,
}

#[pymethods]
impl Runner {
    #[new]
    fn new(threads: usize, progress: Option<Py<PyAny>>) -> Self {
        Self { threads, progress }
    }

    fn __getnewargs__(&self) -> (usize, Option<()>) {
        (self.threads, None)
    }
}

impl Runner {
    /// `cost` is a rough time in nanoseconds.
    pub fn run<T: Send>(&self, py: Python, cost: f64, kernel: impl FnOnce(&Work) -> T + Send) -> PyResult<T> {
        let mut interrupt = None;
        let outcome = if cost < INLINE_BELOW {
            py.detach(|| catch_unwind(AssertUnwindSafe(|| kernel(&Work::serial()))))
        } else {
            // The registry is locked only under the GIL, so a fork from Python never finds it held.
            let pool = pool::with_threads(self.threads)
                .map_err(|error| PyRuntimeError::new_err(format!("cannot start {} threads: {error}", self.threads)))?;
            let (work, mut polled) = (&Work::default(), false);
            let outcome = py.detach(|| {
                pool.in_place_scope(|scope| {
                    let (sender, receiver) = channel();
                    scope.spawn(move |_| drop(sender.send(catch_unwind(AssertUnwindSafe(|| kernel(work))))));
                    loop {
                        match receiver.recv_timeout(POLL) {
                            Ok(outcome) => break outcome,
                            Err(RecvTimeoutError::Disconnected) => unreachable!("the kernel always reports"),
                            Err(RecvTimeoutError::Timeout) if interrupt.is_some() => {}
                            Err(RecvTimeoutError::Timeout) => {
                                polled = true;
                                interrupt = Python::attach(|py| {
                                    py.check_signals().and_then(|()| self.report(py, work.progress()))
                                })
                                .err();
                                interrupt.iter().for_each(|_| work.cancel());
                            }
                        }
                    }
                })
            });
            if polled {
                self.report(py, (0, 0))?;
            }
            outcome
        };
        match (interrupt, outcome) {
            (Some(error), _) => Err(error),
            (None, Ok(value)) => Ok(value),
            (None, Err(payload)) => Err(payload.downcast::<Raised>().unwrap_or_else(|bug| resume_unwind(bug)).0),
        }
    }

    fn report(&self, py: Python, steps: (u64, u64)) -> PyResult<()> {
        self.progress.as_ref().map_or(Ok(()), |progress| progress.call1(py, steps).map(drop))
    }
}

/// The level in use, and all that this processor runs.
#[pyfunction]
pub fn simd_levels() -> (&'static str, Vec<&'static str>) {
    (Level::current().name(), Level::available().into_iter().map(Level::name).collect())
}

#[pyfunction]
pub fn choose_simd(name: &str) -> bool {
    Level::available().into_iter().any(|level| level.name() == name && level.choose())
}
