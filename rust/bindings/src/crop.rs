//! Cutting regions out of an image.

use haarwolf_core::image::{Cropper, Frame, Octaves};
use numpy::{PyArray3, PyReadonlyArray2};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;

use crate::arrays::{shaped, view};
use crate::call::run;

const MAX_SIDE: usize = 1 << 15;
const MAX_COORDINATE: f64 = 1e15;

/// Each box, as x, y, width, height and its rotation in degrees, stretched upright to `size`.
#[pyfunction]
fn crop<'py>(
    image: PyReadonlyArray2<'py, u8>,
    boxes: Vec<[f64; 5]>,
    size: [usize; 2],
) -> PyResult<Bound<'py, PyArray3<u8>>> {
    let is_sound = |row: &[f64; 5]| {
        row.iter().all(|value| value.abs() < MAX_COORDINATE) && row[2].min(row[3]) > 0.0
    };
    if !(boxes.iter().all(is_sound) && size.iter().all(|side| (1..=MAX_SIDE).contains(side))) {
        return Err(PyValueError::new_err(format!(
            "boxes must be finite and not empty, and crops at most {MAX_SIDE} pixels a side"
        )));
    }
    let (py, image, [columns, rows]) = (image.py(), view(&image)?, size);
    let crops = run(py, 1, |runtime| {
        let (octaves, mut cropper) = (Octaves::new(runtime.simd, image), Cropper::default());
        let mut crops = vec![0; boxes.len() * rows * columns];
        for (&[x, y, width, height, degrees], out) in
            boxes.iter().zip(crops.chunks_mut(rows * columns))
        {
            runtime.check()?;
            let (centre, step) = (
                [x + width / 2.0, y + height / 2.0],
                [width / columns as f64, height / rows as f64],
            );
            cropper.crop(&octaves, Frame { centre, step, degrees }, columns, out);
        }
        Ok(crops)
    })?;
    shaped(py, crops, [boxes.len(), rows, columns])
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(crop, module)?)
}
