//! haarwolf's own detector. Unlike OpenCV's, its pyramid does not alias, reaches past the image's
//! edge and may enlarge; it skips nothing, and looks closer wherever a window does well.

pub use super::merge::Detection;
use super::merge::{merge_windows, suppress_overlaps};
use super::plan::{Grid, Plan, scale_ladder};
use super::{Cascade, Model, Verdict};
use crate::image::warp::{Frame, warp};
use crate::image::{Image, Octaves, Scaled, Size, View};
use crate::{Result, Runtime, ensure};

/// Low enough for dim objects, and above the noise of a flat area.
pub const CONTRAST_FLOOR: f64 = 2.0;
/// The share of a window that may lie outside the image.
const OVERHANG: f64 = 0.2;
const MAX_ENLARGEMENT: f64 = 4.0;
const MAX_TURNED_PIXELS: usize = 1 << 30;

#[derive(Debug, Clone)]
pub struct Settings {
    pub scale_factor: f64,
    /// The smallest and largest box, as multiples of the window.
    pub min_scale: f64,
    pub max_scale: f64,
    /// Degrees, counter-clockwise.
    pub angles: Vec<f64>,
}

/// Every merged detection, best first.
pub fn detect(
    cascade: &Cascade,
    runtime: Runtime<'_>,
    image: View<'_>,
    settings: &Settings,
) -> Result<Vec<Detection>> {
    let mut detections = Vec::new();
    for &angle in &settings.angles {
        detections.extend(merge_windows(
            runtime,
            accepted_windows(cascade, runtime, image, settings, angle)?,
        )?);
    }
    suppress_overlaps(runtime, detections)
}

/// The windows accepted at one angle, before merging, each scored by its margin.
fn accepted_windows(
    cascade: &Cascade,
    runtime: Runtime<'_>,
    image: View<'_>,
    settings: &Settings,
    angle: f64,
) -> Result<Vec<Detection>> {
    ensure!(angle.is_finite(), "angles must be finite");
    let (model, size) = (cascade.model(), image.size());
    let (width, height) = (size.width as f64, size.height as f64);
    let frame = Frame { centre: [width / 2.0, height / 2.0], stretch: [1.0; 2], degrees: angle };
    let turned = if angle == 0.0 { None } else { Some(turn(runtime, image, frame)?) };
    let upright = turned.as_ref().map_or(image, Image::view);

    let scales = scales(model.window, upright.size(), settings)?;
    let octaves = Octaves::new(runtime.simd, upright, scales.last().copied().unwrap_or(1.0));
    let plan = plan(model, &octaves, upright.size(), &scales);
    let margin = margin_of(model);
    let to_image = frame.mapping();
    let windows = cascade.scan(runtime, &plan)?.into_iter().map(|hit| {
        let scale = plan.grids[hit.grid].scale;
        let size = [model.window.width as f64 * scale, model.window.height as f64 * scale];
        let centre = to_image([
            hit.x as f64 * scale + (size[0] - upright.size().width as f64) / 2.0,
            hit.y as f64 * scale + (size[1] - upright.size().height as f64) / 2.0,
        ]);
        Detection { centre, size, angle, score: margin(hit.score) }
    });
    // The corners of a turned picture hold only smeared border pixels.
    let in_picture = |window: &Detection| {
        let inset = window.size[0].min(window.size[1]) * (0.5 - OVERHANG) - 0.5;
        (inset..=width - inset).contains(&window.centre[0])
            && (inset..=height - inset).contains(&window.centre[1])
    };
    Ok(windows.filter(in_picture).collect())
}

/// One number per crop: its margin, from 0 up, if the cascade accepts it. Otherwise it is negative,
/// and one lower for each further stage that it did not reach.
pub fn score_crops(cascade: &Cascade, runtime: Runtime<'_>, crops: &[u8]) -> Result<Vec<f64>> {
    let stages = &cascade.model().stages;
    let margin = margin_of(cascade.model());
    let score = |Verdict { passed, sum }| match (sum, stages.get(passed)) {
        (None, _) => -(stages.len() as f64),
        (Some(sum), None) => margin(sum),
        (Some(sum), Some(failed)) => {
            let shortfall = (failed.pass_mark() - sum).max(1e-6);
            -((stages.len() - passed - 1) as f64) - shortfall / (1.0 + shortfall)
        }
    };
    Ok(cascade.judge(runtime, crops, CONTRAST_FLOOR)?.into_iter().map(score).collect())
}

/// How far a sum clears the last stage, in a unit that is alike for all cascades: the spread that
/// the sum would have if each weak classifier picked its leaf at random.
fn margin_of(model: &Model) -> impl Fn(f64) -> f64 + use<> {
    let summed = if model.carried { 0 } else { model.stages.len().saturating_sub(1) };
    let variance = |tree| {
        let leaves: Vec<f64> = super::model::leaves(tree).collect();
        let mean = leaves.iter().sum::<f64>() / leaves.len() as f64;
        leaves.iter().map(|leaf| (leaf - mean).powi(2)).sum::<f64>() / leaves.len() as f64
    };
    let spread = model.stages[summed..]
        .iter()
        .flat_map(|stage| &stage.trees)
        .map(variance)
        .sum::<f64>()
        .sqrt();
    let mark = model.stages.last().map_or(0.0, super::Stage::pass_mark);
    move |sum| (sum - mark) / spread.max(1e-6)
}

pub(crate) fn scales(window: Size, image: Size, settings: &Settings) -> Result<Vec<f64>> {
    let &Settings { scale_factor, min_scale, max_scale, .. } = settings;
    ensure!(
        min_scale * MAX_ENLARGEMENT >= 1.0,
        "min_size is past the limit: it must be at least a quarter of the {}x{} window",
        window.width,
        window.height
    );
    let whole =
        (image.width as f64 / window.width as f64).min(image.height as f64 / window.height as f64);
    let largest = max_scale.min(whole / (1.0 - 2.0 * OVERHANG));
    scale_ladder(min_scale, scale_factor, |scale| scale <= largest * (1.0 + 1e-9))
}

pub(crate) fn plan<'a>(
    model: &Model,
    octaves: &'a Octaves<'_>,
    image: Size,
    scales: &[f64],
) -> Plan<'a> {
    let origins = |image_side: usize, window_side: usize, scale: f64| {
        let overhang = (window_side as f64 * OVERHANG) as i64;
        -overhang..(image_side as f64 / scale) as i64 + overhang + 1 - window_side as i64
    };
    let grids = scales.iter().map(|&scale| Grid {
        image: octaves.scaled(scale),
        scale,
        columns: origins(image.width, model.window.width, scale),
        rows: origins(image.height, model.window.height, scale),
        coarse: true,
    });
    Plan {
        grids: grids.collect(),
        skip_after_failure: false,
        contrast_floor: CONTRAST_FLOOR,
        // By then about one window in a thousand is left, so the closer look costs little.
        refine_after: Some((model.stages.len() * 2).div_ceil(5).min(9)),
    }
}

/// The whole picture, turned so that the frame stands upright.
fn turn(runtime: Runtime<'_>, image: View<'_>, frame: Frame) -> Result<Image> {
    const ROWS_PER_TASK: usize = 64;
    let (sin, cos) = frame.degrees.to_radians().sin_cos();
    let extent = |along: usize, across: usize| {
        (along as f64 * cos.abs() + across as f64 * sin.abs() - 1e-6).ceil() as usize
    };
    let Size { width, height } = image.size();
    let size = Size::new(extent(width, height), extent(height, width));
    ensure!(
        size.width.saturating_mul(size.height) <= MAX_TURNED_PIXELS,
        "turned by {} degrees, the image is past the limit of {MAX_TURNED_PIXELS} pixels",
        frame.degrees
    );
    let mut pixels = vec![0; size.area()];
    runtime.map(pixels.chunks_mut(ROWS_PER_TASK * size.width).enumerate(), |(task, rows)| {
        warp(Scaled { source: image, ratio: [1.0; 2] }, frame, size, task * ROWS_PER_TASK, rows);
        Ok(())
    })?;
    Image::new(pixels, size)
}
