//! Where a map's values lie in memory, and the tables of offsets through which kernels find them.

use std::ops::Range;

use crate::image::Size;

/// Rows, columns and channels, in that order, within a border of zeros.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Layout {
    pub size: Size,
    pub channels: usize,
    pub border: usize,
    /// From one pixel to the next.
    pub pitch: usize,
}

impl Layout {
    pub fn new(size: Size, channels: usize, border: usize) -> Self {
        // Pixels that lie a large power of two apart would all fall into the same few sets of the cache.
        let spare = if border > 0 && channels.is_multiple_of(128) { 32 } else { 0 };
        Self { size, channels, border, pitch: channels + spare }
    }

    #[inline(always)]
    pub fn row_length(self) -> usize {
        (self.size.width + 2 * self.border) * self.pitch
    }

    pub fn length(self) -> usize {
        (self.size.height + 2 * self.border) * self.row_length()
    }

    #[inline(always)]
    pub fn at(self, x: usize, y: usize) -> usize {
        (y + self.border) * self.row_length() + (x + self.border) * self.pitch
    }

    /// The rows of the map itself, each with the border at its ends.
    pub fn rows(self) -> Range<usize> {
        self.border * self.row_length()..(self.border + self.size.height) * self.row_length()
    }

    pub fn fill_border<T: Copy>(self, values: &mut [T], zero: T) {
        let end = self.border * self.pitch;
        if end > 0 {
            values[..self.rows().start + end].fill(zero);
            // One row's last pixels lie next to the following row's first.
            for y in 1..self.size.height {
                values[self.at(0, y) - 2 * end..][..2 * end].fill(zero);
            }
            values[self.rows().end - end..self.length()].fill(zero);
        }
    }

    /// Sets `table` to each pixel of so many rows, from the start of the first.
    #[inline(always)]
    pub fn within_rows(self, rows: usize, table: &mut Vec<u32>) {
        let starts = (0..rows).map(|y| y * self.row_length() + self.border * self.pitch);
        fill_table(table, starts, self.size.width, self.pitch, 0);
    }

    /// Sets `table` to the corner of the kernel's window for each output pixel of these rows.
    #[inline(always)]
    pub fn windows(self, kernel: usize, stride: usize, rows: Range<usize>, table: &mut Vec<u32>) {
        let reach = kernel / 2 * (self.row_length() + self.pitch);
        let starts = rows.map(|y| self.at(0, stride * y) - reach);
        fill_table(table, starts, self.size.width / stride, stride * self.pitch, 0);
    }

    /// Sets `table` to the nearest pixel for each one in these rows of a map of the same or twice the size.
    #[inline(always)]
    pub fn enlarged_to(self, size: Size, rows: Range<usize>, table: &mut Vec<u32>) {
        let shift = u32::from(size != self.size);
        fill_table(table, rows.map(|y| self.at(0, y >> shift)), size.width, self.pitch, shift);
    }

    /// Sets `table` to every `step`th channel of each pixel of a window, from its corner.
    #[inline(always)]
    pub fn columns(self, kernel: usize, step: usize, table: &mut Vec<u32>) {
        let tap = |tap| tap / kernel * self.row_length() + tap % kernel * self.pitch;
        fill_table(table, (0..kernel * kernel).map(tap), self.channels / step, step, 0);
    }
}

/// A run of `count` offsets from each start, which move on by `step` after every `2^shift`.
#[inline(always)]
fn fill_table(
    table: &mut Vec<u32>,
    starts: impl ExactSizeIterator<Item = usize>,
    count: usize,
    step: usize,
    shift: u32,
) {
    table.resize(starts.len() * count, 0);
    for (run, start) in table.chunks_exact_mut(count).zip(starts) {
        for (offset, index) in run.iter_mut().zip(0u32..) {
            *offset = start as u32 + (index >> shift) * step as u32;
        }
    }
}
