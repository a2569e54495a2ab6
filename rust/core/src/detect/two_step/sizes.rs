//! The networks see every box at one size, so how usual a size is for a class is weighed afterwards.

use super::Reading;
use crate::image::Size;

/// Log odds lost per unit of log size outside the usual range, and at most.
const SLOPE: f64 = 6.0;
const MAX_DOUBT: f64 = 4.0;
/// Under this side, a box's odds fall in proportion: small boxes are many, and a blurred patch passes
/// for an object more easily than a sharp one.
pub(super) const CLEAR_SIDE: f64 = 48.0;

/// The mean sides that most objects of a class have.
#[derive(Debug, Clone, Copy)]
pub struct UsualSides {
    pub least: f64,
    pub greatest: f64,
    /// Another least, as a share of the picture's mean side, for objects that photos are taken of.
    pub least_share: Option<f64>,
}

impl UsualSides {
    fn doubt(self, side: f64, picture: Size) -> f64 {
        let whole = (picture.area() as f64).sqrt();
        let least = self.least_share.map_or(self.least, |share| share * whole);
        (SLOPE * (least / side).max(side / self.greatest).ln()).clamp(0.0, MAX_DOUBT)
    }
}

impl Reading {
    /// Lowers the odds of each class for which the box has an unusual size.
    pub(super) fn weigh_size(&mut self, usual: &[UsualSides], picture: Size) {
        let side = self.place.area().sqrt();
        let before = self.class_total();
        for (logit, usual) in self.class_logits.iter_mut().zip(usual) {
            *logit -= usual.doubt(side, picture) as f32;
        }
        self.place.score += self.class_total() - before + (side / CLEAR_SIDE).min(1.0).ln();
    }
}
