//! 8-bit images and what is computed from them pixel by pixel.

mod colour;
mod crop;
pub(crate) mod integral;
mod octaves;
mod pixels;
mod raster;
pub(crate) mod resize;
mod shrink;
mod view;

pub use colour::{ColourView, NEUTRAL, YCbCr};
pub use crop::{Cropper, Frame, colour_crop_length, crop_from_halving};
pub use octaves::{Octaves, Picture, ScaledColour};
pub use pixels::Pixels;
pub use raster::{PixelFormat, Raster};
pub use resize::Scaled;
pub use view::{GreyView, Image, Size};
