//! The steps of a training, and the state that lets a stopped one go on.

use std::ops::Range;

use super::Recipe;
use super::assign::{Prediction, assign};
use super::loss::Loss;
use super::samples::{Sampler, Truth};
use crate::dense::{Cell, Model, Outputs};
use crate::detection::scene::Scene;
use crate::image::Size;
use crate::nn::train::dropout::{drop_branches, perturb};
use crate::nn::train::optimizer::{Optimizer, Update};
use crate::nn::train::stage::Stage;
use crate::nn::train::tape::{Scratch, Tape, Trained, add};
use crate::nn::{FloatWeights, Graph, Layer, Network, Painter, Weights, Workspace};
use crate::parallel::Crew;
use crate::random::{Lottery, numbered_generator};
use crate::simd::SimdLevel;
use crate::{Error, Result, Runtime, ensure};

/// How far each batch moves the running statistics.
const STATISTICS_MOMENTUM: f32 = 0.03;
/// A batch with next to no objects counts as if it had this much quality in all.
const LEAST_TOTAL_QUALITY: f32 = 4.0;

pub struct Learner {
    model: Model,
    recipe: Recipe,
    seed: u64,
    mirror: Option<Vec<usize>>,
    /// The frozen layers, which run in integers.
    stem: Network,
    trained: Trained,
    optimizers: Vec<Optimizer>,
    tapes: Vec<Tape>,
}

/// One sample's loss, with its gradient at each output map.
#[derive(Default, Clone)]
struct Outcome {
    truth: Truth,
    loss: f32,
    total_quality: f32,
    gradients: Vec<Vec<f32>>,
}

impl Learner {
    /// `mirror` gives the landmark that each one becomes in a mirror, if photos may be mirrored.
    pub fn new(
        model: Model,
        recipe: Recipe,
        seed: u64,
        mirror: Option<Vec<usize>>,
    ) -> Result<Self> {
        let (graph, weights) = (model.network.graph(), model.network.weights());
        let (frozen, layers, points) = (recipe.frozen, graph.layers(), model.outputs.landmarks);
        let reads_stem = |layer: &Layer| layer.input.min(layer.added.unwrap_or(frozen)) < frozen;
        let output_layers = Vec::from_iter(graph.outputs().map(|map| map - 1));
        let is_like_first = |&layer: &usize| {
            let Layer { added, has_relu, is_depthwise, .. } = layers[layer];
            let is_plain = added.is_none() && !has_relu && !is_depthwise;
            layer >= frozen && is_plain && weights[layer] == weights[output_layers[0]]
        };
        let enlarges_stem = |(index, layer): (usize, &Layer)| {
            layer.added == Some(frozen)
                && graph.maps()[frozen].stride != graph.maps()[index + 1].stride
        };
        ensure!(
            output_layers.iter().all(is_like_first)
                && !layers[frozen..].iter().any(reads_stem)
                && !layers.iter().enumerate().any(enlarges_stem)
                && layers[frozen..]
                    .iter()
                    .all(|layer| !layer.is_depthwise || [3, 5].contains(&layer.kernel))
                && recipe.side.is_multiple_of(graph.coarsest_stride()),
            "this network is not one that haarwolf can train"
        );
        ensure!(
            mirror.iter().all(|pairs| pairs.len() == points && pairs.iter().all(|&at| at < points)),
            "the mirrored landmarks are not the model's"
        );
        let stem = Network::new(Graph::new(layers[..frozen].into())?, weights[..frozen].into())?;
        let sample = Size::new(recipe.side, recipe.side);
        let stage = |layer| Stage::new(graph, layer, sample, &weights[layer].floats());
        let trained = Trained::new(graph.clone(), (frozen..layers.len()).map(stage).collect());
        let optimizers = trained.stages.iter().map(Optimizer::new).collect();
        let tapes = (0..recipe.batch).map(|_| trained.tape(sample)).collect();
        Ok(Self { model, recipe, seed, mirror, stem, trained, optimizers, tapes })
    }

    /// Takes these steps, drawing each scene as often as its weight says. Gives the mean loss.
    pub fn learn(
        &mut self,
        runtime: Runtime<'_>,
        scenes: &[&Scene],
        weights: &[f64],
        steps: Range<usize>,
    ) -> Result<f32> {
        let Self { model, recipe, seed, mirror, stem, trained, optimizers, tapes } = self;
        for scene in scenes {
            scene.check(model.outputs.classes, model.outputs.landmarks)?;
        }
        let lottery =
            Lottery::new(weights.iter().copied()).filter(|_| weights.len() == scenes.len());
        let lottery =
            lottery.ok_or_else(|| Error::Invalid("there is no scene to learn from".into()))?;
        let (level, mirror) = (runtime.simd, mirror.as_deref());
        let sampler = Sampler { level, model, recipe, scenes, lottery, mirror };
        runtime.with_crew(recipe.batch, |crew| {
            let mut scratch = Vec::from_iter((0..crew.threads()).map(|_| Scratch::default()));
            let mut easels = Vec::from_iter((0..crew.threads()).map(|_| Default::default()));
            let (mut outcomes, mut loss) = (vec![Outcome::default(); recipe.batch], 0.0);
            for step in steps.clone() {
                runtime.check()?;
                // Samples count their generators from the other end.
                let rng = &mut numbered_generator(*seed, !(step as u64));
                drop_branches(rng, &trained.graph, recipe.drop_path, tapes);
                let samples = tapes.iter_mut().zip(&mut outcomes).enumerate();
                crew.each(&mut easels, samples, |easel, (sample, (tape, outcome))| {
                    let rng = &mut numbered_generator(*seed, (step * recipe.batch + sample) as u64);
                    let (painter, workspace): &mut (Painter, Workspace) = easel;
                    let input = stem.prepare(workspace, Size::new(recipe.side, recipe.side));
                    outcome.truth = sampler.paint(rng, painter, input);
                    stem.run(level, &mut Crew::alone(), workspace);
                    let (layout, map) = stem.map(workspace, recipe.frozen);
                    perturb(
                        rng,
                        recipe.perturbation,
                        (map, layout.channels),
                        &mut tape.raw[recipe.frozen],
                    );
                });
                let momentum = STATISTICS_MOMENTUM.max(1.0 / (step + 1) as f32);
                trained.forward(level, (crew, &mut scratch), tapes, momentum);
                crew.for_each(tapes.iter().zip(&mut outcomes), |(tape, outcome)| {
                    outcome.judge(level, recipe, model.outputs, trained, tape);
                });
                let total: f32 = outcomes.iter().map(|outcome| outcome.total_quality).sum();
                let share = 1.0 / total.max(LEAST_TOTAL_QUALITY);
                loss += share * outcomes.iter().map(|outcome| outcome.loss).sum::<f32>();
                trained.backward(level, (crew, &mut scratch), tapes, |sample, map, out| {
                    let gradient = &outcomes[sample].gradients[map];
                    out.iter_mut().zip(gradient).for_each(|(out, value)| *out = share * value);
                });
                update(level, crew, recipe, step, trained, optimizers);
            }
            Ok(loss / steps.len().max(1) as f32)
        })
    }

    /// The network as it is now.
    pub fn network(&self) -> Result<Network> {
        let learnt = self.trained.stages.iter().map(|stage| stage.folded().quantised());
        let weights = self.stem.weights().iter().cloned().chain(learnt);
        Network::new(self.trained.graph.clone(), weights.collect())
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
        self.trained.stages.iter_mut().for_each(|stage| stage.prepare(SimdLevel::best()));
        Ok(())
    }

    fn parts(&mut self) -> Vec<&mut [f32]> {
        let mut parts: Vec<&mut [f32]> = Vec::new();
        for Stage { parameters, running, .. } in &mut self.trained.stages {
            parts.extend([
                &mut parameters.weights[..],
                &mut parameters.gains,
                &mut parameters.biases,
            ]);
            parts.extend([&mut running.means[..], &mut running.variances]);
        }
        for moments in self.optimizers.iter_mut().flat_map(|optimizer| &mut optimizer.0) {
            parts.extend([&mut moments.means[..], &mut moments.squares]);
        }
        parts
    }
}

impl Outcome {
    fn judge(
        &mut self,
        level: SimdLevel,
        recipe: &Recipe,
        outputs: Outputs,
        trained: &Trained,
        tape: &Tape,
    ) {
        let graph = &trained.graph;
        let maps = Vec::from_iter(graph.outputs().map(|map| (map, trained.read(level, tape, map))));
        let mut predictions = Vec::new();
        self.gradients = vec![Vec::new(); graph.maps().len()];
        for (map, values) in &maps {
            self.gradients[*map] = vec![0.0; values.len()];
            let stride = graph.maps()[*map].stride;
            let width = recipe.side / stride;
            for (index, values) in values.chunks(outputs.channels()).enumerate() {
                let cell = Cell::new(index % width, index / width, stride);
                predictions.push(Prediction {
                    cell,
                    values,
                    edges: cell.edges(&values[Outputs::EDGES]),
                });
            }
        }
        let matches = assign(recipe, outputs, &predictions, &self.truth.targets);
        self.total_quality = matches.iter().flatten().map(|found| found.quality).sum();
        let loss = Loss { recipe, outputs, truth: &self.truth };
        let gradients =
            self.gradients.iter_mut().flat_map(|map| map.chunks_mut(outputs.channels()));
        let cells = predictions.iter().zip(matches).zip(gradients);
        self.loss =
            cells.map(|((cell, found), gradient)| loss.of_cell(cell, found, gradient)).sum();
    }
}

fn update(
    level: SimdLevel,
    crew: &mut Crew<'_>,
    recipe: &Recipe,
    step: usize,
    trained: &mut Trained,
    optimizers: &mut [Optimizer],
) {
    // The output layers share their weights, so that a class learnt at one size is known at all.
    let mut outputs = Vec::from_iter(trained.stages.iter_mut().filter(|stage| stage.is_output));
    if let [first, others @ ..] = &mut outputs[..] {
        for other in others.iter() {
            add(level, &other.gradient.weights, &mut first.gradient.weights);
            add(level, &other.gradient.biases, &mut first.gradient.biases);
        }
        others.iter_mut().for_each(|other| other.gradient = first.gradient.clone());
    }
    let done = (step as f32 + 0.5) / recipe.steps as f32;
    let share = (done / recipe.warm_up).min((1.0 - done) / (1.0 - recipe.plateau)).clamp(0.0, 1.0);
    let frozen = trained.frozen;
    crew.for_each(
        trained.stages.iter_mut().zip(optimizers).enumerate(),
        |(index, (stage, optimizer))| {
            let rate = if frozen + index < recipe.backbone {
                recipe.backbone_rate
            } else {
                recipe.head_rate
            };
            optimizer.apply(level, Update { recipe, step: step + 1, rate: share * rate }, stage);
        },
    );
}

/// The network with other outputs. Each class and landmark starts as the old one that it names, if any.
pub fn with_outputs(
    model: &Model,
    classes: &[Option<usize>],
    landmarks: &[Option<usize>],
) -> Result<Network> {
    let (old, new) =
        (model.outputs, Outputs { classes: classes.len(), landmarks: landmarks.len() });
    ensure!(
        classes.iter().flatten().all(|&class| class < old.classes)
            && landmarks.iter().flatten().all(|&point| point < old.landmarks),
        "a class or a landmark to start from is not the model's"
    );
    let mut sources = Vec::from_iter((0..Outputs::EDGES.end).map(Some));
    sources
        .extend(classes.iter().map(|class| class.map(|class| old.class_channels().start + class)));
    let channel =
        |point: Option<usize>, axis| Some(old.landmark_channels().start + 2 * point? + axis);
    sources.extend(landmarks.iter().flat_map(|&point| [channel(point, 0), channel(point, 1)]));
    sources.resize(new.channels(), None);
    // New classes start equally likely, and a lone one sure.
    let class_bias = if new.classes > 1 { -((new.classes - 1) as f32).ln() } else { 8.0 };

    let graph = model.network.graph();
    let (mut layers, mut weights) =
        (graph.layers().to_vec(), Vec::<Weights>::from(model.network.weights()));
    for layer in graph.outputs().map(|map| map - 1) {
        let FloatWeights { weights: matrix, biases, .. } = weights[layer].floats();
        let pick =
            |row: &[f32]| Vec::from_iter(sources.iter().map(|at| at.map_or(0.0, |at| row[at])));
        let mut biases = pick(&biases);
        for channel in new.class_channels().filter(|&channel| sources[channel].is_none()) {
            biases[channel] = class_bias;
        }
        let matrix = matrix.chunks(old.channels()).flat_map(pick).collect();
        let (means, deviations) = (biases.clone(), vec![1.0; biases.len()]);
        weights[layer] = FloatWeights { weights: matrix, biases, means, deviations }.quantised();
        layers[layer].channels = new.channels();
    }
    Network::new(Graph::new(layers)?, weights)
}
