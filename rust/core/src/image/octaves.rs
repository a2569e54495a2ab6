//! An image with its repeated halvings, so that it can be shrunk by any factor without aliasing.

use std::sync::OnceLock;

use super::resize::{Scaled, halve};
use super::{ColourView, GreyView, Image, Size};
use crate::simd::{SimdLevel, dispatch};

/// Halvings along one axis, after which even the largest image is one pixel.
const OCTAVES: usize = 20;
/// Stretches up to this are drawn from an even halving, so that most images need no uneven ones.
const TOLERATED_STRETCH: f64 = 1.42;

/// Each halving is made when it is first needed.
pub struct Octaves<'a> {
    level: SimdLevel,
    full: GreyView<'a>,
    /// By the number of halvings across, and then down.
    halvings: Vec<[OnceLock<Image>; OCTAVES]>,
}

impl<'a> Octaves<'a> {
    pub fn new(level: SimdLevel, full: GreyView<'a>) -> Self {
        Self { level, full, halvings: (0..OCTAVES).map(|_| Default::default()).collect() }
    }

    pub fn level(&self) -> SimdLevel {
        self.level
    }

    /// The image shrunk by `scale` across and down, drawn from the smallest halving that is no smaller.
    pub fn scaled(&self, scale: [f64; 2]) -> Scaled<'_> {
        let across = octave_of(scale[0]);
        let [least, most] =
            [1.0 / TOLERATED_STRETCH, TOLERATED_STRETCH].map(|by| octave_of(by * scale[1]));
        let octave = [across, across.clamp(least, most)];
        let ratio = [0, 1].map(|axis| scale[axis] / f64::from(1 << octave[axis]));
        Scaled { source: self.halved(octave), ratio }
    }

    fn halved(&self, [across, down]: [usize; 2]) -> GreyView<'_> {
        if (across, down) == (0, 0) {
            return self.full;
        }
        let make = || {
            let axes = [across >= down, down >= across];
            let larger = self.halved([across - usize::from(axes[0]), down - usize::from(axes[1])]);
            dispatch!(self.level, _simd => halve(larger, axes))
        };
        self.halvings[across][down].get_or_init(make).view()
    }
}

fn octave_of(scale: f64) -> usize {
    ((scale as u32).max(1).ilog2() as usize).min(OCTAVES - 1)
}

/// The octaves of each plane of a colour or grey picture.
pub struct Picture<'a> {
    pub luma: Octaves<'a>,
    pub chroma: Option<[Octaves<'a>; 2]>,
}

/// A picture at another scale. Its chroma still has half the resolution.
#[derive(Debug, Clone, Copy)]
pub struct ScaledColour<'a> {
    pub luma: Scaled<'a>,
    pub chroma: Option<[Scaled<'a>; 2]>,
}

impl<'a> Picture<'a> {
    pub fn new(level: SimdLevel, view: ColourView<'a>) -> Self {
        let octaves = |plane| Octaves::new(level, plane);
        Self { luma: octaves(view.luma), chroma: view.chroma.map(|planes| planes.map(octaves)) }
    }

    pub fn size(&self) -> Size {
        self.luma.full.size()
    }

    pub fn scaled(&self, scale: [f64; 2]) -> ScaledColour<'_> {
        let chroma =
            self.chroma.as_ref().map(|planes| planes.each_ref().map(|plane| plane.scaled(scale)));
        ScaledColour { luma: self.luma.scaled(scale), chroma }
    }
}
