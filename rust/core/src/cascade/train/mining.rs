//! Hard negatives: the windows of a background that the cascade so far accepts, found by the scanner.

use rand::Rng;
use rand::seq::index::sample;

use super::is_background;
use crate::cascade;
use crate::cascade::scanner::Cascade;
use crate::detection::{Detection, ScaleRange};
use crate::image::resize::{ROW_CHUNK, Resizer};
use crate::image::{GreyView, Image, Octaves, Size};
use crate::random::generator;
use crate::simd::dispatch;
use crate::{Result, Runtime, ensure};

/// One look at one background.
#[derive(Debug, Clone, Copy)]
pub struct Visit {
    /// Bit 0 mirrors, bit 1 turns upside down and bit 2 swaps the axes.
    pub orientation: u8,
    /// The first scale of the pyramid. Another one gives other windows.
    pub min_scale: f64,
    /// The share of each level to scan.
    pub share: f64,
    /// How many windows to return at most.
    pub limit: usize,
    pub seed: u64,
}

pub struct Mined {
    pub windows: Vec<u8>,
    /// How many windows were accepted, and how many pixels the scanned part of the pyramid has.
    pub accepted: usize,
    pub positions: u64,
}

/// No window is taken from the `keep_out` regions, which are given in the unturned background.
pub fn mine(
    cascade: &Cascade,
    runtime: Runtime<'_>,
    background: GreyView<'_>,
    keep_out: &[Detection],
    visit: Visit,
) -> Result<Mined> {
    ensure!(visit.share > 0.0, "the share to scan must be positive");
    ensure!(visit.min_scale >= 0.25, "the first scale must be at least a quarter");
    let (model, mut rng) = (cascade.model(), generator(visit.seed));
    let image = orient(background, visit.orientation)?;
    let size = image.view().size();
    let range = ScaleRange { smallest: visit.min_scale, largest: f64::INFINITY };
    let tuning = cascade::Tuning::default();
    let scales = cascade::scales(model.window, &tuning, size, range, tuning.scale_factor)?;
    let octaves = Octaves::new(runtime.simd, image.view());
    let mut plan = cascade::plan(model, &tuning, &octaves, size, &scales);
    // A hit's neighbours are nearly the same window, and would crowd out different ones.
    plan.refine_after = None;

    // A piece smaller than the window would spend its time on integrals, so fewer levels are taken.
    plan.grids.retain_mut(|grid| {
        let mut share = visit.share;
        for (range, least) in
            [(&mut grid.rows, model.window.height), (&mut grid.columns, model.window.width)]
        {
            let length = (range.end - range.start).max(0);
            let taken = ((length as f64 * share).ceil() as i64).max(least as i64).min(length);
            range.start += rng.random_range(0..=length - taken);
            range.end = range.start + taken;
            share *= length as f64 / taken.max(1) as f64;
        }
        rng.random::<f64>() < share
    });
    let mut hits = cascade.scan(runtime, &plan)?;
    let keep_out: Vec<Detection> =
        keep_out.iter().map(|&region| orient_box(region, size, visit.orientation)).collect();
    hits.retain(|hit| {
        is_background(&Detection::from_frame(hit.frame(&plan, model.window)), &keep_out)
    });

    let Size { width, .. } = model.window;
    let stride = width.next_multiple_of(ROW_CHUNK);
    let (mut resizer, mut rows, mut windows) =
        (Resizer::default(), vec![0; stride * model.window.height], Vec::new());
    for index in sample(&mut rng, hits.len(), visit.limit.min(hits.len())) {
        let hit = hits[index];
        let level = plan.grids[hit.grid].image;
        dispatch!(runtime.simd, simd => resizer.fill(simd, level, [hit.x as f64, hit.y as f64], model.window, &mut rows, stride));
        rows.chunks_exact(stride).for_each(|row| windows.extend_from_slice(&row[..width]));
    }
    Ok(Mined {
        windows,
        accepted: hits.len(),
        positions: plan.grids.iter().map(|grid| grid.positions()).sum(),
    })
}

/// Where a box lies after [`orient`], which gives an image of the size `oriented`.
fn orient_box(mut region: Detection, oriented: Size, orientation: u8) -> Detection {
    if orientation & 4 != 0 {
        region.centre.reverse();
        region.size.reverse();
    }
    if orientation & 1 != 0 {
        region.centre[0] = oriented.width as f64 - region.centre[0];
    }
    if orientation & 2 != 0 {
        region.centre[1] = oriented.height as f64 - region.centre[1];
    }
    region
}

fn orient(image: GreyView<'_>, orientation: u8) -> Result<Image> {
    let Size { width, height } = image.size();
    let mut pixels = Vec::with_capacity(width * height);
    let size = if orientation & 4 == 0 {
        pixels.extend_from_slice(image.pixels());
        image.size()
    } else {
        (0..width).for_each(|x| pixels.extend(image.pixels()[x..].iter().step_by(width)));
        Size::new(height, width)
    };
    if orientation & 2 != 0 {
        pixels.reverse();
    }
    // Reversing all the pixels mirrors the rows too.
    if (orientation & 1 != 0) != (orientation & 2 != 0) {
        pixels.chunks_exact_mut(size.width).for_each(<[u8]>::reverse);
    }
    Image::new(pixels, size)
}
