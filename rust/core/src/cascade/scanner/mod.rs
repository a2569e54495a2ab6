//! Cascades over Haar or LBP features: the model, its arrays, and the one scanner.
//!
//! The drop-in gives the scanner the plan that OpenCV would follow; `detect` and the trainer give
//! it a better one.
//!
//! 1. A level is made one tile of 256x128 windows at a time, so memory and time per pixel do not
//!    grow with the image, and a feature's corners are worked out once for each model.
//! 2. In the first stages, a vector holds neighbouring windows. OpenCV skips the window after one
//!    that fails the first stage, and the drop-in replays that rule on the first stage's results.
//! 3. Once most windows have been dropped, the survivors are packed together. Crops and training
//!    windows take this path too.
//! 4. A feature whose weights are whole numbers, as most of OpenCV's are, is computed in integers.
//!    Others, such as nearly all those that our trainer makes, use OpenCV's float arithmetic.
//! 5. A stage's sum is a scaled integer. One within rounding of the threshold is computed again in
//!    64-bit floats.

mod arrays;
pub(crate) mod kernel;
pub(crate) mod layout;
mod model;
pub(crate) mod patches;
mod plan;
mod program;
mod scan;
mod tile;
mod validate;

pub use arrays::tree_arrays;
pub use layout::TILE;
pub use model::{
    CARRIED_UNIT, CascadeStage, Child, HaarFeature, Model, Node, Rect, Rule, Tree, leaves,
};
pub use plan::{LevelGrid, ScanPlan};
pub use scan::{Cascade, FirstStageRule, Hit, Verdict};
pub use tile::{BlockRows, WindowBlock};
pub use validate::check_window;

#[cfg(test)]
mod tests;
