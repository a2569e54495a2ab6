//! The crops that a network learns from: boxes that the steps before it really give, and true boxes
//! that are shifted at random.

use rand::Rng;
use rand::seq::IndexedRandom;

use super::Visit;
use super::loss::{Target, Truth};
use super::windows::max_rotation;
use crate::detection::Detection;
use crate::detection::scene::{Labelled, Scene};
use crate::image::{Cropper, Frame, Picture, colour_crop_length};
use crate::random::{generator, round_at_random, wobble};
use crate::two_step::channels::Hit;
use crate::two_step::{Detector, PLACE_UNIT, Step, crop_frame, crop_side, encode_box};
use crate::{Result, Runtime};

/// From this IoU with an object, a box is to be moved onto it. Under it, a box is background.
const NEAR: f64 = 0.3;
/// An object this much smaller than the first level's cannot be proposed.
const TOO_SMALL: f64 = 1.9;
/// Even a box that the network is sure of is learnt from this often, against one that fools it.
const EASY_WEIGHT: f64 = 0.02;

/// What one visit gave.
#[derive(Default)]
pub struct Crops {
    pub(super) pixels: Vec<u8>,
    pub(super) targets: Vec<Target>,
}

pub fn cut_crops(
    runtime: Runtime<'_>,
    detector: &Detector,
    step: Step,
    scene: &Scene,
    visit: Visit,
) -> Result<Crops> {
    let model = detector.model();
    scene.check(model.outputs().classes, model.outputs().landmarks)?;
    let mut rng = generator(visit.seed);
    let picture = scene.picture(runtime.simd, &mut rng);
    let (tiles, _) = scene.tiles(model, visit.windows, &mut rng)?;
    let mut candidates = detector.propose(runtime, &picture, &tiles)?;
    if step == Step::Verifier {
        candidates = detector.screen(runtime, &picture, &candidates, model.screen_threshold)?;
    }
    let (mut near, mut background) = (vec![Vec::new(); scene.objects.len()], Vec::new());
    for place in candidates {
        match scene.nearest(&place) {
            Some((index, iou)) if iou >= NEAR => near[index].push(place),
            _ if scene.is_background(&place, NEAR) => background.push(place),
            _ => {}
        }
    }

    let side = crop_side(model.network(step).architecture());
    let mut cutter = CropCutter {
        scene,
        picture: &picture,
        side,
        cropper: Cropper::default(),
        crops: Crops::default(),
    };
    let least_side = model.sides[0] / scene.shrunk_by;
    for (object, near) in scene.objects.iter().zip(&near) {
        runtime.check()?;
        if object.place.area().sqrt() * TOO_SMALL < least_side {
            continue;
        }
        for _ in 0..round_at_random(&mut rng, visit.positives * object.weight) {
            let place = match near.choose(&mut rng) {
                Some(place) if rng.random_bool(0.5) => shifted(&mut rng, place, 0.4),
                _ => {
                    let far = rng.random_range(0.3..if step == Step::Screen { 1.6 } else { 1.3 });
                    shifted(&mut rng, &object.place, far)
                }
            };
            cutter.cut(&mut rng, &place, 1.0);
        }
    }

    // The network in training says which of the likeliest are hard.
    let wanted = round_at_random(&mut rng, visit.negatives);
    let judged = background.len().min(3 * wanted);
    let readings = model.read(runtime, step, &picture, &background[..judged], false)?;
    let weights = readings.iter().map(|reading| reading.belief()).chain(std::iter::repeat(0.0));
    let mut ranked = Vec::from_iter(background.iter().zip(weights).map(|(place, belief)| {
        let weight = EASY_WEIGHT + belief;
        (rng.random::<f64>().ln() / weight, place, weight)
    }));
    ranked.sort_by(|a, b| b.0.total_cmp(&a.0));
    // Where there are too few, each is cut several times, and differently.
    for (index, &(_, place, weight)) in
        ranked.iter().cycle().take(wanted.min(4 * ranked.len())).enumerate()
    {
        let place = shifted(&mut rng, place, if index < ranked.len() { 0.15 } else { 0.8 });
        cutter.cut(&mut rng, &place, weight.powf(0.5));
    }
    // The trees may pass no background at all in a photo that they know.
    for _ in 0..(wanted - wanted.min(4 * ranked.len())).min(wanted / 4 + 1) {
        let Some(tile) = tiles.choose(&mut rng) else { break };
        let [x, y] = [tile.windows.width, tile.windows.height]
            .map(|count| rng.random_range(0..count) as u16);
        let (centre, size) = tile.place(Hit { x, y, sum: 0 });
        cutter.cut(
            &mut rng,
            &Detection { centre, size, ..Detection::default() },
            EASY_WEIGHT.sqrt(),
        );
    }
    Ok(cutter.crops)
}

/// The screen's log odds for each proposal on background, from which its threshold is set.
pub fn false_proposal_scores(
    runtime: Runtime<'_>,
    detector: &Detector,
    scene: &Scene,
    visit: Visit,
) -> Result<Vec<f64>> {
    let picture = Picture::new(runtime.simd, scene.image.view());
    let (tiles, _) = scene.tiles(detector.model(), visit.windows, &mut generator(visit.seed))?;
    let mut proposals = detector.propose(runtime, &picture, &tiles)?;
    proposals.retain(|place| scene.is_background(place, NEAR));
    let readings = detector.read_proposals(runtime, &picture, &proposals)?;
    Ok(readings.iter().map(|reading| reading.place.score).collect())
}

/// At a strength of 1, by up to a fifth of its sides, a third in scale and a fifth in shape.
fn shifted(rng: &mut impl Rng, place: &Detection, strength: f64) -> Detection {
    let (scale, stretch) =
        ((0.35 * strength * wobble(rng)).exp(), (0.2 * strength * wobble(rng)).exp());
    Detection {
        centre: [0, 1]
            .map(|axis| place.centre[axis] + 0.22 * strength * place.size[axis] * wobble(rng)),
        size: [place.size[0] * scale * stretch, place.size[1] * scale / stretch],
        ..*place
    }
}

struct CropCutter<'a> {
    scene: &'a Scene,
    picture: &'a Picture<'a>,
    side: usize,
    cropper: Cropper,
    crops: Crops,
}

impl CropCutter<'_> {
    /// Whether the crop shows an object is decided here, after all the shifting.
    fn cut(&mut self, rng: &mut impl Rng, place: &Detection, weight: f64) {
        let degrees = if rng.random() { max_rotation(place) * wobble(rng) } else { 0.0 };
        let truth = match self.scene.nearest(place) {
            Some((index, iou)) if iou >= NEAR => {
                Some(truth_of(&self.scene.objects[index], place, degrees))
            }
            _ if self.scene.is_background(place, NEAR) => None,
            _ => return,
        };
        let Crops { pixels, targets } = &mut self.crops;
        let start = pixels.len();
        pixels.resize(start + colour_crop_length(self.side), 0);
        let frame = Frame { degrees, ..crop_frame(place, self.side) };
        self.cropper.crop_colour(self.picture, frame, self.side, &mut pixels[start..]);
        targets.push(Target { weight: if truth.is_some() { 1.0 } else { weight.min(1.0) }, truth });
    }
}

/// The object as it appears in a crop of `place` that is rotated by `degrees`.
fn truth_of(object: &Labelled, place: &Detection, degrees: f64) -> Truth {
    let frame = Frame { centre: place.centre, step: place.size, degrees };
    let size = [0, 1].map(|axis| object.place.size[axis] / place.size[axis]);
    let seen =
        Detection { centre: frame.locate(object.place.centre), size, ..Detection::default() };
    let landmark = |point: [f64; 2]| frame.locate(point).map(|at| at as f32 / PLACE_UNIT);
    Truth {
        class: object.class,
        change: encode_box(&Truth::SHOWN, &seen),
        landmarks: object.landmarks.iter().map(|point| point.map(landmark)).collect(),
        landmark_weight: object.landmark_weight,
    }
}
