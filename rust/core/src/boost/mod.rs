//! Training cascades: windows cut from objects, negatives mined with the scanner, and boosted stages.
//!
//! Samples are raw windows laid one after another. Random choices come from seeds alone, and sums
//! that threads share are integers, so neither threads nor the instruction set change a model.

mod histogram;
mod jitter;
mod mining;
mod pool;
mod split;
mod stage;
mod tree;

pub use jitter::{Jitter, Object, cut_windows};
pub use mining::{Mined, Visit, mine};
pub use pool::Family;
pub use stage::{StageSettings, boost_stage};

use rand::SeedableRng;
use rand_chacha::ChaCha8Rng;

fn generator(seed: u64) -> ChaCha8Rng {
    ChaCha8Rng::seed_from_u64(seed)
}

pub fn knob(name: &str, default: f64) -> f64 {
    static K: std::sync::OnceLock<Vec<(String, f64)>> = std::sync::OnceLock::new();
    let k = K.get_or_init(|| {
        std::env::vars()
            .filter_map(|(k, v)| Some((k.strip_prefix("K_")?.to_string(), v.parse().ok()?)))
            .collect()
    });
    k.iter().find(|(k, _)| k == name).map_or(default, |(_, v)| *v)
}

#[cfg(test)]
mod tests;
