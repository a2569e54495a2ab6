//! Training the two-step detector.

use haarwolf_core::arrays::Arrays;
use haarwolf_core::random::generator;
use haarwolf_core::two_step::net::Trainer;
use haarwolf_core::two_step::train as core;
use haarwolf_core::two_step::{
    Detector, Model, Step, architecture_from_arrays, network_into_arrays, trees_into_arrays,
};
use numpy::prelude::*;
use numpy::{PyArray1, PyReadonlyArray1};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::types::PyDict;

use crate::arrays::c_slice;
use crate::call::{run, to_python};
use crate::named_arrays::{from_dict, to_dict};
use crate::scene::Scene;

/// Positives, negatives, windows and seed.
type VisitArgument = (f64, f64, usize, u64);

fn to_visit((positives, negatives, windows, seed): VisitArgument) -> core::Visit {
    core::Visit { positives, negatives, windows, seed }
}

fn to_step(name: &str) -> PyResult<Step> {
    let step = [Step::Screen, Step::Verifier].into_iter().find(|step| step.name() == name);
    step.ok_or_else(|| PyValueError::new_err(format!("there is no network called {name:?}")))
}

#[pyclass(frozen, module = "haarwolf._core")]
struct TreeSamples(core::WindowSamples);

#[pyclass(frozen, module = "haarwolf._core")]
struct NetworkSamples(core::Crops);

/// A model in training.
#[pyclass(frozen, module = "haarwolf._core")]
struct TwoStep(Detector);

#[pymethods]
impl TwoStep {
    #[new]
    fn new(arrays: &Bound<'_, PyDict>) -> PyResult<Self> {
        Model::from_arrays(&from_dict(arrays)?).and_then(Detector::new).map(Self).map_err(to_python)
    }

    fn cut_windows(
        &self,
        py: Python<'_>,
        scene: &Scene,
        visit: VisitArgument,
    ) -> PyResult<TreeSamples> {
        run(py, 1, |runtime| core::cut_windows(runtime, &self.0, &scene.0, to_visit(visit)))
            .map(TreeSamples)
    }

    fn cut_crops(
        &self,
        py: Python<'_>,
        scene: &Scene,
        network: &str,
        visit: VisitArgument,
    ) -> PyResult<NetworkSamples> {
        let step = to_step(network)?;
        run(py, 1, |runtime| core::cut_crops(runtime, &self.0, step, &scene.0, to_visit(visit)))
            .map(NetworkSamples)
    }

    fn false_proposal_scores(
        &self,
        py: Python<'_>,
        scene: &Scene,
        visit: VisitArgument,
    ) -> PyResult<Vec<f64>> {
        run(py, 1, |runtime| {
            core::false_proposal_scores(runtime, &self.0, &scene.0, to_visit(visit))
        })
    }
}

#[derive(FromPyObject)]
struct GrowthArgument {
    pass_rates: Vec<f64>,
    drawn: usize,
    tries: usize,
    shrinkage: f32,
}

/// The arrays of the detector's trees, with more stages.
#[pyfunction]
fn add_stages<'py>(
    py: Python<'py>,
    detector: &TwoStep,
    samples: Vec<Py<TreeSamples>>,
    growth: GrowthArgument,
    seed: u64,
    threads: usize,
) -> PyResult<Bound<'py, PyDict>> {
    let GrowthArgument { pass_rates, drawn, tries, shrinkage } = growth;
    let growth = core::Growth { pass_rates, drawn, tries, shrinkage, seed };
    let visits = Vec::from_iter(samples.iter().map(|samples| &samples.get().0));
    let trees = run(py, threads, |runtime| {
        core::add_stages(runtime, &detector.0.model().trees, &visits, &growth)
    })?;
    let mut arrays = Arrays::default();
    trees_into_arrays(&trees, &mut arrays);
    to_dict(py, arrays)
}

#[pyclass(module = "haarwolf._core")]
struct Learner(core::Learner);

#[pymethods]
impl Learner {
    /// `arrays` give the network's layers, and the schedule is its steps, rate, decay, share of disguised
    /// crops and seed.
    #[new]
    fn new(
        arrays: &Bound<'_, PyDict>,
        network: &str,
        schedule: (usize, f32, f32, f64, u64),
    ) -> PyResult<Self> {
        let (step, (steps, rate, decay, disguised, seed)) = (to_step(network)?, schedule);
        let architecture =
            architecture_from_arrays(&from_dict(arrays)?, step).map_err(to_python)?;
        let trainer = Trainer::new(architecture, &mut generator(!seed));
        Ok(Self(core::Learner {
            step,
            trainer,
            schedule: core::Schedule { steps, rate, decay, disguised, seed },
        }))
    }

    #[classattr]
    const BATCH: usize = Trainer::BATCH;

    fn learn(
        &mut self,
        py: Python<'_>,
        detector: &TwoStep,
        samples: Vec<Py<NetworkSamples>>,
        steps: (usize, usize),
        threads: usize,
    ) -> PyResult<f32> {
        let visits = Vec::from_iter(samples.iter().map(|samples| &samples.get().0));
        run(py, threads, |runtime| {
            self.0.learn(runtime, detector.0.model(), &visits, steps.0..steps.1)
        })
    }

    /// The network's part of a model's arrays.
    fn arrays<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyDict>> {
        let mut arrays = Arrays::default();
        network_into_arrays(&self.0.trainer.network(), self.0.step, &mut arrays);
        to_dict(py, arrays)
    }

    fn state<'py>(&self, py: Python<'py>) -> Bound<'py, PyArray1<f32>> {
        self.0.trainer.state().into_pyarray(py)
    }

    fn restore(&mut self, state: PyReadonlyArray1<'_, f32>) -> PyResult<()> {
        let architecture = self.0.trainer.architecture().clone();
        self.0.trainer =
            Trainer::from_state(architecture, c_slice(&state, "state")?).map_err(to_python)?;
        Ok(())
    }
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_class::<Learner>()?;
    module.add_class::<NetworkSamples>()?;
    module.add_class::<TwoStep>()?;
    module.add_class::<TreeSamples>()?;
    module.add_function(wrap_pyfunction!(add_stages, module)?)
}
