//! Non-maximum suppression within each class, in which the suppressed boxes vote on the best one. Then
//! each object keeps one class.

use super::{Model, Tuning};
use crate::detection::{Detection, Object, group_overlapping};
use crate::{Result, Runtime};

/// Boxes of two classes that overlap by this IoU are one object.
pub const RIVAL_IOU: f64 = 0.6;
/// The weaker class keeps this share of its score. That is under any threshold that training chooses,
/// but keeps second guesses in their order.
pub const RIVAL_SHARE: f64 = 0.1;

pub fn merge(runtime: Runtime<'_>, model: &Model, boxes: Vec<Object>) -> Result<Vec<Object>> {
    let mut objects = suppress(runtime, &model.tuning, boxes)?;
    if model.outputs.classes > 1 && model.shared_classes.contains(&false) {
        let places = Vec::from_iter(objects.iter().map(|object| object.detection));
        for group in group_overlapping(runtime, &places, RIVAL_IOU)? {
            let best = objects[group[0]].class;
            for &index in &group[1..] {
                let Object { detection, class, .. } = &mut objects[index];
                if *class != best && !(model.shared_classes[best] && model.shared_classes[*class]) {
                    detection.score *= RIVAL_SHARE;
                }
            }
        }
    }
    Ok(objects)
}

fn suppress(runtime: Runtime<'_>, tuning: &Tuning, mut boxes: Vec<Object>) -> Result<Vec<Object>> {
    boxes.sort_by_key(|object| object.class);
    let mut kept = Vec::new();
    for boxes in boxes.chunk_by(|a, b| a.class == b.class) {
        let places = Vec::from_iter(boxes.iter().map(|object| object.detection));
        for group in group_overlapping(runtime, &places, tuning.suppression_iou)? {
            let others = group[1..].iter().map(|&index| &boxes[index]);
            kept.push((boxes[group[0]].detection.score, voted(tuning, &boxes[group[0]], others)));
        }
    }
    kept.sort_by(|a, b| b.0.total_cmp(&a.0));
    Ok(kept.into_iter().map(|(_, object)| object).collect())
}

fn voted<'a>(tuning: &Tuning, best: &Object, others: impl Iterator<Item = &'a Object>) -> Object {
    let Detection { angle, score, .. } = best.detection;
    let (mut merged, mut total, mut votes) = (best.clone(), score, vec![score]);
    for other in others {
        let weight = other.detection.score;
        if weight >= tuning.vote_share * score && other.detection.angle == angle {
            total += weight;
            move_towards(&mut merged, other, weight / total);
            votes.push(weight * best.detection.iou(&other.detection));
        }
    }
    votes.sort_by(|a, b| b.total_cmp(a));
    let count = tuning.support_votes.floor();
    let support = votes.iter().take(count as usize).sum::<f64>() / count;
    merged.detection.score += tuning.support_weight * (support - score);
    merged
}

fn move_towards(object: &mut Object, other: &Object, share: f64) {
    let Object { detection: Detection { centre, size, .. }, landmarks, .. } = object;
    let own = [centre, size].into_iter().chain(landmarks);
    let others =
        [&other.detection.centre, &other.detection.size].into_iter().chain(&other.landmarks);
    for (own, other) in own.flatten().zip(others.flatten()) {
        *own += share * (other - *own);
    }
}
