//! The standardizing transform of the image Euclidean distance (IMED).
//!
//! The metric G is a Kronecker product, so its square root acts on an image X as `A X B`, where A
//! and B are the roots of the metrics along the two axes.

use fearless_simd::prelude::*;

use crate::simd::dispatch;
use crate::{Result, Runtime, ensure};

/// Multiplications in one task, and in one image past which it checks for cancelling by itself.
const TASK_WORK: usize = 1 << 23;
/// Lanes in the widest vector of any instruction set.
const MAX_LANES: usize = 16;

pub struct Transform<T> {
    rows: usize,
    columns: usize,
    vertical: Vec<T>,
    /// Each row is padded with zeros to whole vectors.
    horizontal: Vec<T>,
}

impl<T: SimdFloatElement + Send + Sync> Transform<T> {
    /// `vertical` is A and `horizontal` is B, both square and row by row.
    pub fn new(vertical: &[T], horizontal: &[T]) -> Result<Self> {
        let (rows, columns) = (vertical.len().isqrt(), horizontal.len().isqrt());
        ensure!(rows > 0 && rows * rows == vertical.len(), "vertical must be a square matrix");
        ensure!(
            columns > 0 && columns * columns == horizontal.len(),
            "horizontal must be a square matrix"
        );
        let stride = columns.next_multiple_of(MAX_LANES);
        let mut padded = vec![T::default(); columns * stride];
        for (to, from) in padded.chunks_exact_mut(stride).zip(horizontal.chunks_exact(columns)) {
            to[..columns].copy_from_slice(from);
        }
        Ok(Self { rows, columns, vertical: vertical.to_vec(), horizontal: padded })
    }

    pub fn pixels(&self) -> usize {
        self.rows * self.columns
    }

    /// Transforms images that lie one after another. Every instruction set gives the same bits.
    pub fn apply(&self, images: &[T], out: &mut [T], runtime: Runtime) -> Result<()> {
        ensure!(
            images.len().is_multiple_of(self.pixels()) && images.len() == out.len(),
            "images and out must hold equally many images of {} pixels",
            self.pixels()
        );
        let step = TASK_WORK.div_ceil(self.work_per_image()) * self.pixels();
        runtime.map(images.chunks(step).zip(out.chunks_mut(step)), |(images, out)| {
            dispatch!(runtime.simd, simd => self.apply_with(simd, images, out, runtime))
        })?;
        Ok(())
    }

    fn work_per_image(&self) -> usize {
        self.pixels() * (self.rows + self.columns)
    }

    /// Works on strips one vector wide: a strip of `A X B` needs only that strip of `X B`.
    #[inline(always)]
    fn apply_with<S: Simd>(
        &self,
        simd: S,
        images: &[T],
        out: &mut [T],
        runtime: Runtime,
    ) -> Result<()> {
        let lanes = T::Native::<S>::LEN;
        let zero = T::Native::<S>::splat(simd, T::default());
        let mut strips = Vec::new();
        for start in (0..self.columns).step_by(lanes) {
            for row in self.horizontal.chunks_exact(self.columns.next_multiple_of(MAX_LANES)) {
                strips.push(T::Native::<S>::from_slice(simd, &row[start..start + lanes]));
            }
        }
        let (mut half, mut whole) = (vec![zero; self.rows], vec![zero; self.rows]);
        let pixels = self.pixels();
        for (image, out) in images.chunks_exact(pixels).zip(out.chunks_exact_mut(pixels)) {
            // The last strip goes first: it spills into the next row, which the others overwrite.
            for (index, strip) in strips.chunks_exact(self.columns).enumerate().rev() {
                if self.work_per_image() > TASK_WORK {
                    runtime.check()?;
                }
                prefetch_after(image, index, strips.len() / self.columns);
                prefetch_after(out, index, strips.len() / self.columns);
                multiply(image, strip, &mut half, zero);
                multiply(&self.vertical, &half, &mut whole, zero);
                for (row, values) in whole.iter().enumerate() {
                    let rest = &mut out[row * self.columns + index * lanes..];
                    match rest.get_mut(..lanes) {
                        Some(to) => values.store_slice(to),
                        None => rest.copy_from_slice(&values.as_slice()[..rest.len()]),
                    }
                }
            }
        }
        Ok(())
    }
}

/// Asks for one of `parts` parts of the next image. The CPU does not foresee reads by strips.
#[inline(always)]
#[cfg_attr(not(target_arch = "x86_64"), expect(unused_variables))]
fn prefetch_after<T>(image: &[T], part: usize, parts: usize) {
    #[cfg(target_arch = "x86_64")]
    if size_of_val(image) <= 1 << 14 {
        use std::arch::x86_64::{_MM_HINT_T0, _mm_prefetch};
        let lines = size_of_val(image).div_ceil(64 * parts);
        for line in part * lines..(part + 1) * lines {
            let address = image.as_ptr_range().end.cast::<i8>().wrapping_add(64 * line);
            // SAFETY: every x86-64 CPU has SSE, and a prefetch of any address is harmless.
            unsafe { _mm_prefetch::<_MM_HINT_T0>(address) };
        }
    }
}

/// `out = matrix strip`, in blocks of rows whose additions overlap.
#[inline(always)]
fn multiply<S: Simd, V: SimdFloat<S>>(matrix: &[V::Element], strip: &[V], out: &mut [V], zero: V) {
    let (matrix, out) = multiply_blocks::<S, V, 8>(matrix, strip, out, zero);
    let (matrix, out) = multiply_blocks::<S, V, 4>(matrix, strip, out, zero);
    multiply_blocks::<S, V, 1>(matrix, strip, out, zero);
}

/// Returns the rows that fill no block.
#[inline(always)]
fn multiply_blocks<'a, S: Simd, V: SimdFloat<S>, const ROWS: usize>(
    mut matrix: &'a [V::Element],
    strip: &[V],
    out: &'a mut [V],
    zero: V,
) -> (&'a [V::Element], &'a mut [V]) {
    let (blocks, rest) = out.as_chunks_mut::<ROWS>();
    for block in blocks {
        let mut rows = [matrix; ROWS];
        for row in &mut rows {
            (*row, matrix) = matrix.split_at(strip.len());
        }
        let mut sums = [zero; ROWS];
        for (k, &values) in strip.iter().enumerate() {
            for index in 0..ROWS {
                sums[index] += values * rows[index][k];
            }
        }
        *block = sums;
    }
    (matrix, rest)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::simd::SimdLevel;

    #[test]
    fn equals_naive_sums_at_every_size_and_level() {
        let values = |count: usize| (0..count).map(|i| (i * 7 % 11) as f32).collect::<Vec<_>>();
        for (rows, columns) in (1..7).flat_map(|rows| (1..35).map(move |columns| (rows, columns))) {
            let (a, b, x) =
                (values(rows * rows), values(columns * columns), values(rows * columns));
            let naive = |at: usize| -> f32 {
                let (row, column) = (at / columns, at % columns);
                let term = |i| a[row * rows + i / columns] * b[i % columns * columns + column];
                x.iter().enumerate().map(|(i, pixel)| pixel * term(i)).sum()
            };
            for level in SimdLevel::available() {
                let mut out = vec![0.0; x.len()];
                Transform::new(&a, &b)
                    .unwrap()
                    .apply(&x, &mut out, Runtime::new(level, 1))
                    .unwrap();
                assert_eq!(out, (0..x.len()).map(naive).collect::<Vec<_>>());
            }
        }
    }
}
