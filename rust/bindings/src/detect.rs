//! Detecting with a model of any family.

use haarwolf_core::Error;
use haarwolf_core::arrays::Arrays;
use haarwolf_core::dense;
use haarwolf_core::detection::{Detection, Found, Settings, SizeLimit, SizeLimits};
use haarwolf_core::image::Size;
use haarwolf_core::model::{self, Model};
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
    zoom: Option<f64>,
}

impl From<SettingsArgument> for Settings {
    fn from(given: SettingsArgument) -> Self {
        let SettingsArgument { min_size, max_size, min_score, angles, scale_factor, zoom } = given;
        let [min_size, max_size] = [min_size, max_size].map(|size| size.map(Into::into));
        Self { sizes: SizeLimits { min_size, max_size }, min_score, angles, scale_factor, zoom }
    }
}

#[pyclass(frozen, module = "haarwolf._core")]
pub struct Detector(pub Model);

#[pymethods]
impl Detector {
    #[new]
    fn new(arrays: &Bound<'_, PyDict>) -> PyResult<Self> {
        Model::from_arrays(&from_dict(arrays)?).map(Self).map_err(to_python)
    }

    /// Each class's own threshold.
    #[getter]
    fn min_scores(&self) -> Vec<f64> {
        self.0.min_scores().into()
    }

    #[getter]
    fn min_score(&self) -> f64 {
        self.0.detector().description().min_score
    }

    #[getter]
    fn scores_are_probabilities(&self) -> bool {
        self.0.detector().description().scores_are_probabilities
    }

    fn facts(&self) -> Vec<(&'static str, String)> {
        self.0.detector().facts()
    }

    fn thorough_arrays<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyDict>> {
        to_dict(py, self.0.detector().thorough_arrays().map_err(to_python)?)
    }

    fn zoom(
        &self,
        image: PyReadonlyArray3<'_, u8>,
        settings: SettingsArgument,
        threads: usize,
    ) -> PyResult<Option<f64>> {
        let (py, image, settings) = (image.py(), pixels(&image)?, settings.into());
        run(py, threads, |runtime| self.0.detector().zoom(runtime, image, &settings))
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
                None => self.0.detect_pixels(runtime, image, &settings),
            };
            columns(&found?, self.0.landmark_names().len())
        })?;
        to_dict(py, columns)
    }
}

/// Python passes each on to the attribute of the same name, and derives the boxes from the frames.
fn columns(found: &[Found], landmarks: usize) -> haarwolf_core::Result<Arrays> {
    let objects = || found.iter().map(|found| &found.object);
    let mut arrays = Arrays::default();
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
    to_dict(py, model::default_tuning(family).map_err(to_python)?)
}

/// A file as arrays of the newest format version, or `None` for a model that the core does not run.
#[pyfunction]
fn read_core_model<'py>(py: Python<'py>, file: &[u8]) -> PyResult<Option<Bound<'py, PyDict>>> {
    match py.detach(|| model::read_arrays(file)) {
        Err(Error::NotADetector(_)) => Ok(None),
        result => to_dict(py, result.map_err(to_python)?).map(Some),
    }
}

#[pyfunction]
fn added_in_version_3(py: Python<'_>, is_cascade: bool) -> PyResult<Bound<'_, PyDict>> {
    to_dict(py, model::added_in_version_3(is_cascade))
}

/// For a square picture: each pass's scale, and the least and the greatest longer side that it reports.
#[pyfunction]
fn dense_passes(arrays: &Bound<'_, PyDict>, side: usize) -> PyResult<Vec<[f64; 3]>> {
    let passes = dense::Model::from_arrays(&from_dict(arrays)?)
        .and_then(|model| model.passes(Size::new(side, side), 1.0, SizeLimits::default()));
    let row = |pass: dense::Pass| [pass.scale, *pass.sides.start(), *pass.sides.end()];
    Ok(passes.map_err(to_python)?.into_iter().map(row).collect())
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_class::<Detector>()?;
    module.add_function(wrap_pyfunction!(added_in_version_3, module)?)?;
    module.add_function(wrap_pyfunction!(dense_passes, module)?)?;
    module.add_function(wrap_pyfunction!(read_core_model, module)?)?;
    module.add_function(wrap_pyfunction!(default_tuning, module)?)
}
