//! Training samples: mosaics of pieces of photos, at varied scales and in varied colours.

use std::ops::Range;

use rand::Rng;
use rand::seq::IndexedRandom;

use super::Recipe;
use super::focus::refocus;
use super::shadow::Shadow;
use super::subject::Subject;
use super::truth::{Target, Truth};
use super::turn::turn_sample;
use crate::dense::Model;
use crate::detection::Detection;
use crate::detection::scene::{Labelled, Scene};
use crate::image::{Frame, Picture, Size};
use crate::nn::train::Light;
use crate::nn::{Layout, Painter};
use crate::random::{Lottery, happens, wobble};
use crate::simd::SimdLevel;

/// An object with less of itself in view is ignored.
const LEAST_IN_VIEW: f64 = 0.35;
/// A piece is at least this many times as long as its object.
const CONTEXT: f64 = 1.8;
/// A piece may reach this far past its photo, as the padding of a whole picture does.
const OVERHANG: f64 = 16.0;
const MOST_SHADOWS: usize = 3;
const SOFTNESS: Range<f32> = -0.2..0.25;

pub struct Sampler<'a> {
    pub level: SimdLevel,
    pub model: &'a Model,
    pub recipe: &'a Recipe,
    pub light: Light,
    pub scenes: &'a [&'a Scene],
    pub lottery: Lottery,
    /// The landmark that each one becomes in a mirror, if photos may be mirrored.
    pub mirror: Option<&'a [usize]>,
}

/// A part of a sample.
#[derive(Debug, Clone, Copy)]
struct Piece {
    corner: [usize; 2],
    sides: [usize; 2],
}

impl Sampler<'_> {
    /// `input` starts as zeros.
    pub fn paint(
        &self,
        rng: &mut impl Rng,
        painter: &mut Painter,
        (layout, input): (Layout, &mut [i16]),
    ) -> Truth {
        let mut truth = Truth::default();
        let mut pieces = vec![Piece { corner: [0, 0], sides: [self.recipe.side; 2] }];
        let is_mosaic = rng.random_bool(self.recipe.mosaic);
        while let Some(mut piece) = pieces.pop() {
            let scene = self.scenes[self.lottery.at(rng.random())];
            let subject = Subject::choose(rng, self.model, self.recipe, scene, piece.sides);
            while let Some((own, rest)) = self.cut(rng, piece, &subject, is_mosaic) {
                pieces.push(rest);
                piece = own;
            }
            let Some((shown, frame)) = self.place(rng, piece, &subject) else { continue };
            let picture = Picture::new(self.level, subject.scene.view());
            let out = &mut input[layout.at(shown.corner[0], shown.corner[1])..];
            let size = Size::new(shown.sides[0], shown.sides[1]);
            painter.paint(&picture, frame, self.light.tone(rng), size, (out, layout.row_length()));
            self.label(subject.scene, shown, frame, &mut truth);
        }
        if happens(rng, self.recipe.shadowed_share) {
            for target in truth.targets.choose_multiple(rng, MOST_SHADOWS) {
                Shadow::across(rng, target.edges).cast((layout, input));
            }
        }
        if happens(rng, self.recipe.refocused_share) {
            refocus(rng.random_range(SOFTNESS), (layout, input));
        }
        if happens(rng, self.recipe.turned_share) {
            turn_sample(rng.random_range(1..4), (layout, input), &mut truth);
        }
        truth
    }

    /// Leaves a part of the piece to another photo, where the object or the photo has no use for it.
    fn cut(
        &self,
        rng: &mut impl Rng,
        piece: Piece,
        Subject { view, object, scale, .. }: &Subject<'_>,
        is_mosaic: bool,
    ) -> Option<(Piece, Piece)> {
        let longer = usize::from(piece.sides[1] + rng.random_range(0..2) > piece.sides[0]);
        let (axis, length) = [longer, 1 - longer].into_iter().find_map(|axis| {
            let (side, least) = (piece.sides[axis] as f64, self.recipe.least_piece);
            let own = object.map_or(0.0, |object| CONTEXT * object.size[axis] * scale[axis]);
            let photo = (view.size[axis] * scale[axis] + OVERHANG).max(least);
            if is_mosaic && 2.0 * own.max(least) <= side {
                Some((axis, rng.random_range(own.max(least)..=side - own.max(least))))
            } else {
                (photo + own.max(least) <= side).then_some((axis, photo))
            }
        })?;
        let (mut own, mut rest) = (piece, piece);
        own.sides[axis] = length as usize;
        rest.sides[axis] -= own.sides[axis];
        if rng.random() {
            rest.corner[axis] += own.sides[axis];
        } else {
            own.corner[axis] += rest.sides[axis];
        }
        Some((own, rest))
    }

    /// The part of the piece that the photo covers, and where that lies in the photo.
    fn place(
        &self,
        rng: &mut impl Rng,
        piece: Piece,
        Subject { view, object, scale, .. }: &Subject<'_>,
    ) -> Option<(Piece, Frame)> {
        let is_mirrored = self.mirror.is_some() && rng.random();
        let (mut shown, mut centre) = (piece, [0.0; 2]);
        for axis in 0..2 {
            let (side, photo) = (piece.sides[axis] as f64, view.size[axis] * scale[axis]);
            let origin = view.centre[axis] - view.size[axis] / 2.0;
            let wanted = match object {
                Some(place) => {
                    let slack = (side - place.size[axis] * scale[axis]).abs();
                    (place.centre[axis] - origin) * scale[axis] - side / 2.0
                        + slack * (rng.random::<f64>() - 0.5)
                }
                None => rng.random::<f64>() * photo - side / 2.0,
            };
            let overhang = (OVERHANG * wobble(rng)).max(0.0);
            let (lowest, highest) = ((photo - side).min(0.0), (photo - side).max(0.0));
            let start = wanted.clamp(lowest - overhang, highest + overhang);
            let (first, end) = ((-start).max(0.0).round(), (photo - start).min(side).round());
            if end - first < 1.0 {
                return None;
            }
            let before = if axis == 0 && is_mirrored { side - end } else { first };
            shown.corner[axis] += before as usize;
            shown.sides[axis] = (end - first) as usize;
            centre[axis] = origin + (start + (first + end) / 2.0) / scale[axis];
        }
        let step = [if is_mirrored { -1.0 } else { 1.0 } / scale[0], 1.0 / scale[1]];
        let is_rotated = rng.random_bool(self.recipe.rotated_share);
        let degrees =
            if is_rotated { self.recipe.rotation * rng.random_range(-1.0..1.0) } else { 0.0 };
        Some((shown, Frame { centre, step, degrees }))
    }

    /// Adds what is labelled in the part of a scene that a piece shows.
    fn label(&self, scene: &Scene, shown: Piece, frame: Frame, truth: &mut Truth) {
        let middle = [0, 1].map(|axis| shown.corner[axis] as f64 + shown.sides[axis] as f64 / 2.0);
        let locate = |point| {
            let point = frame.locate(point);
            [0, 1].map(|axis| point[axis] + middle[axis])
        };
        let (sin, cos) = frame.degrees.to_radians().sin_cos();
        let in_view = |place: &Detection| {
            let centre = locate(place.centre);
            let (mut edges, mut share, mut shorter) = ([0.0; 4], 1.0, f64::MAX);
            for axis in 0..2 {
                // The box round the ellipse within a rotated box fits most objects better than the
                // box round its corners.
                let side = (cos * place.size[axis]).hypot(sin * place.size[1 - axis]);
                let (side, start) = (side / frame.step[axis].abs(), shown.corner[axis] as f64);
                let low = (centre[axis] - side / 2.0).max(start);
                let high = (centre[axis] + side / 2.0).min(start + shown.sides[axis] as f64);
                (edges[axis], edges[axis + 2]) = (low as f32, high as f32);
                (share, shorter) = (share * (high - low).max(0.0) / side, shorter.min(high - low));
            }
            (share > 0.0)
                .then_some((edges, share >= LEAST_IN_VIEW && shorter >= self.recipe.least_side))
        };
        truth.ignored.extend(scene.ignored.iter().filter_map(|region| Some(in_view(region)?.0)));
        for object in &scene.objects {
            match in_view(&object.place) {
                Some((edges, true)) => {
                    let mirror = self.mirror.filter(|_| frame.step[0] < 0.0);
                    let landmarks = (0..object.landmarks.len()).map(|point| {
                        let source = mirror.map_or(point, |pairs| pairs[point]);
                        object.landmarks[source].map(|at| locate(at).map(|at| at as f32))
                    });
                    let Labelled { class, landmark_weight, .. } = *object;
                    let landmarks = landmarks.collect();
                    truth.targets.push(Target { edges, class, landmarks, landmark_weight });
                }
                Some((edges, false)) => truth.ignored.push(edges),
                None => {}
            }
        }
    }
}
