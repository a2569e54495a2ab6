//! The cascade's trees. Each asks the same four questions of every window, so that many windows go
//! through it at once and one byte shuffle finds their leaves.

use super::PLANES;
use crate::{Result, ensure};

/// Cells along a window's side.
pub const WINDOW: usize = 14;
pub const WINDOW_VALUES: usize = PLANES * WINDOW * WINDOW;
/// The index of a value that is always zero, for a test of one cell.
pub const ZERO: u16 = WINDOW_VALUES as u16;
/// Trees between one threshold and the next.
pub const STAGE: usize = 8;
/// Leaves and thresholds count in this part of a unit of log odds.
pub const LEAF_UNIT: f32 = 1.0 / 64.0;
const MAX_STAGES: usize = 1024;

/// A window's cells by plane, row and column, and then the zero.
pub type Window = [i8; WINDOW_VALUES + 1];

/// Holds where one value less another, with saturation, is above the threshold.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Test {
    pub values: [u16; 2],
    pub threshold: i8,
}

impl Test {
    #[inline(always)]
    pub fn holds(self, window: &Window) -> bool {
        let [a, b] = self.values.map(|index| window[usize::from(index)]);
        a.saturating_sub(b) > self.threshold
    }
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Tree {
    /// The first gives the highest bit of the leaf's number.
    pub tests: [Test; 4],
    pub leaves: [i8; 16],
}

impl Tree {
    pub fn leaf(&self, window: &Window) -> usize {
        self.tests.iter().fold(0, |leaf, test| 2 * leaf + usize::from(test.holds(window)))
    }
}

/// A window is dropped as soon as its sum of leaves is under the threshold at the end of a stage.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Trees {
    trees: Vec<Tree>,
    thresholds: Vec<i16>,
}

impl Trees {
    pub fn new(trees: Vec<Tree>, thresholds: Vec<i16>) -> Result<Self> {
        ensure!(
            thresholds.len() <= MAX_STAGES,
            "the cascade is past the limit of {MAX_STAGES} stages"
        );
        ensure!(
            trees.len() == STAGE * thresholds.len(),
            "there must be one threshold per {STAGE} trees"
        );
        let mut values = trees.iter().flat_map(|tree| tree.tests).flat_map(|test| test.values);
        ensure!(values.all(|index| index <= ZERO), "a tree tests a cell outside the window");
        Ok(Self { trees, thresholds })
    }

    pub fn trees(&self) -> &[Tree] {
        &self.trees
    }

    pub fn thresholds(&self) -> &[i16] {
        &self.thresholds
    }

    /// The window's sum, if it passes every threshold.
    pub fn score(&self, window: &Window) -> Option<i16> {
        let mut stages = self.trees.chunks(STAGE).zip(&self.thresholds);
        stages.try_fold(0i16, |sum, (trees, &threshold)| {
            let gain = trees.iter().map(|tree| i16::from(tree.leaves[tree.leaf(window)])).sum();
            Some(sum.saturating_add(gain)).filter(|&sum| sum >= threshold)
        })
    }
}
