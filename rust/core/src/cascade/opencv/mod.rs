//! `detectMultiScale` as OpenCV 4.14 computes it, to the bit.

mod group;
mod multi_scale;
mod skip;

pub use group::{Group, group_rectangles};
pub use multi_scale::{Settings, detect, grey_from_bgr};
pub use skip::SkipRule;
