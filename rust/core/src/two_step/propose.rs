//! From the windows that pass the trees to a few hundred boxes per megapixel.

use super::{Detector, Tuning};
use crate::detection::{Detection, group_overlapping};
use crate::image::Picture;
use crate::two_step::channels::{Hit, LEAF_UNIT, Planes, Tile};
use crate::{Result, Runtime};

impl Detector {
    /// The best first. Their scores are what the trees add to the log odds of an object.
    pub(crate) fn propose(
        &self,
        runtime: Runtime<'_>,
        picture: &Picture<'_>,
        tiles: &[Tile],
    ) -> Result<Vec<Detection>> {
        let tuning = &self.model().tuning;
        let found = runtime.map_with(tiles, Planes::default, |planes, tile| {
            let mut peaks = peaks(self.scanner.scan(runtime.simd, picture, tile, planes));
            peaks.sort_by_key(|hit| std::cmp::Reverse(hit.sum));
            peaks.truncate(
                tuning.tile_proposals as usize
                    + tile.windows.area() / tuning.windows_per_proposal as usize,
            );
            let proposal = |hit: Hit| {
                let (centre, size) = tile.place(hit);
                Detection { centre, size, angle: 0.0, score: self.evidence(hit.sum) }
            };
            Ok(Vec::from_iter(peaks.into_iter().map(proposal)))
        })?;
        let found = found.concat();
        Ok(group_overlapping(runtime, &found, tuning.proposal_iou)?
            .iter()
            .map(|group| found[group[0]])
            .collect())
    }

    /// It rises with the sum, ever more slowly: the trees are too sure of what they have seen.
    fn evidence(&self, sum: i16) -> f64 {
        let threshold = self.model().trees.thresholds().last().copied().unwrap_or(0);
        let margin = (f64::from(sum) - f64::from(threshold)) * f64::from(LEAF_UNIT);
        let Tuning { max_margin, neutral_margin, .. } = self.model().tuning;
        max_margin * margin / (max_margin + margin) - neutral_margin
    }
}

/// The hits that none of their eight neighbours beats. They come row by row, and of equal ones the
/// first is kept.
fn peaks(hits: Vec<Hit>) -> Vec<Hit> {
    let mut beaten = vec![false; hits.len()];
    let mut below = 0;
    for (index, hit) in hits.iter().enumerate() {
        while hits.get(below).is_some_and(|other| (other.y, other.x + 1) < (hit.y + 1, hit.x)) {
            below += 1;
        }
        for later in [index + 1, below, below + 1, below + 2] {
            if let Some(other) = hits.get(later)
                && other.y <= hit.y + 1
                && other.x.abs_diff(hit.x) <= 1
            {
                beaten[if other.sum > hit.sum { index } else { later }] = true;
            }
        }
    }
    hits.into_iter().zip(beaten).filter(|(_, beaten)| !beaten).map(|(hit, _)| hit).collect()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #[test]
        fn peaks_equal_the_naive_loop(sums in prop::collection::btree_map((0..8u16, 0..8u16), 0..4i16, 0..50)) {
            let hits = Vec::from_iter(sums.iter().map(|(&(y, x), &sum)| Hit { x, y, sum }));
            let beats = |a: &Hit, b: &Hit| {
                a.x.abs_diff(b.x) <= 1 && a.y.abs_diff(b.y) <= 1 && (-a.sum, a.y, a.x) < (-b.sum, b.y, b.x)
            };
            let expected = hits.iter().filter(|hit| !hits.iter().any(|other| beats(other, hit)));
            prop_assert_eq!(peaks(hits.clone()), Vec::from_iter(expected.copied()));
        }
    }
}
