//! Scattered windows, transposed 16 at a time so that they fill vectors again.
//!
//! Pixels are transposed, and the integrals rebuilt across lanes: a quarter of the data that
//! transposing the integrals would move, and it serves crops that have no integral yet.

use std::ops::Range;

use fearless_simd::prelude::*;
use fearless_simd::{i16x32, i32x16, u8x16};

use super::kernel::{Kernel, WindowVector, lanes, literal_sum, norm};
use super::layout::{IntegralLayout, Order, PATCH_LANES};
use super::model::{Model, inner_rect};
use super::program::Program;
use crate::aligned::Aligned;
use crate::image::{Size, integral};

/// Pixel rows are read in whole pieces of this length.
const PIECE: usize = 16;

/// A window on its way through the stages.
#[derive(Debug, Clone, Copy, Default)]
pub struct Candidate {
    /// The index of its top-left pixel.
    pub origin: usize,
    /// `None` until it is measured. An LBP cascade does not use it.
    pub norm: Option<f32>,
    /// The sum of the last stage that it entered, in that stage's units.
    pub sum: i32,
    pub passed: usize,
    /// The last stage's sum, once it has passed them all.
    pub score: f64,
}

/// The pixels that windows are cut from.
#[derive(Clone, Copy)]
pub enum Sheet<'a> {
    /// Of the window's size, one after another.
    Crops(&'a [u8]),
    /// With padding at its end.
    Tile { pixels: &'a [u8], stride: usize },
}

pub struct Patch {
    window: Size,
    tilted: bool,
    pub layout: IntegralLayout,
    integrals: Aligned<i32>,
    crops: Vec<u8>,
    diagonals: Vec<i32>,
    norms: [f32; PATCH_LANES],
}

impl Patch {
    pub fn new(window: Size, tilted: bool) -> Self {
        let layout = IntegralLayout::new(Order::Patch, window);
        let integrals = Aligned::zeros(layout.plane * (1 + usize::from(tilted)));
        let crops = vec![0; window.area() * PATCH_LANES + PIECE];
        Self {
            window,
            tilted,
            layout,
            integrals,
            crops,
            diagonals: Vec::new(),
            norms: [0.0; PATCH_LANES],
        }
    }

    /// Builds the integrals of the windows at `origins`, and with `MEASURE` their norms.
    #[inline(always)]
    pub fn load<S: Simd, const MEASURE: bool>(
        &mut self,
        simd: S,
        sheet: Sheet<'_>,
        origins: &[usize; PATCH_LANES],
    ) {
        let Size { width, height } = self.window;
        let stride = self.layout.stride;
        let mut origins = *origins;
        let (pixels, pixel_stride) = match sheet {
            Sheet::Tile { pixels, stride } => (pixels, stride),
            Sheet::Crops(pixels) => {
                // Crops come from far memory, which is several times faster read one crop after another.
                for (lane, origin) in origins.iter_mut().enumerate() {
                    let area = self.window.area();
                    self.crops[lane * area..][..area].copy_from_slice(&pixels[*origin..][..area]);
                    *origin = lane * area;
                }
                (&self.crops[..], width)
            }
        };
        let extent = (height - 1) * pixel_stride + width.next_multiple_of(PIECE);
        assert!(origins.iter().all(|origin| origin + extent <= pixels.len()));
        let mut squares = i32x16::splat(simd, 0);
        for y in 0..height {
            let (above, row) = self.integrals[y * stride..][..2 * stride].split_at_mut(stride);
            let (above, row) =
                (&above.as_chunks::<PATCH_LANES>().0[1..], &mut row.as_chunks_mut().0[1..]);
            let mut row_sum = i32x16::splat(simd, 0);
            for left in (0..width).step_by(PIECE) {
                // SAFETY: every window's last piece was asserted to lie in `pixels`.
                let words =
                    unsafe { transpose(simd, &pixels[y * pixel_stride + left..], &origins) };
                let quads = row[left..]
                    .as_chunks_mut::<4>()
                    .0
                    .iter_mut()
                    .zip(above[left..].as_chunks::<4>().0);
                for (quad, (word, (row, above))) in words.into_iter().zip(quads).enumerate() {
                    for byte in 0..4 {
                        let pixels = (word >> (8 * byte as u32)) & 255;
                        row_sum += pixels;
                        (row_sum + i32x16::load_array_ref(simd, &above[byte]))
                            .store_array(&mut row[byte]);
                        let x = left + 4 * quad + byte;
                        if MEASURE && (1..width - 1).contains(&x) && (1..height - 1).contains(&y) {
                            let halves: i16x32<S> = pixels.bitcast();
                            squares += halves.pairwise_dot_product(halves);
                        }
                    }
                }
            }
        }
        if MEASURE {
            self.measure(squares.to_array());
        }
        if self.tilted {
            let (upright, tilted) = self.integrals.split_at_mut(self.layout.plane);
            integral::tilt::<PATCH_LANES>(
                upright,
                tilted,
                stride,
                (width + 1, height + 1),
                false,
                &mut self.diagonals,
            );
        }
    }

    #[inline(always)]
    fn measure(&mut self, squares: [i32; PATCH_LANES]) {
        let inner = inner_rect(self.window);
        let [a, b, c, d] = inner
            .corners(false)
            .map(|(x, y)| &self.integrals[self.layout.offset(x, y, false)..][..PATCH_LANES]);
        let area = f64::from(inner.width * inner.height);
        for lane in 0..PATCH_LANES {
            self.norms[lane] = norm(area, a[lane] + b[lane] - c[lane] - d[lane], squares[lane]);
        }
    }

    /// The vector of windows that starts at `lane`.
    #[inline(always)]
    pub fn windows<S: Simd>(&self, simd: S, lane: usize) -> WindowVector<'_, S> {
        WindowVector::new(simd, &self.integrals[lane..], &self.norms[lane..])
    }

    /// Takes the candidates, which have all passed `stages.start` stages, as far as each gets.
    /// Those with a norm above `max_norm` are too flat to enter.
    #[inline(always)]
    pub fn advance<S: Simd, const VECTORS: usize>(
        &mut self,
        simd: S,
        (model, program): (&Model, &Program),
        sheet: Sheet<'_>,
        candidates: &mut [Candidate],
        stages: Range<usize>,
        max_norm: Option<f32>,
    ) {
        let width = S::i32s::LEN;
        let mut kernel = Kernel::<S, VECTORS>::new(simd, model, program);
        for group in candidates.chunks_mut(PATCH_LANES) {
            let (mut origins, mut sums) = ([group[0].origin; PATCH_LANES], [0; PATCH_LANES]);
            for (lane, candidate) in group.iter().enumerate() {
                (origins[lane], sums[lane], self.norms[lane]) =
                    (candidate.origin, candidate.sum, candidate.norm.unwrap_or_default());
            }
            let mut live = (1u32 << group.len()) - 1;
            match max_norm {
                Some(max_norm) if group[0].norm.is_none() => {
                    self.load::<S, true>(simd, sheet, &origins);
                    for (lane, candidate) in group.iter_mut().enumerate() {
                        candidate.norm = Some(self.norms[lane]);
                        live &= !(u32::from(self.norms[lane] > max_norm) << lane);
                    }
                }
                _ => self.load::<S, false>(simd, sheet, &origins),
            }
            let mut windows = [self.windows(simd, 0); VECTORS];
            let mut vector_sums = [S::i32s::splat(simd, 0); VECTORS];
            for vector in 0..VECTORS {
                windows[vector] = self.windows(simd, vector * width);
                vector_sums[vector] = S::i32s::from_slice(simd, &sums[vector * width..][..width]);
            }
            for stage in stages.clone() {
                if live == 0 {
                    break;
                }
                let entering =
                    std::array::from_fn(|vector| live >> (vector * width) & ((1 << width) - 1));
                let passing = kernel.run(stage, &windows, &mut vector_sums, entering);
                let entered = std::mem::take(&mut live);
                for vector in 0..VECTORS {
                    vector_sums[vector].store_slice(&mut sums[vector * width..][..width]);
                    live |= passing[vector] << (vector * width);
                }
                for lane in lanes(if stage + 1 == stages.end { entered } else { entered & !live }) {
                    group[lane].sum = sums[lane];
                    group[lane].passed = stage + (live >> lane & 1) as usize;
                }
            }
            if let Some(last) = program.stages.last().filter(|_| stages.end == program.stages.len())
            {
                for lane in lanes(live) {
                    group[lane].score = if last.exact {
                        f64::from(sums[lane]) * last.unit
                    } else {
                        literal_sum(
                            model,
                            program,
                            stages.end - 1,
                            &self.integrals[lane..],
                            self.norms[lane],
                        )
                    };
                }
            }
        }
    }
}

/// A piece of each window's row, as four vectors that each hold four pixels per window.
///
/// # Safety
/// `pixels` has a whole piece at every origin.
#[inline(always)]
unsafe fn transpose<S: Simd>(
    simd: S,
    pixels: &[u8],
    origins: &[usize; PATCH_LANES],
) -> [i32x16<S>; 4] {
    let mut fours = [i32x16::splat(simd, 0); 4];
    for (four, origins) in fours.iter_mut().zip(origins.as_chunks::<4>().0) {
        let mut pieces = [u8x16::splat(simd, 0); 4];
        for (piece, &origin) in pieces.iter_mut().zip(origins) {
            // SAFETY: the caller's promise.
            *piece =
                u8x16::from_slice(simd, unsafe { pixels.get_unchecked(origin..origin + PIECE) });
        }
        *four = pieces[0].combine(pieces[1]).combine(pieces[2].combine(pieces[3])).bitcast();
    }
    let (even_low, odd_low) = fours[0].deinterleave(fours[1]);
    let (even_high, odd_high) = fours[2].deinterleave(fours[3]);
    let (first, third) = even_low.deinterleave(even_high);
    let (second, fourth) = odd_low.deinterleave(odd_high);
    [first, second, third, fourth]
}
