//! A two-step detector as named arrays. model/arrays.md describes each.

use super::{CELL_VALUES, Model, Step, Tuning, UsualSides};
use crate::arrays::{Arrays, Element};
use crate::two_step::channels::{STAGE, Test, Tree, Trees};
use crate::two_step::net::{Architecture, Layer, Network};
use crate::{Error, Result};

impl Model {
    pub fn from_arrays(arrays: &Arrays) -> Result<Self> {
        let sides = arrays.get("sides", &[2])?;
        Ok(Self {
            shapes: arrays.list("shapes")?.to_vec(),
            sides: [sides[0], sides[1]],
            trees: trees_from_arrays(arrays)?,
            screen: network_from_arrays(arrays, Step::Screen)?,
            screen_threshold: arrays.scalar("screen_mark")?,
            verifier: network_from_arrays(arrays, Step::Verifier)?,
            usual_sides: rows(arrays, "usual_sides")?
                .iter()
                .map(|&[least, greatest, share]| UsualSides {
                    least,
                    greatest,
                    least_share: (share != 0.0).then_some(share),
                })
                .collect(),
            tree_weight: arrays.scalar("tree_weight")?,
            screen_weight: arrays.scalar("screen_weight")?,
            mirror: arrays.scalar("mirror")?,
            mirrored_landmarks: arrays
                .list("mirrored_landmarks")?
                .iter()
                .copied()
                .map(count)
                .collect(),
            max_iou: arrays.scalar("max_overlap")?,
            part_penalty: arrays.scalar("part_doubt")?,
            min_score: arrays.scalar("min_score")?,
            tuning: Tuning::from_arrays(arrays)?,
        })
    }
}

/// A negative number becomes a huge one, which the checks refuse.
fn count(number: i32) -> usize {
    number.cast_unsigned() as usize
}

fn rows<'a, T: Element, const N: usize>(arrays: &'a Arrays, name: &str) -> Result<&'a [[T; N]]> {
    let count = arrays.shape(name)?.first().copied().unwrap_or(0);
    Ok(arrays.get(name, &[count, N])?.as_chunks().0)
}

fn trees_from_arrays(arrays: &Arrays) -> Result<Trees> {
    let stage_thresholds: &[i16] = arrays.list("marks")?;
    let count = STAGE * stage_thresholds.len();
    let values: &[[i16; 2]] = arrays.get("tree_values", &[count, 8])?.as_chunks().0;
    let thresholds: &[i8] = arrays.get("tree_thresholds", &[count, 4])?;
    let leaves = arrays.get("tree_leaves", &[count, 16])?.as_chunks().0;
    let test = |index: usize| Test {
        values: values[index].map(i16::cast_unsigned),
        threshold: thresholds[index],
    };
    let tree = |index: usize| Tree {
        tests: [0, 1, 2, 3].map(|depth| test(4 * index + depth)),
        leaves: leaves[index],
    };
    Trees::new((0..count).map(tree).collect(), stage_thresholds.to_vec())
}

pub fn trees_into_arrays(trees: &Trees, arrays: &mut Arrays) {
    let each = || trees.trees().iter();
    let values = |tree: &Tree| {
        std::array::from_fn::<_, 8, _>(|at| tree.tests[at / 2].values[at % 2].cast_signed())
    };
    arrays.insert_rows("tree_values", each().map(values));
    arrays.insert_rows("tree_thresholds", each().map(|tree| tree.tests.map(|test| test.threshold)));
    arrays.insert_rows("tree_leaves", each().map(|tree| tree.leaves));
    arrays.insert_list("marks", trees.thresholds().iter().copied());
}

/// Each layer is its channels and its stride, where a stride of 0 stands for a dense layer.
pub fn architecture_from_arrays(arrays: &Arrays, step: Step) -> Result<Architecture> {
    let name = format!("{}_layers", step.name());
    let layers = rows(arrays, &name)?.iter().map(|&[channels, stride]| {
        match (count(channels), count(stride)) {
            (channels, 0) => Layer::Dense { channels },
            (channels, stride) => Layer::Convolution { channels, stride },
        }
    });
    let cells = count(arrays.scalar(&format!("{}_cells", step.name()))?);
    Architecture::new(cells, CELL_VALUES, layers.collect())
}

fn network_from_arrays(arrays: &Arrays, step: Step) -> Result<Network> {
    let parameters = arrays.list(&format!("{}_parameters", step.name()))?;
    architecture_from_arrays(arrays, step)
        .and_then(|architecture| Network::new(architecture, parameters.to_vec()))
        .map_err(|error| Error::Invalid(format!("the {}: {error}", step.name())))
}

/// Only the parameters, since training does not change the layers.
pub fn network_into_arrays(network: &Network, step: Step, arrays: &mut Arrays) {
    arrays
        .insert_list(&format!("{}_parameters", step.name()), network.parameters().iter().copied());
}
