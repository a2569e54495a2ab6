//! What every detector takes and gives.

use haarwolf_core::arrays::Arrays;
use haarwolf_core::detect::{Found, SizeLimit};
use pyo3::prelude::*;
use pyo3::types::PyDict;

use crate::named_arrays::to_dict;

/// One number for the shorter side, or a width and a height.
#[derive(Clone, Copy, FromPyObject)]
pub enum SizeArgument {
    ShorterSide(f64),
    Sides([f64; 2]),
}

impl From<SizeArgument> for SizeLimit {
    fn from(size: SizeArgument) -> Self {
        match size {
            SizeArgument::ShorterSide(side) => Self::ShorterSide(side),
            SizeArgument::Sides(sides) => Self::Sides(sides),
        }
    }
}

/// The fields of `haarwolf.Detections`, by name.
pub fn found_fields<'py>(py: Python<'py>, found: &[Found]) -> PyResult<Bound<'py, PyDict>> {
    let mut arrays = Arrays::default();
    arrays.insert_rows("boxes", found.iter().map(|found| found.pixel_box));
    arrays.insert_list("scores", found.iter().map(|found| found.detection.score));
    arrays.insert_list("angles", found.iter().map(|found| found.detection.angle));
    arrays.insert_rows("frames", found.iter().map(|found| found.detection.frame()));
    to_dict(py, arrays)
}
