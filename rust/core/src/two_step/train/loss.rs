//! What a network should say of a crop, and how wrong it is.

use crate::detection::Detection;
use crate::two_step::{Outputs, Step, move_box};

/// Errors of place under this, in the outputs' unit, are penalised by their square.
const SMOOTH_BELOW: f32 = 0.1;
/// Against the score and the class: each of a box's four numbers, and one axis of all the landmarks.
const PLACE_WEIGHT: f32 = 0.5;
const LANDMARKS_WEIGHT: f32 = 3.0;

#[derive(Debug, Clone)]
pub struct Target {
    /// `None` for background.
    pub truth: Option<Truth>,
    /// How often the crop is drawn, against others of its kind.
    pub weight: f64,
}

/// An object, in the terms of a network's outputs.
#[derive(Debug, Clone)]
pub struct Truth {
    pub class: usize,
    pub change: [f32; 4],
    pub landmarks: Vec<Option<[f32; 2]>>,
    pub landmark_weight: f32,
}

impl Truth {
    /// The box that a crop was cut for, in its own coordinates.
    pub const SHOWN: Detection =
        Detection { centre: [0.0; 2], size: [1.0; 2], angle: 0.0, score: 0.0 };

    pub fn mirrored(&self, pairs: &[usize]) -> Self {
        let [x, y, width, height] = self.change;
        let landmarks = pairs.iter().map(|&other| self.landmarks[other].map(|[x, y]| [-x, y]));
        Self { change: [-x, y, width, height], landmarks: landmarks.collect(), ..*self }
    }

    /// The score to aim for. It falls when the box is placed badly, so that good boxes rank first.
    pub fn quality(&self, step: Step, outputs: &[f32]) -> f32 {
        let (placed, right) = (
            move_box(&Self::SHOWN, &outputs[Outputs::PLACE]),
            move_box(&Self::SHOWN, &self.change),
        );
        // The verifier can still mend what the screen places badly.
        let [poor, good] = if step == Step::Screen { [0.25, 0.65] } else { [0.35, 0.75] };
        ((placed.iou(&right) - poor) / (good - poor)).clamp(0.0, 1.0) as f32
    }
}

/// The loss of one crop, with its gradient in `output_gradients`. `quality` is the score to aim for.
pub fn loss(
    layout: Outputs,
    truth: Option<&Truth>,
    quality: f32,
    outputs: &[f32],
    output_gradients: &mut [f32],
) -> f32 {
    let logit = outputs[0];
    output_gradients[0] = 1.0 / (1.0 + (-logit.clamp(-15.0, 15.0)).exp()) - quality;
    let mut total = logit.max(0.0) + (-logit.abs()).exp().ln_1p() - quality * logit;
    let Some(truth) = truth else { return total };

    let logits = &outputs[layout.class_range()];
    let highest = logits.iter().copied().fold(f32::MIN, f32::max);
    let odds = |logit: f32| (logit - highest).max(-20.0).exp();
    let sum: f32 = logits.iter().copied().map(odds).sum();
    for (class, (derivative, &logit)) in
        output_gradients[layout.class_range()].iter_mut().zip(logits).enumerate()
    {
        *derivative = odds(logit) / sum - f32::from(class == truth.class);
    }
    total += sum.ln() + highest - logits[truth.class];

    let mut add_error = |index: usize, wanted: f32, weight: f32| {
        let error = outputs[index] - wanted;
        let derivative = (error / SMOOTH_BELOW).clamp(-1.0, 1.0);
        output_gradients[index] = weight * derivative;
        total += weight * derivative * (error - derivative * SMOOTH_BELOW / 2.0);
    };
    Outputs::PLACE
        .zip(truth.change)
        .for_each(|(index, wanted)| add_error(index, wanted, PLACE_WEIGHT));
    let weight = LANDMARKS_WEIGHT * truth.landmark_weight / layout.landmarks.max(1) as f32;
    for (index, point) in layout.landmark_range().step_by(2).zip(&truth.landmarks) {
        for (axis, &wanted) in point.iter().flatten().enumerate() {
            add_error(index + axis, wanted, weight);
        }
    }
    total
}

#[cfg(test)]
mod tests {
    use rand::Rng;

    use super::*;
    use crate::random::generator;

    #[test]
    fn gradients_equal_finite_differences() {
        let layout = Outputs { classes: 3, landmarks: 2 };
        let landmarks = vec![None, Some([0.5, -1.0])];
        let truth =
            Truth { class: 1, change: [0.1, -0.3, 1.0, 0.0], landmarks, landmark_weight: 0.5 };
        let mut rng = generator(0);
        for (truth, quality) in [(None, 0.0), (Some(&truth), 0.7)].into_iter().cycle().take(40) {
            let outputs: [f32; 16] = std::array::from_fn(|_| rng.random_range(-1.5..1.5));
            let mut output_gradients = [0.0; 16];
            loss(layout, truth, quality, &outputs, &mut output_gradients);
            for (index, derivative) in output_gradients.into_iter().enumerate() {
                let at = |change: f32| {
                    let mut moved = outputs;
                    moved[index] += change;
                    loss(layout, truth, quality, &moved, &mut [0.0; 16])
                };
                assert!(
                    ((at(1e-3) - at(-1e-3)) / 2e-3 - derivative).abs() < 5e-3,
                    "output {index}"
                );
            }
        }
    }
}
