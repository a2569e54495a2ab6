//! From a model and a picture to scored boxes. Every family implements [`Detect`], and only its own
//! folder knows how it works.

mod angles;
mod groups;
mod interface;
mod object;
mod scales;
#[cfg(feature = "train")]
pub mod scene;
mod scored_box;
pub(crate) mod tuning;

pub use angles::Turn;
pub use groups::group_overlapping;
pub use interface::{Description, Detect, Search, Settings};
pub use object::{Found, Object, Placed};
pub use scales::{ANY_SIDE, MIN_SCALE, ScaleRange, SizeLimit, SizeLimits, scale_ladder};
pub use scored_box::{Detection, MATCH_OFFSET, MATCH_SIZE_RATIO};
