//! Training cascades: windows cut from objects, negatives mined with the scanner, and boosted stages.
//!
//! Samples are raw windows laid one after another. Random choices come from seeds alone, and sums
//! that threads share are integers, so neither threads nor the instruction set change a model.

mod histogram;
mod jitter;
mod keep_out;
mod mining;
mod pool;
mod split;
mod stage;
mod tree;

pub use jitter::{Jitter, cut_windows};
pub use keep_out::is_background;
pub use mining::{Mined, Visit, mine};
pub use pool::Family;
pub use stage::{StageSettings, boost_stage};

#[cfg(test)]
mod tests;
