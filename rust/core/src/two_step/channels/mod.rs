//! The first step of the two-step detector: a soft cascade of small trees on planes of bytes.

mod planes;
mod scan;
mod trees;

pub use planes::{CELL, MARGIN, PLANES, Planes};
pub use scan::{Hit, OBJECT_SIDE, Scanner, Tile, tiles};
pub use trees::{LEAF_UNIT, STAGE, Test, Tree, Trees, WINDOW, WINDOW_VALUES, Window, ZERO};

#[cfg(test)]
mod tests;
