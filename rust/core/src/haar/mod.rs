//! Cascades over Haar or LBP features: the model, its arrays, and the one scanner.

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
