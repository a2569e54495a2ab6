//! Reduced sets.
