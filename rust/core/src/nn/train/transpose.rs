//! Transposing matrices of floats, whose sides are whole panels.

use fearless_simd::f32x16;
use fearless_simd::prelude::*;

use crate::nn::PANEL;
use crate::simd::{SimdLevel, dispatch};

#[inline(never)]
pub fn transpose(level: SimdLevel, matrix: &[f32], width: usize, out: &mut [f32]) {
    let height = matrix.len() / width;
    dispatch!(level, simd => {
        for row in (0..height).step_by(PANEL) {
            for column in (0..width).step_by(PANEL) {
                let from = (&matrix[row * width + column..], width);
                transpose_tile(simd, from, (&mut out[column * height + row..], height));
            }
        }
    });
}

/// A square of one panel. Each side comes with the length of its rows.
#[inline(always)]
pub fn transpose_tile<S: Simd>(simd: S, from: (&[f32], usize), to: (&mut [f32], usize)) {
    let ((from, from_length), (to, to_length)) = (from, to);
    let (from, to) =
        (&from[..(PANEL - 1) * from_length + PANEL], &mut to[..(PANEL - 1) * to_length + PANEL]);
    let mut rows = [f32x16::splat(simd, 0.0); PANEL];
    for (index, row) in rows.iter_mut().enumerate() {
        // SAFETY: `from` ends with the last row.
        *row = f32x16::from_slice(simd, unsafe {
            from.get_unchecked(index * from_length..index * from_length + PANEL)
        });
    }
    let rows = shuffled(shuffled(shuffled(shuffled(rows))));
    for (index, row) in rows.iter().enumerate() {
        // SAFETY: `to` ends with the last row.
        row.store_slice(unsafe {
            to.get_unchecked_mut(index * to_length..index * to_length + PANEL)
        });
    }
}

/// Turns the bits of each value's row and column, taken as one number, by one place.
#[inline(always)]
fn shuffled<S: Simd>(before: [f32x16<S>; PANEL]) -> [f32x16<S>; PANEL] {
    let mut rows = before;
    for index in 0..PANEL / 2 {
        (rows[2 * index], rows[2 * index + 1]) =
            before[index].interleave(before[index + PANEL / 2]);
    }
    rows
}
