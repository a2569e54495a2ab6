//! Borrowed and owned grey images, row after row with no padding.

use crate::{Result, ensure};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Size {
    pub width: usize,
    pub height: usize,
}

impl Size {
    pub const fn new(width: usize, height: usize) -> Self {
        Self { width, height }
    }

    pub const fn area(self) -> usize {
        self.width * self.height
    }

    /// Rounded up.
    pub const fn halved(self) -> Self {
        Self::new(self.width.div_ceil(2), self.height.div_ceil(2))
    }
}

/// A borrowed image with at least one pixel.
#[derive(Debug, Clone, Copy)]
pub struct GreyView<'a> {
    pixels: &'a [u8],
    size: Size,
}

impl<'a> GreyView<'a> {
    pub fn new(pixels: &'a [u8], size: Size) -> Result<Self> {
        let Size { width, height } = size;
        ensure!(width > 0 && height > 0, "the image is empty ({width}x{height})");
        ensure!(
            width.checked_mul(height) == Some(pixels.len()),
            "{} pixels do not make a {width}x{height} image",
            pixels.len()
        );
        Ok(Self { pixels, size })
    }

    pub fn size(self) -> Size {
        self.size
    }

    pub fn pixels(self) -> &'a [u8] {
        self.pixels
    }

    #[inline(always)]
    pub fn row(self, y: usize) -> &'a [u8] {
        &self.pixels[y * self.size.width..][..self.size.width]
    }
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Image {
    pixels: Vec<u8>,
    size: Size,
}

impl Image {
    pub fn new(pixels: Vec<u8>, size: Size) -> Result<Self> {
        GreyView::new(&pixels, size)?;
        Ok(Self { pixels, size })
    }

    pub fn view(&self) -> GreyView<'_> {
        GreyView { pixels: &self.pixels, size: self.size }
    }
}
