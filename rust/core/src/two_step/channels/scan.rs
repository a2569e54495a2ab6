//! Runs the trees over a tile of one pyramid level. A vector's lanes are neighbouring windows.

use fearless_simd::prelude::*;
use fearless_simd::u8x16;

use super::planes::{ROW, STRIDE};
use super::{CELL, PLANES, Planes, STAGE, Trees, WINDOW, WINDOW_VALUES, Window};
use crate::image::{Picture, Size};
use crate::simd::{SimdLevel, dispatch};

/// An object's side in pixels of its level. The rest of the window is context.
pub const OBJECT_SIDE: f64 = 16.0;
/// How near to the picture's edge a window's centre may come, in cells.
const INSET: i64 = 2;
/// Windows across and down a tile, at most. Its planes then fit in a core's own cache.
const TILE: Size = Size::new(288, 96);
const TILE_STEP: usize = 32;

/// Some of one level's windows.
#[derive(Debug, Clone, Copy)]
pub struct Tile {
    /// Pixels of the picture per pixel of the level, across and down.
    pub scale: [f64; 2],
    /// The first cell of the first window.
    pub corner: [i64; 2],
    pub windows: Size,
    /// What each window's sum starts from.
    pub score_bias: i16,
}

impl Tile {
    /// The centre and the size of the object's box in the picture.
    pub fn place(&self, hit: Hit) -> ([f64; 2], [f64; 2]) {
        let place = [hit.x, hit.y];
        let middle = |axis: usize| self.corner[axis] + i64::from(place[axis]) + WINDOW as i64 / 2;
        let centre = [0, 1].map(|axis| (CELL as i64 * middle(axis)) as f64 * self.scale[axis]);
        (centre, self.scale.map(|scale| OBJECT_SIDE * scale))
    }
}

/// The tiles that cover a picture at one scale.
pub fn tiles(picture: Size, scale: [f64; 2]) -> impl Iterator<Item = Tile> {
    let runs = |pixels: usize, scale: f64, longest: usize, step: usize| {
        let cells = (pixels as f64 / scale / CELL as f64).round() as usize;
        let windows = (cells + 1).saturating_sub(2 * INSET as usize);
        let length =
            windows.div_ceil(windows.div_ceil(longest).max(1)).max(1).next_multiple_of(step);
        let starts = (0..windows).step_by(length);
        starts.map(move |start| {
            (start as i64 + INSET - WINDOW as i64 / 2, length.min(windows - start))
        })
    };
    let columns = runs(picture.width, scale[0], TILE.width, TILE_STEP);
    runs(picture.height, scale[1], TILE.height, 1).flat_map(move |(top, height)| {
        columns.clone().map(move |(left, width)| Tile {
            scale,
            corner: [left, top],
            windows: Size::new(width, height),
            score_bias: 0,
        })
    })
}

/// A window of a tile that passed every stage.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Hit {
    pub x: u16,
    pub y: u16,
    pub sum: i16,
}

#[derive(Debug, Clone, Copy)]
#[repr(C, align(16))]
struct CompiledTree {
    /// Raised by 128, so that they add up as unsigned bytes.
    leaves: [u8; 16],
    /// Four copies of each, because a 32-bit value is broadcast by the load alone.
    thresholds: [u32; 4],
    offsets: [[u16; 2]; 4],
}

/// Trees in the form that the scan reads.
#[derive(Debug, Clone)]
pub struct Scanner {
    stages: Vec<([CompiledTree; STAGE], i16)>,
}

/// Where a window's value lies from its first cell.
fn offset_of(index: usize) -> usize {
    let (plane, cell) = (index / (WINDOW * WINDOW), index % (WINDOW * WINDOW));
    cell / WINDOW * ROW + plane * STRIDE + cell % WINDOW
}

impl Scanner {
    pub fn new(trees: &Trees) -> Self {
        let stages = trees.trees().as_chunks::<STAGE>().0.iter().map(|stage| {
            stage.map(|tree| CompiledTree {
                leaves: tree.leaves.map(|leaf| leaf as u8 ^ 0x80),
                thresholds: tree.tests.map(|test| u32::from_ne_bytes([test.threshold as u8; 4])),
                offsets: tree
                    .tests
                    .map(|test| test.values.map(|index| offset_of(index.into()) as u16)),
            })
        });
        Self { stages: stages.zip(trees.thresholds().iter().copied()).collect() }
    }

    /// The tile's hits, row by row. `planes` is working memory.
    pub fn scan(
        &self,
        level: SimdLevel,
        picture: &Picture<'_>,
        tile: &Tile,
        planes: &mut Planes,
    ) -> Vec<Hit> {
        let cells = Size::new(tile.windows.width + WINDOW - 1, tile.windows.height + WINDOW - 1);
        let image = picture.scaled(tile.scale);
        dispatch!(level, simd => planes.fill(simd, image, tile.corner, cells));
        dispatch!(level, simd => self.scan_planes(simd, planes.cells(), tile))
    }

    #[inline(always)]
    fn scan_planes<S: Simd>(&self, simd: S, cells: &[u8], tile: &Tile) -> Vec<Hit> {
        let Tile { windows, score_bias, .. } = *tile;
        let mut hits = Vec::new();
        // Down the columns, so that each window shares nearly all its cache lines with the last.
        for x in (0..windows.width).step_by(S::u8s::LEN) {
            for y in 0..windows.height {
                let cells = &cells[y * ROW + x..][..WINDOW * ROW];
                let Some([sums, alive]) = self.run_stages(simd, cells, score_bias) else {
                    continue;
                };
                for (parity, (sums, alive)) in sums.into_iter().zip(alive).enumerate() {
                    for (lane, (&sum, &alive)) in
                        sums.as_slice().iter().zip(alive.as_slice()).enumerate()
                    {
                        let x = x + 2 * lane + parity;
                        if alive != 0 && x < windows.width {
                            hits.push(Hit { x: x as u16, y: y as u16, sum });
                        }
                    }
                }
            }
        }
        hits.sort_unstable_by_key(|hit| (hit.y, hit.x));
        hits
    }

    /// The sums of the even and the odd lanes and which of them passed, if any did.
    #[inline(always)]
    fn run_stages<S: Simd>(
        &self,
        simd: S,
        cells: &[u8],
        score_bias: i16,
    ) -> Option<[[S::i16s; 2]; 2]> {
        assert!(cells.len() >= WINDOW * ROW);
        let mut sums = [S::i16s::splat(simd, score_bias); 2];
        let mut alive = [S::mask16s::splat(simd, true); 2];
        for (trees, threshold) in &self.stages {
            let (mut both, mut odd) = (S::u16s::splat(simd, 0), S::u16s::splat(simd, 0));
            for tree in trees {
                let mut leaf = S::i8s::splat(simd, 0);
                for (offsets, &threshold) in tree.offsets.iter().zip(&tree.thresholds) {
                    let mut values = [leaf; 2];
                    for (value, &offset) in values.iter_mut().zip(offsets) {
                        let start = usize::from(offset);
                        // SAFETY: `Trees` admits only a window's cells and its zero, and a vector
                        // from any of those ends within the window's rows.
                        let bytes = unsafe { cells.get_unchecked(start..start + S::u8s::LEN) };
                        *value = S::u8s::from_slice(simd, bytes).bitcast();
                    }
                    let threshold: S::i8s = S::u32s::splat(simd, threshold).bitcast();
                    let holds = values[0].saturating_sub(values[1]).simd_gt(threshold);
                    leaf = leaf + leaf - holds.to_vector();
                }
                let table = S::u8s::block_splat(u8x16::from_slice(simd, &tree.leaves));
                let pairs: S::u16s =
                    table.swizzle_dyn_within_blocks(leaf.bitcast::<S::u8s>()).bitcast();
                both += pairs;
                odd += pairs >> 8;
            }
            for (parity, raised) in [both - (odd << 8), odd].into_iter().enumerate() {
                let gain = raised.bitcast::<S::i16s>() - 128 * STAGE as i16;
                sums[parity] = sums[parity].saturating_add(gain);
                alive[parity] &= sums[parity].simd_ge(*threshold);
            }
            if (alive[0] | alive[1]).all_false() {
                return None;
            }
        }
        Some([sums, [alive[0].to_vector(), alive[1].to_vector()]])
    }
}

impl Planes {
    /// A copy of the window whose first cell is at `x`, `y` of the region.
    pub fn window(&self, x: usize, y: usize) -> Window {
        let mut window = [0; WINDOW_VALUES + 1];
        for (row, out) in window.chunks_exact_mut(WINDOW).take(PLANES * WINDOW).enumerate() {
            let cells = &self.cells()[y * ROW + x + offset_of(row * WINDOW)..][..WINDOW];
            out.iter_mut().zip(cells).for_each(|(out, &bits)| *out = bits as i8);
        }
        window
    }
}
