//! The core of haarwolf. Each module uses only the layers before it:
//! `aligned`, `error`, `stop_signal`, `random`, `arrays` < `simd`, `parallel` < `image`
//! < `cover`, `lbp`, `imed`, `net`, `reduced_set` < `channels`, `dense`, `haar` < `detect`, `opencv`
//! < `model` < `train`. To load a file and detect with it, start from [`model::Model`].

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

pub mod cover;
pub mod imed;
pub mod lbp;
pub mod net;
#[cfg(feature = "train")]
pub mod reduced_set;

pub mod channels;
pub mod dense;
pub mod haar;

pub mod detect;
pub mod opencv;

pub mod model;

#[cfg(feature = "train")]
pub mod train;

pub use error::{Error, Result};
pub use parallel::Runtime;
