//! Training a network.

pub(crate) mod depthwise;
pub(crate) mod dropout;
pub(crate) mod operators;
pub(crate) mod optimizer;
pub(crate) mod orthogonal;
pub(crate) mod pointwise;
pub(crate) mod stage;
pub(crate) mod tape;
