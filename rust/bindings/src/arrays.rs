//! NumPy arrays as the core's slices and views, and back.

use haarwolf_core::image::{GreyView, Pixels, Size};
use numpy::ndarray::{Dimension, IntoDimension};
use numpy::prelude::*;
use numpy::{Element, PyArray, PyReadonlyArray, PyReadonlyArray2, PyReadonlyArray3};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;

use crate::call::to_python;

/// The elements in C order. `as_slice` alone would accept Fortran order too.
pub fn c_slice<'a, T: Element, D: Dimension>(
    array: &'a PyReadonlyArray<'_, T, D>,
    name: &str,
) -> PyResult<&'a [T]> {
    let slice = array.as_slice().ok().filter(|_| array.is_c_contiguous());
    slice.ok_or_else(|| PyValueError::new_err(format!("{name} must be aligned and in C order")))
}

pub fn view<'a>(image: &'a PyReadonlyArray2<'_, u8>) -> PyResult<GreyView<'a>> {
    let size = Size::new(image.shape()[1], image.shape()[0]);
    GreyView::new(c_slice(image, "image")?, size).map_err(to_python)
}

/// From an array of rows, columns and one or three channels.
pub fn pixels<'a>(image: &'a PyReadonlyArray3<'_, u8>) -> PyResult<Pixels<'a>> {
    let (size, bytes) = (Size::new(image.shape()[1], image.shape()[0]), c_slice(image, "image")?);
    if image.shape()[2] == 1 {
        GreyView::new(bytes, size).map(Pixels::Grey).map_err(to_python)
    } else {
        Ok(Pixels::Rgb(bytes, size))
    }
}

/// Hands the values to NumPy without a copy.
pub fn shaped<'py, T: Element, Shape: IntoDimension>(
    py: Python<'py>,
    values: Vec<T>,
    shape: Shape,
) -> PyResult<Bound<'py, PyArray<T, Shape::Dim>>> {
    values.into_pyarray(py).reshape(shape)
}
