//! The private module `haarwolf._core`: check the arguments, release the GIL, call the core.

use pyo3::prelude::*;

mod arrays;
mod call;
mod cascade;
mod constants;
mod cover;
mod crop;
mod detect;
mod imed;
mod lbp;
mod learner;
mod named_arrays;
mod network;
mod outline;
mod reduced_set;
mod scene;
mod train_cascade;
mod train_two_step;
mod whole_images;

#[pymodule]
fn _core(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add("__version__", env!("CARGO_PKG_VERSION"))?;
    call::register(module)?;
    constants::register(module)?;
    cover::register(module)?;
    crop::register(module)?;
    detect::register(module)?;
    network::register(module)?;
    outline::register(module)?;
    cascade::register(module)?;
    imed::register(module)?;
    lbp::register(module)?;
    reduced_set::register(module)?;
    module.add_class::<scene::Scene>()?;
    learner::register(module)?;
    whole_images::register(module)?;
    train_cascade::register(module)?;
    train_two_step::register(module)
}
