//! The forward and backward passes of training, over a shard: the part of a batch that one thread takes.

use fearless_simd::f32x16;
use fearless_simd::prelude::*;

use super::layers::Connection;
use super::network::MAX_ACTIVATION;
use super::{Architecture, INPUT_ONE, PANEL};
use crate::aligned::Aligned;
use crate::nn::product::{Left, steps};
use crate::nn::train::float_product::{Right, add_product, product};

/// A batch is always cut into shards of this many samples, so threads do not change its sums.
pub const SHARD: usize = 18;
/// A weight's gradient is summed over this many pixels at a time, which then stay in the cache.
const PIXEL_BLOCK: usize = 192;

/// A layer in training.
pub struct FloatLayer {
    pub connection: Connection,
    pub parameters: Aligned<f32>,
    /// The weights again, channel by channel.
    transposed: Aligned<f32>,
    taps: Vec<u32>,
    sources: Vec<u32>,
    targets: Vec<u32>,
    weight_rows: Vec<u32>,
    transposed_rows: Vec<u32>,
    channels: Vec<u32>,
}

impl FloatLayer {
    pub fn new(connection: Connection, parameters: &[f32]) -> Self {
        let (taps, channels) = (connection.taps(), connection.output.channels);
        let mut layer = Self {
            connection,
            parameters: Aligned::copy_of(parameters),
            transposed: Aligned::zeros(connection.weights()),
            taps: connection.tap_offsets(),
            sources: connection.sources(SHARD),
            targets: connection.targets(SHARD),
            weight_rows: steps(taps, channels),
            transposed_rows: steps(channels, taps),
            channels: steps(channels, 1),
        };
        layer.transpose();
        layer
    }

    /// To be called whenever the parameters have changed.
    pub fn transpose(&mut self) {
        let (taps, channels) = (self.taps.len(), self.channels.len());
        let (weights, transposed) = (&self.parameters[..taps * channels], &mut self.transposed[..]);
        for (block, rows) in weights.chunks(PANEL * channels).enumerate() {
            for (channel, out) in transposed.chunks_exact_mut(taps).enumerate() {
                for (out, row) in out[block * PANEL..].iter_mut().zip(rows.chunks_exact(channels)) {
                    *out = row[channel];
                }
            }
        }
    }

    #[inline(always)]
    fn forward<S: Simd>(&self, simd: S, input: &[f32], output: &mut [f32], range: [f32; 2]) {
        let (weights, biases) = self.parameters.split_at(self.connection.weights());
        product(
            simd,
            Left { values: input, rows: &self.sources, columns: &self.taps },
            Right { values: weights, rows: &self.weight_rows, width: biases.len() },
            #[inline(always)]
            |pixel, channel, sums| {
                let sums = sums + f32x16::from_slice(simd, &biases[channel..][..PANEL]);
                let start = self.targets[pixel] as usize + channel;
                sums.max(range[0]).min(range[1]).store_slice(&mut output[start..][..PANEL]);
            },
        );
    }

    /// The gradient of the parameters, given that of the output.
    #[inline(always)]
    fn parameter_gradient<S: Simd>(
        &self,
        simd: S,
        input: &[f32],
        output_gradients: &[f32],
        out: &mut [f32],
    ) {
        out.fill(0.0);
        let (weights, biases) = out.split_at_mut(self.connection.weights());
        let width = biases.len();
        for (sources, targets) in
            self.sources.chunks(PIXEL_BLOCK).zip(self.targets.chunks(PIXEL_BLOCK))
        {
            let left = Left { values: input, rows: &self.taps, columns: sources };
            let right = Right { values: output_gradients, rows: targets, width };
            add_product(simd, left, right, weights, &self.weight_rows);
            for (panel, biases) in biases.chunks_exact_mut(PANEL).enumerate() {
                let mut sums = f32x16::from_slice(simd, biases);
                for &target in targets {
                    sums += f32x16::from_slice(
                        simd,
                        &output_gradients[target as usize + panel * PANEL..][..PANEL],
                    );
                }
                sums.store_slice(biases);
            }
        }
    }

    /// The gradient of the input before its ReLU, given that of the output.
    #[inline(always)]
    fn input_gradient<S: Simd>(
        &self,
        simd: S,
        input: &[f32],
        output_gradients: &[f32],
        out: &mut [f32],
    ) {
        out.fill(0.0);
        let Connection { input: layout, kernel, .. } = self.connection;
        let width = kernel * layout.channels;
        for row in 0..kernel {
            let left =
                Left { values: output_gradients, rows: &self.targets, columns: &self.channels };
            let values = &self.transposed[row * width..];
            let right = Right { values, rows: &self.transposed_rows, width };
            add_product(simd, left, right, &mut out[row * layout.row_length()..], &self.sources);
        }
        for (derivative, &value) in out.iter_mut().zip(input) {
            *derivative = if (value > 0.0) & (value < MAX_ACTIVATION) { *derivative } else { 0.0 };
        }
    }
}

/// One thread's working memory.
pub struct Workspace {
    /// The input, and each layer's output.
    activations: Vec<Aligned<f32>>,
    /// The loss's gradient with respect to each layer's output.
    output_gradients: Vec<Aligned<f32>>,
}

impl Workspace {
    pub fn new(architecture: &Architecture) -> Self {
        let outputs = architecture.connections().iter().map(|layer| layer.output);
        let zeros = |layout: super::layers::ActivationLayout| {
            Aligned::zeros(SHARD * layout.sample_length())
        };
        Self {
            activations: [architecture.input()]
                .into_iter()
                .chain(outputs.clone())
                .map(zeros)
                .collect(),
            output_gradients: outputs.map(zeros).collect(),
        }
    }

    #[inline(always)]
    pub fn set_input(&mut self, architecture: &Architecture, sample: usize, input: &[i16]) {
        let layout = architecture.input();
        let out = &mut self.activations[0][sample * layout.sample_length()..];
        for (row, values) in input.chunks_exact(layout.side * layout.channels).enumerate() {
            for (out, &value) in out[layout.row_start(row)..].iter_mut().zip(values) {
                *out = f32::from(value) / f32::from(INPUT_ONE);
            }
        }
    }

    /// The outputs of all the samples, and the place for the loss's gradient with respect to them.
    #[inline(always)]
    pub fn forward<S: Simd>(&mut self, simd: S, layers: &[FloatLayer]) -> (&[f32], &mut [f32]) {
        for (index, layer) in layers.iter().enumerate() {
            let (before, after) = self.activations.split_at_mut(index + 1);
            let is_last = index + 1 == layers.len();
            let range = if is_last { [f32::MIN, f32::MAX] } else { [0.0, MAX_ACTIVATION] };
            layer.forward(simd, &before[index], &mut after[0], range);
        }
        (&self.activations[layers.len()], &mut self.output_gradients[layers.len() - 1])
    }

    #[inline(always)]
    pub fn backward<S: Simd>(&mut self, simd: S, layers: &[FloatLayer], out: &mut [Aligned<f32>]) {
        for (index, layer) in layers.iter().enumerate().rev() {
            let (before, after) = self.output_gradients.split_at_mut(index);
            let (input, output_gradients) = (&self.activations[index], &after[0]);
            layer.parameter_gradient(simd, input, output_gradients, &mut out[index]);
            if let Some(earlier) = before.last_mut() {
                layer.input_gradient(simd, input, output_gradients, earlier);
            }
        }
    }
}
