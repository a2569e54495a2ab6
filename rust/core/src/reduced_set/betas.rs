//! The coefficients of the reduced set, updated as each vector joins it.

use super::rows::{add_scaled, dot};

/// A vector closer than this (squared) to the span of the others adds only rounding noise.
const MIN_NOVELTY: f64 = 1e-7;
const MAX_SWEEPS: usize = 20;

pub(super) struct Betas {
    /// One row per output.
    pub values: Vec<Vec<f64>>,
    solver: Solver,
}

enum Solver {
    /// Least squares: the Cholesky factor L of the vectors' kernel, and `L^-1 targets` per output.
    Free { factor: Vec<Vec<f64>>, projections: Vec<Vec<f64>> },
    /// Coordinate descent from the last solution: the kernel, and the residual at each vector.
    NonNegative { kernel: Vec<Vec<f64>>, residuals: Vec<Vec<f64>> },
}

impl Betas {
    pub fn new(outputs: usize, non_negative: bool) -> Self {
        let empty = vec![Vec::new(); outputs];
        let solver = if non_negative {
            Solver::NonNegative { kernel: Vec::new(), residuals: empty.clone() }
        } else {
            Solver::Free { factor: Vec::new(), projections: empty.clone() }
        };
        Self { values: empty, solver }
    }

    /// Adds a vector, given its kernel with the earlier ones and each full expansion's value at it.
    /// Returns the fall in the squared error, or `None`, changing nothing, if it is of no use.
    pub fn push(&mut self, similarities: &[f64], targets: &[f64]) -> Option<f64> {
        match &mut self.solver {
            Solver::Free { factor, projections } => {
                let mut row = Vec::with_capacity(factor.len() + 1);
                for (index, earlier) in factor.iter().enumerate() {
                    row.push((similarities[index] - dot(earlier, &row)) / earlier[index]);
                }
                let novelty = 1.0 - dot(&row, &row);
                if novelty < MIN_NOVELTY {
                    return None;
                }
                row.push(novelty.sqrt());
                factor.push(row);
                let row = &factor[factor.len() - 1];
                let mut gain = 0.0;
                for ((known, target), betas) in
                    projections.iter_mut().zip(targets).zip(&mut self.values)
                {
                    let projection = (target - dot(row, known)) / novelty.sqrt();
                    known.push(projection);
                    gain += projection * projection;
                    *betas = back_substitute(factor, known.clone());
                }
                Some(gain)
            }
            Solver::NonNegative { kernel, residuals } => {
                let left = targets.iter().zip(&self.values);
                let left: Vec<_> = left.map(|(t, betas)| t - dot(betas, similarities)).collect();
                if left.iter().all(|&residual| residual <= 0.0) {
                    return None;
                }
                kernel.iter_mut().zip(similarities).for_each(|(row, &value)| row.push(value));
                kernel.push([similarities, &[1.0]].concat());
                let mut gain = 0.0;
                for ((residuals, left), betas) in
                    residuals.iter_mut().zip(left).zip(&mut self.values)
                {
                    residuals.push(left);
                    betas.push(0.0);
                    gain += descend(kernel, residuals, betas);
                }
                Some(gain)
            }
        }
    }
}

fn back_substitute(factor: &[Vec<f64>], mut values: Vec<f64>) -> Vec<f64> {
    for (index, row) in factor.iter().enumerate().rev() {
        values[index] /= row[index];
        let solved = values[index];
        add_scaled(&mut values[..index], -solved, row);
    }
    values
}

/// Returns the fall in the squared error; no step can raise it.
fn descend(kernel: &[Vec<f64>], residuals: &mut [f64], betas: &mut [f64]) -> f64 {
    let mut gain = 0.0;
    for _ in 0..MAX_SWEEPS {
        let before = gain;
        for (index, row) in kernel.iter().enumerate().rev() {
            let change = residuals[index].max(-betas[index]);
            if change != 0.0 {
                gain += change * (2.0 * residuals[index] - change);
                betas[index] += change;
                add_scaled(residuals, -change, row);
            }
        }
        if gain - before <= 1e-3 * gain {
            break;
        }
    }
    gain
}
