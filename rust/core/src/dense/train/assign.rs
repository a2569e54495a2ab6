//! Choosing the cells that are to find each object: those within it that already do so best.

use super::Recipe;
use super::truth::{Edges, Target};
use crate::dense::{Cell, Outputs};
use crate::nn::sigmoid;

/// An object that its neighbours leave with fewer cells takes free ones.
const LEAST_CELLS: usize = 3;

/// A cell of a sample with what the network says there.
pub struct Prediction<'a> {
    pub cell: Cell,
    pub values: &'a [f32],
    pub edges: Edges,
}

#[derive(Debug, Clone, Copy)]
pub struct Match {
    pub target: usize,
    /// The quality that the cell is to give, which is also its weight in the other losses.
    pub quality: f32,
}

#[derive(Clone, Copy)]
struct Candidate {
    cell: usize,
    iou: f32,
    merit: f32,
}

pub fn shared_area(a: Edges, b: Edges) -> f32 {
    let shared = |axis: usize| (a[axis + 2].min(b[axis + 2]) - a[axis].max(b[axis])).max(0.0);
    shared(0) * shared(1)
}

pub fn area(edges: Edges) -> f32 {
    shared_area(edges, edges)
}

pub fn iou(a: Edges, b: Edges) -> f32 {
    let shared = shared_area(a, b);
    shared / (area(a) + area(b) - shared + 1e-6)
}

/// For each cell, the object that it is to find, if any.
pub fn assign(
    recipe: &Recipe,
    outputs: Outputs,
    predictions: &[Prediction<'_>],
    targets: &[Target],
) -> Vec<Option<Match>> {
    let ranked = targets.iter().map(|target| candidates(recipe, outputs, predictions, target));
    let ranked = Vec::from_iter(ranked);
    let mut owners: Vec<Option<(usize, Candidate)>> = vec![None; predictions.len()];
    for (target, ranked) in ranked.iter().enumerate() {
        for &candidate in ranked.iter().take(recipe.cells_per_object) {
            let owner = &mut owners[candidate.cell];
            if owner.is_none_or(|(_, other)| candidate.iou > other.iou) {
                *owner = Some((target, candidate));
            }
        }
    }
    let mut matches = vec![None; predictions.len()];
    for (target, ranked) in ranked.iter().enumerate() {
        let is_own =
            |each: &&Candidate| owners[each.cell].is_some_and(|(owner, _)| owner == target);
        let mut own = Vec::from_iter(ranked.iter().filter(is_own).copied());
        for &candidate in ranked {
            if own.len() < LEAST_CELLS && owners[candidate.cell].is_none() {
                owners[candidate.cell] = Some((target, candidate));
                own.push(candidate);
            }
        }
        let best_iou = own.iter().fold(0.0, |best, each| each.iou.max(best));
        let best_merit = own.iter().fold(1e-30, |best, each| each.merit.max(best));
        for Candidate { cell, merit, .. } in own {
            matches[cell] = Some(Match { target, quality: best_iou * merit / best_merit });
        }
    }
    matches
}

/// The cells within an object, best first.
fn candidates(
    recipe: &Recipe,
    outputs: Outputs,
    predictions: &[Prediction<'_>],
    target: &Target,
) -> Vec<Candidate> {
    let centre = [0, 1].map(|axis| (target.edges[axis] + target.edges[axis + 2]) / 2.0);
    // An object smaller than the finest cells still has one.
    let finest = predictions.iter().fold(f32::MAX, |finest, each| each.cell.stride.min(finest));
    let reach = [0, 1].map(|axis| (centre[axis] - target.edges[axis]).max(Cell::INSET * finest));
    let mut found = Vec::new();
    for (index, Prediction { cell, values, edges }) in predictions.iter().enumerate() {
        if (0..2).all(|axis| (cell.centre[axis] - centre[axis]).abs() <= reach[axis]) {
            let class = values[outputs.class_channels().start + target.class];
            let score = sigmoid(values[Outputs::QUALITY]) * sigmoid(class);
            let iou = iou(*edges, target.edges).max(1e-3);
            found.push(Candidate {
                cell: index,
                iou,
                merit: score.sqrt() * iou.powf(recipe.iou_power),
            });
        }
    }
    found.sort_by(|a, b| b.merit.total_cmp(&a.merit));
    found
}
