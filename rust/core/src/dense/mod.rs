//! The dense detector: one network looks at the whole picture, and each cell of its output maps
//! gives a score, a class and a box.
//!
//! The network is MobileNetV4's small convolutional backbone, with a neck that runs from its
//! coarsest map to its finest and back, and outputs at strides 8, 16 and 32. It has 1.4 million
//! parameters, and takes 4,700 multiply-adds a pixel. `pretraining/network.py` lays it out; the
//! core knows only the graph in the model's file.

mod cells;
mod detector;
mod framing;
mod merge;
mod model;
mod passes;
mod pool;
#[cfg(feature = "train")]
pub mod train;
mod tuning;

pub use cells::{Cell, Outputs};
pub use detector::Detector;
pub use framing::Look;
pub use merge::{RIVAL_IOU, RIVAL_SHARE};
pub use model::{CELLS, FEATURES, Model};
pub use passes::Pass;
pub use tuning::Tuning;
