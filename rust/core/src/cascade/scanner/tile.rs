//! The first stages over one tile of a level, while neighbouring windows are still alive together.

use fearless_simd::prelude::*;

use super::kernel::{Kernel, WindowVector, lanes, norm};
use super::layout::{IntegralLayout, Order, TILE};
use super::model::{Model, inner_rect};
use super::patches::{Candidate, Sheet};
use super::program::Program;
use crate::aligned::Aligned;
use crate::image::resize::{ROW_CHUNK, Resizer};
use crate::image::{Scaled, Size, integral};

/// One vector of neighbouring windows.
#[derive(Debug, Clone, Copy)]
pub struct WindowBlock {
    /// The first window's row of pixels, and its place among the windows that the row has.
    pub row: u16,
    pub column: u16,
    /// One bit per window: those that are still alive, and those that the last stage rejected.
    pub live: u16,
    pub failed: u16,
}

impl WindowBlock {
    /// Where the first window's origin lies in the integrals, the norms and the sums.
    #[inline(always)]
    fn base(self, layout: IntegralLayout) -> usize {
        usize::from(self.row) * layout.stride + usize::from(self.column)
    }
}

/// A tile's blocks, row by row from the left. Those with no window to try are absent.
pub struct BlockRows<'a> {
    pub blocks: &'a mut [WindowBlock],
    /// The windows in a block, and in a whole row of the tile.
    pub lanes: usize,
    pub columns: usize,
}

pub struct TileScanner {
    window: Size,
    tilted: bool,
    resizer: Resizer,
    /// With a margin of one pixel, for the neighbours of windows at the tile's edge.
    pixels: Vec<u8>,
    pixel_stride: usize,
    layout: IntegralLayout,
    integrals: Aligned<i32>,
    squares: Aligned<i32>,
    diagonals: Vec<i32>,
    norms: Vec<f32>,
    sums: Vec<i32>,
    blocks: Vec<WindowBlock>,
    /// The windows in a block.
    lanes: usize,
}

impl TileScanner {
    pub fn new(window: Size, tilted: bool) -> Self {
        let layout = IntegralLayout::new(Order::Dense, window);
        let pixel_stride = (layout.stride + 2).next_multiple_of(ROW_CHUNK);
        Self {
            window,
            tilted,
            resizer: Resizer::default(),
            pixels: vec![0; pixel_stride * (TILE.height + window.height + 2)],
            pixel_stride,
            layout,
            integrals: Aligned::zeros(layout.plane * (1 + usize::from(tilted))),
            squares: Aligned::zeros(layout.plane),
            diagonals: Vec::new(),
            norms: vec![0.0; layout.stride * TILE.height],
            sums: vec![0; layout.stride * TILE.height],
            blocks: Vec::new(),
            lanes: 0,
        }
    }

    pub fn sheet(&self) -> Sheet<'_> {
        Sheet::Tile { pixels: &self.pixels, stride: self.pixel_stride }
    }

    /// How far apart the origins of two windows lie when one is right above the other.
    pub fn pixel_stride(&self) -> usize {
        self.pixel_stride
    }

    /// A candidate's origin, from the tile's first one.
    pub fn position(&self, candidate: &Candidate) -> [i64; 2] {
        [candidate.origin % self.pixel_stride, candidate.origin / self.pixel_stride]
            .map(|index| index as i64 - 1)
    }

    fn step(&self) -> usize {
        if self.layout.order == Order::Split { 2 } else { 1 }
    }

    /// Prepares the windows whose origins fill `extent` from `corner`. With `max_norm`, norms are
    /// measured and flatter windows dropped.
    #[inline(always)]
    pub fn load<S: Simd>(
        &mut self,
        simd: S,
        image: Scaled<'_>,
        (corner, extent): ([i64; 2], Size),
        layout: IntegralLayout,
        max_norm: Option<f32>,
    ) {
        (self.layout, self.lanes) = (layout, S::i32s::LEN);
        let size =
            Size::new(extent.width + self.window.width - 1, extent.height + self.window.height - 1);
        let with_margin = Size::new(size.width + 2, size.height + 2);
        self.resizer.fill(
            simd,
            image,
            corner.map(|at| (at - 1) as f64),
            with_margin,
            &mut self.pixels,
            self.pixel_stride,
        );
        self.integrate(simd, size, max_norm.is_some());

        let (width, step) = (S::i32s::LEN, self.step());
        let columns = extent.width.div_ceil(step);
        self.blocks.clear();
        for y in (0..extent.height).step_by(step) {
            let row = y * layout.stride;
            if max_norm.is_some() {
                self.measure_row(row, columns.next_multiple_of(width));
            }
            for column in (0..columns).step_by(width) {
                let mut live = (1u32 << width.min(columns - column)) - 1;
                if let Some(max_norm) = max_norm {
                    let norms = S::f32s::from_slice(simd, &self.norms[row + column..][..width]);
                    live &= norms.simd_le(max_norm).to_bitmask() as u32;
                }
                if live != 0 {
                    self.blocks.push(WindowBlock {
                        row: y as u16,
                        column: column as u16,
                        live: live as u16,
                        failed: 0,
                    });
                }
            }
        }
    }

    #[inline(always)]
    fn integrate<S: Simd>(&mut self, simd: S, size: Size, with_squares: bool) {
        let (stride, split) = (self.layout.stride, self.step() == 2);
        for y in 0..size.height {
            let pixels = &self.pixels[(y + 1) * self.pixel_stride + 1..];
            let (above, row) = self.integrals[y * stride..][..2 * stride].split_at_mut(stride);
            integral::next_row::<S, false>(simd, pixels, size.width, split, above, row);
            if with_squares {
                let (above, row) = self.squares[y * stride..][..2 * stride].split_at_mut(stride);
                integral::next_row::<S, true>(simd, pixels, size.width, split, above, row);
            }
        }
        if self.tilted {
            let (upright, tilted) = self.integrals.split_at_mut(self.layout.plane);
            let entries = (size.width + 1, size.height + 1);
            integral::tilt::<1>(upright, tilted, stride, entries, split, &mut self.diagonals);
        }
    }

    #[inline(always)]
    fn measure_row(&mut self, row: usize, count: usize) {
        let inner = inner_rect(self.window);
        let area = f64::from(inner.width * inner.height);
        let corners = inner.corners(false).map(|(x, y)| row + self.layout.offset(x, y, false));
        let sums = corners.map(|start| &self.integrals[start..][..count]);
        let squares = corners.map(|start| &self.squares[start..][..count]);
        for (x, out) in self.norms[row..][..count].iter_mut().enumerate() {
            let rect = |[a, b, c, d]: [&[i32]; 4]| {
                a[x].wrapping_add(b[x]).wrapping_sub(c[x]).wrapping_sub(d[x])
            };
            *out = norm(area, rect(sums), rect(squares));
        }
    }

    /// Runs one stage. Blocks that it empties stay until [`Self::drop_empty_blocks`].
    #[inline(always)]
    pub fn run_stage<S: Simd, const VECTORS: usize>(
        &mut self,
        simd: S,
        (model, program): (&Model, &Program),
        stage: usize,
    ) {
        let width = S::i32s::LEN;
        let mut kernel = Kernel::<S, VECTORS>::new(simd, model, program);
        let integrals = &self.integrals[..];
        for group in self.blocks.chunks_mut(VECTORS) {
            let mut windows = [WindowVector::new(simd, integrals, &self.norms); VECTORS];
            let mut sums = [S::i32s::splat(simd, 0); VECTORS];
            let mut live = [0; VECTORS];
            for vector in 0..VECTORS {
                let block =
                    group.get(vector).copied().unwrap_or(WindowBlock { live: 0, ..group[0] });
                let base = block.base(self.layout);
                live[vector] = block.live.into();
                windows[vector] = WindowVector::new(simd, &integrals[base..], &self.norms[base..]);
                if model.carried && stage > 0 {
                    sums[vector] = S::i32s::from_slice(simd, &self.sums[base..][..width]);
                }
            }
            let passing = kernel.run(stage, &windows, &mut sums, live);
            for (vector, block) in group.iter_mut().enumerate() {
                block.failed = block.live & !passing[vector] as u16;
                block.live = passing[vector] as u16;
                if model.carried {
                    sums[vector].store_slice(&mut self.sums[block.base(self.layout)..][..width]);
                }
            }
        }
    }

    pub fn block_rows(&mut self) -> BlockRows<'_> {
        BlockRows { columns: TILE.width / self.step(), lanes: self.lanes, blocks: &mut self.blocks }
    }

    pub fn drop_empty_blocks(&mut self) {
        // Without a branch, which would be mispredicted half the time.
        let mut kept = 0;
        for index in 0..self.blocks.len() {
            let block = self.blocks[index];
            self.blocks[kept] = block;
            kept += usize::from(block.live != 0);
        }
        self.blocks.truncate(kept);
    }

    /// The number of lanes that the blocks take up, and of live windows in them.
    #[inline(always)]
    pub fn live_counts(&self) -> (usize, usize) {
        let windows = self.blocks.iter().map(|block| block.live.count_ones() as usize).sum();
        (self.blocks.len() * self.lanes, windows)
    }

    /// The live windows, which have passed `passed` stages.
    #[inline(always)]
    pub fn survivors(&self, passed: usize, out: &mut Vec<Candidate>) {
        out.clear();
        for block in &self.blocks {
            let base = block.base(self.layout);
            let (y, column) = (usize::from(block.row), usize::from(block.column));
            for lane in lanes(block.live.into()) {
                out.push(Candidate {
                    origin: (y + 1) * self.pixel_stride + (column + lane) * self.step() + 1,
                    norm: Some(self.norms[base + lane]),
                    sum: if passed == 0 { 0 } else { self.sums[base + lane] },
                    passed,
                    score: 0.0,
                });
            }
        }
    }
}
