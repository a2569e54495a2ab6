//! A whole detection: propose, screen, verify, look again, and merge.

use super::merge::{merge, penalise_parts};
use super::{Model, Outputs, Reading, Step, Tuning, UsualSides};
use crate::arrays::Arrays;
use crate::detection::{ANY_SIDE, Description, Detect, Detection, Object, Search, Turn};
use crate::image::{Picture, YCbCr};
use crate::two_step::channels::{LEAF_UNIT, Scanner};
use crate::{Result, Runtime};

pub struct Detector {
    model: Model,
    pub(crate) scanner: Scanner,
}

impl Detect for Detector {
    fn description(&self) -> Description {
        let (Outputs { classes, landmarks }, min_score) =
            (self.model.outputs(), self.model.min_score);
        Description { classes, landmarks, min_score, scores_are_probabilities: true }
    }

    fn facts(&self) -> Vec<(&'static str, String)> {
        let Model { sides: [least, greatest], shapes, trees, screen, verifier, .. } = &self.model;
        let sides = if *greatest >= ANY_SIDE {
            format!("{least:.0} pixels and up")
        } else {
            format!("{least:.0} to {greatest:.0} pixels")
        };
        let shapes = Vec::from_iter(shapes.iter().map(|shape| format!("{shape:.2}")));
        vec![
            ("mean sides", sides),
            ("width over height", shapes.join(", ")),
            ("trees", trees.trees().len().to_string()),
            ("parameters", (screen.parameters().len() + verifier.parameters().len()).to_string()),
        ]
    }

    fn find(&self, runtime: Runtime<'_>, search: &Search<'_>) -> Result<Vec<Object>> {
        self.examine(runtime, search, None)
    }

    /// It skips the scan and the screen's threshold, so it is quick, and keeps hold of objects that those drop.
    fn find_near(
        &self,
        runtime: Runtime<'_>,
        search: &Search<'_>,
        boxes: &[Detection],
    ) -> Result<Vec<Object>> {
        self.examine(runtime, search, Some(boxes))
    }

    /// The trees and the screen let more through.
    fn thorough_arrays(&self) -> Result<Arrays> {
        let Model { trees, screen_threshold, tuning, .. } = &self.model;
        let lower = (tuning.thorough_trees / f64::from(LEAF_UNIT)).round() as i16;
        let mut arrays = Arrays::default();
        arrays.insert_list(
            "marks",
            trees.thresholds().iter().map(|threshold| threshold.saturating_sub(lower)),
        );
        arrays.insert("screen_mark", &[], vec![screen_threshold - tuning.thorough_screen])?;
        Ok(arrays)
    }
}

impl Detector {
    pub fn new(model: Model) -> Result<Self> {
        model.check()?;
        Ok(Self { scanner: Scanner::new(&model.trees), model })
    }

    pub fn model(&self) -> &Model {
        &self.model
    }

    fn examine(
        &self,
        runtime: Runtime<'_>,
        search: &Search<'_>,
        expected: Option<&[Detection]>,
    ) -> Result<Vec<Object>> {
        let (model, tuning) = (&self.model, &self.model.tuning);
        let ranges = model.side_ranges(search.sizes)?;
        let usual = Vec::from_iter(
            model.usual_sides.iter().map(|&usual| model.widened(usual, search.sizes, &ranges)),
        );
        let at_angles: Vec<Vec<Reading>> = search.image.with_planes(runtime, |image| {
            let scan = |turn: Turn| {
                let tiles = model.tiles(turn.size(), &ranges)?;
                let turned = turn.apply(runtime, image)?;
                let picture =
                    Picture::new(runtime.simd, turned.as_ref().map_or(image, YCbCr::view));
                let screened = if let Some(boxes) = expected {
                    self.screen(runtime, &picture, boxes, f64::NEG_INFINITY)?
                } else {
                    let proposals = self.propose(runtime, &picture, &tiles)?;
                    self.screen(runtime, &picture, &proposals, model.screen_threshold)?
                };
                self.verify(runtime, &picture, &screened, &usual)
            };
            search.at_each_angle(tuning.overhang, scan).collect()
        })?;
        let readings = at_angles.into_iter().flatten().collect();
        let mut readings = merge(runtime, tuning, readings, model.max_iou)?;
        penalise_parts(runtime, tuning, &mut readings, model.part_penalty)?;
        Ok(readings.iter().flat_map(|reading| objects_of(reading, tuning)).collect())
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

    /// The proposals whose log odds reach the threshold, moved and thinned out, best first.
    pub(crate) fn screen(
        &self,
        runtime: Runtime<'_>,
        picture: &Picture<'_>,
        proposals: &[Detection],
        threshold: f64,
    ) -> Result<Vec<Detection>> {
        let mut readings = self.read_proposals(runtime, picture, proposals)?;
        readings.retain(|reading| reading.place.score >= threshold);
        let tuning = &self.model.tuning;
        let merged = merge(runtime, tuning, readings, tuning.screened_iou)?;
        Ok(merged.iter().map(|reading| reading.place).collect())
    }

    fn verify(
        &self,
        runtime: Runtime<'_>,
        picture: &Picture<'_>,
        boxes: &[Detection],
        usual: &[UsualSides],
    ) -> Result<Vec<Reading>> {
        let tuning = &self.model.tuning;
        let read = |boxes: &[Detection], mirrored| -> Result<Vec<Reading>> {
            let mut readings =
                self.model.read(runtime, Step::Verifier, picture, boxes, mirrored)?;
            readings
                .iter_mut()
                .for_each(|reading| reading.weigh_size(tuning, usual, picture.size()));
            Ok(readings)
        };
        let mut readings = read(boxes, false)?;
        for (reading, shown) in readings.iter_mut().zip(boxes) {
            reading.place.score += self.model.screen_weight * (shown.score - reading.place.score);
        }
        readings.retain(|reading| reading.place.score >= tuning.score_floor);
        let mut readings = merge(runtime, tuning, readings, self.model.max_iou)?;
        let doubtful = Vec::from_iter(readings.iter_mut().filter(|reading| {
            let place = reading.place;
            place.score >= tuning.second_look_from
                && (place.score < tuning.second_look_until
                    || place.area().sqrt() >= tuning.small_side)
        }));
        let places = Vec::from_iter(doubtful.iter().map(|reading| reading.place));
        for (reading, second) in doubtful.into_iter().zip(read(&places, self.model.mirror)?) {
            reading.blend(&second, tuning.second_look_box_weight);
            reading.place.score +=
                tuning.second_look_score_weight * (second.place.score - reading.place.score);
        }
        Ok(readings)
    }
}

/// The box with its likeliest class, and with its second if that is worth reporting.
fn objects_of(reading: &Reading, tuning: &Tuning) -> impl Iterator<Item = Object> {
    let weights = [(1.0, 0.0), (tuning.second_class_weight, tuning.second_class_min_score)];
    reading.classes().into_iter().zip(weights).filter_map(|((class, share), (weight, least))| {
        let detection = Detection { score: reading.belief() * share * weight, ..reading.place };
        (detection.score >= least).then(|| Object {
            detection,
            class,
            landmarks: reading.landmarks.clone(),
        })
    })
}
