//! What the learner is given.

use rand::Rng;

use super::Recipe;
use super::assign::{Prediction, assign};
use super::loss::CellLoss;
use super::samples::Sampler;
use super::truth::Truth;
use crate::dense::{Cell, Model, Outputs};
use crate::detection::scene::Scene;
use crate::nn::Painter;
use crate::nn::train::{Canvas, Learner, Light, Loss, Schedule, Task};
use crate::random::Lottery;
use crate::simd::SimdLevel;
use crate::{Result, ensure};

/// A detector's training.
pub struct Detecting {
    model: Model,
    recipe: Recipe,
    light: Light,
    mirror: Option<Vec<usize>>,
}

impl Detecting {
    /// `mirror` gives the landmark that each one becomes in a mirror, if photos may be mirrored.
    pub fn new(
        model: Model,
        recipe: Recipe,
        light: Light,
        mirror: Option<Vec<usize>>,
    ) -> Result<Self> {
        let points = model.outputs.landmarks;
        ensure!(
            mirror.iter().all(|pairs| pairs.len() == points && pairs.iter().all(|&at| at < points)),
            "the mirrored landmarks are not the model's"
        );
        Ok(Self { model, recipe, light, mirror })
    }

    pub fn learner(&self, schedule: Schedule, seed: u64) -> Result<Learner> {
        let mut learner = Learner::new(&self.model.network, &self.model.cells, schedule, seed)?;
        // A class that is learnt at one size is then known at all.
        learner.share_output_weights()?;
        Ok(learner)
    }

    /// The task that draws each scene as often as its weight says.
    pub fn on<'a>(
        &'a self,
        level: SimdLevel,
        scenes: &'a [&'a Scene],
        weights: &[f64],
    ) -> Result<impl Task + 'a> {
        let Self { model, recipe, light, mirror } = self;
        for scene in scenes {
            scene.check(model.outputs.classes, model.outputs.landmarks)?;
        }
        let (lottery, light) = (Lottery::over(scenes.len(), weights)?, *light);
        Ok(Sampler { level, model, recipe, light, scenes, lottery, mirror: mirror.as_deref() })
    }
}

impl Task for Sampler<'_> {
    type Truth = Truth;
    /// A sample's weight is the quality of its matched cells.
    const LEAST_WEIGHT: f32 = 4.0;

    fn sample(&self, rng: &mut impl Rng, painter: &mut Painter, canvas: Canvas<'_>) -> Truth {
        self.paint(rng, painter, canvas)
    }

    fn loss(&self, truth: &Truth, outputs: &[Vec<f32>], gradients: &mut [Vec<f32>]) -> Loss {
        let Self { model, recipe, .. } = *self;
        let (mut predictions, mut of_cells) = (Vec::new(), Vec::new());
        for ((output, values), gradient) in model.cells.iter().zip(outputs).zip(gradients) {
            let map = model.network.graph().maps()[output.map];
            let width = recipe.side / map.stride;
            of_cells.extend(gradient.chunks_mut(map.channels));
            for (index, values) in values.chunks(map.channels).enumerate() {
                let cell = Cell::new(index % width, index / width, map.stride);
                let edges = cell.edges(&values[Outputs::EDGES]);
                predictions.push(Prediction { cell, values, edges });
            }
        }
        let matches = assign(recipe, model.outputs, &predictions, &truth.targets);
        let weight = matches.iter().flatten().map(|found| found.quality).sum();
        let loss = CellLoss { recipe, outputs: model.outputs, truth };
        let cells = predictions.iter().zip(matches).zip(of_cells);
        let losses = cells.map(|((cell, found), gradient)| loss.of_cell(cell, found, gradient));
        Loss { total: losses.sum(), weight }
    }
}
