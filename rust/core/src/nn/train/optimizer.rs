//! The two ways in which a gradient changes parameters: Muon for matrices, and Adam for the rest.

use super::orthogonal::orthogonalise;
use crate::simd::{SimdLevel, dispatch};

const SQUARES_MOMENTUM: f32 = 0.99;

/// Running means of a gradient and of its square. Muon needs no squares.
#[derive(Debug, Clone)]
pub struct Moments {
    pub means: Vec<f32>,
    pub squares: Vec<f32>,
}

#[derive(Debug, Clone, Copy)]
pub struct Update {
    pub level: SimdLevel,
    /// Counted from 1.
    pub step: usize,
    pub momentum: f32,
    pub rate: f32,
}

impl Update {
    pub fn times(self, share: f32) -> Self {
        Self { rate: share * self.rate, ..self }
    }
}

impl Moments {
    /// Changes the values from `first` on, each by about the rate.
    #[inline(never)]
    pub fn adam(&mut self, update: Update, first: usize, gradient: &[f32], values: &mut [f32]) {
        let Update { level, step, momentum, rate } = update;
        let filled = |momentum: f32| 1.0 - momentum.powi(step.min(10_000) as i32);
        let rate = rate * filled(SQUARES_MOMENTUM).sqrt() / filled(momentum);
        let moments = self.means[first..].iter_mut().zip(&mut self.squares[first..]);
        dispatch!(level, _simd => {
            for (((mean, square), &gradient), value) in moments.zip(&gradient[first..]).zip(&mut values[first..]) {
                *mean = flushed(momentum * *mean + (1.0 - momentum) * gradient);
                *square = flushed(*square + (1.0 - SQUARES_MOMENTUM) * (gradient * gradient - *square));
                *value -= rate * *mean / (square.sqrt() + 1e-6);
            }
        });
    }

    /// Changes a matrix of `width` columns by the rate times its orthogonalised momentum. That uses up
    /// the gradient.
    #[inline(never)]
    pub fn muon(
        &mut self,
        update: Update,
        width: usize,
        gradient: &mut [f32],
        weights: &mut [f32],
    ) {
        let Update { level, momentum, rate, .. } = update;
        dispatch!(level, _simd => {
            for (mean, gradient) in self.means.iter_mut().zip(gradient.iter_mut()) {
                *mean = flushed(momentum * *mean + (1.0 - momentum) * *gradient);
                *gradient = flushed(momentum * *mean + (1.0 - momentum) * *gradient);
            }
        });
        orthogonalise(level, gradient, width);
        dispatch!(level, _simd => {
            for (weight, change) in weights.iter_mut().zip(gradient.iter()) {
                *weight -= rate * change;
            }
        });
    }
}

/// A dead unit's means would decay into subnormal numbers, which are very slow.
#[inline(always)]
fn flushed(value: f32) -> f32 {
    if value.abs() < 1e-15 { 0.0 } else { value }
}
