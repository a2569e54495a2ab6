//! The one matrix product of training. Rows and columns are found through tables of offsets, so it
//! serves convolutions, their gradients and transposes without copying anything.

use fearless_simd::f32x16;
use fearless_simd::prelude::*;

use super::PANEL;

/// Element (i, k) is `values[rows[i] + columns[k]]`.
#[derive(Clone, Copy)]
pub struct Left<'a, T> {
    pub values: &'a [T],
    pub rows: &'a [u32],
    pub columns: &'a [u32],
}

impl<'a, T> Left<'a, T> {
    /// The values from each of these rows on. A short block repeats its last row.
    #[inline(always)]
    pub fn block<const ROWS: usize>(&self, rows: &[u32]) -> [&'a [T]; ROWS] {
        let mut starts = [self.values; ROWS];
        for (row, start) in starts.iter_mut().enumerate() {
            *start = &self.values[rows[row.min(rows.len() - 1)] as usize..];
        }
        starts
    }

    /// Panics unless `length` values can be read from every element.
    #[inline(always)]
    pub fn check(&self, length: usize) {
        assert!(largest(self.rows) + largest(self.columns) + length <= self.values.len());
    }
}

/// Element (k, j) is `values[rows[k] + j]`. The width is a multiple of [`PANEL`].
#[derive(Clone, Copy)]
pub struct Right<'a> {
    pub values: &'a [f32],
    pub rows: &'a [u32],
    pub width: usize,
}

#[inline(always)]
fn largest(offsets: &[u32]) -> usize {
    offsets.iter().fold(0, |largest, &offset| offset.max(largest)) as usize
}

/// The offsets of `count` rows that lie `step` apart.
pub fn steps(count: usize, step: usize) -> Vec<u32> {
    (0..count).map(|index| (index * step) as u32).collect()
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
    // As many sums as the registers hold.
    if S::f32s::LEN == PANEL {
        in_blocks::<S, 10>(simd, left, right, finish);
    } else {
        in_blocks::<S, 6>(simd, left, right, finish);
    }
}

#[inline(always)]
fn in_blocks<S: Simd, const ROWS: usize>(
    simd: S,
    left: Left<'_, f32>,
    right: Right<'_>,
    mut finish: impl FnMut(usize, usize, f32x16<S>),
) {
    for (block, rows) in left.rows.chunks(ROWS).enumerate() {
        let starts = left.block::<ROWS>(rows);
        for column in (0..right.width).step_by(PANEL) {
            let panel = &right.values[column..];
            let mut sums = [f32x16::splat(simd, 0.0); ROWS];
            for (&across, &down) in left.columns.iter().zip(right.rows) {
                // SAFETY: `product` checked the largest row of `right` with its whole width.
                let factors = unsafe { panel.get_unchecked(down as usize..down as usize + PANEL) };
                let factors = f32x16::from_slice(simd, factors);
                for row in 0..ROWS {
                    // SAFETY: `product` checked the largest row of `left` with its largest column.
                    let value = unsafe { *starts[row].get_unchecked(across as usize) };
                    sums[row] = factors.mul_add(f32x16::splat(simd, value), sums[row]);
                }
            }
            for (row, sums) in sums.into_iter().enumerate() {
                if row < rows.len() {
                    finish(block * ROWS + row, column, sums);
                }
            }
        }
    }
}
