//! From a layer's sums to the codes of its map.

use fearless_simd::prelude::*;
use fearless_simd::{f32x16, i32x16};

use super::PANEL;
use super::kernel::{Kernel, Lanes};
use super::product::Left;
use super::storage::Storage;
use crate::aligned::Aligned;

/// Added to a float, this rounds it to a whole number, which then stands in the lowest bits.
pub const ROUNDER: f32 = (3 << 22) as f32;

/// A code is `sum * scale + bias`, plus the added map's code times its share. The biases hold the
/// [`ROUNDER`]. Nothing is fused, since not every instruction set could do the same.
#[derive(Debug, Clone)]
pub struct Scaling {
    pub scales: Aligned<f32>,
    pub biases: Aligned<f32>,
    pub shares: Aligned<f32>,
    pub limits: [i16; 2],
}

/// It reads the added map as `K` stores it, and writes as `Writer` does.
pub struct Finisher<'a, K: Kernel, Writer: Kernel> {
    writer: Writer,
    factors: [&'a [f32]; 3],
    limits: [i16; 2],
    out: (&'a mut [Writer::Value], &'a [u32]),
    added: Option<(&'a [K::Value], &'a [u32])>,
}

#[derive(Clone, Copy)]
pub struct Panel<S: Simd> {
    channel: usize,
    scale: f32x16<S>,
    bias: f32x16<S>,
}

impl<'a, K: Kernel, Writer: Kernel<Simd = K::Simd>> Finisher<'a, K, Writer> {
    /// Each map comes with the offset of each pixel.
    #[inline(always)]
    pub fn new(
        writer: Writer,
        Scaling { scales, biases, shares, limits }: &'a Scaling,
        out: (&'a mut [Writer::Value], &'a [u32]),
        added: Option<(&'a [K::Value], &'a [u32])>,
    ) -> Self {
        let width = scales.len();
        assert!(biases.len() == width && shares.len() == width);
        Left { values: out.0, rows: out.1, columns: &[] }.check(width);
        if let Some((values, rows)) = added {
            assert!(rows.len() == out.1.len());
            Left { values, rows, columns: &[] }.check(width);
        }
        Self { writer, factors: [scales, biases, shares], limits: *limits, out, added }
    }

    /// # Safety
    /// The scaling has a whole panel from this channel on.
    #[inline(always)]
    pub unsafe fn panel(&self, channel: usize) -> Panel<K::Simd> {
        // SAFETY: by the caller's promise.
        unsafe {
            Panel { channel, scale: self.factors(0, channel), bias: self.factors(1, channel) }
        }
    }

    /// # Safety
    /// `panel` is from this finisher, and `pixel` is one of its pixels.
    #[inline(always)]
    pub unsafe fn put(&mut self, panel: Panel<K::Simd>, pixel: usize, sums: Lanes<K>) {
        let Panel { channel, scale, bias } = panel;
        let mut value = sums.to_float::<f32x16<_>>() * scale + bias;
        // SAFETY: `new` checked every pixel with the whole width.
        unsafe {
            if let Some((others, pixels)) = self.added {
                let first = *pixels.get_unchecked(pixel) as usize + channel;
                let mut codes = [0; PANEL];
                for (code, other) in
                    codes.iter_mut().zip(others.get_unchecked(first..first + PANEL))
                {
                    *code = other.code();
                }
                let other: f32x16<_> = i32x16::from_slice(self.writer.simd(), &codes).to_float();
                value += other * self.factors(2, channel);
            }
            let first = *self.out.1.get_unchecked(pixel) as usize + channel;
            let out = self.out.0.get_unchecked_mut(first..first + PANEL);
            let codes = value.bitcast::<Lanes<K>>() - ROUNDER.to_bits() as i32;
            self.writer.store(codes, self.limits, out.try_into().unwrap_unchecked());
        }
    }

    #[inline(always)]
    unsafe fn factors(&self, which: usize, channel: usize) -> f32x16<K::Simd> {
        // SAFETY: both callers have a whole panel.
        let factors = unsafe { self.factors[which].get_unchecked(channel..channel + PANEL) };
        f32x16::from_slice(self.writer.simd(), factors)
    }
}
