//! Local binary patterns: the code of every pixel, and histograms of codes on a grid.

mod circle;
mod histograms;
mod method;
mod region;
#[cfg(test)]
mod tests;

pub use circle::{Operator, codes};
pub use histograms::{Descriptor, Part};
pub use method::Method;
pub use region::Region;
