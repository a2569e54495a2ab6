//! The means of the network's last hidden channels over a picture, which may be cut into tiles.

use super::passes::{Pass, Tile};
use crate::nn::{Network, ONE, Workspace};
use crate::simd::{SimdLevel, dispatch};

/// For each map, its channels' sums and its cells. Whole numbers make the order of adding no matter.
#[derive(Default)]
pub struct Pool(Vec<(Vec<i64>, usize)>);

impl Pool {
    pub fn add(
        &mut self,
        level: SimdLevel,
        network: &Network,
        workspace: &Workspace,
        pass: &Pass,
        tile: &Tile,
    ) {
        self.0.resize_with(network.graph().last_hidden().count(), Default::default);
        for (map, (totals, cells)) in network.graph().last_hidden().zip(&mut self.0) {
            let ((layout, values), stride) =
                (network.map(workspace, map), network.graph().maps()[map].stride);
            let [left, top] = tile.spans.each_ref().map(|span| span.start / stride);
            let [columns, rows] = tile.cells(pass, stride);
            *cells += columns.len() * rows.len();
            totals.resize(layout.channels, 0);
            let mut sums = vec![0i32; layout.channels];
            dispatch!(level, _simd => {
                for row in rows {
                    for column in columns.clone() {
                        let values = &values[layout.at(column - left, row - top)..];
                        for (sum, &value) in sums.iter_mut().zip(values) {
                            *sum += i32::from(value);
                        }
                    }
                    for (total, sum) in totals.iter_mut().zip(&mut sums) {
                        *total += i64::from(std::mem::take(sum));
                    }
                }
            });
        }
    }

    pub fn means(&self) -> Vec<f64> {
        let of_map = |(totals, cells): &(Vec<i64>, usize)| {
            let count = f64::from(ONE) * (*cells).max(1) as f64;
            Vec::from_iter(totals.iter().map(|&total| total as f64 / count))
        };
        self.0.iter().flat_map(of_map).collect()
    }
}
