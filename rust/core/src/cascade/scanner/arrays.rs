//! A model as the flat arrays that it is saved as, and back. model/arrays.md describes each array.

use super::model::{CascadeStage, Child, HaarFeature, Model, Node, Rect, Rule, Tree};
use crate::arrays::Arrays;
use crate::image::Size;
use crate::{Result, ensure};

impl Model {
    /// Checks that the arrays fit together. [`super::Cascade::new`] checks what they say.
    pub fn from_arrays(arrays: &Arrays) -> Result<Self> {
        let window: &[i64] = arrays.get("window", &[2])?;
        let [width, height] = [window[0], window[1]].map(|side| side.try_into().unwrap_or(0));
        let trees = split(read_nodes(arrays)?, arrays, "tree_sizes")?;
        let stages = split(trees, arrays, "stage_sizes")?;
        let thresholds: &[f32] = arrays.get("stage_thresholds", &[stages.len()])?;
        let stages = stages.into_iter().zip(thresholds);
        Ok(Self {
            window: Size::new(width, height),
            stages: stages.map(|(trees, &threshold)| CascadeStage { trees, threshold }).collect(),
            carried: arrays.scalar("carried")?,
        })
    }
}

fn read_nodes(arrays: &Arrays) -> Result<Vec<Node>> {
    let features = arrays.text("features")?;
    ensure!(matches!(features, "haar" | "lbp"), "features must be 'haar' or 'lbp'");
    let thresholds: &[f32] = arrays.list("thresholds")?;
    let count = thresholds.len();
    let children: &[[i32; 2]] = arrays.get("children", &[count, 2])?.as_chunks().0;
    let leaves: &[[f32; 2]] = arrays.get("leaves", &[count, 2])?.as_chunks().0;
    let rects: &[[i32; 4]] = arrays.get("rects", &[count, 3, 4])?.as_chunks().0;
    let weights: &[[f32; 3]] = arrays.get("weights", &[count, 3])?.as_chunks().0;
    let tilted: &[u8] = arrays.get("tilted", &[count])?;
    let code_sets: &[[i32; 8]] = arrays.get("code_sets", &[count, 8])?.as_chunks().0;
    let node = |index: usize| {
        let rects = [0, 1, 2].map(|rect| {
            let [x, y, width, height] = rects[3 * index + rect];
            Rect { x, y, width, height }
        });
        let rule = if features == "lbp" {
            Rule::Among(rects[0], code_sets[index].map(i32::cast_unsigned))
        } else {
            let feature =
                HaarFeature { rects, weights: weights[index], tilted: tilted[index] != 0 };
            Rule::Below(feature, thresholds[index])
        };
        let child = |side: usize| match children[index][side] {
            0 => Child::Leaf(leaves[index][side]),
            next => Child::Node(next.cast_unsigned() as usize),
        };
        Node { rule, children: [child(0), child(1)] }
    };
    Ok((0..count).map(node).collect())
}

/// The items in runs, whose lengths are in the array `name`.
fn split<T>(items: Vec<T>, arrays: &Arrays, name: &str) -> Result<Vec<Vec<T>>> {
    let sizes: &[i32] = arrays.list(name)?;
    ensure!(
        sizes.iter().all(|&size| size >= 0)
            && sizes.iter().map(|&size| size as u64).sum::<u64>() == items.len() as u64,
        "{name} does not add up to {}",
        items.len()
    );
    let mut items = items.into_iter();
    Ok(sizes.iter().map(|&size| items.by_ref().take(size as usize).collect()).collect())
}

/// The arrays that describe these trees and their nodes.
pub fn tree_arrays(trees: &[Tree]) -> Result<Arrays> {
    let nodes = || trees.iter().flatten();
    let features = || {
        nodes().map(|node| match node.rule {
            Rule::Below(feature, _) => feature,
            Rule::Among(cell, _) => {
                let absent = Rect { x: 0, y: 0, width: 0, height: 0 };
                HaarFeature { rects: [cell, absent, absent], weights: [0.0; 3], tilted: false }
            }
        })
    };
    let threshold =
        |node: &Node| if let Rule::Below(_, threshold) = node.rule { threshold } else { 0.0 };
    let code_set = |node: &Node| if let Rule::Among(_, set) = node.rule { set } else { [0; 8] };
    let next = |child| if let Child::Node(next) = child { next as i32 } else { 0 };
    let leaf = |child| if let Child::Leaf(value) = child { value } else { 0.0 };
    let rects = features().flat_map(|feature| feature.rects);
    let rects = rects.flat_map(|Rect { x, y, width, height }| [x, y, width, height]);

    let mut arrays = Arrays::default();
    arrays.insert_list("tree_sizes", trees.iter().map(|tree| tree.len() as i32));
    arrays.insert_rows("children", nodes().map(|node| node.children.map(next)));
    arrays.insert_rows("leaves", nodes().map(|node| node.children.map(leaf)));
    arrays.insert("rects", &[nodes().count(), 3, 4], rects.collect())?;
    arrays.insert_rows("weights", features().map(|feature| feature.weights));
    arrays.insert_list("tilted", features().map(|feature| u8::from(feature.tilted)));
    arrays.insert_list("thresholds", nodes().map(threshold));
    arrays.insert_rows("code_sets", nodes().map(|node| code_set(node).map(u32::cast_signed)));
    Ok(arrays)
}
