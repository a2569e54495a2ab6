//! The cells in which a view counts, and how a pixel is shared among them.

use super::region::Region;
use crate::image::Size;

/// A pixel's weight along one axis.
pub(super) const WHOLE: u32 = 16;

/// Two cells along one axis, each with its share of a pixel.
pub(super) type Shares = [(usize, u32); 2];

/// A region of an image, resized and cut into cells.
#[derive(Debug, Clone, Copy)]
pub struct Grid {
    pub region: Region,
    pub size: Size,
    pub cells: Size,
    /// Share each pixel among the four nearest cells, so that a small shift changes little.
    pub smooth: bool,
    /// Count the mirror image too. The right half of the cells then repeats the left, and is left out.
    pub mirror: bool,
}

impl Grid {
    pub(super) fn cells_across(&self) -> usize {
        if self.mirror { self.cells.width.div_ceil(2) } else { self.cells.width }
    }

    pub(super) fn kept_cells(&self) -> usize {
        self.cells_across() * self.cells.height
    }

    #[inline(always)]
    pub(super) fn row_shares(&self, y: usize) -> Shares {
        shares(y, self.cells.height, self.size.height, self.smooth)
    }

    /// For each column that a kept cell sees, where its cells start in a row of cells of `bins` counts.
    pub(super) fn column_shares(&self, bins: usize) -> Vec<Shares> {
        let (width, across) = (self.size.width, self.cells_across());
        let all = (0..width).map(|x| shares(x, self.cells.width, width, self.smooth));
        let kept = |(cell, share)| if cell < across { (cell * bins, share) } else { (0, 0) };
        all.filter(|shares| shares[0].0 < across).map(|shares| shares.map(kept)).collect()
    }
}

/// The cell that holds a pixel's centre or, if `smooth`, the two whose centres lie around it.
#[inline(always)]
fn shares(pixel: usize, cells: usize, pixels: usize, smooth: bool) -> Shares {
    if !smooth {
        return [((2 * pixel + 1) * cells / (2 * pixels), WHOLE), (0, 0)];
    }
    let whole = WHOLE as usize;
    let position = ((2 * pixel + 1) * cells * whole + pixels) / (2 * pixels);
    let past_first = position.saturating_sub(whole / 2).min((cells - 1) * whole);
    let (cell, next_share) = (past_first / whole, (past_first % whole) as u32);
    [(cell, WHOLE - next_share), ((cell + 1).min(cells - 1), next_share)]
}
