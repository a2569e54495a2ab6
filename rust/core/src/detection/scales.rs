//! The sizes at which an object is looked for, as multiples of the model's window.

use std::fmt;

use crate::image::Size;
use crate::{Result, ensure};

const MAX_LEVELS: usize = 10_000;
/// The picture is enlarged by at most the inverse of this.
pub const MIN_SCALE: f64 = 0.25;
/// As a greatest side, it stands for objects that may fill any picture.
pub const ANY_SIDE: f64 = 1e6;
/// A box that is the mean of windows right at a limit may miss it by rounding.
const ROUNDING: f64 = 1e-8;

/// A limit on a box, in pixels.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum SizeLimit {
    ShorterSide(f64),
    Sides([f64; 2]),
}

impl SizeLimit {
    /// The scales at which a window's width and its height meet the limit.
    fn scales(self, window: [f64; 2], name: &str) -> Result<[f64; 2]> {
        let scales = match self {
            Self::ShorterSide(side) => [side / window[0].min(window[1]); 2],
            Self::Sides(sides) => [sides[0] / window[0], sides[1] / window[1]],
        };
        ensure!(scales.iter().all(|&scale| scale > 0.0), "{name} must be positive, not {self}");
        Ok(scales)
    }
}

impl fmt::Display for SizeLimit {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::ShorterSide(side) => write!(out, "{side}"),
            Self::Sides([width, height]) => write!(out, "{width}x{height}"),
        }
    }
}

/// A caller's limits on the boxes. They replace the model's own range of sizes.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct SizeLimits {
    pub min_size: Option<SizeLimit>,
    pub max_size: Option<SizeLimit>,
}

impl SizeLimits {
    /// The least and the greatest factor by which a box of this size could grow within the limits.
    pub fn scales(self, size: [f64; 2]) -> Result<[Option<f64>; 2]> {
        let least = self.min_size.map(|limit| limit.scales(size, "min_size")).transpose()?;
        let greatest = self.max_size.map(|limit| limit.scales(size, "max_size")).transpose()?;
        Ok([least.map(|[a, b]| a.max(b)), greatest.map(|[a, b]| a.min(b))])
    }

    pub fn admit(self, size: [f64; 2]) -> bool {
        self.scales(size).is_ok_and(|[least, greatest]| {
            least.unwrap_or(0.0) <= 1.0 + ROUNDING && greatest.unwrap_or(1.0) >= 1.0 - ROUNDING
        })
    }

    /// Refuses limits that no box of any shape can meet.
    pub(super) fn check(self) -> Result<()> {
        self.scales([1.0; 2])?;
        if let (Some(min_size), Some(max_size)) = (self.min_size, self.max_size) {
            let smallest = match min_size {
                SizeLimit::ShorterSide(side) => [side; 2],
                SizeLimit::Sides(sides) => sides,
            };
            ensure!(
                Self { min_size: None, ..self }.admit(smallest),
                "no box lies between min_size {min_size} and max_size {max_size}"
            );
        }
        Ok(())
    }
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub struct ScaleRange {
    pub smallest: f64,
    pub largest: f64,
}

impl ScaleRange {
    /// The scales whose boxes lie within the limits. With no minimum, they start at the window.
    pub fn within(window: Size, limits: SizeLimits) -> Result<Self> {
        let SizeLimits { min_size, max_size } = limits;
        let [least, greatest] = limits.scales([window.width as f64, window.height as f64])?;
        let largest = greatest.unwrap_or(f64::INFINITY);
        let smallest = least.unwrap_or(largest.min(1.0));
        if let (Some(min_size), Some(max_size)) = (min_size, max_size) {
            ensure!(
                smallest <= largest,
                "no box of the window's shape lies between min_size {min_size} and max_size {max_size}"
            );
        }
        ensure!(
            smallest >= MIN_SCALE,
            "{} is past the limit: a quarter of the {}x{} window",
            if min_size.is_some() { "min_size" } else { "max_size" },
            window.width,
            window.height
        );
        Ok(Self { smallest, largest })
    }

    /// From the smallest scale in steps of `factor`, no further than the largest or `fitting`.
    pub fn ladder(self, factor: f64, fitting: f64) -> Result<Vec<f64>> {
        let last = self.largest.min(fitting) * (1.0 + 1e-9);
        scale_ladder(self.smallest, factor, |scale| scale <= last)
    }
}

/// `first`, `first x factor`... while `fits`, as a running product like OpenCV's.
pub fn scale_ladder(first: f64, factor: f64, fits: impl Fn(f64) -> bool) -> Result<Vec<f64>> {
    ensure!(factor > 1.0, "the scale factor must be above 1, not {factor}");
    let ladder = std::iter::successors(Some(first), |scale| Some(scale * factor));
    let scales: Vec<f64> = ladder.take_while(|&scale| fits(scale)).take(MAX_LEVELS + 1).collect();
    ensure!(
        scales.len() <= MAX_LEVELS,
        "a scale factor of {factor} makes more than the limit of {MAX_LEVELS} pyramid levels"
    );
    Ok(scales)
}
