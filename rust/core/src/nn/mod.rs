//! Convolutional networks over whole pictures of any size. They run in 16-bit integers, so every
//! instruction set gives the same outputs; `train::dense` trains them.

mod graph;
mod input;
mod kernels;
mod layout;
mod network;
pub(crate) mod product;
#[cfg(feature = "train")]
pub mod train;
mod weights;

pub use graph::{CHANNEL_GROUP, Graph, INPUT_CHANNELS, Layer, Map};
pub use input::{INPUT_CENTRE, INPUT_SPREAD, Painter, Tone};
pub use kernels::ROUNDER;
pub use layout::Layout;
pub use network::{Network, ONE, Workspace};
pub use product::PANEL;
pub use weights::{FloatWeights, Weights};

#[cfg(test)]
pub(crate) mod tests;
