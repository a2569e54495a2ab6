//! Training detectors.

pub mod haar;
pub mod two_step;
