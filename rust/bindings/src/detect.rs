//! Detecting with a model of any family.

use std::sync::Arc;

use haarwolf_core::arrays::Arrays;
use haarwolf_core::detect::{self, Detect, Detection, Found, Settings, SizeLimit, SizeLimits};
use numpy::PyReadonlyArray3;
use pyo3::prelude::*;
use pyo3::types::PyDict;

use crate::arrays::pixels;
use crate::call::{run, to_python};
use crate::named_arrays::{from_dict, to_dict};

/// One number for the shorter side, or a width and a height.
#[derive(Clone, Copy, FromPyObject)]
enum SizeArgument {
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

#[derive(FromPyObject)]
struct SettingsArgument {
    min_size: Option<SizeArgument>,
    max_size: Option<SizeArgument>,
    min_score: Option<f64>,
    angles: Vec<f64>,
    scale_factor: Option<f64>,
}

impl From<SettingsArgument> for Settings {
    fn from(given: SettingsArgument) -> Self {
        let SettingsArgument { min_size, max_size, min_score, angles, scale_factor } = given;
        let [min_size, max_size] = [min_size, max_size].map(|size| size.map(Into::into));
        Self { sizes: SizeLimits { min_size, max_size }, min_score, angles, scale_factor }
    }
}

#[pyclass(frozen, module = "haarwolf._core")]
pub struct Detector(pub Arc<dyn Detect>);

#[pymethods]
impl Detector {
    #[new]
    fn new(arrays: &Bound<'_, PyDict>) -> PyResult<Self> {
        detect::from_arrays(&from_dict(arrays)?).map(Arc::from).map(Self).map_err(to_python)
    }

    #[getter]
    fn class_count(&self) -> usize {
        self.0.description().classes
    }

    #[getter]
    fn landmark_count(&self) -> usize {
        self.0.description().landmarks
    }

    #[getter]
    fn min_score(&self) -> f64 {
        self.0.description().min_score
    }

    #[getter]
    fn scores_are_probabilities(&self) -> bool {
        self.0.description().scores_are_probabilities
    }

    fn facts(&self) -> Vec<(&'static str, String)> {
        self.0.facts()
    }

    fn thorough_arrays<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyDict>> {
        to_dict(py, self.0.thorough_arrays().map_err(to_python)?)
    }

    /// The columns of `haarwolf.Detections`, by name. Given `expected` boxes, it looks only there.
    fn detect<'py>(
        &self,
        image: PyReadonlyArray3<'py, u8>,
        settings: SettingsArgument,
        expected: Option<Vec<[f64; 4]>>,
        threads: usize,
    ) -> PyResult<Bound<'py, PyDict>> {
        let (py, image, settings) = (image.py(), pixels(&image)?, settings.into());
        let columns = run(py, threads, |runtime| {
            let found = match expected {
                Some(frames) => {
                    let boxes = Vec::from_iter(frames.into_iter().map(Detection::from_frame));
                    self.0.detect_near(runtime, image, &settings, &boxes)
                }
                None => self.0.detect(runtime, image, &settings),
            };
            columns(&found?, self.landmark_count())
        })?;
        to_dict(py, columns)
    }
}

fn columns(found: &[Found], landmarks: usize) -> haarwolf_core::Result<Arrays> {
    let objects = || found.iter().map(|found| &found.object);
    let mut arrays = Arrays::default();
    arrays.insert_rows("boxes", found.iter().map(|found| found.pixel_box));
    arrays.insert_list("scores", objects().map(|object| object.detection.score));
    arrays.insert_list("angles", objects().map(|object| object.detection.angle));
    arrays.insert_rows("frames", objects().map(|object| object.detection.frame()));
    arrays.insert_list("class_ids", objects().map(|object| object.class as i64));
    let points = objects().flat_map(|object| object.landmarks.as_flattened()).copied();
    arrays.insert("landmarks", &[found.len(), landmarks, 2], points.collect())?;
    Ok(arrays)
}

/// The tuning that a newly trained model of this family stores.
#[pyfunction]
fn default_tuning<'py>(py: Python<'py>, family: &str) -> PyResult<Bound<'py, PyDict>> {
    to_dict(py, detect::default_tuning(family).map_err(to_python)?)
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_class::<Detector>()?;
    module.add_function(wrap_pyfunction!(default_tuning, module)?)
}
