//! What the channels of an output cell mean.

use std::ops::Range;

/// A cell's channels: how well its box fits an object, the box's four edges, the classes, the landmarks.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Outputs {
    pub classes: usize,
    pub landmarks: usize,
}

impl Outputs {
    pub const QUALITY: usize = 0;
    /// Left, top, right and bottom.
    pub const EDGES: Range<usize> = 1..5;

    pub fn class_channels(self) -> Range<usize> {
        Self::EDGES.end..Self::EDGES.end + self.classes
    }

    pub fn landmark_channels(self) -> Range<usize> {
        let start = self.class_channels().end;
        start..start + 2 * self.landmarks
    }

    pub fn channels(self) -> usize {
        self.landmark_channels().end
    }
}

#[derive(Debug, Clone, Copy)]
pub struct Cell {
    pub centre: [f32; 2],
    pub stride: f32,
}

impl Cell {
    /// An edge may lie this many strides on the wrong side of the centre, for boxes smaller than a cell.
    pub const INSET: f32 = 0.5;
    /// Of distances and of landmarks' offsets, in strides.
    pub const UNIT: f32 = 2.0;
    const MAX_LOG_DISTANCE: f32 = 5.0;

    pub fn new(column: usize, row: usize, stride: usize) -> Self {
        Self {
            centre: [column, row].map(|at| (at as f32 + 0.5) * stride as f32),
            stride: stride as f32,
        }
    }

    /// Left, top, right and bottom, from the cell's [`Outputs::EDGES`].
    pub fn edges(self, outputs: &[f32]) -> [f32; 4] {
        std::array::from_fn(|edge| {
            let strides =
                Self::UNIT * outputs[edge].min(Self::MAX_LOG_DISTANCE).exp() - Self::INSET;
            self.centre[edge % 2] + self.stride * if edge < 2 { -strides } else { strides }
        })
    }

    pub fn landmark(self, outputs: [f32; 2]) -> [f32; 2] {
        [0, 1].map(|axis| self.centre[axis] + Self::UNIT * self.stride * outputs[axis])
    }
}
