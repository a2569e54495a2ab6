//! The core of haarwolf. Each module uses only the layers before it:
//! `aligned`, `error`, `stop_signal`, `random`, `arrays` < `simd`, `parallel` < `image` < `nn`
//! < `cover`, `lbp`, `imed`, `polygon`, `reduced_set`, `detection`
//! < `cascade`, `classify`, `dense`, `inspect`, `outline`, `two_step` < `model`.
//! To load a file and run it, start from [`model::AnyModel`].

// The detectors' modules hold some pieces that only training calls.
#![cfg_attr(not(feature = "train"), allow(dead_code, unused_imports))]

pub mod aligned;
pub mod arrays;
pub mod error;
#[cfg(feature = "train")]
pub mod random;
pub mod stop_signal;

pub mod parallel;
pub mod simd;

pub mod image;

pub mod nn;

pub mod cover;
pub mod detection;
pub mod imed;
pub mod lbp;
pub mod polygon;
#[cfg(feature = "train")]
pub mod reduced_set;

pub mod cascade;
pub mod classify;
pub mod dense;
pub mod inspect;
pub mod outline;
pub mod two_step;

pub mod model;

pub use error::{Error, Result};
pub use parallel::Runtime;
