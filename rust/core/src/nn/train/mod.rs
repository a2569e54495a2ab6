//! Training a network for any task. A [`Task`] brings its samples and its loss. The [`Learner`] runs
//! the network forwards and backwards, changes its weights, and at the end rounds it to 8 bits.

mod calibration;
mod depthwise;
mod dropout;
pub(crate) mod float_product;
mod learner;
mod light;
mod operands;
mod operators;
pub(crate) mod optimizer;
mod orthogonal;
mod pointwise;
mod rounding;
mod schedule;
mod stage;
mod tape;
mod task;
mod transpose;

pub use learner::Learner;
pub use light::Light;
pub use schedule::Schedule;
pub(crate) use schedule::settings;
pub use task::{Canvas, Loss, Task};

#[cfg(test)]
mod tests;
