//! The matrix product of every network, in whole numbers. Rows and columns are found through tables
//! of offsets, so it serves convolutions, their gradients and transposes without copying anything.

use fearless_simd::i32x16;
use fearless_simd::prelude::*;

use super::kernel::{Kernel, Lanes, PANEL};
use super::storage::Storage;
use crate::aligned::Aligned;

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

#[inline(always)]
pub fn largest(offsets: &[u32]) -> usize {
    offsets.iter().fold(0, |largest, &offset| offset.max(largest)) as usize
}

/// The offsets of `count` rows that lie `step` apart.
pub fn steps(count: usize, step: usize) -> Vec<u32> {
    (0..count).map(|index| (index * step) as u32).collect()
}

/// A lane for each of a panel's columns, which holds the weights of `depth` neighbouring rows.
pub type PanelRow = [i32; PANEL];

/// A matrix for [`product`]: by panel, group of `depth` rows, column and row.
pub fn packed(matrix: &[i16], width: usize, depth: usize) -> Aligned<i32> {
    let groups = (matrix.len() / width).div_ceil(depth);
    let (mut packed, bits) = (Aligned::zeros(groups * width), 32 / depth);
    for (row, values) in matrix.chunks_exact(width).enumerate() {
        for (panel, values) in values.chunks_exact(PANEL).enumerate() {
            let lanes = &mut packed[(panel * groups + row / depth) * PANEL..][..PANEL];
            for (lane, &value) in lanes.iter_mut().zip(values) {
                *lane |= (i32::from(value) & ((1 << bits) - 1)) << (row % depth * bits);
            }
        }
    }
    packed
}

/// Calls `finish` with the row, the first column and the values of each panel of `left` x `packed`,
/// plus each column's `starts`. A column of `left` stands for the values that share a lane.
#[inline(always)]
pub fn product<K: Kernel>(
    kernel: K,
    left: Left<'_, K::Value>,
    packed: &[i32],
    starts: &[i32],
    finish: impl FnMut(usize, usize, Lanes<K>),
) {
    left.check(K::Value::DEPTH);
    assert!(
        packed.len() >= left.columns.len() * starts.len() && starts.len().is_multiple_of(PANEL)
    );
    let right = (packed.as_chunks().0, starts.as_chunks().0);
    if const { K::SUMS <= 3 } {
        in_blocks::<K, 3, 1>(kernel, left, right, finish);
    } else if const { K::SUMS == 4 } {
        in_blocks::<K, 4, 1>(kernel, left, right, finish);
    } else if const { K::SUMS == 6 } {
        in_blocks::<K, 6, 1>(kernel, left, right, finish);
    } else {
        match right.1.len() {
            panels if panels % 4 == 0 => in_blocks::<K, 6, 4>(kernel, left, right, finish),
            panels if panels % 3 == 0 => in_blocks::<K, 8, 3>(kernel, left, right, finish),
            panels if panels % 2 == 0 => in_blocks::<K, 8, 2>(kernel, left, right, finish),
            _ => in_blocks::<K, 8, 1>(kernel, left, right, finish),
        }
    }
}

#[inline(always)]
fn in_blocks<K: Kernel, const ROWS: usize, const PANELS: usize>(
    kernel: K,
    left: Left<'_, K::Value>,
    (right, starts): (&[PanelRow], &[PanelRow]),
    mut finish: impl FnMut(usize, usize, Lanes<K>),
) {
    let (simd, depth) = (kernel.simd(), left.columns.len());
    for (group, starts) in starts.as_chunks::<PANELS>().0.iter().enumerate() {
        let mut panels = [right; PANELS];
        for (panel, values) in panels.iter_mut().enumerate() {
            *values = &right[(group * PANELS + panel) * depth..][..depth];
        }
        for (block, rows) in left.rows.chunks(ROWS).enumerate() {
            let values = left.block::<ROWS>(rows);
            let mut first = [i32x16::splat(simd, 0); PANELS];
            for (first, start) in first.iter_mut().zip(starts) {
                *first = i32x16::from_slice(simd, start);
            }
            let mut sums = [first; ROWS];
            // With one column a turn, the speed of this loop hangs on where the linker puts it.
            let (twos, rest) = left.columns.as_chunks::<2>();
            for (index, &[first, second]) in twos.iter().enumerate() {
                // SAFETY: `product` saw a lane after the largest row's largest column, and each
                // panel has a row for each column.
                unsafe {
                    add_column(kernel, (values, first), (panels, 2 * index), &mut sums);
                    add_column(kernel, (values, second), (panels, 2 * index + 1), &mut sums);
                }
            }
            if let &[last] = rest {
                // SAFETY: as above.
                unsafe { add_column(kernel, (values, last), (panels, depth - 1), &mut sums) };
            }
            finish_block(sums, block * ROWS, rows.len(), group * PANELS * PANEL, &mut finish);
        }
    }
}

/// # Safety
/// Each of `rows` has a lane's worth of values at `across`, and each of `panels` has the row `index`.
#[inline(always)]
unsafe fn add_column<K: Kernel, const ROWS: usize, const PANELS: usize>(
    kernel: K,
    (rows, across): ([&[K::Value]; ROWS], u32),
    (panels, index): ([&[PanelRow]; PANELS], usize),
    sums: &mut [[Lanes<K>; PANELS]; ROWS],
) {
    let simd = kernel.simd();
    for row in 0..ROWS {
        // SAFETY: by the caller's promise.
        let lane =
            unsafe { rows[row].as_ptr().add(across as usize).cast::<i32>().read_unaligned() };
        let values = i32x16::splat(simd, lane);
        for panel in 0..PANELS {
            // SAFETY: by the caller's promise.
            let weights = i32x16::from_slice(simd, unsafe { panels[panel].get_unchecked(index) });
            sums[row][panel] = kernel.dot(sums[row][panel], values, weights);
        }
    }
}

#[inline(always)]
pub fn finish_block<T: Copy, const ROWS: usize, const PANELS: usize>(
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
