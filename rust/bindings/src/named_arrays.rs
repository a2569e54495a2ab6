//! A dict of NumPy arrays as the core's named arrays, and back.

use haarwolf_core::arrays::{Arrays, Element, Values};
use numpy::prelude::*;
use numpy::{PyArrayDyn, PyUntypedArray};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::types::PyDict;

use crate::arrays::shaped;
use crate::call::to_python;

pub fn from_dict(dict: &Bound<'_, PyDict>) -> PyResult<Arrays> {
    let mut arrays = Arrays::default();
    for (name, array) in dict {
        let (name, array): (String, Bound<'_, PyUntypedArray>) =
            (name.extract()?, array.cast_into()?);
        let dtype = array.dtype();
        match (dtype.kind(), dtype.itemsize()) {
            (b'i', 1) => copy::<i8>(&mut arrays, &name, &array)?,
            (b'u', 1) => copy::<u8>(&mut arrays, &name, &array)?,
            (b'b', 1) => copy::<bool>(&mut arrays, &name, &array)?,
            (b'i', 2) => copy::<i16>(&mut arrays, &name, &array)?,
            (b'i', 4) => copy::<i32>(&mut arrays, &name, &array)?,
            (b'i', 8) => copy::<i64>(&mut arrays, &name, &array)?,
            (b'f', 4) => copy::<f32>(&mut arrays, &name, &array)?,
            (b'f', 8) => copy::<f64>(&mut arrays, &name, &array)?,
            (b'U', _) => {
                let texts: Vec<String> =
                    array.call_method0("ravel")?.call_method0("tolist")?.extract()?;
                arrays.insert(&name, array.shape(), texts).map_err(to_python)?;
            }
            _ => {
                return Err(PyValueError::new_err(format!(
                    "the array '{name}' has the wrong type, {dtype}"
                )));
            }
        }
    }
    Ok(arrays)
}

fn copy<T: Element + numpy::Element>(
    arrays: &mut Arrays,
    name: &str,
    array: &Bound<'_, PyUntypedArray>,
) -> PyResult<()> {
    // NumPy's copy is aligned, in C order and in this machine's byte order, whatever the original is.
    let plain = array.call_method1("astype", (numpy::dtype::<T>(array.py()), "C"))?;
    let values = plain.cast_into::<PyArrayDyn<T>>()?.to_vec()?;
    arrays.insert(name, array.shape(), values).map_err(to_python)
}

pub fn to_dict(py: Python<'_>, arrays: Arrays) -> PyResult<Bound<'_, PyDict>> {
    let dict = PyDict::new(py);
    for (name, shape, values) in arrays.into_entries() {
        let array = match values {
            Values::Text(texts) => {
                let flat = py.import("numpy")?.call_method1("array", (texts, "U"))?;
                flat.call_method1("reshape", (shape,))?
            }
            Values::Bool(values) => shaped(py, values, shape)?.into_any(),
            Values::I8(values) => shaped(py, values, shape)?.into_any(),
            Values::U8(values) => shaped(py, values, shape)?.into_any(),
            Values::I16(values) => shaped(py, values, shape)?.into_any(),
            Values::I32(values) => shaped(py, values, shape)?.into_any(),
            Values::I64(values) => shaped(py, values, shape)?.into_any(),
            Values::F32(values) => shaped(py, values, shape)?.into_any(),
            Values::F64(values) => shaped(py, values, shape)?.into_any(),
        };
        dict.set_item(name, array)?;
    }
    Ok(dict)
}
