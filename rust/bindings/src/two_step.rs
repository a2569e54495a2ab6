//! Detecting with the two-step detector.

use haarwolf_core::detect::two_step::{ANY_SIDE, Detector, Model, Settings};
use haarwolf_core::image::YCbCr;
use numpy::{PyArray1, PyReadonlyArray3};
use pyo3::prelude::*;
use pyo3::types::PyDict;

use crate::arrays::{Pixels, pixels, shaped};
use crate::call::{run, to_python};
use crate::detections::{SizeArgument, found_fields};
use crate::named_arrays::from_dict;

#[pyclass(frozen, module = "haarwolf._core")]
pub struct TwoStep(pub Detector);

#[pymethods]
impl TwoStep {
    #[new]
    fn new(arrays: &Bound<'_, PyDict>) -> PyResult<Self> {
        Model::from_arrays(&from_dict(arrays)?).and_then(Detector::new).map(Self).map_err(to_python)
    }

    /// The fields of `haarwolf.Detections`, with numbers for labels.
    fn detect<'py>(
        &self,
        image: PyReadonlyArray3<'py, u8>,
        sizes: [Option<SizeArgument>; 2],
        min_score: Option<f64>,
        angles: Vec<f64>,
        threads: usize,
    ) -> PyResult<Bound<'py, PyDict>> {
        let [min_size, max_size] = sizes.map(|size| size.map(Into::into));
        let settings = Settings { min_size, max_size, min_score, angles };
        let (py, image) = (image.py(), pixels(&image)?);
        let objects = run(py, threads, |runtime| match image {
            Pixels::Grey(grey) => self.0.detect(runtime, grey.into(), &settings),
            Pixels::Rgb(bytes, size) => {
                self.0.detect(runtime, YCbCr::from_rgb(runtime, bytes, size)?.view(), &settings)
            }
        })?;
        let fields = found_fields(py, &Vec::from_iter(objects.iter().map(|object| object.found)))?;
        fields.set_item(
            "labels",
            PyArray1::from_iter(py, objects.iter().map(|object| object.class)),
        )?;
        let points = objects.iter().flat_map(|object| object.landmarks.as_flattened()).copied();
        let shape = [objects.len(), self.0.model().outputs().landmarks, 2];
        fields.set_item("landmarks", shaped(py, points.collect(), shape)?)?;
        Ok(fields)
    }
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add("ANY_SIDE", ANY_SIDE)?;
    module.add_class::<TwoStep>()
}
