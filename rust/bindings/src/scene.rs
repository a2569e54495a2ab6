//! A labelled photo as the trainers take it.

use haarwolf_core::detection::scene as core;
use haarwolf_core::image::{Image, Pixels, YCbCr};
use numpy::PyReadonlyArray3;
use pyo3::prelude::*;
use pyo3::types::PyDict;

use crate::arrays::pixels;
use crate::call::run;
use crate::named_arrays::from_dict;

#[pyclass(frozen, module = "haarwolf._core")]
pub struct Scene(pub core::Scene);

#[pymethods]
impl Scene {
    #[new]
    fn new(
        image: PyReadonlyArray3<'_, u8>,
        labels: &Bound<'_, PyDict>,
        shrunk_by: f64,
    ) -> PyResult<Self> {
        let (py, image, labels) = (image.py(), pixels(&image)?, from_dict(labels)?);
        run(py, 1, |runtime| {
            let image = match image {
                Pixels::Grey(grey) => {
                    YCbCr { luma: Image::new(grey.pixels().to_vec(), grey.size())?, chroma: None }
                }
                Pixels::Rgb(bytes, size) => YCbCr::from_rgb(runtime, bytes, size)?,
            };
            core::Scene::new(runtime.simd, image, &labels, shrunk_by).map(Self)
        })
    }
}
