//! The core of haarwolf. Each module uses only the layers before it:
//! `aligned`, `error`, `stop_signal`, `random`, `arrays` < `simd`, `parallel` < `image`
//! < `lbp`, `imed`, `net`, `reduced_set` < `channels`, `dense`, `haar` < `detect`, `opencv` < `train`.

pub mod aligned;
pub mod arrays;
pub mod error;
pub mod random;
pub mod stop_signal;

pub mod parallel;
pub mod simd;

pub mod image;

pub mod imed;
pub mod lbp;
pub mod net;
pub mod reduced_set;

pub mod channels;
pub mod dense;
pub mod haar;

pub mod detect;
pub mod opencv;

pub mod train;

pub use error::{Error, Result};
pub use parallel::Runtime;
