//! A trained network. It runs in integers, so every instruction set gives the same outputs.

use fearless_simd::prelude::*;

use super::{Architecture, PANEL};
use crate::Result;
use crate::aligned::Aligned;
use crate::nn::kernel::Words;
use crate::nn::product::{Left, packed, product};
use crate::simd::{SimdLevel, dispatch};

const ACTIVATION_BITS: u32 = 8;
const WEIGHT_BITS: u32 = 12;
/// What stands for 1 among the inputs and activations.
pub const INPUT_ONE: i16 = 1 << ACTIVATION_BITS;
/// Training keeps within these, so that its numbers fit in 16 bits.
pub(super) const MAX_ACTIVATION: f32 = i16::MAX as f32 / INPUT_ONE as f32;
pub(super) const MAX_WEIGHT: f32 = i16::MAX as f32 / (1 << WEIGHT_BITS) as f32;
/// Samples that go through a layer together, to share the loading of its weights.
const TOGETHER: usize = 6;

#[derive(Debug, Clone)]
pub struct Network {
    architecture: Architecture,
    parameters: Vec<i16>,
    layers: Vec<PackedLayer>,
}

#[derive(Debug, Clone)]
struct PackedLayer {
    weights: Aligned<i32>,
    biases: Vec<i32>,
    tap_pairs: Vec<u32>,
    sources: Vec<u32>,
    targets: Vec<u32>,
}

/// One thread's working memory for one network.
pub struct Activations(Vec<Aligned<i16>>);

impl Network {
    /// Each layer's parameters are its weights, tap by tap, and then its biases, all in 4096ths.
    pub fn new(architecture: Architecture, parameters: Vec<i16>) -> Result<Self> {
        let parts = architecture.split(&parameters)?;
        let layers = architecture.connections().iter().zip(parts).map(|(&layer, part)| {
            let (weights, biases) = part.split_at(layer.weights());
            PackedLayer {
                weights: packed(weights, layer.output.channels, 2),
                biases: biases.iter().map(|&bias| i32::from(bias) << ACTIVATION_BITS).collect(),
                tap_pairs: layer.tap_offsets().into_iter().step_by(2).collect(),
                sources: layer.sources(TOGETHER),
                targets: layer.targets(TOGETHER),
            }
        });
        let layers = layers.collect();
        Ok(Self { architecture, parameters, layers })
    }

    pub(super) fn from_floats(architecture: Architecture, parameters: &[f32]) -> Result<Self> {
        let rounded = |value: &f32| (value * (1 << WEIGHT_BITS) as f32).round() as i16;
        Self::new(architecture, parameters.iter().map(rounded).collect())
    }

    pub fn architecture(&self) -> &Architecture {
        &self.architecture
    }

    pub fn parameters(&self) -> &[i16] {
        &self.parameters
    }

    pub fn activations(&self) -> Activations {
        let inputs = self.architecture.connections().iter().map(|layer| layer.input);
        Activations(inputs.map(|input| Aligned::zeros(TOGETHER * input.sample_length())).collect())
    }

    /// The outputs of each of the inputs, one after the other.
    pub fn run(&self, level: SimdLevel, activations: &mut Activations, inputs: &[i16]) -> Vec<f32> {
        let (layout, length) = (self.architecture.input(), self.architecture.input_length());
        let mut outputs = vec![0.0; inputs.len() / length * self.architecture.outputs()];
        let groups = inputs.chunks(TOGETHER * length);
        for (inputs, outputs) in
            groups.zip(outputs.chunks_mut(TOGETHER * self.architecture.outputs()))
        {
            for (index, row) in inputs.chunks(length / layout.side).enumerate() {
                let start = index / layout.side * layout.sample_length()
                    + layout.row_start(index % layout.side);
                activations.0[0][start..][..row.len()].copy_from_slice(row);
            }
            let samples = inputs.len() / length;
            dispatch!(level, simd => self.forward(simd, &mut activations.0, samples, outputs));
        }
        outputs
    }

    #[inline(always)]
    fn forward<S: Simd>(
        &self,
        simd: S,
        activations: &mut [Aligned<i16>],
        samples: usize,
        outputs: &mut [f32],
    ) {
        for (index, layer) in self.layers.iter().enumerate() {
            let (before, after) = activations.split_at_mut(index + 1);
            let rows = &layer.sources[..layer.sources.len() / TOGETHER * samples];
            let input = Left { values: &before[index][..], rows, columns: &layer.tap_pairs };
            if let Some(next) = after.first_mut() {
                let next = &mut next[..];
                product(
                    Words(simd),
                    input,
                    &layer.weights,
                    &layer.biases,
                    #[inline(always)]
                    |pixel, channel, sums| {
                        let rounded = (sums + (1 << (WEIGHT_BITS - 1))) >> WEIGHT_BITS;
                        let (low, high) = rounded.split();
                        let start = layer.targets[pixel] as usize + channel;
                        low.saturating_narrow(high).max(0).store_slice(&mut next[start..][..PANEL]);
                    },
                );
            } else {
                product(
                    Words(simd),
                    input,
                    &layer.weights,
                    &layer.biases,
                    #[inline(always)]
                    |pixel, channel, sums| {
                        let outputs = &mut outputs[layer.targets[pixel] as usize + channel..];
                        for (output, &sum) in outputs.iter_mut().zip(sums.as_slice()) {
                            *output = sum as f32 / (1 << (ACTIVATION_BITS + WEIGHT_BITS)) as f32;
                        }
                    },
                );
            }
        }
    }
}
