//! One layer as it is trained: a convolution and a batch normalisation, with its tables of offsets.

use super::Schedule;
use super::depthwise::{Task, Windows, depthwise};
use super::float_product::Right;
use super::operators::{Activation, Out, multiply};
use super::optimizer::{Moments, Update};
use super::pointwise::{BLOCK, Pointwise};
use super::transpose::transpose;
use crate::aligned::Aligned;
use crate::image::Size;
use crate::nn::product::{Left, steps};
use crate::nn::{FloatWeights, Graph, Layer, Layout, Operation};
use crate::simd::SimdLevel;

/// Added to a variance. A channel's weights start with a length of 1, and its inputs near that spread.
const EPSILON: f32 = 1e-3;
/// Hardly any value lies more deviations than this from its channel's mean.
const FARTHEST: f32 = 16.0;
/// A gain or bias within this leaves a channel room in 16 bits.
const MAX_GAIN: f32 = 16.0;

/// What a layer learns.
#[derive(Debug, Clone)]
pub struct Parameters {
    pub weights: Aligned<f32>,
    pub gains: Vec<f32>,
    pub biases: Vec<f32>,
}

/// Each channel's mean and variance before it is normalised.
#[derive(Debug, Clone)]
pub struct Statistics {
    pub means: Vec<f32>,
    pub variances: Vec<f32>,
}

pub struct Stage {
    pub layer: Layer,
    /// An output layer has no normalisation.
    pub is_output: bool,
    pub parameters: Parameters,
    pub gradient: Parameters,
    /// Of the weights, the gains and the biases.
    pub moments: [Moments; 3],
    pub running: Statistics,
    /// Whether moving the running statistics is to leave the folded layer as it is.
    pub is_adopting: bool,
    /// Those that the present step uses, and the activation that follows from them.
    used: Statistics,
    pub activation: Activation,
    /// By tap from the last, output channel and input channel.
    transposed: Aligned<f32>,
    pub tables: Tables,
    /// Where there is one, it takes the place of the products in floats.
    pub pointwise: Option<Pointwise>,
}

pub struct Tables {
    /// The input, with its border.
    pub input: Layout,
    pub input_pixels: Vec<u32>,
    /// The gradient at the raw output, spread out to the input's size. The input's gradient is then
    /// a convolution of it with the kernel reversed.
    pub spread: Layout,
    pub spread_pixels: Vec<u32>,
    /// The pixels of the input and of the output where they have no border.
    plain_input: Vec<u32>,
    pub plain_output: Vec<u32>,
    /// For each output pixel, the one of the added map.
    pub added_pixels: Vec<u32>,
    windows: Vec<u32>,
    taps: Vec<u32>,
    pub weight_rows: Vec<u32>,
    back_windows: Vec<u32>,
    back_taps: Vec<u32>,
    transposed_rows: Vec<u32>,
}

impl Tables {
    fn new(graph: &Graph, index: usize, sample: Size) -> Self {
        let layer = graph.layers()[index];
        let (from, size) = (graph.maps()[layer.input], graph.maps()[index + 1].size(sample));
        let [input, spread] = [from.channels, layer.channels]
            .map(|channels| Layout::new(from.size(sample), channels, layer.kernel / 2));
        let spread =
            if layer.operation == Operation::Pool { Layout { size, ..spread } } else { spread };
        let [taps, back_taps] = [input, spread].map(|map| {
            let mut table = Vec::new();
            map.columns(layer.kernel, 1, &mut table);
            table
        });
        let windows = |layout: Layout, kernel, stride| {
            let mut table = Vec::new();
            layout.windows(kernel, stride, 0..layout.size.height / stride, &mut table);
            table
        };
        let mut added_pixels = Vec::new();
        if let Some(map) = layer.added {
            let added = Layout::new(graph.maps()[map].size(sample), layer.channels, 0);
            added.enlarged_to(size, 0..size.height, &mut added_pixels);
        }
        Self {
            input,
            input_pixels: windows(input, 1, 1),
            spread,
            spread_pixels: windows(spread, 1, layer.stride),
            plain_input: steps(input.size.area(), from.channels),
            plain_output: steps(size.area(), layer.channels),
            added_pixels,
            windows: windows(input, layer.kernel, layer.stride),
            taps,
            weight_rows: steps(graph.fan_in(index), layer.channels),
            back_windows: windows(spread, layer.kernel, 1),
            transposed_rows: steps(back_taps.len(), from.channels),
            back_taps,
        }
    }
}

impl Stage {
    /// Unfolds the layer's normalisation, so that with its running statistics it gives what it gave.
    pub fn new(
        graph: &Graph,
        [index, frozen]: [usize; 2],
        sample: Size,
        folded: &FloatWeights,
    ) -> Self {
        let (layer, is_output) =
            (graph.layers()[index], graph.maps()[index + 1].last_reader.is_none());
        let channels = layer.channels;
        let mut parameters = Parameters {
            weights: Aligned::copy_of(&folded.weights),
            gains: vec![1.0; channels],
            biases: folded.biases.clone(),
        };
        let mut running =
            Statistics { means: vec![0.0; channels], variances: vec![1.0 - EPSILON; channels] };
        for channel in (0..channels).filter(|_| !is_output) {
            let column = folded.weights[channel..].iter().step_by(channels);
            let length = column.map(|weight| weight * weight).sum::<f32>().sqrt().max(1e-6);
            parameters.weights[channel..]
                .iter_mut()
                .step_by(channels)
                .for_each(|each| *each /= length);
            running.means[channel] = (folded.means[channel] - folded.biases[channel]) / length;
            running.variances[channel] = (folded.deviations[channel] / length).powi(2);
            parameters.gains[channel] = length * (running.variances[channel] + EPSILON).sqrt();
            parameters.biases[channel] = folded.means[channel];
        }
        // The frozen layers' map is given as plain floats.
        let input_is_signed = layer.input <= frozen || !graph.layers()[layer.input - 1].has_relu;
        // NEON multiplies 16-bit integers no faster than floats.
        let is_pointwise = cfg!(target_arch = "x86_64")
            && (layer.kernel, layer.stride, layer.operation) == (1, 1, Operation::Convolution);
        let zeros =
            |means, squares| Moments { means: vec![0.0; means], squares: vec![0.0; squares] };
        let (weights, takes_muon) =
            (folded.weights.len(), layer.operation == Operation::Convolution && !is_output);
        Self {
            moments: [
                zeros(weights, if takes_muon { 0 } else { weights }),
                zeros(channels, channels),
                zeros(channels, channels),
            ],
            pointwise: is_pointwise
                .then(|| Pointwise::new(graph.fan_in(index), channels, input_is_signed)),
            layer,
            is_output,
            gradient: parameters.clone(),
            transposed: Aligned::default(),
            parameters,
            is_adopting: false,
            used: running.clone(),
            running,
            activation: Activation { has_relu: layer.has_relu, ..Activation::identity(channels) },
            tables: Tables::new(graph, index, sample),
        }
    }

    pub fn folded(&self) -> FloatWeights {
        let Activation { scales, shifts, .. } = self.activation_for(&self.running);
        let weights = self.parameters.weights.iter().zip(scales.iter().cycle());
        let spreads = scales.iter().zip(&self.running.variances);
        FloatWeights {
            weights: weights.map(|(weight, scale)| weight * scale).collect(),
            biases: shifts,
            means: self.parameters.biases.clone(),
            deviations: spreads.map(|(scale, variance)| scale.abs() * variance.sqrt()).collect(),
        }
    }

    /// Changes the parameters by their gradient.
    pub fn update(&mut self, schedule: &Schedule, update: Update) {
        let Self { parameters, gradient, moments: [of_weights, of_gains, of_biases], .. } = self;
        let (weights, width) = (&mut parameters.weights[..], self.layer.channels);
        let height = weights.len() / width;
        // A normalised channel's weights have a length near 1.
        let usual = (height as f32).sqrt().recip();
        let [weight_rate, bias_rate] = if self.is_output {
            [schedule.output_rate; 2]
        } else {
            [schedule.depthwise_rate, schedule.normalisation_rate]
        };
        if of_weights.squares.is_empty() {
            let share = usual * (height.max(width) as f32).sqrt();
            of_weights.muon(update.times(share), width, &mut gradient.weights, weights);
        } else {
            of_weights.adam(update.times(weight_rate * usual), 0, &gradient.weights, weights);
        }
        let of_gain = update.times(schedule.normalisation_rate);
        of_gains.adam(of_gain, 0, &gradient.gains, &mut parameters.gains);
        of_biases.adam(update.times(bias_rate), 0, &gradient.biases, &mut parameters.biases);
        if !self.is_output {
            for value in parameters.gains.iter_mut().chain(&mut parameters.biases) {
                *value = value.clamp(-MAX_GAIN, MAX_GAIN);
            }
        }
    }

    /// To be called before a step, once the parameters have changed.
    pub fn prepare(&mut self, level: SimdLevel, may_use_bytes: bool) {
        self.activation = self.activation_for(&self.running);
        if let Some(pointwise) = &mut self.pointwise {
            return pointwise.set_weights(level, may_use_bytes, &self.parameters.weights);
        }
        let (inputs, outputs) = (self.tables.input.channels, self.layer.channels);
        let is_matrix = self.layer.operation == Operation::Convolution;
        let length = if is_matrix { inputs * outputs } else { outputs };
        self.transposed.grow_to(self.parameters.weights.len());
        let taps = self.parameters.weights.chunks(length);
        for (tap, out) in taps.zip(self.transposed.rchunks_mut(length)) {
            if is_matrix { transpose(level, tap, outputs, out) } else { out.copy_from_slice(tap) }
        }
    }

    /// Sets the activation from the batch's sums of raw values and of their squares, and moves the
    /// running statistics that way.
    pub fn normalise(&mut self, sums: &[f32], samples: usize, momentum: f32) {
        let count = (samples * self.tables.plain_output.len()) as f32;
        let (firsts, seconds) = sums.split_at(self.layer.channels);
        let folded = self.is_adopting.then(|| self.activation_for(&self.running));
        for channel in 0..self.layer.channels {
            let mean = firsts[channel] / count;
            let variance = (seconds[channel] / count - mean * mean).max(0.0);
            (self.used.means[channel], self.used.variances[channel]) = (mean, variance);
            self.running.means[channel] += momentum * (mean - self.running.means[channel]);
            self.running.variances[channel] +=
                momentum * (variance - self.running.variances[channel]);
            if let Some(Activation { scales, shifts, .. }) = &folded {
                let spread = (self.running.variances[channel] + EPSILON).sqrt();
                self.parameters.gains[channel] = scales[channel] * spread;
                self.parameters.biases[channel] =
                    shifts[channel] + scales[channel] * self.running.means[channel];
            }
        }
        self.activation = self.activation_for(&self.used);
    }

    /// From the batch's sums of the map's gradient, alone and times the raw values: sets the gradient
    /// of the gains and biases, and gives the factors and offsets of a `Deactivation`, and
    /// a bound of what those two add.
    pub fn normalisation_gradient(&mut self, sums: &[f32], samples: usize) -> [Vec<f32>; 3] {
        let channels = self.layer.channels;
        let count = (samples * self.tables.plain_output.len()) as f32;
        let share = if self.is_output { 0.0 } else { count.recip() };
        let [mut factors, mut offsets, mut bounds] = [(); 3].map(|()| vec![0.0; channels]);
        for channel in 0..channels {
            let (mean, scale) = (self.used.means[channel], self.activation.scales[channel]);
            let inverse = (self.used.variances[channel] + EPSILON).sqrt().recip();
            let (of_bias, of_gain) =
                (sums[channel], (sums[channels + channel] - mean * sums[channel]) * inverse);
            self.gradient.biases[channel] = of_bias;
            self.gradient.gains[channel] = if self.is_output { 0.0 } else { of_gain };
            factors[channel] = -scale * share * of_gain * inverse;
            offsets[channel] = -scale * share * of_bias - factors[channel] * mean;
            bounds[channel] = scale.abs() * share * (of_bias.abs() + FARTHEST * of_gain.abs());
        }
        [factors, offsets, bounds]
    }

    fn activation_for(&self, Statistics { means, variances }: &Statistics) -> Activation {
        let Parameters { gains, biases, .. } = &self.parameters;
        let scales =
            gains.iter().zip(variances).map(|(gain, variance)| gain / (variance + EPSILON).sqrt());
        let scales = Vec::from_iter(scales);
        let shifts =
            biases.iter().zip(means).zip(&scales).map(|((bias, mean), scale)| bias - mean * scale);
        Activation { shifts: shifts.collect(), scales, has_relu: self.layer.has_relu }
    }

    fn windows<'a>(&self, values: &'a [f32]) -> Windows<'a> {
        let Layer { kernel, stride, .. } = self.layer;
        Windows { values, layout: self.tables.input, kernel, stride }
    }

    pub fn convolve(&self, level: SimdLevel, input: &[f32], raw: &mut [f32]) {
        if self.layer.operation == Operation::Pool {
            return pool(&input[..self.tables.input.length()], &self.parameters.weights, raw);
        } else if self.layer.operation == Operation::Depthwise {
            let task = Task::Convolve { weights: &self.parameters.weights, out: raw, adds: false };
            return depthwise(level, self.windows(input), task);
        }
        let Tables { windows, taps, weight_rows, plain_output, .. } = &self.tables;
        multiply(
            level,
            Left { values: input, rows: windows, columns: taps },
            Right {
                values: &self.parameters.weights,
                rows: weight_rows,
                width: self.layer.channels,
            },
            Out { values: raw, rows: plain_output, adds: false },
        );
    }

    pub fn weight_gradient(
        &self,
        level: SimdLevel,
        input: &[f32],
        spread: &[f32],
        out: &mut [f32],
    ) {
        let Tables { windows, taps, weight_rows, spread_pixels, .. } = &self.tables;
        if self.layer.operation == Operation::Pool {
            return pool(&input[..self.tables.input.length()], &spread[..self.layer.channels], out);
        } else if self.layer.operation == Operation::Depthwise {
            out[..self.parameters.weights.len()].fill(0.0);
            let task = Task::WeightGradient { gradient: spread, pixels: spread_pixels, out };
            return depthwise(level, self.windows(input), task);
        }
        let parts = windows.chunks(BLOCK).zip(spread_pixels.chunks(BLOCK));
        for (part, (windows, pixels)) in parts.enumerate() {
            multiply(
                level,
                Left { values: input, rows: taps, columns: windows },
                Right { values: spread, rows: pixels, width: self.layer.channels },
                Out { values: out, rows: weight_rows, adds: part > 0 },
            );
        }
    }

    pub fn input_gradient(&self, level: SimdLevel, spread: &[f32], out: &mut [f32], adds: bool) {
        if self.layer.operation == Operation::Pool {
            let pixels = self.tables.input.size.area() as f32;
            let shares = spread.iter().zip(self.parameters.weights.iter());
            for (out, (gradient, weight)) in out.iter_mut().zip(shares.cycle()) {
                *out = gradient * weight / pixels + if adds { *out } else { 0.0 };
            }
            return;
        } else if self.layer.operation == Operation::Depthwise {
            let windows = Windows { layout: self.tables.spread, stride: 1, ..self.windows(spread) };
            return depthwise(
                level,
                windows,
                Task::Convolve { weights: &self.transposed, out, adds },
            );
        }
        let Tables { back_windows, back_taps, transposed_rows, plain_input, input, .. } =
            &self.tables;
        multiply(
            level,
            Left { values: spread, rows: back_windows, columns: back_taps },
            Right { values: &self.transposed, rows: transposed_rows, width: input.channels },
            Out { values: out, rows: plain_input, adds },
        );
    }
}

/// Each channel's mean, times its factor.
fn pool(map: &[f32], factors: &[f32], out: &mut [f32]) {
    let (out, pixels) = (&mut out[..factors.len()], map.chunks_exact(factors.len()));
    let count = pixels.len() as f32;
    out.fill(0.0);
    for pixel in pixels {
        out.iter_mut().zip(pixel).for_each(|(sum, value)| *sum += value);
    }
    out.iter_mut().zip(factors).for_each(|(sum, factor)| *sum *= factor / count);
}
