//! What a cascade is, and its meaning for one window in OpenCV's literal arithmetic.

use crate::image::Size;

/// Carried scores are multiples of this, so their sums are exact in integers and in cv2 alike.
pub const CARRIED_UNIT: f64 = 1.0 / 4096.0;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Rect {
    pub x: i32,
    pub y: i32,
    pub width: i32,
    pub height: i32,
}

impl Rect {
    /// The integral's entries whose sum, with signs + + - -, is the rectangle's.
    pub fn corners(self, tilted: bool) -> [(i32, i32); 4] {
        let Self { x, y, width, height } = self;
        if tilted {
            [
                (x, y),
                (x + width - height, y + width + height),
                (x - height, y + height),
                (x + width, y + width),
            ]
        } else {
            [(x, y), (x + width, y + height), (x + width, y), (x, y + height)]
        }
    }
}

/// A weighted sum of rectangles. One with a weight of zero is absent.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct HaarFeature {
    pub rects: [Rect; 3],
    pub weights: [f32; 3],
    pub tilted: bool,
}

impl HaarFeature {
    pub fn terms(&self) -> impl Iterator<Item = (Rect, f32)> {
        self.rects.into_iter().zip(self.weights).filter(|&(_, weight)| weight != 0.0)
    }
}

/// Which windows go left.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Rule {
    /// Those whose normalised Haar value is below the threshold.
    Below(HaarFeature, f32),
    /// Those whose LBP code has its bit set.
    Among(Rect, [u32; 8]),
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Child {
    /// A later node of the same tree.
    Node(usize),
    Leaf(f32),
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Node {
    pub rule: Rule,
    /// Left, then right.
    pub children: [Child; 2],
}

/// A weak classifier, root first.
pub type Tree = Vec<Node>;

#[derive(Debug, Clone, PartialEq)]
pub struct CascadeStage {
    pub trees: Vec<Tree>,
    /// As OpenCV stores it; see [`CascadeStage::pass_threshold`].
    pub threshold: f32,
}

impl CascadeStage {
    /// The least sum that passes.
    pub fn pass_threshold(&self) -> f64 {
        f64::from(self.threshold - 1e-5)
    }

    /// The sum of the leaves that a window reaches. `integral(x, y, tilted)` reads its integrals.
    pub fn sum(&self, integral: impl Fn(i32, i32, bool) -> i32, norm: f32) -> f64 {
        let leaf = |tree: &Tree| {
            let mut node = &tree[0];
            loop {
                match node.children[usize::from(!node.rule.goes_left(&integral, norm))] {
                    Child::Node(next) => node = &tree[next],
                    Child::Leaf(value) => return f64::from(value),
                }
            }
        };
        self.trees.iter().fold(0.0, |sum, tree| sum + leaf(tree))
    }
}

/// Each outer cell of an LBP grid as (column, row), from the code's lowest bit up.
pub const LBP_CELLS: [(usize, usize); 8] =
    [(0, 1), (0, 2), (1, 2), (2, 2), (2, 1), (2, 0), (1, 0), (0, 0)];

impl Rule {
    fn goes_left(&self, integral: &impl Fn(i32, i32, bool) -> i32, norm: f32) -> bool {
        let sum = |rect: Rect, tilted| {
            let [a, b, c, d] = rect.corners(tilted).map(|(x, y)| integral(x, y, tilted));
            a.wrapping_add(b).wrapping_sub(c).wrapping_sub(d)
        };
        match *self {
            Self::Below(feature, threshold) => {
                let terms =
                    feature.terms().map(|(rect, weight)| weight * sum(rect, feature.tilted) as f32);
                terms.sum::<f32>() * norm < threshold
            }
            Self::Among(first, set) => {
                let cell = |(column, row): (usize, usize)| {
                    let (x, y) = (
                        first.x + column as i32 * first.width,
                        first.y + row as i32 * first.height,
                    );
                    sum(Rect { x, y, ..first }, false)
                };
                let centre = cell((1, 1));
                let code = LBP_CELLS
                    .iter()
                    .rfold(0, |code, &at| 2 * code + usize::from(cell(at) >= centre));
                set[code / 32] >> (code % 32) & 1 == 1
            }
        }
    }
}

#[derive(Debug, Clone, PartialEq)]
pub struct Model {
    pub window: Size,
    pub stages: Vec<CascadeStage>,
    /// Whether a stage's sum starts from the previous stage's, and not from zero as in OpenCV.
    pub carried: bool,
}

impl Model {
    pub fn rules(&self) -> impl Iterator<Item = &Rule> {
        self.stages.iter().flat_map(|stage| &stage.trees).flatten().map(|node| &node.rule)
    }
}

/// The greatest magnitude that the trees' leaves can add up to.
pub fn sum_bound<'a>(trees: impl IntoIterator<Item = &'a Tree>) -> f64 {
    trees.into_iter().map(|tree| leaves(tree).fold(0.0, |most, leaf| leaf.abs().max(most))).sum()
}

pub fn leaves(tree: &Tree) -> impl Iterator<Item = f64> {
    tree.iter().flat_map(|node| node.children).filter_map(|child| match child {
        Child::Leaf(value) => Some(f64::from(value)),
        Child::Node(_) => None,
    })
}

/// The part of a window whose contrast normalises Haar values.
pub fn inner_rect(window: Size) -> Rect {
    Rect { x: 1, y: 1, width: window.width as i32 - 2, height: window.height as i32 - 2 }
}
