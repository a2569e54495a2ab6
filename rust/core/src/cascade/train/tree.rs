//! Growing one weak classifier, a level at a time.

use rand::Rng;

use super::histogram::ClassSamples;
use super::split::{Search, best_rule};
use crate::cascade::scanner::{
    CARRIED_UNIT, Cascade, CascadeStage, Child, Model, Node, Rule, Tree,
};
use crate::image::Size;
use crate::{Result, Runtime};

/// The training windows of one class.
pub struct Class<'a> {
    pub pixels: &'a [u8],
    pub weights: Vec<f32>,
    /// The leaf of the latest tree that each window reaches, from the left.
    pub leaves: Vec<u8>,
}

/// A full tree's rules in breadth-first order. On return the classes know their leaves.
///
/// Each node sees its windows resampled by weight, `draws` times for the first and the later rounds
/// of its search. That trims the light windows without biasing the histograms.
pub fn grow(
    runtime: Runtime<'_>,
    rng: &mut impl Rng,
    search: Search,
    depth: usize,
    draws: [usize; 2],
    classes: &mut [Class<'_>; 2],
) -> Result<Vec<Rule>> {
    let mut rules = Vec::new();
    classes.iter_mut().for_each(|class| class.leaves.fill(0));
    for level in 0..depth {
        for (leaf, [positive, negative]) in
            leaf_masses(classes).into_iter().enumerate().take(1 << level)
        {
            let mass = positive + negative;
            let many = resample(rng, classes, leaf as u8, mass / draws[1] as f64, search.window);
            let few =
                many.each_ref().map(|batch| thin(rng, batch, draws[1].div_ceil(draws[0]) as u32));
            rules.push(best_rule(runtime, rng, search, &few, &many)?);
        }
        let numbered = assemble(&rules, |leaf| (leaf as f64 * CARRIED_UNIT) as f32);
        let stages = vec![CascadeStage { trees: vec![numbered], threshold: -1.0 }];
        let sorter = Cascade::new(Model { window: search.window, stages, carried: true })?;
        for class in classes.iter_mut() {
            let verdicts = sorter.run_on_crops(runtime, class.pixels, 0.0)?;
            for (leaf, verdict) in class.leaves.iter_mut().zip(verdicts) {
                *leaf = (verdict.sum.unwrap_or(0.0) / CARRIED_UNIT) as u8;
            }
        }
    }
    Ok(rules)
}

pub const MAX_DEPTH: usize = 4;

/// Each leaf's weight of positives and of negatives.
pub fn leaf_masses(classes: &[Class<'_>; 2]) -> [[f64; 2]; 1 << MAX_DEPTH] {
    let mut masses = [[0.0; 2]; 1 << MAX_DEPTH];
    for (index, class) in classes.iter().enumerate() {
        for (&leaf, &weight) in class.leaves.iter().zip(&class.weights) {
            masses[usize::from(leaf)][index] += f64::from(weight);
        }
    }
    masses
}

pub fn assemble(rules: &[Rule], leaf_value: impl Fn(usize) -> f32) -> Tree {
    let child = |index: usize| {
        index
            .checked_sub(rules.len())
            .map_or(Child::Node(index), |leaf| Child::Leaf(leaf_value(leaf)))
    };
    (0..)
        .zip(rules)
        .map(|(index, &rule)| Node { rule, children: [child(2 * index + 1), child(2 * index + 2)] })
        .collect()
}

/// One draw for every `step` of weight along the leaf's windows.
fn resample<'a>(
    rng: &mut impl Rng,
    classes: &[Class<'a>; 2],
    leaf: u8,
    step: f64,
    window: Size,
) -> [ClassSamples<'a>; 2] {
    let draws_per_weight = if step > 0.0 { 1.0 / step } else { 0.0 };
    classes.each_ref().map(|class| {
        let (mut position, mut drawn): (f64, u32) = (rng.random(), 0);
        let mut members = Vec::new();
        for (index, (&own_leaf, &weight)) in class.leaves.iter().zip(&class.weights).enumerate() {
            position +=
                f64::from(weight) * f64::from(u8::from(own_leaf == leaf)) * draws_per_weight;
            if position as u32 > drawn {
                members.push((index * window.area(), position as u32 - drawn));
                drawn = position as u32;
            }
        }
        ClassSamples { pixels: class.pixels, members }
    })
}

/// Every `factor`th draw.
fn thin<'a>(rng: &mut impl Rng, batch: &ClassSamples<'a>, factor: u32) -> ClassSamples<'a> {
    let mut spare = rng.random_range(0..factor);
    let members = batch.members.iter().filter_map(|&(origin, draws)| {
        let kept = (spare + draws) / factor;
        spare = (spare + draws) % factor;
        (kept > 0).then_some((origin, kept))
    });
    ClassSamples { pixels: batch.pixels, members: members.collect() }
}
