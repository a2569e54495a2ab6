//! What the two-step trainer asks of a scene.

use rand::Rng;
use rand::seq::SliceRandom;

use crate::Result;
use crate::detection::Detection;
use crate::detection::scene::Scene;
use crate::image::Picture;
use crate::random::round_at_random;
use crate::simd::SimdLevel;
use crate::two_step::channels::Tile;
use crate::two_step::{LEVEL_STEP, Model};

/// The share of visits that see a photo without its colour, so that grey input works too.
const GREY_SHARE: f64 = 0.12;

/// What one visit to a scene is to bring.
#[derive(Debug, Clone, Copy)]
pub struct Visit {
    /// Samples per unit of an object's weight.
    pub positives: f64,
    /// Samples of background, at most.
    pub negatives: f64,
    /// The scan stops after about this many windows.
    pub windows: usize,
    pub seed: u64,
}

impl Scene {
    pub(super) fn picture(&self, level: SimdLevel, rng: &mut impl Rng) -> Picture<'_> {
        let view = self.image.view();
        Picture::new(level, if rng.random_bool(GREY_SHARE) { view.luma.into() } else { view })
    }

    /// Random tiles with about `windows` in them, and how many the whole scene has. Each visit's
    /// levels lie a little differently, so that it finds new windows.
    pub(super) fn tiles(
        &self,
        model: &Model,
        windows: usize,
        rng: &mut impl Rng,
    ) -> Result<(Vec<Tile>, usize)> {
        let [least, greatest] = model.sides.map(|side| side / self.shrunk_by);
        let ranges = model
            .shapes
            .iter()
            .map(|_| [least * LEVEL_STEP.powf(rng.random_range(-0.5..0.5)), greatest]);
        let mut tiles = model.tiles(self.image.luma.view().size(), &Vec::from_iter(ranges))?;
        let total = tiles.iter().map(|tile| tile.windows.area()).sum();
        tiles.shuffle(rng);
        let wanted =
            round_at_random(rng, tiles.len() as f64 * (windows as f64 / total as f64).min(1.0));
        tiles.truncate(wanted.max(1));
        Ok((tiles, total))
    }

    /// The index of the object that a box overlaps most, and by how much.
    pub(super) fn nearest(&self, place: &Detection) -> Option<(usize, f64)> {
        let ious = self.objects.iter().map(|object| object.place.iou(place)).enumerate();
        ious.max_by(|a, b| a.1.total_cmp(&b.1))
    }

    /// Whether a box overlaps no object by `limit`, and is clear of the ignored regions.
    pub(super) fn is_background(&self, place: &Detection, limit: f64) -> bool {
        let hides = |region: &Detection| {
            region.iou(place) >= limit || region.shared_area(place) >= 0.5 * place.area()
        };
        self.objects.iter().all(|object| object.place.iou(place) < limit)
            && !self.ignored.iter().any(hides)
    }
}
