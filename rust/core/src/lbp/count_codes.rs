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
                tally_row(band.codes(simd, operator, y), columns, grid.smooth, both, tally);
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

/// Inlined among the vector code, these loops lose their registers and take half as long again.
#[inline(never)]
fn tally_row(codes: &[u32], columns: &[Shares], smooth: bool, row_weight: u64, tally: &mut [u64]) {
    if smooth {
        for (&code, &[(left, own), (right, next)]) in codes.iter().zip(columns) {
            tally[left + code as usize] += row_weight * u64::from(own);
            tally[right + code as usize] += row_weight * u64::from(next);
        }
    } else {
        for (&code, shares) in codes.iter().zip(columns) {
            tally[shares[0].0 + code as usize] += row_weight * u64::from(WHOLE);
        }
    }
}
