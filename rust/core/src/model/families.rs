//! The one place that lists the families of detector, by the text in a model's array `family`.

use crate::arrays::Arrays;
use crate::detection::Detect;
use crate::{Error, Result};
use crate::{cascade, dense, two_step};

/// Loads and checks a detector of any family.
pub fn detector_from_arrays(arrays: &Arrays) -> Result<Box<dyn Detect>> {
    Ok(match arrays.text("family")? {
        "cascade" => Box::new(cascade::Detector::from_arrays(arrays)?),
        "dense" => Box::new(dense::Detector::new(dense::Model::from_arrays(arrays)?)),
        "two-step" => Box::new(two_step::Detector::new(two_step::Model::from_arrays(arrays)?)?),
        other => return Err(unknown(other)),
    })
}

/// The tuning that a newly trained model of this family stores beside what it has learnt.
pub fn default_tuning(family: &str) -> Result<Arrays> {
    match family {
        "cascade" => cascade::Tuning::default().to_arrays(),
        "dense" => dense::Tuning::default().to_arrays(),
        "two-step" => two_step::Tuning::default().to_arrays(),
        other => Err(unknown(other)),
    }
}

fn unknown(family: &str) -> Error {
    Error::Invalid(format!("'{family:.40}' is not a family of detector that this haarwolf knows"))
}
