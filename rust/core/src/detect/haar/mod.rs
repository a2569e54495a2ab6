//! Detecting with a Haar or LBP cascade. Unlike OpenCV's, its pyramid does not alias, reaches past the image's
//! edge and may enlarge; it skips nothing, and looks closer wherever a window does well.

mod detector;
mod margin;
mod merge;
mod tuning;

pub use detector::Detector;
pub(crate) use detector::{plan, scales};
pub use tuning::Tuning;
