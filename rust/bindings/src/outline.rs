//! Outlining objects, and arithmetic on polygons.

use haarwolf_core::detection::Detection;
use haarwolf_core::image::Size;
use haarwolf_core::outline::{self, Prompt};
use haarwolf_core::polygon::{self, Mask, Measures, Point, Polygon};
use numpy::prelude::*;
use numpy::{PyArray1, PyArray2, PyReadonlyArray2, PyReadonlyArray3};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::types::PyDict;

use crate::arrays::{c_slice, pixels, shaped};
use crate::call::{run, to_python};
use crate::named_arrays::from_dict;

type Given<'py> = PyReadonlyArray2<'py, f64>;
type Rows<'py> = Bound<'py, PyArray2<f64>>;

fn rows<'a, const N: usize>(array: &'a Given<'_>) -> PyResult<&'a [[f64; N]]> {
    let values = c_slice(array, "an array")?;
    if array.shape()[1] != N || !values.iter().all(|value| value.is_finite()) {
        return Err(PyValueError::new_err(format!("expected rows of {N} finite numbers")));
    }
    Ok(values.as_chunks().0)
}

fn polygons<'a>(given: &'a [Given<'_>]) -> PyResult<Vec<&'a [Point]>> {
    given.iter().map(rows).collect()
}

fn to_rows<const N: usize>(py: Python<'_>, rows: Vec<[f64; N]>) -> PyResult<Rows<'_>> {
    let count = rows.len();
    shaped(py, rows.into_flattened(), [count, N])
}

fn to_list(py: Python<'_>, polygons: Vec<Polygon>) -> PyResult<Vec<Rows<'_>>> {
    polygons.into_iter().map(|polygon| to_rows(py, polygon)).collect()
}

#[pyclass(frozen, module = "haarwolf._core")]
struct Outliner(outline::Outliner);

#[pymethods]
impl Outliner {
    #[new]
    fn new(arrays: &Bound<'_, PyDict>) -> PyResult<Self> {
        outline::Outliner::from_arrays(&from_dict(arrays)?).map(Self).map_err(to_python)
    }

    /// A row of `boxes` is a frame, its angle, and a number that is negative if the box is doubtful.
    fn outline<'py>(
        &self,
        image: PyReadonlyArray3<'py, u8>,
        boxes: Given<'py>,
        threads: usize,
    ) -> PyResult<Vec<Rows<'py>>> {
        let (py, image) = (image.py(), pixels(&image)?);
        let placed = |&[x, y, width, height, angle, score]: &[f64; 6]| Detection {
            angle,
            score,
            ..Detection::from_frame([x, y, width, height])
        };
        let boxes = Vec::from_iter(rows(&boxes)?.iter().map(placed));
        to_list(py, run(py, threads, |runtime| self.0.outline(runtime, image, &boxes))?)
    }

    /// Rough outlines of what may lie under a click, and the expected IoU of each.
    fn under<'py>(
        &self,
        image: PyReadonlyArray3<'py, u8>,
        click: Point,
        threads: usize,
    ) -> PyResult<(Vec<Rows<'py>>, Vec<f32>)> {
        let (py, image) = (image.py(), pixels(&image)?);
        let found = run(py, threads, |runtime| self.0.under(runtime, image, click))?;
        let (outlines, qualities) = found.into_iter().unzip();
        Ok((to_list(py, outlines)?, qualities))
    }
}

/// The fourth channel of a box's crop, row by row.
#[pyfunction]
fn box_prompt(py: Python<'_>, side: u8) -> Bound<'_, PyArray1<f32>> {
    let values = Prompt::Box.values(side.into()).into_iter();
    PyArray1::from_iter(py, values.map(|code| f32::from(code) / f32::from(haarwolf_core::nn::ONE)))
}

/// For each polygon: its centre's x and y, area, perimeter, length, width and angle.
#[pyfunction]
fn measure_polygons<'py>(py: Python<'py>, given: Vec<Given<'py>>) -> PyResult<Rows<'py>> {
    let row = |polygon| {
        let Measures { centre: [x, y], area, perimeter, sides, angle } = Measures::of(polygon);
        Ok([x, y, area, perimeter, sides[0], sides[1], angle])
    };
    let polygons = polygons(&given)?;
    to_rows(py, run(py, 1, |runtime| runtime.map(polygons, row))?)
}

#[pyfunction]
fn mean_colours<'py>(
    image: PyReadonlyArray3<'py, u8>,
    given: Vec<Given<'py>>,
) -> PyResult<Rows<'py>> {
    let (py, image, polygons) = (image.py(), pixels(&image)?, polygons(&given)?);
    let colours = run(py, 1, |runtime| {
        image.check()?;
        runtime.map(polygons, |own| Ok(polygon::mean_colour(own, image)))
    });
    to_rows(py, colours?)
}

/// The pixels that each of the first polygons shares with each of the second, and each one's own.
#[pyfunction]
fn shared_pixels<'py>(
    py: Python<'py>,
    first: Vec<Given<'py>>,
    second: Vec<Given<'py>>,
    width: u32,
    height: u32,
) -> PyResult<(Rows<'py>, Vec<usize>, Vec<usize>)> {
    let (both, size) =
        ([polygons(&first)?, polygons(&second)?], Size::new(width as _, height as _));
    let (shared, [own, others]) = run(py, 1, |runtime| {
        let masks = both.map(|all| Vec::from_iter(all.into_iter().map(|own| Mask::new(own, size))));
        let row = |own: &Mask| {
            Ok(Vec::from_iter(masks[1].iter().map(|other| own.shared_area(other) as f64)))
        };
        let shared = runtime.map(&masks[0], row)?.concat();
        Ok((shared, masks.map(|all| Vec::from_iter(all.iter().map(Mask::area)))))
    })?;
    Ok((shaped(py, shared, [own.len(), others.len()])?, own, others))
}

/// Which pixels of a picture of this size lie in the polygon.
#[pyfunction]
fn fill_polygon<'py>(
    given: Given<'py>,
    width: u16,
    height: u16,
) -> PyResult<Bound<'py, PyArray2<bool>>> {
    let size = Size::new(width.into(), height.into());
    let mut is_inside = vec![false; size.area()];
    for run in Mask::new(rows(&given)?, size).runs() {
        is_inside[run.clone()].fill(true);
    }
    shaped(given.py(), is_inside, [size.height, size.width])
}

/// The one polygon that holds just the mask's pixels.
#[pyfunction]
fn trace_mask<'py>(mask: PyReadonlyArray2<'py, bool>) -> PyResult<Rows<'py>> {
    let signs =
        Vec::from_iter(c_slice(&mask, "mask")?.iter().map(|&is_set| 2 * i8::from(is_set) - 1));
    let rings = polygon::contours(&signs, Size::new(mask.shape()[1], mask.shape()[0]));
    let corners = rings.iter().map(|ring| polygon::simplified(ring, 0.0));
    to_rows(mask.py(), polygon::joined(corners.collect()))
}

#[pyfunction]
fn join_rings<'py>(py: Python<'py>, given: Vec<Given<'py>>) -> PyResult<Rows<'py>> {
    to_rows(py, polygon::joined(polygons(&given)?.into_iter().map(Vec::from).collect()))
}

#[pyfunction]
fn split_rings<'py>(given: Given<'py>) -> PyResult<Vec<Rows<'py>>> {
    to_list(given.py(), polygon::rings(rows(&given)?))
}

#[pyfunction]
fn simplify_ring<'py>(given: Given<'py>, tolerance: f64) -> PyResult<Rows<'py>> {
    to_rows(given.py(), polygon::simplified(rows(&given)?, tolerance))
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_class::<Outliner>()?;
    module.add("OUTLINE_CELL_SIDE", outline::CELL_SIDE)?;
    module.add("OUTLINE_CONTRAST", (outline::CONTRAST, outline::MOST_GAIN))?;
    module.add("OUTLINE_CONTEXT", outline::CONTEXT)?;
    module.add_function(wrap_pyfunction!(box_prompt, module)?)?;
    module.add_function(wrap_pyfunction!(fill_polygon, module)?)?;
    module.add_function(wrap_pyfunction!(join_rings, module)?)?;
    module.add_function(wrap_pyfunction!(mean_colours, module)?)?;
    module.add_function(wrap_pyfunction!(measure_polygons, module)?)?;
    module.add_function(wrap_pyfunction!(shared_pixels, module)?)?;
    module.add_function(wrap_pyfunction!(simplify_ring, module)?)?;
    module.add_function(wrap_pyfunction!(split_rings, module)?)?;
    module.add_function(wrap_pyfunction!(trace_mask, module)?)
}
