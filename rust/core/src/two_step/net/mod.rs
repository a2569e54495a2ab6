//! Tiny convolutional networks. They are trained in floats, and run in 16-bit integers.

#[cfg(feature = "train")]
mod backward;
mod layers;
mod network;
#[cfg(feature = "train")]
mod trainer;

use crate::nn::PANEL;
pub use layers::{Architecture, Layer};
pub use network::{Activations, INPUT_ONE, Network};
#[cfg(feature = "train")]
pub use trainer::{Batch, Trainer};

#[cfg(test)]
mod tests;
