//! What the outliner is shown: a crop, whose fourth channel says what is asked of it.

use crate::detection::Detection;
use crate::image::{Frame, Picture, Size};
use crate::nn::{BLACK, INPUT_CHANNELS, ONE, Painter, Tone, WHITE};
use crate::simd::dispatch;

/// A crop's sides over its box's.
pub const CONTEXT: f64 = 4.0 / 3.0;
/// Faint and dark objects look like any other, since a crop is brought to a mean of 0 and to this
/// standard deviation, by at most this factor.
pub const CONTRAST: f32 = 0.7;
pub const MOST_GAIN: f32 = 10.0;
const GAIN_BITS: u32 = 10;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Prompt {
    /// The object fills the box in the crop's middle.
    Box,
    /// The object, of any size, lies under the crop's centre.
    Click,
}

impl Prompt {
    /// For each pixel. The slopes tell the network where in the crop it is.
    pub fn values(self, side: usize) -> Vec<i16> {
        let place = |at: usize| (2 * at + 1) as f64 / side as f64 - 1.0;
        let value = |at: usize| {
            let [x, y] = [at % side, at / side].map(place);
            match (self, [x, y].map(|at| 1.0 - (CONTEXT * at).powi(2))) {
                (Self::Box, [across, down]) if across.min(down) > 0.0 => {
                    0.75 + 1.25 * across * down
                }
                (Self::Box, _) => 0.0,
                (Self::Click, _) => -0.25 - 1.5 / (1.0 + 6.0 * (x * x + y * y).sqrt()),
            }
        };
        (0..side * side).map(|at| (value(at) * f64::from(ONE)) as i16).collect()
    }
}

pub fn frame_round(own: &Detection, side: usize) -> Frame {
    let step = own.size.map(|length| CONTEXT * length.max(1.0) / side as f64);
    Frame { centre: own.centre, step, degrees: own.angle }
}

/// What lies outside the picture is grey, so that an outline ends at its edge.
pub fn paint(
    painter: &mut Painter,
    picture: &Picture<'_>,
    (frame, tone): (Frame, Tone),
    prompt: &[i16],
    canvas: &mut [i16],
) {
    let side = prompt.len().isqrt();
    painter.paint(picture, frame, tone, Size::new(side, side), (canvas, side * INPUT_CHANNELS));
    let (to_picture, Size { width, height }) = (frame.mapping(), picture.size());
    let is_outside = |x: usize, y: usize| {
        let [x, y] = to_picture([x, y].map(|at| at as f64 + 0.5 - side as f64 / 2.0));
        x < 0.0 || y < 0.0 || x > width as f64 || y > height as f64
    };
    // The picture is convex, so what a row shows of it is one stretch.
    let shown = Vec::from_iter((0..side).map(|y| {
        let start = (0..side).position(|x| !is_outside(x, y)).unwrap_or(side);
        start..(start..side).rfind(|&x| !is_outside(x, y)).map_or(side, |last| last + 1)
    }));
    let pixels = canvas.as_chunks_mut::<INPUT_CHANNELS>().0;
    dispatch!(picture.luma.level(), _simd => {
        let rows = pixels.chunks_exact(side).zip(&shown).map(|(row, shown)| &row[shown.clone()]);
        let (means, gain) = means_and_gain(rows);
        for ((row, prompts), shown) in pixels.chunks_exact_mut(side).zip(prompt.chunks(side)).zip(shown) {
            for pixel in &mut row[shown.clone()] {
                for (value, mean) in pixel.iter_mut().zip(means) {
                    let even = ((i32::from(*value) - mean) * gain) >> GAIN_BITS;
                    *value = even.clamp(BLACK.into(), WHITE.into()) as i16;
                }
            }
            row[..shown.start].fill([0; INPUT_CHANNELS]);
            row[shown.end..].fill([0; INPUT_CHANNELS]);
            row.iter_mut().zip(prompts).for_each(|(pixel, &value)| pixel[INPUT_CHANNELS - 1] = value);
        }
    });
}

#[inline(always)]
fn means_and_gain<'a>(
    rows: impl Iterator<Item = &'a [[i16; INPUT_CHANNELS]]>,
) -> ([i32; INPUT_CHANNELS], i32) {
    let (mut sums, mut squares, mut count) = ([0; INPUT_CHANNELS], 0.0, 0);
    for row in rows {
        let own: i32 = row.as_flattened().iter().map(|&value| i32::from(value).pow(2)).sum();
        (squares, count) = (squares + f64::from(own), count + row.len() as i32);
        for pixel in row {
            sums = std::array::from_fn(|at| sums[at] + i32::from(pixel[at]));
        }
    }
    let count = f64::from(count.max(1));
    let means = sums.map(|sum| f64::from(sum) / count);
    let variance = (squares / count - means.iter().map(|mean| mean * mean).sum::<f64>()) / 3.0;
    let gain = (CONTRAST * f32::from(ONE) / variance.max(0.0).sqrt() as f32).min(MOST_GAIN);
    (means.map(|mean| mean.round() as i32), (gain * (1 << GAIN_BITS) as f32) as i32)
}
