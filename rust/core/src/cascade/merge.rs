//! From the many windows that an object sets off to one scored box.

use super::Tuning;
use crate::detection::{Detection, group_overlapping};
use crate::{Result, Runtime};

/// Gathers windows round the best ones. A group's box is the mean of its votes, and its score their sum.
pub fn merge_windows(
    runtime: Runtime<'_>,
    tuning: &Tuning,
    mut windows: Vec<Detection>,
) -> Result<Vec<Detection>> {
    // Votes are added from left to right, so that a sum's last bits do not depend on the scan's order.
    windows.sort_by(|a, b| a.centre[0].total_cmp(&b.centre[0]));
    let merged =
        group_overlapping(runtime, &windows, tuning.merge_iou)?.into_iter().map(|mut group| {
            let mut total = Detection { angle: windows[group[0]].angle, ..Detection::default() };
            group.sort_unstable();
            for window in group.into_iter().map(|index| &windows[index]) {
                let vote = tuning.base_vote + window.score;
                total.score += vote;
                for axis in 0..2 {
                    total.centre[axis] += vote * window.centre[axis];
                    total.size[axis] += vote * window.size[axis];
                }
            }
            let mean = |sums: [f64; 2]| sums.map(|sum| sum / total.score);
            Detection { centre: mean(total.centre), size: mean(total.size), ..total }
        });
    Ok(merged.collect())
}

/// Sorts best first, and drops each detection that a better one mostly covers or lies within.
/// A confident one is dropped only for one of a similar size.
pub fn suppress_overlaps(
    runtime: Runtime<'_>,
    tuning: &Tuning,
    mut detections: Vec<Detection>,
    own_threshold: f64,
) -> Result<Vec<Detection>> {
    let confident = tuning.nested_score.max(tuning.nested_threshold_ratio * own_threshold);
    detections.sort_by(|a, b| b.score.total_cmp(&a.score));
    let mut kept: Vec<Detection> = Vec::new();
    for detection in detections {
        runtime.check()?;
        let hides = |better: &Detection| {
            let (smaller, larger) =
                (better.area().min(detection.area()), better.area().max(detection.area()));
            let stands_apart =
                detection.score >= confident && larger >= tuning.nested_area_ratio * smaller;
            !stands_apart && better.shared_area(&detection) >= tuning.hidden_share * smaller
        };
        if !kept.iter().any(hides) {
            kept.push(detection);
        }
    }
    Ok(kept)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::simd::SimdLevel;

    /// A square's left, top and side in whole pixels, and its score.
    type Square = (u32, u32, u32, f64);

    fn squares() -> impl Strategy<Value = Vec<Square>> {
        prop::collection::vec((0..30u32, 0..30u32, 3..30u32, 0.0..30.0), 0..40)
    }

    fn detection(&(x, y, side, score): &Square) -> Detection {
        Detection { score, ..Detection::from_frame([x, y, side, side].map(f64::from)) }
    }

    fn pixels_in_both(a: &Square, b: &Square) -> u32 {
        let along = |a_start: u32, b_start: u32| {
            (a_start..a_start + a.2).filter(|at| (b_start..b_start + b.2).contains(at)).count()
                as u32
        };
        along(a.0, b.0) * along(a.1, b.1)
    }

    proptest! {
        #[test]
        fn merging_equals_the_naive_loop(mut free in squares()) {
            let merged = merge_windows(Runtime::new(SimdLevel::best(), 1), &Tuning::default(), free.iter().map(detection).collect());
            let mut merged = merged.unwrap().into_iter();
            free.sort_by(|a, b| b.3.total_cmp(&a.3));
            while let Some(&best) = free.first() {
                let group: Vec<Square>;
                (group, free) = free.iter().partition(|other| {
                    let both = pixels_in_both(&best, other);
                    5 * both >= 2 * (best.2.pow(2) + other.2.pow(2) - both)
                });
                let score: f64 = group.iter().map(|square| 0.1 + square.3).sum();
                let mean = |part: fn(&Square) -> u32| {
                    group.iter().map(|square| (0.1 + square.3) * f64::from(part(square))).sum::<f64>() / score
                };
                let found = merged.next().unwrap();
                let expected = [mean(|own| own.0), mean(|own| own.1), mean(|own| own.2), mean(|own| own.2)];
                prop_assert!((found.score - score).abs() < 1e-9);
                prop_assert!(found.frame().iter().zip(expected).all(|(a, b)| (a - b).abs() < 1e-9));
            }
            prop_assert!(merged.next().is_none());
        }

        #[test]
        fn a_box_is_dropped_exactly_when_a_better_kept_one_hides_it(all in squares()) {
            let runtime = Runtime::new(SimdLevel::best(), 1);
            let kept = suppress_overlaps(runtime, &Tuning::default(), all.iter().map(detection).collect(), 1.0).unwrap();
            let is_kept = |square: &Square| kept.iter().any(|own| own.score == square.3);
            for square in &all {
                let is_hidden = all.iter().filter(|other| other.3 > square.3 && is_kept(other)).any(|better| {
                    let (shorter, longer) = (better.2.min(square.2), better.2.max(square.2));
                    2 * pixels_in_both(better, square) >= shorter.pow(2) && (square.3 < 15.0 || longer < 2 * shorter)
                });
                prop_assert_eq!(is_kept(square), !is_hidden);
            }
        }
    }
}
