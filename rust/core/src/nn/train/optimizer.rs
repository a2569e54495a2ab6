//! How a gradient changes a stage. Matrices take orthogonalised momentum (Muon), and the rest Adam.

use super::stage::{Stage, transpose};
use crate::dense::train::Recipe;
use crate::nn::train::orthogonal::{flushed, orthogonalised};
use crate::simd::{SimdLevel, dispatch};

const SQUARES_MOMENTUM: f32 = 0.99;
/// A gain or bias within this leaves a channel room in 16 bits.
const MAX_GAIN: f32 = 16.0;

/// Running means of a gradient and of its square. Muon needs no squares.
#[derive(Debug, Clone)]
pub struct Moments {
    pub means: Vec<f32>,
    pub squares: Vec<f32>,
}

/// The moments of a stage's weights, gains and biases.
pub struct Optimizer(pub [Moments; 3]);

#[derive(Debug, Clone, Copy)]
pub struct Update<'a> {
    pub recipe: &'a Recipe,
    /// Counted from 1.
    pub step: usize,
    pub rate: f32,
}

impl Optimizer {
    pub fn new(stage: &Stage) -> Self {
        let zeros =
            |means, squares| Moments { means: vec![0.0; means], squares: vec![0.0; squares] };
        let (weights, channels) = (stage.parameters.weights.len(), stage.layer.channels);
        let squares = if stage.layer.is_depthwise || stage.is_output { weights } else { 0 };
        Self([zeros(weights, squares), zeros(channels, channels), zeros(channels, channels)])
    }

    pub fn apply(&mut self, level: SimdLevel, update: Update<'_>, stage: &mut Stage) {
        let Stage { parameters, gradient, layer, is_output, .. } = stage;
        let ([of_weights, of_gains, of_biases], recipe) = (&mut self.0, update.recipe);
        let (weights, width) = (&mut parameters.weights[..], layer.channels);
        // A normalised channel's weights have a length near 1.
        let usual = ((weights.len() / width) as f32).sqrt().recip();
        let bias_rate = if *is_output { recipe.output_rate } else { recipe.normalisation_rate };
        if of_weights.squares.is_empty() {
            of_weights.muon(level, update, usual, &mut gradient.weights, weights, width);
        } else {
            let share = if *is_output { recipe.output_rate } else { recipe.depthwise_rate };
            of_weights.adam(level, update, share * usual, &gradient.weights, weights);
        }
        of_gains.adam(
            level,
            update,
            recipe.normalisation_rate,
            &gradient.gains,
            &mut parameters.gains,
        );
        of_biases.adam(level, update, bias_rate, &gradient.biases, &mut parameters.biases);
        if !*is_output {
            for value in parameters.gains.iter_mut().chain(&mut parameters.biases) {
                *value = value.clamp(-MAX_GAIN, MAX_GAIN);
            }
        }
        stage.prepare(level);
    }
}

impl Moments {
    fn adam(
        &mut self,
        level: SimdLevel,
        update: Update<'_>,
        share: f32,
        gradient: &[f32],
        values: &mut [f32],
    ) {
        let momentum = update.recipe.momentum;
        let filled = |momentum: f32| 1.0 - momentum.powi(update.step.min(10_000) as i32);
        let rate = share * update.rate * filled(SQUARES_MOMENTUM).sqrt() / filled(momentum);
        let moments = self.means.iter_mut().zip(&mut self.squares);
        dispatch!(level, _simd => {
            for (((mean, square), &gradient), value) in moments.zip(gradient).zip(values) {
                *mean = flushed(momentum * *mean + (1.0 - momentum) * gradient);
                *square = flushed(*square + (1.0 - SQUARES_MOMENTUM) * (gradient * gradient - *square));
                *value -= rate * *mean / (square.sqrt() + 1e-6);
            }
        });
    }

    fn muon(
        &mut self,
        level: SimdLevel,
        update: Update<'_>,
        share: f32,
        gradient: &mut [f32],
        weights: &mut [f32],
        width: usize,
    ) {
        let (momentum, height) = (update.recipe.momentum, weights.len() / width);
        let rate = share * update.rate * (height.max(width) as f32).sqrt();
        dispatch!(level, simd => {
            for (mean, gradient) in self.means.iter_mut().zip(gradient.iter_mut()) {
                *mean = flushed(momentum * *mean + (1.0 - momentum) * *gradient);
                *gradient = flushed(momentum * *mean + (1.0 - momentum) * *gradient);
            }
            // The iteration's work grows with the cube of the matrix's width.
            if width <= height {
                let direction = orthogonalised(simd, gradient, width);
                gradient.copy_from_slice(&direction);
            } else {
                let mut turned = vec![0.0; gradient.len()];
                transpose(gradient, width, &mut turned);
                transpose(&orthogonalised(simd, &turned, height), height, gradient);
            }
            for (weight, change) in weights.iter_mut().zip(gradient.iter()) {
                *weight -= rate * change;
            }
        });
    }
}
