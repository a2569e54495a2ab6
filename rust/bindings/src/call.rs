//! How every call enters the core: without the GIL, interruptible, with errors mapped once.

use std::cell::RefCell;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock};

use haarwolf_core::simd::SimdLevel;
use haarwolf_core::stop_signal::StopSignal;
use haarwolf_core::{Error, Runtime};
use pyo3::exceptions::{PyKeyboardInterrupt, PyValueError};
use pyo3::prelude::*;

thread_local! {
    static WATCHED: RefCell<Arc<AtomicBool>> = RefCell::default();
}

/// Passes an interruption on to calls in other Python threads, which never see signals.
#[pyclass(frozen, module = "haarwolf._core")]
struct Interrupt(Arc<AtomicBool>);

#[pymethods]
impl Interrupt {
    #[new]
    fn new() -> Self {
        Self(Arc::default())
    }

    /// From now on, `set` cancels the calls that this thread makes.
    fn watch(&self) {
        WATCHED.set(Arc::clone(&self.0));
    }

    fn set(&self) {
        self.0.store(true, Ordering::Relaxed);
    }
}

pub fn to_python(error: Error) -> PyErr {
    match error {
        Error::Cancelled => PyKeyboardInterrupt::new_err(()),
        other => PyValueError::new_err(other.to_string()),
    }
}

/// Runs `work` without the GIL. An exception from a signal handler cancels it and is raised.
pub fn run<T: Send>(
    py: Python<'_>,
    threads: usize,
    work: impl FnOnce(Runtime<'_>) -> haarwolf_core::Result<T> + Send,
) -> PyResult<T> {
    let simd = chosen_level()?;
    let raised = OnceLock::new();
    let should_stop = || match Python::try_attach(|py| py.check_signals()) {
        Some(Err(error)) => raised.set(error).is_ok(),
        _ => WATCHED.with_borrow(|interrupted| interrupted.load(Ordering::Relaxed)),
    };
    let result = py.detach(|| {
        let stop_signal = StopSignal::new(&should_stop);
        work(Runtime { simd, threads, stop_signal: Some(&stop_signal) })
    });
    raised.into_inner().map_or_else(|| result.map_err(to_python), Err)
}

/// Read under the GIL, which is also held whenever Python changes the environment.
fn chosen_level() -> PyResult<SimdLevel> {
    match std::env::var("HAARWOLF_SIMD") {
        Ok(name) if !name.is_empty() => SimdLevel::at_most(&name.to_lowercase())
            .map_err(|error| PyValueError::new_err(format!("HAARWOLF_SIMD: {error}"))),
        _ => Ok(SimdLevel::best()),
    }
}

/// The instruction set that calls use now.
#[pyfunction]
fn simd_level() -> PyResult<&'static str> {
    chosen_level().map(SimdLevel::name)
}

/// The instruction sets that this CPU has, slowest first.
#[pyfunction]
fn simd_levels() -> Vec<&'static str> {
    SimdLevel::available().into_iter().map(SimdLevel::name).collect()
}

/// The cores that this process may use, within its affinity mask and its container's quota.
#[pyfunction]
fn usable_cores() -> usize {
    std::thread::available_parallelism().map_or(1, usize::from)
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_class::<Interrupt>()?;
    module.add_function(wrap_pyfunction!(simd_level, module)?)?;
    module.add_function(wrap_pyfunction!(simd_levels, module)?)?;
    module.add_function(wrap_pyfunction!(usable_cores, module)?)
}
