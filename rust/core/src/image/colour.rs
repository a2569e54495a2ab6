//! Colour pictures as planes: brightness, and blue and red chroma at half the resolution.

use super::{GreyView, Image, Size};
use crate::simd::dispatch;
use crate::{Result, Runtime, ensure};

/// Small enough for threads to share a picture, and even.
const ROWS_PER_TASK: usize = 128;
/// Fewer are converted in less time than a thread takes to start.
const PIXELS_PER_THREAD: usize = 400_000;
/// The chroma of grey.
pub const NEUTRAL: u8 = 128;

/// A grey picture has no chroma.
#[derive(Debug, Clone)]
pub struct YCbCr {
    pub luma: Image,
    pub chroma: Option<[Image; 2]>,
}

#[derive(Debug, Clone, Copy)]
pub struct ColourView<'a> {
    pub luma: GreyView<'a>,
    pub chroma: Option<[GreyView<'a>; 2]>,
}

impl<'a> From<GreyView<'a>> for ColourView<'a> {
    fn from(luma: GreyView<'a>) -> Self {
        Self { luma, chroma: None }
    }
}

impl YCbCr {
    /// From rows of red, green and blue bytes.
    pub fn from_rgb(runtime: Runtime<'_>, pixels: &[u8], size: Size) -> Result<Self> {
        check_rgb(pixels, size)?;
        let width = size.width;
        let half = size.halved();
        let (mut luma, mut blue, mut red) =
            (vec![0; size.area()], vec![0; half.area()], vec![0; half.area()]);
        let chroma_band = ROWS_PER_TASK / 2 * half.width;
        let bands =
            pixels.chunks(3 * ROWS_PER_TASK * width).zip(luma.chunks_mut(ROWS_PER_TASK * width));
        let chroma = blue.chunks_mut(chroma_band).zip(red.chunks_mut(chroma_band));
        let threads = runtime.threads.min(size.area().div_ceil(PIXELS_PER_THREAD));
        Runtime { threads, ..runtime }.map(
            bands.zip(chroma),
            |((pixels, luma), (blue, red))| {
                dispatch!(runtime.simd, _simd => convert(pixels, width, luma, [blue, red]));
                Ok(())
            },
        )?;
        Ok(Self {
            luma: Image::new(luma, size)?,
            chroma: Some([Image::new(blue, half)?, Image::new(red, half)?]),
        })
    }

    pub fn view(&self) -> ColourView<'_> {
        let chroma = self.chroma.as_ref().map(|planes| planes.each_ref().map(Image::view));
        ColourView { luma: self.luma.view(), chroma }
    }
}

pub(super) fn check_rgb(bytes: &[u8], Size { width, height }: Size) -> Result<()> {
    ensure!(
        !bytes.is_empty() && bytes.len() == width.saturating_mul(height).saturating_mul(3),
        "{} bytes do not make a {width}x{height} colour image",
        bytes.len()
    );
    Ok(())
}

/// An odd last row or column is paired with itself.
#[inline(always)]
fn convert(pixels: &[u8], width: usize, luma: &mut [u8], chroma: [&mut [u8]; 2]) {
    let (half, rows) = (width.div_ceil(2), luma.len() / width);
    // Blue and red, for the upper and the lower row.
    let mut primaries = [(); 2].map(|()| [(); 2].map(|()| vec![0; 2 * half]));
    let mut brightness = [(); 2].map(|()| vec![0; 2 * half]);
    for pair in 0..rows.div_ceil(2) {
        for (lower, ([blue, red], brightness)) in
            primaries.iter_mut().zip(&mut brightness).enumerate()
        {
            let start = (2 * pair + lower).min(rows - 1) * width;
            split_row(&pixels[3 * start..][..3 * width], brightness, blue, red);
            luma[start..][..width].copy_from_slice(&brightness[..width]);
            for row in [brightness, blue, red] {
                row[2 * half - 1] = row[width - 1];
            }
        }
        // The factors are 0.564 and 0.713 over four pixels, in 65,536ths.
        for (plane, factor) in [9240, 11682].into_iter().enumerate() {
            let primary = [&primaries[0][plane][..], &primaries[1][plane]];
            let out = &mut chroma[plane][pair * half..][..half];
            chroma_row(primary, [&brightness[0], &brightness[1]], factor, out);
        }
    }
}

#[inline(always)]
fn split_row(pixels: &[u8], luma: &mut [u8], blue: &mut [u8], red: &mut [u8]) {
    for (((&[r, g, b], luma), blue), red) in
        pixels.as_chunks().0.iter().zip(luma).zip(blue).zip(red)
    {
        *luma = ((77 * u16::from(r) + 150 * u16::from(g) + 29 * u16::from(b) + 128) >> 8) as u8;
        (*blue, *red) = (b, r);
    }
}

#[inline(always)]
fn chroma_row(primary: [&[u8]; 2], luma: [&[u8]; 2], factor: i16, out: &mut [u8]) {
    let sum = |pair: &[u8; 2]| {
        let both = u16::from_le_bytes(*pair);
        ((both & 255) + (both >> 8)) as i16
    };
    let upper = primary[0].as_chunks().0.iter().zip(luma[0].as_chunks().0);
    let lower = primary[1].as_chunks().0.iter().zip(luma[1].as_chunks().0);
    for ((out, upper), lower) in out.iter_mut().zip(upper).zip(lower) {
        let excess = sum(upper.0) + sum(lower.0) - sum(upper.1) - sum(lower.1);
        // The 3 rounds, and leaves grey neutral.
        let scaled = ((i32::from(excess + 3) * i32::from(factor)) >> 16) as i16;
        *out = (scaled + i16::from(NEUTRAL)).clamp(0, 255) as u8;
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::simd::SimdLevel;

    proptest! {
        #[test]
        fn every_level_follows_the_jpeg_formulas(
            pixels in prop::collection::vec(any::<u8>(), 3 * 140 * 4),
            (width, height) in prop_oneof![(1..140usize, 1..5usize), (1..4usize, 125..140usize)],
        ) {
            let exact = |x: usize, y: usize| {
                let start = 3 * (y.min(height - 1) * width + x.min(width - 1));
                let [r, g, b] = [0, 1, 2].map(|channel| f64::from(pixels[start + channel]));
                let luma = 0.299 * r + 0.587 * g + 0.114 * b;
                [luma, 128.0 + (b - luma) / 1.772, 128.0 + (r - luma) / 1.402]
            };
            for level in SimdLevel::available() {
                let size = Size::new(width, height);
                let image = YCbCr::from_rgb(Runtime::new(level, 2), &pixels[..3 * size.area()], size).unwrap();
                let view = image.view();
                for (x, y) in (0..width).flat_map(|x| (0..height).map(move |y| (x, y))) {
                    prop_assert!((f64::from(view.luma.row(y)[x]) - exact(x, y)[0]).abs() < 1.0);
                    for (plane, chroma) in view.chroma.unwrap().into_iter().enumerate() {
                        let block = (0..4).map(|at| exact(x / 2 * 2 + at % 2, y / 2 * 2 + at / 2)[plane + 1]);
                        prop_assert!((f64::from(chroma.row(y / 2)[x / 2]) - block.sum::<f64>() / 4.0).abs() < 1.3);
                    }
                }
            }
        }
    }
}
