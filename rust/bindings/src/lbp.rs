//! LBP codes and histograms.

use haarwolf_core::Error;
use haarwolf_core::image::Pixels;
use haarwolf_core::image::{ColourView, Size, YCbCr};
use haarwolf_core::lbp::{self, Channel, Counted, Descriptor, Grid, Operator, Part, Region};
use numpy::prelude::*;
use numpy::{Element, PyReadonlyArray2, PyReadonlyArray3, PyReadwriteArray2};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;

use crate::arrays::{c_slice, pixels, shaped, view};
use crate::call::{run, to_python};

#[derive(FromPyObject)]
enum GreyLevels<'py> {
    Bytes(PyReadonlyArray2<'py, u8>),
    Deep(PyReadonlyArray2<'py, i16>),
}

/// The codes, in the narrowest unsigned type that holds them.
#[pyfunction]
fn lbp_codes<'py>(
    image: GreyLevels<'py>,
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
    image: &GreyLevels<'py>,
    operator: &Operator,
    threads: usize,
    narrow: impl Fn(u32) -> Code + Send + Sync,
) -> PyResult<Bound<'py, PyAny>> {
    match image {
        GreyLevels::Bytes(image) => codes_of(image, operator, threads, narrow),
        GreyLevels::Deep(image) => codes_of(image, operator, threads, narrow),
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

/// The fields of `haarwolf.classifier.View`.
#[derive(FromPyObject)]
struct ViewSettings {
    size: [usize; 2],
    grid: [usize; 2],
    points: u32,
    radius: f64,
    method: String,
    region: [f64; 4],
    smooth: bool,
    channel: String,
    weight: f32,
}

impl ViewSettings {
    fn part(self, mirror: bool) -> haarwolf_core::Result<Part> {
        let operator = Operator::new(self.points, self.radius, self.method.parse()?)?;
        let counted = match self.channel.as_str() {
            "grey" => Counted::Codes(operator, Channel::Grey),
            "blue" => Counted::Codes(operator, Channel::Blue),
            "red" => Counted::Codes(operator, Channel::Red),
            "colour" => Counted::Colours,
            other => {
                let fault = format!("channel must be grey, blue, red or colour, not {other:?}");
                return Err(Error::Invalid(fault));
            }
        };
        let [size, cells] = [self.size, self.grid].map(|[across, down]| Size::new(across, down));
        let grid =
            Grid { region: Region::new(self.region)?, size, cells, smooth: self.smooth, mirror };
        Ok(Part { grid, counted, weight: self.weight })
    }
}

#[pyclass(frozen, module = "haarwolf._core")]
struct LbpDescriptor(Descriptor);

#[pymethods]
impl LbpDescriptor {
    #[new]
    fn new(views: Vec<ViewSettings>, roots: bool, mirror: bool) -> PyResult<Self> {
        let parts: haarwolf_core::Result<_> =
            views.into_iter().map(|view| view.part(mirror)).collect();
        parts.and_then(|parts| Descriptor::new(parts, roots)).map(Self).map_err(to_python)
    }

    #[getter]
    fn features(&self) -> usize {
        self.0.features()
    }

    /// Each image is its grey pixels and, if it has colour, an RGB copy of any size.
    fn describe(
        &self,
        py: Python<'_>,
        images: Vec<(PyReadonlyArray2<'_, u8>, Option<PyReadonlyArray3<'_, u8>>)>,
        mut out: PyReadwriteArray2<'_, f32>,
        threads: usize,
    ) -> PyResult<()> {
        let greys = images.iter().map(|(grey, _)| view(grey)).collect::<PyResult<Vec<_>>>()?;
        let colours = images.iter().map(|(_, rgb)| rgb.as_ref().map(pixels).transpose());
        let colours = colours.collect::<PyResult<Vec<_>>>()?;
        let in_order = out.is_c_contiguous();
        let out = out.as_slice_mut().ok().filter(|_| in_order);
        let out = out.ok_or_else(|| PyValueError::new_err("out must be aligned and in C order"))?;
        run(py, threads, |runtime| {
            let converted = runtime.serial().map(&colours, |colours| match colours {
                Some(Pixels::Rgb(bytes, size)) => {
                    YCbCr::from_rgb(runtime.serial(), bytes, *size).map(Some)
                }
                _ => Ok(None),
            })?;
            let images = greys.iter().zip(&converted).map(|(&luma, colours)| ColourView {
                luma,
                chroma: colours.as_ref().and_then(|colours| colours.view().chroma),
            });
            self.0.describe(runtime, &Vec::from_iter(images), out)
        })
    }
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(lbp_codes, module)?)?;
    module.add_class::<LbpDescriptor>()
}
