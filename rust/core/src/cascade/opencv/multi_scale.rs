//! OpenCV's pyramid, and its rounding of windows to boxes.

use super::SkipRule;
use super::group::{Group, group_rectangles, round};
use crate::cascade::scanner::{Cascade, LevelGrid, Rect, ScanPlan};
use crate::detection::scale_ladder;
use crate::image::{GreyView, Scaled, Size};
use crate::simd::{SimdLevel, dispatch};
use crate::{Result, Runtime};

#[derive(Debug, Clone, Copy)]
pub struct Settings {
    pub scale_factor: f64,
    pub min_neighbors: i32,
    pub min_size: [i32; 2],
    /// No limit if either side is 0.
    pub max_size: [i32; 2],
}

pub fn detect(
    cascade: &Cascade,
    runtime: Runtime<'_>,
    image: GreyView<'_>,
    settings: Settings,
) -> Result<Vec<Group>> {
    let window = cascade.model().window;
    let plan = plan(window, image, settings)?;
    let hits = cascade.scan_with_rule::<SkipRule>(runtime, &plan)?.into_iter().map(|hit| {
        let scale = plan.grids[hit.grid].scale as f32;
        let [width, height] = box_size(window, scale);
        let [x, y] = [hit.x, hit.y].map(|at| round(at as f32 * scale));
        Group { rect: Rect { x, y, width, height }, count: 1, score: hit.score }
    });
    let mut groups = group_rectangles(runtime, hits.collect(), settings.min_neighbors, 0.2)?;
    groups.retain_mut(|Group { rect, .. }| {
        rect.width = rect.width.min(image.size().width as i32 - rect.x);
        rect.height = rect.height.min(image.size().height as i32 - rect.y);
        rect.width > 0 && rect.height > 0
    });
    Ok(groups)
}

/// OpenCV's grey from interleaved blue, green, red and perhaps alpha.
pub fn grey_from_bgr<const CHANNELS: usize>(level: SimdLevel, pixels: &[u8]) -> Vec<u8> {
    let pixels = pixels.as_chunks::<CHANNELS>().0;
    let mut grey = vec![0; pixels.len()];
    dispatch!(level, _simd => for (grey, pixel) in grey.iter_mut().zip(pixels) {
        let [blue, green, red] = [pixel[0], pixel[1], pixel[2]].map(u32::from);
        *grey = ((3735 * blue + 19235 * green + 9798 * red + 16384) >> 15) as u8;
    });
    grey
}

fn box_size(window: Size, scale: f32) -> [i32; 2] {
    [window.width, window.height].map(|side| round(side as f32 * scale))
}

fn plan(window: Size, image: GreyView<'_>, settings: Settings) -> Result<ScanPlan<'_>> {
    let Size { width, height } = image.size();
    let mut stripes = None;
    let grids = scales(window, image.size(), settings)?.into_iter().map(|scale| {
        let [level_width, level_height] =
            [width, height].map(|side| i64::from(round(side as f32 / scale)));
        let columns = (level_width + 1 - window.width as i64).max(0);
        let rows = (level_height + 1 - window.height as i64).max(0);
        let step = if scale >= 2.0 { 1 } else { 2 };
        // OpenCV cuts every level into as many stripes as the first is wide, and they can fall one
        // row short.
        let stripes = *stripes.get_or_insert(((columns + 31) / 32).max(1));
        let stripe_height = step * ((rows / step + stripes - 1) / stripes).max(1);
        let ratio = [
            1.0 / (level_width as f64 / width as f64),
            1.0 / (level_height as f64 / height as f64),
        ];
        LevelGrid {
            image: Scaled { source: image, ratio },
            scale: f64::from(scale),
            columns: 0..columns,
            rows: 0..rows.min(stripes * stripe_height),
            coarse: step == 2,
        }
    });
    Ok(ScanPlan { grids: grids.collect(), contrast_floor: 10.0, refine_after: None })
}

/// Size limits filter a fixed ladder. If they leave nothing, the rung nearest the minimum is used.
fn scales(window: Size, image: Size, settings: Settings) -> Result<Vec<f32>> {
    let fits = |scale: f64| {
        (window.width as f64 * scale).round_ties_even() <= image.width as f64
            && (window.height as f64 * scale).round_ties_even() <= image.height as f64
    };
    let ladder: Vec<f32> =
        scale_ladder(1.0, settings.scale_factor, fits)?.iter().map(|&scale| scale as f32).collect();
    let Settings { min_size: min, max_size, .. } = settings;
    let max =
        if max_size.contains(&0) { [image.width as i32, image.height as i32] } else { max_size };
    let with_sizes = || ladder.iter().map(|&scale| (scale, box_size(window, scale)));
    let kept: Vec<f32> = with_sizes()
        .take_while(|(_, size)| size[0] <= max[0] && size[1] <= max[1])
        .filter(|(_, size)| size[0] >= min[0] && size[1] >= min[1])
        .map(|(scale, _)| scale)
        .collect();
    if !kept.is_empty() {
        return Ok(kept);
    }
    let distance =
        |size: [i32; 2], axis: usize| (i128::from(min[axis]) - i128::from(size[axis])).pow(2);
    let nearest = with_sizes().min_by_key(|&(_, size)| distance(size, 0) + distance(size, 1));
    Ok(nearest.map(|(scale, _)| scale).into_iter().collect())
}
