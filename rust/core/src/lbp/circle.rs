//! Comparing each pixel with a circle of neighbours.
//!
//! A neighbour is interpolated with bilinear weights rounded to 14 bits, and its bit is set when
//! the weighted sum of differences from the centre is not negative. All of it is integer
//! arithmetic, so ties are exact. Past the edge, border pixels repeat.

use std::f64::consts::TAU;
use std::ops::Range;

use fearless_simd::prelude::*;

use super::Method;
use crate::image::Size;
use crate::simd::dispatch;
use crate::{Result, Runtime, ensure};

const MAX_POINTS: u32 = 24;
const MAX_RADIUS: f64 = 1024.0;
const WEIGHT_ONE: f64 = (1 << 14) as f64;
/// The most pixels that any instruction set codes at once.
const CHUNK: usize = 32;
/// Pixels per task: few enough for a band to stay in the fastest cache.
const BAND_PIXELS: usize = 1 << 14;

#[derive(Debug, Clone, Copy)]
struct Neighbour {
    /// The upper left of its four pixels, from the centre.
    corner: [isize; 2],
    /// Each holds a left and a right weight, as the paired multiply-add takes them.
    upper: i32,
    lower: i32,
    total: i32,
}

#[derive(Debug, Clone)]
pub struct Operator {
    neighbours: Vec<Neighbour>,
    method: Method,
    margin: usize,
}

impl Operator {
    pub fn new(points: u32, radius: f64, method: Method) -> Result<Self> {
        ensure!(
            (1..=MAX_POINTS).contains(&points),
            "points must be 1 to {MAX_POINTS}, not {points}"
        );
        ensure!(
            radius > 0.0 && radius <= MAX_RADIUS,
            "radius must be above 0 and at most {MAX_RADIUS}, not {radius}"
        );
        let neighbour = |index: u32| {
            let (sin, cos) = (TAU * f64::from(index) / f64::from(points)).sin_cos();
            // Five decimals hide the last bits of sin and cos, which differ between platforms.
            let [x, y] = [cos, -sin].map(|unit| (radius * unit * 1e5).round_ties_even() / 1e5);
            let (right, down) = (x - x.floor(), y - y.floor());
            let pair = |share: f64| {
                [1.0 - right, right]
                    .map(|part| (share * part * WEIGHT_ONE).round_ties_even() as i32)
            };
            let ([a, b], [c, d]) = (pair(1.0 - down), pair(down));
            Neighbour {
                corner: [x.floor() as isize, y.floor() as isize],
                upper: a | b << 16,
                lower: c | d << 16,
                total: a + b + c + d,
            }
        };
        let neighbours = (0..points).map(neighbour).collect();
        Ok(Self { neighbours, method, margin: radius.ceil() as usize + 1 })
    }

    /// One more than the largest code.
    pub fn bins(&self) -> usize {
        self.method.bins(self.neighbours.len() as u32)
    }
}

/// Some rows of an image with a border around them, and room for one row of codes.
#[derive(Default)]
pub(super) struct Band {
    pixels: Vec<i16>,
    stride: usize,
    width: usize,
    codes: Vec<u32>,
}

impl Band {
    /// Only the first `columns` of each row will be coded.
    #[inline(always)]
    pub fn load<Pixel: Copy + Into<i16>>(
        &mut self,
        operator: &Operator,
        image: &[Pixel],
        size: Size,
        rows: Range<usize>,
        columns: usize,
    ) {
        let margin = operator.margin;
        self.width = columns;
        self.codes.resize(columns.next_multiple_of(CHUNK), 0);
        self.stride = size.width.next_multiple_of(CHUNK) + 2 * margin + 1;
        self.pixels.resize(self.stride * (rows.len() + 2 * margin), 0);
        for (y, padded) in (rows.start..).zip(self.pixels.chunks_exact_mut(self.stride)) {
            let y = y.saturating_sub(margin).min(size.height - 1);
            let row = &image[y * size.width..][..size.width];
            padded[..margin].fill(row[0].into());
            for (wide, &pixel) in padded[margin..].iter_mut().zip(row) {
                *wide = pixel.into();
            }
            padded[margin + size.width..][..margin].fill(row[size.width - 1].into());
        }
    }

    /// The codes of the band's row `y`.
    #[inline(always)]
    pub fn codes<S: Simd>(&mut self, simd: S, operator: &Operator, y: usize) -> &[u32] {
        let lanes = S::i16s::LEN;
        let start = (y + operator.margin) * self.stride + operator.margin;
        for (index, out) in self.codes.chunks_exact_mut(lanes).enumerate() {
            let centre = start + index * lanes;
            // The multiply-add takes adjacent pairs, so even and odd columns are coded apart.
            let centres = pairs(simd, &self.pixels, centre);
            let mut patterns = [S::i32s::splat(simd, 0); 2];
            for (bit, neighbour) in operator.neighbours.iter().enumerate() {
                let [dx, dy] = neighbour.corner;
                let corner = centre.wrapping_add_signed(dy * self.stride as isize + dx);
                let upper = pairs(simd, &self.pixels, corner);
                let lower = pairs(simd, &self.pixels, corner + self.stride);
                for (parity, pattern) in patterns.iter_mut().enumerate() {
                    let sum = weigh(simd, upper[parity], neighbour.upper)
                        + weigh(simd, lower[parity], neighbour.lower);
                    let set = sum.simd_ge(weigh(simd, centres[parity], neighbour.total));
                    *pattern = set.select(*pattern | (1 << bit), *pattern);
                }
            }
            let (low, high) = patterns[0].interleave(patterns[1]);
            low.bitcast::<S::u32s>().store_slice(&mut out[..lanes / 2]);
            high.bitcast::<S::u32s>().store_slice(&mut out[lanes / 2..]);
        }
        operator.method.encode(operator.neighbours.len() as u32, &mut self.codes);
        &self.codes[..self.width]
    }
}

#[inline(always)]
fn pairs<S: Simd>(simd: S, pixels: &[i16], start: usize) -> [S::i16s; 2] {
    let span = &pixels[start..start + S::i16s::LEN + 1];
    [S::i16s::from_slice(simd, &span[..S::i16s::LEN]), S::i16s::from_slice(simd, &span[1..])]
}

#[inline(always)]
fn weigh<S: Simd>(simd: S, pixels: S::i16s, weights: i32) -> S::i32s {
    pixels.pairwise_dot_product(S::i32s::splat(simd, weights).bitcast::<S::i16s>())
}

/// The code of every pixel. `narrow` must keep every code below [`Operator::bins`].
pub fn codes<Pixel: Copy + Into<i16> + Sync, Code: Copy + Default + Send>(
    runtime: Runtime<'_>,
    operator: &Operator,
    image: &[Pixel],
    size: Size,
    narrow: impl Fn(u32) -> Code + Sync,
) -> Result<Vec<Code>> {
    ensure!(!image.is_empty() && image.len() == size.area(), "the image is empty");
    let mut codes = vec![Code::default(); image.len()];
    let band_rows = (BAND_PIXELS / size.width).max(4 * operator.margin);
    let bands = codes.chunks_mut(band_rows * size.width).enumerate();
    runtime.map_with(bands, Band::default, |band, (index, out)| {
        let rows = index * band_rows..index * band_rows + out.len() / size.width;
        dispatch!(runtime.simd, simd => {
            band.load(operator, image, size, rows, size.width);
            for (y, out) in out.chunks_exact_mut(size.width).enumerate() {
                for (out, &code) in out.iter_mut().zip(band.codes(simd, operator, y)) {
                    *out = narrow(code);
                }
            }
        });
        Ok(())
    })?;
    Ok(codes)
}
