//! Counting LBP codes on a grid, with no image of codes in between.

use fearless_simd::Simd;

use super::circle::{Band, Operator};
use super::grid::{Grid, Shares, WHOLE};
use super::region::RegionFilter;
use crate::image::GreyView;

/// Working memory for one grid and one operator.
#[derive(Default)]
pub(super) struct CodeCounter {
    filter: RegionFilter,
    band: Band,
    /// The counts of two rows of cells, in the low and high halves, so that one addition serves both.
    tally: Vec<u64>,
    columns: Vec<Shares>,
}

impl CodeCounter {
    /// Adds to `counts`, cell after cell.
    #[inline(always)]
    pub fn count<S: Simd>(
        &mut self,
        simd: S,
        grid: &Grid,
        operator: &Operator,
        image: GreyView<'_>,
        counts: &mut [u32],
    ) {
        let Self { filter, band, tally, columns } = self;
        let size = grid.size;
        if columns.is_empty() {
            *columns = grid.column_shares(operator.bins());
        }
        tally.resize(grid.cells_across() * operator.bins(), 0);
        let pixels = filter.apply(image, grid.region, size);
        for pass in 0..=usize::from(grid.mirror) {
            if pass == 1 {
                for row in pixels.chunks_exact_mut(size.width) {
                    row.reverse();
                }
            }
            band.load(operator, pixels, size, 0..size.height, columns.len());
            for y in 0..size.height {
                let [(upper, above), (lower, below)] = grid.row_shares(y);
                let both = u64::from(above) | u64::from(below) << 32;
                let tally = tally.as_mut_slice();
                let codes = band.codes(simd, operator, y).iter().zip(columns.iter());
                if grid.smooth {
                    for (&code, &[(left, own), (right, next)]) in codes {
                        tally[left + code as usize] += both * u64::from(own);
                        tally[right + code as usize] += both * u64::from(next);
                    }
                } else {
                    for (&code, shares) in codes {
                        tally[shares[0].0 + code as usize] += both * u64::from(WHOLE);
                    }
                }
                if y + 1 == size.height || grid.row_shares(y + 1)[0].0 != upper {
                    for (row, shift) in [(upper, 0), (lower, 32)] {
                        for (count, sum) in counts[row * tally.len()..].iter_mut().zip(tally.iter())
                        {
                            *count += (sum >> shift) as u32;
                        }
                    }
                    tally.fill(0);
                }
            }
        }
    }
}
