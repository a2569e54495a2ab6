//! Detecting with a Haar or LBP cascade. Unlike OpenCV's, its pyramid does not alias, reaches past the image's
//! edge and may enlarge; it skips nothing, and looks closer wherever a window does well.
//!
//! Every window that passes all the stages votes with its margin over the last threshold. The unit
//! is the spread that the sum would have if each weak classifier picked a leaf at random. Windows
//! that overlap become one detection, whose box is the mean of their votes and whose score is the
//! sum.

mod detector;
mod margin;
mod merge;
pub mod opencv;
pub mod scanner;
#[cfg(feature = "train")]
pub mod train;
mod tuning;

pub use detector::Detector;
pub(crate) use detector::{plan, scales};
pub use tuning::Tuning;
