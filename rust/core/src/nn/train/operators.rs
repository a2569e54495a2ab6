//! The kernels of training, in floats. Each is compiled once for every instruction set.

use fearless_simd::f32x16;
use fearless_simd::prelude::*;

use crate::nn::PANEL;
use crate::nn::product::{Left, Right, product};
use crate::simd::{SimdLevel, dispatch};

/// The rows that a product goes to.
pub struct Out<'a> {
    pub values: &'a mut [f32],
    pub rows: &'a [u32],
    /// Whether to add to what is there.
    pub adds: bool,
}

/// From a convolution's raw output to the map that later layers read, channel by channel.
#[derive(Debug, Clone, Default)]
pub struct Activation {
    pub scales: Vec<f32>,
    pub shifts: Vec<f32>,
    pub has_relu: bool,
}

impl Activation {
    pub fn identity(channels: usize) -> Self {
        Self { scales: vec![1.0; channels], shifts: vec![0.0; channels], has_relu: false }
    }

    /// The factor is positive.
    pub fn times(&self, factor: f32) -> Self {
        let scaled = |values: &[f32]| values.iter().map(|value| factor * value).collect();
        Self { scales: scaled(&self.scales), shifts: scaled(&self.shifts), ..*self }
    }

    pub fn floor(&self) -> f32 {
        if self.has_relu { 0.0 } else { f32::NEG_INFINITY }
    }
}

#[inline(never)]
pub fn multiply(level: SimdLevel, left: Left<'_, f32>, right: Right<'_>, out: Out<'_>) {
    let Out { values, rows, adds } = out;
    dispatch!(level, simd => product(
        simd,
        left,
        right,
        #[inline(always)]
        |row, column, sums| {
            let out = &mut values[rows[row] as usize + column..][..PANEL];
            if adds { sums + f32x16::from_slice(simd, out) } else { sums }.store_slice(out);
        },
    ));
}

fn panels(values: &[f32]) -> &[[f32; PANEL]] {
    values.as_chunks().0
}

fn panels_mut(values: &mut [f32]) -> &mut [[f32; PANEL]] {
    values.as_chunks_mut().0
}

/// Writes each pixel of `raw`, activated, to its row of `out`.
#[inline(never)]
pub fn activate(level: SimdLevel, raw: &[f32], activation: &Activation, out: Out<'_>) {
    let (scales, shifts) = (panels(&activation.scales), panels(&activation.shifts));
    let (channels, floor) = (activation.scales.len(), activation.floor());
    dispatch!(level, simd => {
        for (raw, &start) in raw.chunks_exact(channels).zip(out.rows) {
            let values = panels_mut(&mut out.values[start as usize..][..channels]);
            for (((raw, values), scale), shift) in panels(raw).iter().zip(values).zip(scales).zip(shifts) {
                let (scale, shift) = (f32x16::from_slice(simd, scale), f32x16::from_slice(simd, shift));
                let value = f32x16::from_slice(simd, raw).mul_add(scale, shift).max(floor);
                if out.adds { value + f32x16::from_slice(simd, values) } else { value }.store_slice(values);
            }
        }
    });
}

/// Copies the pixels of `values` at these offsets, one after the other.
pub fn gather(values: &[f32], pixels: &[u32], channels: usize, out: &mut [f32]) {
    for (out, &start) in out.chunks_exact_mut(channels).zip(pixels) {
        out.copy_from_slice(&values[start as usize..][..channels]);
    }
}

/// Pixels whose sums are kept in registers.
const PIXELS_TOGETHER: usize = 16;

/// For each channel, the sum of `factors` and then the sum of their products with `raw`. Given an
/// activation, factors count only where its ReLU passes.
#[inline(never)]
pub fn sums(
    level: SimdLevel,
    factors: &[f32],
    raw: &[f32],
    activation: Option<&Activation>,
    out: &mut [f32],
) {
    let channels = out.len() / 2;
    let (count, relu) = (channels / PANEL, activation.filter(|activation| activation.has_relu));
    out.fill(0.0);
    let (firsts, seconds) = panels_mut(out).split_at_mut(count);
    let blocks = panels(factors).chunks(PIXELS_TOGETHER * count);
    dispatch!(level, simd => {
        let zero = f32x16::splat(simd, 0.0);
        for (factors, raw) in blocks.zip(panels(raw).chunks(PIXELS_TOGETHER * count)) {
            for panel in 0..count {
                let (mut first, mut second, mut scale, mut shift) = (zero, zero, zero, zero + 1.0);
                if let Some(relu) = relu {
                    scale = f32x16::from_slice(simd, &panels(&relu.scales)[panel]);
                    shift = f32x16::from_slice(simd, &panels(&relu.shifts)[panel]);
                }
                let mut at = panel;
                while at < raw.len() {
                    let raw = f32x16::from_slice(simd, &raw[at]);
                    let passes = raw.mul_add(scale, shift).simd_gt(zero);
                    let factor = passes.select(f32x16::from_slice(simd, &factors[at]), zero);
                    at += count;
                    (first, second) = (first + factor, factor.mul_add(raw, second));
                }
                (first + f32x16::from_slice(simd, &firsts[panel])).store_slice(&mut firsts[panel]);
                (second + f32x16::from_slice(simd, &seconds[panel])).store_slice(&mut seconds[panel]);
            }
        }
    });
}

/// The gradient at a convolution's raw output, from that at its map. The batch's mean and variance
/// add `factors * raw + offsets` to it.
#[inline(never)]
pub fn deactivate(
    level: SimdLevel,
    [gradient, raw]: [&[f32]; 2],
    activation: &Activation,
    [factors, offsets]: [&[f32]; 2],
    out: Out<'_>,
) {
    let (channels, floor) = (activation.scales.len(), activation.floor());
    let count = channels / PANEL;
    let [scales, shifts, factors, offsets] =
        [&activation.scales[..], &activation.shifts, factors, offsets]
            .map(|each| &panels(each)[..count]);
    let pixels = panels(gradient).chunks_exact(count).zip(panels(raw).chunks_exact(count));
    dispatch!(level, simd => {
        for ((gradient, raw), &start) in pixels.zip(out.rows) {
            let values = &mut panels_mut(&mut out.values[start as usize..])[..count];
            for panel in 0..count {
                let (raw, scale) = (f32x16::from_slice(simd, &raw[panel]), f32x16::from_slice(simd, &scales[panel]));
                let passes = raw.mul_add(scale, f32x16::from_slice(simd, &shifts[panel])).simd_gt(floor);
                let own = passes.select(f32x16::from_slice(simd, &gradient[panel]), f32x16::splat(simd, 0.0));
                let shared = raw.mul_add(f32x16::from_slice(simd, &factors[panel]), f32x16::from_slice(simd, &offsets[panel]));
                own.mul_add(scale, shared).store_slice(&mut values[panel]);
            }
        }
    });
}
