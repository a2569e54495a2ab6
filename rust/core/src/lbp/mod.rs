//! Local binary patterns.
