//! The matrix product of every network, in floats for training and in whole numbers for detecting.
//! Rows and columns are found through tables of offsets, so it serves convolutions, their gradients
//! and transposes without copying anything.

use fearless_simd::prelude::*;
use fearless_simd::{f32x16, i16x32, i32x16};

use crate::aligned::Aligned;

/// Channels are computed this many at a time.
pub const PANEL: usize = 16;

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

#[inline(always)]
fn finish_block<T: Copy, const ROWS: usize, const PANELS: usize>(
    sums: [[T; PANELS]; ROWS],
    first_row: usize,
    rows: usize,
    column: usize,
    finish: &mut impl FnMut(usize, usize, T),
) {
    // Spelt out, because a loop that is not unrolled would keep the sums in memory throughout.
    macro_rules! finish_rows {
        ($($row:literal)+) => {$(
            if let Some(sums) = sums.get($row).filter(|_| $row < rows) {
                for (panel, &sums) in sums.iter().enumerate() {
                    finish(first_row + $row, column + panel * PANEL, sums);
                }
            }
        )+};
    }
    const { assert!(ROWS <= 10) };
    finish_rows!(0 1 2 3 4 5 6 7 8 9);
}

/// A matrix of whole numbers for [`pair_product`]: by panel, pair of rows, column and row.
pub fn packed_in_pairs(matrix: &[i16], width: usize) -> Aligned<i16> {
    let (pairs, mut packed) = (matrix.len() / width / 2, Aligned::zeros(matrix.len()));
    for (row, values) in matrix.chunks_exact(width).enumerate() {
        for (column, &value) in values.iter().enumerate() {
            let pair = column / PANEL * pairs + row / 2;
            packed[2 * (pair * PANEL + column % PANEL) + row % 2] = value;
        }
    }
    packed
}

/// [`product`] in whole numbers. Each column of `left` stands for two neighbouring values.
#[inline(always)]
pub fn pair_product<S: Simd>(
    simd: S,
    left: Left<'_, i16>,
    packed: &[i16],
    width: usize,
    finish: impl FnMut(usize, usize, i32x16<S>),
) {
    left.check(2);
    assert!(packed.len() == 2 * left.columns.len() * width && width.is_multiple_of(PANEL));
    let right = packed.as_chunks().0;
    if const { S::i32s::LEN < PANEL } {
        return pairs_in_blocks::<S, 6, 1>(simd, left, right, finish);
    }
    match width / PANEL {
        panels if panels.is_multiple_of(4) => pairs_in_blocks::<S, 6, 4>(simd, left, right, finish),
        panels if panels.is_multiple_of(3) => pairs_in_blocks::<S, 8, 3>(simd, left, right, finish),
        panels if panels.is_multiple_of(2) => pairs_in_blocks::<S, 8, 2>(simd, left, right, finish),
        _ => pairs_in_blocks::<S, 10, 1>(simd, left, right, finish),
    }
}

#[inline(always)]
fn pairs_in_blocks<S: Simd, const ROWS: usize, const PANELS: usize>(
    simd: S,
    left: Left<'_, i16>,
    right: &[[i16; 2 * PANEL]],
    mut finish: impl FnMut(usize, usize, i32x16<S>),
) {
    let pairs = left.columns.len();
    for (group, right) in right.chunks_exact(PANELS * pairs).enumerate() {
        let mut panels = [right; PANELS];
        for (panel, values) in panels.iter_mut().enumerate() {
            *values = &right[panel * pairs..][..pairs];
        }
        for (block, rows) in left.rows.chunks(ROWS).enumerate() {
            let starts = left.block::<ROWS>(rows);
            let mut sums = [[i32x16::splat(simd, 0); PANELS]; ROWS];
            // With one pair a turn, the speed of this loop hangs on where the linker puts it.
            let (twos, rest) = left.columns.as_chunks::<2>();
            for (index, &[first, second]) in twos.iter().enumerate() {
                // SAFETY: `pair_product` saw two values after the largest row's largest column,
                // and each panel has a row for each column.
                unsafe {
                    add_pairs(simd, (starts, first), (panels, 2 * index), &mut sums);
                    add_pairs(simd, (starts, second), (panels, 2 * index + 1), &mut sums);
                }
            }
            if let &[last] = rest {
                // SAFETY: as above.
                unsafe { add_pairs(simd, (starts, last), (panels, pairs - 1), &mut sums) };
            }
            finish_block(sums, block * ROWS, rows.len(), group * PANELS * PANEL, &mut finish);
        }
    }
}

/// # Safety
/// Each of `starts` has two values at `across`, and each of `panels` has the row `index`.
#[inline(always)]
unsafe fn add_pairs<S: Simd, const ROWS: usize, const PANELS: usize>(
    simd: S,
    (starts, across): ([&[i16]; ROWS], u32),
    (panels, index): ([&[[i16; 2 * PANEL]]; PANELS], usize),
    sums: &mut [[i32x16<S>; PANELS]; ROWS],
) {
    for row in 0..ROWS {
        // SAFETY: by the caller's promise.
        let pair =
            unsafe { starts[row].as_ptr().add(across as usize).cast::<i32>().read_unaligned() };
        let pair: i16x32<S> = i32x16::splat(simd, pair).bitcast();
        for panel in 0..PANELS {
            // SAFETY: by the caller's promise.
            let factors = i16x32::from_slice(simd, unsafe { panels[panel].get_unchecked(index) });
            sums[row][panel] += factors.pairwise_dot_product(pair);
        }
    }
}
