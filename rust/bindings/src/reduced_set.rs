//! Reduced sets and the Gaussian kernel.

use haarwolf_core::imed::Transform;
use haarwolf_core::reduced_set::{Points, ReductionSettings, reduce};
use numpy::prelude::*;
use numpy::{PyArray1, PyArray2, PyReadonlyArray2, PyReadwriteArray2};
use pyo3::prelude::*;

use crate::arrays::{c_slice, shaped};
use crate::call::{run, to_python};
use crate::imed::Roots;

#[derive(FromPyObject)]
#[pyo3(from_item_all)]
struct SettingsArgument<'py> {
    max_vectors: usize,
    min_j: f64,
    starts: usize,
    max_iterations: u32,
    non_negative: bool,
    bounds: (f32, f32),
    roots: Option<Roots<'py, f32>>,
    seed: u64,
}

type ReductionArrays<'py> = (
    Bound<'py, PyArray2<f32>>,
    Bound<'py, PyArray2<f64>>,
    Bound<'py, PyArray1<f64>>,
    Bound<'py, PyArray1<u32>>,
);

/// The vectors, the betas (one row per row of `alphas`), the errors and the iteration counts.
#[pyfunction]
fn reduce_set<'py>(
    py: Python<'py>,
    points: PyReadonlyArray2<'py, f32>,
    alphas: PyReadonlyArray2<'py, f64>,
    settings: SettingsArgument<'py>,
    threads: usize,
) -> PyResult<ReductionArrays<'py>> {
    let SettingsArgument {
        max_vectors,
        min_j,
        starts,
        max_iterations,
        non_negative,
        bounds,
        roots,
        seed,
    } = settings;
    let transform = match &roots {
        Some((a, b)) => {
            Some(Transform::new(c_slice(a, "roots")?, c_slice(b, "roots")?).map_err(to_python)?)
        }
        None => None,
    };
    let imed = transform.as_ref();
    let plan = ReductionSettings {
        max_vectors,
        min_j,
        starts,
        max_iterations,
        non_negative,
        bounds,
        imed,
        seed,
    };
    let (width, outputs) = (points.shape()[1], alphas.shape()[0]);
    let (points, alphas) = (c_slice(&points, "points")?, c_slice(&alphas, "alphas")?);
    let found = run(py, threads, |runtime| reduce(points, width, alphas, &plan, runtime))?;
    let count = found.errors.len();
    Ok((
        shaped(py, found.vectors, (count, width))?,
        shaped(py, found.betas, (outputs, count))?,
        found.errors.into_pyarray(py),
        found.iterations.into_pyarray(py),
    ))
}

/// Fills `out` with `exp(-distance^2)` between all points. Unlike BLAS, it always rounds alike.
#[pyfunction]
fn kernel_matrix(
    py: Python<'_>,
    points: PyReadonlyArray2<'_, f32>,
    mut out: PyReadwriteArray2<'_, f64>,
    threads: usize,
) -> PyResult<()> {
    let width = points.shape()[1];
    let (points, out) = (c_slice(&points, "points")?, out.as_slice_mut()?);
    run(py, threads, |runtime| Points::new(points, width)?.kernel_matrix(out, runtime))
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(kernel_matrix, module)?)?;
    module.add_function(wrap_pyfunction!(reduce_set, module)?)
}
