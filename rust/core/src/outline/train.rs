//! The outliner's samples and its loss. Every object of a scene has an outline.

use rand::Rng;
use rand::seq::IndexedRandom;

use super::crop::{frame_round, paint};
use super::{CELL_SIDE, Prompt, QUALITY, masks_of};
use crate::detection::Detection;
use crate::detection::scene::Scene;
use crate::image::{Frame, Picture, Size};
use crate::nn::train::{Canvas, Learner, Light, Loss, Schedule, Task};
use crate::nn::{Network, Painter, Tone, sigmoid};
use crate::polygon::{Mask, Measures, Point, add_coverage, extent};
use crate::random::{Lottery, happens, wobble};
use crate::simd::SimdLevel;
use crate::{Result, ensure};

/// The logarithms of a clicked crop's side over its object's: where the object is well seen, and anywhere.
const FITTING_CROPS: std::ops::Range<f64> = 0.4..1.4;
const ANY_CROPS: std::ops::Range<f64> = -1.6..3.0;
/// The side of the grid on which a click's place is drawn.
const CLICK_GRID: usize = 32;
const ENTROPY_WEIGHT: f32 = 2.0;
const QUALITY_WEIGHT: f32 = 0.5;

crate::nn::train::settings! {
    Recipe;
    /// The most that a box's edge is off, as a share of its side. Most boxes are much nearer.
    box_noise: f64 = 0.0..=0.4;
    /// The shares of the samples that are mirrored, that are rotated by up to so many degrees, that are
    /// negatives of their photo, and that ask by a click.
    mirrored_share: f64 = 0.0..=1.0;
    rotated_share: f64 = 0.0..=1.0;
    rotation: f64 = 0.0..=180.0;
    inverted_share: f64 = 0.0..=1.0;
    clicked_share: f64 = 0.0..=1.0;
}

pub struct Outlining {
    recipe: Recipe,
    light: Light,
    side: usize,
    /// For a box and for a click.
    prompts: [Vec<i16>; 2],
}

impl Outlining {
    pub fn new(recipe: Recipe, light: Light, side: usize) -> Self {
        let prompts = [Prompt::Box, Prompt::Click].map(|prompt| prompt.values(side));
        Self { recipe, light, side, prompts }
    }

    pub fn learner(network: &Network, schedule: Schedule, seed: u64) -> Result<Learner> {
        Learner::new(network, &[masks_of(network)?], schedule, seed)
    }

    /// The task that draws each scene as often as its weight says.
    pub fn on<'a>(
        &'a self,
        level: SimdLevel,
        scenes: &'a [&'a Scene],
        weights: &[f64],
    ) -> Result<impl Task + 'a> {
        let is_outlined = |scene: &&Scene| {
            !scene.objects.is_empty() && scene.objects.iter().all(|own| own.outline.len() > 2)
        };
        ensure!(scenes.iter().all(is_outlined), "an outliner learns from outlined objects alone");
        Ok(Sampler { own: self, level, scenes, lottery: Lottery::over(scenes.len(), weights)? })
    }

    fn noisy_box(&self, rng: &mut impl Rng, outline: &[Point], degrees: f64) -> Frame {
        let upright = Frame { centre: outline[0], step: [1.0; 2], degrees };
        let ends = extent(outline.iter().map(|&point| upright.locate(point)));
        let noise = self.recipe.box_noise * rng.random::<f64>().powi(2);
        let [least, most] = ends.map(|end| {
            [0, 1].map(|axis| end[axis] + noise * wobble(rng) * (ends[1][axis] - ends[0][axis]))
        });
        let centre = upright.mapping()([0, 1].map(|axis| (least[axis] + most[axis]) / 2.0));
        let size = [0, 1].map(|axis| most[axis] - least[axis]);
        frame_round(&Detection { centre, size, angle: degrees, score: 0.0 }, self.side)
    }
}

/// A point in the outline. People aim for the middle.
fn click_in(rng: &mut impl Rng, outline: &[Point], [least, most]: [Point; 2]) -> Point {
    let cell = [0, 1].map(|axis| (most[axis] - least[axis]).max(1e-6) / CLICK_GRID as f64);
    let on_grid = outline.iter().map(|point| [0, 1].map(|at| (point[at] - least[at]) / cell[at]));
    let mask = Mask::new(&Vec::from_iter(on_grid), Size::new(CLICK_GRID, CLICK_GRID));
    let inside = Vec::from_iter(mask.runs().iter().cloned().flatten());
    let places =
        (0..4).filter_map(|_| inside.choose(rng)).map(|at| [at % CLICK_GRID, at / CLICK_GRID]);
    let nearest = places.min_by_key(|place| {
        place.map(|at| (2 * at + 1).abs_diff(CLICK_GRID).pow(2)).iter().sum::<usize>()
    });
    nearest.map_or(outline[0], |place| {
        [0, 1].map(|at| least[at] + (place[at] as f64 + 0.5) * cell[at])
    })
}

struct Sampler<'a> {
    own: &'a Outlining,
    level: SimdLevel,
    scenes: &'a [&'a Scene],
    lottery: Lottery,
}

#[derive(Default)]
pub struct Truth {
    /// The share of each pixel that the object covers.
    coverage: Vec<f32>,
    /// For a click: the whole object's area, of which the crop may show a part.
    whole_area: Option<f32>,
    /// A crop that is far too small or too large mostly teaches that.
    mask_weight: f32,
}

impl Task for Sampler<'_> {
    type Truth = Truth;
    const LEAST_WEIGHT: f32 = 1.0;

    fn sample(&self, rng: &mut impl Rng, painter: &mut Painter, (_, canvas): Canvas<'_>) -> Truth {
        let Outlining { recipe, light, side, prompts } = self.own;
        let scene = self.scenes[self.lottery.at(rng.random())];
        let outline = &scene.objects[rng.random_range(0..scene.objects.len())].outline;
        let is_rotated = happens(rng, recipe.rotated_share);
        let degrees = if is_rotated { recipe.rotation * rng.random_range(-1.0..1.0) } else { 0.0 };
        let (is_click, mut mask_weight) = (happens(rng, recipe.clicked_share), 1.0);
        let mut frame = if is_click {
            let ends @ [least, most] = extent(outline.iter().copied());
            let range = if rng.random() { FITTING_CROPS } else { ANY_CROPS };
            let zoom = rng.random_range(range);
            mask_weight = if FITTING_CROPS.contains(&zoom) { 0.7 } else { 0.15 };
            let longer = (most[0] - least[0]).max(most[1] - least[1]).max(1.0);
            let step = [zoom.exp() * longer / *side as f64; 2];
            Frame { centre: click_in(rng, outline, ends), step, degrees }
        } else {
            self.own.noisy_box(rng, outline, degrees)
        };
        if happens(rng, recipe.mirrored_share) {
            frame.step[0] *= -1.0;
        }
        let mut tone = light.tone(rng);
        if happens(rng, recipe.inverted_share) {
            tone = Tone(tone.0.map(|[luma, blue, red, rest]| [-luma, -blue, -red, 255.0 - rest]));
        }
        let picture = Picture::new(self.level, scene.view());
        paint(painter, &picture, (frame, tone), &prompts[usize::from(is_click)], canvas);
        let in_crop =
            outline.iter().map(|&point| frame.locate(point).map(|at| at + *side as f64 / 2.0));
        let (in_crop, mut coverage) = (Vec::from_iter(in_crop), vec![0.0; side * side]);
        add_coverage(&in_crop, *side, &mut coverage);
        let whole_area = is_click.then(|| Measures::of(&in_crop).area as f32);
        Truth { coverage, whole_area, mask_weight }
    }

    /// Cross-entropy and a soft IoU for the mask. A click's quality learns the mask's IoU.
    fn loss(&self, truth: &Truth, outputs: &[Vec<f32>], gradients: &mut [Vec<f32>]) -> Loss {
        let (side, logits, gradients) = (self.own.side, &outputs[0], &mut gradients[0]);
        let (columns, pixels) = (side / CELL_SIDE, (side * side) as f32);
        let channels = logits.len() / (columns * columns);
        // Each pixel's place in the output, and its truth.
        let places =
            Vec::from_iter(truth.coverage.chunks_exact(side).enumerate().flat_map(|(y, row)| {
                let start = y / CELL_SIDE * columns * channels + y % CELL_SIDE * CELL_SIDE;
                row.iter()
                    .enumerate()
                    .map(move |(x, &own)| (start + x / CELL_SIDE * channels + x % CELL_SIDE, own))
            }));
        let (mut shared, mut union, mut hit, mut stray) = (0.0, 1e-3, 0.0, 0.0);
        for &(at, wanted) in &places {
            let likelihood = sigmoid(logits[at]);
            gradients[at] = likelihood;
            shared += likelihood * wanted;
            union += likelihood + wanted - likelihood * wanted;
            if logits[at] > 0.0 {
                (hit, stray) = (hit + wanted, stray + 1.0 - wanted);
            }
        }
        for &(at, wanted) in &places {
            let likelihood = gradients[at];
            let of_iou = (shared * (1.0 - wanted) - wanted * union) / (union * union);
            let of_entropy = ENTROPY_WEIGHT * (likelihood - wanted) / pixels;
            gradients[at] =
                truth.mask_weight * (of_entropy + of_iou * likelihood * (1.0 - likelihood));
        }
        if let Some(area) = truth.whole_area {
            let sum: f32 = logits.iter().skip(QUALITY).step_by(channels).sum();
            let error = sigmoid(sum / (columns * columns) as f32) - hit / (area + stray + 1.0);
            let own = gradients.iter_mut().skip(QUALITY).step_by(channels);
            own.for_each(|gradient| {
                *gradient = QUALITY_WEIGHT * error / (columns * columns) as f32
            });
        }
        // It is only reported, so the soft IoU stands for all.
        Loss { total: truth.mask_weight * (1.0 - shared / union), weight: truth.mask_weight }
    }
}
