//! The scales at which the network sees a picture, and the tiles into which it is cut at each.

use std::ops::{Range, RangeInclusive};

use super::Model;
use crate::detection::{MIN_SCALE, SizeLimit, SizeLimits};
use crate::image::Size;
use crate::{Result, ensure};

const MAX_WORKING_PIXELS: f64 = (1u32 << 30) as f64;
/// What the network must see beyond an object's edge, in pixels.
const CONTEXT: f64 = 48.0;
/// In a thorough variant, every pass reports the objects from this side up.
const SECOND_LOOK_SIDE: f64 = 20.0;
/// A look has at least this many pixels on its longer side.
const LEAST_LOOK: f64 = 48.0;
/// Any picture may be looked at with this many times the working size.
const FARTHEST: f64 = 4.0;
/// A peek has this share of the working size, within these limits.
const PEEK_SHARE: f64 = 0.4;
const PEEK_SIDES: [usize; 2] = [96, 320];

/// One run of the network over the picture. Most looks need only one.
#[derive(Debug, Clone)]
pub struct Pass {
    pub scale: f64,
    /// The scaled picture.
    pub size: Size,
    /// The longer sides that it reports, in the picture's own pixels.
    pub sides: RangeInclusive<f64>,
}

impl Pass {
    /// The same pass over a picture of this size.
    pub fn of(&self, picture: Size) -> Self {
        let [width, height] = [picture.width, picture.height]
            .map(|side| (side as f64 * self.scale).round().max(1.0) as usize);
        Self { size: Size::new(width, height), ..self.clone() }
    }
}

/// A part of a pass's picture, across and down.
#[derive(Debug, Clone)]
pub struct Tile {
    pub spans: [Range<usize>; 2],
    /// The cells that it reports. Those of the tiles make up the picture once.
    pub cores: [Range<usize>; 2],
}

impl Tile {
    /// The columns and the rows that it reports, of a map with this stride over the whole pass.
    pub fn cells(&self, pass: &Pass, stride: usize) -> [Range<usize>; 2] {
        let lengths = [pass.size.width, pass.size.height];
        [0, 1].map(|axis| {
            self.cores[axis].start / stride
                ..self.cores[axis].end.min(lengths[axis]).div_ceil(stride)
        })
    }
}

impl Model {
    /// The longest side that one pass looks for.
    fn reach(&self) -> f64 {
        self.sides[1].min(self.tuning.max_side)
    }

    /// The least and the most that the working size may be multiplied by for this picture.
    pub(super) fn zoom_limits(&self, picture: Size, training_scale: f64) -> [f64; 2] {
        let own = self.scale_for(picture);
        let least = LEAST_LOOK / (own * picture.width.max(picture.height) as f64);
        // A scan that is stitched from many photos needs their scale, however large it is.
        let most = FARTHEST.max(training_scale / own);
        let affordable = (MAX_WORKING_PIXELS / picture.area() as f64).sqrt() / own;
        [least.min(1.0), most.min(0.99 * affordable).max(1.0)]
    }

    /// Finest first, for a look at `zoom` times the working size.
    pub fn passes(&self, picture: Size, zoom: f64, limits: SizeLimits) -> Result<Vec<Pass>> {
        let (scales, reach) = (self.scales(picture, zoom, limits), self.reach());
        ensure!(
            picture.area() as f64 * scales[0] * scales[0] <= MAX_WORKING_PIXELS,
            "enlarged for its smallest objects, the image is past the limit of \
             {MAX_WORKING_PIXELS} pixels; raise min_size"
        );
        let overlap = self.tuning.pass_overlap;
        let pass = |(index, &scale): (usize, &f64)| {
            let least = index.checked_sub(1).map_or(0.0, |finer| reach / scales[finer] / overlap);
            // A second look at another scale finds some of what the first missed.
            let is_thorough = self.least_scale > 0.0;
            let least = if is_thorough { least.min(SECOND_LOOK_SIDE / scale) } else { least };
            let greatest =
                if index + 1 < scales.len() { reach / scale * overlap } else { f64::MAX };
            Pass { scale, size: picture, sides: least..=greatest }.of(picture)
        };
        Ok(scales.iter().enumerate().map(pass).collect())
    }

    fn scales(&self, picture: Size, zoom: f64, limits: SizeLimits) -> Vec<f64> {
        let ([least, greatest], tuning) = (self.sides, &self.tuning);
        let own = zoom * self.scale_for(picture);
        let mut scales = vec![own];
        if let Some(limit) = limits.min_size {
            let wanted = match limit {
                SizeLimit::ShorterSide(side) => side,
                SizeLimit::Sides([width, height]) => width.min(height),
            };
            let finest = (least / wanted).min(1.0 / MIN_SCALE);
            if finest > own * tuning.pass_overlap {
                let steps = ((finest / own).ln() / tuning.pass_step.ln()).ceil();
                let at = |step| own * (finest / own).powf(f64::from(step) / steps);
                scales = (0..=steps as u32).rev().map(at).collect();
            } else {
                scales[0] = own.min(tuning.ample_side.max(2.0 * least) / wanted).max(1e-6);
            }
        }
        let largest = match limits.max_size {
            Some(SizeLimit::ShorterSide(side)) => 2.0 * side,
            Some(SizeLimit::Sides([width, height])) => width.max(height),
            None => greatest / own,
        };
        let largest = largest.min(picture.width.max(picture.height) as f64);
        let limit = self.reach() * tuning.pass_overlap;
        while let Some(&last) = scales.last().filter(|&last| largest * last > limit) {
            scales.push(last / tuning.pass_step);
        }
        scales
    }

    /// A small tile round a point of the picture.
    pub(super) fn peek(&self, pass: &Pass, point: [f64; 2]) -> Tile {
        let stride = self.network.graph().coarsest_stride();
        let side = ((PEEK_SHARE * self.size) as usize).clamp(PEEK_SIDES[0], PEEK_SIDES[1]);
        let spans = [0, 1].map(|axis| {
            let length = [pass.size.width, pass.size.height][axis].next_multiple_of(stride);
            let side = side.next_multiple_of(stride).min(length);
            let start = ((point[axis] * pass.scale) as usize).saturating_sub(side / 2);
            let start = ((start + stride / 2) / stride * stride).min(length - side);
            start..start + side
        });
        Tile { cores: spans.clone(), spans }
    }

    pub(super) fn tiles(&self, size: Size) -> Vec<Tile> {
        let stride = self.network.graph().coarsest_stride();
        let tile = self.tuning.tile_side as usize;
        let margin =
            ((self.reach() / 2.0 + CONTEXT) as usize).min(tile / 4).next_multiple_of(stride);
        let cut = |length: usize| {
            let length = length.next_multiple_of(stride);
            let count = length.saturating_sub(2 * margin).div_ceil(tile - 2 * margin).max(1);
            let edge = move |index: usize| (index * length / count).next_multiple_of(stride);
            (0..count).map(move |index| {
                let core = edge(index)..edge(index + 1);
                (core.start.saturating_sub(margin)..(core.end + margin).min(length), core)
            })
        };
        let row = |down: (Range<usize>, Range<usize>)| {
            cut(size.width).map(move |across| Tile {
                spans: [across.0, down.0.clone()],
                cores: [across.1, down.1.clone()],
            })
        };
        cut(size.height).flat_map(row).collect()
    }
}
