//! The two-step detector. A cascade of trees proposes boxes; a small network screens them, and a
//! larger one scores what is left, names its class, moves its edges and places its landmarks.

mod arrays;
mod detector;
mod levels;
mod merge;
mod model;
mod propose;
mod sizes;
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
