//! A picture as a caller gives it.

use super::colour::check_rgb;
use super::{ColourView, GreyView, Size, YCbCr};
use crate::{Result, Runtime};

#[derive(Debug, Clone, Copy)]
pub enum Pixels<'a> {
    Grey(GreyView<'a>),
    /// Rows of red, green and blue bytes.
    Rgb(&'a [u8], Size),
}

impl Pixels<'_> {
    pub fn size(self) -> Size {
        match self {
            Self::Grey(grey) => grey.size(),
            Self::Rgb(_, size) => size,
        }
    }

    pub fn check(self) -> Result<()> {
        if let Self::Rgb(bytes, size) = self { check_rgb(bytes, size) } else { Ok(()) }
    }

    /// Runs `work` on the picture's brightness and chroma. A grey picture is not copied.
    pub fn with_planes<T>(
        self,
        runtime: Runtime<'_>,
        work: impl FnOnce(ColourView<'_>) -> Result<T>,
    ) -> Result<T> {
        match self {
            Self::Grey(grey) => work(grey.into()),
            Self::Rgb(bytes, size) => work(YCbCr::from_rgb(runtime, bytes, size)?.view()),
        }
    }
}
