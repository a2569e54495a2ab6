//! A picture in a caller's own memory: any usual order of channels, with any padding after its rows.

use super::{GreyView, Pixels, Size};
use crate::simd::{SimdLevel, dispatch};
use crate::{Result, ensure};

/// Far under where a count of bytes or cells would overflow 32 bits.
const MAX_PIXELS: usize = if usize::BITS > 32 { 1 << 30 } else { 1 << 26 };

/// One byte for each channel. A fourth channel is passed over.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum PixelFormat {
    Grey,
    Rgb,
    Bgr,
    Rgba,
    Bgra,
}

impl PixelFormat {
    pub fn channels(self) -> usize {
        match self {
            Self::Grey => 1,
            Self::Rgb | Self::Bgr => 3,
            Self::Rgba | Self::Bgra => 4,
        }
    }
}

#[derive(Debug, Clone, Copy)]
pub struct Raster<'a> {
    pub bytes: &'a [u8],
    pub size: Size,
    /// Bytes from the start of one row to the start of the next.
    pub stride: usize,
    pub format: PixelFormat,
}

impl<'a> Raster<'a> {
    /// The bytes from a picture's first pixel to its last. The last row needs no padding.
    pub fn length(size: Size, stride: usize, format: PixelFormat) -> Result<usize> {
        let Size { width, height } = size;
        ensure!(
            (1..=MAX_PIXELS).contains(&width.saturating_mul(height)),
            "the image is {width}x{height}, and must have from 1 to {MAX_PIXELS} pixels"
        );
        let row = width * format.channels();
        let length = stride.saturating_mul(height - 1).saturating_add(row);
        ensure!(
            stride >= row && length <= isize::MAX as usize,
            "a stride of {stride} does not fit rows of {row} bytes"
        );
        Ok(length)
    }

    /// As grey or RGB with no padding. `scratch` is used unless the picture is so already.
    pub fn packed(
        self,
        level: SimdLevel,
        as_grey: bool,
        scratch: &'a mut Vec<u8>,
    ) -> Result<Pixels<'a>> {
        let Self { bytes, size, stride, format } = self;
        let length = Self::length(size, stride, format)?;
        ensure!(bytes.len() >= length, "the image needs {length} bytes, and has {}", bytes.len());
        let wanted = if as_grey || format == PixelFormat::Grey {
            PixelFormat::Grey
        } else {
            PixelFormat::Rgb
        };
        let row_length = size.width * wanted.channels();
        let packed = if format == wanted && stride == row_length {
            &bytes[..length]
        } else {
            scratch.resize(row_length * size.height, 0);
            dispatch!(level, _simd => {
                for (row, out) in bytes.chunks(stride).zip(scratch.chunks_mut(row_length)) {
                    match format {
                        PixelFormat::Grey => out.copy_from_slice(&row[..row_length]),
                        PixelFormat::Rgb => pack_row::<3, 0>(row, as_grey, out),
                        PixelFormat::Bgr => pack_row::<3, 2>(row, as_grey, out),
                        PixelFormat::Rgba => pack_row::<4, 0>(row, as_grey, out),
                        PixelFormat::Bgra => pack_row::<4, 2>(row, as_grey, out),
                    }
                }
            });
            scratch
        };
        Ok(match wanted {
            PixelFormat::Grey => Pixels::Grey(GreyView::new(packed, size)?),
            _ => Pixels::Rgb(packed, size),
        })
    }
}

/// `RED` is the channel that holds red.
#[inline(always)]
fn pack_row<const CHANNELS: usize, const RED: usize>(row: &[u8], as_grey: bool, out: &mut [u8]) {
    let colours =
        row.as_chunks::<CHANNELS>().0.iter().map(|pixel| [pixel[RED], pixel[1], pixel[2 - RED]]);
    if as_grey {
        for (out, [red, green, blue]) in out.iter_mut().zip(colours) {
            // Pillow's rounding, so that a cascade finds the same boxes as in Python.
            let sum = 19595 * u32::from(red) + 38470 * u32::from(green) + 7471 * u32::from(blue);
            *out = ((sum + 0x8000) >> 16) as u8;
        }
    } else {
        for (out, colour) in out.as_chunks_mut().0.iter_mut().zip(colours) {
            *out = colour;
        }
    }
}
