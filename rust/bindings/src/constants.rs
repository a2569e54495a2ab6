//! The core's numbers that Python needs too, so that each is written once.

use haarwolf_core::cascade::Tuning;
use haarwolf_core::cascade::scanner::CARRIED_UNIT;
use haarwolf_core::dense::{Cell, Model, RIVAL_IOU, RIVAL_SHARE};
use haarwolf_core::detection::{ANY_SIDE, MATCH_OFFSET, MATCH_SIZE_RATIO, MIN_SCALE};
use haarwolf_core::model::FORMAT_VERSION;
use haarwolf_core::nn::{
    CHANNEL_GROUP, INPUT_CENTRE, INPUT_SPREAD, LARGEST_REMEMBERED, STEPS_PER_UNIT,
};
use haarwolf_core::two_step::channels::{LEAF_UNIT, OBJECT_SIDE, STAGE};
use haarwolf_core::two_step::{CELL_VALUES, Outputs};
use haarwolf_core::{classify, inspect};
use pyo3::prelude::*;

/// The channels of a network's last layer.
#[pyfunction]
fn output_channels(classes: usize, landmarks: usize) -> usize {
    Outputs { classes, landmarks }.channels()
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add("ANY_SIDE", ANY_SIDE)?;
    module.add("CARRIED_UNIT", CARRIED_UNIT)?;
    module.add("CELL_INSET", Cell::INSET)?;
    module.add("CELL_UNIT", Cell::UNIT)?;
    module.add("CELL_VALUES", CELL_VALUES)?;
    module.add("CONTRAST_FLOOR", Tuning::default().contrast_floor)?;
    module.add("DENSE_SIZES", (Model::MIN_SIZE as usize, Model::MAX_SIZE as usize))?;
    module.add("FORMAT_VERSION", FORMAT_VERSION)?;
    module.add("INPUT_CENTRE", INPUT_CENTRE)?;
    module.add("INPUT_SPREAD", INPUT_SPREAD)?;
    module.add("CHANNEL_GROUP", CHANNEL_GROUP)?;
    module.add("LARGEST_REMEMBERED", LARGEST_REMEMBERED)?;
    module.add("LEAST_ACTIVITY", classify::LEAST_ACTIVITY)?;
    module.add("MAX_CLASSES", classify::MAX_CLASSES)?;
    module.add("MAX_CLASSIFIER_SIZE", classify::MAX_SIZE)?;
    module.add("MOST_GAIN", inspect::MOST_GAIN)?;
    module.add("STEPS_PER_UNIT", STEPS_PER_UNIT)?;
    module.add("LEAF_UNIT", LEAF_UNIT)?;
    module.add("MATCH_OFFSET", MATCH_OFFSET)?;
    module.add("MATCH_SIZE_RATIO", MATCH_SIZE_RATIO)?;
    module.add("MIN_SCALE", MIN_SCALE)?;
    module.add("OBJECT_SIDE", OBJECT_SIDE)?;
    module.add("RIVAL_IOU", RIVAL_IOU)?;
    module.add("RIVAL_SHARE", RIVAL_SHARE)?;
    module.add("TREES_PER_STAGE", STAGE)?;
    module.add_function(wrap_pyfunction!(output_channels, module)?)
}
