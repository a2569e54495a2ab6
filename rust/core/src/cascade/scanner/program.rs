//! A model compiled for one memory layout: corner offsets, merged corners and integer leaves.

use super::layout::IntegralLayout;
use super::model::{
    CARRIED_UNIT, CascadeStage, Child, HaarFeature, Model, Rect, Rule, Tree, leaves, sum_bound,
};

/// How the corners `a, b, c...` of a [`Probe`] combine.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Shape {
    /// `(a + b - c - d) + 2 (e - f)`, in integers.
    Edge,
    /// `(a + b - c - d) + factor (e + f - g - h)`, in integers.
    Nested,
    /// `(a + b + c + d) - 2 (e + f + g + h) + 4 i`, in integers.
    Checker,
    /// Two weighted rectangles, in floats.
    Pair,
    /// Three weighted rectangles, in floats.
    Triple,
    /// Four column offsets, then four row offsets.
    Lbp,
}

/// A feature as offsets from a window's origin.
#[derive(Debug, Clone, Copy)]
pub struct Probe {
    pub shape: Shape,
    pub corners: [u32; 12],
    pub weights: [f32; 3],
    pub factor: i32,
}

impl Probe {
    /// OpenCV's own arithmetic, which suits any feature.
    pub fn literal(feature: &HaarFeature, layout: IntegralLayout) -> Self {
        let mut probe = Self { shape: Shape::Pair, corners: [0; 12], weights: [0.0; 3], factor: 0 };
        for (index, (rect, weight)) in feature.terms().enumerate() {
            let corners = rect
                .corners(feature.tilted)
                .map(|(x, y)| layout.offset(x, y, feature.tilted) as u32);
            probe.corners[4 * index..][..4].copy_from_slice(&corners);
            probe.weights[index] = weight;
            probe.shape = if index == 2 { Shape::Triple } else { Shape::Pair };
        }
        probe
    }

    pub fn lbp(cell: Rect, layout: IntegralLayout) -> Self {
        let mut corners = [0; 12];
        for line in 0..4 {
            corners[line] = layout.offset(cell.x + line as i32 * cell.width, 0, false) as u32;
            corners[4 + line] = layout.offset(0, cell.y + line as i32 * cell.height, false) as u32;
        }
        Self { shape: Shape::Lbp, corners, weights: [0.0; 3], factor: 0 }
    }

    /// The feature with shared corners merged, and whether its value is negated. Only for integer
    /// weights and sums below 2^24, where floats round nothing and so agree with integers.
    fn merged(feature: &HaarFeature, layout: IntegralLayout) -> Option<(Self, bool)> {
        let pixels =
            |rect: Rect| (rect.width * rect.height * (1 + i32::from(feature.tilted))).max(1);
        let bound: f64 = feature
            .terms()
            .map(|(rect, weight)| f64::from(weight.abs()) * f64::from(pixels(rect)))
            .sum();
        if bound * 255.0 >= f64::from(1 << 24)
            || feature.terms().any(|(_, weight)| weight.fract() != 0.0)
        {
            return None;
        }
        let mut terms: Vec<(u32, i32)> = Vec::with_capacity(12);
        for (rect, weight) in feature.terms() {
            for ((x, y), sign) in rect.corners(feature.tilted).into_iter().zip([1, 1, -1, -1]) {
                let offset = layout.offset(x, y, feature.tilted) as u32;
                match terms.iter_mut().find(|term| term.0 == offset) {
                    Some(term) => term.1 += sign * weight as i32,
                    None => terms.push((offset, sign * weight as i32)),
                }
            }
        }
        terms.retain(|&(_, factor)| factor != 0);
        [false, true].into_iter().find_map(|negated| {
            let sign = if negated { -1 } else { 1 };
            terms.sort_by_key(|&(_, factor)| (factor.abs(), -sign * factor));
            let factors: Vec<i32> = terms.iter().map(|&(_, factor)| sign * factor).collect();
            let (shape, factor) = match factors[..] {
                [1, 1, -1, -1, 2, -2] => (Shape::Edge, 0),
                [1, 1, -1, -1, e, f, g, h] if [f, -g, -h] == [e; 3] => (Shape::Nested, e),
                [1, 1, 1, 1, -2, -2, -2, -2, 4] => (Shape::Checker, 0),
                _ => return None,
            };
            let corners = std::array::from_fn(|index| terms.get(index).map_or(0, |term| term.0));
            Some((Self { shape, corners, weights: [0.0; 3], factor }, negated))
        })
    }

    /// The furthest offset that is read.
    pub fn reach(&self) -> usize {
        let furthest = |corners: &[u32]| corners.iter().max().map_or(0, |&offset| offset as usize);
        match self.shape {
            Shape::Lbp => furthest(&self.corners[..4]) + furthest(&self.corners[4..8]),
            _ => furthest(&self.corners),
        }
    }
}

/// What a node gives the windows on one side.
#[derive(Debug, Clone, Copy)]
pub enum Branch {
    Leaf(i32),
    /// What that node of the same tree gave them.
    Node(u8),
}

#[derive(Debug, Clone, Copy)]
pub struct NodeStep {
    pub probe: Probe,
    pub threshold: f32,
    /// The index of an LBP node's set of codes.
    pub set: u32,
    pub outcomes: [Branch; 2],
    /// The node's number in its tree. Children run before parents, so 0 ends a tree.
    pub node: u8,
}

pub struct StageProgram {
    /// Runs of one-node trees of one shape. Each adds its left outcome to the windows that go left.
    pub stumps: Vec<Vec<NodeStep>>,
    /// The sum of the stumps' right leaves.
    pub bias: i32,
    pub trees: Vec<NodeStep>,
    /// The value of one integer unit.
    pub unit: f64,
    /// Whether no leaf was rounded.
    pub exact: bool,
    /// Sums below the first fail and sums from the second pass. Between them rounding might decide.
    pub thresholds: [i32; 2],
    pub node_count: usize,
}

pub struct Program {
    pub layout: IntegralLayout,
    pub stages: Vec<StageProgram>,
    pub sets: Vec<[u8; 32]>,
    /// The furthest offset that any step reads.
    pub reach: usize,
    pub largest_tree: usize,
}

impl Program {
    pub fn new(model: &Model, layout: IntegralLayout) -> Self {
        let mut program =
            Self { layout, stages: Vec::new(), sets: Vec::new(), reach: 0, largest_tree: 0 };
        program.stages =
            model.stages.iter().map(|stage| program.compile_stage(stage, model.carried)).collect();
        program
    }

    fn compile_stage(&mut self, stage: &CascadeStage, carried: bool) -> StageProgram {
        let finest = (sum_bound(&stage.trees).max(1e-30).log2().ceil() - 29.0).exp2();
        let unit = if carried { CARRIED_UNIT } else { finest };
        let exact = stage.trees.iter().flat_map(leaves).all(|leaf| (leaf / unit).fract() == 0.0);
        // Each leaf is off by at most half a unit.
        let rounding = if exact { 0.0 } else { (stage.trees.len() / 2 + 2) as f64 };
        let threshold = (stage.pass_threshold() / unit).ceil();

        // Integer sums allow any order, and like shapes in a row keep branches predictable.
        let mut trees: Vec<Vec<NodeStep>> =
            stage.trees.iter().map(|tree| self.compile_tree(tree, unit)).collect();
        trees.sort_by_cached_key(|steps| {
            let is_leaf = |outcome| matches!(outcome, Branch::Leaf(_));
            steps
                .iter()
                .map(|step| (step.outcomes.map(is_leaf), step.probe.shape))
                .collect::<Vec<_>>()
        });
        let (mut stumps, mut deeper, mut bias) = (Vec::new(), Vec::new(), 0);
        for steps in trees {
            if let [stump @ NodeStep { outcomes: [Branch::Leaf(left), Branch::Leaf(right)], .. }] =
                steps[..]
            {
                stumps.push(NodeStep {
                    outcomes: [Branch::Leaf(left - right), Branch::Leaf(0)],
                    ..stump
                });
                bias += right;
            } else {
                deeper.extend(steps);
            }
        }
        StageProgram {
            node_count: stumps.len() + deeper.len(),
            stumps: stumps
                .chunk_by(|a, b| a.probe.shape == b.probe.shape)
                .map(<[NodeStep]>::to_vec)
                .collect(),
            bias,
            trees: deeper,
            unit,
            exact,
            thresholds: [(threshold - rounding) as i32, (threshold + rounding) as i32],
        }
    }

    fn compile_tree(&mut self, tree: &Tree, unit: f64) -> Vec<NodeStep> {
        self.largest_tree = self.largest_tree.max(tree.len());
        let steps = tree.iter().enumerate().rev().map(|(index, node)| {
            let mut outcomes = node.children.map(|child| match child {
                Child::Leaf(value) => Branch::Leaf((f64::from(value) / unit).round() as i32),
                Child::Node(next) => Branch::Node(next as u8),
            });
            let set = self.sets.len() as u32;
            let (probe, threshold) = match node.rule {
                Rule::Below(feature, threshold) => match Probe::merged(&feature, self.layout) {
                    None => (Probe::literal(&feature, self.layout), threshold),
                    Some((probe, false)) => (probe, threshold),
                    // -v < t exactly when v is not below the float after -t.
                    Some((probe, true)) => {
                        outcomes.reverse();
                        (probe, (-threshold).next_up())
                    }
                },
                Rule::Among(cell, words) => {
                    self.sets
                        .push(std::array::from_fn(|byte| words[byte / 4].to_le_bytes()[byte % 4]));
                    (Probe::lbp(cell, self.layout), 0.0)
                }
            };
            self.reach = self.reach.max(probe.reach());
            NodeStep { probe, threshold, set, outcomes, node: index as u8 }
        });
        steps.collect()
    }
}
