//! Detecting with the two-step detector.

use haarwolf_core::detect::Detection;
use haarwolf_core::detect::two_step::{Detector, Model, Settings};
use haarwolf_core::image::{ColourView, YCbCr};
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

    /// The fields of `haarwolf.Detections`, with numbers for labels. Given `expected` boxes, it
    /// looks only there.
    fn detect<'py>(
        &self,
        image: PyReadonlyArray3<'py, u8>,
        sizes: [Option<SizeArgument>; 2],
        min_score: Option<f64>,
        angles: Vec<f64>,
        threads: usize,
        expected: Option<Vec<[f64; 4]>>,
    ) -> PyResult<Bound<'py, PyDict>> {
        let [min_size, max_size] = sizes.map(|size| size.map(Into::into));
        let settings = Settings { min_size, max_size, min_score, angles };
        let (py, image) = (image.py(), pixels(&image)?);
        let expected =
            expected.map(|rows| Vec::from_iter(rows.into_iter().map(Detection::from_frame)));
        let objects = run(py, threads, |runtime| {
            let find = |view: ColourView<'_>| match &expected {
                Some(boxes) => self.0.confirm(runtime, view, &settings, boxes),
                None => self.0.detect(runtime, view, &settings),
            };
            match image {
                Pixels::Grey(grey) => find(grey.into()),
                Pixels::Rgb(bytes, size) => find(YCbCr::from_rgb(runtime, bytes, size)?.view()),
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
    module.add_class::<TwoStep>()
}
