//! From a part of a picture to a network's input.

use fearless_simd::prelude::*;
use fearless_simd::{f32x16, i16x32, i32x16};

use super::{INPUT_CENTRE, INPUT_CHANNELS, INPUT_SPREAD, ONE};
use crate::image::{Cropper, Frame, NEUTRAL, Picture, Size};
use crate::simd::dispatch;

const CHUNK: usize = 16;

/// For red, green and blue: the factors of brightness, of blue and red chroma about neutral, and of 1.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Tone(pub [[f32; 4]; 3]);

impl Tone {
    pub const TRUE: Self =
        Self([[1.0, 0.0, 1.402, 0.0], [1.0, -0.344, -0.714, 0.0], [1.0, 1.772, 0.0, 0.0]]);
}

/// Keeps its buffers from one region to the next.
#[derive(Default)]
pub struct Painter {
    cropper: Cropper,
    planes: [Vec<u8>; 3],
}

impl Painter {
    /// Writes the frame's content, of `size`, from the start of `out`, whose rows lie `row_length` apart.
    pub fn paint(
        &mut self,
        picture: &Picture<'_>,
        frame: Frame,
        tone: Tone,
        size: Size,
        (out, row_length): (&mut [i16], usize),
    ) {
        let Self { cropper, planes } = self;
        // The last chunk of the last row reads past it.
        planes.iter_mut().for_each(|plane| plane.resize(size.area() + CHUNK, NEUTRAL));
        let [luma, chroma @ ..] = planes;
        cropper.crop(&picture.luma, frame, size.width, &mut luma[..size.area()]);
        let (centre, step) = (frame.centre.map(|at| at / 2.0), frame.step.map(|by| by / 2.0));
        for (index, plane) in chroma.iter_mut().enumerate() {
            match &picture.chroma {
                Some(sources) => {
                    let frame = Frame { centre, step, ..frame };
                    cropper.crop(&sources[index], frame, size.width, &mut plane[..size.area()]);
                }
                None => plane.fill(NEUTRAL),
            }
        }
        dispatch!(picture.luma.level(), simd => {
            for y in 0..size.height {
                let rows = [0, 1, 2].map(|plane| &planes[plane][y * size.width..]);
                let out = &mut out[y * row_length..][..INPUT_CHANNELS * size.width];
                convert_row(simd, rows, tone, out);
            }
        });
    }
}

#[inline(always)]
fn convert_row<S: Simd>(simd: S, planes: [&[u8]; 3], tone: Tone, out: &mut [i16]) {
    let gain = f32::from(ONE) / INPUT_SPREAD;
    let centre = (gain * INPUT_CENTRE) as i32;
    for (chunk, out) in out.chunks_mut(INPUT_CHANNELS * CHUNK).enumerate() {
        let mut values = [f32x16::splat(simd, 0.0); 3];
        for (plane, values) in planes.iter().zip(&mut values) {
            let mut whole = [0; CHUNK];
            for (whole, &byte) in whole.iter_mut().zip(&plane[chunk * CHUNK..][..CHUNK]) {
                *whole = i32::from(byte);
            }
            *values = i32x16::from_slice(simd, &whole).to_float();
        }
        let (luma, blue, red) =
            (values[0], values[1] - f32::from(NEUTRAL), values[2] - f32::from(NEUTRAL));
        let mut primaries = [i32x16::splat(simd, 0); 3];
        for (primary, factors) in primaries.iter_mut().zip(tone.0) {
            let value = luma * factors[0] + blue * factors[1] + red * factors[2] + factors[3];
            let value: i32x16<S> = (value.max(0.0).min(255.0) * gain).to_int();
            *primary = (value - centre) & 0xffff;
        }
        let (first, second) = (primaries[0] | (primaries[1] << 16)).interleave(primaries[2]);
        let mut pixels = [0; INPUT_CHANNELS * CHUNK];
        first.bitcast::<i16x32<S>>().store_slice(&mut pixels[..2 * CHUNK]);
        second.bitcast::<i16x32<S>>().store_slice(&mut pixels[2 * CHUNK..]);
        match out.first_chunk_mut() {
            Some(whole) => *whole = pixels,
            None => out.copy_from_slice(&pixels[..out.len()]),
        }
    }
}
