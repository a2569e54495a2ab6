//! Integral images, a row at a time. All sums wrap, which leaves rectangle sums right.
//!
//! Entry (x, y) is the sum of the pixels above row y and left of column x. A *split* row holds its
//! even columns, then from its middle on its odd ones, so that a scan with a step of 2 also finds
//! the same corner of neighbouring windows side by side.

use fearless_simd::prelude::*;

/// How many entries past the requested ones a row must have room for.
pub const ROW_SLACK: usize = 32;

#[inline(always)]
fn running_sum<S: Simd>(mut values: S::i32s, carry: &mut S::i32s) -> S::i32s {
    values += values.shift_elements_right::<1>(0);
    values += values.shift_elements_right::<2>(0);
    if S::i32s::LEN > 4 {
        values += values.shift_elements_right::<4>(0);
    }
    if S::i32s::LEN > 8 {
        values += values.shift_elements_right::<8>(0);
    }
    let sums = values + *carry;
    *carry += values[S::i32s::LEN - 1];
    sums
}

#[inline(always)]
fn power<S: Simd, const SQUARED: bool>(pixels: S::i32s) -> S::i32s {
    let halves: S::i16s = pixels.bitcast();
    if SQUARED { halves.pairwise_dot_product(halves) } else { pixels }
}

#[inline(always)]
fn add_above<S: Simd>(sums: S::i32s, above: &[i32], row: &mut [i32], at: usize) {
    let lanes = S::i32s::LEN;
    (sums + S::i32s::from_slice(sums.token(), &above[at..][..lanes]))
        .store_slice(&mut row[at..][..lanes]);
}

/// Makes entries 0 to `width` of `row` from the row `above` and the `pixels` between them.
#[inline(always)]
pub fn next_row<S: Simd, const SQUARED: bool>(
    simd: S,
    pixels: &[u8],
    width: usize,
    split: bool,
    above: &[i32],
    row: &mut [i32],
) {
    let lanes = S::i32s::LEN;
    let mut carry = S::i32s::splat(simd, 0);
    if split {
        let odd_start = row.len() / 2;
        for x in (0..=width / 2).step_by(lanes) {
            let pairs = pixels[2 * x..][..2 * lanes].as_chunks().0;
            let pairs = S::i32s::from_fn(
                simd,
                #[inline(always)]
                |lane| u16::from_le_bytes(pairs[lane]).into(),
            );
            let (even, odd) = (power::<S, SQUARED>(pairs & 255), power::<S, SQUARED>(pairs >> 8));
            let through_even = running_sum::<S>(even + odd, &mut carry) - odd;
            add_above::<S>(through_even - even, above, row, x);
            add_above::<S>(through_even, above, row, odd_start + x);
        }
    } else {
        for x in (0..=width).step_by(lanes) {
            let pixels = &pixels[x..][..lanes];
            let values = power::<S, SQUARED>(S::i32s::from_fn(
                simd,
                #[inline(always)]
                |lane| pixels[lane].into(),
            ));
            add_above::<S>(running_sum::<S>(values, &mut carry) - values, above, row, x);
        }
    }
}

/// Makes the tilted integral from the upright one. Both have rows of `stride` values, and each of
/// their entries holds `DEPTH` images side by side.
///
/// A tilted entry is the difference of two running sums of row sums, one along each diagonal. What
/// a diagonal would have gathered outside the region is the same all along it, so it cancels in
/// every rectangle and can be left out.
#[inline(always)]
pub fn tilt<const DEPTH: usize>(
    upright: &[i32],
    tilted: &mut [i32],
    stride: usize,
    (columns, rows): (usize, usize),
    split: bool,
    diagonals: &mut Vec<i32>,
) {
    let length = (columns + rows + 2) * DEPTH;
    diagonals.clear();
    diagonals.resize(4 * length, 0);
    let (rising, falling) = diagonals.split_at_mut(2 * length);
    tilted[..stride].fill(0);
    // Diagonals are split like rows, so each half of a row meets consecutive entries.
    let halves = if split { 2 } else { 1 };
    let diagonal = |index: usize| index % halves * length + index / halves * DEPTH;
    let column = |x: usize| x % halves * (stride / 2) + x / halves * DEPTH;
    for y in 1..rows {
        let (above, row) = upright[(y - 1) * stride..][..2 * stride].split_at(stride);
        for x in 0..halves {
            let count = (columns - x).div_ceil(halves) * DEPTH;
            let row_sums = row[column(x)..][..count].iter().zip(&above[column(x)..]);
            let rising = &mut rising[diagonal(x + y)..][..count];
            let falling = &mut falling[diagonal(x + 1 + rows - y)..][..count];
            for ((rising, falling), (row, above)) in rising.iter_mut().zip(falling).zip(row_sums) {
                *rising = rising.wrapping_add(row.wrapping_sub(*above));
                *falling = falling.wrapping_add(row.wrapping_sub(*above));
            }
        }
        for x in 0..halves {
            let out =
                &mut tilted[y * stride + column(x)..][..(columns - x).div_ceil(halves) * DEPTH];
            let sums = rising[diagonal(x + y)..].iter().zip(&falling[diagonal(x + rows - y)..]);
            for (out, (rising, falling)) in out.iter_mut().zip(sums) {
                *out = rising.wrapping_sub(*falling);
            }
        }
    }
}
