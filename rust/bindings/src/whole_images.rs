//! The networks that judge a whole image, and the parts that they are trained with.

use haarwolf_core::image::{ColourView, Picture, Size};
use haarwolf_core::nn::{Memory, Network, Output, Runner, View};
use haarwolf_core::{Runtime, classify, inspect};
use numpy::prelude::*;
use numpy::{PyArray1, PyArray2, PyArray3, PyReadonlyArray2, PyReadonlyArray3};
use pyo3::prelude::*;
use pyo3::types::PyDict;

use crate::arrays::{c_slice, pixels, shaped};
use crate::call::{run, to_python};
use crate::named_arrays::from_dict;
use crate::scene::Scene;

#[pyclass(frozen, module = "haarwolf._core")]
struct Classifier(classify::Classifier);

#[pymethods]
impl Classifier {
    #[new]
    fn new(arrays: &Bound<'_, PyDict>) -> PyResult<Self> {
        classify::Classifier::from_arrays(&from_dict(arrays)?).map(Self).map_err(to_python)
    }

    /// The probabilities, and the distance from the likeliest class.
    fn classify<'py>(
        &self,
        image: PyReadonlyArray3<'py, u8>,
        threads: usize,
    ) -> PyResult<(Bound<'py, PyArray1<f64>>, f64)> {
        let (py, image) = (image.py(), pixels(&image)?);
        let answer = run(py, threads, |runtime| self.0.classify(runtime, image))?;
        Ok((answer.probabilities.into_pyarray(py), answer.distance))
    }
}

#[pyclass(frozen, module = "haarwolf._core")]
struct Inspector(inspect::Inspector);

#[pymethods]
impl Inspector {
    #[new]
    fn new(arrays: &Bound<'_, PyDict>) -> PyResult<Self> {
        inspect::Inspector::from_arrays(&from_dict(arrays)?).map(Self).map_err(to_python)
    }

    /// The score, whether it is good, and each patch's score.
    fn inspect<'py>(
        &self,
        image: PyReadonlyArray3<'py, u8>,
        threads: usize,
    ) -> PyResult<(f32, bool, Bound<'py, PyArray2<f32>>)> {
        let (py, image) = (image.py(), pixels(&image)?);
        let found = run(py, threads, |runtime| self.0.inspect(runtime, image))?;
        let (is_good, Size { width, height }) = (found.is_good(), found.grid);
        Ok((found.score, is_good, shaped(py, found.heatmap, [height, width])?))
    }
}

#[pyclass(frozen, module = "haarwolf._core")]
struct Patcher(inspect::Patcher);

#[pymethods]
impl Patcher {
    #[new]
    fn new(arrays: &Bound<'_, PyDict>) -> PyResult<Self> {
        inspect::Patcher::from_arrays(&from_dict(arrays)?).map(Self).map_err(to_python)
    }

    /// Each pass's width and height.
    fn working_sizes(&self, width: usize, height: usize) -> [(usize, usize); 2] {
        self.0.working_sizes(Size::new(width, height)).map(|size| (size.width, size.height))
    }

    /// For each pass, by row, column and channel.
    fn patches<'py>(
        &self,
        image: PyReadonlyArray3<'py, u8>,
        threads: usize,
    ) -> PyResult<Vec<Bound<'py, PyArray3<i8>>>> {
        let (py, image) = (image.py(), pixels(&image)?);
        let passes = run(py, threads, |runtime| self.0.patches(runtime, image))?;
        let arrays = passes.into_iter().map(|(grid, values)| {
            let length = values.len() / grid.area();
            shaped(py, values, [grid.height, grid.width, length])
        });
        arrays.collect()
    }
}

#[pyclass(frozen, name = "Memory", module = "haarwolf._core")]
struct Remembered(Memory);

#[pymethods]
impl Remembered {
    #[new]
    fn new(vectors: PyReadonlyArray2<'_, i8>) -> PyResult<Self> {
        Memory::new(c_slice(&vectors, "vectors")?, vectors.shape()[1]).map(Self).map_err(to_python)
    }

    fn distances<'py>(
        &self,
        vectors: PyReadonlyArray2<'py, i8>,
        threads: usize,
    ) -> PyResult<Bound<'py, PyArray1<f32>>> {
        let (py, vectors) = (vectors.py(), c_slice(&vectors, "vectors")?);
        Ok(run(py, threads, |runtime| self.0.distances(runtime, vectors))?.into_pyarray(py))
    }

    /// What one pass of an inspector makes of these patches, before its threshold.
    fn greatest_distance(
        &self,
        patches: PyReadonlyArray3<'_, i8>,
        threads: usize,
    ) -> PyResult<f32> {
        let grid = Size::new(patches.shape()[1], patches.shape()[0]);
        let values = c_slice(&patches, "patches")?;
        let distances = run(patches.py(), threads, |runtime| {
            inspect::distance_map(runtime, &self.0, grid, values)
        })?;
        Ok(distances.into_iter().fold(0.0, f32::max))
    }
}

#[derive(FromPyObject)]
enum Shown<'py> {
    Scene(Py<Scene>),
    Image(PyReadonlyArray3<'py, u8>),
}

/// Gives some of a network's outputs for a whole image.
#[pyclass(frozen, module = "haarwolf._core")]
struct NetworkRunner(Runner, Vec<Output>);

#[pymethods]
impl NetworkRunner {
    #[new]
    fn new(arrays: &Bound<'_, PyDict>, names: Vec<String>) -> PyResult<Self> {
        let network = Network::from_arrays(&from_dict(arrays)?).map_err(to_python)?;
        let outputs = names.iter().map(|name| network.graph().output(name).cloned());
        let outputs: Vec<_> = outputs.collect::<Result<_, _>>().map_err(to_python)?;
        Ok(Self(Runner::new(network, &Vec::from_iter(&outputs)), outputs))
    }

    /// Each by row, column and channel. The image is stretched to a square, and turned by quarters.
    fn run<'py>(
        &self,
        py: Python<'py>,
        image: Shown<'py>,
        side: usize,
        quarters: usize,
        threads: usize,
    ) -> PyResult<Vec<Bound<'py, PyArray3<f32>>>> {
        let of = |runtime: Runtime<'_>, planes: ColourView<'_>| {
            let picture = Picture::new(runtime.simd, planes);
            let view = View::whole(picture.size(), Size::new(side, side), quarters);
            self.0.run(runtime, &picture, view, |maps| {
                Vec::from_iter(self.1.iter().map(|output| maps.values(output)))
            })
        };
        let maps = match &image {
            Shown::Scene(scene) => {
                let planes = scene.get().0.view();
                run(py, threads, |runtime| of(runtime, planes))
            }
            Shown::Image(image) => {
                let image = pixels(image)?;
                run(py, threads, |runtime| image.with_planes(runtime, |planes| of(runtime, planes)))
            }
        }?;
        let arrays = maps.into_iter().zip(&self.1).map(|((size, values), output)| {
            shaped(py, values, [size.height, size.width, output.channels])
        });
        arrays.collect()
    }
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_class::<Classifier>()?;
    module.add_class::<Inspector>()?;
    module.add_class::<Patcher>()?;
    module.add_class::<Remembered>()?;
    module.add_class::<NetworkRunner>()
}
