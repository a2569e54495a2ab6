//! Detection as a task for the learner: mosaics of the caller's scenes, and a loss for each cell.

mod assign;
mod focus;
mod head;
mod loss;
mod recipe;
mod samples;
mod shadow;
mod subject;
mod task;
mod truth;
mod turn;

pub use head::with_outputs;
pub use recipe::Recipe;
pub use task::Detecting;

#[cfg(test)]
mod tests;
