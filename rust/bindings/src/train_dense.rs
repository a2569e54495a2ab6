//! Training the dense detector.

use haarwolf_core::arrays::Arrays;
use haarwolf_core::dense::train::{Learner, Recipe, with_outputs};
use haarwolf_core::dense::{Detector, Model};
use haarwolf_core::nn::{FloatWeights, Graph, Network};
use numpy::prelude::*;
use numpy::{PyArray1, PyReadonlyArray1, PyReadonlyArray3};
use pyo3::prelude::*;
use pyo3::types::PyDict;

use crate::arrays::{c_slice, pixels};
use crate::call::{run, to_python};
use crate::named_arrays::{from_dict, to_dict};
use crate::scene::Scene;

fn model(arrays: &Bound<'_, PyDict>) -> PyResult<Model> {
    Model::from_arrays(&from_dict(arrays)?).map_err(to_python)
}

fn network_arrays(
    py: Python<'_>,
    network: haarwolf_core::Result<Network>,
) -> PyResult<Bound<'_, PyDict>> {
    let mut arrays = Arrays::default();
    network.map_err(to_python)?.write_arrays(&mut arrays);
    to_dict(py, arrays)
}

#[pyclass(module = "haarwolf._core")]
struct DenseLearner(Learner);

#[pymethods]
impl DenseLearner {
    #[new]
    fn new(
        arrays: &Bound<'_, PyDict>,
        recipe: &Bound<'_, PyDict>,
        seed: u64,
        mirror: Option<Vec<usize>>,
    ) -> PyResult<Self> {
        let recipe = Recipe::from_arrays(&from_dict(recipe)?).map_err(to_python)?;
        Learner::new(model(arrays)?, recipe, seed, mirror).map(Self).map_err(to_python)
    }

    fn learn(
        &mut self,
        py: Python<'_>,
        scenes: Vec<Py<Scene>>,
        weights: Vec<f64>,
        steps: (usize, usize),
        threads: usize,
    ) -> PyResult<f32> {
        let scenes = Vec::from_iter(scenes.iter().map(|scene| &scene.get().0));
        run(py, threads, |runtime| self.0.learn(runtime, &scenes, &weights, steps.0..steps.1))
    }

    /// The network's part of a model's arrays.
    fn arrays<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyDict>> {
        network_arrays(py, self.0.network())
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

/// A network's arrays, from its layers and their weights as floats.
#[pyfunction]
fn quantise_network<'py>(arrays: &Bound<'py, PyDict>) -> PyResult<Bound<'py, PyDict>> {
    let floats = from_dict(arrays)?;
    let network = Graph::from_arrays(&floats).and_then(|graph| {
        let weights = FloatWeights::from_arrays(&floats, &graph)?;
        Network::new(graph, weights.iter().map(FloatWeights::quantised).collect())
    });
    network_arrays(arrays.py(), network)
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
    module.add_class::<DenseLearner>()?;
    module.add_class::<FramingFeatures>()?;
    module.add_function(wrap_pyfunction!(network_with_outputs, module)?)?;
    module.add_function(wrap_pyfunction!(quantise_network, module)?)
}
