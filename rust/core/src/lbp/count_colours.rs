//! Counting colours on a grid. A pixel is shared between the two nearest of eight hues as far as it is
//! saturated, and the rest of it between the two nearest of four greys.

use super::grid::{Grid, Shares};
use super::region::{FRACTION_BITS, RegionFilter};
use crate::image::{GreyView, NEUTRAL};

const HUES: usize = 8;
const GREYS: usize = 4;
pub(super) const COLOUR_BINS: usize = HUES + GREYS;
/// The distance from neutral, in levels of chroma, from which a pixel counts for its hue alone.
pub(super) const SATURATED: u32 = 48;

/// Working memory for one grid.
#[derive(Default)]
pub(super) struct ColourCounter {
    filters: [RegionFilter; 3],
    columns: Vec<Shares>,
}

impl ColourCounter {
    /// Adds to `counts`, cell after cell. The planes are brightness, blue and red.
    #[inline(always)]
    pub fn count(&mut self, grid: &Grid, planes: [GreyView<'_>; 3], counts: &mut [u32]) {
        if self.columns.is_empty() {
            self.columns = grid.column_shares(COLOUR_BINS);
        }
        let [luma, blue, red] = &mut self.filters;
        let luma = luma.apply(planes[0], grid.region, grid.size);
        let blue = blue.apply(planes[1], grid.region, grid.size);
        let red = red.apply(planes[2], grid.region, grid.size);
        let (width, row_length) = (grid.size.width, grid.cells_across() * COLOUR_BINS);
        for y in 0..grid.size.height {
            let rows = grid.row_shares(y);
            for (x, columns) in self.columns.iter().enumerate() {
                for &x in &[x, width - 1 - x][..1 + usize::from(grid.mirror)] {
                    let at = y * width + x;
                    let bins = bins_of([luma[at], blue[at], red[at]]);
                    for (row, down) in rows {
                        for &(cell, across) in columns {
                            let counts = &mut counts[row * row_length + cell..][..COLOUR_BINS];
                            for (bin, share) in bins {
                                counts[bin] += share * down * across;
                            }
                        }
                    }
                }
            }
        }
    }
}

/// Four bins, with shares that add up to `SATURATED`.
#[inline(always)]
fn bins_of(pixel: [i16; 3]) -> [(usize, u32); 4] {
    let [luma, blue, red] =
        pixel.map(|fine| (i32::from(fine) + (1 << (FRACTION_BITS - 1))) >> FRACTION_BITS);
    let (blue, red) = (blue - i32::from(NEUTRAL), red - i32::from(NEUTRAL));
    let (most, least) = (blue.abs().max(red.abs()) as u32, blue.abs().min(red.abs()) as u32);
    let saturation = most.min(SATURATED);
    let on_diagonal = least * saturation / most.max(1);
    // The hues turn from blue towards red, so the even ones lie on an axis.
    let axis = match blue.abs() >= red.abs() {
        true if blue >= 0 => 0,
        true => 4,
        false if red >= 0 => 2,
        false => 6,
    };
    let diagonal = [[5, 3], [7, 1]][usize::from(blue >= 0)][usize::from(red >= 0)];
    let (pale, level) = (SATURATED - saturation, luma as u32 * (GREYS as u32 - 1));
    let darker = (level / 255).min(GREYS as u32 - 2);
    let lighter_share = pale * (level - 255 * darker) / 255;
    [
        (axis, saturation - on_diagonal),
        (diagonal, on_diagonal),
        (HUES + darker as usize, pale - lighter_share),
        (HUES + darker as usize + 1, lighter_share),
    ]
}
