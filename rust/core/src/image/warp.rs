//! Turned, stretched and mirrored regions of an image.

use super::{Scaled, Size};

/// A rectangle on a scaled image, with one unit per output pixel before stretching.
#[derive(Debug, Clone, Copy)]
pub struct Frame {
    pub centre: [f64; 2],
    /// Scaled pixels per output pixel, across and down. A negative value mirrors.
    pub stretch: [f64; 2],
    /// How far the rectangle leans, counter-clockwise as the picture is seen.
    pub degrees: f64,
}

impl Frame {
    /// Maps a point, given from the output's centre, to the scaled image.
    pub fn mapping(self) -> impl Fn([f64; 2]) -> [f64; 2] {
        let (sin, cos) = self.degrees.to_radians().sin_cos();
        move |[x, y]| {
            let (x, y) = (x * self.stretch[0], y * self.stretch[1]);
            [self.centre[0] + cos * x + sin * y, self.centre[1] - sin * x + cos * y]
        }
    }
}

/// Writes rows from `first_row` of the frame's content, upright at `size`, until `out` is full.
pub fn warp(scaled: Scaled<'_>, frame: Frame, size: Size, first_row: usize, out: &mut [u8]) {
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
    for (y, row) in (first_row..).zip(out.chunks_exact_mut(size.width)) {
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
    use super::*;
    use crate::image::View;

    fn warped(stretch: [f64; 2], degrees: f64, size: Size) -> [u8; 6] {
        let source = View::new(&[1, 2, 3, 4, 5, 6], Size::new(3, 2)).unwrap();
        let mut out = [0; 6];
        warp(
            Scaled { source, ratio: [1.0; 2] },
            Frame { centre: [1.5, 1.0], stretch, degrees },
            size,
            0,
            &mut out,
        );
        out
    }

    #[test]
    fn mirrors_and_quarter_turns_move_pixels_unchanged() {
        assert_eq!(warped([1.0, 1.0], 0.0, Size::new(3, 2)), [1, 2, 3, 4, 5, 6]);
        assert_eq!(warped([-1.0, 1.0], 0.0, Size::new(3, 2)), [3, 2, 1, 6, 5, 4]);
        // What leans counter-clockwise has its top at the picture's left.
        assert_eq!(warped([1.0, 1.0], 90.0, Size::new(2, 3)), [4, 1, 5, 2, 6, 3]);
    }
}
