//! Tiny convolutional networks. They are trained in floats, and run in 16-bit integers.

mod backward;
mod layers;
mod network;
pub(crate) mod optimizer;
pub(crate) mod product;
mod trainer;

pub use layers::{Architecture, Layer, PANEL};
pub use network::{Activations, INPUT_ONE, Network};
pub use trainer::{Batch, Trainer};

#[cfg(test)]
mod tests;
