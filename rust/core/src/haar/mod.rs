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
pub use model::{CARRIED_UNIT, Child, HaarFeature, Model, Node, Rect, Rule, Stage, Tree, leaves};
pub use plan::{Grid, Plan};
pub use scan::{Cascade, FirstStageRule, Hit, Verdict};
pub use tile::{Block, BlockRows};
pub use validate::check_window;

#[cfg(test)]
mod tests;
