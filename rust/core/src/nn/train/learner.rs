//! The steps of a training, and the state that lets a stopped one go on.

use std::ops::Range;

use super::calibration::Calibration;
use super::dropout::{drop_branches, perturb};
use super::optimizer::Update;
use super::rounding::in_8_bits;
use super::stage::Stage;
use super::tape::{Scratch, Tape, Trained, add};
use super::task::Easel;
use super::{Loss, Schedule, Task};
use crate::image::Size;
use crate::nn::{FloatWeights, Graph, Layer, Network, Operation, Output, Plan};
use crate::parallel::Crew;
use crate::random::numbered_generator;
use crate::simd::SimdLevel;
use crate::{Result, Runtime, ensure};

/// How far each batch moves the running statistics.
const STATISTICS_MOMENTUM: f32 = 0.03;
/// The samples that a network is measured on before it is rounded to 8 bits, unless it learnt from fewer.
const CALIBRATION_SAMPLES: usize = 128;
const FROZEN_SAMPLES: usize = 16;

pub struct Learner {
    schedule: Schedule,
    seed: u64,
    /// The frozen layers and one more, as they were given and as they run. Without a reader, their
    /// map would keep 16 bits.
    stem_floats: Vec<FloatWeights>,
    stem: Network,
    frozen: Plan,
    /// The maps that the task judges.
    outputs: Vec<usize>,
    shares_output_weights: bool,
    trained: Trained,
    tapes: Vec<Tape>,
}

/// One sample's loss, with its gradient at each output.
#[derive(Default)]
struct Outcome<Truth> {
    truth: Truth,
    loss: Loss,
    gradients: Vec<Vec<f32>>,
}

impl Learner {
    /// `outputs` are those that the task judges, which must be all the maps that no layer reads.
    pub fn new(start: &Network, outputs: &[Output], schedule: Schedule, seed: u64) -> Result<Self> {
        let (graph, frozen) = (start.graph(), schedule.frozen);
        let (layers, maps) = (graph.layers(), graph.maps());
        let outputs = Vec::from_iter(outputs.iter().map(|output| output.map));
        let can_learn = |index: usize| {
            let Layer { input, added, kernel, operation, has_relu, .. } = layers[index];
            let is_plain = added.is_none() && !has_relu && operation == Operation::Convolution;
            input.min(added.unwrap_or(frozen)) >= frozen
                && (added != Some(frozen) || maps[frozen].stride == maps[index + 1].stride)
                && (operation != Operation::Depthwise || [3, 5].contains(&kernel))
                && (maps[index + 1].last_reader.is_some() || is_plain)
        };
        ensure!(
            graph.ends().all(|map| map > frozen && outputs.contains(&map))
                && graph.ends().count() == outputs.len()
                && (frozen..layers.len()).all(can_learn)
                && schedule.side.is_multiple_of(graph.coarsest_stride()),
            "this network is not one that haarwolf can train"
        );
        let (sample, floats) = (Size::new(schedule.side, schedule.side), start.floats());
        let stage = |layer| Stage::new(graph, [layer, frozen], sample, &floats[layer]);
        let trained = Trained::new(graph.clone(), (frozen..layers.len()).map(stage).collect());
        let stem = Graph::new(layers[..=frozen].into(), Vec::new())?;
        Ok(Self {
            schedule,
            seed,
            frozen: Plan::new(&stem, [frozen]),
            stem: Network::from_floats(stem, &floats[..=frozen])?,
            stem_floats: floats[..=frozen].into(),
            outputs,
            shares_output_weights: false,
            tapes: (0..schedule.batch).map(|_| trained.tape(sample)).collect(),
            trained,
        })
    }

    /// Gives every output layer the first one's weights, and keeps them the same.
    pub fn share_output_weights(&mut self) -> Result<()> {
        if let [first, others @ ..] = &mut self.trained.output_stages()[..] {
            for other in others {
                let shape = |stage: &Stage| (stage.layer.channels, stage.parameters.weights.len());
                ensure!(shape(other) == shape(first), "the output layers have different shapes");
                other.parameters = first.parameters.clone();
            }
        }
        self.shares_output_weights = true;
        Ok(())
    }

    /// Takes these steps, and gives the mean loss.
    pub fn learn<T: Task>(
        &mut self,
        runtime: Runtime<'_>,
        task: &T,
        steps: Range<usize>,
    ) -> Result<f32> {
        let (level, Schedule { batch, side, frozen, .. }) = (runtime.simd, self.schedule);
        runtime.with_crew(batch, |crew| {
            let mut scratch = Vec::from_iter((0..crew.threads()).map(|_| Scratch::default()));
            let mut easels = Vec::from_iter((0..crew.threads()).map(|_| Easel::new(side)));
            let mut outcomes = Vec::from_iter((0..batch).map(|_| Outcome::<T::Truth>::default()));
            let (mut loss, may_use_bytes) = (0.0, self.may_use_bytes(steps.start));
            crew.for_each(&mut self.trained.stages, |stage| stage.prepare(level, may_use_bytes));
            for step in steps.clone() {
                runtime.check()?;
                let Self { schedule, seed, stem, frozen: plan, outputs, trained, tapes, .. } = self;
                // Samples count their generators from the other end.
                let rng = &mut numbered_generator(*seed, !(step as u64));
                drop_branches(rng, &trained.graph, schedule.drop_path, tapes);
                let samples = tapes.iter_mut().zip(&mut outcomes).enumerate();
                crew.each(&mut easels, samples, |easel, (sample, (tape, outcome))| {
                    let rng = &mut numbered_generator(*seed, (step * batch + sample) as u64);
                    let (truth, maps) = easel.run(level, task, rng, stem, plan);
                    outcome.truth = truth;
                    perturb(rng, schedule.perturbation, maps.get(frozen), &mut tape.raw[frozen]);
                });
                let momentum = STATISTICS_MOMENTUM.max(1.0 / (step + 1) as f32);
                for stage in &mut trained.stages {
                    stage.is_adopting = step < schedule.adopting_steps;
                }
                trained.forward(level, (crew, &mut scratch), tapes, momentum);
                crew.for_each(tapes.iter().zip(&mut outcomes), |(tape, outcome)| {
                    let maps =
                        Vec::from_iter(outputs.iter().map(|&map| trained.read(level, tape, map)));
                    outcome.gradients = maps.iter().map(|map| vec![0.0; map.len()]).collect();
                    outcome.loss = task.loss(&outcome.truth, &maps, &mut outcome.gradients);
                });
                let weight: f32 = outcomes.iter().map(|outcome| outcome.loss.weight).sum();
                let share = 1.0 / weight.max(T::LEAST_WEIGHT);
                loss += share * outcomes.iter().map(|outcome| outcome.loss.total).sum::<f32>();
                trained.backward(level, (crew, &mut scratch), tapes, |sample, map, out| {
                    let output =
                        outputs.iter().position(|&each| each == map).expect("`new` checked");
                    let gradient = &outcomes[sample].gradients[output];
                    out.iter_mut().zip(gradient).for_each(|(out, value)| *out = share * value);
                });
                self.update(level, crew, step);
            }
            Ok(loss / steps.len().max(1) as f32)
        })
    }

    fn update(&mut self, level: SimdLevel, crew: &mut Crew<'_>, step: usize) {
        if self.shares_output_weights
            && let [first, others @ ..] = &mut self.trained.output_stages()[..]
        {
            for other in others.iter() {
                add(level, &other.gradient.weights, &mut first.gradient.weights);
                add(level, &other.gradient.biases, &mut first.gradient.biases);
            }
            others.iter_mut().for_each(|other| other.gradient = first.gradient.clone());
        }
        let (schedule, may_use_bytes) = (&self.schedule, self.may_use_bytes(step + 1));
        crew.for_each((schedule.frozen..).zip(&mut self.trained.stages), |(layer, stage)| {
            let rate = schedule.rate(layer, step);
            stage.update(
                schedule,
                Update { level, step: step + 1, momentum: schedule.momentum, rate },
            );
            stage.prepare(level, may_use_bytes);
        });
    }

    fn may_use_bytes(&self, step: usize) -> bool {
        (step as f32) < (1.0 - self.schedule.exact_share) * self.schedule.steps as f32
    }

    /// Makes the frozen layers run in 8 bits, which suit the task's samples, until the next call.
    pub fn round_frozen_layers(&mut self, runtime: Runtime<'_>, task: &impl Task) -> Result<()> {
        let side = self.schedule.side;
        let graph = self.stem.graph().clone();
        let floats = &self.stem_floats;
        let wide = Network::from_floats(graph.clone(), floats)?;
        let measured = Calibration::measure(runtime, &wide, task, side, FROZEN_SAMPLES, self.seed)?;
        self.stem = in_8_bits(runtime, &graph, floats, &measured)?;
        Ok(())
    }

    /// The network as it is now, in 16 bits.
    pub fn network(&self) -> Result<Network> {
        Network::from_floats(self.trained.graph.clone(), &self.floats())
    }

    /// The network in 8 bits, with the ranges that its maps have on the task's samples.
    pub fn rounded_network(&self, runtime: Runtime<'_>, task: &impl Task) -> Result<Network> {
        let Schedule { steps, batch, side, .. } = self.schedule;
        let samples = CALIBRATION_SAMPLES.min(steps * batch);
        let measured =
            Calibration::measure(runtime, &self.network()?, task, side, samples, self.seed)?;
        in_8_bits(runtime, &self.trained.graph, &self.floats(), &measured)
    }

    fn floats(&self) -> Vec<FloatWeights> {
        let frozen = self.stem_floats[..self.schedule.frozen].iter().cloned();
        frozen.chain(self.trained.stages.iter().map(Stage::folded)).collect()
    }

    /// All that steps change.
    pub fn state(&mut self) -> Vec<f32> {
        self.parts().concat()
    }

    pub fn restore(&mut self, mut state: &[f32]) -> Result<()> {
        let parts = self.parts();
        ensure!(
            state.len() == parts.iter().map(|part| part.len()).sum::<usize>()
                && state.iter().all(|value| value.is_finite()),
            "the state is not one of this network"
        );
        for part in parts {
            part.copy_from_slice(state.split_off(..part.len()).unwrap_or_default());
        }
        Ok(())
    }

    fn parts(&mut self) -> Vec<&mut [f32]> {
        let (mut parts, mut of_moments): (Vec<&mut [f32]>, Vec<&mut [f32]>) = Default::default();
        for Stage { parameters, running, moments, .. } in &mut self.trained.stages {
            parts.extend([
                &mut parameters.weights[..],
                &mut parameters.gains,
                &mut parameters.biases,
            ]);
            parts.extend([&mut running.means[..], &mut running.variances]);
            of_moments.extend(
                moments.iter_mut().flat_map(|each| [&mut each.means[..], &mut each.squares]),
            );
        }
        parts.append(&mut of_moments);
        parts
    }
}
