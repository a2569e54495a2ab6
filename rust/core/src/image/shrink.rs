//! A smaller copy of a colour picture.

use super::resize::halve;
use super::{Cropper, Frame, Image, Octaves, Size, YCbCr};
use crate::Result;
use crate::simd::{SimdLevel, dispatch};

impl YCbCr {
    /// Smaller by a factor from 1 up, with each side rounded up.
    pub fn shrunk(self, level: SimdLevel, by: f64) -> Result<Self> {
        if by >= 2.0 {
            return self.halved(level).shrunk(level, by / 2.0);
        } else if by <= 1.0 {
            return Ok(self);
        }
        let Size { width, height } = self.luma.view().size();
        let size =
            Size::new((width as f64 / by).ceil() as usize, (height as f64 / by).ceil() as usize);
        let shrink = |plane: &Image, size: Size| {
            let centre = [size.width, size.height].map(|side| side as f64 * by / 2.0);
            let (frame, mut pixels) =
                (Frame { centre, step: [by; 2], degrees: 0.0 }, vec![0; size.area()]);
            Cropper::default().crop(
                &Octaves::new(level, plane.view()),
                frame,
                size.width,
                &mut pixels,
            );
            Image::new(pixels, size)
        };
        let chroma = match &self.chroma {
            Some([blue, red]) => Some([shrink(blue, size.halved())?, shrink(red, size.halved())?]),
            None => None,
        };
        Ok(Self { luma: shrink(&self.luma, size)?, chroma })
    }

    fn halved(&self, level: SimdLevel) -> Self {
        let half = |plane: &Image| dispatch!(level, _simd => halve(plane.view(), [true; 2]));
        Self {
            luma: half(&self.luma),
            chroma: self.chroma.as_ref().map(|planes| planes.each_ref().map(half)),
        }
    }
}
