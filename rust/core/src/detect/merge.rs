//! From the many windows that an object sets off to one scored box.

use super::Detection;
use crate::{Result, Runtime};

/// Windows that overlap a better one by this much, as intersection over union, are the same object.
const SAME_OBJECT: f64 = 0.4;
/// A box is dropped when a better one shares this much of the smaller of the two.
const HIDDEN: f64 = 0.5;
/// A box with this many times the area of another may be a second object.
const MUCH_LARGER: f64 = 4.0;
/// What a window that only just passes is worth, beside its margin.
pub(super) const BARE_VOTE: f64 = 0.1;

/// Gathers windows round the best ones. A group's box is the mean of its votes, and its score their sum.
pub fn merge_windows(runtime: Runtime<'_>, mut windows: Vec<Detection>) -> Result<Vec<Detection>> {
    windows.sort_by(|a, b| a.centre[0].total_cmp(&b.centre[0]));
    let mut best_first: Vec<usize> = (0..windows.len()).collect();
    best_first.sort_by(|&a, &b| windows[b].score.total_cmp(&windows[a].score));
    let mut taken = vec![false; windows.len()];
    let mut merged = Vec::new();
    for seed_index in best_first {
        if taken[seed_index] {
            continue;
        }
        runtime.check()?;
        let seed = windows[seed_index];
        let reach = seed.size[0].max(seed.size[1]);
        let first = windows.partition_point(|window| window.centre[0] < seed.centre[0] - reach);
        let end = windows.partition_point(|window| window.centre[0] <= seed.centre[0] + reach);
        let mut total = Detection { angle: seed.angle, ..Detection::default() };
        for (window, taken) in windows[first..end].iter().zip(&mut taken[first..end]) {
            if !*taken && seed.overlap(window) >= SAME_OBJECT {
                *taken = true;
                let vote = BARE_VOTE + window.score;
                total.score += vote;
                for axis in 0..2 {
                    total.centre[axis] += vote * window.centre[axis];
                    total.size[axis] += vote * window.size[axis];
                }
            }
        }
        let mean = |sums: [f64; 2]| sums.map(|sum| sum / total.score);
        merged.push(Detection { centre: mean(total.centre), size: mean(total.size), ..total });
    }
    Ok(merged)
}

/// Sorts best first, and drops each detection that a better one mostly covers or lies within.
/// One that scores `confident` is dropped only for one of a similar size.
pub fn suppress_overlaps(
    runtime: Runtime<'_>,
    mut detections: Vec<Detection>,
    confident: f64,
) -> Result<Vec<Detection>> {
    detections.sort_by(|a, b| b.score.total_cmp(&a.score));
    let mut kept: Vec<Detection> = Vec::new();
    for detection in detections {
        runtime.check()?;
        let hides = |better: &Detection| {
            let (smaller, larger) =
                (better.area().min(detection.area()), better.area().max(detection.area()));
            let stands_apart = detection.score >= confident && larger >= MUCH_LARGER * smaller;
            !stands_apart && better.shared_area(&detection) >= HIDDEN * smaller
        };
        if !kept.iter().any(hides) {
            kept.push(detection);
        }
    }
    Ok(kept)
}
