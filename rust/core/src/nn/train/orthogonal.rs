//! Orthogonalising a matrix by Newton-Schulz iteration, which is the heart of the Muon optimizer.

use fearless_simd::prelude::*;

use crate::aligned::Aligned;
use crate::nn::PANEL;
use crate::nn::product::{Left, Right, add_product, steps};

/// Repeated, the odd polynomial with these coefficients takes every value in (0, 1] near to 1.
const POLYNOMIAL: [f32; 3] = [3.4445, -4.775, 2.0315];
const REPEATS: usize = 4;
const STRIP: usize = 2 * PANEL;

/// A dead unit's means would decay into subnormal numbers, which are very slow.
#[inline(always)]
pub fn flushed(value: f32) -> f32 {
    if value.abs() < 1e-15 { 0.0 } else { value }
}

/// The matrix with all but its smallest singular values brought near to 1. The iteration runs on the
/// square matrix of its columns' products, which is much smaller than the matrix itself.
#[inline(always)]
pub fn orthogonalised<S: Simd>(simd: S, matrix: &[f32], width: usize) -> Aligned<f32> {
    let (rows, columns) = (steps(matrix.len() / width, width), steps(width, 1));
    let transposed = Left { values: matrix, rows: &columns, columns: &rows };
    let mut gram =
        symmetric_product(simd, transposed, Right { values: matrix, rows: &rows, width });
    // This bounds the largest singular value's square, and more tightly than the trace does.
    let bound =
        gram.iter().map(|&value| f64::from(value).powi(2)).sum::<f64>().sqrt() as f32 + 1e-20;
    gram.iter_mut().for_each(|value| *value /= bound);
    // Each square matrix is a polynomial of the first, so all their products are symmetric.
    let square_rows = steps(width, width);
    let times = |left: &[f32], right: &[f32]| {
        let left = Left { values: left, rows: &square_rows, columns: &columns };
        symmetric_product(simd, left, Right { values: right, rows: &square_rows, width })
    };
    let mut transform = Aligned::default();
    for repeat in 0..REPEATS {
        let mut factor = times(&gram, &gram);
        for (value, &first_power) in factor.iter_mut().zip(gram.iter()) {
            *value = POLYNOMIAL[2] * *value + POLYNOMIAL[1] * first_power;
        }
        factor.iter_mut().step_by(width + 1).for_each(|value| *value += POLYNOMIAL[0]);
        if repeat + 1 < REPEATS {
            gram = times(&times(&factor, &gram), &factor);
        }
        transform = if repeat == 0 { factor } else { times(&transform, &factor) };
    }
    let scale = bound.sqrt().recip();
    transform.iter_mut().for_each(|value| *value *= scale);
    let mut result = Aligned::zeros(matrix.len());
    let left = Left { values: matrix, rows: &rows, columns: &columns };
    multiply(
        simd,
        left,
        Right { values: &transform, rows: &square_rows, width },
        &mut result,
        &rows,
    );
    result
}

/// Works out the lower half, in strips of columns, and mirrors it.
#[inline(never)]
fn symmetric_product<S: Simd>(simd: S, left: Left<'_, f32>, right: Right<'_>) -> Aligned<f32> {
    let side = right.width;
    let (mut result, rows) = (Aligned::zeros(side * side), steps(side, side));
    for first in (0..side).step_by(STRIP) {
        let width = STRIP.min(side - first);
        let left = Left { rows: &left.rows[first..], ..left };
        let right = Right { values: &right.values[first..], width, ..right };
        multiply(simd, left, right, &mut result[first..], &rows[first..]);
        let (strip, below) = result[first * side..].split_at_mut(width * side);
        for (column, out) in (first..).zip(strip.chunks_exact_mut(side)) {
            for (out, row) in out[first + width..].iter_mut().zip(below.chunks_exact(side)) {
                *out = row[column];
            }
        }
    }
    result
}

/// [`add_product`], compiled once for each instruction set, however many places call it.
#[inline(never)]
fn multiply<S: Simd>(
    simd: S,
    left: Left<'_, f32>,
    right: Right<'_>,
    out: &mut [f32],
    rows: &[u32],
) {
    simd.vectorize(
        #[inline(always)]
        || add_product(simd, left, right, out, rows),
    );
}
