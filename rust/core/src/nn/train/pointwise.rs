//! A 1x1 convolution and its gradients in whole numbers. On x86, one instruction multiplies twice as
//! many words as floats, and with VNNI four times as many bytes. The weights themselves stay floats.
//!
//! Bytes are enough because each pixel has a unit of its own, and each column of weights. The rounded
//! input is kept for the weights' gradient.

use bytemuck::cast_slice;
use fearless_simd::f32x16;
use fearless_simd::prelude::*;

use super::operands::{Matrix, Pixels, RoundGradient, RoundInput, RoundWeights, StackPixels};
use super::operators::{Activation, Deactivation, prefetch};
use super::transpose::transpose;
use crate::aligned::Aligned;
use crate::nn::PANEL;
use crate::nn::job::{Job, run_job};
use crate::nn::kernel::Kernel;
use crate::nn::product::{Left, product, steps};
use crate::nn::storage::Storage;
use crate::simd::SimdLevel;

/// Pixels that are taken together, and stay in the cache.
pub const BLOCK: usize = 256;

/// A map before its activation.
pub type Source<'a> = (&'a [f32], &'a Activation);

/// One sample's rounded input, block by block.
pub type Kept = Vec<Pixels>;

pub struct Pointwise {
    inputs: usize,
    outputs: usize,
    input_is_signed: bool,
    in_bytes: bool,
    weights: Matrix,
    transposed: Matrix,
}

/// One thread's memory.
#[derive(Default)]
pub struct Operands {
    floats: Aligned<f32>,
    stacked: Aligned<i32>,
    by_pixel: Pixels,
    by_channel: Matrix,
}

impl Pointwise {
    pub fn new(inputs: usize, outputs: usize, input_is_signed: bool) -> Self {
        let (weights, transposed) = Default::default();
        Self { inputs, outputs, input_is_signed, in_bytes: false, weights, transposed }
    }

    /// Later calls must have the same level.
    pub fn set_weights(&mut self, level: SimdLevel, may_use_bytes: bool, weights: &[f32]) {
        // AVX2 alone multiplies bytes little faster than words.
        self.in_bytes = may_use_bytes && matches!(level.name(), "avx-vnni" | "avx512");
        let mut turned = Aligned::zeros(weights.len());
        transpose(level, weights, self.outputs, &mut turned);
        for (weights, width, left_is_signed, out) in [
            (weights, self.outputs, self.input_is_signed, &mut self.weights),
            (&turned, self.inputs, true, &mut self.transposed),
        ] {
            run_job(level, self.in_bytes, RoundWeights { weights, width, left_is_signed, out });
        }
    }

    pub fn convolve(
        &self,
        level: SimdLevel,
        (input, activation): Source<'_>,
        (Operands { floats: scratch, .. }, kept): (&mut Operands, &mut Kept),
        out: &mut [f32],
    ) {
        assert!(activation.has_relu != self.input_is_signed);
        let blocks = input.chunks(BLOCK * self.inputs).zip(out.chunks_mut(BLOCK * self.outputs));
        kept.resize_with(blocks.len(), Pixels::default);
        for ((raw, out), pixels) in blocks.zip(kept) {
            run_job(level, self.in_bytes, RoundInput { raw, activation, scratch, out: pixels });
            self.by_pixel(level, pixels, &self.weights, (out, false), [&[]; 2]);
        }
    }

    /// From the gradient at the layer's map, its raw values, and the bound of the raw gradient in each
    /// channel: gives the weights' gradient, and gives or adds to the input's if it is wanted.
    /// `earlier` are maps of the input's shape, or empty, which are fetched for the steps that follow.
    pub fn step_back(
        &self,
        level: SimdLevel,
        ([gradient, raw], deactivation, bounds): ([&[f32]; 2], &Deactivation, &[f32]),
        (kept, earlier): (&Kept, [&[f32]; 2]),
        Operands { floats: scratch, stacked, by_pixel, by_channel }: &mut Operands,
        of_weights: &mut [f32],
        mut of_input: Option<(&mut [f32], bool)>,
    ) {
        let Self { inputs, outputs, input_is_signed, in_bytes, .. } = *self;
        // Rows that lie a large power of two apart would fall into the same few sets of the cache.
        let (row_length, depth) = (inputs + PANEL, self.depth());
        let blocks = gradient.chunks(BLOCK * outputs).zip(raw.chunks(BLOCK * outputs)).zip(kept);
        for (block, ((gradient, raw), Pixels { memory, units: input_units })) in blocks.enumerate()
        {
            let rounding = RoundGradient {
                gradient,
                raw,
                deactivation,
                bounds,
                input_units,
                input_is_signed,
                scratch,
                by_pixel,
                by_channel,
            };
            run_job(level, in_bytes, rounding);
            let own = block * BLOCK * inputs..(block * BLOCK + input_units.len()) * inputs;
            if let Some((values, adds)) = &mut of_input {
                let out = (&mut values[own.clone()], *adds);
                self.by_pixel(
                    level,
                    by_pixel,
                    &self.transposed,
                    out,
                    earlier.map(|map| map.get(own.clone()).unwrap_or_default()),
                );
            }
            let memory = &memory[..own.len() * 4 / depth];
            run_job(
                level,
                in_bytes,
                StackPixels { memory, channels: inputs, row_length, out: stacked },
            );
            let columns = steps(input_units.len().div_ceil(depth), depth * row_length);
            let left = (cast_slice(stacked), &steps(inputs, depth)[..], &columns[..]);
            let out = (&mut *of_weights, block > 0);
            multiply(
                level,
                in_bytes,
                Multiply { left, row_units: &[], right: by_channel, out, fetched: [&[]; 2] },
            );
        }
    }

    fn depth(&self) -> usize {
        if self.in_bytes { 4 } else { i16::DEPTH }
    }

    fn by_pixel(
        &self,
        level: SimdLevel,
        pixels: &Pixels,
        right: &Matrix,
        out: (&mut [f32], bool),
        fetched: [&[f32]; 2],
    ) {
        let (channels, depth) = (self.inputs * self.outputs / right.units.len(), self.depth());
        let (rows, columns) = (steps(pixels.units.len(), channels), steps(channels / depth, depth));
        let left = (&pixels.memory[..], &rows[..], &columns[..]);
        multiply(
            level,
            self.in_bytes,
            Multiply { left, row_units: &pixels.units, right, out, fetched },
        );
    }
}

struct Multiply<'a> {
    /// The memory, the rows and the columns.
    left: (&'a [u8], &'a [u32], &'a [u32]),
    /// Empty if they are all 1.
    row_units: &'a [f32],
    right: &'a Matrix,
    /// With whether to add to what is there.
    out: (&'a mut [f32], bool),
    /// Memory of the result's shape, or none, that is fetched into the cache meanwhile.
    fetched: [&'a [f32]; 2],
}

#[inline(never)]
fn multiply(level: SimdLevel, in_bytes: bool, job: Multiply<'_>) {
    run_job(level, in_bytes, job);
}

impl Job for Multiply<'_> {
    #[inline(always)]
    fn run<K: Kernel>(self, kernel: K) {
        let Self { left: (memory, rows, columns), row_units, right, out: (values, adds), fetched } =
            self;
        let (simd, units, width) = (kernel.simd(), &right.units[..], right.units.len());
        assert!(values.len() >= rows.len() * width && right.starts.len() == width);
        // A result that is written anew is seldom in the cache, so its next rows are fetched otherwise.
        let next_rows = values.as_ptr().wrapping_add(16 * width);
        let fetched = fetched.map(|map| if map.is_empty() { next_rows } else { map.as_ptr() });
        product(
            kernel,
            Left { values: cast_slice(memory), rows, columns },
            &right.packed,
            &right.starts,
            // SAFETY: `product` gives rows of `left` and whole panels of the width, as checked above.
            #[inline(always)]
            |row, column, sums| unsafe {
                let first = row * width + column;
                prefetch(fetched[0].wrapping_add(first));
                prefetch(fetched[1].wrapping_add(first));
                let out = values.get_unchecked_mut(first..first + PANEL);
                let unit = f32x16::from_slice(simd, units.get_unchecked(column..column + PANEL));
                let sums = sums.to_float::<f32x16<_>>()
                    * unit
                    * row_units.get(row).copied().unwrap_or(1.0);
                if adds { sums + f32x16::from_slice(simd, out) } else { sums }.store_slice(out);
            },
        );
    }
}
