//! The numerical kernels of haarwolf. Each module uses only the layers before it:
//! `error`, `monitor` < `simd`, `parallel` < `image` < `lbp`, `imed`, `reduced_set`, `cascade` < `boost`.

pub mod error;
pub mod monitor;

pub mod parallel;
pub mod simd;

pub mod image;

pub mod cascade;
pub mod imed;
pub mod lbp;
pub mod reduced_set;

pub mod boost;

pub use error::{Error, Result};
pub use parallel::Runtime;
