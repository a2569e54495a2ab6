//! An image with its repeated halvings, so that it can be shrunk by any factor without aliasing.

use super::resize::{Scaled, halve};
use super::{Image, View};
use crate::simd::{SimdLevel, dispatch};

pub struct Octaves<'a> {
    full: View<'a>,
    halvings: Vec<Image>,
}

impl<'a> Octaves<'a> {
    /// Prepares for shrinking by factors up to `largest_scale`.
    pub fn new(level: SimdLevel, full: View<'a>, largest_scale: f64) -> Self {
        let mut halvings: Vec<Image> = Vec::new();
        for _ in 0..octave_of(largest_scale) {
            let last = halvings.last().map_or(full, Image::view);
            halvings.push(dispatch!(level, _simd => halve(last)));
        }
        Self { full, halvings }
    }

    /// The image shrunk by `scale`, drawn from the smallest halving that is still no smaller.
    pub fn scaled(&self, scale: f64) -> Scaled<'_> {
        let octave = octave_of(scale).min(self.halvings.len());
        let source = octave.checked_sub(1).map_or(self.full, |index| self.halvings[index].view());
        Scaled { source, ratio: [scale / (1u64 << octave) as f64; 2] }
    }
}

fn octave_of(scale: f64) -> usize {
    (scale as u32).max(1).ilog2() as usize
}
