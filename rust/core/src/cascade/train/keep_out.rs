//! Which windows of a labelled photo may serve as negatives.

use crate::detection::Detection;

/// A window with this share of its area in one box or ignore region is not background.
const MAX_SHARE_COVERED: f64 = 0.2;

pub fn is_background(window: &Detection, keep_out: &[Detection]) -> bool {
    keep_out.iter().all(|region| window.shared_area(region) < MAX_SHARE_COVERED * window.area())
}
