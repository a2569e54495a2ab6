//! Ten planes with one signed byte per cell of 2x2 pixels.
//!
//! They are brightness; brightness less its local mean, sharp and smoothed; the strength of edges in
//! four directions, and their mean; and blue and red chroma. All but the first and the last two are
//! divided by the local contrast. The arithmetic is exact, so a cell has one value on every
//! instruction set and in whichever tile it is computed.

use fearless_simd::prelude::*;

use crate::aligned::Aligned;
use crate::image::resize::{ROW_CHUNK, Resizer};
use crate::image::{ScaledColour, Size};

/// Pixels along a cell's side.
pub const CELL: usize = 2;
pub const PLANES: usize = 10;
/// The cells on each side that a cell's value depends on.
pub const MARGIN: usize = 2;
/// The most cells in a row. An odd number of cache lines spreads the rows over the cache.
pub(super) const STRIDE: usize = 320;
/// A row of cells holds each plane's row in turn, and then a row of zeros for tests of one cell.
pub(super) const ROW: usize = (PLANES + 1) * STRIDE;
const FIRST_CHROMA: usize = 8;
const NEIGHBOURS: usize = 2 * MARGIN + 1;
/// Added to the local contrast, in hundredths of a grey level, so that noise stays small.
const NOISE_FLOOR: f32 = 250.0;
/// Padding for the margins and for a last vector that runs past them.
const PADDED: usize = STRIDE + 64;

type Line = [i16; PADDED];

/// Sums over the pixels of each cell in a row.
#[repr(align(64))]
#[derive(Clone, Copy)]
struct CellSums {
    brightness: Line,
    edges: [Line; 4],
    contrast: Line,
}

/// Sums down the neighbouring rows of cells.
#[repr(align(64))]
struct ColumnSums {
    wide: CellSums,
    smoothed: Line,
}

const NO_SUMS: CellSums =
    CellSums { brightness: [0; PADDED], edges: [[0; PADDED]; 4], contrast: [0; PADDED] };

/// The planes of one region, with the buffers that make them.
pub struct Planes {
    /// Signed values, stored as their bits.
    cells: Aligned<u8>,
    luma: Aligned<u8>,
    resizer: Resizer,
    recent: Box<[CellSums; NEIGHBOURS]>,
    columns: Box<ColumnSums>,
}

impl Default for Planes {
    fn default() -> Self {
        Self {
            cells: Aligned::default(),
            luma: Aligned::default(),
            resizer: Resizer::default(),
            recent: Box::new([NO_SUMS; NEIGHBOURS]),
            columns: Box::new(ColumnSums { wide: NO_SUMS, smoothed: [0; PADDED] }),
        }
    }
}

impl Planes {
    pub(super) fn cells(&self) -> &[u8] {
        &self.cells
    }

    /// Computes `size` cells of the image, from the cell at `corner`.
    #[inline(always)]
    pub fn fill<S: Simd>(
        &mut self,
        simd: S,
        image: ScaledColour<'_>,
        corner: [i64; 2],
        size: Size,
    ) {
        assert!(size.width <= STRIDE);
        let pixels = |cells: usize| CELL * (cells + 2 * MARGIN) + 1;
        let luma_size = Size::new(pixels(size.width), pixels(size.height));
        let luma_stride = luma_size.width.next_multiple_of(ROW_CHUNK);
        self.luma.grow_to(luma_stride * luma_size.height + 4 * ROW_CHUNK);
        self.cells.grow_to(ROW * (size.height + 1));
        let start = corner.map(|cell| (CELL as i64 * (cell - MARGIN as i64)) as f64);
        self.resizer.fill(simd, image.luma, start, luma_size, &mut self.luma, luma_stride);
        for (index, &chroma) in image.chroma.iter().flatten().enumerate() {
            let out = &mut self.cells[(FIRST_CHROMA + index) * STRIDE..];
            self.resizer.fill(simd, chroma, corner.map(|cell| cell as f64), size, out, ROW);
        }

        for row in 0..size.height + 2 * MARGIN {
            let pixels = &self.luma[CELL * row * luma_stride..];
            sum_cells(simd, pixels, luma_stride, size.width, &mut self.recent[row % NEIGHBOURS]);
            let Some(top) = row.checked_sub(2 * MARGIN) else { continue };
            let rows = std::array::from_fn(|below| &self.recent[(top + below) % NEIGHBOURS]);
            sum_columns(simd, rows, size.width, &mut self.columns);
            let out = &mut self.cells[top * ROW..][..ROW];
            finish_row(simd, &rows[MARGIN].brightness, &self.columns, size.width, out);
            finish_chroma(simd, image.chroma.is_some(), size.width, out);
        }
    }
}

#[inline(always)]
fn load<S: Simd>(simd: S, line: &Line, x: usize) -> S::i16s {
    S::i16s::from_slice(simd, &line[x..][..S::i16s::LEN])
}

#[inline(always)]
fn store<S: Simd>(values: S::i16s, line: &mut Line, x: usize) {
    values.store_slice(&mut line[x..][..S::i16s::LEN]);
}

#[inline(always)]
fn sum_cells<S: Simd>(simd: S, pixels: &[u8], stride: usize, width: usize, out: &mut CellSums) {
    for x in (0..width.min(STRIDE) + 2 * MARGIN).step_by(S::i16s::LEN) {
        // Each of three rows, and the same one pixel to the right.
        let mut rows = [[S::u8s::splat(simd, 0); 2]; 3];
        for (y, pair) in rows.iter_mut().enumerate() {
            let row = &pixels[y * stride + CELL * x..][..S::u8s::LEN + 1];
            *pair = [
                S::u8s::from_slice(simd, &row[..S::u8s::LEN]),
                S::u8s::from_slice(simd, &row[1..]),
            ];
        }
        let mut edges = [S::i16s::splat(simd, 0); 4];
        for y in 0..CELL {
            let ([here, right], [below, diagonal]) = (rows[y], rows[y + 1]);
            edges[0] += distance::<S>(here, right);
            edges[1] += distance::<S>(here, below);
            edges[2] += distance::<S>(here, diagonal);
            edges[3] += distance::<S>(right, below);
        }
        let brightness = rows[0][0].pairwise_widening_add() + rows[1][0].pairwise_widening_add();
        store::<S>(brightness.bitcast(), &mut out.brightness, x);
        store::<S>((edges[0] + edges[1] + edges[2] + edges[3]) >> 2, &mut out.contrast, x);
        for (edge, line) in edges.into_iter().zip(&mut out.edges) {
            store::<S>(edge, line, x);
        }
    }
}

/// Absolute differences, added in pairs.
#[inline(always)]
fn distance<S: Simd>(a: S::u8s, b: S::u8s) -> S::i16s {
    (a.saturating_sub(b) | b.saturating_sub(a)).pairwise_widening_add().bitcast()
}

#[inline(always)]
fn sum_columns<S: Simd>(
    simd: S,
    rows: [&CellSums; NEIGHBOURS],
    width: usize,
    out: &mut ColumnSums,
) {
    for x in (0..width.min(STRIDE) + 2 * MARGIN).step_by(S::i16s::LEN) {
        let (mut brightness, mut contrast) = (S::i16s::splat(simd, 0), S::i16s::splat(simd, 0));
        for row in rows {
            brightness += load(simd, &row.brightness, x);
            contrast += load(simd, &row.contrast, x);
        }
        let [_, above, middle, below, _] = rows;
        let smoothed = load(simd, &above.brightness, x)
            + (load(simd, &middle.brightness, x) << 1)
            + load(simd, &below.brightness, x);
        store::<S>(brightness, &mut out.wide.brightness, x);
        store::<S>(contrast, &mut out.wide.contrast, x);
        store::<S>(smoothed, &mut out.smoothed, x);
        for (direction, line) in out.wide.edges.iter_mut().enumerate() {
            let pair =
                load(simd, &above.edges[direction], x) + load(simd, &middle.edges[direction], x);
            store::<S>(pair, line, x);
        }
    }
}

#[inline(always)]
fn finish_row<S: Simd>(
    simd: S,
    brightness: &Line,
    columns: &ColumnSums,
    width: usize,
    out: &mut [u8],
) {
    for x in (0..width.min(STRIDE)).step_by(S::u8s::LEN) {
        let low = cell_values(simd, brightness, columns, x);
        let high = cell_values(simd, brightness, columns, x + S::i16s::LEN);
        for plane in 0..FIRST_CHROMA {
            let bytes: S::u8s = low[plane].saturating_narrow(high[plane]).bitcast();
            bytes.store_slice(&mut out[plane * STRIDE + x..][..S::u8s::LEN]);
        }
    }
}

#[inline(always)]
fn cell_values<S: Simd>(
    simd: S,
    brightness: &Line,
    columns: &ColumnSums,
    x: usize,
) -> [S::i16s; 8] {
    let (mut around, mut contrast) = (S::i16s::splat(simd, 0), S::i16s::splat(simd, 0));
    for right in 0..NEIGHBOURS {
        around += load(simd, &columns.wide.brightness, x + right);
        contrast += load(simd, &columns.wide.contrast, x + right);
    }
    let (low, high) = contrast.widen();
    let gain = gain_of(simd, low).saturating_narrow(gain_of(simd, high));
    let own = load(simd, brightness, x + MARGIN);
    let smoothed = load(simd, &columns.smoothed, x + MARGIN - 1)
        + (load(simd, &columns.smoothed, x + MARGIN) << 1)
        + load(simd, &columns.smoothed, x + MARGIN + 1);
    let mut values = [(own >> 2) - 128; 8];
    values[1] = high_half(simd, own * 25 - around, gain) >> 1;
    values[2] = high_half(simd, smoothed + (smoothed >> 1) + (smoothed >> 4) - around, gain);
    let mut total = S::i16s::splat(simd, 0);
    for (value, line) in values[3..7].iter_mut().zip(&columns.wide.edges) {
        let edge = load(simd, line, x + MARGIN - 1) + load(simd, line, x + MARGIN);
        total += edge;
        *value = high_half(simd, edge * 6, gain) - 128;
    }
    values[7] = high_half(simd, total + (total >> 1), gain) - 128;
    values
}

#[inline(always)]
fn gain_of<S: Simd>(simd: S, contrast: S::i32s) -> S::i32s {
    let contrast: S::f32s = contrast.to_float();
    (S::f32s::splat(simd, (1 << 22) as f32) / (contrast + NOISE_FLOOR)).to_int()
}

/// The upper 16 bits of each product, which the compiler finds as one instruction.
#[inline(always)]
fn high_half<S: Simd>(simd: S, a: S::i16s, b: S::i16s) -> S::i16s {
    let mut result = S::i16s::splat(simd, 0);
    for ((out, &a), &b) in result.as_mut_slice().iter_mut().zip(a.as_slice()).zip(b.as_slice()) {
        *out = ((i32::from(a) * i32::from(b)) >> 16) as i16;
    }
    result
}

/// Centres and doubles the chroma that the resizer left in the row.
#[inline(always)]
fn finish_chroma<S: Simd>(simd: S, has_colour: bool, width: usize, out: &mut [u8]) {
    for plane in out[FIRST_CHROMA * STRIDE..PLANES * STRIDE].chunks_exact_mut(STRIDE) {
        for bytes in plane.chunks_exact_mut(S::u8s::LEN).take(width.div_ceil(S::u8s::LEN)) {
            let centred: S::i8s = (S::u8s::from_slice(simd, bytes) ^ 0x80).bitcast();
            let doubled =
                if has_colour { centred.saturating_add(centred) } else { S::i8s::splat(simd, 0) };
            doubled.bitcast::<S::u8s>().store_slice(bytes);
        }
    }
}
