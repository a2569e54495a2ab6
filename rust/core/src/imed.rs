//! The image Euclidean distance.
