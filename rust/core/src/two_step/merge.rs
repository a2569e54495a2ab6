//! From many readings of an object to one.

use super::{Reading, Tuning};
use crate::detection::group_overlapping;
use crate::{Result, Runtime};

/// Lowers the log odds of each box that lies within a better one of its class, as a part of it would.
pub fn penalise_parts(
    runtime: Runtime<'_>,
    tuning: &Tuning,
    readings: &mut [Reading],
    penalty: f64,
) -> Result<()> {
    let places = Vec::from_iter(readings.iter().map(|reading| reading.place));
    for group in group_overlapping(runtime, &places, tuning.part_iou)? {
        let (whole, belief, class) =
            (places[group[0]], readings[group[0]].belief(), readings[group[0]].classes()[0].0);
        for &part in &group[1..] {
            if whole.shared_area(&places[part]) >= tuning.part_share * places[part].area()
                && readings[part].classes()[0].0 == class
            {
                readings[part].place.score -= belief * penalty;
            }
        }
    }
    Ok(())
}

/// One reading for each group that overlaps, best first. The best one moves towards those
/// near it, the more the surer they are, and gains a little from their agreement.
pub fn merge(
    runtime: Runtime<'_>,
    tuning: &Tuning,
    readings: Vec<Reading>,
    max_iou: f64,
) -> Result<Vec<Reading>> {
    let places = Vec::from_iter(readings.iter().map(|reading| reading.place));
    let merged = group_overlapping(runtime, &places, max_iou)?.into_iter().map(|group| {
        let mut best = readings[group[0]].clone();
        let mut total = best.belief().powi(2).max(f64::MIN_POSITIVE);
        let mut support = 0.0;
        for other in group[1..].iter().map(|&index| &readings[index]) {
            if places[group[0]].iou(&other.place) >= tuning.support_iou {
                total += other.belief().powi(2);
                support += other.belief();
                best.blend(other, other.belief().powi(2) / total);
            }
        }
        best.place.score += tuning.support_weight * f64::ln_1p(support);
        best
    });
    let mut merged = Vec::from_iter(merged);
    merged.sort_by(|a, b| b.place.score.total_cmp(&a.place.score));
    Ok(merged)
}
