//! Points stored for vector arithmetic, and the Gaussian kernel between them.

use fearless_simd::f32x16;
use fearless_simd::prelude::*;

use crate::simd::{SimdLevel, dispatch};
use crate::{Result, Runtime, ensure};

/// The same on every instruction set, which fixes the order of each sum.
const LANES: usize = 16;
/// Rows that are read together, so that their additions overlap.
const GROUP: usize = 4;
/// Queries that share one pass over the rows.
const TILE: usize = 32;

#[derive(Clone, Copy, Default)]
#[repr(align(64))]
struct Lanes([f32; LANES]);

/// Aligned rows, padded with zeros to whole blocks.
#[derive(Clone)]
pub struct Points {
    width: usize,
    stride: usize,
    blocks: Vec<Lanes>,
}

impl Points {
    pub fn new(values: &[f32], width: usize) -> Result<Self> {
        ensure!(
            !values.is_empty() && values.len().is_multiple_of(width),
            "points must hold at least one row and one column"
        );
        ensure!(values.iter().all(|value| value.is_finite()), "points hold NaN or infinity");
        let stride = width.div_ceil(LANES);
        let blocks = Vec::with_capacity(values.len() / width * stride);
        let mut rows = Self { width, stride, blocks };
        values.chunks_exact(width).for_each(|row| rows.push(row));
        Ok(rows)
    }

    pub fn count(&self) -> usize {
        self.blocks.len() / self.stride
    }

    pub(super) fn push(&mut self, row: &[f32]) {
        self.blocks.extend(to_blocks(row));
    }

    pub(super) fn to_vec(&self, index: usize) -> Vec<f32> {
        from_blocks(self.row(index), self.width)
    }

    /// Fills the square matrix `out` with the kernel between all rows.
    pub fn kernel_matrix(&self, out: &mut [f64], runtime: Runtime) -> Result<()> {
        let count = self.count();
        ensure!(out.len() == count * count, "out must have a row and a column for each point");
        runtime.map(out.chunks_mut(TILE * count).enumerate(), |(tile, out)| {
            self.kernel_tile(tile, out, runtime.simd);
            Ok(())
        })?;
        Ok(())
    }

    /// The kernel matrix times each of `vectors`, without holding the matrix.
    pub(super) fn kernel_times(
        &self,
        vectors: &[Vec<f64>],
        runtime: Runtime,
    ) -> Result<Vec<Vec<f64>>> {
        let count = self.count();
        let tiles = runtime.map_with(0..count.div_ceil(TILE), Vec::new, |kernel, tile| {
            kernel.resize(TILE.min(count - tile * TILE) * count, 0.0);
            self.kernel_tile(tile, kernel, runtime.simd);
            let times = |row| vectors.iter().map(|vector| dot(row, vector)).collect();
            Ok(kernel.chunks_exact(count).map(times).collect::<Vec<Vec<f64>>>())
        })?;
        Ok((0..vectors.len()).map(|i| tiles.iter().flatten().map(|row| row[i]).collect()).collect())
    }

    /// The kernel between `point` and every row.
    pub(super) fn kernel_at(&self, point: &[f32], level: SimdLevel) -> Vec<f64> {
        let mut out = vec![0.0; self.count()];
        self.kernel(&to_blocks(point).collect::<Vec<_>>(), &mut out, level);
        out
    }

    /// `sum weights_i (row_i - origin)`.
    pub(super) fn pull(&self, origin: &[f32], weights: &[f32], level: SimdLevel) -> Vec<f32> {
        let origin: Vec<_> = to_blocks(origin).collect();
        let mut sums = vec![Lanes::default(); self.stride];
        dispatch!(level, simd => for (group, weights) in weights.chunks(GROUP).enumerate() {
            let mut padded = [0.0; GROUP];
            padded.iter_mut().zip(weights).for_each(|(to, from)| *to = *from);
            add_pulls(simd, self.group(group), padded, &origin, &mut sums);
        });
        from_blocks(&sums, self.width)
    }

    fn kernel_tile(&self, tile: usize, out: &mut [f64], level: SimdLevel) {
        let queries = &self.blocks[tile * TILE * self.stride..];
        self.kernel(&queries[..out.len() / self.count() * self.stride], out, level);
    }

    fn kernel(&self, queries: &[Lanes], out: &mut [f64], level: SimdLevel) {
        let count = self.count();
        dispatch!(level, simd => for group in 0..count.div_ceil(GROUP) {
            let rows = self.group(group);
            for (index, query) in queries.chunks_exact(self.stride).enumerate() {
                let out = &mut out[index * count..][group * GROUP..count];
                for (to, distance) in out.iter_mut().zip(squared_distances(simd, rows, query)) {
                    *to = f64::from(distance);
                }
            }
        });
        out.iter_mut().for_each(|value| *value = (-*value).exp());
    }

    #[inline(always)]
    fn row(&self, index: usize) -> &[Lanes] {
        &self.blocks[index * self.stride..][..self.stride]
    }

    /// A short last group is filled up with its first row.
    #[inline(always)]
    fn group(&self, group: usize) -> [&[Lanes]; GROUP] {
        let mut rows = [self.row(group * GROUP); GROUP];
        for (offset, row) in rows.iter_mut().enumerate() {
            if (group * GROUP + offset) * self.stride < self.blocks.len() {
                *row = self.row(group * GROUP + offset);
            }
        }
        rows
    }
}

/// From differences, which stay accurate for near points where inner products would cancel.
#[inline(always)]
fn squared_distances<S: Simd>(simd: S, rows: [&[Lanes]; GROUP], query: &[Lanes]) -> [f32; GROUP] {
    let mut sums = [f32x16::splat(simd, 0.0); GROUP];
    for (k, block) in query.iter().enumerate() {
        for (sum, row) in sums.iter_mut().zip(rows) {
            let difference = load(simd, &row[k]) - load(simd, block);
            *sum += difference * difference;
        }
    }
    // Two rounds of pairwise sums leave four partial sums of each row; two more leave one.
    let all = pair_sums(pair_sums(sums[0], sums[1]), pair_sums(sums[2], sums[3]));
    let halved = pair_sums(all, all);
    let totals = pair_sums(halved, halved);
    [totals[0], totals[1], totals[2], totals[3]]
}

#[inline(always)]
fn pair_sums<S: Simd>(a: f32x16<S>, b: f32x16<S>) -> f32x16<S> {
    a.unzip_low(b) + a.unzip_high(b)
}

#[inline(always)]
fn add_pulls<S: Simd>(
    simd: S,
    rows: [&[Lanes]; GROUP],
    weights: [f32; GROUP],
    origin: &[Lanes],
    sums: &mut [Lanes],
) {
    for (k, (block, origin)) in sums.iter_mut().zip(origin).enumerate() {
        let mut sum = load(simd, block);
        for (row, weight) in rows.iter().zip(weights) {
            sum += (load(simd, &row[k]) - load(simd, origin)) * weight;
        }
        sum.store_array(&mut block.0);
    }
}

#[inline(always)]
fn load<S: Simd>(simd: S, block: &Lanes) -> f32x16<S> {
    f32x16::load_array_ref(simd, &block.0)
}

fn to_blocks(row: &[f32]) -> impl Iterator<Item = Lanes> {
    row.chunks(LANES).map(|values| {
        let mut block = Lanes::default();
        block.0[..values.len()].copy_from_slice(values);
        block
    })
}

fn from_blocks(blocks: &[Lanes], width: usize) -> Vec<f32> {
    blocks.iter().flat_map(|block| block.0).take(width).collect()
}

/// Over the shorter of the two.
pub(super) fn dot(a: &[f64], b: &[f64]) -> f64 {
    a.iter().zip(b).map(|(a, b)| a * b).sum()
}

/// `to += scale * from`, over the shorter of the two.
pub(super) fn add_scaled(to: &mut [f64], scale: f64, from: &[f64]) {
    to.iter_mut().zip(from).for_each(|(to, from)| *to += scale * from);
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn kernels_equal_naive_sums_at_every_size_and_level() {
        for (count, width) in (1..7).flat_map(|count| (1..35).map(move |width| (count, width))) {
            let values: Vec<_> = (0..count * width).map(|i| (i * 7 % 11) as f32 / 16.0).collect();
            let (rows, point) = (Points::new(&values, width).unwrap(), vec![0.25; width]);
            let weights: Vec<_> = (0..count).map(|i| i as f32 - 2.0).collect();
            let distance = |row: &[f32]| row.iter().map(|x| (x - 0.25).powi(2)).sum::<f32>();
            let kernel: Vec<_> =
                values.chunks(width).map(|row| f64::from(-distance(row)).exp()).collect();
            let pull: Vec<f32> = (0..width)
                .map(|k| (0..count).map(|i| weights[i] * (values[i * width + k] - 0.25)).sum())
                .collect();
            for level in SimdLevel::available() {
                assert_eq!(rows.kernel_at(&point, level), kernel);
                assert_eq!(rows.pull(&point, &weights, level), pull);
            }
        }
    }
}
