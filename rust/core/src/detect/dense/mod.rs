//! The dense detector: one network looks at the whole picture, and each cell of its output maps
//! gives a score, a class and a box.

mod cells;
mod detector;
mod merge;
mod model;
mod passes;
mod tuning;

pub use cells::{Cell, Outputs, sigmoid};
pub use detector::Detector;
pub use model::Model;
pub use passes::Pass;
pub use tuning::Tuning;
