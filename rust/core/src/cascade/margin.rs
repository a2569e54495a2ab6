//! What a window that a Haar or LBP cascade accepts is worth.

use crate::cascade::scanner::{CascadeStage, Model, leaves};

/// How far a sum clears the last stage, in a unit that is alike for all cascades: the spread that
/// the sum would have if each weak classifier picked its leaf at random.
pub struct Margin {
    pass_threshold: f64,
    mean: f64,
    spread: f64,
    greatest: f64,
}

impl Margin {
    pub fn new(model: &Model) -> Self {
        let summed = if model.carried { 0 } else { model.stages.len().saturating_sub(1) };
        let (mut mean, mut variance, mut greatest) = (0.0, 0.0, 0.0);
        for tree in model.stages[summed..].iter().flat_map(|stage| &stage.trees) {
            let count = leaves(tree).count() as f64;
            let own_mean = leaves(tree).sum::<f64>() / count;
            mean += own_mean;
            variance += leaves(tree).map(|leaf| (leaf - own_mean).powi(2)).sum::<f64>() / count;
            greatest += leaves(tree).fold(f64::MIN, f64::max);
        }
        let pass_threshold = model.stages.last().map_or(0.0, CascadeStage::pass_threshold);
        Self { pass_threshold, mean, spread: f64::sqrt(variance).max(1e-6), greatest }
    }

    pub fn of(&self, sum: f64) -> f64 {
        (sum - self.pass_threshold) / self.spread
    }

    /// A threshold about as strict as OpenCV's `minNeighbors=3`, for a cascade that brings none.
    ///
    /// OpenCV counts windows where a score adds up their votes, and the vote of a false window
    /// runs from 0.1 to 18 among OpenCV's own cascades. So the threshold is about eight such votes.
    /// The factor and the power were fitted to 23 cascades on pictures without their objects. They
    /// must stay, since OpenCV's files have no place for them.
    pub fn usual_threshold(&self, base_vote: f64) -> f64 {
        // Near the mean of a normal variable of unit spread, given that it is not negative.
        let mean = self.of(self.mean);
        let passing = (mean + mean.hypot(2.0)) / 2.0;
        8.0 * (base_vote + passing.min(self.of(self.greatest)).max(0.0)).powf(0.9)
    }
}
