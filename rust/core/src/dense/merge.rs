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
    // By class and then from left to right, so that a box's neighbours are a short run.
    let key = |object: &Object| (object.class, object.detection.centre[0]);
    boxes.sort_by(|a, b| a.class.cmp(&b.class).then(key(a).1.total_cmp(&key(b).1)));
    let mut order = Vec::from_iter(0..boxes.len());
    order.sort_by(|&a, &b| boxes[b].detection.score.total_cmp(&boxes[a].detection.score));
    let (mut is_done, mut kept) = (vec![false; boxes.len()], Vec::new());
    for (turn, &index) in order.iter().enumerate() {
        if turn % 1024 == 0 {
            runtime.check()?;
        }
        if std::mem::replace(&mut is_done[index], true) {
            continue;
        }
        let best = &boxes[index];
        let Detection { centre, size, angle, score } = best.detection;
        let side = if angle == 0.0 { size[0] } else { size[0].hypot(size[1]) };
        let reach = side * (1.0 - tuning.suppression_iou) / tuning.suppression_iou / 2.0 + 1.0;
        let [first, end] = [-reach, reach]
            .map(|by| boxes.partition_point(|other| key(other) < (best.class, centre[0] + by)));
        let (mut merged, mut total, mut votes) = (best.clone(), score, vec![score]);
        for (other, is_done) in boxes[first..end].iter().zip(&mut is_done[first..end]) {
            let iou = if *is_done { 0.0 } else { best.detection.iou(&other.detection) };
            *is_done |= iou >= tuning.suppression_iou;
            let weight = other.detection.score;
            if iou >= tuning.suppression_iou
                && weight >= tuning.vote_share * score
                && other.detection.angle == angle
            {
                total += weight;
                move_towards(&mut merged, other, weight / total);
                votes.push(weight * iou);
            }
        }
        votes.sort_by(|a, b| b.total_cmp(a));
        let count = tuning.support_votes.floor();
        let support = votes.iter().take(count as usize).sum::<f64>() / count;
        merged.detection.score += tuning.support_weight * (support - score);
        kept.push(merged);
    }
    Ok(kept)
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
