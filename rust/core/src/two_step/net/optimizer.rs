//! How a gradient changes a layer. Hidden weights take orthogonalised momentum (the Muon method),
//! which needs no batch normalisation; biases and the last layer take Adam.

use fearless_simd::prelude::*;

use super::network::MAX_WEIGHT;
use crate::nn::train::orthogonal::{flushed, orthogonalised};

const MOMENTUM: f32 = 0.85;
const SQUARES_MOMENTUM: f32 = 0.99;
/// Adam's step, as a share of the rate.
const ADAM_SHARE: f32 = 0.04;

#[derive(Debug, Clone, Copy)]
pub struct Update {
    /// Counted from 1.
    pub step: usize,
    pub rate: f32,
    pub decay: f32,
}

/// Running means of a layer's gradient and of its square.
pub struct Moments {
    pub means: Vec<f32>,
    pub squares: Vec<f32>,
}

impl Moments {
    /// The first `hidden` parameters are a matrix of hidden weights with `width` columns.
    #[inline(always)]
    pub fn apply<S: Simd>(
        &mut self,
        simd: S,
        update: Update,
        gradient: &mut [f32],
        parameters: &mut [f32],
        (hidden, width): (usize, usize),
    ) {
        for (mean, &derivative) in self.means.iter_mut().zip(gradient.iter()) {
            *mean = flushed(MOMENTUM * *mean + (1.0 - MOMENTUM) * derivative);
        }
        if hidden > 0 {
            for (derivative, &mean) in gradient[..hidden].iter_mut().zip(&self.means) {
                *derivative = MOMENTUM * mean + (1.0 - MOMENTUM) * *derivative;
            }
            let direction = orthogonalised(simd, &gradient[..hidden], width);
            let kept = 1.0 - update.rate * update.decay;
            for (weight, &change) in parameters.iter_mut().zip(direction.iter()) {
                *weight = (kept * *weight - update.rate * change).clamp(-MAX_WEIGHT, MAX_WEIGHT);
            }
        }
        let filled = |momentum: f32| 1.0 - momentum.powi(update.step.min(10_000) as i32);
        let rate = ADAM_SHARE * update.rate * filled(SQUARES_MOMENTUM).sqrt() / filled(MOMENTUM);
        for index in hidden..parameters.len() {
            let square = &mut self.squares[index];
            *square =
                flushed(*square + (1.0 - SQUARES_MOMENTUM) * (gradient[index].powi(2) - *square));
            let change = rate * self.means[index] / (square.sqrt() + 1e-6);
            parameters[index] = (parameters[index] - change).clamp(-MAX_WEIGHT, MAX_WEIGHT);
        }
    }
}
