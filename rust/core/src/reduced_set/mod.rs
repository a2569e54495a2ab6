//! Approximates `sum a_i Phi(x_i)` by a shorter `sum b_j Phi(z_j)`, one vector at a time.
//!
//! The kernel is `exp(-distance^2)`: callers scale their points by the root of gamma. Several
//! expansions over the same points (the outputs) share the vectors. Every sum runs in a fixed
//! order, so results depend on neither the threads nor the instruction set.

mod betas;
mod greedy;
mod preimage;
mod rows;

pub use greedy::{Reduction, ReductionSettings, reduce};
pub use rows::Points;
