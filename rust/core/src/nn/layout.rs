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

    pub fn clear_border<T: Copy + Default>(self, values: &mut [T]) {
        self.clear_top_and_bottom(values);
        self.clear_ends(&mut values[self.rows()]);
    }

    pub fn clear_top_and_bottom<T: Copy + Default>(self, values: &mut [T]) {
        values[..self.rows().start].fill(T::default());
        values[self.rows().end..self.length()].fill(T::default());
    }

    pub fn clear_ends<T: Copy + Default>(self, rows: &mut [T]) {
        let end = self.border * self.pitch;
        if end > 0 {
            for row in rows.chunks_exact_mut(self.row_length()) {
                row[..end].fill(T::default());
                row[self.row_length() - end..].fill(T::default());
            }
        }
    }

    /// Sets `table` to the corner of the kernel's window for each output pixel of these rows.
    pub fn windows(self, kernel: usize, stride: usize, rows: Range<usize>, table: &mut Vec<u32>) {
        let reach = kernel / 2 * (self.row_length() + self.pitch);
        let (width, step) = ((self.size.width / stride) as u32, (stride * self.pitch) as u32);
        table.clear();
        for start in rows.map(|y| (self.at(0, stride * y) - reach) as u32) {
            table.extend((0..width).map(|x| start + x * step));
        }
    }

    /// Sets `table` to the nearest pixel for each one in these rows of a map of the same or twice the size.
    pub fn enlarged_to(self, size: Size, rows: Range<usize>, table: &mut Vec<u32>) {
        let shift = usize::from(size != self.size);
        table.clear();
        for start in rows.map(|y| self.at(0, y >> shift) as u32) {
            table.extend((0..size.width as u32).map(|x| start + (x >> shift) * self.pitch as u32));
        }
    }

    /// The pixels of a window, from its corner.
    pub fn taps(self, kernel: usize) -> impl Iterator<Item = u32> {
        (0..kernel * kernel)
            .map(move |tap| (tap / kernel * self.row_length() + tap % kernel * self.pitch) as u32)
    }

    /// Every `step`th channel of each of these taps.
    pub fn channels_of(self, taps: impl Iterator<Item = u32>, step: usize) -> Vec<u32> {
        taps.flat_map(|tap| (tap..tap + self.channels as u32).step_by(step)).collect()
    }
}
