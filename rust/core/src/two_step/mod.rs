//! The two-step detector. A cascade of trees proposes boxes; a small network screens them, and a
//! larger one scores what is left, names its class, moves its edges and places its landmarks.
//!
//! 1. The picture is split into brightness and half-size chroma, with three levels to each halving.
//!    Each level is stretched so that the objects that it looks for become squares of 16 pixels.
//! 2. The trees see windows of 14x14 cells, so an object with its surroundings. The later levels
//!    have few windows, so their sums get a score bias, and more of them pass.
//! 3. The screen, of 0.3 or 0.5 million multiply-adds, scores and moves each peak on a 32x32 crop.
//! 4. The verifier, of 2.1 or 4.6 million, looks at a promising box a second time, in a mirror,
//!    unless the box is small and already sure.

mod arrays;
pub mod channels;
mod detector;
mod levels;
mod merge;
mod model;
pub mod net;
mod propose;
mod sizes;
#[cfg(feature = "train")]
pub mod train;
mod tuning;
mod verify;

pub use arrays::{architecture_from_arrays, network_into_arrays, trees_into_arrays};
pub use detector::Detector;
pub use levels::LEVEL_STEP;
pub use model::{Model, Outputs, Step};
pub use sizes::UsualSides;
pub use tuning::Tuning;
pub use verify::{CELL_VALUES, PLACE_UNIT};
pub(crate) use verify::{Reading, crop_frame, crop_side, encode_box, move_box, to_input};
