//! Hard shadows across the objects of a finished sample.

use std::f32::consts::TAU;
use std::ops::Range;

use rand::Rng;

use super::truth::Edges;
use crate::nn::BLACK;
use crate::nn::train::Canvas;

/// The share of the light that is left in a shadow, and its reach in sides of the object.
const LIGHT: Range<f32> = 0.12..0.55;
const REACH: Range<f32> = 0.6..2.5;

/// The part of a rectangle that lies beyond a straight edge.
pub struct Shadow {
    region: Edges,
    point: [f32; 2],
    /// Into the shadow. Its length is one over the width of the penumbra.
    normal: [f32; 2],
    light: f32,
}

impl Shadow {
    /// One whose edge runs through this object.
    pub fn across(rng: &mut impl Rng, object: Edges) -> Self {
        let sides = [0, 1].map(|axis| object[axis + 2] - object[axis]);
        let point = [0, 1].map(|axis| object[axis] + sides[axis] * rng.random_range(0.3..0.7));
        let reach = sides.map(|side| side * rng.random_range(REACH));
        let penumbra = 1.0 + sides[0].min(sides[1]) * 0.2 * rng.random::<f32>().powi(3);
        let (sin, cos) = rng.random_range(0.0..TAU).sin_cos();
        Self {
            region: std::array::from_fn(|at| point[at % 2] + reach[at % 2] * [-1.0, 1.0][at / 2]),
            point,
            normal: [cos / penumbra, sin / penumbra],
            light: rng.random_range(LIGHT.start.ln()..LIGHT.end.ln()).exp(),
        }
    }

    pub fn cast(&self, (layout, input): Canvas<'_>) {
        let Self { region, point, normal, light } = *self;
        let span =
            |axis: usize, side: usize| region[axis] as usize..side.min(region[axis + 2] as usize);
        for y in span(1, layout.size.height) {
            for x in span(0, layout.size.width) {
                let depth = (x as f32 + 0.5 - point[0]) * normal[0]
                    + (y as f32 + 0.5 - point[1]) * normal[1];
                let gain = 1.0 + (light - 1.0) * (depth + 0.5).clamp(0.0, 1.0);
                for value in &mut input[layout.at(x, y)..][..3] {
                    *value = BLACK + (f32::from(*value - BLACK) * gain + 0.5) as i16;
                }
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::image::Size;
    use crate::nn::{INPUT_CHANNELS, Layout};

    #[test]
    fn a_shadow_darkens_its_region_beyond_its_edge() {
        let layout = Layout::new(Size::new(8, 8), INPUT_CHANNELS, 0);
        let mut input = [BLACK + 400, BLACK + 400, BLACK + 400, 0].repeat(64);
        Shadow {
            region: [-3.0, 2.0, 6.0, 99.0],
            point: [4.0, 0.0],
            normal: [1.0, 0.0],
            light: 0.25,
        }
        .cast((layout, &mut input));
        for (x, y) in (0..64).map(|at| (at % 8, at / 8)) {
            let level = BLACK + if (4..6).contains(&x) && y >= 2 { 100 } else { 400 };
            assert_eq!(input[layout.at(x, y)..][..4], [level, level, level, 0], "{x}, {y}");
        }
    }
}
