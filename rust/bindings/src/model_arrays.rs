//! A cascade as the flat arrays of `haarwolf.detection.stages.Stages`, and back.

use haarwolf_core::cascade::{Child, HaarFeature, Model, Node, Rect, Rule, Stage, Tree};
use haarwolf_core::image::Size;
use numpy::{PyReadonlyArray1, PyReadonlyArray2, PyReadonlyArray3};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::types::PyDict;

use crate::arrays::c_slice;

#[derive(FromPyObject)]
pub struct ModelArrays<'py> {
    window: (usize, usize),
    features: String,
    carried: bool,
    stage_sizes: PyReadonlyArray1<'py, i32>,
    stage_thresholds: PyReadonlyArray1<'py, f32>,
    tree_sizes: PyReadonlyArray1<'py, i32>,
    children: PyReadonlyArray2<'py, i32>,
    leaves: PyReadonlyArray2<'py, f32>,
    rects: PyReadonlyArray3<'py, i32>,
    weights: PyReadonlyArray2<'py, f32>,
    tilted: PyReadonlyArray1<'py, u8>,
    thresholds: PyReadonlyArray1<'py, f32>,
    code_sets: PyReadonlyArray2<'py, i32>,
}

impl ModelArrays<'_> {
    pub fn to_model(&self) -> PyResult<Model> {
        let trees: Vec<Tree> =
            cut(self.nodes()?, c_slice(&self.tree_sizes, "tree_sizes")?, "tree_sizes")?;
        let stages = cut(trees, c_slice(&self.stage_sizes, "stage_sizes")?, "stage_sizes")?;
        let thresholds =
            rows::<_, 1>(c_slice(&self.stage_thresholds, "stage_thresholds")?, stages.len())?;
        let stages = stages
            .into_iter()
            .zip(thresholds)
            .map(|(trees, &[threshold])| Stage { trees, threshold });
        Ok(Model {
            window: Size::new(self.window.0, self.window.1),
            stages: stages.collect(),
            carried: self.carried,
        })
    }

    fn nodes(&self) -> PyResult<Vec<Node>> {
        let thresholds = c_slice(&self.thresholds, "thresholds")?;
        let count = thresholds.len();
        let children = rows::<_, 2>(c_slice(&self.children, "children")?, count)?;
        let leaves = rows::<_, 2>(c_slice(&self.leaves, "leaves")?, count)?;
        let rects = rows::<_, 12>(c_slice(&self.rects, "rects")?, count)?;
        let weights = rows::<_, 3>(c_slice(&self.weights, "weights")?, count)?;
        let tilted = rows::<_, 1>(c_slice(&self.tilted, "tilted")?, count)?;
        let code_sets = rows::<_, 8>(c_slice(&self.code_sets, "code_sets")?, count)?;
        let node = |index: usize| {
            let rects = [0, 1, 2].map(|rect| {
                let [x, y, width, height] = rects[index].as_chunks().0[rect];
                Rect { x, y, width, height }
            });
            let rule = if self.features == "lbp" {
                Rule::Among(rects[0], code_sets[index].map(i32::cast_unsigned))
            } else {
                let feature =
                    HaarFeature { rects, weights: weights[index], tilted: tilted[index] != [0] };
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
}

/// The arrays that describe these trees and their nodes, as nested lists.
pub fn tree_arrays<'py>(py: Python<'py>, trees: &[Tree]) -> PyResult<Bound<'py, PyDict>> {
    let none = Rect { x: 0, y: 0, width: 0, height: 0 };
    let nodes = || trees.iter().flatten();
    let rules = || {
        nodes().map(|node| match node.rule {
            Rule::Below(feature, threshold) => (feature, threshold, [0; 8]),
            Rule::Among(cell, set) => {
                let feature =
                    HaarFeature { rects: [cell, none, none], weights: [0.0; 3], tilted: false };
                (feature, 0.0, set.map(u32::cast_signed))
            }
        })
    };
    let sides = || {
        nodes().map(|node| {
            node.children.map(|child| match child {
                Child::Node(next) => (next, 0.0),
                Child::Leaf(value) => (0, value),
            })
        })
    };
    let numbers = |Rect { x, y, width, height }| [x, y, width, height];
    let arrays = PyDict::new(py);
    arrays.set_item("tree_sizes", Vec::from_iter(trees.iter().map(Vec::len)))?;
    arrays.set_item("children", Vec::from_iter(sides().map(|sides| sides.map(|side| side.0))))?;
    arrays.set_item("leaves", Vec::from_iter(sides().map(|sides| sides.map(|side| side.1))))?;
    arrays.set_item("rects", Vec::from_iter(rules().map(|rule| rule.0.rects.map(numbers))))?;
    arrays.set_item("weights", Vec::from_iter(rules().map(|rule| rule.0.weights)))?;
    arrays.set_item("tilted", Vec::from_iter(rules().map(|rule| rule.0.tilted)))?;
    arrays.set_item("thresholds", Vec::from_iter(rules().map(|rule| rule.1)))?;
    arrays.set_item("code_sets", Vec::from_iter(rules().map(|rule| rule.2)))?;
    Ok(arrays)
}

fn rows<T, const WIDTH: usize>(values: &[T], count: usize) -> PyResult<&[[T; WIDTH]]> {
    if values.len() != count * WIDTH {
        return Err(PyValueError::new_err("the cascade's arrays differ in length"));
    }
    Ok(values.as_chunks().0)
}

fn cut<T>(items: Vec<T>, sizes: &[i32], name: &str) -> PyResult<Vec<Vec<T>>> {
    if sizes.iter().any(|&size| size < 0)
        || sizes.iter().map(|&size| size as usize).sum::<usize>() != items.len()
    {
        return Err(PyValueError::new_err(format!("{name} does not add up to {}", items.len())));
    }
    let mut items = items.into_iter();
    Ok(sizes.iter().map(|&size| items.by_ref().take(size as usize).collect()).collect())
}
