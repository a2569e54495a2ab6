//! Training the two-step detector. The caller visits photos in rounds: each visit cuts samples from
//! one scene, and each round's samples then grow the trees or train one of the networks.
//!
//! - Each tree's tests are the best of some hundred random pairs of cells. The stages pass a
//!   falling share of the background. A long training then raises all their thresholds, which
//!   spares time on the smallest sizes.
//! - Rare classes, and background that fools the network, are drawn more often. Where objects are
//!   few, crops are also mixed with background.
//! - The loss is cross-entropy for the score and the class, and smooth L1 for the box and
//!   landmarks. The score to aim for falls when the box is placed badly, so that good boxes rank
//!   first.
//! - A batch is always cut into eight shards whose gradients are added in order, so threads do not
//!   change a model.

mod boost;
mod crops;
mod learner;
mod loss;
mod relight;
mod split;
mod visit;
mod windows;

pub use boost::{Growth, add_stages};
pub use crops::{Crops, cut_crops, false_proposal_scores};
pub use learner::{Learner, Schedule};
pub use visit::Visit;
pub use windows::{WindowSamples, cut_windows};
