//! Choosing what a piece of a sample shows, and at what scale.

use rand::Rng;

use super::Recipe;
use crate::dense::Model;
use crate::detection::Detection;
use crate::detection::scene::Scene;
use crate::random::{Lottery, happens, wobble};

/// The least mean sides, in the scene's pixels, of an object that is halved and of one in a close-up.
const LEAST_HALVED: f64 = 32.0;
const LEAST_CLOSE_UP: f64 = 80.0;

pub struct Subject<'a> {
    pub scene: &'a Scene,
    /// The part of the scene that counts as the photo.
    pub view: Detection,
    /// What is in view of the object that the piece lies round.
    pub object: Option<Detection>,
    /// Pixels of the sample for each of the scene's, across and down.
    pub scale: [f64; 2],
}

impl<'a> Subject<'a> {
    pub fn choose(
        rng: &mut impl Rng,
        model: &Model,
        recipe: &Recipe,
        scene: &'a Scene,
        piece: [usize; 2],
    ) -> Self {
        let objects = Lottery::new(scene.objects.iter().map(|object| object.weight));
        let mut object = objects
            .filter(|_| !rng.random_bool(recipe.anywhere))
            .map(|objects| scene.objects[objects.at(rng.random())].place);
        let mut view = Detection::from_frame([0.0, 0.0, scene.sides()[0], scene.sides()[1]]);
        if let Some(place) = &mut object
            && place.area().sqrt() >= LEAST_HALVED
            && happens(rng, recipe.cropped_share)
        {
            view = common_part(&view, &crop_through(rng, place, &view));
            *place = common_part(place, &view);
        }

        let usual = model.scale_for(scene.photo_size) * scene.shrunk_by;
        let [least, most] = zooms(recipe, usual, &view, object.as_ref());
        let zoom = least * (most / least).powf(rng.random());
        let stretch = recipe.stretch.powf(wobble(rng) / 2.0);
        let mut scale = [usual * zoom * stretch, usual * zoom / stretch];
        if let Some(place) = object {
            let excess = |axis: usize, side: usize| place.size[axis] * scale[axis] / side as f64;
            let over_sample = excess(0, recipe.side).max(excess(1, recipe.side));
            let over_piece = excess(0, piece[0]).max(excess(1, piece[1]));
            // An object is shrunk to be seen whole. The largest are for a coarser pass, and go further.
            let is_for_coarser_pass =
                recipe.shrunk_side.is_infinite() && over_sample > zoom * model.tuning.pass_overlap;
            let shrinking = if is_for_coarser_pass {
                over_sample * rng.random_range(1.0..2.0)
            } else {
                over_piece.clamp(1.0, (zoom / least).max(over_sample).max(1.0))
            };
            scale = scale.map(|scale| scale / shrinking);
        }
        Self { scene, view, object, scale }
    }
}

/// The least and the most that the usual scale is multiplied by.
fn zooms(recipe: &Recipe, usual: f64, view: &Detection, object: Option<&Detection>) -> [f64; 2] {
    if recipe.shrunk_side.is_infinite() {
        return [recipe.least_zoom, recipe.most_zoom];
    }
    let longer = |place: &Detection| usual * place.size[0].max(place.size[1]);
    // A photo that is smaller than a piece would waste most of it.
    let filling = recipe.least_piece / longer(view);
    let smallest = object.map_or(2.0 * filling, |place| recipe.shrunk_side / longer(place));
    let whole = object.map_or(f64::MAX, |place| recipe.side as f64 / longer(place));
    let largest = object.map_or(0.0, |place| recipe.enlarged_side / longer(place));
    let most = recipe.most_zoom.max(largest).min(whole);
    [smallest.max(filling).min(recipe.least_zoom).min(most), most]
}

/// A frame whose edges cut the object: all round in a close-up, or else on one side.
fn crop_through(rng: &mut impl Rng, object: &Detection, photo: &Detection) -> Detection {
    let mut frame = *object;
    if object.area().sqrt() >= LEAST_CLOSE_UP && rng.random() {
        for (axis, least) in [0.7, 0.52].into_iter().enumerate() {
            frame.size[axis] *= rng.random_range(least..1.1);
            frame.centre[axis] += (object.size[axis] - frame.size[axis]) * 0.5 * wobble(rng);
        }
    } else {
        let (axis, outwards) = (rng.random_range(0..2), if rng.random() { 1.0 } else { -1.0 });
        frame.size = photo.size.map(|side| 4.0 * side);
        let kept = rng.random_range(0.38..0.8);
        frame.centre[axis] +=
            outwards * (frame.size[axis] / 2.0 + (0.5 - kept) * object.size[axis]);
    }
    frame
}

/// At least a pixel across, also where the two do not meet.
fn common_part(a: &Detection, b: &Detection) -> Detection {
    let edge = |place: &Detection, axis: usize, to: f64| place.centre[axis] + to * place.size[axis];
    let [x, y] = [0, 1].map(|axis| edge(a, axis, -0.5).max(edge(b, axis, -0.5)));
    let [right, bottom] = [0, 1].map(|axis| edge(a, axis, 0.5).min(edge(b, axis, 0.5)));
    Detection::from_frame([x, y, (right - x).max(1.0), (bottom - y).max(1.0)])
}
