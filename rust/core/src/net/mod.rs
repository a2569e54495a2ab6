//! Tiny convolutional networks. They are trained in floats, and run in 16-bit integers.

#[cfg(feature = "train")]
mod backward;
mod layers;
mod network;
#[cfg(feature = "train")]
pub(crate) mod optimizer;
pub(crate) mod product;
#[cfg(feature = "train")]
mod trainer;

pub use layers::{Architecture, Layer, PANEL};
pub use network::{Activations, INPUT_ONE, Network};
#[cfg(feature = "train")]
pub use trainer::{Batch, Trainer};

#[cfg(test)]
mod tests;
