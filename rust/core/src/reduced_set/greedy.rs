//! The outer loop: where to search, which vector to keep and when to stop.

use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;

use super::betas::Betas;
use super::preimage::{Peak, Space};
use super::rows::{add_scaled, dot};
use crate::imed::Transform;
use crate::{Result, Runtime, ensure};

/// J is averaged over this many vectors, since one step can be small by chance.
const J_WINDOW: usize = 10;
/// Rounds of searches that may fail in a row before the reduction ends.
const MAX_FAILURES: usize = 3;
/// A relative error this small is rounding.
const EXACT: f64 = 1e-10;

pub struct ReductionSettings<'a> {
    pub max_vectors: usize,
    /// Stop once J, the relative fall of the error per vector, is below this.
    pub min_j: f64,
    /// Searches per vector.
    pub starts: usize,
    pub max_iterations: u32,
    /// Climb positive residuals only and keep the betas non-negative.
    pub non_negative: bool,
    /// The range of every coordinate of a vector.
    pub bounds: (f32, f32),
    pub imed: Option<&'a Transform<f32>>,
    pub seed: u64,
}

/// A run that stops earlier gives the first vectors of one that stops later.
#[derive(Default)]
pub struct Reduction {
    /// One row per vector.
    pub vectors: Vec<f32>,
    /// One row per output.
    pub betas: Vec<f64>,
    /// After each vector, the squared norm of the residual over that of the expansion.
    pub errors: Vec<f64>,
    /// For each vector, the steps that all its searches tried.
    pub iterations: Vec<u32>,
}

/// `points` has rows of `width` values; `alphas` has a row per output and a column per point.
pub fn reduce(
    points: &[f32],
    width: usize,
    alphas: &[f64],
    plan: &ReductionSettings,
    runtime: Runtime,
) -> Result<Reduction> {
    let mut space = Space::new(points, width, plan.imed, plan.bounds, runtime)?;
    let count = points.len() / width;
    ensure!(
        !alphas.is_empty() && alphas.len().is_multiple_of(count),
        "coefficients must have one value per point"
    );
    ensure!(alphas.iter().all(|alpha| alpha.is_finite()), "coefficients hold NaN or infinity");
    let alphas: Vec<_> = alphas.chunks_exact(count).map(<[f64]>::to_vec).collect();
    let targets = space.measured().kernel_times(&alphas, runtime)?;
    let norm: f64 = alphas.iter().zip(&targets).map(|(alphas, at)| dot(alphas, at)).sum();

    let mut rng = ChaCha8Rng::seed_from_u64(plan.seed);
    let mut betas = Betas::new(alphas.len(), plan.non_negative);
    let mut kernels: Vec<Vec<f64>> = Vec::new();
    let mut found = Reduction::default();
    let (mut failures, mut iterations) = (0, 0_u32);
    while norm > 0.0 && failures < MAX_FAILURES && !is_finished(&found.errors, plan) {
        let residuals = residuals_at_points(&targets, &betas, &kernels, plan, runtime)?;
        let starts = choose_starts(&residuals, plan.starts, failures == 0, &mut rng);
        let searches = runtime.map(starts, |start| {
            let coefficients = residual_towards(start, &residuals, &alphas, &betas);
            space.climb(start, &coefficients, plan.max_iterations, runtime.serial())
        })?;
        iterations = searches.iter().fold(iterations, |sum, search| sum.saturating_add(search.1));
        let mut peaks: Vec<Peak> = searches.into_iter().map(|search| search.0).collect();
        peaks.sort_by(|a, b| b.height.total_cmp(&a.height));
        let kept = peaks.into_iter().filter(|peak| peak.height > 0.0).find_map(|peak| {
            let values: Vec<_> = alphas.iter().map(|alphas| dot(alphas, &peak.kernel)).collect();
            betas.push(&peak.kernel[count..], &values).map(|gain| (peak, gain))
        });
        let Some((peak, gain)) = kept else {
            failures += 1;
            continue;
        };
        space.push(&peak.point, runtime)?;
        kernels.push(peak.kernel);
        found.vectors.extend(peak.point);
        found.errors.push((found.errors.last().unwrap_or(&1.0) - gain / norm).max(0.0));
        found.iterations.push(iterations);
        (failures, iterations) = (0, 0);
    }
    found.betas = betas.values.concat();
    Ok(found)
}

fn is_finished(errors: &[f64], plan: &ReductionSettings) -> bool {
    let mean_j = |last: &[f64]| {
        last.windows(2).map(|pair| 1.0 - pair[1] / pair[0]).sum::<f64>() / J_WINDOW as f64
    };
    errors.len() >= plan.max_vectors
        || errors.last().is_some_and(|&error| error < EXACT)
        || errors.last_chunk::<{ J_WINDOW + 1 }>().is_some_and(|last| mean_j(last) < plan.min_j)
}

/// What each output still lacks at each point, as far as a new vector may supply it.
fn residuals_at_points(
    targets: &[Vec<f64>],
    betas: &Betas,
    kernels: &[Vec<f64>],
    plan: &ReductionSettings,
    runtime: Runtime,
) -> Result<Vec<Vec<f64>>> {
    runtime.serial().map(targets.iter().zip(&betas.values), |(targets, betas)| {
        let mut residuals = targets.clone();
        for (beta, kernel) in betas.iter().zip(kernels) {
            add_scaled(&mut residuals, -beta, kernel);
        }
        if plan.non_negative {
            residuals.iter_mut().for_each(|residual| *residual = residual.max(0.0));
        }
        Ok(residuals)
    })
}

/// Points drawn in proportion to their squared residual, led by the largest if `best_first`.
fn choose_starts(
    residuals: &[Vec<f64>],
    count: usize,
    best_first: bool,
    rng: &mut ChaCha8Rng,
) -> Vec<usize> {
    let mut weights: Vec<f64> = (0..residuals[0].len())
        .map(|point| residuals.iter().map(|output| output[point].powi(2)).sum())
        .collect();
    let mut starts = Vec::new();
    while starts.len() < count {
        let start = if best_first && starts.is_empty() {
            (0..weights.len()).max_by(|&a, &b| weights[a].total_cmp(&weights[b]))
        } else {
            let mut left = rng.random::<f64>() * weights.iter().sum::<f64>();
            weights.iter().position(|weight| {
                left -= weight;
                left < 0.0
            })
        };
        let Some(start) = start.filter(|&start| weights[start] > 0.0) else { break };
        weights[start] = 0.0;
        starts.push(start);
    }
    starts
}

/// The coefficients of the unit blend of the outputs' residuals that is highest at `start`.
fn residual_towards(
    start: usize,
    residuals: &[Vec<f64>],
    alphas: &[Vec<f64>],
    betas: &Betas,
) -> Vec<f64> {
    let length = residuals.iter().map(|output| output[start].powi(2)).sum::<f64>().sqrt();
    let count = alphas[0].len();
    let mut coefficients = vec![0.0; count + betas.values[0].len()];
    for ((output, alphas), betas) in residuals.iter().zip(alphas).zip(&betas.values) {
        add_scaled(&mut coefficients, output[start] / length, alphas);
        add_scaled(&mut coefficients[count..], -output[start] / length, betas);
    }
    coefficients
}
