//! Local binary patterns: the code of every pixel, and histograms of codes and colours on a grid.

mod circle;
mod count_codes;
mod count_colours;
mod descriptor;
mod grid;
mod method;
mod region;
#[cfg(test)]
mod tests;

pub use circle::{Operator, codes};
pub use descriptor::{Channel, Counted, Descriptor, Part};
pub use grid::Grid;
pub use method::Method;
pub use region::Region;
