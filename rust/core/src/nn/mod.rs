//! What all networks share, whatever their task: a graph of layers with named outputs, which runs over
//! pictures of any size.
//!
//! A map holds whole numbers, its codes, of 8 or 16 bits, so every instruction set gives the same
//! outputs. Training works in floats, and its last step rounds a network to 8 bits.

#[cfg(target_arch = "aarch64")]
mod arm;
mod convolution;
mod depthwise;
mod finish;
mod graph;
mod input;
mod job;
pub(crate) mod kernel;
mod layout;
mod maps;
mod nearest;
mod network;
mod plan;
pub(crate) mod product;
mod run;
mod runner;
pub(crate) mod storage;
#[cfg(feature = "train")]
pub mod train;
mod weights;
#[cfg(target_arch = "x86_64")]
mod x86;

pub use finish::ROUNDER;
pub use graph::{CHANNEL_GROUP, Graph, INPUT_CHANNELS, Layer, Map, Operation, Output};
pub use input::{Painter, Tone};
pub use kernel::PANEL;
pub use layout::Layout;
pub use maps::{BLACK, Coding, INPUT_CENTRE, INPUT_SPREAD, MapView, ONE, Precision, WHITE};
pub use nearest::{LARGEST_REMEMBERED, Memory, STEPS_PER_UNIT, in_steps};
pub use network::Network;
pub use plan::Plan;
pub use run::{Maps, Workspace};
pub use runner::{PIXELS_PER_THREAD, Runner, View, Workspaces};
pub use weights::{FloatWeights, Weights};

pub fn sigmoid(logit: f32) -> f32 {
    1.0 / (1.0 + (-logit).exp())
}

#[cfg(test)]
pub(crate) mod tests;
