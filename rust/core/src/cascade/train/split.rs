//! The weak learner: the search for one node's rule.
//!
//! Many random features meet a few samples. The best of them, and then nudged copies of the best,
//! meet many.

use rand::Rng;

use super::histogram::{ClassSamples, Histogram, map_histograms};
use super::pool::{Family, Feature, Weighted};
use crate::cascade::scanner::Rule;
use crate::image::Size;
use crate::{Result, Runtime};

/// How hard one node is searched for.
#[derive(Debug, Clone, Copy)]
pub struct Search {
    pub window: Size,
    pub family: Family,
    pub random_features: usize,
    /// The features of each later round.
    pub finalists: usize,
    pub nudging_rounds: usize,
}

#[derive(Clone, Copy)]
struct NodeSplit {
    feature: Feature,
    rule: Rule,
    /// How much of the weighted squared error the split removes, up to a constant.
    gain: f32,
}

/// `few` and `many` are two samplings of the node's positives and negatives.
pub fn best_rule(
    runtime: Runtime<'_>,
    rng: &mut impl Rng,
    search: Search,
    few: &[ClassSamples<'_>; 2],
    many: &[ClassSamples<'_>; 2],
) -> Result<Rule> {
    let rank = |mut features: Vec<Feature>, batches| -> Result<Vec<NodeSplit>> {
        features.sort_unstable();
        features.dedup();
        let mut splits = map_histograms(runtime, search.window, &features, batches, split)?;
        splits.sort_by(|a, b| b.gain.total_cmp(&a.gain));
        Ok(splits)
    };
    let random =
        (0..search.random_features).map(|_| Feature::random(rng, search.family, search.window));
    let screened = rank(random.collect(), few)?;
    let mut leaders =
        rank(screened.iter().take(search.finalists).map(|split| split.feature).collect(), many)?;
    for round in 0..search.nudging_rounds {
        leaders.truncate((8 >> round.min(2)).min(search.finalists));
        let parents = leaders.iter().cycle().take(search.finalists);
        let nudged = parents.map(|parent| parent.feature.nudged(rng, search.window));
        let fresh =
            nudged.filter(|feature| leaders.iter().all(|leader| leader.feature != *feature));
        leaders.extend(rank(fresh.collect(), many)?);
        leaders.sort_by(|a, b| b.gain.total_cmp(&a.gain));
    }
    Ok(leaders[0].rule)
}

fn split(feature: Feature, histogram: Histogram<'_>) -> NodeSplit {
    let [positive, negative] = histogram.weights;
    match feature.weighted() {
        Weighted::Haar(haar) => {
            let (bins_left, gain) = best_cut(histogram.weights, 0..positive.len());
            NodeSplit {
                feature,
                rule: Rule::Below(haar, histogram.bins.lower_edge(bins_left)),
                gain,
            }
        }
        Weighted::Lbp(cell) => {
            // The best set of codes is a prefix of the codes in order of purity. Rare codes are
            // drawn towards the node's own purity, and unseen ones fall there.
            let totals = histogram.weights.map(|weights| weights.iter().sum::<u32>() as f32 + 1.0);
            let prior = totals[0] / (totals[0] + totals[1]);
            let purity = |code: usize| {
                (positive[code] as f32 + prior) / ((positive[code] + negative[code]) as f32 + 1.0)
            };
            let mut keys: [u32; 256] =
                std::array::from_fn(|code| purity(code).to_bits() & !255 | code as u32);
            keys.sort_unstable();
            let codes = keys.map(|key| key as usize & 255);
            let (codes_left, gain) = best_cut(histogram.weights, codes.into_iter());
            let mut set = [0; 8];
            codes[..codes_left].iter().for_each(|code| set[code / 32] |= 1 << (code % 32));
            NodeSplit { feature, rule: Rule::Among(cell, set), gain }
        }
    }
}

/// How many of the bins, in this order, should go left, and the gain of that.
fn best_cut([positive, negative]: [&[u32]; 2], order: impl Iterator<Item = usize>) -> (usize, f32) {
    let totals = [positive, negative].map(|weights| weights.iter().sum::<u32>());
    let gain = |positive: u32, negative: u32| {
        let (positive, negative) = (positive as f32, negative as f32);
        (positive - negative).powi(2) / (positive + negative + 1.0)
    };
    let (mut left, mut best) = ([0, 0], (1, f32::MIN));
    for (count, bin) in (1..).zip(order) {
        left = [left[0] + positive[bin], left[1] + negative[bin]];
        let gain = gain(left[0], left[1]) + gain(totals[0] - left[0], totals[1] - left[1]);
        if gain > best.1 {
            best = (count, gain);
        }
    }
    best
}
