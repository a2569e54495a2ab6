//! A training photo with what is marked in it.

use rand::Rng;
use rand::seq::SliceRandom;

use crate::arrays::Arrays;
use crate::channels::Tile;
use crate::detect::Detection;
use crate::detect::two_step::{LEVEL_STEP, Model};
use crate::image::{Picture, YCbCr};
use crate::random::round_at_random;
use crate::simd::SimdLevel;
use crate::{Result, ensure};

/// The share of visits that see a photo without its colour, so that grey input works too.
const GREY_SHARE: f64 = 0.12;

#[derive(Debug, Clone)]
pub struct Marked {
    pub place: Detection,
    pub class: usize,
    /// How often it is learnt from, against other objects.
    pub weight: f64,
    pub landmarks: Vec<Option<[f64; 2]>>,
    /// How far its landmarks are trusted, up to 1.
    pub landmark_weight: f32,
}

pub struct Scene {
    pub(super) image: YCbCr,
    /// Pixels of the photo per pixel of `image`, in which the boxes are given.
    pub(super) shrunk_by: f64,
    pub(super) objects: Vec<Marked>,
    /// Neither objects nor background.
    pub(super) ignored: Vec<Detection>,
}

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
    /// The photo is kept after so many `halvings`. For each object, `marks` holds a row of `boxes`
    /// (x, y, width and height), `classes`, `weights`, `landmarks` (NaN where unknown) and
    /// `landmark_weights`. Its `ignored` are boxes too.
    pub fn new(level: SimdLevel, mut image: YCbCr, marks: &Arrays, halvings: u32) -> Result<Self> {
        for _ in 0..halvings {
            image = image.halved(level);
        }
        let shrunk_by = f64::from(halvings).exp2();
        let length = |name, axis: usize| Ok(marks.shape(name)?.get(axis).copied().unwrap_or(0));
        let places = |name| -> Result<Vec<Detection>> {
            let frames = marks.get::<f64>(name, &[length(name, 0)?, 4])?.as_chunks::<4>().0;
            Ok(frames
                .iter()
                .map(|frame| Detection::from_frame(frame.map(|at| at / shrunk_by)))
                .collect())
        };
        let (count, points) = (length("boxes", 0)?, length("landmarks", 1)?);
        let classes: &[i64] = marks.get("classes", &[count])?;
        let weights: &[f64] = marks.get("weights", &[count])?;
        let landmarks: &[[f64; 2]] = marks.get("landmarks", &[count, points, 2])?.as_chunks().0;
        let landmark_weights: &[f64] = marks.get("landmark_weights", &[count])?;
        let known = |point: &[f64; 2]| {
            point.iter().all(|at| at.is_finite()).then(|| point.map(|at| at / shrunk_by))
        };
        let objects = places("boxes")?.into_iter().enumerate().map(|(index, place)| Marked {
            place,
            class: classes[index] as usize,
            weight: weights[index],
            landmarks: landmarks[index * points..][..points].iter().map(known).collect(),
            landmark_weight: landmark_weights[index] as f32,
        });
        Ok(Self { image, shrunk_by, objects: objects.collect(), ignored: places("ignored")? })
    }

    pub(super) fn check(&self, model: &Model) -> Result<()> {
        for object in &self.objects {
            ensure!(
                object.class < model.outputs().classes
                    && object.landmarks.len() == model.mirrored_landmarks.len(),
                "an object's class or landmarks are not the model's"
            );
            ensure!(object.place.area() > 0.0 && object.place.area().is_finite(), "a box is empty");
        }
        Ok(())
    }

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
        let overlaps = self.objects.iter().map(|object| object.place.overlap(place)).enumerate();
        overlaps.max_by(|a, b| a.1.total_cmp(&b.1))
    }

    /// Whether a box overlaps no object by `limit`, and is clear of the ignored regions.
    pub(super) fn is_background(&self, place: &Detection, limit: f64) -> bool {
        let hides = |region: &Detection| {
            region.overlap(place) >= limit || region.shared_area(place) >= 0.5 * place.area()
        };
        self.objects.iter().all(|object| object.place.overlap(place) < limit)
            && !self.ignored.iter().any(hides)
    }
}
