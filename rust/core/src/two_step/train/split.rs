//! Choosing a tree's four tests, on windows that were drawn by weight and so count equally.

use fearless_simd::i8x16;
use fearless_simd::prelude::*;
use rand::Rng;

use crate::simd::dispatch;
use crate::two_step::channels::{PLANES, Test, WINDOW, WINDOW_VALUES, Window, ZERO};
use crate::{Result, Runtime};

/// Windows per block of the table.
pub const BLOCK: usize = 512;
/// A threshold is chosen among differences this many bits coarse.
const BIN_BITS: u32 = 2;
const BINS: usize = 256 >> BIN_BITS;
/// The leaves that a last test divides: eight for positives, then eight for negatives.
const GROUPS: usize = 16;
const EDGE_PLANES: std::ops::Range<usize> = 3..8;
const FINALISTS: usize = 4;
const NUDGES: usize = 24;
const PAIRS_PER_TASK: usize = 16;

type Pair = [u16; 2];

/// Some windows, transposed so that one value of all of them lies together.
struct SampleBlock {
    values: Vec<[i8; BLOCK]>,
    groups: [u8; BLOCK],
}

#[derive(Default)]
pub struct SampleTable {
    blocks: Vec<SampleBlock>,
}

impl SampleTable {
    /// `windows` are whole blocks. Their first half are the positives.
    pub fn fill(&mut self, runtime: Runtime<'_>, windows: &[&Window]) -> Result<()> {
        let empty =
            || SampleBlock { values: vec![[0; BLOCK]; WINDOW_VALUES + 1], groups: [0; BLOCK] };
        self.blocks.resize_with(windows.len() / BLOCK, empty);
        runtime.map(
            self.blocks.iter_mut().zip(windows.chunks(BLOCK)).enumerate(),
            |(index, (block, own))| {
                block.groups =
                    std::array::from_fn(
                        |at| if index * BLOCK + at < windows.len() / 2 { 0 } else { 8 },
                    );
                dispatch!(runtime.simd, simd => transpose(simd, own, &mut block.values));
                Ok(())
            },
        )?;
        Ok(())
    }

    /// Each test is the best of `tries` random pairs of values, and of the pairs next to the best.
    pub fn choose_tests(
        &mut self,
        runtime: Runtime<'_>,
        tries: usize,
        rng: &mut impl Rng,
    ) -> Result<[Test; 4]> {
        let mut tests = [Test::default(); 4];
        for (depth, test) in tests.iter_mut().enumerate() {
            let mut ranked =
                self.rank(runtime, &Vec::from_iter((0..tries).map(|_| random_pair(rng))))?;
            for _ in 0..2 {
                ranked.truncate(FINALISTS);
                let near = (0..FINALISTS * NUDGES)
                    .map(|index| nudged(rng, ranked[index % ranked.len()].1.values));
                ranked.extend(self.rank(runtime, &Vec::from_iter(near))?);
                ranked.sort_by(|a, b| a.0.total_cmp(&b.0));
                ranked.dedup_by_key(|(_, test)| *test);
            }
            *test = ranked[0].1;
            for SampleBlock { values, groups } in self.blocks.iter_mut().filter(|_| depth < 3) {
                let [a, b] = test.values.map(|index| &values[usize::from(index)]);
                for ((group, a), &b) in groups.iter_mut().zip(a).zip(b) {
                    *group |= u8::from(a.saturating_sub(b) > test.threshold) << depth;
                }
            }
        }
        Ok(tests)
    }

    /// Each pair's best test with its cost, the best first.
    fn rank(&self, runtime: Runtime<'_>, pairs: &[Pair]) -> Result<Vec<(f32, Test)>> {
        let parts = runtime.map(pairs.chunks(PAIRS_PER_TASK), |pairs| {
            Ok(Vec::from_iter(
                pairs.iter().map(|&pair| dispatch!(runtime.simd, _simd => self.best_test(pair))),
            ))
        })?;
        let mut ranked = parts.concat();
        ranked.sort_by(|a, b| a.0.total_cmp(&b.0));
        Ok(ranked)
    }

    /// The cost is the sum, over the leaves, of the root of positives times negatives.
    #[inline(always)]
    fn best_test(&self, values: Pair) -> (f32, Test) {
        let mut counts = [0u32; BINS * GROUPS];
        let mut slots = [0u16; BLOCK];
        for block in &self.blocks {
            let [a, b] = values.map(|index| &block.values[usize::from(index)]);
            for index in 0..BLOCK {
                let bin = (a[index].saturating_sub(b[index]) as u8 ^ 0x80) >> BIN_BITS;
                slots[index] = u16::from(bin) * GROUPS as u16 + u16::from(block.groups[index]);
            }
            for &slot in &slots {
                counts[usize::from(slot) % (BINS * GROUPS)] += 1;
            }
        }
        let mut running = [[0.0f32; GROUPS]; BINS];
        let mut total = [0.0; GROUPS];
        for (running, counts) in running.iter_mut().zip(counts.as_chunks::<GROUPS>().0) {
            total = std::array::from_fn(|group| total[group] + counts[group] as i32 as f32);
            *running = total;
        }
        let mut best = (f32::INFINITY, 0);
        for (bin, low) in running[..BINS - 1].iter().enumerate() {
            let costs: [f32; 8] = std::array::from_fn(|leaf| {
                let (positives, negatives) = (low[leaf], low[leaf + 8]);
                ((positives + 1.0) * (negatives + 1.0)).sqrt()
                    + ((total[leaf] - positives + 1.0) * (total[leaf + 8] - negatives + 1.0)).sqrt()
            });
            let cost: f32 = costs.iter().sum();
            if cost < best.0 {
                best = (cost, bin);
            }
        }
        (best.0, Test { values, threshold: ((((best.1 + 1) << BIN_BITS) - 1) as u8 ^ 0x80) as i8 })
    }
}

/// In squares of 16 windows by 16 values. Interleaving the rows four times transposes a square.
#[inline(always)]
fn transpose<S: Simd>(simd: S, windows: &[&Window], out: &mut [[i8; BLOCK]]) {
    for (cache_line, windows) in windows.chunks(64).enumerate() {
        for start in (0..WINDOW_VALUES).step_by(16).map(|start| start.min(WINDOW_VALUES - 16)) {
            for (square, windows) in windows.as_chunks::<16>().0.iter().enumerate() {
                let mut rows = [i8x16::splat(simd, 0); 16];
                for (row, window) in rows.iter_mut().zip(windows) {
                    *row = i8x16::from_slice(simd, &window[start..start + 16]);
                }
                for _ in 0..4 {
                    let before = rows;
                    for row in 0..8 {
                        (rows[2 * row], rows[2 * row + 1]) =
                            before[row].interleave(before[row + 8]);
                    }
                }
                for (row, out) in rows.iter().zip(&mut out[start..]) {
                    row.store_slice(&mut out[64 * cache_line + 16 * square..][..16]);
                }
            }
        }
    }
}

fn value_at(plane: usize, cell: [usize; 2]) -> u16 {
    ((plane * WINDOW + cell[1]) * WINDOW + cell[0]) as u16
}

fn cell_near(rng: &mut impl Rng, cell: [usize; 2], reach: usize) -> [usize; 2] {
    cell.map(|at| rng.random_range(at.saturating_sub(reach)..=(at + reach).min(WINDOW - 1)))
}

/// Most good pairs lie near each other, in one plane or in two planes of edges.
fn random_pair(rng: &mut impl Rng) -> Pair {
    let plane = rng.random_range(0..PLANES);
    let cell = [(); 2].map(|()| (rng.random_range(0..WINDOW) + rng.random_range(0..=WINDOW)) / 2);
    let other = match rng.random_range(0..10) {
        0 | 1 => ZERO,
        2 | 3 => value_at(plane, cell_near(rng, cell, WINDOW)),
        4..=6 if EDGE_PLANES.contains(&plane) => {
            value_at(rng.random_range(EDGE_PLANES), cell_near(rng, cell, 1))
        }
        _ => value_at(plane, cell_near(rng, cell, 3)),
    };
    [value_at(plane, cell), other]
}

fn nudged(rng: &mut impl Rng, pair: Pair) -> Pair {
    let moved = rng.random_range(0..3);
    [0, 1].map(|end| {
        if pair[end] == ZERO || moved == 1 - end {
            return pair[end];
        }
        let index = usize::from(pair[end]);
        let mut plane = index / (WINDOW * WINDOW);
        if EDGE_PLANES.contains(&plane) && rng.random_bool(0.2) {
            plane = rng.random_range(EDGE_PLANES);
        }
        value_at(plane, cell_near(rng, [index % WINDOW, index / WINDOW % WINDOW], 1))
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::random::generator;
    use crate::simd::SimdLevel;

    #[test]
    fn the_best_threshold_and_its_cost_equal_the_naive_loops() {
        let mut rng = generator(0);
        let mut windows = vec![[0i8; WINDOW_VALUES + 1]; 2 * BLOCK];
        for (index, window) in windows.iter_mut().enumerate() {
            window[..WINDOW_VALUES]
                .fill_with(|| rng.random_range(-100..80) + 40 * i8::from(index < BLOCK));
        }
        for level in SimdLevel::available() {
            let (runtime, mut table) = (Runtime::new(level, 2), SampleTable::default());
            table.fill(runtime, &Vec::from_iter(&windows)).unwrap();
            for values in [[0, ZERO], [ZERO - 1, 17], [ZERO, 1000]] {
                let cost = |test: Test| -> f32 {
                    let count = |half: &[Window], side| {
                        half.iter().filter(|&window| test.holds(window) == side).count() as f32
                    };
                    let leaf = |side| {
                        ((count(&windows[..BLOCK], side) + 1.0)
                            * (count(&windows[BLOCK..], side) + 1.0))
                            .sqrt()
                    };
                    // Fourteen of the leaves are empty.
                    leaf(false) + leaf(true) + 14.0
                };
                let costs =
                    (-125..124).step_by(4).map(|threshold| cost(Test { values, threshold }));
                let (least, test) = table.rank(runtime, &[values]).unwrap()[0];
                assert!(
                    (least - cost(test)).abs() < 0.01
                        && (least - costs.fold(f32::MAX, f32::min)).abs() < 0.01
                );
            }
        }
    }
}
