//! The last step of a detection: dropping low scores, and fitting boxes to the picture's pixels.

use super::Detection;
use crate::image::Size;
use crate::{Result, ensure};

/// A detection as it is reported.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Found {
    pub detection: Detection,
    /// Its x, y, width and height in whole pixels, cut off at the picture's edge.
    pub pixel_box: [i32; 4],
}

impl Found {
    pub fn new(detection: Detection, picture: Size) -> Self {
        Self { pixel_box: clip(&detection, picture), detection }
    }
}

/// The detections that score at least `min_score`, in their order.
pub fn apply_cut_off(
    detections: Vec<Detection>,
    min_score: f64,
    picture: Size,
) -> Result<Vec<Found>> {
    ensure!(!min_score.is_nan(), "min_score must not be NaN");
    let kept = detections.into_iter().filter(|detection| detection.score >= min_score);
    Ok(kept.map(|detection| Found::new(detection, picture)).collect())
}

fn clip(detection: &Detection, picture: Size) -> [i32; 4] {
    let [x, y, width, height] = detection.frame().map(f64::round_ties_even);
    let [left, right] = [x, x + width].map(|edge| edge.clamp(0.0, picture.width as f64) as i32);
    let [top, bottom] = [y, y + height].map(|edge| edge.clamp(0.0, picture.height as f64) as i32);
    [left, top, right - left, bottom - top]
}
