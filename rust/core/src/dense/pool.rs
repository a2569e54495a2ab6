//! The means of the network's last hidden channels over a picture, which may be cut into tiles.

use super::Model;
use super::passes::{Pass, Tile};
use crate::nn::Maps;

/// For each of the model's features, its channels' sums and its cells.
pub struct Pool<'a>(&'a Model, Vec<(Vec<i64>, usize)>);

impl<'a> Pool<'a> {
    pub fn new(model: &'a Model) -> Self {
        Self(model, model.features.iter().map(|output| (vec![0; output.channels], 0)).collect())
    }

    pub fn add(&mut self, maps: &Maps<'_>, pass: &Pass, tile: &Tile) {
        for (output, (totals, cells)) in self.0.features.iter().zip(&mut self.1) {
            let stride = self.0.network.graph().maps()[output.map].stride;
            let region = [0, 1].map(|axis| {
                let (own, first) =
                    (&tile.cells(pass, stride)[axis], tile.spans[axis].start / stride);
                own.start - first..own.end - first
            });
            *cells += region[0].len() * region[1].len();
            maps.get(output.map).add_sums(region, totals);
        }
    }

    pub fn means(&self) -> Vec<f64> {
        let mut means = Vec::new();
        for (output, (totals, cells)) in self.0.features.iter().zip(&self.1) {
            let sums = totals.iter().zip(&self.0.network.coding(output.map).units);
            let count = (*cells).max(1) as f64;
            means.extend(sums.map(|(&total, &unit)| total as f64 * f64::from(unit) / count));
        }
        means
    }
}
