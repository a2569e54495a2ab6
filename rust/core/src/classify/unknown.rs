//! How far an embedding lies from a class: nearly the Mahalanobis distance, at a small part of its cost.
//!
//! It is measured between the roots of each channel's share of the activity. A picture that stirs no
//! channel much, such as a flat one, would otherwise lie near every class.

use crate::arrays::Arrays;
use crate::{Result, ensure};

const MAX_DIRECTIONS: usize = 256;
pub const LEAST_ACTIVITY: f32 = 1e-6;

pub struct Spread {
    /// These undo the standardisation of the embedding's channels.
    origin: Vec<f32>,
    scales: Vec<f32>,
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
        let origin: &[f32] = arrays.get("embedding_origin", &[length])?;
        let scales: &[f32] = arrays.get("embedding_scales", &[length])?;
        ensure!(
            [means, directions, origin, scales].concat().iter().all(|value| value.abs() <= 1e4),
            "class_means, usual_directions, embedding_origin or embedding_scales are out of range"
        );
        let [origin, scales, means, directions] =
            [origin, scales, means, directions].map(Vec::from);
        Ok(Self { origin, scales, means, directions })
    }

    pub fn distance(&self, class: usize, embedding: &[f32]) -> f64 {
        let channels = embedding.iter().zip(&self.origin).zip(&self.scales);
        let activities = Vec::from_iter(
            channels.map(|((value, origin), scale)| ((value - origin) * scale).abs()),
        );
        let total = activities.iter().sum::<f32>() + LEAST_ACTIVITY;
        let means = &self.means[class * embedding.len()..];
        let mut along = vec![0.0; self.directions.len() / embedding.len()];
        let (rows, mut square) = (self.directions.chunks_exact(along.len()), 0.0);
        for ((activity, mean), row) in activities.iter().zip(means).zip(rows) {
            let offset = (activity / total).sqrt() - mean;
            square += f64::from(offset * offset);
            for (sum, weight) in along.iter_mut().zip(row) {
                *sum += offset * weight;
            }
        }
        along.iter().fold(square, |left, &own| left - f64::from(own * own)).max(0.0).sqrt()
    }
}
