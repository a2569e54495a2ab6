//! Growing the cascade. Weights are logistic rather than exponential, which bears wrong labels.

use rand::Rng;

use super::WindowSamples;
use super::split::{BLOCK, SampleTable};
use crate::random::{Lottery, generator};
use crate::two_step::channels::{LEAF_UNIT, STAGE, Tree, Trees, Window};
use crate::{Result, Runtime, ensure};

const WINDOWS_PER_TASK: usize = 2048;
/// No threshold loses more than this share of the positives that reach it.
const MAX_LOSS: f64 = 0.03;

/// How one round grows the cascade.
#[derive(Debug, Clone)]
pub struct Growth {
    /// For each new stage, the share of all background windows that is to pass it.
    pub pass_rates: Vec<f64>,
    /// Windows that choose each tree's tests.
    pub drawn: usize,
    /// Pairs of values tried for each test.
    pub tries: usize,
    /// Leaves are this share of their best value.
    pub shrinkage: f32,
    pub seed: u64,
}

#[derive(Clone, Copy)]
struct Sample<'a> {
    window: &'a Window,
    sum: i32,
    weight: f64,
    leaf: usize,
}

/// The trees with more stages.
pub fn add_stages(
    runtime: Runtime<'_>,
    before: &Trees,
    visits: &[&WindowSamples],
    growth: &Growth,
) -> Result<Trees> {
    let mut positives =
        survivors(runtime, before, visits.iter().map(|visit| (&visit.positives, 1.0)))?;
    let mut negatives =
        survivors(runtime, before, visits.iter().map(|visit| (&visit.negatives, 1.0)))?;
    let total: f64 = visits.iter().map(|visit| visit.total).sum();
    let share = |visit: &WindowSamples| visit.passing / visit.probes.len() as f64 / total;
    let mut probes =
        survivors(runtime, before, visits.iter().map(|visit| (&visit.probes, share(visit))))?;

    let (mut trees, mut thresholds) = (before.trees().to_vec(), before.thresholds().to_vec());
    let (mut rng, mut table) = (generator(growth.seed), SampleTable::default());
    for &pass_rate in &growth.pass_rates {
        if positives.is_empty() || negatives.is_empty() {
            ensure!(
                !thresholds.is_empty(),
                "there are no windows of objects, or none of background, to learn from"
            );
            break;
        }
        for _ in 0..STAGE {
            reweigh(&mut positives, &mut negatives);
            let half = (growth.drawn / 2).next_multiple_of(BLOCK);
            table.fill(
                runtime,
                &[draw(&mut rng, &positives, half), draw(&mut rng, &negatives, half)].concat(),
            )?;
            let mut tree = Tree {
                tests: table.choose_tests(runtime, growth.tries, &mut rng)?,
                leaves: [0; 16],
            };
            let all = [&mut positives, &mut negatives, &mut probes];
            let tasks = Vec::from_iter(
                all.into_iter().flat_map(|samples| samples.chunks_mut(WINDOWS_PER_TASK)),
            );
            runtime.map(tasks, |samples| {
                samples.iter_mut().for_each(|sample| sample.leaf = tree.leaf(sample.window));
                Ok(())
            })?;
            tree.leaves = leaves(&positives, &negatives, growth.shrinkage);
            for sample in positives.iter_mut().chain(&mut negatives).chain(&mut probes) {
                sample.sum += i32::from(tree.leaves[sample.leaf]);
            }
            trees.push(tree);
        }
        let threshold = stage_threshold(&positives, &mut probes, pass_rate);
        for samples in [&mut positives, &mut negatives, &mut probes] {
            samples.retain(|sample| sample.sum >= threshold.into());
        }
        thresholds.push(threshold);
    }
    Trees::new(trees, thresholds)
}

fn survivors<'a>(
    runtime: Runtime<'_>,
    trees: &Trees,
    parts: impl Iterator<Item = (&'a Vec<Window>, f64)>,
) -> Result<Vec<Sample<'a>>> {
    let parts = runtime.map(Vec::from_iter(parts), |(windows, weight)| {
        let sample =
            |window| Some(Sample { window, sum: trees.score(window)?.into(), weight, leaf: 0 });
        Ok(Vec::from_iter(windows.iter().filter_map(sample)))
    })?;
    Ok(parts.concat())
}

/// Gives each window its probability of being misjudged, from the sum at which both kinds are
/// misjudged equally often. Each kind's weights then add up to 1.
fn reweigh<'a>(positives: &mut [Sample<'a>], negatives: &mut [Sample<'a>]) {
    let error =
        |margin: f32| f64::from(1.0 / (1.0 + (margin * LEAF_UNIT).clamp(-20.0, 20.0).exp()));
    let mean_error = |samples: &[Sample<'_>], sign: f32, middle: f32| {
        let some = samples.iter().step_by(samples.len() / 2000 + 1);
        some.clone().map(|sample| error(sign * (sample.sum as f32 - middle))).sum::<f64>()
            / some.len() as f64
    };
    let mut middle = 0.0;
    for step in (3..12).rev().map(|bits| (1 << bits) as f32) {
        let too_high = mean_error(positives, 1.0, middle) > mean_error(negatives, -1.0, middle);
        middle += if too_high { -step } else { step };
    }
    for (samples, sign) in [(positives, 1.0), (negatives, -1.0)] {
        samples
            .iter_mut()
            .for_each(|sample| sample.weight = error(sign * (sample.sum as f32 - middle)));
        let total: f64 = samples.iter().map(|sample| sample.weight).sum();
        samples.iter_mut().for_each(|sample| sample.weight /= total);
    }
}

fn draw<'a>(rng: &mut impl Rng, samples: &[Sample<'a>], count: usize) -> Vec<&'a Window> {
    let lottery =
        Lottery::new(samples.iter().map(|sample| sample.weight)).expect("every weight is positive");
    let start: f64 = rng.random();
    (0..count)
        .map(|index| samples[lottery.at((index as f64 + start) / count as f64)].window)
        .collect()
}

/// Half the log odds of each leaf.
fn leaves(positives: &[Sample<'_>], negatives: &[Sample<'_>], shrinkage: f32) -> [i8; 16] {
    // A nearly empty leaf says little.
    let mut weights = [[0.002; 2]; 16];
    for (kind, samples) in [positives, negatives].into_iter().enumerate() {
        samples.iter().for_each(|sample| weights[sample.leaf][kind] += sample.weight);
    }
    weights.map(|[positive, negative]| {
        (shrinkage * 0.5 * (positive / negative).ln() as f32 / LEAF_UNIT).round() as i8
    })
}

/// The threshold that lets through the wanted share of background, or a lower one that spares positives.
fn stage_threshold(positives: &[Sample<'_>], probes: &mut [Sample<'_>], pass_rate: f64) -> i16 {
    probes.sort_by_key(|probe| -probe.sum);
    let least = probes.iter().chain(positives).map(|sample| sample.sum).min().unwrap_or(0);
    let mut passed = 0.0;
    let first_refused = probes.iter().find(|probe| {
        passed += probe.weight;
        passed > pass_rate
    });
    let mut sums = Vec::from_iter(positives.iter().map(|sample| sample.sum));
    let sparing = *sums.select_nth_unstable((MAX_LOSS * positives.len() as f64) as usize).1;
    first_refused
        .map_or(least, |probe| probe.sum + 1)
        .min(sparing)
        .clamp(i16::MIN.into(), i16::MAX.into()) as i16
}
