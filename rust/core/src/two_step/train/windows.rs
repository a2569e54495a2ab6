//! The windows that the trees learn from, made by the scanner's own planes.

use rand::Rng;
use rand::seq::SliceRandom;
use rand_chacha::ChaCha8Rng;

use super::Visit;
use super::relight::relight;
use crate::detection::Detection;
use crate::detection::scene::Scene;
use crate::image::{
    Cropper, Frame, GreyView, Picture, Scaled, ScaledColour, Size, colour_crop_length,
};
use crate::random::{generator, round_at_random, wobble};
use crate::simd::{SimdLevel, dispatch};
use crate::two_step::channels::{CELL, MARGIN, OBJECT_SIDE, Planes, Tile, WINDOW, Window};
use crate::two_step::{Detector, Model};
use crate::{Result, Runtime};

/// A window that overlaps no object by this much is background.
const BACKGROUND_IOU: f64 = 0.25;
/// A little more than the scan's grid may be off: in pixels of the level, and as a log of the scale.
const MAX_SHIFT: f64 = 1.3;
const MAX_LOG_SCALE: f64 = 0.14;
const MAX_DEGREES: f64 = 30.0;
/// An object this much smaller than the first level's is too small to learn from.
const TOO_SMALL: f64 = 1.5;
const PATCH_MARGIN: usize = MARGIN + 1;
const PATCH_SIDE: usize = CELL * (WINDOW + 2 * PATCH_MARGIN);

/// What one visit gave.
#[derive(Default)]
pub struct WindowSamples {
    pub(super) positives: Vec<Window>,
    pub(super) negatives: Vec<Window>,
    /// A fair sample of the background that passes the trees, which is kept for setting thresholds.
    pub(super) probes: Vec<Window>,
    /// The scene's windows in all, and how many of them are background that passes the trees.
    pub(super) total: f64,
    pub(super) passing: f64,
}

pub fn cut_windows(
    runtime: Runtime<'_>,
    detector: &Detector,
    scene: &Scene,
    visit: Visit,
) -> Result<WindowSamples> {
    let model = detector.model();
    scene.check(model.outputs().classes, model.outputs().landmarks)?;
    let mut rng = generator(visit.seed);
    let picture = scene.picture(runtime.simd, &mut rng);
    let mut cutter = WindowCutter::new(runtime.simd);
    let mut windows = WindowSamples::default();
    for object in &scene.objects {
        runtime.check()?;
        for _ in 0..round_at_random(&mut rng, visit.positives * object.weight) {
            if let Some(frame) =
                frame_near(&mut rng, model, &object.place, model.sides[0] / scene.shrunk_by)
            {
                let relit = rng.random_bool(0.7);
                windows.positives.push(cutter.cut(&picture, frame, relit.then_some(&mut rng)));
            }
        }
    }

    let (tiles, total) = scene.tiles(model, visit.windows, &mut rng)?;
    let mut hits = Vec::new();
    for tile in &tiles {
        runtime.check()?;
        // The trees learn to judge a window by its looks alone.
        let plain = Tile { score_bias: 0, ..*tile };
        let own = detector.scanner.scan(runtime.simd, &picture, &plain, &mut cutter.planes);
        hits.extend(own.into_iter().map(|hit| (tile, hit)));
    }
    let wanted = round_at_random(&mut rng, visit.negatives);
    let hit_count = hits.len();
    let drawn = hits.partial_shuffle(&mut rng, 6 * wanted + 8).0;
    let places = drawn.iter().map(|(tile, hit)| {
        let (centre, size) = tile.place(*hit);
        Detection { centre, size, angle: 0.0, score: hit.sum.into() }
    });
    let mut background =
        Vec::from_iter(places.filter(|place| scene.is_background(place, BACKGROUND_IOU)));
    let scanned: usize = tiles.iter().map(|tile| tile.windows.area()).sum();
    windows.total = total as f64;
    windows.passing = (hit_count * background.len()) as f64 / drawn.len().max(1) as f64
        * windows.total
        / scanned.max(1) as f64;

    let probes = (wanted / 6 + 1).min(background.len().div_ceil(4));
    for place in background.drain(..probes) {
        windows.probes.push(cutter.cut(&picture, frame_of(&place), None));
    }
    // Half are a fair sample, and half are the hardest of the rest.
    let fair = (wanted / 2).min(background.len());
    background[fair..].sort_by(|a, b| b.score.total_cmp(&a.score));
    for place in background.iter().take(wanted) {
        let relit = rng.random_bool(0.4);
        windows.negatives.push(cutter.cut(&picture, frame_of(place), relit.then_some(&mut rng)));
    }
    Ok(windows)
}

fn frame_of(place: &Detection) -> Frame {
    Frame { centre: place.centre, step: place.size.map(|side| side / OBJECT_SIDE), degrees: 0.0 }
}

/// How far an object may be rotated. A long one's box would no longer fit it.
pub(super) fn max_rotation(place: &Detection) -> f64 {
    let [width, height] = place.size;
    MAX_DEGREES * (width.min(height) / width.max(height)).powf(1.5)
}

/// A window of the nearest shape that a scan could lay on the object.
fn frame_near(
    rng: &mut impl Rng,
    model: &Model,
    place: &Detection,
    least_side: f64,
) -> Option<Frame> {
    let side = place.area().sqrt();
    if side * TOO_SMALL < least_side {
        return None;
    }
    let misfit = |shape: &&f64| (place.size[0] / place.size[1] / **shape).ln().abs();
    let shape = model.shapes.iter().min_by(|a, b| misfit(a).total_cmp(&misfit(b)))?;
    let scale = side.max(least_side / 1.1) / OBJECT_SIDE
        * (MAX_LOG_SCALE * rng.random_range(-1.0..1.0)).exp();
    let stretch = shape.sqrt() * (0.1 * wobble(rng)).exp();
    let step = [scale * stretch, scale / stretch];
    let flip = if model.mirror && rng.random() { -1.0 } else { 1.0 };
    Some(Frame {
        centre: [0, 1]
            .map(|axis| place.centre[axis] + step[axis] * rng.random_range(-MAX_SHIFT..MAX_SHIFT)),
        step: [flip * step[0], step[1]],
        degrees: if rng.random() { max_rotation(place) * wobble(rng) } else { 0.0 },
    })
}

struct WindowCutter {
    level: SimdLevel,
    cropper: Cropper,
    planes: Planes,
}

impl WindowCutter {
    fn new(level: SimdLevel) -> Self {
        Self { level, cropper: Cropper::default(), planes: Planes::default() }
    }

    /// With a generator, the window is relit.
    fn cut(&mut self, picture: &Picture<'_>, frame: Frame, rng: Option<&mut ChaCha8Rng>) -> Window {
        let mut patch = [0; colour_crop_length(PATCH_SIDE)];
        self.cropper.crop_colour(picture, frame, PATCH_SIDE, &mut patch);
        if let Some(rng) = rng {
            dispatch!(self.level, _simd => relight(rng, &mut patch, PATCH_SIDE));
        }
        let (luma, chroma) = patch.split_at(PATCH_SIDE * PATCH_SIDE);
        let (blue, red) = chroma.split_at(chroma.len() / 2);
        let plane = |pixels, side| {
            let source =
                GreyView::new(pixels, Size::new(side, side)).expect("the patch was made to fit");
            Scaled { source, ratio: [1.0; 2] }
        };
        let chroma = Some([blue, red].map(|pixels| plane(pixels, PATCH_SIDE / 2)));
        let (image, planes) =
            (ScaledColour { luma: plane(luma, PATCH_SIDE), chroma }, &mut self.planes);
        dispatch!(self.level, simd => planes.fill(simd, image, [PATCH_MARGIN as i64; 2], Size::new(WINDOW, WINDOW)));
        planes.window(0, 0)
    }
}
