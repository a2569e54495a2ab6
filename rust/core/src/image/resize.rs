//! Bilinear resampling in OpenCV's exact fixed-point arithmetic, one region at a time.

use fearless_simd::prelude::*;

use super::{Image, Size, View};

/// Output rows are written in whole chunks of this many pixels.
pub const ROW_CHUNK: usize = 64;

/// An image at another scale. It has no edge: past the source, border pixels repeat.
#[derive(Debug, Clone, Copy)]
pub struct Scaled<'a> {
    pub source: View<'a>,
    /// Source pixels per scaled pixel, across and down.
    pub ratio: [f64; 2],
}

/// A source sample, and the share of the next one in 256ths.
#[inline(always)]
fn tap(position: i64, ratio: f64, length: usize) -> (usize, u16) {
    let centre = ratio * (position as f64 + 0.5) - 0.5;
    let before = centre.floor();
    if before < 0.0 {
        (0, 0)
    } else if before >= (length - 1) as f64 {
        (length - 1, 0)
    } else {
        (before as usize, (256.0 * (centre - before)).round_ties_even() as u16)
    }
}

/// Buffers that are reused from region to region.
#[derive(Default)]
pub struct Resizer {
    columns: Vec<usize>,
    weights: Vec<i16>,
    shuffles: Vec<u8>,
    blended: Vec<i16>,
}

impl Resizer {
    /// Writes the region at `corner` into `out`, whose `stride` is a multiple of [`ROW_CHUNK`].
    ///
    /// Nothing is rounded between the two passes, so they commute. Rows are blended first, because
    /// that pass reads consecutive pixels.
    #[inline(always)]
    pub fn fill<S: Simd>(
        &mut self,
        simd: S,
        scaled: Scaled<'_>,
        corner: [i64; 2],
        size: Size,
        out: &mut [u8],
        stride: usize,
    ) {
        let source = scaled.source;
        let first = tap(corner[0], scaled.ratio[0], source.size().width).0;
        let near = self.plan_columns(scaled, corner[0], size.width, first, S::i32s::LEN);
        let span = (self.columns[size.width - 1] + 2).min(source.size().width - first);
        self.blended.resize(span + 4 * ROW_CHUNK, 0);

        for (y, out) in (corner[1]..).zip(out.chunks_mut(stride).take(size.height)) {
            let (row, share) = tap(y, scaled.ratio[1], source.size().height);
            let start = row * source.size().width + first;
            let upper = &source.pixels()[start..];
            let lower = if share == 0 { upper } else { &upper[source.size().width..] };
            // Running on into the next row saves a scalar tail.
            let length = span.next_multiple_of(2 * ROW_CHUNK).min(lower.len());
            for ((blended, &upper), &lower) in
                self.blended[..length].iter_mut().zip(upper).zip(lower)
            {
                // Centred on zero, because the multiply-add of the second pass is signed.
                let sum = u16::from(upper) * (256 - share) + u16::from(lower) * share;
                *blended = (sum ^ 0x8000) as i16;
            }
            if near {
                self.shuffle_columns(simd, size.width, out);
            } else {
                self.pick_columns(&mut out[..size.width]);
            }
        }
    }

    /// Returns whether the taps of every `lanes` outputs lie within two vectors.
    #[inline(always)]
    fn plan_columns(
        &mut self,
        scaled: Scaled<'_>,
        left: i64,
        width: usize,
        first: usize,
        lanes: usize,
    ) -> bool {
        let padded = width.next_multiple_of(ROW_CHUNK);
        self.columns.resize(padded, 0);
        self.weights.resize(2 * padded, 0);
        self.shuffles.resize(4 * padded, 0);
        let mut near = true;
        for x in 0..padded {
            let position = left + x.min(width - 1) as i64;
            let (column, share) = tap(position, scaled.ratio[0], scaled.source.size().width);
            self.columns[x] = column - first;
            self.weights[2 * x..][..2].copy_from_slice(&[256 - share as i16, share as i16]);
            let byte = 2 * (self.columns[x] - self.columns[x - x % lanes]);
            near &= byte + 4 <= 8 * lanes;
            self.shuffles[4 * x..][..4]
                .copy_from_slice(&[0, 1, 2, 3].map(|next| (byte + next) as u8));
        }
        near
    }

    #[inline(always)]
    fn shuffle_columns<S: Simd>(&self, simd: S, width: usize, out: &mut [u8]) {
        let lanes = S::i32s::LEN;
        for x in (0..width).step_by(4 * lanes) {
            let mut quarters = [S::u32s::splat(simd, 0); 4];
            for (quarter, pixels) in quarters.iter_mut().enumerate() {
                let x = x + quarter * lanes;
                let (low, high) = self.blended[self.columns[x]..][..4 * lanes].split_at(2 * lanes);
                let shuffle = S::u8s::from_slice(simd, &self.shuffles[4 * x..][..4 * lanes]);
                let pairs = S::i16s::from_slice(simd, low)
                    .concat_swizzle_dyn(S::i16s::from_slice(simd, high), shuffle);
                let weights = S::i16s::from_slice(simd, &self.weights[2 * x..][..2 * lanes]);
                *pixels =
                    ((pairs.pairwise_dot_product(weights) + UNCENTRE_AND_ROUND) >> 16).bitcast();
            }
            let [a, b, c, d] = quarters;
            a.relaxed_narrow(b)
                .relaxed_narrow(c.relaxed_narrow(d))
                .store_slice(&mut out[x..][..4 * lanes]);
        }
    }

    #[inline(always)]
    fn pick_columns(&self, out: &mut [u8]) {
        for ((pixel, &column), weights) in
            out.iter_mut().zip(&self.columns).zip(self.weights.chunks_exact(2))
        {
            let pair = &self.blended[column..][..2];
            let sum = i32::from(pair[0]) * i32::from(weights[0])
                + i32::from(pair[1]) * i32::from(weights[1]);
            *pixel = ((sum + UNCENTRE_AND_ROUND) >> 16) as u8;
        }
    }
}

const UNCENTRE_AND_ROUND: i32 = 0x8000 * 256 + 0x8000;

/// The means of 2x2 blocks. An odd last row or column is paired with itself.
#[inline(always)]
pub fn halve(image: View<'_>) -> Image {
    let Size { width, height } = image.size();
    let size = Size::new(width.div_ceil(2), height.div_ceil(2));
    let mut pixels = vec![0; size.area()];
    for (y, out) in pixels.chunks_exact_mut(size.width).enumerate() {
        let (upper, lower) = (image.row(2 * y), image.row((2 * y + 1).min(height - 1)));
        out[size.width - 1] =
            (u16::from(upper[width - 1]) + u16::from(lower[width - 1])).div_ceil(2) as u8;
        for ((pixel, &upper), &lower) in
            out.iter_mut().zip(upper.as_chunks().0).zip(lower.as_chunks().0)
        {
            let (upper, lower) = (u16::from_le_bytes(upper), u16::from_le_bytes(lower));
            *pixel = (((upper & 255) + (upper >> 8) + (lower & 255) + (lower >> 8) + 2) >> 2) as u8;
        }
    }
    Image::new(pixels, size).expect("the size was made to fit")
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::simd::{SimdLevel, dispatch};

    fn naive(scaled: Scaled<'_>, x: i64, y: i64) -> u8 {
        let Size { width, height } = scaled.source.size();
        let (left, right_share) = tap(x, scaled.ratio[0], width);
        let (top, lower_share) = tap(y, scaled.ratio[1], height);
        let across = |y: usize| {
            let row = scaled.source.row(y.min(height - 1));
            u32::from(row[left]) * u32::from(256 - right_share)
                + u32::from(row[(left + 1).min(width - 1)]) * u32::from(right_share)
        };
        let sum =
            across(top) * u32::from(256 - lower_share) + across(top + 1) * u32::from(lower_share);
        ((sum + 32768) >> 16) as u8
    }

    proptest! {
        #[test]
        fn every_level_equals_the_naive_loop(
            pixels in prop::collection::vec(any::<u8>(), 400 * 9),
            (width, height) in (1..400usize, 1..9usize),
            ratio in 0.3..7.0,
            left in -9..20i64,
            out_width in 1..150usize,
        ) {
            let source = View::new(&pixels[..width * height], Size::new(width, height)).unwrap();
            let scaled = Scaled { source, ratio: [ratio, ratio * 0.9] };
            for level in SimdLevel::available() {
                let mut out = vec![0; 192 * 6];
                let size = Size::new(out_width, 6);
                dispatch!(level, simd => Resizer::default().fill(simd, scaled, [left, -1], size, &mut out, 192));
                for (x, y) in (0..6).flat_map(|y| (0..out_width).map(move |x| (x, y))) {
                    prop_assert_eq!(out[y * 192 + x], naive(scaled, left + x as i64, y as i64 - 1));
                }
            }
        }
    }

    #[test]
    fn halving_pairs_an_odd_edge_with_itself() {
        let image = View::new(&[0, 10, 20, 30, 40, 51, 60, 70, 80], Size::new(3, 3)).unwrap();
        assert_eq!(halve(image).view().pixels(), [20, 36, 65, 80]);
    }
}
