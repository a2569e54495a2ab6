//! The matrix product in floats, whose rows and columns are found through tables of offsets too.

use fearless_simd::f32x16;
use fearless_simd::prelude::*;

use crate::nn::PANEL;
use crate::nn::product::{Left, finish_block, largest};

/// Element (k, j) is `values[rows[k] + j]`. The width is a multiple of [`PANEL`].
#[derive(Clone, Copy)]
pub struct Right<'a> {
    pub values: &'a [f32],
    pub rows: &'a [u32],
    pub width: usize,
}

/// Adds `left` x `right` to the rows of `out` that start at `out_rows`. Those may overlap.
#[inline(always)]
pub fn add_product<S: Simd>(
    simd: S,
    left: Left<'_, f32>,
    right: Right<'_>,
    out: &mut [f32],
    out_rows: &[u32],
) {
    product(
        simd,
        left,
        right,
        #[inline(always)]
        |row, column, sums| {
            let out = &mut out[out_rows[row] as usize + column..][..PANEL];
            (f32x16::from_slice(simd, out) + sums).store_slice(out);
        },
    );
}

/// Calls `finish` with the row, the first column and the values of each panel of `left` x `right`.
#[inline(always)]
pub fn product<S: Simd>(
    simd: S,
    left: Left<'_, f32>,
    right: Right<'_>,
    finish: impl FnMut(usize, usize, f32x16<S>),
) {
    left.check(1);
    assert!(largest(right.rows) + right.width <= right.values.len());
    assert!(left.columns.len() == right.rows.len() && right.width.is_multiple_of(PANEL));
    // As many sums as the registers hold. A panel fills one with AVX-512, and two or more otherwise.
    if const { S::f32s::LEN < PANEL } {
        return in_blocks::<S, 6, 1>(simd, left, right, finish);
    }
    match right.width / PANEL {
        panels if panels.is_multiple_of(4) => in_blocks::<S, 6, 4>(simd, left, right, finish),
        panels if panels.is_multiple_of(3) => in_blocks::<S, 8, 3>(simd, left, right, finish),
        panels if panels.is_multiple_of(2) => in_blocks::<S, 8, 2>(simd, left, right, finish),
        _ => in_blocks::<S, 10, 1>(simd, left, right, finish),
    }
}

#[inline(always)]
fn in_blocks<S: Simd, const ROWS: usize, const PANELS: usize>(
    simd: S,
    left: Left<'_, f32>,
    right: Right<'_>,
    mut finish: impl FnMut(usize, usize, f32x16<S>),
) {
    for (block, rows) in left.rows.chunks(ROWS).enumerate() {
        let starts = left.block::<ROWS>(rows);
        for column in (0..right.width).step_by(PANELS * PANEL) {
            let panels = &right.values[column..];
            let mut sums = [[f32x16::splat(simd, 0.0); PANELS]; ROWS];
            for (&across, &down) in left.columns.iter().zip(right.rows) {
                let mut factors = [f32x16::splat(simd, 0.0); PANELS];
                for (panel, factors) in factors.iter_mut().enumerate() {
                    let first = down as usize + panel * PANEL;
                    // SAFETY: `product` checked the largest row of `right` with its whole width.
                    let values = unsafe { panels.get_unchecked(first..first + PANEL) };
                    *factors = f32x16::from_slice(simd, values);
                }
                for row in 0..ROWS {
                    // SAFETY: `product` checked the largest row of `left` with its largest column.
                    let value = unsafe { *starts[row].get_unchecked(across as usize) };
                    let value = f32x16::splat(simd, value);
                    for panel in 0..PANELS {
                        sums[row][panel] = factors[panel].mul_add(value, sums[row][panel]);
                    }
                }
            }
            finish_block(sums, block * ROWS, rows.len(), column, &mut finish);
        }
    }
}
