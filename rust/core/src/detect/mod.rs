//! From a model and a picture to scored boxes. Only `haar`, its `margin` and `two_step` know a family.

mod angles;
mod cut_off;
mod detection;
mod groups;
pub mod haar;
mod margin;
mod merge;
mod scales;
pub mod two_step;

pub use angles::{Turn, distinct_angles};
pub use cut_off::{Found, apply_cut_off};
pub use detection::{Detection, MATCH_OFFSET, MATCH_SIZE_RATIO};
pub use groups::group_overlapping;
pub use merge::{merge_windows, suppress_overlaps};
pub use scales::{MIN_SCALE, ScaleRange, SizeLimit, scale_ladder};
