//! Training the dense detector. Each step paints a batch of samples from the caller's scenes, runs
//! the network forwards and backwards, and changes its weights.

mod assign;
mod focus;
mod learner;
mod loss;
mod recipe;
mod samples;
mod subject;
mod turn;

pub use learner::{Learner, with_outputs};
pub use recipe::Recipe;

#[cfg(test)]
mod tests;
