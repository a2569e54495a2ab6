//! Models as they are saved. [`Model`] is a detector, and [`AnyModel`] may have another task.

mod any;
mod archive;
mod families;
mod migrate;
mod npy;

use std::collections::BTreeSet;
use std::sync::{Arc, Mutex};

pub use any::AnyModel;
pub use archive::{FORMAT_VERSION, MAX_UNPACKED_BYTES, read_arrays};
pub use families::{default_tuning, detector_from_arrays};
pub use migrate::{added_in_version_3, added_in_version_5};

use crate::arrays::Arrays;
use crate::detection::{Detect, Detection, Found, Settings};
use crate::image::{Pixels, Raster};
use crate::outline::Outliner;
use crate::{Error, Result, Runtime, ensure};

/// The class of a model that names none.
const UNNAMED: &str = "object";

/// It never changes, so threads may share it.
pub struct Model {
    detector: Arc<dyn Detect>,
    classes: Vec<String>,
    landmark_names: Vec<String>,
    min_scores: Vec<f64>,
    /// The number in `classes` of each that the detector has learnt. The others had no objects.
    learnt_classes: Vec<usize>,
    outliner: Option<Box<Outliner>>,
    /// An earlier call's repacked picture, for its memory.
    idle: Mutex<Vec<u8>>,
}

impl Model {
    /// From the content of an .npz that holds a detector of any family and format version.
    pub fn load(file: &[u8]) -> Result<Self> {
        match AnyModel::load(file)? {
            AnyModel::Detector(model) => Ok(model),
            other => Err(Error::NotADetector(other.kind().into())),
        }
    }

    pub fn from_arrays(arrays: &Arrays) -> Result<Self> {
        let mut model = Self::unnamed(detector_from_arrays(arrays)?.into());
        let description = model.detector.description();
        if arrays.text("family")? != "cascade" {
            let mut count = description.classes;
            if arrays.contains("learnt_classes") {
                let numbers: &[i64] = arrays.get("learnt_classes", &[count])?;
                count = arrays.list::<String>("classes")?.len();
                ensure!(
                    numbers.is_sorted_by(|a, b| a < b)
                        && numbers.iter().all(|number| (0..count as i64).contains(number)),
                    "learnt_classes must be rising numbers of classes"
                );
                model.learnt_classes = numbers.iter().map(|&number| number as usize).collect();
            }
            model.classes = arrays.get("classes", &[count])?.into();
            model.min_scores = vec![description.min_score; count];
            model.landmark_names = arrays.get("landmark_names", &[description.landmarks])?.into();
        }
        ensure!(
            BTreeSet::from_iter(&model.classes).len() == model.classes.len(),
            "two classes have the same name"
        );
        if arrays.contains("min_scores") {
            model.min_scores = arrays.get("min_scores", &[model.classes.len()])?.into();
            ensure!(
                model.min_scores.iter().all(|score| (0.0..=1.0).contains(score)),
                "min_scores must lie between 0 and 1"
            );
        }
        model.outliner = Outliner::among(arrays)?.map(Box::new);
        Ok(model)
    }

    /// For a detector of one class with no name.
    pub fn unnamed(detector: Arc<dyn Detect>) -> Self {
        let description = detector.description();
        Self {
            detector,
            classes: vec![UNNAMED.into()],
            landmark_names: Vec::new(),
            min_scores: vec![description.min_score; description.classes],
            learnt_classes: (0..description.classes).collect(),
            outliner: None,
            idle: Mutex::default(),
        }
    }

    pub fn detector(&self) -> &dyn Detect {
        &*self.detector
    }

    pub fn classes(&self) -> &[String] {
        &self.classes
    }

    pub fn landmark_names(&self) -> &[String] {
        &self.landmark_names
    }

    /// Each class's own threshold.
    pub fn min_scores(&self) -> &[f64] {
        &self.min_scores
    }

    /// The objects in a picture, best first.
    pub fn detect(
        &self,
        runtime: Runtime<'_>,
        image: Raster<'_>,
        settings: &Settings,
    ) -> Result<Vec<Found>> {
        // A lock that is busy only costs fresh memory.
        let (mut idle, mut fresh) = (self.idle.try_lock().ok(), Vec::new());
        let scratch = idle.as_deref_mut().unwrap_or(&mut fresh);
        let pixels = image.packed(runtime.simd, self.detector.is_colour_blind(), scratch)?;
        self.detect_pixels(runtime, pixels, settings)
    }

    /// [`Self::detect`] for pixels that are already packed.
    pub fn detect_pixels(
        &self,
        runtime: Runtime<'_>,
        image: Pixels<'_>,
        settings: &Settings,
    ) -> Result<Vec<Found>> {
        let lowest = self.min_scores.iter().copied().reduce(f64::min);
        let lenient = Settings { min_score: settings.min_score.or(lowest), ..settings.clone() };
        let mut found = self.renumbered(self.detector.detect(runtime, image, &lenient)?);
        if settings.min_score.is_none() {
            found.retain(|Found { object, .. }| {
                object.detection.score >= self.min_scores[object.class]
            });
        }
        Ok(found)
    }

    /// [`Detect::detect_near`], with this model's numbers for the classes.
    pub fn detect_near(
        &self,
        runtime: Runtime<'_>,
        image: Pixels<'_>,
        settings: &Settings,
        boxes: &[Detection],
    ) -> Result<Vec<Found>> {
        Ok(self.renumbered(self.detector.detect_near(runtime, image, settings, boxes)?))
    }

    fn renumbered(&self, mut found: Vec<Found>) -> Vec<Found> {
        for Found { object, .. } in &mut found {
            object.class = self.learnt_classes[object.class];
        }
        found
    }
}

fn as_bad_model(error: Error) -> Error {
    if let Error::Invalid(message) = error { Error::BadModel(message) } else { error }
}
