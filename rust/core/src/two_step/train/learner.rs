//! The loop that trains a network on a round's crops.

use std::ops::Range;

use rand::Rng;

use super::Crops;
use super::loss::{Target, Truth, loss};
use super::relight::{disguise, mirror, relight};
use crate::image::colour_crop_length;
use crate::random::{Lottery, numbered_generator};
use crate::simd::{SimdLevel, dispatch};
use crate::two_step::net::{Batch, Trainer};
use crate::two_step::{Model, Step, crop_side, to_input};
use crate::{Result, Runtime, ensure};

/// Of nine crops in a batch, this many show an object.
const OBJECTS_IN_NINE: usize = 5;
const WARM_UP_STEPS: f32 = 30.0;

/// The whole of one network's training. The rate falls in a straight line to zero.
#[derive(Debug, Clone, Copy)]
pub struct Schedule {
    pub steps: usize,
    pub rate: f32,
    pub decay: f32,
    /// The share of crops that are mixed with background.
    pub disguised: f64,
    pub seed: u64,
}

pub struct Learner {
    pub step: Step,
    pub trainer: Trainer,
    pub schedule: Schedule,
}

/// The crops of one kind: objects or background.
struct CropPool<'a> {
    crops: Vec<(&'a [u8], &'a Target)>,
    lottery: Lottery,
}

struct CropBatch<'a> {
    model: &'a Model,
    step: Step,
    level: SimdLevel,
    kinds: &'a [CropPool<'a>],
    schedule: Schedule,
    number: usize,
}

impl Learner {
    /// Takes these steps of the schedule, and returns their mean loss.
    pub fn learn(
        &mut self,
        runtime: Runtime<'_>,
        model: &Model,
        visits: &[&Crops],
        steps: Range<usize>,
    ) -> Result<f32> {
        let architecture = self.trainer.architecture();
        let length = colour_crop_length(crop_side(architecture));
        ensure!(
            architecture == model.network(self.step).architecture()
                && visits.iter().all(|visit| visit.pixels.len() == length * visit.targets.len()),
            "the crops were cut for another network"
        );
        let kind = |is_object: bool| {
            let all =
                visits.iter().flat_map(|visit| visit.pixels.chunks(length).zip(&visit.targets));
            let crops =
                Vec::from_iter(all.filter(|(_, target)| target.truth.is_some() == is_object));
            Some(CropPool {
                lottery: Lottery::new(crops.iter().map(|(_, target)| target.weight))?,
                crops,
            })
        };
        let kinds = Vec::from_iter([true, false].into_iter().filter_map(kind));
        ensure!(!kinds.is_empty(), "there are no crops to learn from");
        let Schedule { steps: all_steps, rate, decay, .. } = self.schedule;
        let mut total = 0.0;
        for number in steps.clone() {
            let batch = CropBatch {
                model,
                step: self.step,
                level: runtime.simd,
                kinds: &kinds,
                schedule: self.schedule,
                number,
            };
            let share =
                ((number + 1) as f32 / WARM_UP_STEPS).min(1.0 - number as f32 / all_steps as f32);
            total += self.trainer.step(runtime, &batch, number + 1, share * rate, decay)?;
        }
        Ok(total / steps.len().max(1) as f32)
    }
}

impl Batch for CropBatch<'_> {
    type Target = Option<Truth>;

    fn sample(&self, index: usize, input: &mut [i16]) -> Option<Truth> {
        let mut rng =
            numbered_generator(self.schedule.seed, (self.number * Trainer::BATCH + index) as u64);
        let kind = &self.kinds[usize::from(index % 9 >= OBJECTS_IN_NINE) % self.kinds.len()];
        let (pixels, target) = kind.crops[kind.lottery.at(rng.random())];
        let (mut crop, side) =
            (pixels.to_vec(), crop_side(self.model.network(self.step).architecture()));
        let mirrored = self.model.mirror && rng.random();
        dispatch!(self.level, _simd => {
            if mirrored {
                mirror(&mut crop, side);
            }
            if self.schedule.disguised > 0.0 && rng.random_bool(self.schedule.disguised.min(1.0)) {
                let background = &self.kinds[self.kinds.len() - 1].crops;
                let other = background[rng.random_range(0..background.len())].0;
                disguise(&mut rng, &mut crop, other, side);
            }
            relight(&mut rng, &mut crop, side);
            to_input(&crop, side, input);
        });
        let pairs = &self.model.mirrored_landmarks;
        target
            .truth
            .as_ref()
            .map(|truth| if mirrored { truth.mirrored(pairs) } else { truth.clone() })
    }

    fn loss(&self, truth: &Option<Truth>, outputs: &[f32], output_gradients: &mut [f32]) -> f32 {
        let quality = truth.as_ref().map_or(0.0, |truth| truth.quality(self.step, outputs));
        loss(self.model.outputs(), truth.as_ref(), quality, outputs, output_gradients)
    }
}
