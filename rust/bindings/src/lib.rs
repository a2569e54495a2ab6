//! The private module `haarwolf._core`: check the arguments, release the GIL, call the core.

use pyo3::prelude::*;

mod arrays;
mod boost;
mod call;
mod cascade;
mod imed;
mod lbp;
mod model_arrays;
mod reduced_set;

#[pymodule]
fn _core(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add("__version__", env!("CARGO_PKG_VERSION"))?;
    boost::register(module)?;
    call::register(module)?;
    cascade::register(module)?;
    imed::register(module)?;
    lbp::register(module)?;
    reduced_set::register(module)
}
