//! The features that a split may use. The pool is never listed: features are drawn from it at
//! random, and the good ones are then nudged, so its size costs nothing.

use rand::Rng;

use crate::cascade::scanner::kernel::Probe;
use crate::cascade::scanner::layout::IntegralLayout;
use crate::cascade::scanner::{HaarFeature, Rect};
use crate::image::Size;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Family {
    Haar,
    Lbp,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Feature {
    /// The mean of one rectangle less that of another. They need not touch, which OpenCV's
    /// detector allows although its trainer never tries it.
    Pair([Rect; 2]),
    /// The mean of the first rectangle less the mean of the other two's means.
    Triple([Rect; 3]),
    Lbp(Rect),
}

/// A feature as a model holds it.
pub enum Weighted {
    Haar(HaarFeature),
    Lbp(Rect),
}

impl Feature {
    pub fn random(rng: &mut impl Rng, family: Family, window: Size) -> Self {
        let (width, height) = (window.width as i32, window.height as i32);
        loop {
            // Small cells are the more useful, and there are many more places for them.
            let [cell_width, cell_height] = [width, height].map(|side| {
                let longest = rng.random_range(1..=side);
                rng.random_range(1..=longest)
            });
            let (x, y) = (
                rng.random_range(0..=width - cell_width),
                rng.random_range(0..=height - cell_height),
            );
            let cell = Rect { x, y, width: cell_width, height: cell_height };
            let moved = |right: i32, down: i32| Rect { x: x + right, y: y + down, ..cell };
            let (right, down) = if rng.random() { (cell_width, 0) } else { (0, cell_height) };
            let feature = match (family, rng.random_range(0..8)) {
                (Family::Lbp, _) => Self::Lbp(cell),
                (_, 0 | 1) => Self::Pair([cell, moved(right, down)]),
                (_, 2) => {
                    let three = Rect {
                        width: cell_width + 2 * right,
                        height: cell_height + 2 * down,
                        ..cell
                    };
                    Self::Pair([moved(right, down), three])
                }
                (_, 3) => {
                    let four = Rect { width: 2 * cell_width, height: 2 * cell_height, ..cell };
                    Self::Triple([four, cell, moved(cell_width, cell_height)])
                }
                (_, 4 | 5) => {
                    Self::Pair([cell, moved(rng.random_range(-4..=4), rng.random_range(-4..=4))])
                }
                (_, 6) => Self::Pair([
                    cell,
                    moved(rng.random_range(-width..width), rng.random_range(-height..height)),
                ]),
                _ => {
                    let (right, down) = (
                        rng.random_range(-width / 3..=width / 3),
                        rng.random_range(0..=height / 3),
                    );
                    Self::Triple([cell, moved(right, down), moved(-right, -down)])
                }
            };
            if feature.fits(window) {
                return feature;
            }
        }
    }

    /// A feature much like this one; now and then the very same.
    pub fn nudged(self, rng: &mut impl Rng, window: Size) -> Self {
        for _ in 0..8 {
            let mut feature = match self {
                Self::Pair([first, second]) if rng.random_ratio(1, 5) => {
                    let (own, other) = if rng.random() { (first, second) } else { (second, first) };
                    let beyond = Rect { x: 2 * own.x - other.x, y: 2 * own.y - other.y, ..other };
                    let mirrored = Rect { x: window.width as i32 - other.x - other.width, ..other };
                    Self::Triple([own, other, if rng.random() { beyond } else { mirrored }])
                }
                _ => self,
            };
            for _ in 0..rng.random_range(1..=2) {
                let rects = feature.rects_mut();
                let chosen = rng.random_range(0..=rects.len());
                let (by, horizontal, change) =
                    (if rng.random() { 1 } else { -1 }, rng.random(), rng.random_range(0..3));
                let count = rects.len();
                for rect in if chosen == count { rects } else { &mut rects[chosen..=chosen] } {
                    let (start, length) = if horizontal {
                        (&mut rect.x, &mut rect.width)
                    } else {
                        (&mut rect.y, &mut rect.height)
                    };
                    // Move it, its far edge or its near edge.
                    let (start_by, length_by) = [(by, 0), (0, by), (by, -by)][change];
                    *start += start_by;
                    *length += length_by;
                }
            }
            if feature.fits(window) {
                return feature;
            }
        }
        self
    }

    fn rects_mut(&mut self) -> &mut [Rect] {
        match self {
            Self::Pair(rects) => rects,
            Self::Triple(rects) => rects,
            Self::Lbp(cell) => std::slice::from_mut(cell),
        }
    }

    fn fits(mut self, window: Size) -> bool {
        let cells = if matches!(self, Self::Lbp(_)) { 3 } else { 1 };
        self.rects_mut().iter().all(|&Rect { x, y, width, height }| {
            x.min(y) >= 0
                && width.min(height) >= 1
                && x + cells * width <= window.width as i32
                && y + cells * height <= window.height as i32
        })
    }

    pub fn weighted(self) -> Weighted {
        let (rects, shares) = match self {
            Self::Pair([first, second]) => {
                ([first, second, Rect { x: 0, y: 0, width: 0, height: 0 }], [1.0, -1.0, 0.0])
            }
            Self::Triple(rects) => (rects, [1.0, -0.5, -0.5]),
            Self::Lbp(cell) => return Weighted::Lbp(cell),
        };
        let weights = [0, 1, 2]
            .map(|index| shares[index] / (rects[index].width * rects[index].height).max(1) as f32);
        Weighted::Haar(HaarFeature { rects, weights, tilted: false })
    }

    pub fn probe(self, layout: IntegralLayout) -> Probe {
        match self.weighted() {
            Weighted::Haar(feature) => Probe::literal(&feature, layout),
            Weighted::Lbp(cell) => Probe::lbp(cell, layout),
        }
    }
}
