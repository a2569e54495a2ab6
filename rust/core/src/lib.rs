//! The core of haarwolf. Each module uses only the layers before it:
//! `error`, `monitor`, `arrays` < `simd`, `parallel` < `image` < `lbp`, `imed`, `reduced_set`
//! < `haar` < `detect`, `opencv` < `train`.

pub mod arrays;
pub mod error;
pub mod monitor;

pub mod parallel;
pub mod simd;

pub mod image;

pub mod imed;
pub mod lbp;
pub mod reduced_set;

pub mod haar;

pub mod detect;
pub mod opencv;

pub mod train;

pub use error::{Error, Result};
pub use parallel::Runtime;
