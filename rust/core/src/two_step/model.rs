//! What a two-step detector has learnt.

use std::ops::Range;

use super::{Tuning, UsualSides};
use crate::nn::PANEL;
use crate::two_step::channels::Trees;
use crate::two_step::net::Network;
use crate::{Result, ensure};

const MAX_SHAPES: usize = 16;
const MAX_SHAPE: f64 = 256.0;

/// One of the two networks.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Step {
    Screen,
    Verifier,
}

impl Step {
    pub fn name(self) -> &'static str {
        match self {
            Self::Screen => "screen",
            Self::Verifier => "verifier",
        }
    }
}

/// Where each part lies among a network's outputs. The first is the log odds of an object.
#[derive(Debug, Clone, Copy)]
pub struct Outputs {
    pub classes: usize,
    pub landmarks: usize,
}

impl Outputs {
    /// The shift of the box's centre, and the logs of its growth.
    pub const PLACE: Range<usize> = 1..5;

    pub fn class_range(self) -> Range<usize> {
        Self::PLACE.end..Self::PLACE.end + self.classes
    }

    pub fn landmark_range(self) -> Range<usize> {
        self.class_range().end..self.class_range().end + 2 * self.landmarks
    }

    /// The channels of the last layer.
    pub fn channels(self) -> usize {
        self.landmark_range().end.next_multiple_of(PANEL)
    }
}

#[derive(Debug, Clone)]
pub struct Model {
    /// Width over height. The picture is scanned once for each, stretched to make it square.
    pub shapes: Vec<f64>,
    /// The least and the greatest mean side, in pixels, that is looked for by default.
    pub sides: [f64; 2],
    pub trees: Trees,
    pub screen: Network,
    /// The log odds from which the screen lets a box through.
    pub screen_threshold: f64,
    pub verifier: Network,
    /// How much the trees count in the screen's verdict, and that verdict in the verifier's.
    pub tree_weight: f64,
    pub screen_weight: f64,
    /// One for each class.
    pub usual_sides: Vec<UsualSides>,
    /// Whether an object's mirror image is such an object too.
    pub mirror: bool,
    /// For each landmark, the one that it becomes in a mirror.
    pub mirrored_landmarks: Vec<usize>,
    /// Boxes that overlap by more than this IoU are one object.
    pub max_iou: f64,
    /// The log odds that a box loses by lying within a better one.
    pub part_penalty: f64,
    pub min_score: f64,
    pub tuning: Tuning,
}

impl Model {
    pub fn outputs(&self) -> Outputs {
        Outputs { classes: self.usual_sides.len(), landmarks: self.mirrored_landmarks.len() }
    }

    pub fn network(&self, step: Step) -> &Network {
        match step {
            Step::Screen => &self.screen,
            Step::Verifier => &self.verifier,
        }
    }

    pub(super) fn check(&self) -> Result<()> {
        ensure!(
            (1..=MAX_SHAPES).contains(&self.shapes.len())
                && self.shapes.iter().all(|shape| (1.0 / MAX_SHAPE..=MAX_SHAPE).contains(shape)),
            "there must be 1 to {MAX_SHAPES} shapes, with sides in a ratio of at most {MAX_SHAPE}"
        );
        let [least, greatest] = self.sides;
        ensure!(
            (super::sizes::MIN_SIDE..=greatest).contains(&least),
            "the sides {least} and {greatest} are not a range of sizes"
        );
        let is_sound = |usual: &UsualSides| {
            (0.0..=usual.greatest).contains(&usual.least)
                && usual.least_share.is_none_or(|share| (0.0..=1.0).contains(&share))
        };
        ensure!(
            !self.usual_sides.is_empty() && self.usual_sides.iter().all(is_sound),
            "there must be a class, and each must have a range of usual sides"
        );
        let pairs = &self.mirrored_landmarks;
        ensure!(
            pairs.iter().enumerate().all(|(own, &other)| pairs.get(other) == Some(&own)),
            "the mirrored landmarks are not pairs"
        );
        for step in [Step::Screen, Step::Verifier] {
            ensure!(
                self.network(step).architecture().outputs() == self.outputs().channels(),
                "the {}'s outputs do not match the classes and landmarks",
                step.name()
            );
        }
        ensure!(self.screen_threshold.is_finite(), "the screen's threshold must be finite");
        ensure!(
            [self.tree_weight, self.screen_weight]
                .iter()
                .all(|weight| (0.0..=1.0).contains(weight)),
            "the weights of the trees and the screen must be from 0 to 1"
        );
        ensure!((0.1..=1.0).contains(&self.max_iou), "max_iou must be from 0.1 to 1");
        ensure!((0.0..=20.0).contains(&self.part_penalty), "part_penalty must be from 0 to 20");
        ensure!((0.0..=1.0).contains(&self.min_score), "min_score must be from 0 to 1");
        Ok(())
    }
}
