//! What a dense detector's file holds.

use super::framing::Framing;
use super::{Outputs, Tuning};
use crate::arrays::Arrays;
use crate::detection::{ANY_SIDE, MIN_SCALE};
use crate::image::Size;
use crate::nn::{Network, Output};
use crate::{Result, ensure};

/// The series of outputs with a box for each cell, and that whose means tell the zoom.
pub const CELLS: &str = "cells";
pub const FEATURES: &str = "features";
const MAX_CLASSES: usize = 1000;
const MAX_LANDMARKS: usize = 256;

#[derive(Debug, Clone)]
pub struct Model {
    pub network: Network,
    pub(super) cells: Vec<Output>,
    pub(super) features: Vec<Output>,
    pub outputs: Outputs,
    /// The working size: a picture is scaled so that its longer side has this many pixels.
    pub size: f64,
    /// But it is enlarged by no more than this.
    pub max_scale: f64,
    /// And shrunk by no more than this. Only a thorough variant has one.
    pub least_scale: f64,
    /// At the working size: the shorter side of the smallest objects, and the longer side of the largest.
    pub sides: [f64; 2],
    pub min_score: f64,
    pub tuning: Tuning,
    pub(super) framing: Option<Framing>,
    /// For each class, whether its objects may also be of another such class.
    pub(super) shared_classes: Vec<bool>,
}

impl Model {
    pub const MIN_SIZE: f64 = 64.0;
    pub const MAX_SIZE: f64 = 16384.0;

    pub fn from_arrays(arrays: &Arrays) -> Result<Self> {
        let count = |name, most: usize| {
            let count = arrays.scalar::<i64>(name)?;
            ensure!((0..=most as i64).contains(&count), "{name} is past the limit of {most}");
            Ok(count as usize)
        };
        let sides: &[f64] = arrays.get("sides", &[2])?;
        let outputs = Outputs {
            classes: count("class_count", MAX_CLASSES)?,
            landmarks: count("landmark_count", MAX_LANDMARKS)?,
        };
        let network = Network::from_arrays(arrays)?;
        let (cells, features) = (network.graph().series(CELLS)?, network.graph().series(FEATURES)?);
        let model = Self {
            framing: Framing::from_arrays(arrays, features.iter().map(|each| each.channels).sum())?,
            cells,
            features,
            shared_classes: if arrays.contains("shared_classes") {
                arrays.get("shared_classes", &[outputs.classes])?.into()
            } else {
                vec![true; outputs.classes]
            },
            outputs,
            network,
            size: arrays.scalar("size")?,
            max_scale: arrays.scalar("max_scale")?,
            least_scale: if arrays.contains("least_scale") {
                arrays.scalar("least_scale")?
            } else {
                0.0
            },
            sides: [sides[0], sides[1]],
            min_score: arrays.scalar("min_score")?,
            tuning: Tuning::from_arrays(arrays)?,
        };
        model.check()?;
        Ok(model)
    }

    /// Pixels at the working size for each of the picture's.
    pub fn scale_for(&self, picture: Size) -> f64 {
        (self.size / picture.width.max(picture.height) as f64)
            .max(self.least_scale)
            .min(self.max_scale)
    }

    fn check(&self) -> Result<()> {
        let (graph, [least, greatest]) = (self.network.graph(), self.sides);
        let (min_size, max_size) = (Self::MIN_SIZE, Self::MAX_SIZE);
        ensure!(self.outputs.classes > 0, "a detector needs a class");
        ensure!(
            self.cells.iter().all(|output| output.channels == self.outputs.channels())
                && self
                    .cells
                    .iter()
                    .chain(&self.features)
                    .all(|each| !graph.maps()[each.map].is_pooled),
            "the network's outputs do not fit the classes and landmarks"
        );
        ensure!(
            (min_size..=max_size).contains(&self.size),
            "size must be from {min_size} to {max_size}"
        );
        ensure!(
            (1e-3..=4.0 / MIN_SCALE).contains(&self.max_scale),
            "max_scale must be from 0.001 to {}",
            4.0 / MIN_SCALE
        );
        ensure!(
            (1.0..=1024.0).contains(&least) && (least..=ANY_SIDE).contains(&greatest),
            "the objects' least side must be from 1 to 1024, and no more than their greatest"
        );
        ensure!((0.0..=1.0).contains(&self.least_scale), "least_scale must lie between 0 and 1");
        ensure!((0.0..=1.0).contains(&self.min_score), "min_score must lie between 0 and 1");
        Ok(())
    }
}
