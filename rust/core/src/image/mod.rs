//! Grey 8-bit images and what is computed from them pixel by pixel.

pub mod crop;
pub(crate) mod integral;
mod octaves;
pub(crate) mod resize;
mod view;
pub(crate) mod warp;

pub use octaves::Octaves;
pub use resize::Scaled;
pub use view::{Image, Size, View};
