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

/// `out = matrix strip`, four rows at a time so that the additions overlap.
#[inline(always)]
fn multiply<S: Simd, V: SimdFloat<S>>(matrix: &[V::Element], strip: &[V], out: &mut [V], zero: V) {
    let (depth, last) = (strip.len(), out.len() - 1);
    for (block, out) in out.chunks_mut(4).enumerate() {
        let row = |offset: usize| &matrix[(4 * block + offset).min(last) * depth..][..depth];
        let rows = [row(0), row(1), row(2), row(3)];
        let mut sums = [zero; 4];
        for (k, &values) in strip.iter().enumerate() {
            for (sum, row) in sums.iter_mut().zip(rows) {
                *sum += values * row[k];
            }
        }
        match <&mut [V; 4]>::try_from(&mut *out) {
            Ok(out) => *out = sums,
            Err(_) => out.copy_from_slice(&sums[..out.len()]),
        }
    }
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
