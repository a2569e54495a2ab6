//! Noise within the network, which keeps it from learning a few photos by heart.

use std::ops::RangeInclusive;

use rand::Rng;
use rand::seq::index;

use super::tape::Tape;
use crate::nn::{Graph, MapView};
use crate::random::{round_at_random, wobble};

/// Stochastic depth: each residual branch is left out for this share of the samples, which also
/// spares its work. The others' count for more.
pub fn drop_branches(rng: &mut impl Rng, graph: &Graph, share: f64, tapes: &mut [Tape]) {
    let batch = tapes.len();
    for maps in (1..graph.maps().len()).filter_map(|end| branch(graph, end)) {
        let dropped = round_at_random(rng, share * batch as f64).min(batch - 1);
        for tape in tapes.iter_mut() {
            tape.gates[maps.clone()].fill(1.0);
            tape.gates[*maps.end()] = batch as f32 / (batch - dropped) as f32;
        }
        for sample in index::sample(rng, batch, dropped) {
            tapes[sample].gates[maps.clone()].fill(0.0);
        }
    }
}

/// The maps of the chain of layers that ends in this map by adding its own input, if there is one.
fn branch(graph: &Graph, end: usize) -> Option<RangeInclusive<usize>> {
    let layer = |map: usize| graph.layers()[map - 1];
    let (added, mut first) = (layer(end).added?, end);
    while layer(first).input != added {
        let is_link = layer(first).input == first - 1
            && first > 1
            && layer(first - 1).added.is_none()
            && graph.maps()[first - 1].last_reader == Some(first - 1);
        first = is_link.then_some(first - 1)?;
    }
    Some(first..=end)
}

/// The frozen layers' map as floats, with a gain for each channel whose logarithm is up to `most`.
pub fn perturb(rng: &mut impl Rng, most: f64, map: MapView<'_>, out: &mut [f32]) {
    let mut coding = map.coding.clone();
    coding.units.iter_mut().for_each(|unit| *unit *= (most * wobble(rng)).exp() as f32);
    MapView { coding: &coding, ..map }.read_all(out);
}
