//! A depthwise convolution in whole numbers.
//!
//! Its channels must not be added together, so the input is first rearranged into stacks: the values
//! of two or four rows, at one column and channel, share a lane. One instruction then takes as many
//! taps. A window starts at some row of a stack, its phase, and each phase has its own weights.

use std::ops::Range;

use bytemuck::{cast_slice, cast_slice_mut};
use fearless_simd::prelude::*;
use fearless_simd::{i16x16, i16x32, i32x16, u8x32};

use super::finish::{Finisher, Panel};
use super::kernel::Kernel;
use super::product::{PanelRow, finish_block, packed};
use super::storage::Storage;
use super::{CHANNEL_GROUP, Layer, Layout, PANEL};
use crate::aligned::Aligned;

/// The most pixels of a row that are taken together.
const MOST_PIXELS: usize = 6;

/// By phase, panel, stack and column.
pub fn packed_by_phase(weights: &[i16], layer: Layer, depth: usize) -> Aligned<i32> {
    let Layer { kernel, channels, .. } = layer;
    let mut all = Vec::new();
    for phase in 0..depth {
        let mut matrix = vec![0; stacks_of(kernel, phase, depth) * kernel * depth * channels];
        for (tap, weights) in weights.chunks(channels).enumerate() {
            let (row, column) = (phase + tap / kernel, tap % kernel);
            let place = (row / depth * kernel + column) * depth + row % depth;
            matrix[place * channels..][..channels].copy_from_slice(weights);
        }
        all.extend_from_slice(&packed(&matrix, channels, depth));
    }
    Aligned::copy_of(&all)
}

/// The stacks that a window reaches.
#[inline(always)]
fn stacks_of(kernel: usize, phase: usize, depth: usize) -> usize {
    (phase + kernel).div_ceil(depth)
}

/// The latest stacks of two panels, by panel, place in a ring and column.
#[derive(Debug, Default)]
pub struct Stacks(Aligned<i32>);

impl Stacks {
    /// The finisher has these rows of the result, and as many channels as `starts`.
    #[inline(always)]
    pub fn convolve<K: Kernel, Writer: Kernel<Simd = K::Simd>>(
        &mut self,
        kernel: K,
        layer: Layer,
        (layout, input): (Layout, &[K::Value]),
        (weights, starts): (&[i32], &[i32]),
        rows: Range<usize>,
        finisher: &mut Finisher<'_, K, Writer>,
    ) {
        let (depth, side, stride) = (K::Value::DEPTH, layer.kernel, layer.stride);
        let (width, columns) = (layout.size.width / stride, layout.size.width + side - 1);
        let (height, ring) = ((rows.len() - 1) * stride + side, stacks_of(side, depth - 1, depth));
        let ring = ring.next_power_of_two();
        // The last block of a row reads past its end.
        let length = columns + stride * MOST_PIXELS;
        self.0.grow_to(2 * ring * length * PANEL);
        let (firsts, seconds) = self.0.as_chunks_mut::<PANEL>().0.split_at_mut(ring * length);
        let reach = side / 2 * (layout.row_length() + layout.pitch);
        let input = &input[layout.at(0, rows.start * stride) - reach..];
        let (mut weights, mut phases) = (weights.as_chunks::<PANEL>().0, [(&[][..], 0); 4]);
        for (phase, place) in phases[..depth].iter_mut().enumerate() {
            let taps = stacks_of(side, phase, depth) * side;
            *place = (weights.split_off(..taps * layer.channels / PANEL).unwrap_or_default(), taps);
        }
        for (group, starts) in starts.as_chunks::<PANEL>().0.chunks(2).enumerate() {
            let (input, mut made) = (&input[group * CHANNEL_GROUP..], 0);
            for y in 0..rows.len() {
                while made * depth < y * stride + side {
                    let place = (made & (ring - 1)) * length;
                    let out = [&mut firsts[place..][..columns], &mut seconds[place..][..columns]];
                    stack(kernel.simd(), (layout, input), made * depth..height, out);
                    made += 1;
                }
                let (weights, taps) = phases[y * stride % depth];
                for (half, start) in starts.iter().enumerate() {
                    let panel = 2 * group + half;
                    let row = Row {
                        stacks: if half == 0 { &*firsts } else { &*seconds },
                        places: [y * stride / depth, ring - 1, length],
                        weights: &weights[panel * taps..][..taps],
                        start: i32x16::from_slice(kernel.simd(), start),
                        // SAFETY: the finisher has the channels of `starts`.
                        panel: unsafe { finisher.panel(panel * PANEL) },
                        pixels: y * width..(y + 1) * width,
                    };
                    // With constants, neighbouring windows share their loads.
                    match (side, stride) {
                        (3, 1) => row.convolve(kernel, 3, 1, finisher),
                        (5, 1) => row.convolve(kernel, 5, 1, finisher),
                        _ => row.convolve(kernel, side, stride, finisher),
                    }
                }
            }
        }
    }
}

/// One panel of one row of the result.
struct Row<'a, S: Simd> {
    stacks: &'a [PanelRow],
    /// The number of its first stack, the mask that gives a stack's place, and a place's length.
    places: [usize; 3],
    weights: &'a [PanelRow],
    start: i32x16<S>,
    panel: Panel<S>,
    pixels: Range<usize>,
}

impl<S: Simd> Row<'_, S> {
    #[inline(always)]
    fn convolve<K: Kernel<Simd = S>, Writer: Kernel<Simd = S>>(
        self,
        kernel: K,
        side: usize,
        stride: usize,
        finisher: &mut Finisher<'_, K, Writer>,
    ) {
        if const { K::SUMS > MOST_PIXELS } {
            self.in_blocks::<K, Writer, MOST_PIXELS>(kernel, side, stride, finisher);
        } else {
            self.in_blocks::<K, Writer, 3>(kernel, side, stride, finisher);
        }
    }

    #[inline(always)]
    fn in_blocks<K: Kernel<Simd = S>, Writer: Kernel<Simd = S>, const PIXELS: usize>(
        self,
        kernel: K,
        side: usize,
        stride: usize,
        finisher: &mut Finisher<'_, K, Writer>,
    ) {
        let Self { stacks, places: [first_stack, mask, length], weights, start, panel, pixels } =
            self;
        let (simd, mut first) = (kernel.simd(), pixels.start);
        assert!((mask + 1) * length <= stacks.len());
        assert!((pixels.len() + PIXELS - 2) * stride + side <= length);
        while first < pixels.end {
            let (mut sums, mut weights, mut stack) = ([[start]; PIXELS], weights, first_stack);
            while let Some(taps) = weights.split_off(..side) {
                let corner = (stack & mask) * length + (first - pixels.start) * stride;
                for (tap, weights) in taps.iter().enumerate() {
                    let weights = i32x16::from_slice(simd, weights);
                    for (pixel, [sum]) in sums.iter_mut().enumerate() {
                        // SAFETY: the last block's last tap lies within a place, as asserted above.
                        let values = unsafe { stacks.get_unchecked(corner + pixel * stride + tap) };
                        *sum = kernel.dot(*sum, i32x16::from_slice(simd, values), weights);
                    }
                }
                stack += 1;
            }
            finish_block(
                sums,
                first,
                pixels.end - first,
                0,
                &mut inlined(
                    #[inline(always)]
                    |pixel, _, sums| {
                        // SAFETY: the finisher has this row's pixels.
                        unsafe { finisher.put(panel, pixel, sums) }
                    },
                ),
            );
            first += PIXELS;
        }
    }
}

/// Only a closure that is an argument may be marked for inlining.
#[inline(always)]
fn inlined<F>(closure: F) -> F {
    closure
}

/// Stacks the first of these rows, for the input's first two panels. The last row fills up the stack.
#[inline(always)]
fn stack<S: Simd, T: Storage>(
    simd: S,
    (layout, input): (Layout, &[T]),
    ys: Range<usize>,
    [firsts, seconds]: [&mut [PanelRow]; 2],
) {
    let (mut rows, length) = ([input; 4], (firsts.len() - 1) * layout.pitch + CHANNEL_GROUP);
    for (y, row) in (ys.start..).zip(&mut rows[..T::DEPTH]) {
        *row = &input[y.min(ys.end - 1) * layout.row_length()..][..length];
    }
    for (column, (first, second)) in firsts.iter_mut().zip(seconds).enumerate() {
        let at = column * layout.pitch;
        // SAFETY: `length` ends with the last column's group of channels.
        let group = |row: usize| unsafe { rows[row].get_unchecked(at..at + CHANNEL_GROUP) };
        let last = T::DEPTH - 1;
        stack_group(simd, [group(0), group(1), group(last - 1), group(last)], [first, second]);
    }
}

/// Stacks a group of channels of the first two or four rows.
#[inline(always)]
pub fn stack_group<S: Simd, T: Storage>(
    simd: S,
    rows: [&[T]; 4],
    [first, second]: [&mut PanelRow; 2],
) {
    let (low, high) = if const { T::DEPTH == 2 } {
        let upper = i16x32::from_slice(simd, cast_slice(rows[0]));
        upper.interleave(i16x32::from_slice(simd, cast_slice(rows[1])))
    } else {
        pairs(simd, rows[0], rows[1]).interleave(pairs(simd, rows[2], rows[3]))
    };
    low.store_slice(cast_slice_mut(first));
    high.store_slice(cast_slice_mut(second));
}

/// Each channel's two bytes as one word.
#[inline(always)]
fn pairs<S: Simd, T: Storage>(simd: S, upper: &[T], lower: &[T]) -> i16x32<S> {
    let upper = u8x32::from_slice(simd, cast_slice(upper));
    let (low, high) = upper.interleave(u8x32::from_slice(simd, cast_slice(lower)));
    low.bitcast::<i16x16<S>>().combine(high.bitcast::<i16x16<S>>())
}
