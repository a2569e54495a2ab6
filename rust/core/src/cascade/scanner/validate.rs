//! The checks that let the kernels trust a model.

use super::model::{CARRIED_UNIT, Child, Model, Rect, Rule, Tree, leaves, sum_bound};
use crate::image::Size;
use crate::{Error, Result, ensure};

const MAX_WINDOW_SIDE: usize = 1024;
/// Keeps a window's sum of squares within 32 bits.
const MAX_WINDOW_AREA: usize = 65_536;
pub const MAX_TREE_NODES: usize = 255;

pub fn check_window(window: Size) -> Result<()> {
    let Size { width, height } = window;
    ensure!(
        width.min(height) >= 3
            && width.max(height) <= MAX_WINDOW_SIDE
            && window.area() <= MAX_WINDOW_AREA,
        "the window is {width}x{height}; its sides must be 3 to {MAX_WINDOW_SIDE}, and its area at most \
         {MAX_WINDOW_AREA}"
    );
    Ok(())
}

pub fn check_model(model: &Model) -> Result<()> {
    check_window(model.window)?;
    for (number, stage) in model.stages.iter().enumerate() {
        ensure!(stage.threshold.is_finite(), "stage {number}: the threshold is not finite");
        for (index, tree) in stage.trees.iter().enumerate() {
            check_tree(tree, model).map_err(|error| {
                Error::Invalid(format!("stage {number}, weak classifier {index}: {error}"))
            })?;
        }
    }
    let is_haar = |rule: &Rule| matches!(rule, Rule::Below(..));
    ensure!(
        model.rules().all(is_haar) || !model.rules().any(is_haar),
        "Haar and LBP features are mixed"
    );
    let bound = sum_bound(model.stages.iter().flat_map(|stage| &stage.trees));
    ensure!(
        !model.carried || bound / CARRIED_UNIT < f64::from(1 << 30),
        "the carried scores are too large"
    );
    Ok(())
}

fn check_tree(tree: &Tree, model: &Model) -> Result<()> {
    let count = tree.len();
    ensure!(
        (1..=MAX_TREE_NODES).contains(&count),
        "it has {count} nodes, not 1 to {MAX_TREE_NODES}"
    );
    for (index, node) in tree.iter().enumerate() {
        check_rule(&node.rule, model.window)?;
        for child in node.children {
            if let Child::Node(next) = child {
                ensure!(
                    index < next && next < count,
                    "node {index} leads to {next}, which is not a later node"
                );
            }
        }
    }
    ensure!(leaves(tree).all(f64::is_finite), "a leaf value is not finite");
    let on_grid = leaves(tree).all(|leaf| (leaf / CARRIED_UNIT).fract() == 0.0);
    ensure!(!model.carried || on_grid, "a carried leaf value is not a multiple of {CARRIED_UNIT}");
    Ok(())
}

fn check_rule(rule: &Rule, window: Size) -> Result<()> {
    match *rule {
        Rule::Below(feature, threshold) => {
            ensure!(threshold.is_finite(), "a node's threshold is not finite");
            ensure!(
                feature.weights.iter().all(|weight| weight.is_finite()),
                "a weight is not finite"
            );
            feature.terms().try_for_each(|(rect, _)| check_rect(rect, 1, feature.tilted, window))
        }
        Rule::Among(cell, _) => check_rect(cell, 3, false, window),
    }
}

fn check_rect(rect: Rect, cells: i32, tilted: bool, window: Size) -> Result<()> {
    let Rect { x, y, width, height } = rect;
    let small =
        [x, y, width, height].iter().all(|value| (0..=MAX_WINDOW_SIDE as i32).contains(value));
    let inside =
        |&(x, y): &(i32, i32)| x >= 0 && x <= window.width as i32 && y <= window.height as i32;
    ensure!(
        small
            && Rect { width: cells * width, height: cells * height, ..rect }
                .corners(tilted)
                .iter()
                .all(inside),
        "the feature at ({x}, {y}, {width}, {height}) leaves the {}x{} window",
        window.width,
        window.height
    );
    Ok(())
}
