//! A layer's numbers, as they are trained and as they run.

use super::{Coding, Graph, Layer, Operation, Precision};
use crate::arrays::{Arrays, Element};
use crate::{Result, ensure};

/// In 16 bits, the largest of a channel's weights becomes this. Sums of 32 bits then hold hundreds of
/// times the usual activation.
const LARGEST_WIDE_WEIGHT: f32 = 1023.0;
/// In 8 bits, two weights that share half a lane add up to at most this. Their products with any two
/// bytes then fit 16 bits, in which AVX2 adds them.
pub const LARGEST_PAIR: i16 = 128;
/// Far past what training gives. They keep every result finite.
pub const MAX_SCALE: f32 = 1e3;
const MAX_BIAS: f32 = 1e5;
pub const UNITS: [f32; 2] = [1e-6, 1e3];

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

/// [`FloatWeights`] in whole numbers.
#[derive(Debug, Clone, PartialEq)]
pub struct Weights {
    pub weights: Vec<i16>,
    /// For each channel, from a sum of weights times codes to a code.
    pub scales: Vec<f32>,
    pub biases: Vec<f32>,
    pub means: Vec<f32>,
    pub deviations: Vec<f32>,
}

impl FloatWeights {
    /// Each array holds its values for all the layers, one after the other.
    pub fn from_arrays(arrays: &Arrays, graph: &Graph) -> Result<Vec<Self>> {
        let weights = split(arrays, "weights", graph, |layer| graph.weight_count(layer))?;
        let layers = per_channel(arrays, ["biases", "means", "deviations"], graph)?;
        Ok(Vec::from_iter(layers.into_iter().zip(weights).map(
            |([biases, means, deviations], weights)| Self { weights, biases, means, deviations },
        )))
    }

    pub fn write_arrays(layers: &[Self], arrays: &mut Arrays) {
        arrays.insert_list("weights", layers.iter().flat_map(|layer| &layer.weights).copied());
        let names = ["biases", "means", "deviations"];
        write_per_channel(arrays, names, layers, |each| {
            [&each.biases, &each.means, &each.deviations]
        });
    }

    pub fn in_16_bits(&self) -> Weights {
        let mut scales = vec![1e-12f32; self.biases.len()];
        for row in self.weights.chunks(scales.len()) {
            for (scale, weight) in scales.iter_mut().zip(row) {
                *scale = scale.max(weight.abs() / LARGEST_WIDE_WEIGHT).min(MAX_SCALE);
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
    pub fn from_arrays(arrays: &Arrays, graph: &Graph, precision: Precision) -> Result<Vec<Self>> {
        let count = |layer| graph.weight_count(layer);
        let weights = match precision {
            Precision::Bits16 => split(arrays, "weights", graph, count)?,
            Precision::Bits8 => {
                let widened = |bytes: Vec<i8>| bytes.into_iter().map(i16::from).collect();
                split(arrays, "weights", graph, count)?.into_iter().map(widened).collect()
            }
        };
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

    pub fn write_arrays(layers: &[Self], precision: Precision, arrays: &mut Arrays) {
        let weights = layers.iter().flat_map(|layer| &layer.weights).copied();
        match precision {
            Precision::Bits16 => arrays.insert_list("weights", weights),
            Precision::Bits8 => arrays.insert_list("weights", weights.map(|weight| weight as i8)),
        }
        write_per_channel(arrays, ["scales", "biases", "means", "deviations"], layers, |each| {
            [&each.scales, &each.biases, &each.means, &each.deviations]
        });
    }

    /// Given the codings of the layer's input and of its own map.
    pub fn floats(&self, layer: Layer, [input, own]: [&Coding; 2]) -> FloatWeights {
        let mut weights = Vec::with_capacity(self.weights.len());
        for (row, values) in self.weights.chunks(layer.channels).enumerate() {
            weights.extend(values.iter().enumerate().map(|(channel, &weight)| {
                let unit = input.units[layer.source(row, channel, input.units.len())];
                f32::from(weight) * self.scales[channel] * (own.units[channel] / unit)
            }));
        }
        let Self { biases, means, deviations, .. } = self;
        FloatWeights {
            weights,
            biases: biases.clone(),
            means: means.clone(),
            deviations: deviations.clone(),
        }
    }

    pub(super) fn check(&self, layer: Layer, precision: Precision) -> Result<()> {
        ensure!(
            self.scales.iter().all(|scale| (0.0..=MAX_SCALE).contains(scale)),
            "the scales must lie between 0 and {MAX_SCALE}"
        );
        let others = [&self.biases, &self.means, &self.deviations];
        ensure!(
            others.into_iter().flatten().all(|value| value.abs() <= MAX_BIAS),
            "the biases, means and deviations must be numbers within {MAX_BIAS} of zero"
        );
        let rows = Vec::from_iter(self.weights.chunks(layer.channels));
        let fits = |row: usize| {
            let partner = partner(layer, row).map_or(&[][..], |partner| rows[partner]);
            rows[row].iter().zip(partner).fold(0, |most, (a, b)| (a + b).abs().max(most))
                <= LARGEST_PAIR
        };
        ensure!(
            precision == Precision::Bits16 || (0..rows.len()).all(fits),
            "two neighbouring weights add up to more than {LARGEST_PAIR}"
        );
        Ok(())
    }
}

/// The later row of weights, if any, with which this one may share half a lane.
pub fn partner(layer: Layer, row: usize) -> Option<usize> {
    match layer.operation {
        Operation::Convolution => row.is_multiple_of(2).then_some(row + 1),
        _ => Some(row + layer.kernel).filter(|&below| below < layer.kernel * layer.kernel),
    }
}

pub(super) fn per_channel<const N: usize>(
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

fn write_per_channel<T, const N: usize>(
    arrays: &mut Arrays,
    names: [&str; N],
    layers: &[T],
    parts: impl Fn(&T) -> [&Vec<f32>; N],
) {
    for (index, name) in names.into_iter().enumerate() {
        arrays.insert_list(name, layers.iter().flat_map(|layer| parts(layer)[index]).copied());
    }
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
