//! Grey 8-bit images and what is computed from them pixel by pixel.

mod view;

pub use view::{Image, Size, View};
