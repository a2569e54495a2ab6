//! Orthogonalising a matrix by Newton-Schulz iteration, which is the heart of the Muon optimizer.

use fearless_simd::prelude::*;

use super::float_product::{Right, add_product};
use super::transpose::{transpose, transpose_tile};
use crate::aligned::Aligned;
use crate::nn::PANEL;
use crate::nn::product::{Left, steps};
use crate::simd::{SimdLevel, dispatch};

/// Repeated, the odd polynomial with these coefficients takes every value in (0, 1] near to 1.
const POLYNOMIAL: [f32; 3] = [3.4445, -4.775, 2.0315];
const REPEATS: usize = 4;
const STRIP: usize = 2 * PANEL;

/// Brings all but the smallest singular values near to 1.
pub fn orthogonalise(level: SimdLevel, matrix: &mut [f32], width: usize) {
    let height = matrix.len() / width;
    // The iteration's work grows with the cube of the matrix's width.
    if width <= height || !height.is_multiple_of(PANEL) {
        let direction = dispatch!(level, simd => orthogonalised(simd, matrix, width));
        matrix.copy_from_slice(&direction);
    } else {
        let mut turned = Aligned::zeros(matrix.len());
        transpose(level, matrix, width, &mut turned);
        transpose(
            level,
            &dispatch!(level, simd => orthogonalised(simd, &turned, height)),
            height,
            matrix,
        );
    }
}

/// The iteration runs on the square matrix of the columns' products, which is much smaller than the
/// matrix itself.
#[inline(always)]
fn orthogonalised<S: Simd>(simd: S, matrix: &[f32], width: usize) -> Aligned<f32> {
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
        simd.vectorize(
            #[inline(always)]
            || {
                for row in (0..below.len() / side).step_by(PANEL) {
                    for column in (0..width).step_by(PANEL) {
                        let to = (&mut strip[column * side + first + width + row..], side);
                        transpose_tile(simd, (&below[row * side + first + column..], side), to);
                    }
                }
            },
        );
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn orthogonalising_evens_out_singular_values() {
        // The rows are cosine waves, which are orthogonal, so their lengths are the singular values.
        const WIDTH: usize = 80;
        let wave = |row: usize, column: usize| {
            let angle =
                std::f32::consts::PI * (row as f32 + 0.5) * (column as f32 + 0.5) / WIDTH as f32;
            angle.cos() * (2.0 / WIDTH as f32).sqrt()
        };
        let value = |at: usize| 0.96f32.powi((at / WIDTH) as i32) * wave(at / WIDTH, at % WIDTH);
        let matrix = Vec::from_iter((0..WIDTH * WIDTH).map(value));
        for level in SimdLevel::available() {
            let mut result = matrix.clone();
            orthogonalise(level, &mut result, WIDTH);
            for (row, values) in result.chunks(WIDTH).enumerate() {
                for other in 0..WIDTH {
                    let share: f32 =
                        values.iter().enumerate().map(|(at, value)| value * wave(other, at)).sum();
                    let range = if other == row { 0.6..=1.25 } else { -1e-3..=1e-3 };
                    assert!(range.contains(&share), "row {row} has {share} of wave {other}");
                }
            }
        }
    }
}
