//! A layer's numbers, as they are stored and as they are trained.

use super::Graph;
use crate::arrays::{Arrays, Element};
use crate::{Result, ensure};

/// The largest of a channel's weights becomes this. Sums of 32 bits then hold hundreds of times
/// the usual activation.
const LARGEST_WEIGHT: f32 = 1023.0;
/// Far past what training gives. They keep every result finite.
const MAX_SCALE: f32 = 0.5;
const MAX_BIAS: f32 = 1e5;

/// Normalisation is folded in. Training unfolds it with the mean and the standard deviation that
/// each channel has before its ReLU or sum.
#[derive(Debug, Clone, PartialEq)]
pub struct FloatWeights {
    /// By tap, input channel and output channel.
    pub weights: Vec<f32>,
    pub biases: Vec<f32>,
    pub means: Vec<f32>,
    pub deviations: Vec<f32>,
}

/// [`FloatWeights`] in whole numbers, with a scale for each output channel.
#[derive(Debug, Clone, PartialEq)]
pub struct Weights {
    pub weights: Vec<i16>,
    pub scales: Vec<f32>,
    pub biases: Vec<f32>,
    pub means: Vec<f32>,
    pub deviations: Vec<f32>,
}

impl FloatWeights {
    /// Each array holds its values for all the layers, one after the other.
    pub fn from_arrays(arrays: &Arrays, graph: &Graph) -> Result<Vec<Self>> {
        let mut weights = split(arrays, "weights", graph, |layer| graph.weight_count(layer))?;
        let layers = per_channel(arrays, ["biases", "means", "deviations"], graph)?;
        Ok(Vec::from_iter(layers.into_iter().zip(weights.drain(..)).map(
            |([biases, means, deviations], weights)| Self { weights, biases, means, deviations },
        )))
    }

    pub fn quantised(&self) -> Weights {
        let mut scales = vec![1e-12f32; self.biases.len()];
        for row in self.weights.chunks(scales.len()) {
            for (scale, weight) in scales.iter_mut().zip(row) {
                *scale = scale.max(weight.abs() / LARGEST_WEIGHT).min(MAX_SCALE);
            }
        }
        let weights = self.weights.iter().zip(scales.iter().cycle());
        Weights {
            weights: weights.map(|(weight, scale)| (weight / scale).round() as i16).collect(),
            scales,
            biases: self.biases.clone(),
            means: self.means.clone(),
            deviations: self.deviations.clone(),
        }
    }
}

impl Weights {
    pub fn from_arrays(arrays: &Arrays, graph: &Graph) -> Result<Vec<Self>> {
        let weights = split(arrays, "weights", graph, |layer| graph.weight_count(layer))?;
        let layers = per_channel(arrays, ["scales", "biases", "means", "deviations"], graph)?;
        Ok(Vec::from_iter(layers.into_iter().zip(weights).map(
            |([scales, biases, means, deviations], weights)| Self {
                weights,
                scales,
                biases,
                means,
                deviations,
            },
        )))
    }

    pub fn write_arrays(layers: &[Self], arrays: &mut Arrays) {
        arrays.insert_list("weights", layers.iter().flat_map(|layer| &layer.weights).copied());
        arrays.insert_list("scales", layers.iter().flat_map(|layer| &layer.scales).copied());
        arrays.insert_list("biases", layers.iter().flat_map(|layer| &layer.biases).copied());
        arrays.insert_list("means", layers.iter().flat_map(|layer| &layer.means).copied());
        arrays
            .insert_list("deviations", layers.iter().flat_map(|layer| &layer.deviations).copied());
    }

    pub fn floats(&self) -> FloatWeights {
        let weights = self.weights.iter().zip(self.scales.iter().cycle());
        FloatWeights {
            weights: weights.map(|(&weight, scale)| f32::from(weight) * scale).collect(),
            biases: self.biases.clone(),
            means: self.means.clone(),
            deviations: self.deviations.clone(),
        }
    }

    pub(super) fn check(&self) -> Result<()> {
        ensure!(
            self.scales.iter().all(|scale| (0.0..=MAX_SCALE).contains(scale)),
            "the scales must lie between 0 and {MAX_SCALE}"
        );
        let others = [&self.biases, &self.means, &self.deviations];
        ensure!(
            others.into_iter().flatten().all(|value| value.abs() <= MAX_BIAS),
            "the biases, means and deviations must be numbers within {MAX_BIAS} of zero"
        );
        Ok(())
    }
}

fn per_channel<const N: usize>(
    arrays: &Arrays,
    names: [&str; N],
    graph: &Graph,
) -> Result<Vec<[Vec<f32>; N]>> {
    let mut layers = vec![[const { Vec::new() }; N]; graph.layers().len()];
    for (index, name) in names.into_iter().enumerate() {
        let parts = split(arrays, name, graph, |layer| graph.layers()[layer].channels)?;
        layers.iter_mut().zip(parts).for_each(|(layer, part)| layer[index] = part);
    }
    Ok(layers)
}

fn split<T: Element>(
    arrays: &Arrays,
    name: &str,
    graph: &Graph,
    length: impl Fn(usize) -> usize,
) -> Result<Vec<Vec<T>>> {
    let lengths = Vec::from_iter((0..graph.layers().len()).map(length));
    let mut values: &[T] = arrays.get(name, &[lengths.iter().sum()])?;
    Ok(lengths.iter().filter_map(|&length| values.split_off(..length)).map(Vec::from).collect())
}
