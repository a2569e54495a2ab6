//! How far an embedding lies from a class: nearly the Mahalanobis distance, at a small part of its cost.

use crate::arrays::Arrays;
use crate::{Result, ensure};

const MAX_DIRECTIONS: usize = 256;

pub struct Spread {
    /// A row for each class.
    means: Vec<f32>,
    /// A column for each direction in which photos of one class differ most. What lies along one counts less.
    directions: Vec<f32>,
}

impl Spread {
    pub fn from_arrays(arrays: &Arrays, classes: usize, length: usize) -> Result<Self> {
        let count = arrays.shape("usual_directions")?.last().copied().unwrap_or(0);
        ensure!(
            (1..=MAX_DIRECTIONS).contains(&count),
            "there are 1 to {MAX_DIRECTIONS} usual_directions"
        );
        let means: &[f32] = arrays.get("class_means", &[classes, length])?;
        let directions: &[f32] = arrays.get("usual_directions", &[length, count])?;
        ensure!(
            means.iter().chain(directions).all(|value| value.abs() <= 1e4),
            "class_means or usual_directions are out of range"
        );
        Ok(Self { means: means.into(), directions: directions.into() })
    }

    pub fn distance(&self, class: usize, embedding: &[f32]) -> f64 {
        let means = &self.means[class * embedding.len()..];
        let mut along = vec![0.0; self.directions.len() / embedding.len()];
        let (rows, mut square) = (self.directions.chunks_exact(along.len()), 0.0);
        for ((value, mean), row) in embedding.iter().zip(means).zip(rows) {
            let offset = value - mean;
            square += f64::from(offset * offset);
            for (sum, weight) in along.iter_mut().zip(row) {
                *sum += offset * weight;
            }
        }
        along.iter().fold(square, |left, &own| left - f64::from(own * own)).max(0.0).sqrt()
    }
}
