//! A whole detection: propose, screen, verify, look again, and merge.

use super::levels::Limits;
use super::merge::{doubt_parts, merge};
use super::sizes::CLEAR_SIDE;
use super::{ANY_SIDE, Model, Reading, Step, UsualSides};
use crate::channels::Scanner;
use crate::detect::{Detection, Found, SizeLimit, Turn, distinct_angles};
use crate::image::{ColourView, Picture, Size, YCbCr};
use crate::{Result, Runtime, ensure};

/// Screened boxes that overlap by this much go to the verifier as one.
const SAME_PROPOSAL: f64 = 0.6;
/// Under these log odds, nothing is reported.
const HOPELESS: f64 = -5.5;
/// From these log odds, a box is worth a second look.
const PROMISING: f64 = -1.5;
/// From these, a small box is done: a second look would only place a large one more finely.
const SURE: f64 = 2.0;
/// How much that look counts in the box and in the score.
const SECOND_LOOK_PLACE: f64 = 0.7;
const SECOND_LOOK_SCORE: f64 = 0.4;
/// A box's second likeliest class is reported too, at this share of its probability. That keeps it
/// under 0.25, and so under any cut-off that training sets.
const SECOND_GUESS: f64 = 0.5;
const LEAST_SECOND_GUESS: f64 = 0.004;
/// Up to this share of a box's side may lie outside the picture.
const OVERHANG: f64 = 0.5;

#[derive(Debug, Clone)]
pub struct Settings {
    pub min_size: Option<SizeLimit>,
    pub max_size: Option<SizeLimit>,
    /// The cut-off, if not the model's own.
    pub min_score: Option<f64>,
    /// Degrees, counter-clockwise.
    pub angles: Vec<f64>,
}

impl Default for Settings {
    fn default() -> Self {
        Self { min_size: None, max_size: None, min_score: None, angles: vec![0.0] }
    }
}

/// A detection whose score lies between 0 and 1.
#[derive(Debug, Clone, PartialEq)]
pub struct Object {
    pub found: Found,
    pub class: usize,
    pub landmarks: Vec<[f64; 2]>,
}

pub struct Detector {
    model: Model,
    pub(crate) scanner: Scanner,
}

impl Detector {
    pub fn new(model: Model) -> Result<Self> {
        model.check()?;
        Ok(Self { scanner: Scanner::new(&model.trees), model })
    }

    pub fn model(&self) -> &Model {
        &self.model
    }

    /// The objects in a picture, best first.
    pub fn detect(
        &self,
        runtime: Runtime<'_>,
        image: ColourView<'_>,
        settings: &Settings,
    ) -> Result<Vec<Object>> {
        self.find(runtime, image, settings, None)
    }

    /// The objects at or near these upright boxes, such as those of a video's last frame. It skips
    /// the scan and the screen's mark, so it is quick, and keeps hold of objects that those drop.
    pub fn confirm(
        &self,
        runtime: Runtime<'_>,
        image: ColourView<'_>,
        settings: &Settings,
        boxes: &[Detection],
    ) -> Result<Vec<Object>> {
        let is_sound = |place: &Detection| {
            place.centre.iter().all(|at| at.abs() < ANY_SIDE)
                && place.size.iter().all(|side| (1.0..ANY_SIDE).contains(side))
        };
        ensure!(boxes.iter().all(is_sound), "a box to confirm is empty, or far from the picture");
        self.find(runtime, image, &Settings { angles: vec![0.0], ..*settings }, Some(boxes))
    }

    fn find(
        &self,
        runtime: Runtime<'_>,
        image: ColourView<'_>,
        settings: &Settings,
        expected: Option<&[Detection]>,
    ) -> Result<Vec<Object>> {
        let min_score = settings.min_score.unwrap_or(self.model.min_score);
        ensure!(
            min_score <= 1.0,
            "min_score is {min_score}, but this detector's scores lie between 0 and 1"
        );
        let limits = Limits { min_size: settings.min_size, max_size: settings.max_size };
        let ranges = self.model.side_ranges(limits)?;
        let size = image.luma.size();
        let usual = Vec::from_iter(
            self.model.usual_sides.iter().map(|&usual| self.model.widened(usual, limits, &ranges)),
        );
        let mut readings = Vec::new();
        for angle in distinct_angles(&settings.angles)? {
            let turn = Turn::new(size, angle)?;
            let tiles = self.model.tiles(turn.size(), &ranges)?;
            let turned = turn.apply(runtime, image)?;
            let picture = Picture::new(runtime.simd, turned.as_ref().map_or(image, YCbCr::view));
            let screened = if let Some(boxes) = expected {
                self.screen(runtime, &picture, boxes, f64::NEG_INFINITY)?
            } else {
                let proposals = self.propose(runtime, &picture, &tiles)?;
                self.screen(runtime, &picture, &proposals, self.model.screen_mark)?
            };
            let verified = self.verify(runtime, &picture, &screened, &usual)?;
            readings.extend(verified.into_iter().filter_map(|reading| turned_back(turn, reading)));
        }
        let mut readings = merge(runtime, readings, self.model.max_overlap)?;
        doubt_parts(runtime, &mut readings, self.model.part_doubt)?;
        readings.retain(|reading| limits.admit(reading.place.size));
        let mut objects =
            Vec::from_iter(readings.iter().flat_map(|reading| objects_of(reading, size)));
        objects.retain(|object| object.found.detection.score >= min_score);
        objects.sort_by(|a, b| b.found.detection.score.total_cmp(&a.found.detection.score));
        Ok(objects)
    }

    /// What the screen and the trees together say of each proposal.
    pub(crate) fn read_proposals(
        &self,
        runtime: Runtime<'_>,
        picture: &Picture<'_>,
        proposals: &[Detection],
    ) -> Result<Vec<Reading>> {
        let mut readings = self.model.read(runtime, Step::Screen, picture, proposals, false)?;
        for (reading, proposal) in readings.iter_mut().zip(proposals) {
            reading.place.score += self.model.tree_weight * proposal.score;
        }
        Ok(readings)
    }

    /// The proposals whose log odds reach the mark, moved and thinned out, best first.
    pub(crate) fn screen(
        &self,
        runtime: Runtime<'_>,
        picture: &Picture<'_>,
        proposals: &[Detection],
        mark: f64,
    ) -> Result<Vec<Detection>> {
        let mut readings = self.read_proposals(runtime, picture, proposals)?;
        readings.retain(|reading| reading.place.score >= mark);
        Ok(merge(runtime, readings, SAME_PROPOSAL)?.iter().map(|reading| reading.place).collect())
    }

    fn verify(
        &self,
        runtime: Runtime<'_>,
        picture: &Picture<'_>,
        boxes: &[Detection],
        usual: &[UsualSides],
    ) -> Result<Vec<Reading>> {
        let read = |boxes: &[Detection], mirrored| -> Result<Vec<Reading>> {
            let mut readings =
                self.model.read(runtime, Step::Verifier, picture, boxes, mirrored)?;
            readings.iter_mut().for_each(|reading| reading.weigh_size(usual, picture.size()));
            Ok(readings)
        };
        let mut readings = read(boxes, false)?;
        for (reading, shown) in readings.iter_mut().zip(boxes) {
            reading.place.score += self.model.screen_weight * (shown.score - reading.place.score);
        }
        readings.retain(|reading| reading.place.score >= HOPELESS);
        let mut readings = merge(runtime, readings, self.model.max_overlap)?;
        let doubtful = Vec::from_iter(readings.iter_mut().filter(|reading| {
            let place = reading.place;
            place.score >= PROMISING && (place.score < SURE || place.area().sqrt() >= CLEAR_SIDE)
        }));
        let places = Vec::from_iter(doubtful.iter().map(|reading| reading.place));
        for (reading, second) in doubtful.into_iter().zip(read(&places, self.model.mirror)?) {
            reading.blend(&second, SECOND_LOOK_PLACE);
            reading.place.score += SECOND_LOOK_SCORE * (second.place.score - reading.place.score);
        }
        Ok(readings)
    }
}

fn turned_back(turn: Turn, mut reading: Reading) -> Option<Reading> {
    reading.place = turn.box_in_picture(reading.place, OVERHANG)?;
    reading.landmarks.iter_mut().for_each(|point| *point = turn.point_in_picture(*point));
    Some(reading)
}

/// The box with its likeliest class, and with its second guess if that is worth reporting.
fn objects_of(reading: &Reading, picture: Size) -> impl Iterator<Item = Object> {
    let guesses =
        reading.classes().into_iter().zip([(1.0, 0.0), (SECOND_GUESS, LEAST_SECOND_GUESS)]);
    guesses.filter_map(move |((class, share), (weight, least))| {
        let score = reading.belief() * share * weight;
        let found = Found::new(Detection { score, ..reading.place }, picture);
        let [.., width, height] = found.pixel_box;
        (score >= least && width > 0 && height > 0).then(|| Object {
            found,
            class,
            landmarks: reading.landmarks.clone(),
        })
    })
}
