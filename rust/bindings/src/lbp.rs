//! LBP codes and histograms.

use haarwolf_core::image::Size;
use haarwolf_core::lbp::Region;
use haarwolf_core::lbp::{self, Descriptor, Operator, Part};
use numpy::prelude::*;
use numpy::{Element, PyReadonlyArray2, PyReadwriteArray2};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;

use crate::arrays::{c_slice, shaped, view};
use crate::call::{run, to_python};

#[derive(FromPyObject)]
enum Pixels<'py> {
    Bytes(PyReadonlyArray2<'py, u8>),
    Deep(PyReadonlyArray2<'py, i16>),
}

/// The codes, in the narrowest unsigned type that holds them.
#[pyfunction]
fn lbp_codes<'py>(
    image: Pixels<'py>,
    points: u32,
    radius: f64,
    method: &str,
    threads: usize,
) -> PyResult<Bound<'py, PyAny>> {
    let operator = method.parse().and_then(|method| Operator::new(points, radius, method));
    let operator = operator.map_err(to_python)?;
    match operator.bins() {
        ..=0x100 => codes_as(&image, &operator, threads, |code| code as u8),
        0x101..=0x1_0000 => codes_as(&image, &operator, threads, |code| code as u16),
        _ => codes_as(&image, &operator, threads, |code| code),
    }
}

fn codes_as<'py, Code: Element + Copy + Default>(
    image: &Pixels<'py>,
    operator: &Operator,
    threads: usize,
    narrow: impl Fn(u32) -> Code + Send + Sync,
) -> PyResult<Bound<'py, PyAny>> {
    match image {
        Pixels::Bytes(image) => codes_of(image, operator, threads, narrow),
        Pixels::Deep(image) => codes_of(image, operator, threads, narrow),
    }
}

fn codes_of<'py, Pixel: Element + Copy + Into<i16>, Code: Element + Copy + Default>(
    image: &PyReadonlyArray2<'py, Pixel>,
    operator: &Operator,
    threads: usize,
    narrow: impl Fn(u32) -> Code + Send + Sync,
) -> PyResult<Bound<'py, PyAny>> {
    let (py, pixels) = (image.py(), c_slice(image, "image")?);
    let size = Size::new(image.shape()[1], image.shape()[0]);
    let codes = run(py, threads, |runtime| lbp::codes(runtime, operator, pixels, size, narrow))?;
    Ok(shaped(py, codes, (size.height, size.width))?.into_any())
}

/// Region, size, points, radius, method, grid and smooth.
type ViewSettings = ([f64; 4], [usize; 2], u32, f64, String, [usize; 2], bool);

#[pyclass(frozen, module = "haarwolf._core")]
struct LbpDescriptor(Descriptor);

#[pymethods]
impl LbpDescriptor {
    #[new]
    fn new(views: Vec<ViewSettings>, roots: bool, mirror: bool) -> PyResult<Self> {
        let parts =
            views.into_iter().map(|(region, size, points, radius, method, grid, smooth)| {
                Ok(Part {
                    region: Region::new(region)?,
                    size: Size::new(size[0], size[1]),
                    operator: Operator::new(points, radius, method.parse()?)?,
                    grid: Size::new(grid[0], grid[1]),
                    smooth,
                    mirror,
                })
            });
        let parts: haarwolf_core::Result<_> = parts.collect();
        parts.and_then(|parts| Descriptor::new(parts, roots)).map(Self).map_err(to_python)
    }

    #[getter]
    fn features(&self) -> usize {
        self.0.features()
    }

    fn describe(
        &self,
        py: Python<'_>,
        images: Vec<PyReadonlyArray2<'_, u8>>,
        mut out: PyReadwriteArray2<'_, f32>,
        threads: usize,
    ) -> PyResult<()> {
        let images = images.iter().map(view).collect::<PyResult<Vec<_>>>()?;
        let in_order = out.is_c_contiguous();
        let out = out.as_slice_mut().ok().filter(|_| in_order);
        let out = out.ok_or_else(|| PyValueError::new_err("out must be aligned and in C order"))?;
        run(py, threads, |runtime| self.0.describe(runtime, &images, out))
    }
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(lbp_codes, module)?)?;
    module.add_class::<LbpDescriptor>()
}
