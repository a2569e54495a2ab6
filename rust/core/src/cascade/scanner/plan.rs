//! What the scanner is to visit.

use std::ops::Range;

use crate::image::Scaled;
use crate::{Result, ensure};

const MAX_POSITIONS: u64 = 1 << 35;

/// Window origins on one level of the pyramid.
#[derive(Debug, Clone)]
pub struct LevelGrid<'a> {
    pub image: Scaled<'a>,
    /// Pixels of the whole image per pixel of this level.
    pub scale: f64,
    pub columns: Range<i64>,
    pub rows: Range<i64>,
    /// Whether only every second column and row is visited.
    pub coarse: bool,
}

impl LevelGrid<'_> {
    pub fn positions(&self) -> u64 {
        let length = |range: &Range<i64>| (range.end - range.start).max(0) as u64;
        length(&self.columns).saturating_mul(length(&self.rows))
    }
}

#[derive(Debug, Clone)]
pub struct ScanPlan<'a> {
    pub grids: Vec<LevelGrid<'a>>,
    /// A Haar cascade rejects windows whose standard deviation is not above this.
    pub contrast_floor: f64,
    /// On coarse grids, the eight neighbours of a window that passes this many stages are visited too.
    pub refine_after: Option<usize>,
}

impl ScanPlan<'_> {
    pub(super) fn check_size(&self) -> Result<()> {
        let positions =
            self.grids.iter().fold(0, |sum: u64, grid| sum.saturating_add(grid.positions()));
        ensure!(
            positions <= MAX_POSITIONS,
            "the pyramid would have {positions} pixels, past the limit of {MAX_POSITIONS}; raise the scale \
             factor or the minimum size"
        );
        Ok(())
    }
}
