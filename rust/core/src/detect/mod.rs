//! From a model and a picture to scored boxes. Every family implements [`Detect`], and only its own
//! folder knows how it works.

mod angles;
pub mod dense;
mod detection;
mod families;
mod groups;
pub mod haar;
mod interface;
mod object;
mod scales;
mod tuning;
pub mod two_step;

pub use angles::Turn;
pub use detection::{Detection, MATCH_OFFSET, MATCH_SIZE_RATIO};
pub use families::{default_tuning, from_arrays};
pub use groups::group_overlapping;
pub use interface::{Description, Detect, Search, Settings};
pub use object::{Found, Object, Placed};
pub use scales::{ANY_SIDE, MIN_SCALE, ScaleRange, SizeLimit, SizeLimits, scale_ladder};
