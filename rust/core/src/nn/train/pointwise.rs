//! A 1x1 convolution and its gradients in 16-bit integers. On x86, one instruction multiplies twice
//! as many of those as of floats. The weights and every sum over pixels stay floats.

use fearless_simd::prelude::*;
use fearless_simd::{f32x16, i16x32, i32x16};

use super::operators::{Activation, Out};
use crate::aligned::Aligned;
use crate::nn::PANEL;
use crate::nn::product::{Left, pair_product, steps};
use crate::nn::{ONE, ROUNDER};
use crate::simd::{SimdLevel, dispatch};

/// Pixels that are taken together. They stay in the cache, and their gradients share a scale.
pub const BLOCK: usize = 128;
/// What the largest weight and the largest gradient become, and what stands for an input of 1 in the
/// weights' gradient. Sums of 32 bits then hold tens of times the usual values.
const LARGEST_WEIGHT: f32 = 2047.0;
const LARGEST_GRADIENT: f32 = 8191.0;
const COARSE_ONE: f32 = 64.0;

/// A map before its activation.
pub type Source<'a> = (&'a [f32], &'a Activation);

pub struct Pointwise {
    inputs: usize,
    outputs: usize,
    weights: Aligned<i16>,
    transposed: Aligned<i16>,
    /// What a weight of 1 here stands for.
    unit: f32,
}

/// One thread's memory.
#[derive(Default)]
pub struct Operands {
    left: Aligned<i16>,
    right: Aligned<i16>,
}

impl Pointwise {
    pub fn new(inputs: usize, outputs: usize) -> Self {
        let zeros = Aligned::zeros(inputs * outputs);
        Self { inputs, outputs, weights: zeros.clone(), transposed: zeros, unit: 0.0 }
    }

    pub fn set_weights(&mut self, level: SimdLevel, weights: &[f32], transposed: &[f32]) {
        self.unit = largest(&magnitudes(level, weights, self.outputs)) / LARGEST_WEIGHT;
        let [by_input, by_output] = [self.outputs, self.inputs]
            .map(|width| Activation::identity(width).times(self.unit.recip()));
        round_in_pairs(level, (weights, &by_input), &mut self.weights);
        round_in_pairs(level, (transposed, &by_output), &mut self.transposed);
    }

    pub fn convolve(
        &self,
        level: SimdLevel,
        (input, activation): Source<'_>,
        Operands { left, .. }: &mut Operands,
        raw: &mut [f32],
    ) {
        let (activation, units) =
            (activation.times(ONE.into()), vec![self.unit / f32::from(ONE); self.outputs]);
        left.grow_to(BLOCK * self.inputs);
        let blocks = input.chunks(BLOCK * self.inputs).zip(raw.chunks_mut(BLOCK * self.outputs));
        for (input, raw) in blocks {
            round(level, (input, &activation), left);
            by_pixel(level, &left[..input.len()], &self.weights, &units, raw, false);
        }
    }

    /// From the gradient at one block of the raw output: gives or adds to that of the weights, and
    /// to that of the input if it is wanted.
    pub fn step_back(
        &self,
        level: SimdLevel,
        (gradient, (input, activation)): (&[f32], Source<'_>),
        Operands { left, right }: &mut Operands,
        of_weights: Out<'_>,
        of_input: Option<(&mut [f32], bool)>,
    ) {
        let mut units = magnitudes(level, gradient, self.outputs);
        units.iter_mut().for_each(|unit| *unit /= LARGEST_GRADIENT);
        left.grow_to(BLOCK * self.inputs.max(self.outputs));
        right.grow_to(BLOCK * self.outputs);
        let mut scaling = Activation::identity(self.outputs);
        if let Some((values, adds)) = of_input {
            let unit = largest(&units);
            round(level, (gradient, &scaling.times(unit.recip())), left);
            let units = vec![unit * self.unit; self.inputs];
            by_pixel(level, &left[..gradient.len()], &self.transposed, &units, values, adds);
        }
        for (scale, unit) in scaling.scales.iter_mut().zip(&mut units) {
            (*scale, *unit) = (unit.recip(), *unit / COARSE_ONE);
        }
        round_in_pairs(level, (gradient, &scaling), right);
        round_in_pairs(level, (input, &activation.times(COARSE_ONE)), left);
        let pairs = (gradient.len() / self.outputs).div_ceil(2);
        let channels = (0..self.inputs).map(|at| 2 * (at / PANEL * pairs * PANEL + at % PANEL));
        let rows = Vec::from_iter(channels.map(|offset| offset as u32));
        let left = Left { values: &left[..], rows: &rows, columns: &steps(pairs, 2 * PANEL) };
        multiply(level, left, &right[..2 * pairs * self.outputs], &units, of_weights);
    }
}

/// Each of the pixels times a matrix, which has a unit for each column.
fn by_pixel(
    level: SimdLevel,
    pixels: &[i16],
    matrix: &[i16],
    units: &[f32],
    values: &mut [f32],
    adds: bool,
) {
    let (count, channels) = (values.len() / units.len(), matrix.len() / units.len());
    let left =
        Left { values: pixels, rows: &steps(count, channels), columns: &steps(channels / 2, 2) };
    multiply(level, left, matrix, units, Out { values, rows: &steps(count, units.len()), adds });
}

#[inline(never)]
fn multiply(level: SimdLevel, left: Left<'_, i16>, packed: &[i16], units: &[f32], out: Out<'_>) {
    let Out { values, rows, adds } = out;
    Left { values, rows, columns: &[] }.check(units.len());
    assert!(rows.len() == left.rows.len());
    dispatch!(level, simd => pair_product(
        simd,
        left,
        packed,
        units.len(),
        #[inline(always)]
        |row, column, sums| {
            // SAFETY: `pair_product` gives rows of `left` and whole panels of the width, as checked above.
            let (out, units) = unsafe {
                let first = *rows.get_unchecked(row) as usize + column;
                let units = units.get_unchecked(column..column + PANEL);
                (values.get_unchecked_mut(first..first + PANEL), units)
            };
            let sums = sums.to_float::<f32x16<_>>() * f32x16::from_slice(simd, units);
            if adds { sums + f32x16::from_slice(simd, out) } else { sums }.store_slice(out);
        },
    ));
}

fn largest(values: &[f32]) -> f32 {
    values.iter().copied().fold(0.0, f32::max)
}

/// The largest in each channel, and never zero.
#[inline(never)]
fn magnitudes(level: SimdLevel, values: &[f32], channels: usize) -> Vec<f32> {
    let mut found = vec![1e-20; channels];
    dispatch!(level, simd => {
        for (group, found) in found.as_chunks_mut::<{ 2 * PANEL }>().0.iter_mut().enumerate() {
            let mut largest = [f32x16::splat(simd, found[0]); 2];
            for pixel in values.chunks_exact(channels) {
                let panels = pixel[2 * PANEL * group..][..2 * PANEL].as_chunks::<PANEL>().0;
                for (largest, panel) in largest.iter_mut().zip(panels) {
                    *largest = largest.max(f32x16::from_slice(simd, panel).abs());
                }
            }
            largest[0].store_slice(&mut found[..PANEL]);
            largest[1].store_slice(&mut found[PANEL..]);
        }
    });
    found
}

/// Activates a panel of channels, and leaves each rounded in the lower half of its lane.
struct Rounding<S: Simd> {
    scale: f32x16<S>,
    shift: f32x16<S>,
    floor: f32,
}

impl<S: Simd> Rounding<S> {
    #[inline(always)]
    fn new(simd: S, activation: &Activation, channel: usize) -> Self {
        Self {
            scale: f32x16::from_slice(simd, &activation.scales[channel..][..PANEL]),
            shift: f32x16::from_slice(simd, &activation.shifts[channel..][..PANEL]),
            floor: activation.floor().max(i16::MIN.into()),
        }
    }

    #[inline(always)]
    fn of(&self, simd: S, values: &[f32]) -> i32x16<S> {
        let value = f32x16::from_slice(simd, &values[..PANEL]).mul_add(self.scale, self.shift);
        (value.max(self.floor).min(f32::from(i16::MAX)) + ROUNDER).bitcast()
    }
}

/// Keeps the order of the values.
#[inline(never)]
fn round(level: SimdLevel, (values, activation): Source<'_>, out: &mut [i16]) {
    let channels = activation.scales.len();
    dispatch!(level, simd => {
        for channel in (0..channels).step_by(2 * PANEL) {
            let first = Rounding::new(simd, activation, channel);
            let second = Rounding::new(simd, activation, channel + PANEL);
            let mut at = channel;
            while at < values.len() {
                let (low, high) = values[at..][..2 * PANEL].split_at(PANEL);
                let both = first.of(simd, low).narrow(second.of(simd, high));
                both.store_slice(&mut out[at..][..2 * PANEL]);
                at += channels;
            }
        }
    });
}

/// In the order of `packed_in_pairs`, with pixels for rows. An odd pixel is paired with zeros.
#[inline(never)]
fn round_in_pairs(level: SimdLevel, (values, activation): Source<'_>, out: &mut [i16]) {
    let channels = activation.scales.len();
    let pairs = (values.len() / channels).div_ceil(2);
    let panels = out.as_chunks_mut::<{ 2 * PANEL }>().0.chunks_exact_mut(pairs);
    dispatch!(level, simd => {
        for (channel, panel) in (0..channels).step_by(PANEL).zip(panels) {
            let rounding = Rounding::new(simd, activation, channel);
            for (pair, out) in values.chunks(2 * channels).zip(panel) {
                let mut both = rounding.of(simd, &pair[channel..]) & 0xffff;
                if pair.len() > channels {
                    both |= rounding.of(simd, &pair[channels + channel..]) << 16;
                }
                both.bitcast::<i16x32<_>>().store_slice(out);
            }
        }
    });
}
