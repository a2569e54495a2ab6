//! Painting a cover.

use haarwolf_core::cover::{Cover, Fill};
use haarwolf_core::image::Size;
use numpy::prelude::*;
use numpy::{PyArray2, PyReadonlyArray2};
use pyo3::prelude::*;

use crate::arrays::{c_slice, shaped};
use crate::call::run;

/// A copy of the samples with the cover on it. `frame` is its centre and its half sides, and `black`
/// is the value of the style "solid".
#[pyfunction]
fn covered<'py>(
    samples: PyReadonlyArray2<'py, u16>,
    frame: [[f32; 2]; 2],
    is_ellipse: bool,
    feather: f32,
    style: &str,
    black: u16,
) -> PyResult<Bound<'py, PyArray2<u16>>> {
    let fill = match style {
        "blur" => Fill::Blur,
        "mosaic" => Fill::Mosaic,
        _ => Fill::Solid(black),
    };
    let cover = Cover { centre: frame[0], half_sides: frame[1], is_ellipse, feather, fill };
    let (py, size) = (samples.py(), Size::new(samples.shape()[1], samples.shape()[0]));
    let mut copy = c_slice(&samples, "samples")?.to_vec();
    if !copy.is_empty() {
        run(py, 1, |runtime| {
            cover.paint(runtime.simd, &mut copy, size);
            Ok(())
        })?;
    }
    shaped(py, copy, [size.height, size.width])
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(covered, module)?)
}
