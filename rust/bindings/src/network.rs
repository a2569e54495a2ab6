//! Between a network's arrays in a model and its weights as floats.

use haarwolf_core::arrays::Arrays;
use haarwolf_core::model;
use haarwolf_core::nn::{FloatWeights, Graph, Network};
use pyo3::prelude::*;
use pyo3::types::PyDict;

use crate::call::to_python;
use crate::named_arrays::{from_dict, to_dict};

pub fn network_arrays(
    py: Python<'_>,
    network: haarwolf_core::Result<Network>,
) -> PyResult<Bound<'_, PyDict>> {
    let mut arrays = Arrays::default();
    network.map_err(to_python)?.write_arrays(&mut arrays);
    to_dict(py, arrays)
}

/// A network's arrays in 16 bits, from its graph and its weights as floats.
#[pyfunction]
fn network_from_floats<'py>(arrays: &Bound<'py, PyDict>) -> PyResult<Bound<'py, PyDict>> {
    let floats = from_dict(arrays)?;
    let network = Graph::from_arrays(&floats).and_then(|graph| {
        let weights = FloatWeights::from_arrays(&floats, &graph)?;
        Network::from_floats(graph, &weights)
    });
    network_arrays(arrays.py(), network)
}

/// The inverse, for a network of any precision.
#[pyfunction]
fn network_to_floats<'py>(arrays: &Bound<'py, PyDict>) -> PyResult<Bound<'py, PyDict>> {
    let network = Network::from_arrays(&from_dict(arrays)?).map_err(to_python)?;
    let mut floats = Arrays::default();
    network.graph().write_arrays(&mut floats);
    FloatWeights::write_arrays(&network.floats(), &mut floats);
    to_dict(arrays.py(), floats)
}

#[pyfunction]
fn added_in_version_5<'py>(arrays: &Bound<'py, PyDict>) -> PyResult<Bound<'py, PyDict>> {
    to_dict(arrays.py(), model::added_in_version_5(&from_dict(arrays)?).map_err(to_python)?)
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(added_in_version_5, module)?)?;
    module.add_function(wrap_pyfunction!(network_from_floats, module)?)?;
    module.add_function(wrap_pyfunction!(network_to_floats, module)?)
}
