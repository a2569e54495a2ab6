//! The smoothing that a view's codes are computed on: a triangle filter as wide as the shrinking, with
//! seven bits below the grey level. It is part of what a saved classifier's features mean.
//!
//! Weights are integers with a fixed sum, so a constant added to the image comes out unchanged.

use crate::image::{GreyView, Size};
use crate::{Result, ensure};

/// Output pixels carry this many bits below the grey level.
pub(super) const FRACTION_BITS: u32 = 7;
const WEIGHT_BITS: u32 = 14;
/// Writing columns is the slow part, so one store takes the pixels of this many lines.
const PACKED_LINES: usize = 4;

/// The source lines that make each output line. Past the edge, the border line repeats.
#[derive(Default)]
struct TriangleTaps {
    /// The span and the lengths that they were worked out for.
    plan: ([f64; 2], usize, usize),
    /// Per output line: the first source line, and where its weights lie.
    lines: Vec<(usize, std::ops::Range<usize>)>,
    weights: Vec<i16>,
}

impl TriangleTaps {
    fn prepare(&mut self, span: [f64; 2], source: usize, output: usize) {
        if self.plan == (span, source, output) {
            return;
        }
        *self = Self { plan: (span, source, output), ..Self::default() };
        let step = (span[1] - span[0]) / output as f64;
        let reach = step.max(1.0);
        let inside = |line: i64| line.clamp(0, source as i64 - 1) as usize;
        for index in 0..output {
            let centre = span[0] + step * (index as f64 + 0.5) - 0.5;
            let lines = (centre - reach).floor() as i64 + 1..(centre + reach).ceil() as i64;
            let height = |line: i64| 1.0 - (line as f64 - centre).abs() / reach;
            let scale = f64::from(1 << WEIGHT_BITS) / lines.clone().map(height).sum::<f64>();
            let (first, start) = (inside(lines.start), self.weights.len());
            self.weights.resize(start + inside(lines.end - 1) - first + 1, 0);
            // Rounding the running sum keeps the total exact.
            let (mut sum, mut given) = (0.0, 0);
            for line in lines {
                sum += height(line) * scale;
                self.weights[start + inside(line) - first] += sum.round() as i16 - given;
                given = sum.round() as i16;
            }
            self.lines.push((first, start..self.weights.len()));
        }
    }

    /// Blends rows of `width` pixels, and writes each result as a column of `out`.
    #[inline(always)]
    fn blend<Pixel: Copy + Into<i32>>(
        &self,
        rows: SourceRows<'_, Pixel>,
        shift: u32,
        Blended { sums, packed }: &mut Blended,
        out: &mut Vec<i16>,
    ) {
        out.resize(rows.width * self.lines.len(), 0);
        for (group, lines) in self.lines.chunks(PACKED_LINES).enumerate() {
            packed.clear();
            packed.resize(rows.width, 0);
            for (slot, (first, weights)) in lines.iter().enumerate() {
                sums.clear();
                sums.resize(rows.width, 1 << (shift - 1));
                for (line, &weight) in (first - rows.first..).zip(&self.weights[weights.clone()]) {
                    let row = &rows.pixels[line * rows.stride..][..rows.width];
                    for (sum, &pixel) in sums.iter_mut().zip(row) {
                        *sum += i32::from(weight) * pixel.into();
                    }
                }
                for (word, &sum) in packed.iter_mut().zip(sums.iter()) {
                    *word |= u64::from((sum >> shift) as u16) << (16 * slot);
                }
            }
            for (out, &word) in out.chunks_exact_mut(self.lines.len()).zip(packed.iter()) {
                let pixels = std::array::from_fn(|slot| (word >> (16 * slot)) as i16);
                let rest = &mut out[group * PACKED_LINES..];
                match rest.first_chunk_mut::<PACKED_LINES>() {
                    Some(whole) => *whole = pixels,
                    None => rest.copy_from_slice(&pixels[..lines.len()]),
                }
            }
        }
    }
}

/// Working memory for [`TriangleTaps::blend`].
#[derive(Default)]
struct Blended {
    sums: Vec<i32>,
    /// Each word holds one pixel from each line of a group.
    packed: Vec<u64>,
}

struct SourceRows<'a, Pixel> {
    pixels: &'a [Pixel],
    /// The number of the row that `pixels` starts with.
    first: usize,
    width: usize,
    stride: usize,
}

/// Keeps its filters and buffers from one image to the next.
#[derive(Default)]
pub struct RegionFilter {
    across: TriangleTaps,
    down: TriangleTaps,
    blended: Blended,
    columns: Vec<i16>,
    pixels: Vec<i16>,
}

/// Left, top, right and bottom, as shares of an image's width and height.
#[derive(Debug, Clone, Copy)]
pub struct Region([f64; 4]);

impl Region {
    pub fn new(edges: [f64; 4]) -> Result<Self> {
        let [left, top, right, bottom] = edges;
        ensure!(
            left < right && top < bottom && edges.iter().all(|edge| (0.0..=1.0).contains(edge)),
            "region must be (left, top, right, bottom) within 0 to 1 and not empty, not {edges:?}"
        );
        Ok(Self(edges))
    }
}

impl RegionFilter {
    #[inline(always)]
    pub fn apply(&mut self, image: GreyView<'_>, region: Region, size: Size) -> &mut [i16] {
        let Size { width, height } = image.size();
        let [left, top, right, bottom] = region.0;
        self.across.prepare([left * width as f64, right * width as f64], width, size.width);
        self.down.prepare([top * height as f64, bottom * height as f64], height, size.height);
        let first = self.across.lines[0].0;
        let (last, weights) = &self.across.lines[size.width - 1];
        let used = last + weights.len() - first;
        let rows =
            SourceRows { pixels: &image.pixels()[first..], first: 0, width: used, stride: width };
        self.down.blend(rows, WEIGHT_BITS - FRACTION_BITS, &mut self.blended, &mut self.columns);
        let rows =
            SourceRows { pixels: &self.columns, first, width: size.height, stride: size.height };
        self.across.blend(rows, WEIGHT_BITS, &mut self.blended, &mut self.pixels);
        &mut self.pixels
    }
}
