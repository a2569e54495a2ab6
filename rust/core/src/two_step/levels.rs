//! Which sizes and shapes are looked for.

use super::sizes::MIN_SIDE;
use super::{Model, UsualSides};
use crate::detection::{ANY_SIDE, SizeLimits, scale_ladder};
use crate::image::Size;
use crate::two_step::channels::{LEAF_UNIT, OBJECT_SIDE, Tile, tiles};
use crate::{Result, ensure};

/// The ratio between one level and the next: three to an octave.
pub const LEVEL_STEP: f64 = 1.259_921_049_894_873_2;
const MAX_WINDOWS: u64 = 1 << 33;

impl Model {
    /// For each shape, the least and the greatest mean side to scan.
    pub(super) fn side_ranges(&self, limits: SizeLimits) -> Result<Vec<[f64; 2]>> {
        let range = |&shape: &f64| {
            let [least, greatest] = limits.scales([shape.sqrt(), 1.0 / shape.sqrt()])?;
            for (side, name) in [(least, "min_size"), (greatest, "max_size")] {
                ensure!(
                    side.is_none_or(|side| side >= MIN_SIDE),
                    "{name} is past the limit: a box's mean side must be at least {MIN_SIDE} pixels"
                );
            }
            // A level also finds objects half a step smaller than its own.
            let least = least.map(|side| {
                (side * LEVEL_STEP.sqrt()).min(greatest.unwrap_or(f64::INFINITY)).max(side)
            });
            // Where one limit lies beyond the model's whole range, that range no longer applies.
            Ok(match (least, greatest) {
                (None, None) => self.sides,
                (Some(least), None) if least * LEVEL_STEP > self.sides[1] => [least, f64::INFINITY],
                (Some(least), None) => [least, self.sides[1]],
                (None, Some(greatest)) => {
                    [self.sides[0].min(greatest / 2.0).max(MIN_SIDE), greatest]
                }
                (Some(least), Some(greatest)) => [least, greatest],
            })
        };
        let ranges = self.shapes.iter().map(range).collect::<Result<Vec<_>>>()?;
        ensure!(
            ranges.iter().any(|[least, greatest]| least <= greatest),
            "no box of the objects' shape lies between min_size and max_size"
        );
        Ok(ranges)
    }

    /// A caller who asks for sizes beyond the model's own expects objects there.
    pub(super) fn widened(
        &self,
        mut usual: UsualSides,
        limits: SizeLimits,
        ranges: &[[f64; 2]],
    ) -> UsualSides {
        if ranges.iter().any(|range| range[0] < self.sides[0]) {
            usual.least = 0.0;
        }
        if limits.min_size.is_some() || usual.least == 0.0 {
            usual.least_share = None;
        }
        if limits.max_size.is_some() || ranges.iter().any(|range| range[1] > self.sides[1]) {
            usual.greatest = f64::INFINITY;
        }
        usual
    }

    /// The tiles of every level, given each shape's range of mean sides.
    pub(crate) fn tiles(&self, picture: Size, ranges: &[[f64; 2]]) -> Result<Vec<Tile>> {
        let whole = (picture.area() as f64).sqrt();
        let (mut all, mut windows) = (Vec::new(), 0);
        for (shape, &[least, greatest]) in self.shapes.iter().zip(ranges) {
            // A level also finds objects half a step larger than its own.
            let last = (greatest * LEVEL_STEP.sqrt()).min(whole * LEVEL_STEP);
            // A picture that is smaller than any object of the training may still be a close-up.
            let first = if self.sides[1] >= ANY_SIDE && [least, greatest] == self.sides {
                least.min((whole / 2.0).max(OBJECT_SIDE))
            } else {
                least
            };
            for side in scale_ladder(first, LEVEL_STEP, |side| side <= last)? {
                let scale = side / OBJECT_SIDE;
                let ratio = side / first.min(self.tuning.level_bias_start_ratio * self.sides[0]);
                let log_odds =
                    self.tuning.level_bias * ratio.min(self.tuning.level_bias_max_ratio).ln();
                let score_bias = (log_odds / f64::from(LEAF_UNIT)) as i16;
                for tile in tiles(picture, [scale * shape.sqrt(), scale / shape.sqrt()]) {
                    windows += tile.windows.area() as u64;
                    ensure!(
                        windows <= MAX_WINDOWS,
                        "the scan is past the limit of {MAX_WINDOWS} windows; raise min_size"
                    );
                    all.push(Tile { score_bias, ..tile });
                }
            }
        }
        Ok(all)
    }
}
