//! Finding rotated objects: the picture is turned so that they stand upright, and scanned again.

use std::borrow::Cow;

use super::Detection;
use crate::image::{ColourView, Cropper, Frame, GreyView, Image, Octaves, Pixels, Size, YCbCr};
use crate::{Result, Runtime, ensure};

const MAX_ANGLES: usize = 360;
const MAX_TURNED_PIXELS: usize = 1 << 30;
const ROWS_PER_TASK: usize = 64;

/// The angles to scan, checked, in their order and without repeats.
pub fn distinct_angles(angles: &[f64]) -> Result<Vec<f64>> {
    ensure!(
        (1..=MAX_ANGLES).contains(&angles.len()) && angles.iter().all(|angle| angle.is_finite()),
        "angles must be 1 to {MAX_ANGLES} finite numbers"
    );
    let firsts =
        angles.iter().enumerate().filter(|&(index, angle)| !angles[..index].contains(angle));
    Ok(firsts.map(|(_, &angle)| angle).collect())
}

/// The turn that stands upright whatever is rotated by one angle in a picture.
#[derive(Debug, Clone, Copy)]
pub struct Turn {
    picture: Size,
    turned: Size,
    frame: Frame,
}

impl Turn {
    /// `degrees` are counter-clockwise.
    pub fn new(picture: Size, degrees: f64) -> Result<Self> {
        let (sin, cos) = degrees.to_radians().sin_cos();
        let (width, height) = (picture.width as f64, picture.height as f64);
        let extent = |along: f64, across: f64| {
            (along * cos.abs() + across * sin.abs() - 1e-6).ceil() as usize
        };
        let turned = Size::new(extent(width, height), extent(height, width));
        ensure!(
            degrees == 0.0 || turned.width.saturating_mul(turned.height) <= MAX_TURNED_PIXELS,
            "turned by {degrees} degrees, the image is past the limit of {MAX_TURNED_PIXELS} pixels"
        );
        let frame = Frame { centre: [width / 2.0, height / 2.0], step: [1.0; 2], degrees };
        Ok(Self { picture, turned, frame })
    }

    /// The size of the turned picture, which holds the whole of the original.
    pub fn size(&self) -> Size {
        self.turned
    }

    /// The picture, turned. `None` for a turn of zero, which needs no copy.
    pub fn apply(&self, runtime: Runtime<'_>, picture: ColourView<'_>) -> Result<Option<YCbCr>> {
        if self.frame.degrees == 0.0 {
            return Ok(None);
        }
        let chroma = match picture.chroma {
            Some([blue, red]) => {
                Some([self.turn_plane(runtime, blue, 2)?, self.turn_plane(runtime, red, 2)?])
            }
            None => None,
        };
        Ok(Some(YCbCr { luma: self.turn_plane(runtime, picture.luma, 1)?, chroma }))
    }

    /// [`Self::apply`] for rows of red, green and blue bytes.
    pub fn apply_to_rgb<'a>(&self, runtime: Runtime<'_>, bytes: &'a [u8]) -> Result<Cow<'a, [u8]>> {
        Pixels::Rgb(bytes, self.picture).check()?;
        if self.frame.degrees == 0.0 {
            return Ok(bytes.into());
        }
        let mut turned = vec![0; 3 * self.turned.area()];
        for channel in 0..3 {
            let plane = Vec::from_iter(bytes[channel..].iter().step_by(3).copied());
            let plane = self.turn_plane(runtime, GreyView::new(&plane, self.picture)?, 1)?;
            for (pixel, &value) in turned.chunks_exact_mut(3).zip(plane.view().pixels()) {
                pixel[channel] = value;
            }
        }
        Ok(turned.into())
    }

    /// One of the plane's pixels is `pitch` of the picture's wide.
    fn turn_plane(&self, runtime: Runtime<'_>, plane: GreyView<'_>, pitch: usize) -> Result<Image> {
        let size = Size::new(self.turned.width.div_ceil(pitch), self.turned.height.div_ceil(pitch));
        let (source, mut pixels) = (Octaves::new(runtime.simd, plane), vec![0; size.area()]);
        let bands = pixels.chunks_mut(ROWS_PER_TASK * size.width).enumerate();
        runtime.map_with(bands, Cropper::default, |cropper, (band, rows)| {
            let twice_the_middle = [size.width, 2 * band * ROWS_PER_TASK + rows.len() / size.width];
            let centre =
                self.point_in_picture(twice_the_middle.map(|at| (at * pitch) as f64 / 2.0));
            let frame = Frame { centre: centre.map(|at| at / pitch as f64), ..self.frame };
            cropper.crop(&source, frame, size.width, rows);
            Ok(())
        })?;
        Image::new(pixels, size)
    }

    /// Where a point of the turned picture lies in the original.
    pub fn point_in_picture(&self, [x, y]: [f64; 2]) -> [f64; 2] {
        let Size { width, height } = self.turned;
        self.frame.mapping()([x - width as f64 / 2.0, y - height as f64 / 2.0])
    }

    /// An upright box of the turned picture as a rotated one of the original. `None` if more than
    /// the share `overhang` of its side lies outside, where there are only smeared border pixels.
    pub fn box_in_picture(&self, upright: Detection, overhang: f64) -> Option<Detection> {
        let centre = self.point_in_picture(upright.centre);
        let inset = upright.size[0].min(upright.size[1]) * (0.5 - overhang) - 0.5;
        let inside = |at: f64, length: usize| (inset..=length as f64 - inset).contains(&at);
        (inside(centre[0], self.picture.width) && inside(centre[1], self.picture.height))
            .then_some(Detection { centre, angle: self.frame.degrees, ..upright })
    }
}
