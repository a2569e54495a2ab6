//! One layer in 16-bit integers: sums of products in 32 bits, scaled back channel by channel.

use fearless_simd::prelude::*;
use fearless_simd::{f32x16, i16x16, i16x32, i32x16};

use super::network::ONE;
use super::{CHANNEL_GROUP, Layer, Weights};
use crate::aligned::Aligned;
use crate::nn::PANEL;
use crate::nn::product::{Left, packed_in_pairs, pair_product};

/// Added to a float, this rounds it to a whole number, which then stands in the lowest bits.
pub const ROUNDER: f32 = (3 << 22) as f32;

#[derive(Debug, Clone)]
pub struct PackedLayer {
    is_depthwise: bool,
    weights: Aligned<i16>,
    scales: Aligned<f32>,
    biases: Aligned<f32>,
    /// Zero for a ReLU.
    floor: i16,
}

/// Where each output pixel goes, and where it finds what is added to it.
pub struct Destination<'a> {
    pub values: &'a mut [i16],
    pub pixels: &'a [u32],
    pub added: Option<(&'a [i16], &'a [u32])>,
}

impl PackedLayer {
    pub fn new(layer: &Layer, weights: &Weights) -> Self {
        let biases = weights.biases.iter().map(|bias| bias * f32::from(ONE) + ROUNDER);
        Self {
            is_depthwise: layer.is_depthwise,
            weights: if layer.is_depthwise {
                packed_by_parity(&weights.weights, layer.channels)
            } else {
                packed_in_pairs(&weights.weights, layer.channels)
            },
            scales: Aligned::copy_of(&weights.scales),
            biases: Aligned::copy_of(&Vec::from_iter(biases)),
            floor: if layer.has_relu { 0 } else { i16::MIN },
        }
    }

    /// The columns of `input` are taps for a depthwise layer, and pairs of channels for the others.
    #[inline(always)]
    pub fn apply<S: Simd>(&self, simd: S, input: Left<'_, i16>, out: Destination<'_>) {
        let (scales, biases, floor) = (&self.scales[..], &self.biases[..], self.floor);
        let channels = scales.len();
        let Destination { values, pixels, added } = out;
        assert!(biases.len() == channels && pixels.len() == input.rows.len());
        Left { values, rows: pixels, columns: &[] }.check(channels);
        if let Some((values, rows)) = added {
            assert!(rows.len() == pixels.len());
            Left { values, rows, columns: &[] }.check(channels);
        }
        let finish = inlined(
            #[inline(always)]
            |pixel: usize, channel: usize, sums: i32x16<S>| {
                let panel = |start: usize| start + channel..start + channel + PANEL;
                // SAFETY: the kernels give pixels of `input` and whole panels of the channels, and
                // every table was checked above against both.
                unsafe {
                    let scale = f32x16::from_slice(simd, scales.get_unchecked(panel(0)));
                    let bias = f32x16::from_slice(simd, biases.get_unchecked(panel(0)));
                    let scaled: i32x16<S> = (sums.to_float::<f32x16<S>>() * scale + bias).bitcast();
                    let (low, high) = (scaled - ROUNDER.to_bits() as i32).split();
                    let mut result = low.saturating_narrow(high).max(floor);
                    if let Some((others, rows)) = added {
                        let other =
                            others.get_unchecked(panel(*rows.get_unchecked(pixel) as usize));
                        result = result.saturating_add(i16x16::from_slice(simd, other));
                    }
                    let start = *pixels.get_unchecked(pixel) as usize;
                    result.store_slice(values.get_unchecked_mut(panel(start)));
                }
            },
        );
        if !self.is_depthwise {
            pair_product(simd, input, &self.weights, channels, finish);
        } else if const { S::i32s::LEN == PANEL } {
            depthwise::<S, 6>(simd, input, &self.weights, channels, finish);
        } else {
            depthwise::<S, 2>(simd, input, &self.weights, channels, finish);
        }
    }
}

/// Only a closure that is an argument may be marked for inlining.
#[inline(always)]
fn inlined<F>(closure: F) -> F {
    closure
}

/// By group of channels and tap: the even channels' weights with zeros between, then the odd ones'.
/// A product of pairs then keeps the channels apart, with no shuffle in the inner loop.
fn packed_by_parity(weights: &[i16], channels: usize) -> Aligned<i16> {
    let (taps, mut packed) = (weights.len() / channels, Aligned::zeros(2 * weights.len()));
    for (index, &weight) in weights.iter().enumerate() {
        let (tap, channel) = (index / channels, index % channels);
        let vector = 2 * (channel / CHANNEL_GROUP * taps + tap) + channel % 2;
        packed[vector * CHANNEL_GROUP + channel % CHANNEL_GROUP] = weight;
    }
    packed
}

#[inline(always)]
fn depthwise<S: Simd, const ROWS: usize>(
    simd: S,
    input: Left<'_, i16>,
    weights: &[i16],
    channels: usize,
    mut finish: impl FnMut(usize, usize, i32x16<S>),
) {
    input.check(channels);
    let groups = weights.as_chunks::<CHANNEL_GROUP>().0.as_chunks::<2>().0;
    assert!(groups.len() * CHANNEL_GROUP == channels * input.columns.len());
    for (block, rows) in input.rows.chunks(ROWS).enumerate() {
        let starts = input.block::<ROWS>(rows);
        for (group, weights) in groups.chunks_exact(input.columns.len()).enumerate() {
            let channel = group * CHANNEL_GROUP;
            let mut sums = [[i32x16::splat(simd, 0); 2]; ROWS];
            for (&tap, [even, odd]) in input.columns.iter().zip(weights) {
                let (even, odd) = (i16x32::from_slice(simd, even), i16x32::from_slice(simd, odd));
                let first = tap as usize + channel;
                for row in 0..ROWS {
                    // SAFETY: `check` saw every channel of the largest row's largest tap.
                    let values = unsafe { starts[row].get_unchecked(first..first + CHANNEL_GROUP) };
                    let values = i16x32::from_slice(simd, values);
                    sums[row][0] += values.pairwise_dot_product(even);
                    sums[row][1] += values.pairwise_dot_product(odd);
                }
            }
            for (row, [even, odd]) in sums.into_iter().enumerate() {
                if row < rows.len() {
                    let (low, high) = even.interleave(odd);
                    finish(block * ROWS + row, channel, low);
                    finish(block * ROWS + row, channel + PANEL, high);
                }
            }
        }
    }
}
