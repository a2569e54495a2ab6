//! Bilinear resampling in OpenCV's exact fixed-point arithmetic, one region at a time.

use fearless_simd::prelude::*;
use fearless_simd::{i16x32, u8x64, u16x8, u32x16};

use super::{GreyView, Image, Size};
use crate::aligned::Aligned;

/// An output row may be written up to the next multiple of this many pixels.
pub const ROW_CHUNK: usize = 64;

/// An image at another scale. It has no edge: past the source, border pixels repeat.
#[derive(Debug, Clone, Copy)]
pub struct Scaled<'a> {
    pub source: GreyView<'a>,
    /// Source pixels per scaled pixel, across and down.
    pub ratio: [f64; 2],
}

/// Outputs that are made together, and how many of them share one 16-byte block of blended pixels.
const CHUNK: usize = 16;
const PER_BLOCK: usize = 4;

/// For each output line, a source line and the share of the next one in 256ths.
#[derive(Default)]
struct Taps {
    lines: Vec<u32>,
    shares: Vec<u32>,
}

impl Taps {
    /// Past `count`, the last tap is repeated to the end of a chunk.
    #[inline(always)]
    fn plan(&mut self, first: f64, count: usize, ratio: f64, length: usize) {
        // Adding 2^52 rounds to the nearest even number and leaves it in the lowest bits.
        let rounded = |value: f64| (value + (1u64 << 52) as f64).to_bits() as u32;
        let (last_output, last_line) = (count as i32 - 1, (length - 1) as f64);
        self.lines.resize(count.next_multiple_of(CHUNK), 0);
        self.shares.resize(self.lines.len(), 0);
        for (index, (line, share)) in self.lines.iter_mut().zip(&mut self.shares).enumerate() {
            let position = first + f64::from((index as i32).min(last_output));
            let centre = (ratio * (position + 0.5) - 0.5).max(0.0).min(last_line);
            (*line, *share) = (rounded(centre.floor()), rounded(256.0 * (centre - centre.floor())));
        }
    }
}

/// Where a chunk's outputs find their pairs of blended pixels, and how they weigh them.
#[derive(Clone, Copy)]
#[repr(C, align(64))]
struct ChunkPlan {
    shuffle: [u32; CHUNK],
    weights: [u32; CHUNK],
    columns: [u32; CHUNK],
}

/// Buffers that are reused from region to region.
#[derive(Default)]
pub struct Resizer {
    across: Taps,
    down: Taps,
    chunks: Vec<ChunkPlan>,
    blended: Aligned<u16>,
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
        corner: [f64; 2],
        size: Size,
        out: &mut [u8],
        stride: usize,
    ) {
        let Size { width, height } = scaled.source.size();
        self.across.plan(corner[0], size.width, scaled.ratio[0], width);
        self.down.plan(corner[1], size.height, scaled.ratio[1], height);
        let first = self.across.lines[0] as usize;
        let span = (self.across.lines[size.width - 1] as usize + 2).min(width) - first;
        let are_near = self.plan_chunks();
        // Several rows are blended before any is read back, so that reads do not wait for writes.
        let length = (span + CHUNK).next_multiple_of(ROW_CHUNK);
        let together = (4096 / length).clamp(1, 8);
        self.blended.grow_to(together * length);
        let (blended, pixels) = (&mut self.blended[..together * length], scaled.source.pixels());

        for top in (0..size.height).step_by(together) {
            let rows = top..(top + together).min(size.height);
            for (y, blended) in rows.clone().zip(blended.chunks_exact_mut(length)) {
                let share = self.down.shares[y] as u16;
                let upper = &pixels[self.down.lines[y] as usize * width + first..];
                blend_rows(
                    simd,
                    upper,
                    if share == 0 { upper } else { &upper[width..] },
                    share,
                    span,
                    blended,
                );
            }
            for (y, blended) in rows.zip(blended.chunks_exact(length)) {
                let out = out[y * stride..][..CHUNK * self.chunks.len()].as_chunks_mut::<CHUNK>().0;
                for (plan, out) in self.chunks.iter().zip(out) {
                    let pairs = if are_near {
                        shuffle_pairs(simd, blended, plan)
                    } else {
                        pick_pairs(simd, blended, plan)
                    };
                    let sums = pairs.pairwise_dot_product(
                        u32x16::from_slice(simd, &plan.weights).bitcast::<i16x32<S>>(),
                    );
                    let (low, high) =
                        ((sums + UNCENTRE_AND_ROUND) >> 16).bitcast::<u32x16<S>>().split();
                    let (low, high) = low.relaxed_narrow(high).split();
                    low.relaxed_narrow(high).store_slice(out);
                }
            }
        }
    }

    /// Returns whether the taps of every four outputs lie within one block.
    #[inline(always)]
    fn plan_chunks(&mut self) -> bool {
        let (first, mut furthest) = (self.across.lines[0], 0);
        self.chunks.clear();
        for (lines, shares) in self
            .across
            .lines
            .as_chunks::<CHUNK>()
            .0
            .iter()
            .zip(self.across.shares.as_chunks::<CHUNK>().0)
        {
            let mut plan =
                ChunkPlan { shuffle: [0; CHUNK], weights: [0; CHUNK], columns: [0; CHUNK] };
            for x in 0..CHUNK {
                let apart = lines[x] - lines[x - x % PER_BLOCK];
                furthest = furthest.max(apart);
                plan.shuffle[x] = (apart & 7) * 0x0202_0202 + 0x0302_0100;
                plan.weights[x] = (256 - shares[x]) | shares[x] << 16;
                plan.columns[x] = lines[x] - first;
            }
            self.chunks.push(plan);
        }
        furthest <= 6
    }
}

/// The sums are centred on zero, because the multiply-add of the second pass is signed.
#[inline(always)]
fn blend_rows<S: Simd>(
    simd: S,
    upper: &[u8],
    lower: &[u8],
    share: u16,
    span: usize,
    out: &mut [u16],
) {
    let lanes = S::u8s::LEN;
    // Running on into the next row saves a scalar tail, except at the image's end.
    let length = span.next_multiple_of(lanes);
    if length > lower.len() {
        for ((out, &upper), &lower) in out[..span].iter_mut().zip(upper).zip(lower) {
            *out = (u16::from(upper) * (256 - share) + u16::from(lower) * share) ^ 0x8000;
        }
        return;
    }
    let rows = upper[..length].chunks_exact(lanes).zip(lower[..length].chunks_exact(lanes));
    for ((upper, lower), out) in rows.zip(out[..length].chunks_exact_mut(lanes)) {
        let (upper, lower) =
            (S::u8s::from_slice(simd, upper).widen(), S::u8s::from_slice(simd, lower).widen());
        let (left, right) = out.split_at_mut(lanes / 2);
        ((upper.0 * (256 - share) + lower.0 * share) ^ 0x8000).store_slice(left);
        ((upper.1 * (256 - share) + lower.1 * share) ^ 0x8000).store_slice(right);
    }
}

#[inline(always)]
fn shuffle_pairs<S: Simd>(simd: S, blended: &[u16], plan: &ChunkPlan) -> i16x32<S> {
    let mut blocks = [u16x8::splat(simd, 0); CHUNK / PER_BLOCK];
    for (index, block) in blocks.iter_mut().enumerate() {
        let start = plan.columns[PER_BLOCK * index] as usize;
        *block = u16x8::from_slice(simd, &blended[start..start + 8]);
    }
    let shuffle: u8x64<S> = u32x16::from_slice(simd, &plan.shuffle).bitcast();
    blocks[0]
        .combine(blocks[1])
        .combine(blocks[2].combine(blocks[3]))
        .swizzle_dyn_within_blocks(shuffle)
        .bitcast()
}

#[inline(always)]
fn pick_pairs<S: Simd>(simd: S, blended: &[u16], plan: &ChunkPlan) -> i16x32<S> {
    let mut pairs = [0; CHUNK];
    for (pair, &column) in pairs.iter_mut().zip(&plan.columns) {
        let two = &blended[column as usize..column as usize + 2];
        *pair = u32::from(two[0]) | u32::from(two[1]) << 16;
    }
    u32x16::from_slice(simd, &pairs).bitcast()
}

const UNCENTRE_AND_ROUND: i32 = 0x8000 * 256 + 0x8000;

/// The means of pairs of pixels across, down or both. An odd last row or column is paired with itself.
#[inline(always)]
pub fn halve(image: GreyView<'_>, [across, down]: [bool; 2]) -> Image {
    let (Size { width, height }, half) = (image.size(), image.size().halved());
    let size =
        Size::new(if across { half.width } else { width }, if down { half.height } else { height });
    let mut pixels = vec![0; size.area()];
    let mean = |a: u8, b: u8| ((u16::from(a) + u16::from(b) + 1) >> 1) as u8;
    for (y, out) in pixels.chunks_exact_mut(size.width).enumerate() {
        let rows = if down { [2 * y, (2 * y + 1).min(height - 1)] } else { [y, y] };
        let (upper, lower) = (image.row(rows[0]), image.row(rows[1]));
        if !across {
            for ((pixel, &upper), &lower) in out.iter_mut().zip(upper).zip(lower) {
                *pixel = mean(upper, lower);
            }
            continue;
        }
        out[size.width - 1] = mean(upper[width - 1], lower[width - 1]);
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

    fn tap(position: f64, ratio: f64, length: usize) -> (usize, u16) {
        let centre = ratio * (position + 0.5) - 0.5;
        let before = centre.floor();
        if before < 0.0 {
            (0, 0)
        } else if before >= (length - 1) as f64 {
            (length - 1, 0)
        } else {
            (before as usize, (256.0 * (centre - before)).round_ties_even() as u16)
        }
    }

    fn naive(scaled: Scaled<'_>, x: i64, y: i64) -> u8 {
        let Size { width, height } = scaled.source.size();
        let (left, right_share) = tap(x as f64, scaled.ratio[0], width);
        let (top, lower_share) = tap(y as f64, scaled.ratio[1], height);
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
            let source = GreyView::new(&pixels[..width * height], Size::new(width, height)).unwrap();
            let scaled = Scaled { source, ratio: [ratio, ratio * 0.9] };
            for level in SimdLevel::available() {
                let mut out = vec![0; 192 * 6];
                let size = Size::new(out_width, 6);
                dispatch!(level, simd => Resizer::default().fill(simd, scaled, [left as f64, -1.0], size, &mut out, 192));
                for (x, y) in (0..6).flat_map(|y| (0..out_width).map(move |x| (x, y))) {
                    prop_assert_eq!(out[y * 192 + x], naive(scaled, left + x as i64, y as i64 - 1));
                }
            }
        }
    }

    #[test]
    fn halving_pairs_an_odd_edge_with_itself() {
        let image = GreyView::new(&[0, 10, 20, 30, 40, 51, 60, 70, 80], Size::new(3, 3)).unwrap();
        assert_eq!(halve(image, [true, true]).view().pixels(), [20, 36, 65, 80]);
        assert_eq!(halve(image, [true, false]).view().pixels(), [5, 20, 35, 51, 65, 80]);
        assert_eq!(halve(image, [false, true]).view().pixels(), [15, 25, 36, 60, 70, 80]);
    }
}
