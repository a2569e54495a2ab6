//! Boosted cascades: the model, the one scanner, and the two detectors that plan its work.

pub(crate) mod kernel;
pub(crate) mod layout;
mod merge;
mod model;
pub mod native;
pub mod opencv;
pub(crate) mod patches;
mod plan;
mod program;
mod scan;
mod tile;
mod validate;

pub use model::{CARRIED_UNIT, Child, HaarFeature, Model, Node, Rect, Rule, Stage, Tree};
pub use plan::{Grid, Plan};
pub use scan::{Cascade, Hit, Verdict};
pub use validate::check_window;

#[cfg(test)]
mod tests;
