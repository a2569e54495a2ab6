//! The loss of one sample and its gradient at the network's outputs.

use super::Recipe;
use super::assign::{Match, Prediction, area, iou, shared_area};
use super::truth::{Edges, Target, Truth};
use crate::dense::{Cell, Outputs};
use crate::nn::sigmoid;

/// Objects of different classes that overlap by this IoU share their cells.
const SAME_PLACE: f32 = 0.8;
/// A box with this share of itself in an ignore region is not background.
const IGNORED_SHARE: f32 = 0.5;

pub struct CellLoss<'a> {
    pub recipe: &'a Recipe,
    pub outputs: Outputs,
    pub truth: &'a Truth,
}

impl CellLoss<'_> {
    /// One cell's loss. Its gradient is added to `gradient`.
    pub fn of_cell(
        &self,
        prediction: &Prediction<'_>,
        found: Option<Match>,
        gradient: &mut [f32],
    ) -> f32 {
        let (Self { recipe, outputs, truth }, values) = (self, prediction.values);
        let is_ignored = |&region: &Edges| {
            shared_area(region, prediction.edges) > IGNORED_SHARE * area(prediction.edges)
        };
        if found.is_none() && truth.ignored.iter().any(is_ignored) {
            return 0.0;
        }
        let wanted = found.map_or(0.0, |found| found.quality);
        let mut loss =
            cross_entropy(values[Outputs::QUALITY], wanted, 1.0, &mut gradient[Outputs::QUALITY]);
        if let Some(Match { target, quality }) = found {
            let target = &truth.targets[target];
            let weight = quality * recipe.box_weight;
            loss += box_loss(prediction, target.edges, weight, &mut gradient[Outputs::EDGES]);
            let (channels, weight) = (outputs.class_channels(), quality * recipe.class_weight);
            loss +=
                self.class_loss(&values[channels.clone()], target, weight, &mut gradient[channels]);
            let channels = outputs.landmark_channels();
            let weight = quality * recipe.landmark_weight * target.landmark_weight;
            let values = &values[channels.clone()];
            loss += landmark_loss(prediction.cell, values, target, weight, &mut gradient[channels]);
        }
        loss
    }

    /// Each class's own cross-entropy lets one box have two classes. That of the softmax over them
    /// all tells close classes apart much sooner.
    fn class_loss(
        &self,
        logits: &[f32],
        target: &Target,
        weight: f32,
        gradient: &mut [f32],
    ) -> f32 {
        let mut wanted = vec![0.0; logits.len()];
        wanted[target.class] = 1.0;
        for other in &self.truth.targets {
            if iou(other.edges, target.edges) >= SAME_PLACE {
                wanted[other.class] = 1.0;
            }
        }
        let count: f32 = wanted.iter().sum();
        let largest = logits.iter().fold(f32::MIN, |largest, &logit| logit.max(largest));
        let log_total =
            largest + logits.iter().map(|logit| (logit - largest).exp()).sum::<f32>().ln();
        let mut loss = 0.0;
        for ((&logit, wanted), gradient) in logits.iter().zip(wanted).zip(gradient) {
            loss += cross_entropy(logit, wanted, weight / 2.0, gradient);
            loss += weight / 2.0 * wanted / count * (log_total - logit);
            *gradient += weight / 2.0 * ((logit - log_total).exp() - wanted / count);
        }
        loss
    }
}

fn cross_entropy(logit: f32, wanted: f32, weight: f32, gradient: &mut f32) -> f32 {
    *gradient += weight * (sigmoid(logit.max(-20.0)) - wanted);
    weight * (logit.max(0.0) - logit * wanted + (-logit.abs()).exp().ln_1p())
}

/// One minus the generalised IoU.
fn box_loss(prediction: &Prediction<'_>, wanted: Edges, weight: f32, gradient: &mut [f32]) -> f32 {
    let Prediction { cell, edges, .. } = *prediction;
    let sides = [0, 1].map(|axis| (edges[axis + 2] - edges[axis]).max(0.1));
    let inner =
        [0, 1].map(|at| (edges[at + 2].min(wanted[at + 2]) - edges[at].max(wanted[at])).max(0.0));
    let outer = [0, 1].map(|at| edges[at + 2].max(wanted[at + 2]) - edges[at].min(wanted[at]));
    let (shared, hull) = (inner[0] * inner[1], outer[0] * outer[1]);
    let union = sides[0] * sides[1] + area(wanted) - shared;
    for (edge, gradient) in gradient.iter_mut().enumerate() {
        let (axis, outwards) = (edge % 2, if edge < 2 { -1.0 } else { 1.0 });
        // How each area grows as this edge moves outwards.
        let is_inside = outwards * (wanted[edge] - edges[edge]) > 0.0;
        let more_shared = if is_inside && inner[axis] > 0.0 { inner[1 - axis] } else { 0.0 };
        let more_hull = if is_inside { 0.0 } else { outer[1 - axis] };
        let more_union = sides[1 - axis] - more_shared;
        let gain = (more_shared - shared * more_union / union) / union
            + (more_union - union * more_hull / hull) / hull;
        let per_output = outwards * (edges[edge] - cell.centre[axis]) + Cell::INSET * cell.stride;
        *gradient -= weight * gain * per_output;
    }
    weight * (2.0 - shared / union - union / hull)
}

/// The mean distance along each axis, in sides of the object.
fn landmark_loss(
    cell: Cell,
    values: &[f32],
    target: &Target,
    weight: f32,
    gradient: &mut [f32],
) -> f32 {
    let weight = weight / area(target.edges).sqrt() / target.landmarks.len().max(1) as f32;
    let points = values.as_chunks().0.iter().zip(gradient.as_chunks_mut::<2>().0);
    let mut loss = 0.0;
    for ((&values, gradient), wanted) in points.zip(&target.landmarks) {
        let Some(wanted) = wanted else { continue };
        for (axis, at) in cell.landmark(values).into_iter().enumerate() {
            loss += weight * (at - wanted[axis]).abs();
            gradient[axis] += weight * (at - wanted[axis]).signum() * Cell::UNIT * cell.stride;
        }
    }
    loss
}
