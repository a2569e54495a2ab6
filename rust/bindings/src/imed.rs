//! The standardizing transform of IMED.

use haarwolf_core::imed::Transform;
use numpy::{PyReadonlyArray2, PyReadwriteArray2};
use pyo3::prelude::*;

use crate::arrays::c_slice;
use crate::call::{run, to_python};

/// The square roots of the metric along the vertical and the horizontal axis.
pub type Roots<'py, T> = (PyReadonlyArray2<'py, T>, PyReadonlyArray2<'py, T>);

macro_rules! standardize {
    ($name:ident, $float:ty) => {
        /// Transforms each row of `images` into `out`. NumPy allocates that faster than Rust would.
        #[pyfunction]
        fn $name(
            py: Python<'_>,
            images: PyReadonlyArray2<'_, $float>,
            roots: Roots<'_, $float>,
            mut out: PyReadwriteArray2<'_, $float>,
            threads: usize,
        ) -> PyResult<()> {
            let transform =
                Transform::new(c_slice(&roots.0, "roots")?, c_slice(&roots.1, "roots")?)
                    .map_err(to_python)?;
            c_slice(&out, "out")?;
            let (images, out) = (c_slice(&images, "images")?, out.as_slice_mut()?);
            run(py, threads, |runtime| transform.apply(images, out, runtime))
        }
    };
}
standardize!(standardize_f32, f32);
standardize!(standardize_f64, f64);

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(standardize_f32, module)?)?;
    module.add_function(wrap_pyfunction!(standardize_f64, module)?)
}
