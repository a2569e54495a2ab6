//! The kernels of training, in floats. Each is compiled once for every instruction set.

use fearless_simd::f32x16;
use fearless_simd::prelude::*;

use super::float_product::{Right, product};
use crate::aligned::Aligned;
use crate::nn::PANEL;
use crate::nn::product::Left;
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

#[inline(always)]
pub fn panels(values: &[f32]) -> &[[f32; PANEL]] {
    values.as_chunks().0
}

#[inline(always)]
pub fn panels_mut(values: &mut [f32]) -> &mut [[f32; PANEL]] {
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
                fetch_ahead(raw);
                fetch_ahead(values);
                let value = f32x16::from_slice(simd, raw).mul_add(scale, shift).max(floor);
                if out.adds { value + f32x16::from_slice(simd, values) } else { value }.store_slice(values);
            }
        }
    });
}

/// Each pixel of `own` plus its pixel of `other`, both activated.
#[inline(never)]
pub fn add_maps(
    level: SimdLevel,
    own: (&[f32], &Activation),
    (other, of_other): (&[f32], &Activation),
    pixels: &[u32],
    out: &mut [f32],
) {
    let (count, floor) = (own.1.scales.len() / PANEL, of_other.floor());
    let [own_scales, own_shifts, scales, shifts] =
        [&own.1.scales, &own.1.shifts, &of_other.scales, &of_other.shifts]
            .map(|each| &panels(each)[..count]);
    let rows = panels(own.0).chunks_exact(count).zip(panels_mut(out).chunks_exact_mut(count));
    dispatch!(level, simd => {
        for ((own, out), &start) in rows.zip(pixels) {
            let other = &panels(&other[start as usize..])[..count];
            for panel in 0..count {
                fetch_ahead(&other[panel]);
                fetch_ahead(&own[panel]);
                fetch_ahead(&out[panel]);
                let [own, own_scale, own_shift, other, scale, shift] =
                    vectors(simd, [own, own_scales, own_shifts, other, scales, shifts], panel);
                (own.mul_add(own_scale, own_shift) + other.mul_add(scale, shift).max(floor)).store_slice(&mut out[panel]);
            }
        }
    });
}

#[inline(always)]
pub fn vectors<S: Simd, const N: usize>(
    simd: S,
    lists: [&[[f32; PANEL]]; N],
    panel: usize,
) -> [f32x16<S>; N] {
    let mut vectors = [f32x16::splat(simd, 0.0); N];
    for (vector, list) in vectors.iter_mut().zip(lists) {
        *vector = f32x16::from_slice(simd, &list[panel]);
    }
    vectors
}

/// Pixels whose sums are kept in registers.
const PIXELS_TOGETHER: usize = 16;

/// For each channel, the sum of `factors`, then the sum of their products with `raw`, and then their
/// largest magnitude. Given an activation, factors count only where its ReLU passes.
#[inline(never)]
pub fn sums(
    level: SimdLevel,
    factors: &[f32],
    raw: &[f32],
    activation: Option<&Activation>,
    out: &mut [f32],
) {
    let (count, relu) =
        (out.len() / 3 / PANEL, activation.filter(|activation| activation.has_relu));
    out.fill(0.0);
    let out = panels_mut(out);
    let blocks = panels(factors).chunks(PIXELS_TOGETHER * count);
    dispatch!(level, simd => {
        let zero = f32x16::splat(simd, 0.0);
        for (factors, raw) in blocks.zip(panels(raw).chunks(PIXELS_TOGETHER * count)) {
            // Two panels at a time, since each sum waits for its last addition.
            for panel in (0..count).step_by(2) {
                let (mut sums, mut relus) = ([[zero; 3]; 2], [[zero, zero + 1.0]; 2]);
                if let Some(relu) = relu {
                    let parts = [panels(&relu.scales), panels(&relu.shifts)];
                    relus = [vectors(simd, parts, panel), vectors(simd, parts, panel + 1)];
                }
                for (raw, factors) in raw.chunks_exact(count).zip(factors.chunks_exact(count)) {
                    let (raw, factors) = (&raw[panel..panel + 2], &factors[panel..panel + 2]);
                    for half in 0..2 {
                        let ([first, second, most], [scale, shift]) = (sums[half], relus[half]);
                        fetch_ahead(&factors[half]);
                        fetch_ahead(&raw[half]);
                        let [raw, factor] = vectors(simd, [raw, factors], half);
                        let factor = raw.mul_add(scale, shift).simd_gt(zero).select(factor, zero);
                        sums[half] = [first + factor, factor.mul_add(raw, second), most.max(factor.abs())];
                    }
                }
                for (panel, [first, second, most]) in (panel..).zip(sums) {
                    let [firsts, seconds, largest] = vectors(simd, [out, &out[count..], &out[2 * count..]], panel);
                    (first + firsts).store_slice(&mut out[panel]);
                    (second + seconds).store_slice(&mut out[count + panel]);
                    most.max(largest).store_slice(&mut out[2 * count + panel]);
                }
            }
        }
    });
}

/// From the gradient at a layer's map to that at its raw output. The batch's mean and variance add
/// `factor * raw + offset` to it.
pub struct Deactivation {
    /// By panel: the activation's scales and shifts, the factors and the offsets.
    panels: Aligned<f32>,
    floor: f32,
}

pub struct DeactivationPanel<S: Simd>(S, [f32x16<S>; 4], f32);

impl Deactivation {
    pub fn new(activation: &Activation, [factors, offsets]: [&[f32]; 2]) -> Self {
        let parts = [&activation.scales[..], &activation.shifts, factors, offsets].map(panels);
        let mut all = Aligned::zeros(4 * factors.len());
        for (at, out) in panels_mut(&mut all).iter_mut().enumerate() {
            *out = parts[at % 4][at / 4];
        }
        Self { panels: all, floor: activation.floor() }
    }

    #[inline(always)]
    pub fn panel<S: Simd>(&self, simd: S, panel: usize) -> DeactivationPanel<S> {
        let own = &panels(&self.panels).as_chunks::<4>().0[panel];
        DeactivationPanel(
            simd,
            vectors(simd, [own, &own[1..], &own[2..], &own[3..]], 0),
            self.floor,
        )
    }

    #[inline(never)]
    pub fn apply(&self, level: SimdLevel, [gradient, raw]: [&[f32]; 2], out: Out<'_>) {
        let count = self.panels.len() / 4 / PANEL;
        let pixels = panels(gradient).chunks_exact(count).zip(panels(raw).chunks_exact(count));
        dispatch!(level, simd => {
            for ((gradient, raw), &start) in pixels.zip(out.rows) {
                let values = &mut panels_mut(&mut out.values[start as usize..])[..count];
                for panel in 0..count {
                    self.panel(simd, panel).of(&gradient[panel], &raw[panel]).store_slice(&mut values[panel]);
                }
            }
        });
    }
}

impl<S: Simd> DeactivationPanel<S> {
    #[inline(always)]
    pub fn of(&self, gradient: &[f32; PANEL], raw: &[f32; PANEL]) -> f32x16<S> {
        fetch_ahead(gradient);
        fetch_ahead(raw);
        let Self(simd, [scale, shift, factor, offset], floor) = *self;
        let (raw, zero) = (f32x16::from_slice(simd, raw), f32x16::splat(simd, 0.0));
        let own = raw
            .mul_add(scale, shift)
            .simd_gt(floor)
            .select(f32x16::from_slice(simd, gradient), zero);
        own.mul_add(scale, raw.mul_add(factor, offset))
    }
}

/// For a loop that goes through a map. The processor's own fetching stops at the end of each page.
#[inline(always)]
pub fn fetch_ahead(panel: &[f32; PANEL]) {
    prefetch(panel.as_ptr().wrapping_add(2048));
}

/// A batch's maps do not fit the cache, so what is needed next is fetched early.
#[inline(always)]
pub fn prefetch(_place: *const f32) {
    // SAFETY: every x86-64 has the instruction, and it takes any address.
    #[cfg(target_arch = "x86_64")]
    unsafe {
        use std::arch::x86_64::{_MM_HINT_T0, _mm_prefetch};
        _mm_prefetch::<_MM_HINT_T0>(_place.cast());
    }
}
