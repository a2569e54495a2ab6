//! What a map's codes stand for, and reading them.

use std::ops::Range;

use bytemuck::cast_slice;

use super::storage::{Storage, with_storage};
use super::{Graph, INPUT_CHANNELS, Layout};
use crate::simd::{SimdLevel, dispatch};

/// A network reads red, green and blue as `(value - INPUT_CENTRE) / INPUT_SPREAD`. What lies outside
/// the picture is zero, which is a middle grey.
pub const INPUT_CENTRE: f32 = 114.0;
pub const INPUT_SPREAD: f32 = 64.0;
/// What stands for 1 in a map of 16 bits. Channels are scaled to a standard deviation near 1, so it
/// holds over a hundred deviations.
pub const ONE: i16 = 256;
/// The picture's bytes 0 and 255 in such a map.
pub const BLACK: i16 = (-INPUT_CENTRE * ONE as f32 / INPUT_SPREAD) as i16;
pub const WHITE: i16 = ((255.0 - INPUT_CENTRE) * ONE as f32 / INPUT_SPREAD) as i16;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Precision {
    /// Weights and maps have 8 bits, but for the maps that no layer reads.
    Bits8,
    Bits16,
}

impl Precision {
    /// Whether the map has 16 bits.
    pub fn is_wide(self, graph: &Graph, map: usize) -> bool {
        self == Self::Bits16 || graph.maps()[map].last_reader.is_none()
    }
}

/// A code stands for `(code - zero) * unit`, with a unit for each channel.
#[derive(Debug, Clone)]
pub struct Coding {
    pub units: Vec<f32>,
    pub zero: i32,
    pub limits: [i16; 2],
    pub is_wide: bool,
}

impl Coding {
    pub fn wide(channels: usize, has_relu: bool) -> Self {
        let (units, least) =
            (vec![f32::from(ONE).recip(); channels], if has_relu { 0 } else { i16::MIN });
        Self { units, zero: 0, limits: [least, i16::MAX], is_wide: true }
    }

    pub fn narrow(units: Vec<f32>, has_relu: bool) -> Self {
        Self { units, zero: if has_relu { 0 } else { 128 }, limits: [0, 255], is_wide: false }
    }

    /// In 8 bits, the codes are the picture's own bytes.
    pub fn of_picture(precision: Precision) -> Self {
        match precision {
            Precision::Bits16 => Self::wide(INPUT_CHANNELS, false),
            Precision::Bits8 => Self {
                zero: INPUT_CENTRE as i32,
                ..Self::narrow(vec![INPUT_SPREAD.recip(); INPUT_CHANNELS], false)
            },
        }
    }
}

#[derive(Clone, Copy)]
pub struct MapView<'a> {
    pub layout: Layout,
    pub coding: &'a Coding,
    pub(super) memory: &'a [u8],
    pub(super) in_bytes: bool,
    pub(super) level: SimdLevel,
}

impl MapView<'_> {
    #[inline(always)]
    pub fn value(&self, x: usize, y: usize, channel: usize) -> f32 {
        let at = self.layout.at(x, y) + channel;
        let code = with_storage!(self.in_bytes, T => cast_slice::<_, T>(self.memory)[at].code());
        (code - self.coding.zero) as f32 * self.coding.units[channel]
    }

    /// A pixel's channels, in a map of 16 bits.
    #[inline(always)]
    pub fn wide_codes(&self, x: usize, y: usize) -> &[i16] {
        assert!(self.coding.is_wide, "the map has 8 bits");
        &cast_slice(self.memory)[self.layout.at(x, y)..][..self.layout.channels]
    }

    /// Fills `out` with the pixel's first channels.
    #[inline(always)]
    pub fn read(&self, x: usize, y: usize, out: &mut [f32]) {
        let Coding { units, zero, .. } = self.coding;
        with_storage!(self.in_bytes, T => {
            let values = &cast_slice::<_, T>(self.memory)[self.layout.at(x, y)..];
            for ((out, value), unit) in out.iter_mut().zip(values).zip(units) {
                *out = (value.code() - zero) as f32 * unit;
            }
        });
    }

    /// Fills `out` with the first channels of every pixel, row by row.
    pub fn read_all(&self, out: &mut [f32]) {
        let size = self.layout.size;
        let channels = out.len() / size.area();
        dispatch!(self.level, _simd => {
            for (y, row) in out.chunks_exact_mut(size.width * channels).enumerate() {
                for (x, pixel) in row.chunks_exact_mut(channels).enumerate() {
                    self.read(x, y, pixel);
                }
            }
        });
    }

    /// Adds each channel's sum over these columns and rows, in its units. Whole numbers make the order
    /// of adding no matter.
    pub fn add_sums(&self, [columns, rows]: [Range<usize>; 2], totals: &mut [i64]) {
        let (mut sums, zeros) = (vec![0; totals.len()], self.coding.zero * columns.len() as i32);
        with_storage!(self.in_bytes, T => dispatch!(self.level, _simd => {
            let values = cast_slice::<_, T>(self.memory);
            for row in rows {
                for column in columns.clone() {
                    for (sum, value) in sums.iter_mut().zip(&values[self.layout.at(column, row)..]) {
                        *sum += value.code();
                    }
                }
                for (total, sum) in totals.iter_mut().zip(&mut sums) {
                    *total += i64::from(std::mem::take(sum) - zeros);
                }
            }
        }));
    }
}
