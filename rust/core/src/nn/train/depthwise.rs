//! A depthwise convolution and its weights' gradient, in floats. Neighbouring pixels of a row are
//! taken together, so that the overlap of their windows is loaded once.

use fearless_simd::prelude::*;

use super::operators::prefetch;
use crate::nn::Layout;
use crate::simd::{SimdLevel, dispatch};

/// A map, with a border of half the kernel, and the way in which the kernel moves over it.
#[derive(Clone, Copy)]
pub struct Windows<'a> {
    pub values: &'a [f32],
    pub layout: Layout,
    pub kernel: usize,
    pub stride: usize,
}

/// Weights are by tap and channel.
pub enum Task<'a> {
    /// Gives or adds to a map with no border.
    Convolve { weights: &'a [f32], out: &'a mut [f32], adds: bool },
    /// Adds to `out`. The gradient of each window's pixel lies at its offset in `pixels`.
    WeightGradient { gradient: &'a [f32], pixels: &'a [u32], out: &'a mut [f32] },
}

#[inline(never)]
pub fn depthwise(level: SimdLevel, windows: Windows<'_>, task: Task<'_>) {
    assert!(windows.layout.border == windows.kernel / 2);
    match (windows.kernel, windows.stride) {
        (3, 1) => dispatch!(level, simd => by_rows::<_, 3, 1>(simd, windows, task)),
        (3, 2) => dispatch!(level, simd => by_rows::<_, 3, 2>(simd, windows, task)),
        (5, 1) => dispatch!(level, simd => by_rows::<_, 5, 1>(simd, windows, task)),
        (5, 2) => dispatch!(level, simd => by_rows::<_, 5, 2>(simd, windows, task)),
        _ => unreachable!("the learner takes only these kernels"),
    }
}

#[inline(always)]
fn by_rows<S: Simd, const KERNEL: usize, const STRIDE: usize>(
    simd: S,
    windows: Windows<'_>,
    mut task: Task<'_>,
) {
    let size = windows.layout.size;
    let width = size.width / STRIDE;
    let (by_eights, by_twos) = (width - width % 8, width - width % 2);
    for y in 0..size.height / STRIDE {
        for x in (0..by_eights).step_by(8) {
            run::<S, KERNEL, STRIDE, 8>(simd, windows, [x, y], &mut task);
        }
        for x in (by_eights..by_twos).step_by(2) {
            run::<S, KERNEL, STRIDE, 2>(simd, windows, [x, y], &mut task);
        }
        if by_twos < width {
            run::<S, KERNEL, STRIDE, 1>(simd, windows, [by_twos, y], &mut task);
        }
    }
}

/// Every channel of so many pixels, from this one on.
#[inline(always)]
fn run<S: Simd, const KERNEL: usize, const STRIDE: usize, const PIXELS: usize>(
    simd: S,
    Windows { values, layout, .. }: Windows<'_>,
    [x, y]: [usize; 2],
    task: &mut Task<'_>,
) {
    let (Layout { channels, pitch, .. }, lanes) = (layout, S::f32s::LEN);
    let (first, row_length) = (y * (layout.size.width / STRIDE) + x, layout.row_length());
    let reach = (KERNEL - 1) * row_length + ((PIXELS - 1) * STRIDE + KERNEL - 1) * pitch + channels;
    let values = &values[STRIDE * (y * row_length + x * pitch)..][..reach];
    assert!(channels.is_multiple_of(lanes));
    macro_rules! seen {
        ($pixel:expr, $row:expr, $column:expr, $channel:expr) => {{
            let at = $row * row_length + $channel + ($pixel * STRIDE + $column) * pitch;
            // SAFETY: `reach` ends with the last channel of the last pixel's last tap.
            S::f32s::from_slice(simd, unsafe { values.get_unchecked(at..at + lanes) })
        }};
    }
    let tap = |row: usize, column: usize, channel: usize| {
        let at = (row * KERNEL + column) * channels + channel;
        at..at + lanes
    };
    let zeros = [S::f32s::splat(simd, 0.0); PIXELS];
    match task {
        Task::Convolve { weights, out, adds } => {
            let out = &mut out[first * channels..][..PIXELS * channels];
            for channel in (0..channels).step_by(lanes) {
                let mut sums = zeros;
                for row in 0..KERNEL {
                    for column in 0..KERNEL {
                        let weight = S::f32s::from_slice(simd, &weights[tap(row, column, channel)]);
                        for (pixel, sum) in sums.iter_mut().enumerate() {
                            *sum = seen!(pixel, row, column, channel).mul_add(weight, *sum);
                        }
                    }
                }
                for (pixel, sum) in sums.into_iter().enumerate() {
                    let out = &mut out[pixel * channels + channel..][..lanes];
                    prefetch(out.as_ptr().wrapping_add(16 * channels));
                    if *adds { sum + S::f32s::from_slice(simd, out) } else { sum }.store_slice(out);
                }
            }
        }
        Task::WeightGradient { gradient, pixels, out } => {
            let pixels = &pixels[first..][..PIXELS];
            for channel in (0..channels).step_by(lanes) {
                let mut factors = zeros;
                for (factor, &start) in factors.iter_mut().zip(pixels) {
                    let at = start as usize + channel;
                    *factor = S::f32s::from_slice(simd, &gradient[at..at + lanes]);
                }
                for row in 0..KERNEL {
                    let mut sums = [zeros[0]; KERNEL];
                    for (column, sum) in sums.iter_mut().enumerate() {
                        *sum = S::f32s::from_slice(simd, &out[tap(row, column, channel)]);
                    }
                    for (pixel, &factor) in factors.iter().enumerate() {
                        for (column, sum) in sums.iter_mut().enumerate() {
                            *sum = seen!(pixel, row, column, channel).mul_add(factor, *sum);
                        }
                    }
                    for (column, sum) in sums.into_iter().enumerate() {
                        sum.store_slice(&mut out[tap(row, column, channel)]);
                    }
                }
            }
        }
    }
}
