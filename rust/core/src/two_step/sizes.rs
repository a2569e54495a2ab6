//! The networks see every box at one size, so how usual a size is for a class is weighed afterwards.

use super::{Reading, Tuning};
use crate::image::Size;

/// The mean sides that most objects of a class have.
#[derive(Debug, Clone, Copy)]
pub struct UsualSides {
    pub least: f64,
    pub greatest: f64,
    /// Another least, as a share of the picture's mean side, for objects that photos are taken of.
    pub least_share: Option<f64>,
}

impl UsualSides {
    fn penalty(self, tuning: &Tuning, side: f64, picture: Size) -> f64 {
        let whole = (picture.area() as f64).sqrt();
        let least = self.least_share.map_or(self.least, |share| share * whole);
        (tuning.size_penalty * (least / side).max(side / self.greatest).ln())
            .clamp(0.0, tuning.max_size_penalty)
    }
}

impl Reading {
    /// Lowers the odds of each class for which the box has an unusual size.
    pub(super) fn weigh_size(&mut self, tuning: &Tuning, usual: &[UsualSides], picture: Size) {
        let side = self.place.area().sqrt();
        let before = self.class_total();
        for (logit, usual) in self.class_logits.iter_mut().zip(usual) {
            *logit -= usual.penalty(tuning, side, picture) as f32;
        }
        self.place.score += self.class_total() - before + (side / tuning.small_side).min(1.0).ln();
    }
}
