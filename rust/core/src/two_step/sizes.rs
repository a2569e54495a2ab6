//! The networks see every box at one size, so how usual a size is for a class is weighed afterwards.

use super::Tuning;
use crate::detection::MIN_SCALE;
use crate::image::Size;
use crate::two_step::channels::OBJECT_SIDE;

/// The least mean side, for which the picture is enlarged as far as it may be.
pub const MIN_SIDE: f64 = OBJECT_SIDE * MIN_SCALE;

/// The mean sides that most objects of a class have.
#[derive(Debug, Clone, Copy)]
pub struct UsualSides {
    pub least: f64,
    pub greatest: f64,
    /// Another least, as a share of the picture's mean side, for objects that photos are taken of.
    pub least_share: Option<f64>,
}

impl UsualSides {
    pub(super) fn penalty(self, tuning: &Tuning, side: f64, picture: Size) -> f64 {
        let whole = (picture.area() as f64).sqrt();
        let least = self.least_share.map_or(self.least, |share| share * whole);
        (tuning.size_penalty * (least / side).max(side / self.greatest).ln())
            .clamp(0.0, tuning.max_size_penalty)
    }
}
