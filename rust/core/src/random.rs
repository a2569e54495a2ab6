//! Random numbers that are the same on every machine.

use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;

use crate::{Error, Result};

pub fn generator(seed: u64) -> ChaCha8Rng {
    ChaCha8Rng::seed_from_u64(seed)
}

/// One of a seed's independent sequences, for a task that any thread may take.
pub fn numbered_generator(seed: u64, number: u64) -> ChaCha8Rng {
    let mut rng = generator(seed);
    rng.set_stream(number);
    rng
}

/// From -1 to 1, most often near 0.
pub fn wobble(rng: &mut impl Rng) -> f64 {
    rng.random::<f64>() - rng.random::<f64>()
}

/// A whole number next to `count`, whose mean is `count`.
pub fn round_at_random(rng: &mut impl Rng, count: f64) -> usize {
    (count + rng.random::<f64>()) as usize
}

/// Draws indices, each as often as its weight says.
#[derive(Debug, Clone)]
pub struct Lottery {
    running_sums: Vec<f64>,
}

impl Lottery {
    /// `None` if there is nothing to draw.
    pub fn new(weights: impl IntoIterator<Item = f64>) -> Option<Self> {
        let mut total = 0.0;
        let running_sums = Vec::from_iter(weights.into_iter().map(|weight| {
            total += weight;
            total
        }));
        (total > 0.0).then_some(Self { running_sums })
    }

    /// For so many scenes, each with its weight.
    pub fn over(scenes: usize, weights: &[f64]) -> Result<Self> {
        let lottery = Self::new(weights.iter().copied()).filter(|_| weights.len() == scenes);
        lottery.ok_or_else(|| Error::Invalid("there is no scene to learn from".into()))
    }

    /// The index that a number from 0 to 1 falls on.
    pub fn at(&self, share: f64) -> usize {
        let last = self.running_sums.len() - 1;
        self.running_sums[..last].partition_point(|&sum| sum <= share * self.running_sums[last])
    }
}

/// A chance of zero draws no number, so a setting that is off leaves every other draw as it is.
pub fn happens(rng: &mut impl Rng, chance: f64) -> bool {
    chance > 0.0 && rng.random_bool(chance)
}
