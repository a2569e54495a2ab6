//! Gentle AdaBoost for one stage, going on from the scores that the earlier stages left.

use super::pool::Family;
use super::split::Search;
use super::tree::{Class, MAX_DEPTH, assemble, grow, leaf_masses};
use crate::cascade::scanner::{CARRIED_UNIT, Tree, check_window};
use crate::image::Size;
use crate::random::generator;
use crate::{Result, Runtime, ensure};

const WINDOWS_PER_CAPPED_WEIGHT: usize = 500;

#[derive(Debug, Clone, Copy)]
pub struct StageSettings {
    pub window: Size,
    pub family: Family,
    pub trees: usize,
    pub depth: usize,
    /// What each tree's leaves are multiplied by.
    pub shrinkage: f64,
    /// The windows that each node's finalists meet. The rest of the search scales with it.
    pub draws: usize,
    pub seed: u64,
}

/// The stage's trees, from the positives' and then the negatives' pixels and scores so far.
pub fn boost_stage(
    runtime: Runtime<'_>,
    samples: [(&[u8], &[f64]); 2],
    settings: StageSettings,
) -> Result<Vec<Tree>> {
    let StageSettings { window, family, depth, draws, .. } = settings;
    check_window(window)?;
    ensure!((1..=MAX_DEPTH).contains(&depth), "depth must be 1 to {MAX_DEPTH}, not {depth}");
    ensure!((64..=1 << 24).contains(&draws), "draws must be 64 to 2^24, not {draws}");
    for (pixels, scores) in samples {
        ensure!(
            !scores.is_empty() && pixels.len() == scores.len() * window.area(),
            "each class needs scored windows"
        );
    }
    let search =
        Search { window, family, random_features: draws / 8, finalists: 48, nudging_rounds: 4 };
    // An LBP split has 256 free choices, and needs more windows to be judged on.
    let few = draws.div_ceil(if family == Family::Lbp { 4 } else { 12 });

    let mut rng = generator(settings.seed);
    let mut scores = samples.map(|(_, scores)| scores.to_vec());
    let mut classes = samples.map(|(pixels, scores)| Class {
        pixels,
        weights: Vec::new(),
        leaves: vec![0; scores.len()],
    });
    let mut trees = Vec::new();
    for _ in 0..settings.trees {
        let weights = runtime.map([(&scores[0], -1.0), (&scores[1], 1.0)], |(scores, sign)| {
            Ok(weigh(scores, sign))
        })?;
        classes.iter_mut().zip(weights).for_each(|(class, weights)| class.weights = weights);
        let rules = grow(runtime, &mut rng, search, depth, [few, draws], &mut classes)?;
        let values = leaf_masses(&classes).map(|[positive, negative]| {
            let value = settings.shrinkage * (positive - negative) / (positive + negative + 1e-4);
            (value / CARRIED_UNIT).round() * CARRIED_UNIT
        });
        for (scores, class) in scores.iter_mut().zip(&classes) {
            scores
                .iter_mut()
                .zip(&class.leaves)
                .for_each(|(score, &leaf)| *score += values[usize::from(leaf)]);
        }
        trees.push(assemble(&rules, |leaf| values[leaf] as f32));
    }
    Ok(trees)
}

/// AdaBoost's weights, adding up to about 1. They are capped, so that a mislabelled window cannot
/// take the training over.
fn weigh(scores: &[f64], sign: f64) -> Vec<f32> {
    let hardest = scores.iter().fold(f64::MIN, |hardest, score| hardest.max(sign * score));
    let mut weights: Vec<f32> =
        scores.iter().map(|score| ((sign * score - hardest) as f32).exp()).collect();
    let total = |weights: &[f32]| weights.iter().map(|&weight| f64::from(weight)).sum::<f64>();
    let mut sorted = weights.clone();
    let rank = weights.len() / WINDOWS_PER_CAPPED_WEIGHT;
    let cap = sorted.select_nth_unstable_by(rank, |a, b| b.total_cmp(a)).1.max(1e-30);
    weights.iter_mut().for_each(|weight| *weight = weight.min(cap));
    let scale = (1.0 / total(&weights)) as f32;
    weights.iter_mut().for_each(|weight| *weight *= scale);
    weights
}
