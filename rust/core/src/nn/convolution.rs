//! One layer in whole numbers: sums of products in 32 bits, scaled back channel by channel.

use std::ops::Range;

use bytemuck::{cast_slice, cast_slice_mut};

use super::depthwise::{self, Stacks};
use super::finish::{Finisher, ROUNDER, Scaling};
use super::job::Job;
use super::kernel::{Kernel, Words};
use super::product::{Left, packed, product};
use super::storage::Storage;
use super::{Coding, Layer, Layout, Operation, Weights};
use crate::aligned::Aligned;

#[derive(Debug, Clone)]
pub struct PackedLayer {
    layer: Layer,
    weights: Aligned<i32>,
    starts: Aligned<i32>,
    scaling: Scaling,
}

impl PackedLayer {
    /// For an input that is stored as `T`. It computes only the first `width` channels.
    pub fn new<T: Storage>(
        layer: Layer,
        weights: &Weights,
        [input, own]: [&Coding; 2],
        added: Option<&Coding>,
        width: usize,
    ) -> Self {
        let mut totals = vec![0i32; layer.channels];
        for row in weights.weights.chunks(layer.channels) {
            for (total, &weight) in totals.iter_mut().zip(row) {
                *total = total.wrapping_add(weight.into());
            }
        }
        let (mut starts, mut biases, mut shares) =
            (Aligned::zeros(width), Aligned::zeros(width), Aligned::zeros(width));
        for channel in 0..width {
            let unit = own.units[channel];
            let mut bias = weights.biases[channel] / unit + own.zero as f32;
            if let Some(added) = added {
                shares[channel] = added.units[channel] / unit;
                bias -= shares[channel] * added.zero as f32;
            }
            biases[channel] = bias + ROUNDER;
            // The rounder leaves no room for the bias's fraction, which is too much to lose of 8 bits.
            let fraction = if own.is_wide { 0.0 } else { bias - (biases[channel] - ROUNDER) };
            let start = (fraction / weights.scales[channel]).clamp(-1e9, 1e9).round() as i32;
            starts[channel] =
                start.wrapping_sub(totals[channel].wrapping_mul(input.zero - T::OFFSET));
        }
        let weights_of = if layer.operation == Operation::Depthwise {
            depthwise::packed_by_phase(&weights.weights, layer, T::DEPTH)
        } else {
            packed(&weights.weights, layer.channels, T::DEPTH)
        };
        let scales = Aligned::copy_of(&weights.scales[..width]);
        let scaling = Scaling { scales, biases, shares, limits: own.limits };
        Self { layer, weights: weights_of, starts, scaling }
    }
}

/// One thread's memory.
#[derive(Debug, Default)]
pub struct Scratch {
    windows: Vec<u32>,
    columns: Vec<u32>,
    pixels: Vec<u32>,
    others: Vec<u32>,
    stacks: Stacks,
}

/// Some rows of a layer's map, to be computed. Maps are given as their memory.
pub struct Band<'a> {
    pub packed: &'a PackedLayer,
    pub input: (Layout, &'a [u8]),
    pub added: Option<(Layout, &'a [u8])>,
    /// The memory of these rows alone.
    pub out: (Layout, &'a mut [u8]),
    pub rows: Range<usize>,
    /// Whether the map has 16 bits, however the input is stored.
    pub is_wide: bool,
    pub scratch: &'a mut Scratch,
}

impl Job for Band<'_> {
    #[inline(always)]
    fn run<K: Kernel>(self, kernel: K) {
        if const { K::Value::DEPTH > i16::DEPTH } && self.is_wide {
            self.compute(kernel, Words(kernel.simd()));
        } else {
            self.compute(kernel, kernel);
        }
    }
}

impl Band<'_> {
    #[inline(always)]
    fn compute<K: Kernel, Writer: Kernel<Simd = K::Simd>>(self, kernel: K, writer: Writer) {
        let Self { packed, input: (from, input), added, out: (to, out), rows, scratch, .. } = self;
        let Scratch { windows, columns, pixels, others, stacks } = scratch;
        let (layer, input) = (packed.layer, cast_slice(input));
        to.within_rows(rows.len(), pixels);
        let added = added.map(|(layout, values)| {
            layout.enlarged_to(to.size, rows.clone(), others);
            (cast_slice(values), &others[..])
        });
        let out = (cast_slice_mut(out), &pixels[..]);
        let mut finisher = Finisher::<K, Writer>::new(writer, &packed.scaling, out, added);
        let (weights, starts) = (&packed.weights[..], &packed.starts[..]);
        assert!(starts.len() == packed.scaling.scales.len());
        if layer.operation == Operation::Depthwise {
            assert!(from.size.width / layer.stride == to.size.width);
            stacks.convolve(kernel, layer, (from, input), (weights, starts), rows, &mut finisher);
        } else {
            from.windows(layer.kernel, layer.stride, rows, windows);
            assert!(windows.len() == pixels.len());
            from.columns(layer.kernel, K::Value::DEPTH, columns);
            product(
                kernel,
                Left { values: input, rows: windows, columns },
                weights,
                starts,
                // SAFETY: `product` gives one of the pixels and a whole panel of the width.
                #[inline(always)]
                |pixel, channel, sums| unsafe {
                    finisher.put(finisher.panel(channel), pixel, sums)
                },
            );
        }
    }
}
