//! The one way to cut a region out of an image: at any place, size, stretch and rotation.

use super::colour::NEUTRAL;
use super::resize::{ROW_CHUNK, Resizer};
use super::{Octaves, Picture, Scaled, Size};
use crate::simd::dispatch;

/// Where a crop lies in an image.
#[derive(Debug, Clone, Copy)]
pub struct Frame {
    pub centre: [f64; 2],
    /// Pixels of the image per pixel of the crop, across and down. A negative value mirrors.
    pub step: [f64; 2],
    /// How far the frame is rotated, counter-clockwise as the picture is seen.
    pub degrees: f64,
}

impl Frame {
    /// Maps a point, given in the crop's pixels from its centre, to the image.
    pub fn mapping(self) -> impl Fn([f64; 2]) -> [f64; 2] {
        let (sin, cos) = self.degrees.to_radians().sin_cos();
        move |[x, y]| {
            let (x, y) = (x * self.step[0], y * self.step[1]);
            [self.centre[0] + cos * x + sin * y, self.centre[1] - sin * x + cos * y]
        }
    }

    /// The inverse of [`Self::mapping`].
    pub fn locate(self, point: [f64; 2]) -> [f64; 2] {
        let (sin, cos) = self.degrees.to_radians().sin_cos();
        let (x, y) = (point[0] - self.centre[0], point[1] - self.centre[1]);
        [(cos * x - sin * y) / self.step[0], (sin * x + cos * y) / self.step[1]]
    }
}

/// Keeps its buffers from one crop to the next.
#[derive(Default)]
pub struct Cropper {
    resizer: Resizer,
    padded: Vec<u8>,
}

impl Cropper {
    /// Writes the frame's content, upright and `width` pixels wide, until `out` is full. It is
    /// interpolated bilinearly from the nearest halving, and past the edge border pixels repeat.
    pub fn crop(&mut self, image: &Octaves<'_>, frame: Frame, width: usize, out: &mut [u8]) {
        let size = Size::new(width, out.len() / width);
        if frame.degrees != 0.0 || frame.step[1] < 0.0 {
            return crop_from_halving(image, frame, 1.0, size, out);
        }
        let scale = frame.step.map(f64::abs);
        let scaled = image.scaled(scale);
        let sides = [size.width as f64, size.height as f64];
        let corner = [0, 1].map(|axis| frame.centre[axis] / scale[axis] - sides[axis] / 2.0);
        let stride = width.next_multiple_of(ROW_CHUNK);
        self.padded.resize(self.padded.len().max(stride * size.height), 0);
        let Self { resizer, padded } = self;
        dispatch!(image.level(), simd => resizer.fill(simd, scaled, corner, size, padded, stride));
        for (out, row) in out.chunks_exact_mut(width).zip(padded.chunks(stride)) {
            out.copy_from_slice(&row[..width]);
            if frame.step[0] < 0.0 {
                out.reverse();
            }
        }
    }

    /// A square of brightness with an even side, then its two squares of chroma with half that side.
    pub fn crop_colour(
        &mut self,
        picture: &Picture<'_>,
        frame: Frame,
        side: usize,
        out: &mut [u8],
    ) {
        let (luma, chroma) = out[..colour_crop_length(side)].split_at_mut(side * side);
        self.crop(&picture.luma, frame, side, luma);
        let Some(planes) = &picture.chroma else { return chroma.fill(NEUTRAL) };
        let frame = Frame { centre: frame.centre.map(|at| at / 2.0), ..frame };
        for (plane, out) in planes.iter().zip(chroma.chunks_exact_mut(side * side / 4)) {
            self.crop(plane, frame, side / 2, out);
        }
    }
}

/// Like [`Cropper::crop`], from the halving that suits a frame `share` times as large.
pub fn crop_from_halving(
    image: &Octaves<'_>,
    frame: Frame,
    share: f64,
    size: Size,
    out: &mut [u8],
) {
    let scale = frame.step.map(|step| step.abs() * share);
    let scaled = image.scaled(scale);
    let shrinking = [0, 1].map(|axis| scaled.ratio[axis] / scale[axis]);
    crop_rotated(Scaled { ratio: shrinking, ..scaled }, frame, size, out);
}

pub const fn colour_crop_length(side: usize) -> usize {
    side * side * 3 / 2
}

/// The frame is in the pixels of `scaled`.
fn crop_rotated(scaled: Scaled<'_>, frame: Frame, size: Size, out: &mut [u8]) {
    const FRACTION_BITS: u32 = 24;
    let Size { width, height } = scaled.source.size();
    let to_image = frame.mapping();
    let locate = |x: usize, y: usize| {
        let point = to_image([
            x as f64 + 0.5 - size.width as f64 / 2.0,
            y as f64 + 0.5 - size.height as f64 / 2.0,
        ]);
        let fixed =
            |axis: usize| (point[axis] * scaled.ratio[axis] - 0.5) * f64::from(1 << FRACTION_BITS);
        [0, 1].map(|axis| fixed(axis).round() as i64)
    };
    let tap = |position: i64, length: usize| {
        let in_256ths = ((position >> (FRACTION_BITS - 9)) + 1) >> 1;
        let inside = in_256ths.clamp(0, (length as i64 - 1) << 8) as usize;
        (inside >> 8, inside.div_ceil(256), (inside & 255) as u32)
    };
    let step = [0, 1].map(|axis| locate(1, 0)[axis].wrapping_sub(locate(0, 0)[axis]));
    let pixels = scaled.source.pixels();
    for (y, row) in out.chunks_exact_mut(size.width).enumerate() {
        let mut position = locate(0, y);
        for pixel in row {
            let (left, right, right_share) = tap(position[0], width);
            let (top, bottom, lower_share) = tap(position[1], height);
            let across = |y: usize| {
                u32::from(pixels[y * width + left]) * (256 - right_share)
                    + u32::from(pixels[y * width + right]) * right_share
            };
            *pixel = ((across(top) * (256 - lower_share) + across(bottom) * lower_share + 32768)
                >> 16) as u8;
            position = [position[0].wrapping_add(step[0]), position[1].wrapping_add(step[1])];
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::image::GreyView;
    use crate::simd::SimdLevel;

    fn cropped(step: [f64; 2], degrees: f64, width: usize) -> [u8; 6] {
        let image = GreyView::new(&[1, 2, 3, 4, 5, 6], Size::new(3, 2)).unwrap();
        let (frame, mut out) = (Frame { centre: [1.5, 1.0], step, degrees }, [0; 6]);
        Cropper::default().crop(&Octaves::new(SimdLevel::best(), image), frame, width, &mut out);
        out
    }

    #[test]
    fn mirrors_and_quarter_turns_move_pixels_unchanged() {
        assert_eq!(cropped([1.0, 1.0], 0.0, 3), [1, 2, 3, 4, 5, 6]);
        assert_eq!(cropped([-1.0, 1.0], 0.0, 3), [3, 2, 1, 6, 5, 4]);
        assert_eq!(cropped([1.0, -1.0], 0.0, 3), [4, 5, 6, 1, 2, 3]);
        // What is rotated counter-clockwise has its top at the picture's left.
        assert_eq!(cropped([1.0, 1.0], 90.0, 2), [4, 1, 5, 2, 6, 3]);
    }

    proptest! {
        /// Halving and interpolating both leave a ramp as it is.
        #[test]
        fn a_crop_of_a_ramp_shows_where_each_pixel_came_from(
            centre in [120.0..136.0, 120.0..136.0],
            step in [prop_oneof![-12.0..-0.3, 0.3..12.0], prop_oneof![0.3..2.0, 2.0..12.0]],
            degrees in prop_oneof![Just(0.0), -180.0..180.0],
            axis in 0..2usize,
        ) {
            let ramp = Vec::from_iter((0..1usize << 16).map(|index| (index >> (8 * axis)) as u8));
            let frame = Frame { centre, step, degrees };
            for level in SimdLevel::available() {
                let image = Octaves::new(level, GreyView::new(&ramp, Size::new(256, 256)).unwrap());
                let mut out = [0; 60];
                Cropper::default().crop(&image, frame, 10, &mut out);
                for (index, &pixel) in out.iter().enumerate() {
                    let place = [(index % 10) as f64 - 4.5, (index / 10) as f64 - 2.5];
                    let point = frame.mapping()(place);
                    prop_assert!((f64::from(pixel) + 0.5 - point[axis]).abs() < 1.1);
                    prop_assert!((frame.locate(point)[axis] - place[axis]).abs() < 1e-9);
                }
            }
        }
    }
}
