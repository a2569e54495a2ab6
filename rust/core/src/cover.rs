//! Painting over a region of one plane, so that nothing in it can be recognised.

use std::ops::Range;

use crate::image::Size;
use crate::simd::{SimdLevel, dispatch};

/// All that is left of a region is the mean of so many cells each way, however large it is.
const CELLS: usize = 4;

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Fill {
    Blur,
    Mosaic,
    Solid(u16),
}

/// In samples of the plane. It is opaque over every sample that its shape touches.
#[derive(Debug, Clone, Copy)]
pub struct Cover {
    pub centre: [f32; 2],
    pub half_sides: [f32; 2],
    pub is_ellipse: bool,
    /// Beyond its shape, it fades out over this distance.
    pub feather: f32,
    pub fill: Fill,
}

impl Cover {
    /// `samples` are rows of `size`, and should reach little further than the cover does.
    pub fn paint(&self, level: SimdLevel, samples: &mut [u16], size: Size) {
        let [across, down] =
            [(0, size.width), (1, size.height)].map(|(axis, length)| Axis::new(self, axis, length));
        let means = self.means(samples, size.width, [&across, &down]);
        dispatch!(level, _simd => {
            for (y, row) in samples.chunks_exact_mut(size.width).enumerate() {
                let mut colours = [0.0; CELLS];
                for (means, shares) in means.iter().zip(&down.shares) {
                    for (colour, mean) in colours.iter_mut().zip(means) {
                        *colour += shares[y] * mean;
                    }
                }
                self.paint_row(row, &across, down.distances[y], colours);
            }
        });
    }

    fn means(
        &self,
        samples: &[u16],
        width: usize,
        [across, down]: [&Axis; 2],
    ) -> [[f32; CELLS]; CELLS] {
        let mut means = [[0.0; CELLS]; CELLS];
        for (means, rows) in means.iter_mut().zip(&down.cells) {
            for (mean, columns) in means.iter_mut().zip(&across.cells) {
                *mean = if let Fill::Solid(value) = self.fill {
                    value.into()
                } else {
                    let values = rows.clone().flat_map(|y| &samples[y * width..][columns.clone()]);
                    let sum: u64 = values.map(|&value| u64::from(value)).sum();
                    (sum as f64 / (rows.len() * columns.len()) as f64) as f32
                };
            }
        }
        means
    }

    #[inline(always)]
    fn paint_row(&self, row: &mut [u16], across: &Axis, y: f32, colours: [f32; CELLS]) {
        let [a, b] = self.half_sides;
        let (length, steepness) = (row.len(), 1.0 / self.feather.max(1e-3));
        let distances = &across.distances[..length];
        let [first, second, third, fourth] = &across.shares;
        let shares = [&first[..length], &second[..length], &third[..length], &fourth[..length]];
        for (at, sample) in row.iter_mut().enumerate() {
            let x = distances[at];
            let outside = if self.is_ellipse {
                // Along the ray from the centre.
                let radius = ((x / a) * (x / a) + (y / b) * (y / b)).sqrt().max(1.0);
                (x * x + y * y).sqrt() * (1.0 - 1.0 / radius)
            } else {
                let (x, y) = ((x - a).max(0.0), (y - b).max(0.0));
                (x * x + y * y).sqrt()
            };
            let faded = (outside * steepness).min(1.0);
            let showing = faded * faded * (3.0 - 2.0 * faded);
            let colour = shares[0][at] * colours[0]
                + shares[1][at] * colours[1]
                + shares[2][at] * colours[2]
                + shares[3][at] * colours[3];
            *sample = (colour + showing * (f32::from(*sample) - colour) + 0.5) as u16;
        }
    }
}

struct Axis {
    cells: Vec<Range<usize>>,
    /// How much of each cell's mean each sample gets.
    shares: [Vec<f32>; CELLS],
    /// From the centre to the nearer edge of each sample.
    distances: Vec<f32>,
}

impl Axis {
    fn new(cover: &Cover, axis: usize, length: usize) -> Self {
        // A cover that the picture's edge cuts off gets fewer cells, and not finer ones.
        let in_view = length as f32 / (2.0 * (cover.half_sides[axis] + cover.feather));
        let count = ((CELLS as f32 * in_view).round() as usize).min(CELLS).min(length / 2).max(1);
        let cells = Vec::from_iter(
            (0..count).map(|cell| cell * length / count..(cell + 1) * length / count),
        );
        let mut shares = [(); CELLS].map(|()| vec![0.0; length]);
        for at in 0..length {
            let weight = |cell: &Range<usize>| match cover.fill {
                Fill::Blur => {
                    let apart = at as f32 + 0.5 - (cell.start + cell.end) as f32 / 2.0;
                    (-2.0 * (apart * count as f32 / length as f32).powi(2)).exp()
                }
                _ => f32::from(cell.contains(&at)),
            };
            let mut total = 0.0;
            for (shares, cell) in shares.iter_mut().zip(&cells) {
                shares[at] = weight(cell);
                total += shares[at];
            }
            shares.iter_mut().for_each(|shares| shares[at] /= total);
        }
        let distance = |at| ((at as f32 + 0.5 - cover.centre[axis]).abs() - 0.5).max(0.0);
        Self { cells, shares, distances: (0..length).map(distance).collect() }
    }
}
