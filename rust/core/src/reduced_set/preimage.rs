//! The fixed-point search for the point whose image best matches a residual.

use super::rows::{Points, dot};
use crate::imed::Transform;
use crate::{Result, Runtime, ensure};

/// A search ends when a step raises the height by less than this share.
const MIN_RISE: f64 = 1e-3;
/// The longest move, in kernel widths. Near a zero of the residual the fixed point is far away.
const MAX_MOVE: f32 = 1.0;
const MAX_HALVINGS: u32 = 8;

/// The points of a residual. Means are taken of pixels, since undoing IMED would amplify noise.
pub(super) struct Space<'a> {
    pixels: Points,
    imed: Option<(&'a Transform<f32>, Points)>,
    bounds: (f32, f32),
}

pub(super) struct Peak {
    pub point: Vec<f32>,
    /// The kernel between the point and every point of the space.
    pub kernel: Vec<f64>,
    pub height: f64,
}

impl<'a> Space<'a> {
    pub fn new(
        points: &[f32],
        width: usize,
        imed: Option<&'a Transform<f32>>,
        bounds: (f32, f32),
        runtime: Runtime,
    ) -> Result<Self> {
        ensure!(bounds.0 <= bounds.1, "bounds must be (low, high)");
        let mut space = Self { pixels: Points::new(points, width)?, imed: None, bounds };
        if let Some(transform) = imed {
            ensure!(transform.pixels() == width, "image_shape does not match the points");
            let rows = Points::new(&standardize(transform, points, runtime)?, width)?;
            space.imed = Some((transform, rows));
        }
        Ok(space)
    }

    /// The rows between which plain distance is the space's metric.
    pub fn measured(&self) -> &Points {
        self.imed.as_ref().map_or(&self.pixels, |(_, rows)| rows)
    }

    pub fn push(&mut self, point: &[f32], runtime: Runtime) -> Result<()> {
        self.pixels.push(point);
        if let Some((transform, rows)) = &mut self.imed {
            rows.push(&standardize(transform, point, runtime)?);
        }
        Ok(())
    }

    /// Climbs `sum coefficients_i k(p_i, z)` from point `start`; also counts the steps tried.
    pub fn climb(
        &self,
        start: usize,
        coefficients: &[f64],
        max_iterations: u32,
        runtime: Runtime,
    ) -> Result<(Peak, u32)> {
        let mut peak = self.visit(self.pixels.to_vec(start), coefficients, runtime)?;
        let (mut iterations, mut share) = (0, 1.0_f32);
        while peak.height > 0.0 && iterations < max_iterations {
            let step = self.step_to_fixed_point(&peak, coefficients, runtime);
            let length = step.iter().map(|x| x * x).sum::<f32>().sqrt();
            if !length.is_normal() {
                break;
            }
            share = share.min(MAX_MOVE / length);
            let before = peak.height;
            for _ in 0..MAX_HALVINGS.min(max_iterations - iterations) {
                iterations += 1;
                let moved = peak.point.iter().zip(&step).map(|(x, step)| x + share * step);
                let next = self.visit(moved.collect(), coefficients, runtime)?;
                if next.height > peak.height {
                    peak = next;
                    break;
                }
                share /= 2.0;
            }
            if peak.height - before < MIN_RISE * before {
                break;
            }
            share = (share * 1.25).min(1.0);
        }
        Ok((peak, iterations))
    }

    fn step_to_fixed_point(&self, peak: &Peak, coefficients: &[f64], runtime: Runtime) -> Vec<f32> {
        let weights = coefficients.iter().zip(&peak.kernel).map(|(c, k)| c * k / peak.height);
        // Subnormal products are slow, and these weights move nothing.
        let weights: Vec<_> =
            weights.map(|w| if w.abs() < 1e-20 { 0.0 } else { w as f32 }).collect();
        self.pixels.pull(&peak.point, &weights, runtime.simd)
    }

    fn visit(&self, mut point: Vec<f32>, coefficients: &[f64], runtime: Runtime) -> Result<Peak> {
        runtime.check()?;
        point.iter_mut().for_each(|x| *x = x.clamp(self.bounds.0, self.bounds.1));
        let kernel = match &self.imed {
            Some((transform, rows)) => {
                rows.kernel_at(&standardize(transform, &point, runtime)?, runtime.simd)
            }
            None => self.pixels.kernel_at(&point, runtime.simd),
        };
        Ok(Peak { height: dot(coefficients, &kernel), point, kernel })
    }
}

fn standardize(transform: &Transform<f32>, points: &[f32], runtime: Runtime) -> Result<Vec<f32>> {
    let mut out = vec![0.0; points.len()];
    transform.apply(points, &mut out, runtime)?;
    Ok(out)
}
