//! The steps of cascade training. Python runs the loop over stages, and reads the images.

use haarwolf_core::cascade::scanner::{self, tree_arrays};
use haarwolf_core::cascade::train::{self as train, Family, Jitter, StageSettings, Visit};
use haarwolf_core::detection::Detection;
use haarwolf_core::image::Size;
use numpy::prelude::*;
use numpy::{PyArray3, PyReadonlyArray1, PyReadonlyArray2, PyReadonlyArray3};
use pyo3::prelude::*;
use pyo3::types::PyDict;

use crate::arrays::{c_slice, shaped, view};
use crate::call::{run, to_python};
use crate::cascade::Cascade;
use crate::named_arrays::to_dict;

type WindowStack<'py> = Bound<'py, PyArray3<u8>>;
type ScoredWindows<'py> = (PyReadonlyArray3<'py, u8>, PyReadonlyArray1<'py, f64>);
/// Boxes as x, y, width and height.
type Frames = Vec<[f64; 4]>;

fn upright(frames: Frames) -> Vec<Detection> {
    frames.into_iter().map(Detection::from_frame).collect()
}

fn stack(py: Python<'_>, pixels: Vec<u8>, window: Size) -> PyResult<WindowStack<'_>> {
    let count = pixels.len() / window.area();
    shaped(py, pixels, [count, window.height, window.width])
}

#[pyfunction]
fn check_window(window: (usize, usize)) -> PyResult<()> {
    scanner::check_window(Size::new(window.0, window.1)).map_err(to_python)
}

/// Well placed and badly placed windows, `counts` of them for each box.
#[pyfunction]
fn cut_windows<'py>(
    image: PyReadonlyArray2<'py, u8>,
    boxes: Frames,
    ignore: Frames,
    window: (usize, usize),
    counts: [usize; 2],
    mirror: bool,
    seed: u64,
) -> PyResult<(WindowStack<'py>, WindowStack<'py>)> {
    let (py, image, window) = (image.py(), view(&image)?, Size::new(window.0, window.1));
    let (objects, ignore) = (upright(boxes), upright(ignore));
    let jitter = Jitter { window, mirror, seed };
    let [good, bad] = run(py, 1, |runtime| {
        train::cut_windows(runtime, image, &objects, &ignore, counts, jitter)
    })?;
    Ok((stack(py, good, window)?, stack(py, bad, window)?))
}

#[derive(FromPyObject)]
struct VisitPlan {
    orientation: u8,
    min_scale: f64,
    share: f64,
    limit: usize,
    seed: u64,
}

/// Some of the windows that the cascade accepts, how many it accepted, and the positions scanned.
#[pyfunction]
fn mine<'py>(
    cascade: &Cascade,
    background: PyReadonlyArray2<'py, u8>,
    keep_out: Frames,
    visit: VisitPlan,
) -> PyResult<(WindowStack<'py>, usize, u64)> {
    let (py, background) = (background.py(), view(&background)?);
    let VisitPlan { orientation, min_scale, share, limit, seed } = visit;
    let keep_out = upright(keep_out);
    let visit = Visit { orientation, min_scale, share, limit, seed };
    let mined = run(py, 1, |runtime| {
        train::mine(&cascade.0.cascade, runtime, background, &keep_out, visit)
    })?;
    Ok((
        stack(py, mined.windows, cascade.0.cascade.model().window)?,
        mined.accepted,
        mined.positions,
    ))
}

/// For each window, whether mining could take it.
#[pyfunction]
fn are_background(windows: Frames, keep_out: Frames) -> Vec<bool> {
    let keep_out = upright(keep_out);
    upright(windows).iter().map(|window| train::is_background(window, &keep_out)).collect()
}

#[derive(FromPyObject)]
struct StagePlan {
    features: String,
    trees: usize,
    depth: usize,
    shrinkage: f64,
    draws: usize,
    seed: u64,
}

/// The next stage's trees, as the arrays of `Stages` that describe trees and nodes.
#[pyfunction]
fn boost_stage<'py>(
    positives: ScoredWindows<'py>,
    negatives: ScoredWindows<'py>,
    plan: StagePlan,
    threads: usize,
) -> PyResult<Bound<'py, PyDict>> {
    let StagePlan { features, trees, depth, shrinkage, draws, seed } = plan;
    let window = Size::new(positives.0.shape()[2], positives.0.shape()[1]);
    let family = if features == "lbp" { Family::Lbp } else { Family::Haar };
    let settings = StageSettings { window, family, trees, depth, shrinkage, draws, seed };
    let samples = [
        (c_slice(&positives.0, "positives")?, c_slice(&positives.1, "scores")?),
        (c_slice(&negatives.0, "negatives")?, c_slice(&negatives.1, "scores")?),
    ];
    let py = positives.0.py();
    to_dict(
        py,
        run(py, threads, |runtime| tree_arrays(&train::boost_stage(runtime, samples, settings)?))?,
    )
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(check_window, module)?)?;
    module.add_function(wrap_pyfunction!(cut_windows, module)?)?;
    module.add_function(wrap_pyfunction!(mine, module)?)?;
    module.add_function(wrap_pyfunction!(are_background, module)?)?;
    module.add_function(wrap_pyfunction!(boost_stage, module)?)
}
