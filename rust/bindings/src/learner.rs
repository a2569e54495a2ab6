//! Training a network.

use haarwolf_core::classify::{self, train::Classifying};
use haarwolf_core::dense::train::{Detecting, Recipe, with_outputs};
use haarwolf_core::dense::{Detector, Model};
use haarwolf_core::nn::Network;
use haarwolf_core::nn::train::{Learner, Light, Schedule};
use haarwolf_core::outline::{self, train::Outlining};
use numpy::prelude::*;
use numpy::{PyArray1, PyReadonlyArray1, PyReadonlyArray3};
use pyo3::prelude::*;
use pyo3::types::PyDict;

use crate::arrays::{c_slice, pixels};
use crate::call::{run, to_python};
use crate::named_arrays::from_dict;
use crate::network::network_arrays;
use crate::scene::Scene;

fn model(arrays: &Bound<'_, PyDict>) -> PyResult<Model> {
    Model::from_arrays(&from_dict(arrays)?).map_err(to_python)
}

enum Job {
    Detect(Box<Detecting>),
    Classify(Classifying),
    Outline(Outlining),
}

/// `with_task!(job, runtime, scenes, weights, task => expression)`
macro_rules! with_task {
    ($job:expr, $runtime:ident, $scenes:ident, $weights:ident, $task:ident => $call:expr) => {{
        let scenes = Vec::from_iter($scenes.iter().map(|scene| &scene.get().0));
        match $job {
            Job::Detect(job) => job.on($runtime.simd, &scenes, &$weights).and_then(|$task| $call),
            Job::Classify(job) => job.on($runtime.simd, &scenes, &$weights).and_then(|$task| $call),
            Job::Outline(job) => job.on($runtime.simd, &scenes, &$weights).and_then(|$task| $call),
        }
    }};
}

#[pyclass(module = "haarwolf._core")]
struct NetworkLearner(Learner, Job);

#[pymethods]
impl NetworkLearner {
    #[staticmethod]
    fn detecting(
        arrays: &Bound<'_, PyDict>,
        recipe: &Bound<'_, PyDict>,
        seed: u64,
        mirror: Option<Vec<usize>>,
    ) -> PyResult<Self> {
        let (model, settings) = (model(arrays)?, from_dict(recipe)?);
        let learner = || {
            let (recipe, light) = (Recipe::from_arrays(&settings)?, Light::from_arrays(&settings)?);
            let job = Detecting::new(model, recipe, light, mirror)?;
            Ok(Self(job.learner(Schedule::from_arrays(&settings)?, seed)?, Job::Detect(job.into())))
        };
        learner().map_err(to_python)
    }

    #[staticmethod]
    fn classifying(
        arrays: &Bound<'_, PyDict>,
        recipe: &Bound<'_, PyDict>,
        seed: u64,
    ) -> PyResult<Self> {
        let (arrays, settings) = (from_dict(arrays)?, from_dict(recipe)?);
        let learner = || {
            let network = Network::from_arrays(&arrays)?;
            let logits = [network.graph().output(classify::LOGITS)?.clone()];
            let job = Classifying {
                classes: logits[0].channels,
                recipe: classify::train::Recipe::from_arrays(&settings)?,
                light: Light::from_arrays(&settings)?,
            };
            let learner = Learner::new(&network, &logits, Schedule::from_arrays(&settings)?, seed)?;
            Ok(Self(learner, Job::Classify(job)))
        };
        learner().map_err(to_python)
    }

    #[staticmethod]
    fn outlining(
        arrays: &Bound<'_, PyDict>,
        recipe: &Bound<'_, PyDict>,
        seed: u64,
    ) -> PyResult<Self> {
        let (arrays, settings) = (from_dict(arrays)?, from_dict(recipe)?);
        let learner = || {
            let (schedule, light) =
                (Schedule::from_arrays(&settings)?, Light::from_arrays(&settings)?);
            let job = Outlining::new(
                outline::train::Recipe::from_arrays(&settings)?,
                light,
                schedule.side,
            );
            let learner = Outlining::learner(&Network::from_arrays(&arrays)?, schedule, seed)?;
            Ok(Self(learner, Job::Outline(job)))
        };
        learner().map_err(to_python)
    }

    fn learn(
        &mut self,
        py: Python<'_>,
        scenes: Vec<Py<Scene>>,
        weights: Vec<f64>,
        steps: (usize, usize),
        threads: usize,
    ) -> PyResult<f32> {
        run(
            py,
            threads,
            |runtime| with_task!(&self.1, runtime, scenes, weights, task => self.0.learn(runtime, &task, steps.0..steps.1)),
        )
    }

    fn round_frozen_layers(
        &mut self,
        py: Python<'_>,
        scenes: Vec<Py<Scene>>,
        weights: Vec<f64>,
        threads: usize,
    ) -> PyResult<()> {
        run(
            py,
            threads,
            |runtime| with_task!(&self.1, runtime, scenes, weights, task => self.0.round_frozen_layers(runtime, &task)),
        )
    }

    /// The network's part of a model's arrays, in 16 bits.
    fn arrays<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyDict>> {
        network_arrays(py, self.0.network())
    }

    /// The same in 8 bits, which suit samples of these scenes.
    fn rounded_arrays<'py>(
        &self,
        py: Python<'py>,
        scenes: Vec<Py<Scene>>,
        weights: Vec<f64>,
        threads: usize,
    ) -> PyResult<Bound<'py, PyDict>> {
        let network = run(
            py,
            threads,
            |runtime| with_task!(&self.1, runtime, scenes, weights, task => self.0.rounded_network(runtime, &task)),
        )?;
        network_arrays(py, Ok(network))
    }

    fn state<'py>(&mut self, py: Python<'py>) -> Bound<'py, PyArray1<f32>> {
        self.0.state().into_pyarray(py)
    }

    fn restore(&mut self, state: PyReadonlyArray1<'_, f32>) -> PyResult<()> {
        self.0.restore(c_slice(&state, "state")?).map_err(to_python)
    }
}

/// Measures what a model's framing is judged by.
#[pyclass(frozen, module = "haarwolf._core")]
struct FramingFeatures(Detector);

#[pymethods]
impl FramingFeatures {
    #[new]
    fn new(arrays: &Bound<'_, PyDict>) -> PyResult<Self> {
        Ok(Self(Detector::new(model(arrays)?)))
    }

    /// The features, the best score and the boxes' mean side, with the image at `scale` times its size.
    fn of(
        &self,
        image: PyReadonlyArray3<'_, u8>,
        scale: f64,
        threads: usize,
    ) -> PyResult<(Vec<f64>, f64, f64)> {
        let (py, image) = (image.py(), pixels(&image)?);
        let look = run(py, threads, |runtime| self.0.look_at(runtime, image, scale))?;
        let (score, side) = (look.best_score(), look.mean_side());
        Ok((look.features, score, side))
    }
}

/// A dense model's network with other classes and landmarks, each of which may start as an old one.
#[pyfunction]
fn network_with_outputs<'py>(
    arrays: &Bound<'py, PyDict>,
    classes: Vec<Option<usize>>,
    landmarks: Vec<Option<usize>>,
) -> PyResult<Bound<'py, PyDict>> {
    network_arrays(arrays.py(), with_outputs(&model(arrays)?, &classes, &landmarks))
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_class::<NetworkLearner>()?;
    module.add_class::<FramingFeatures>()?;
    module.add_function(wrap_pyfunction!(network_with_outputs, module)?)
}
