//! Training detectors.

pub mod dense;
pub mod haar;
mod scene;
pub mod two_step;

pub use scene::Scene;
