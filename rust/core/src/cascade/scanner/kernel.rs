//! One stage over a few vectors of windows. Every scan, crop score and training step ends up here.

use fearless_simd::prelude::*;
use fearless_simd::u8x16;

use super::model::{LBP_CELLS, Model};
use super::program::{Branch, NodeStep, Program};
pub use super::program::{Probe, Shape};

/// The integrals of one vector of windows.
#[derive(Clone, Copy)]
pub struct WindowVector<'a, S: Simd> {
    /// From the first window's origin on.
    integrals: &'a [i32],
    norms: S::f32s,
}

impl<'a, S: Simd> WindowVector<'a, S> {
    #[inline(always)]
    pub fn new(simd: S, integrals: &'a [i32], norms: &[f32]) -> Self {
        Self { integrals, norms: S::f32s::from_slice(simd, &norms[..S::f32s::LEN]) }
    }

    /// Whether a vector can be loaded at every offset up to `reach`.
    #[inline(always)]
    pub fn covers(self, reach: usize) -> bool {
        reach + S::i32s::LEN <= self.integrals.len()
    }

    /// # Safety
    /// `self` covers `offset`.
    #[inline(always)]
    unsafe fn at(self, offset: u32) -> S::i32s {
        let start = offset as usize;
        // SAFETY: the caller's promise. A check on every corner would halve the scan's speed.
        let lanes = unsafe { self.integrals.get_unchecked(start..start + S::i32s::LEN) };
        S::i32s::from_slice(self.norms.token(), lanes)
    }

    /// # Safety
    /// `self` covers the four corners.
    #[inline(always)]
    unsafe fn rect(self, corners: &[u32]) -> S::i32s {
        // SAFETY: the caller's promise.
        unsafe {
            (self.at(corners[0]) - self.at(corners[2]))
                + (self.at(corners[1]) - self.at(corners[3]))
        }
    }

    /// The normalised value of a Haar probe. `shape` is the probe's, apart so that it can be constant.
    ///
    /// # Safety
    /// `self` covers the probe's reach.
    #[inline(always)]
    pub unsafe fn haar(self, shape: Shape, probe: &Probe) -> S::f32s {
        let Probe { corners, weights, .. } = probe;
        // SAFETY: the reach is the greatest of the corners.
        let raw: S::f32s = unsafe {
            match shape {
                Shape::Edge => {
                    let middle = self.at(corners[4]) - self.at(corners[5]);
                    (self.rect(corners) + middle + middle).to_float()
                }
                Shape::Nested => {
                    (self.rect(corners) + self.rect(&corners[4..]) * probe.factor).to_float()
                }
                Shape::Checker => {
                    let outer = self.at(corners[0])
                        + self.at(corners[1])
                        + self.at(corners[2])
                        + self.at(corners[3]);
                    let sides = self.at(corners[4])
                        + self.at(corners[5])
                        + self.at(corners[6])
                        + self.at(corners[7]);
                    (outer + (((self.at(corners[8]) << 1) - sides) << 1)).to_float()
                }
                _ => {
                    let pair = self.rect(corners).to_float::<S::f32s>() * weights[0]
                        + self.rect(&corners[4..]).to_float::<S::f32s>() * weights[1];
                    match shape {
                        Shape::Triple => {
                            pair + self.rect(&corners[8..]).to_float::<S::f32s>() * weights[2]
                        }
                        _ => pair,
                    }
                }
            }
        };
        raw * self.norms
    }

    /// The bits of an LBP probe's code, lowest first.
    ///
    /// # Safety
    /// `self` covers the reach of the probe, whose shape is `Lbp`.
    #[inline(always)]
    pub unsafe fn lbp_bits(self, probe: &Probe) -> [S::mask32s; 8] {
        let simd = self.norms.token();
        let mut cells = [[S::i32s::splat(simd, 0); 3]; 4];
        for (line, &row) in cells.iter_mut().zip(&probe.corners[4..8]) {
            for (cell, columns) in line.iter_mut().zip(probe.corners.windows(2)) {
                // SAFETY: the reach is the greatest column plus the greatest row.
                *cell = unsafe { self.at(row + columns[1]) - self.at(row + columns[0]) };
            }
        }
        let centre = cells[2][1] - cells[1][1];
        let mut bits = [S::mask32s::splat(simd, false); 8];
        for (bit, (column, row)) in bits.iter_mut().zip(LBP_CELLS) {
            *bit = (cells[row + 1][column] - cells[row][column]).simd_ge(centre);
        }
        bits
    }

    /// # Safety
    /// `self` covers the reach of the step's probe, whose shape is `shape`.
    #[inline(always)]
    unsafe fn go_left(self, shape: Shape, step: &NodeStep, sets: &[[u8; 32]]) -> S::mask32s {
        if shape != Shape::Lbp {
            // SAFETY: the caller's promise.
            return unsafe { self.haar(shape, &step.probe) }.simd_lt(step.threshold);
        }
        let simd = self.norms.token();
        // SAFETY: the caller's promise.
        let bits = unsafe { self.lbp_bits(&step.probe) };
        // Byte shuffles look the code up: bits 3 to 6 pick a byte of each half of the set.
        let byte = number::<S>(simd, &bits[3..7]).to_bytes();
        let (low, high) = sets[step.set as usize].split_at(16);
        let low: S::i32s = S::u8s::block_splat(u8x16::from_slice(simd, low))
            .swizzle_dyn_within_blocks(byte)
            .bitcast();
        let high: S::i32s = S::u8s::block_splat(u8x16::from_slice(simd, high))
            .swizzle_dyn_within_blocks(byte)
            .bitcast();
        ((bits[7].select(high, low) >> number::<S>(simd, &bits[..3])) & 1).simd_eq(1)
    }
}

/// The number with these bits, lowest first.
#[inline(always)]
pub fn number<S: Simd>(simd: S, bits: &[S::mask32s]) -> S::i32s {
    let mut value = S::i32s::splat(simd, 0);
    for (place, bit) in bits.iter().enumerate() {
        value |= bit.to_vector() & (1 << place);
    }
    value
}

/// Runs `$body` with `$shape` as a constant, so that its loops are compiled once per shape.
macro_rules! with_constant {
    ($shape:ident = $value:expr, $body:block) => {
        with_constant!($shape = $value, $body, Edge Nested Checker Pair Triple Lbp)
    };
    ($shape:ident = $value:expr, $body:block, $($name:ident)+) => {
        match $value {
            $(Shape::$name => {
                let $shape = Shape::$name;
                $body
            })+
        }
    };
}

/// Runs a model's stages on windows in one layout.
pub struct Kernel<'a, S: Simd, const VECTORS: usize> {
    simd: S,
    model: &'a Model,
    program: &'a Program,
    /// What each node of the current tree gave.
    node_values: Vec<[S::i32s; VECTORS]>,
}

impl<'a, S: Simd, const VECTORS: usize> Kernel<'a, S, VECTORS> {
    #[inline(always)]
    pub fn new(simd: S, model: &'a Model, program: &'a Program) -> Self {
        Self {
            simd,
            model,
            program,
            node_values: vec![[S::i32s::splat(simd, 0); VECTORS]; program.largest_tree],
        }
    }

    /// Replaces `sums` with the stage's, and returns which of the `live` lanes pass.
    #[inline(always)]
    pub fn run(
        &mut self,
        stage_index: usize,
        windows: &[WindowVector<'_, S>; VECTORS],
        sums: &mut [S::i32s; VECTORS],
        mut live: [u32; VECTORS],
    ) -> [u32; VECTORS] {
        let Program { stages, sets, reach, .. } = self.program;
        let stage = &stages[stage_index];
        for (windows, sum) in windows.iter().zip(sums.iter_mut()) {
            assert!(windows.covers(*reach));
            *sum = if self.model.carried {
                *sum + stage.bias
            } else {
                S::i32s::splat(self.simd, stage.bias)
            };
        }
        for run in &stage.stumps {
            with_constant!(shape = run[0].probe.shape, {
                for step in run {
                    let Branch::Leaf(gain) = step.outcomes[0] else { continue };
                    for (windows, sum) in windows.iter().zip(sums.iter_mut()) {
                        // SAFETY: the program's reach, asserted above, bounds every step's.
                        *sum += unsafe { windows.go_left(shape, step, sets) }.to_vector() & gain;
                    }
                }
            });
        }
        for step in &stage.trees {
            let mut left = [S::mask32s::splat(self.simd, false); VECTORS];
            with_constant!(shape = step.probe.shape, {
                for (windows, left) in windows.iter().zip(&mut left) {
                    // SAFETY: as for stumps.
                    *left = unsafe { windows.go_left(shape, step, sets) };
                }
            });
            let (mut values, if_right) =
                (self.outcome(step.outcomes[0]), self.outcome(step.outcomes[1]));
            for vector in 0..VECTORS {
                values[vector] = left[vector].select(values[vector], if_right[vector]);
            }
            if step.node == 0 {
                for (sum, value) in sums.iter_mut().zip(values) {
                    *sum += value;
                }
            } else {
                self.node_values[usize::from(step.node)] = values;
            }
        }
        for vector in 0..VECTORS {
            live[vector] &= sums[vector].simd_ge(stage.thresholds[0]).to_bitmask() as u32;
            let unsure =
                live[vector] & sums[vector].simd_lt(stage.thresholds[1]).to_bitmask() as u32;
            for lane in lanes(unsure) {
                let (integrals, norm) =
                    (&windows[vector].integrals[lane..], windows[vector].norms[lane]);
                let sum = literal_sum(self.model, self.program, stage_index, integrals, norm);
                live[vector] &=
                    !(u32::from(sum < self.model.stages[stage_index].pass_threshold()) << lane);
            }
        }
        live
    }

    #[inline(always)]
    fn outcome(&self, outcome: Branch) -> [S::i32s; VECTORS] {
        match outcome {
            Branch::Leaf(value) => [S::i32s::splat(self.simd, value); VECTORS],
            Branch::Node(node) => self.node_values[usize::from(node)],
        }
    }
}

/// A stage's sum for one window, with no leaf rounded.
#[inline(never)]
pub fn literal_sum(
    model: &Model,
    program: &Program,
    stage: usize,
    integrals: &[i32],
    norm: f32,
) -> f64 {
    model.stages[stage].sum(|x, y, tilted| integrals[program.layout.offset(x, y, tilted)], norm)
}

/// The positions of the set bits, lowest first.
#[inline(always)]
pub fn lanes(mut mask: u32) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let lane = (mask != 0).then(|| mask.trailing_zeros() as usize);
        mask &= mask.wrapping_sub(1);
        lane
    })
}

/// OpenCV's reciprocal of (area x standard deviation), from the sums over a window less its border.
#[inline(always)]
pub fn norm(area: f64, sum: i32, squares: i32) -> f32 {
    let sum = f64::from(sum);
    (1.0 / (area * f64::from(squares as u32) - sum * sum).sqrt()) as f32
}
