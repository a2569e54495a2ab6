//! Rounding a trained network to 8 bits.
//!
//! Each channel of a map gets the unit with which its largest value on the samples fits, with room to
//! spare. Weights are rounded one input after another, and the error of each is made up for by the
//! weights of the inputs that go with it, as in GPTQ. The bias takes what remains of the mean error.

use super::calibration::{Calibration, Observed};
use super::float_product::Right;
use super::operators::{Out, multiply};
use crate::nn::product::{Left, steps};
use crate::nn::weights::{LARGEST_PAIR, MAX_SCALE, UNITS, partner};
use crate::nn::{
    Coding, FloatWeights, Graph, Layer, Network, ONE, Operation, PANEL, Precision, Weights,
};
use crate::simd::{SimdLevel, dispatch};
use crate::{Result, Runtime};

/// Other pictures reach further than the samples, and cutting a value off costs more than rounding it.
const HEADROOM: f32 = 1.1;
/// A channel that was seldom or never active still has room for this many of its deviations.
const LEAST_DEVIATIONS: f32 = 5.0;
/// The largest weight, or pair of them, becomes this. That leaves room for making up errors.
const LARGEST_WEIGHT: f32 = 125.0;
/// This share of the inputs' mean variance is added to each, since the windows are few.
const DAMPING: f64 = 0.01;

pub fn in_8_bits(
    runtime: Runtime<'_>,
    graph: &Graph,
    floats: &[FloatWeights],
    Calibration(observed): &Calibration,
) -> Result<Network> {
    let mut codings = vec![Coding::of_picture(Precision::Bits8)];
    for (index, layer) in graph.layers().iter().enumerate() {
        let codes = if layer.has_relu { 255.0 } else { 127.0 };
        let channels = observed[index].largest.iter().zip(&floats[index].deviations);
        let units = channels.map(|(largest, deviation)| {
            let range = (HEADROOM * largest).max(LEAST_DEVIATIONS * deviation);
            shortened(range / codes).clamp(UNITS[0], UNITS[1])
        });
        codings.push(if Precision::Bits8.is_wide(graph, index + 1) {
            Coding::wide(layer.channels, layer.has_relu)
        } else {
            Coding::narrow(units.collect(), layer.has_relu)
        });
    }
    let weights = runtime.map(graph.layers().iter().enumerate(), |(index, &layer)| {
        let units = [layer.input, index + 1].map(|map| &codings[map].units[..]);
        Ok(rounded(runtime.simd, layer, &floats[index], units, &observed[index]))
    })?;
    let units = Vec::from_iter(codings.into_iter().skip(1).map(|coding| coding.units));
    Network::new(graph.clone(), Precision::Bits8, weights, &units)
}

fn rounded(
    level: SimdLevel,
    layer: Layer,
    floats: &FloatWeights,
    [input_units, own_units]: [&[f32]; 2],
    observed: &Observed,
) -> Weights {
    let (width, inputs) = (layer.channels, input_units.len());
    let source = |at: usize| layer.source(at / width, at % width, inputs);
    // From the input's codes to this map's.
    let of_codes = |(at, weight)| weight * input_units[source(at)] / own_units[at % width];
    let mut wanted = Vec::from_iter(floats.weights.iter().enumerate().map(of_codes));
    let mut scales = vec![1e-12f32; width];
    for (at, weight) in wanted.iter().enumerate() {
        let other = partner(layer, at / width).map_or(0.0, |row| wanted[row * width + at % width]);
        let scale = weight.abs().max((weight + other).abs()) / LARGEST_WEIGHT;
        scales[at % width] = scales[at % width].max(shortened(scale)).min(MAX_SCALE);
    }
    wanted.iter_mut().zip(scales.iter().cycle()).for_each(|(weight, scale)| *weight /= scale);
    let weights =
        round_rows(level, layer, &wanted, &regressions(level, layer, input_units, observed));
    let mut biases = floats.biases.clone();
    for (at, (wanted, &weight)) in wanted.iter().zip(&weights).enumerate() {
        let (channel, mean) =
            (at % width, observed.input_means[source(at)] / input_units[source(at)]);
        biases[channel] +=
            (wanted - f32::from(weight)) * mean * scales[channel] * own_units[channel];
    }
    let [means, deviations] =
        [&floats.means, &floats.deviations].map(|all| all.iter().copied().map(shortened).collect());
    Weights { weights, scales, biases, means, deviations }
}

/// From the last row to the first. `regressions` are those of [`regressions`].
fn round_rows(
    level: SimdLevel,
    layer: Layer,
    wanted: &[f32],
    regressions: &[Vec<f64>],
) -> Vec<i16> {
    let (width, mut aims, mut weights) = (layer.channels, wanted.to_vec(), vec![0; wanted.len()]);
    let mut errors = vec![0.0; width];
    for (row, shares) in regressions.iter().enumerate().rev() {
        for (at, error) in (row * width..).zip(&mut errors) {
            let other =
                partner(layer, row).map_or(0, |partner| weights[at + (partner - row) * width]);
            let weight =
                (aims[at].round() as i16).clamp(-LARGEST_PAIR - other, LARGEST_PAIR - other);
            weights[at] = weight.clamp(-127, 127);
            *error = wanted[at] - f32::from(weights[at]);
        }
        dispatch!(level, _simd => {
            for (aims, &share) in aims.chunks_exact_mut(width).zip(shares) {
                for (aim, error) in aims.iter_mut().zip(&errors) {
                    *aim += share as f32 * error;
                }
            }
        });
    }
    weights
}

/// For each of a layer's inputs, how much it holds of what is new in each earlier one. That is the
/// factor L of their covariance, L D L^T, without its diagonal of ones.
fn regressions(
    level: SimdLevel,
    layer: Layer,
    units: &[f32],
    observed: &Observed,
) -> Vec<Vec<f64>> {
    let (side, covariance) = covariance(level, layer, units, observed);
    let pitch = side.next_multiple_of(PANEL);
    let mean_variance =
        (0..side).map(|at| f64::from(covariance[at * pitch + at])).sum::<f64>() / side as f64;
    let (mut rows, mut variances): (Vec<Vec<f64>>, Vec<f64>) = Default::default();
    for own in covariance.chunks(pitch) {
        // This row of L D.
        let mut scaled: Vec<f64> = Vec::new();
        for (earlier, &value) in rows.iter().zip(own) {
            let known: f64 = scaled.iter().zip(earlier).map(|(a, b)| a * b).sum();
            scaled.push(f64::from(value) - known);
        }
        let row =
            Vec::from_iter(scaled.iter().zip(&variances).map(|(value, variance)| value / variance));
        let known: f64 = scaled.iter().zip(&row).map(|(a, b)| a * b).sum();
        let damping = DAMPING * mean_variance + 1e-6;
        variances.push((f64::from(own[row.len()]) + damping - known).max(damping));
        rows.push(row);
    }
    rows
}

/// Of the codes that a channel's weights multiply. Its rows are filled up to whole panels.
fn covariance(
    level: SimdLevel,
    layer: Layer,
    units: &[f32],
    observed: &Observed,
) -> (usize, Vec<f32>) {
    let (taps, inputs) = (layer.kernel.pow(2), units.len());
    let is_matrix = layer.operation == Operation::Convolution;
    let side = if is_matrix { taps * inputs } else { taps };
    let (pitch, count) = (side.next_multiple_of(PANEL), observed.windows.len() / side);
    let mut values = vec![0.0; count * pitch];
    for (pixel, codes) in observed.windows.chunks(inputs).enumerate() {
        let (window, tap) = (pixel / taps, pixel % taps);
        let (first, step) = if is_matrix {
            (window * pitch + tap * inputs, 1)
        } else {
            (window * inputs * pitch + tap, pitch)
        };
        for (channel, &code) in codes.iter().enumerate() {
            let value = f32::from(code) / f32::from(ONE) - observed.input_means[channel];
            values[first + channel * step] = value / units[channel];
        }
    }
    let mut covariance = vec![0.0; side * pitch];
    for block in values.chunks(128 * pitch) {
        let rows = steps(block.len() / pitch, pitch);
        multiply(
            level,
            Left { values: block, rows: &steps(side, 1), columns: &rows },
            Right { values: block, rows: &rows, width: pitch },
            Out { values: &mut covariance, rows: &steps(side, pitch), adds: true },
        );
    }
    (side, covariance)
}

/// With 8 bits of precision, so that a file holds it in half the space.
fn shortened(value: f32) -> f32 {
    f32::from_bits(value.to_bits().wrapping_add(1 << 15) & !0xffff)
}
