//! Training the two-step detector. The caller visits photos in rounds: each visit cuts samples from
//! one scene, and each round's samples then grow the trees or train one of the networks.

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
