//! From a model and a picture to scored boxes. Only `haar` and its `margin` know that family.

mod angles;
mod cut_off;
mod detection;
pub mod haar;
mod margin;
mod merge;
mod scales;

pub use angles::{Turn, distinct_angles};
pub use cut_off::{Found, apply_cut_off};
pub use detection::Detection;
pub use merge::{merge_windows, suppress_overlaps};
pub use scales::{ScaleRange, SizeLimit, scale_ladder};
