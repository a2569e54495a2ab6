//! Rounding floats to the words or bytes that the products of training take.

use bytemuck::{cast_slice, cast_slice_mut};
use fearless_simd::prelude::*;
use fearless_simd::{f32x16, i32x16};

use super::operators::{Activation, Deactivation, fetch_ahead, panels, panels_mut, vectors};
use crate::aligned::Aligned;
use crate::nn::depthwise::stack_group;
use crate::nn::job::Job;
use crate::nn::kernel::{Kernel, Lanes};
use crate::nn::storage::Storage;
use crate::nn::{CHANNEL_GROUP, PANEL, ROUNDER};

const TINY: f32 = 1e-20;

/// What the largest of a column of a right side becomes. With those of a left side, sums of 32 bits
/// hold 256 products in any case, and thousands of usual ones.
fn largest_right<K: Kernel>() -> f32 {
    if K::Value::DEPTH == 2 { 2047.0 } else { 127.0 }
}

fn largest_left<K: Kernel>(is_signed: bool) -> f32 {
    if K::Value::DEPTH == 2 { 4095.0 } else { (255 - zero::<K>(is_signed)) as f32 }
}

/// The code that stands for 0 on a left side.
fn zero<K: Kernel>(is_signed: bool) -> i32 {
    if K::Value::DEPTH == 4 && is_signed { 128 } else { 0 }
}

/// The left side of a product, with a unit for each pixel.
#[derive(Default)]
pub struct Pixels {
    pub memory: Aligned<u8>,
    pub units: Vec<f32>,
}

impl Pixels {
    fn resize<K: Kernel>(
        &mut self,
        count: usize,
        channels: usize,
    ) -> (&mut [K::Value], &mut [f32]) {
        // Room for words, to which a training turns at its end.
        self.memory.grow_to(2 * count * channels);
        self.units.resize(count, 0.0);
        (cast_slice_mut(&mut self.memory), &mut self.units)
    }
}

/// The right side of a product, with a unit for each column.
#[derive(Default)]
pub struct Matrix {
    pub packed: Aligned<i32>,
    pub starts: Vec<i32>,
    pub units: Vec<f32>,
}

impl Matrix {
    /// Takes away what the left side's zero adds to each column.
    #[inline(always)]
    fn set_starts<K: Kernel>(&mut self, kernel: K, groups: usize, left_is_signed: bool) {
        let (simd, stored_zero) = (kernel.simd(), zero::<K>(left_is_signed) - K::Value::OFFSET);
        self.starts.clear();
        self.starts.resize(self.units.len(), 0);
        if stored_zero != 0 {
            let (ones, packed) =
                (i32x16::splat(simd, 0x0101_0101), self.packed.as_chunks::<PANEL>().0);
            for (start, lanes) in self.starts.chunks_exact_mut(PANEL).zip(packed.chunks(groups)) {
                let mut total = i32x16::splat(simd, 0);
                for lanes in lanes {
                    total +=
                        kernel.dot(i32x16::splat(simd, 0), ones, i32x16::from_slice(simd, lanes));
                }
                (total * -stored_zero).store_slice(start);
            }
        }
    }
}

/// Values within the range of a right side, rounded, in their place in each lane.
#[inline(always)]
fn in_lanes<K: Kernel>(values: f32x16<K::Simd>, place: usize) -> Lanes<K> {
    let bits = 32 / K::Value::DEPTH as u32;
    ((values + ROUNDER).bitcast::<Lanes<K>>() & ((1 << bits) - 1)) << (place as u32 * bits)
}

/// Rounds a pixel's values, of which `most` holds the largest magnitude, and gives their unit.
#[inline(always)]
fn round_pixel<K: Kernel>(
    kernel: K,
    (values, most): (&[[f32; PANEL]], f32x16<K::Simd>),
    is_signed: bool,
    out: &mut [K::Value],
) -> f32 {
    let (simd, largest, most) =
        (kernel.simd(), largest_left::<K>(is_signed), most.reduce_max().max(TINY));
    let (factor, offset) = (largest / most, ROUNDER + zero::<K>(is_signed) as f32);
    for (values, out) in values.iter().zip(out.as_chunks_mut().0) {
        let codes: Lanes<K> = f32x16::from_slice(simd, values).mul_add(factor, offset).bitcast();
        kernel.store(codes - ROUNDER.to_bits() as i32, [i16::MIN, i16::MAX], out);
    }
    most * largest.recip()
}

pub struct RoundWeights<'a> {
    pub weights: &'a [f32],
    pub width: usize,
    pub left_is_signed: bool,
    pub out: &'a mut Matrix,
}

impl Job for RoundWeights<'_> {
    #[inline(always)]
    fn run<K: Kernel>(self, kernel: K) {
        let Self { weights, width, left_is_signed, out } = self;
        let (simd, depth, count) = (kernel.simd(), K::Value::DEPTH, width / PANEL);
        let groups = weights.len() / width / depth;
        out.packed.grow_to(groups * width);
        out.units.resize(width, 0.0);
        let packed = out.packed.as_chunks_mut::<PANEL>().0.chunks_exact_mut(groups);
        for (panel, (unit, packed)) in panels_mut(&mut out.units).iter_mut().zip(packed).enumerate()
        {
            let mut most = f32x16::splat(simd, TINY);
            for row in panels(weights).chunks_exact(count) {
                most = most.max(f32x16::from_slice(simd, &row[panel]).abs());
            }
            let factor = f32x16::splat(simd, largest_right::<K>()) / most;
            for (packed, rows) in packed.iter_mut().zip(panels(weights).chunks_exact(depth * count))
            {
                let mut lanes = i32x16::splat(simd, 0);
                for row in 0..depth {
                    lanes |= in_lanes::<K>(
                        f32x16::from_slice(simd, &rows[row * count + panel]) * factor,
                        row,
                    );
                }
                lanes.store_slice(packed);
            }
            (most * largest_right::<K>().recip()).store_slice(unit);
        }
        out.set_starts(kernel, groups, left_is_signed);
    }
}

/// Activates a map, and rounds it.
pub struct RoundInput<'a> {
    pub raw: &'a [f32],
    pub activation: &'a Activation,
    pub scratch: &'a mut Aligned<f32>,
    pub out: &'a mut Pixels,
}

impl Job for RoundInput<'_> {
    #[inline(always)]
    fn run<K: Kernel>(self, kernel: K) {
        let Self { raw, activation, scratch, out } = self;
        let (simd, channels, floor) = (kernel.simd(), activation.scales.len(), activation.floor());
        let count = channels / PANEL;
        let [scales, shifts] =
            [&activation.scales, &activation.shifts].map(|each| &panels(each)[..count]);
        scratch.grow_to(channels);
        let pixel = &mut panels_mut(scratch)[..count];
        let (values, units) = out.resize::<K>(raw.len() / channels, channels);
        let outs = values.chunks_exact_mut(channels).zip(units);
        for (raw, (out, unit)) in panels(raw).chunks_exact(count).zip(outs) {
            let mut most = f32x16::splat(simd, 0.0);
            for (panel, pixel) in pixel.iter_mut().enumerate() {
                fetch_ahead(&raw[panel]);
                let [raw, scale, shift] = vectors(simd, [raw, scales, shifts], panel);
                let value = raw.mul_add(scale, shift).max(floor);
                most = most.max(value.abs());
                value.store_slice(pixel);
            }
            *unit = round_pixel(kernel, (pixel, most), !activation.has_relu, out);
        }
    }
}

/// Rounds the gradient at some pixels of a raw output for both of its products.
pub struct RoundGradient<'a> {
    pub gradient: &'a [f32],
    pub raw: &'a [f32],
    pub deactivation: &'a Deactivation,
    /// Of the raw gradient in each channel.
    pub bounds: &'a [f32],
    /// Those of the same pixels of the input. `by_channel` is multiplied by them.
    pub input_units: &'a [f32],
    pub input_is_signed: bool,
    pub scratch: &'a mut Aligned<f32>,
    pub by_pixel: &'a mut Pixels,
    pub by_channel: &'a mut Matrix,
}

impl Job for RoundGradient<'_> {
    #[inline(always)]
    fn run<K: Kernel>(self, kernel: K) {
        let Self { gradient, raw, deactivation, bounds, input_units, by_channel, .. } = self;
        let (simd, depth, largest) = (kernel.simd(), K::Value::DEPTH, largest_right::<K>());
        let (channels, count, pixels) = (bounds.len(), bounds.len() / PANEL, input_units.len());
        let (groups, greatest_unit) =
            (pixels.div_ceil(depth), input_units.iter().fold(0.0, |a, b| b.max(a)));
        self.scratch.grow_to((depth + 1) * channels);
        let (factors, rows) = panels_mut(self.scratch).split_at_mut(count);
        by_channel.units.clear();
        for (factor, bound) in factors.as_flattened_mut().iter_mut().zip(bounds) {
            *factor = largest / bound.max(TINY);
            by_channel.units.push(greatest_unit / *factor);
        }
        by_channel.packed.grow_to(groups * channels);
        let packed = by_channel.packed.as_chunks_mut::<PANEL>().0;
        let (values, units) = self.by_pixel.resize::<K>(pixels, channels);
        for group in 0..groups {
            let (mut sources, mut shares, mut dithers) = ([[&[][..]; 2]; 4], [0.0; 4], [0.0; 4]);
            for place in 0..depth {
                // The last pixel fills up the last group, and counts for nothing there.
                let pixel = group * depth + place;
                let first = pixel.min(pixels - 1) * count;
                sources[place] =
                    [&panels(gradient)[first..][..count], &panels(raw)[first..][..count]];
                if let Some(unit) = input_units.get(pixel) {
                    (shares[place], dithers[place]) = (unit / greatest_unit, dither(pixel));
                }
            }
            let mut most = [f32x16::splat(simd, 0.0); 4];
            for panel in 0..count {
                let (own, mut lanes) = (deactivation.panel(simd, panel), i32x16::splat(simd, 0));
                let factor = f32x16::from_slice(simd, &factors[panel]);
                for place in 0..depth {
                    let value = own.of(&sources[place][0][panel], &sources[place][1][panel]);
                    most[place] = most[place].max(value.abs());
                    value.store_slice(&mut rows[place * count + panel]);
                    let scaled = (value * factor).mul_add(shares[place], dithers[place]);
                    lanes |= in_lanes::<K>(scaled.max(-largest).min(largest), place);
                }
                lanes.store_slice(&mut packed[panel * groups + group]);
            }
            for (place, pixel) in (group * depth..pixels).take(depth).enumerate() {
                let row = (&rows[place * count..][..count], most[place]);
                units[pixel] = round_pixel(kernel, row, true, &mut values[pixel * channels..]);
            }
        }
        by_channel.set_starts(kernel, groups, self.input_is_signed);
    }
}

/// Spread evenly from -0.5 to 0.5, by the golden ratio. Without it, the many small gradients that
/// point the same way would all be rounded to zero.
#[inline(always)]
fn dither(pixel: usize) -> f32 {
    (pixel as i32 + 1).wrapping_mul(0x61c8_8647) as f32 / (1u64 << 32) as f32
}

/// Lets neighbouring pixels share a lane, in rows of `row_length` lanes.
pub struct StackPixels<'a> {
    pub memory: &'a [u8],
    pub channels: usize,
    pub row_length: usize,
    pub out: &'a mut Aligned<i32>,
}

impl Job for StackPixels<'_> {
    #[inline(always)]
    fn run<K: Kernel>(self, kernel: K) {
        let Self { memory, channels, row_length, out } = self;
        let groups = cast_slice::<_, K::Value>(memory).chunks(K::Value::DEPTH * channels);
        out.grow_to(groups.len() * row_length);
        for (pixels, out) in groups.zip(out.chunks_exact_mut(row_length)) {
            let mut rows = [&[][..]; 4];
            for (place, row) in rows.iter_mut().enumerate() {
                let first = (place * channels).min(pixels.len() - channels);
                *row = pixels[first..][..channels].as_chunks::<CHANNEL_GROUP>().0;
            }
            let outs = out[..channels].as_chunks_mut::<PANEL>().0.as_chunks_mut().0;
            for (at, [first, second]) in outs.iter_mut().enumerate() {
                let group = [&rows[0][at][..], &rows[1][at], &rows[2][at], &rows[3][at]];
                stack_group(kernel.simd(), group, [first, second]);
            }
        }
    }
}
