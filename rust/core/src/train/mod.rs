//! Training detectors.

pub mod haar;
