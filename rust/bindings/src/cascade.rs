//! What only a Haar or LBP cascade can do: score crops, and detect as OpenCV does.

use std::sync::Arc;

use haarwolf_core::cascade::Detector;
use haarwolf_core::cascade::opencv::{self, Group};
use haarwolf_core::cascade::scanner::Rect;
use haarwolf_core::image::{GreyView, Size};
use haarwolf_core::model::Model;
use numpy::prelude::*;
use numpy::{PyArray1, PyArray2, PyReadonlyArray2, PyReadonlyArray3};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::types::PyDict;

use crate::arrays::{c_slice, shaped};
use crate::call::{run, to_python};
use crate::detect;
use crate::named_arrays::from_dict;

/// Boxes, member counts and scores.
type Groups<'py> =
    (Bound<'py, PyArray2<i32>>, Bound<'py, PyArray1<i32>>, Bound<'py, PyArray1<f64>>);

#[pyclass(frozen, module = "haarwolf._core")]
pub struct Cascade(pub Arc<Detector>);

#[pymethods]
impl Cascade {
    #[new]
    fn new(arrays: &Bound<'_, PyDict>) -> PyResult<Self> {
        Detector::from_arrays(&from_dict(arrays)?).map(Arc::new).map(Self).map_err(to_python)
    }

    /// The same model behind the interface of all detectors.
    fn detector(&self) -> detect::Detector {
        detect::Detector(Model::unnamed(self.0.clone()))
    }

    fn score<'py>(
        &self,
        crops: PyReadonlyArray3<'py, u8>,
        threads: usize,
    ) -> PyResult<Bound<'py, PyArray1<f64>>> {
        let (py, crops) = (crops.py(), c_slice(&crops, "crops")?);
        Ok(run(py, threads, |runtime| self.0.score_crops(runtime, crops))?.into_pyarray(py))
    }

    /// Each crop's last stage sum, or minus infinity where the cascade rejects it.
    fn sums<'py>(
        &self,
        crops: PyReadonlyArray3<'py, u8>,
        threads: usize,
    ) -> PyResult<Bound<'py, PyArray1<f64>>> {
        let (py, crops) = (crops.py(), c_slice(&crops, "crops")?);
        let verdicts = run(py, threads, |runtime| self.0.verdicts(runtime, crops))?;
        let stages = self.0.cascade.model().stages.len();
        let sums = verdicts.iter().map(|verdict| verdict.sum.filter(|_| verdict.passed == stages));
        Ok(PyArray1::from_iter(py, sums.map(|sum| sum.unwrap_or(f64::NEG_INFINITY))))
    }

    /// `image` has 1, 3 or 4 channels, in OpenCV's order.
    fn detect_like_opencv<'py>(
        &self,
        image: PyReadonlyArray3<'py, u8>,
        scale_factor: f64,
        min_neighbors: i32,
        sizes: ([i32; 2], [i32; 2]),
        threads: usize,
    ) -> PyResult<Groups<'py>> {
        let settings =
            opencv::Settings { scale_factor, min_neighbors, min_size: sizes.0, max_size: sizes.1 };
        let (size, channels) = (Size::new(image.shape()[1], image.shape()[0]), image.shape()[2]);
        let pixels = c_slice(&image, "image")?;
        let groups = run(image.py(), threads, |runtime| {
            let grey = match channels {
                3 => Some(opencv::grey_from_bgr::<3>(runtime.simd, pixels)),
                4 => Some(opencv::grey_from_bgr::<4>(runtime.simd, pixels)),
                _ => None,
            };
            opencv::detect(
                &self.0.cascade,
                runtime,
                GreyView::new(grey.as_deref().unwrap_or(pixels), size)?,
                settings,
            )
        })?;
        group_arrays(image.py(), &groups)
    }
}

#[pyfunction]
fn group_rectangles<'py>(
    boxes: PyReadonlyArray2<'py, i32>,
    threshold: i32,
    eps: f64,
) -> PyResult<Groups<'py>> {
    if boxes.shape()[1] != 4 {
        return Err(PyValueError::new_err("boxes must have four columns"));
    }
    let single = |&[x, y, width, height]: &[i32; 4]| Group {
        rect: Rect { x, y, width, height },
        count: 1,
        score: 0.0,
    };
    let singles = c_slice(&boxes, "boxes")?.as_chunks().0.iter().map(single).collect();
    let groups =
        run(boxes.py(), 1, |runtime| opencv::group_rectangles(runtime, singles, threshold, eps))?;
    group_arrays(boxes.py(), &groups)
}

fn group_arrays<'py>(py: Python<'py>, groups: &[Group]) -> PyResult<Groups<'py>> {
    let boxes =
        groups.iter().flat_map(|Group { rect, .. }| [rect.x, rect.y, rect.width, rect.height]);
    Ok((
        shaped(py, boxes.collect(), [groups.len(), 4])?,
        PyArray1::from_iter(py, groups.iter().map(|group| group.count)),
        PyArray1::from_iter(py, groups.iter().map(|group| group.score)),
    ))
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_class::<Cascade>()?;
    module.add_function(wrap_pyfunction!(group_rectangles, module)?)
}
