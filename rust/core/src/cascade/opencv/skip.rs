//! OpenCV's skip rule: a window that fails the first stage hides the next one in its row.

use crate::cascade::scanner::{BlockRows, FirstStageRule, TILE};

/// The scanner tries every window, and the rule is replayed on the outcome.
pub struct SkipRule {
    /// For each row, whether the last window of the tile before hides the first of the next.
    hides_next_tile: [bool; TILE.height],
}

impl Default for SkipRule {
    fn default() -> Self {
        Self { hides_next_tile: [false; TILE.height] }
    }
}

impl FirstStageRule for SkipRule {
    fn apply(&mut self, BlockRows { blocks, lanes, columns }: BlockRows<'_>) {
        let hidden_at_start = std::mem::take(self).hides_next_tile;
        // The row and column of the hidden window that lies just past the previous block.
        let mut hidden_next = None;
        for block in blocks {
            let (row, column) = (usize::from(block.row), usize::from(block.column));
            let first_hidden =
                if column == 0 { hidden_at_start[row] } else { hidden_next == Some((row, column)) };
            let hidden = hidden_lanes(block.failed.into(), first_hidden);
            block.live &= !hidden as u16;
            let spills = hidden >> lanes == 1;
            hidden_next = spills.then_some((row, column + lanes));
            self.hides_next_tile[row] = spills && column + lanes == columns;
        }
    }
}

/// The lanes that OpenCV never looks at: each one after a lane that it saw fail.
///
/// Within a run of failures it sees every second one from the first. Adding a run's first bit
/// clears the run, which tells runs that start on even lanes from the rest.
fn hidden_lanes(failed: u32, first_hidden: bool) -> u32 {
    const EVEN: u32 = 0x5555_5555;
    let failed = failed & !u32::from(first_hidden);
    let even_runs = failed & !(failed + (failed & !(failed << 1) & EVEN));
    let seen = even_runs & EVEN | failed & !even_runs & !EVEN;
    seen << 1 | u32::from(first_hidden)
}
