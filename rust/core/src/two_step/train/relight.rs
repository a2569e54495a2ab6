//! Showing a colour crop as another camera would, in another light.

use std::ops::Range;

use rand::Rng;

use crate::image::NEUTRAL;
use crate::random::wobble;

const BLURRED_SHARE: f64 = 0.12;
const RELIT_SHARE: f64 = 0.6;
const SHADOWED_SHARE: f64 = 0.2;
const TINTED_SHARE: f64 = 0.06;
const DIM_SHARE: f64 = 0.08;
const COVERED_SHARE: f64 = 0.08;
const AT_EDGE_SHARE: f64 = 0.08;

#[inline(always)]
pub fn relight(rng: &mut impl Rng, crop: &mut [u8], side: usize) {
    if rng.random_bool(COVERED_SHARE) {
        cover(rng, crop, side);
    }
    if rng.random_bool(AT_EDGE_SHARE) {
        end_picture(rng, crop, side);
    }
    if rng.random_bool(BLURRED_SHARE) {
        // Unequal numbers of passes look like a moving camera.
        for step in [1, side] {
            (0..rng.random_range(0..=side / 12))
                .for_each(|_| blur(&mut crop[..side * side], side, step));
        }
    }
    if rng.random_bool(RELIT_SHARE) {
        change_light(rng, crop, side);
    }
}

/// Lets parts of another crop show through, so that a few objects cannot be learnt by heart.
#[inline(always)]
pub fn disguise(rng: &mut impl Rng, crop: &mut [u8], other: &[u8], side: usize) {
    if rng.random_bool(0.5) {
        let share = rng.random_range(20..110);
        for (pixel, &other) in crop.iter_mut().zip(other) {
            *pixel =
                ((u16::from(*pixel) * (256 - share) + u16::from(other) * share + 128) >> 8) as u8;
        }
    }
    for _ in 0..rng.random_range(0..=3usize) {
        let [columns, rows] = random_cells(rng, side);
        for (plane, pitch) in [(0, 2), (side * side, 1), (side * side * 5 / 4, 1)] {
            for row in pitch * rows.start..pitch * rows.end {
                let start = plane + row * side / 2 * pitch;
                let run = start + pitch * columns.start..start + pitch * columns.end;
                crop[run.clone()].copy_from_slice(&other[run]);
            }
        }
    }
}

/// The columns and rows of a small part of a crop, in cells of 2x2 pixels.
fn random_cells(rng: &mut impl Rng, side: usize) -> [Range<usize>; 2] {
    [(); 2].map(|()| {
        let length = rng.random_range(2..=side / 5);
        let start = rng.random_range(0..=side / 2 - length);
        start..start + length
    })
}

#[inline(always)]
pub fn mirror(crop: &mut [u8], side: usize) {
    let (luma, chroma) = crop.split_at_mut(side * side);
    luma.chunks_exact_mut(side).chain(chroma.chunks_exact_mut(side / 2)).for_each(<[u8]>::reverse);
}

/// Hides a small part behind a flat patch.
fn cover(rng: &mut impl Rng, crop: &mut [u8], side: usize) {
    let half = side / 2;
    let [columns, rows] = random_cells(rng, side);
    let (luma, chroma) = crop.split_at_mut(side * side);
    let shade = rng.random();
    for row in luma.chunks_exact_mut(side).take(2 * rows.end).skip(2 * rows.start) {
        row[2 * columns.start..2 * columns.end].fill(shade);
    }
    for plane in chroma.chunks_exact_mut(half * half) {
        let colour = plane[rng.random_range(0..plane.len())];
        plane
            .chunks_exact_mut(half)
            .take(rows.end)
            .skip(rows.start)
            .for_each(|row| row[columns.clone()].fill(colour));
    }
}

/// Makes the picture end near the box on some sides, past which border pixels repeat.
fn end_picture(rng: &mut impl Rng, crop: &mut [u8], side: usize) {
    let cells: [usize; 4] = [(); 4]
        .map(|()| if rng.random_bool(0.6) { rng.random_range(side / 20..=side / 8) } else { 0 });
    let (luma, chroma) = crop.split_at_mut(side * side);
    let (blue, red) = chroma.split_at_mut(chroma.len() / 2);
    for (plane, pitch) in [(luma, 2), (blue, 1), (red, 1)] {
        let (width, [left, right, top, bottom]) =
            (side / 2 * pitch, cells.map(|count| count * pitch));
        for row in plane.chunks_exact_mut(width) {
            let ends = [row[left], row[width - 1 - right]];
            row[..left].fill(ends[0]);
            row[width - right..].fill(ends[1]);
        }
        for y in (0..top).chain(width - bottom..width) {
            let source = y.clamp(top, width - 1 - bottom) * width;
            plane.copy_within(source..source + width, y * width);
        }
    }
}

/// Mixes each pixel with the two that lie `step` away. The border stays as it is.
#[inline(always)]
fn blur(luma: &mut [u8], side: usize, step: usize) {
    let sharp = luma.to_vec();
    for start in (side + 1..side * (side - 1)).step_by(side) {
        let around = sharp[start - step..].iter().zip(&sharp[start + step..]);
        for (pixel, (&before, &after)) in luma[start..start + side - 2].iter_mut().zip(around) {
            *pixel =
                ((u16::from(before) + 2 * u16::from(*pixel) + u16::from(after) + 2) >> 2) as u8;
        }
    }
}

/// The light at each point of a crop, whose coordinates run from -0.5 to 0.5.
struct Lamp {
    strength: f32,
    slope: [f32; 2],
    /// A straight edge: the distance from it, in widths of its blur, is this times (x, y, 1).
    edge: [f32; 3],
    /// The share of the light that is lost beyond the edge.
    shadow: f32,
}

impl Lamp {
    fn new(rng: &mut impl Rng) -> Self {
        let strength = if rng.random_bool(DIM_SHARE) {
            rng.random_range(0.15..0.5)
        } else {
            (0.5 * wobble(rng)).exp()
        };
        // Most shadows fall from one side.
        let turn = if rng.random() { 0.4 * wobble(rng) } else { rng.random_range(-1.6..1.6) };
        let sharpness = rng.random_range(1.5..4.5f64).exp() * if rng.random() { 1.0 } else { -1.0 };
        let shadow = if rng.random_bool(SHADOWED_SHARE) { rng.random_range(0.4..0.9) } else { 0.0 };
        Self {
            strength: strength as f32,
            slope: [0.8 * wobble(rng) as f32, 0.6 * wobble(rng) as f32],
            edge: [turn.cos(), turn.sin(), 0.25 * wobble(rng)]
                .map(|part| (part * sharpness) as f32),
            shadow,
        }
    }

    #[inline(always)]
    fn at(&self, x: f32, y: f32) -> f32 {
        let beyond = (self.edge[0] * x + self.edge[1] * y + self.edge[2] + 0.5).clamp(0.0, 1.0);
        self.strength * (1.0 + self.slope[0] * x + self.slope[1] * y) * (1.0 - self.shadow * beyond)
    }

    /// For each pixel of a square.
    #[inline(always)]
    fn over(&self, side: usize) -> Vec<f32> {
        let place = |index: i32| (index as f32 + 0.5) / side as f32 - 0.5;
        let mut light = vec![0.0; side * side];
        for (y, row) in (0..).zip(light.chunks_exact_mut(side)) {
            for (x, light) in row.iter_mut().enumerate() {
                *light = self.at(place(x as i32), place(y));
            }
        }
        light
    }
}

#[inline(always)]
fn change_light(rng: &mut impl Rng, crop: &mut [u8], side: usize) {
    let lamp = Lamp::new(rng);
    let (luma, chroma) = crop.split_at_mut(side * side);
    let bend = 0.9 * wobble(rng) as f32;
    let grain = 8.0 * wobble(rng).max(0.0) as f32 / 128.0;
    let mut noise = vec![0u8; luma.len()];
    rng.fill(&mut noise[..]);
    for ((pixel, light), &noise) in luma.iter_mut().zip(lamp.over(side)).zip(&noise) {
        let grey = f32::from(*pixel);
        let toned = grey + bend * grey * (1.0 - grey * (1.0 / 255.0));
        *pixel = to_byte(toned * light + grain * f32::from(noise as i8));
    }
    // Stage lights and toned prints leave little of an object's own colour.
    let (saturation, max_cast) = if rng.random_bool(TINTED_SHARE) {
        (rng.random_range(0.0..0.6), 70.0)
    } else {
        ((0.5 * wobble(rng)).exp() as f32, 12.0)
    };
    let light = lamp.over(side / 2);
    for plane in chroma.chunks_exact_mut(light.len()) {
        // A grey crop stays grey.
        let is_grey = plane.iter().all(|&value| value == NEUTRAL);
        let cast = if is_grey { 0.0 } else { (max_cast * wobble(rng)) as f32 };
        for (value, &light) in plane.iter_mut().zip(&light) {
            let colour = (f32::from(*value) - f32::from(NEUTRAL)) * saturation + cast;
            *value = to_byte(colour * light + f32::from(NEUTRAL));
        }
    }
}

/// Adding 2^23 leaves the rounded value in the lowest bits. Unlike a cast, this is vectorised.
#[inline(always)]
fn to_byte(value: f32) -> u8 {
    (value.clamp(0.0, 255.0) + (1 << 23) as f32).to_bits() as u8
}
