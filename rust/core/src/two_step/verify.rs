//! Showing a box to a network, and reading its answer.

use super::{Model, Outputs, Step, Tuning, UsualSides};
use crate::detection::{Detection, Placed};
use crate::image::{Cropper, Frame, NEUTRAL, Picture, Size, colour_crop_length};
use crate::simd::dispatch;
use crate::two_step::channels::CELL;
use crate::two_step::net::{Architecture, INPUT_ONE};
use crate::{Result, Runtime};

/// A network reads cells of 2x2 pixels: four values of brightness and two of chroma.
pub const CELL_VALUES: usize = 6;
/// Shifts, growth and landmarks count in this share of a box's side.
pub const PLACE_UNIT: f32 = 0.2;
/// The share of a crop's side that the box fills.
const FILL: f64 = 0.625;
/// Added to a crop's standard deviation, in grey levels, so that noise stays small.
const SPREAD_FLOOR: f32 = 6.0;
const CHROMA_GAIN: i16 = INPUT_ONE / 16;
/// Boxes per task, and so per call of the network.
const TOGETHER: usize = 6;

/// What a network says of a box.
#[derive(Debug, Clone)]
pub struct Reading {
    /// The moved box. Its score is the log odds of an object.
    pub place: Detection,
    pub class_logits: Vec<f32>,
    pub landmarks: Vec<[f64; 2]>,
}

pub fn crop_side(architecture: &Architecture) -> usize {
    CELL * architecture.input_side()
}

/// The frame that stretches a box to a square in the middle of a crop.
pub fn crop_frame(place: &Detection, side: usize) -> Frame {
    Frame {
        centre: place.centre,
        step: place.size.map(|length| length / (FILL * side as f64)),
        degrees: 0.0,
    }
}

/// The outputs that would move the box `from` to `to`.
pub fn encode_box(from: &Detection, to: &Detection) -> [f32; 4] {
    let shift = |axis: usize| (to.centre[axis] - from.centre[axis]) / from.size[axis];
    let growth = |axis: usize| (to.size[axis] / from.size[axis]).ln();
    [shift(0), shift(1), growth(0), growth(1)].map(|change| change as f32 / PLACE_UNIT)
}

pub fn move_box(from: &Detection, outputs: &[f32]) -> Detection {
    let change = |index: usize| f64::from(outputs[index] * PLACE_UNIT).clamp(-1.5, 1.5);
    Detection {
        centre: [0, 1].map(|axis| from.centre[axis] + change(axis) * from.size[axis]),
        size: [0, 1].map(|axis| from.size[axis] * change(2 + axis).exp()),
        ..*from
    }
}

/// A colour crop as a network's input, with its brightness standardised.
#[inline(always)]
pub fn to_input(crop: &[u8], side: usize, input: &mut [i16]) {
    let (luma, chroma) = crop.split_at(side * side);
    let (mut sum, mut squares) = (0u32, 0u32);
    for &pixel in luma {
        sum += u32::from(pixel);
        squares += u32::from(pixel) * u32::from(pixel);
    }
    let count = luma.len() as u64;
    let spread =
        ((count * u64::from(squares) - u64::from(sum).pow(2)) as f32).sqrt() / count as f32;
    let mean = ((u64::from(sum) + count / 2) / count) as i16;
    // With 7 of its bits from the pixel's side, the product's upper half is the input.
    let gain = (f32::from(INPUT_ONE) * 512.0 / (spread + SPREAD_FLOOR)) as i16;
    let mut standard = [[0i16; 128]; 2];
    let half = side / 2;
    for (row, cells) in input.chunks_exact_mut(half * CELL_VALUES).enumerate() {
        for (standard, pixels) in standard.iter_mut().zip(luma[2 * row * side..].chunks_exact(side))
        {
            for (value, &pixel) in standard.iter_mut().zip(pixels) {
                *value =
                    ((i32::from((i16::from(pixel) - mean) << 7) * i32::from(gain)) >> 16) as i16;
            }
        }
        let luma = standard[0].as_chunks::<2>().0.iter().zip(standard[1].as_chunks::<2>().0);
        let colours = chroma[row * half..].iter().zip(&chroma[(half + row) * half..]);
        let centred = |value: u8| (i16::from(value) - i16::from(NEUTRAL)) * CHROMA_GAIN;
        for ((cell, (upper, lower)), (&blue, &red)) in
            cells.as_chunks_mut().0.iter_mut().zip(luma).zip(colours)
        {
            *cell = [upper[0], upper[1], lower[0], lower[1], centred(blue), centred(red)];
        }
    }
}

impl Model {
    /// What one of the networks says of each box, which it may be shown in a mirror.
    pub(crate) fn read(
        &self,
        runtime: Runtime<'_>,
        step: Step,
        picture: &Picture<'_>,
        boxes: &[Detection],
        mirrored: bool,
    ) -> Result<Vec<Reading>> {
        let network = self.network(step);
        let (side, length) =
            (crop_side(network.architecture()), network.architecture().input_length());
        let scratch = || {
            let (crop, inputs) = (vec![0; colour_crop_length(side)], vec![0; TOGETHER * length]);
            (Cropper::default(), crop, inputs, network.activations())
        };
        let parts = runtime.map_with(boxes.chunks(TOGETHER), scratch, |scratch, boxes| {
            let (cropper, crop, inputs, activations) = scratch;
            for (place, input) in boxes.iter().zip(inputs.chunks_exact_mut(length)) {
                let mut frame = crop_frame(place, side);
                frame.step[0] *= if mirrored { -1.0 } else { 1.0 };
                cropper.crop_colour(picture, frame, side, crop);
                dispatch!(runtime.simd, _simd => to_input(crop, side, input));
            }
            let outputs = network.run(runtime.simd, activations, &inputs[..boxes.len() * length]);
            let answers = boxes.iter().zip(outputs.chunks(network.architecture().outputs()));
            Ok(Vec::from_iter(
                answers.map(|(place, outputs)| self.reading(place, outputs, mirrored)),
            ))
        })?;
        Ok(parts.into_iter().flatten().collect())
    }

    fn reading(&self, shown: &Detection, outputs: &[f32], mirrored: bool) -> Reading {
        let sign = [if mirrored { -1.0 } else { 1.0 }, 1.0];
        let mut change: [f32; 4] = std::array::from_fn(|index| outputs[Outputs::PLACE][index]);
        change[0] *= sign[0];
        let points = outputs[self.outputs().landmark_range()].as_chunks::<2>().0;
        let landmark = |index: usize| {
            let point = points[if mirrored { self.mirrored_landmarks[index] } else { index }];
            [0, 1].map(|axis| {
                shown.centre[axis]
                    + f64::from(sign[axis] * point[axis] * PLACE_UNIT) * shown.size[axis]
            })
        };
        Reading {
            place: Detection { score: outputs[0].into(), ..move_box(shown, &change) },
            class_logits: outputs[self.outputs().class_range()].to_vec(),
            landmarks: (0..points.len()).map(landmark).collect(),
        }
    }
}

impl Placed for Reading {
    fn box_and_landmarks(&mut self) -> (&mut Detection, &mut [[f64; 2]]) {
        (&mut self.place, &mut self.landmarks)
    }
}

impl Reading {
    /// Lowers the odds of each class for which the box has an unusual size.
    pub(super) fn weigh_size(&mut self, tuning: &Tuning, usual: &[UsualSides], picture: Size) {
        let side = self.place.area().sqrt();
        let before = self.class_total();
        for (logit, usual) in self.class_logits.iter_mut().zip(usual) {
            *logit -= usual.penalty(tuning, side, picture) as f32;
        }
        self.place.score += self.class_total() - before + (side / tuning.small_side).min(1.0).ln();
    }

    /// The probability of an object.
    pub fn belief(&self) -> f64 {
        1.0 / (1.0 + (-self.place.score).exp())
    }

    /// The classes with their probabilities if there is an object, the likeliest first.
    pub fn classes(&self) -> Vec<(usize, f64)> {
        let total = self.class_total();
        let shares = self.class_logits.iter().map(|&logit| (f64::from(logit) - total).exp());
        let mut classes = Vec::from_iter(shares.enumerate());
        classes.sort_by(|a, b| b.1.total_cmp(&a.1));
        classes
    }

    /// The log of the sum of the classes' odds.
    pub fn class_total(&self) -> f64 {
        let highest = self.class_logits.iter().copied().fold(f32::MIN, f32::max);
        let odds = self.class_logits.iter().map(|&logit| f64::from(logit - highest).exp());
        f64::from(highest) + odds.sum::<f64>().ln()
    }

    /// Moves everything but the score towards `other` by `share`.
    pub fn blend(&mut self, other: &Self, share: f64) {
        let towards = |own: &mut [f64; 2], others: [f64; 2]| {
            *own = [0, 1].map(|axis| own[axis] + share * (others[axis] - own[axis]));
        };
        towards(&mut self.place.centre, other.place.centre);
        towards(&mut self.place.size, other.place.size);
        self.landmarks
            .iter_mut()
            .zip(&other.landmarks)
            .for_each(|(own, &others)| towards(own, others));
        for (own, others) in self.class_logits.iter_mut().zip(&other.class_logits) {
            *own += share as f32 * (others - *own);
        }
    }
}
