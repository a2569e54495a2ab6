//! From a batch of images to rows of grid histograms, with no image of codes in between.

use fearless_simd::Simd;

use super::circle::{Band, Operator};
use crate::image::crop::{Cropper, Region};
use crate::image::{Size, View};
use crate::simd::dispatch;
use crate::{Result, Runtime, ensure};

const MAX_FEATURES: usize = 1 << 20;
const MAX_PARTS: usize = 64;
const MAX_SIDE: usize = 2048;
/// Images per task, so that a small batch starts no threads.
const IMAGES_PER_TASK: usize = 8;

/// One way of looking at an image: a region, resized, coded and counted on a grid.
#[derive(Debug, Clone)]
pub struct Part {
    pub region: Region,
    pub size: Size,
    pub operator: Operator,
    pub grid: Size,
}

impl Part {
    fn features(&self) -> usize {
        self.grid.area() * self.operator.bins()
    }
}

#[derive(Debug, Clone)]
pub struct Descriptor {
    parts: Vec<Part>,
    /// Whether to give square roots of shares, so that each part has length 1, or plain counts.
    roots: bool,
}

#[derive(Default)]
struct Scratch {
    cropper: Cropper,
    band: Band,
    counts: Vec<u32>,
    offsets: Vec<u32>,
}

impl Descriptor {
    pub fn new(parts: Vec<Part>, roots: bool) -> Result<Self> {
        ensure!((1..=MAX_PARTS).contains(&parts.len()), "there must be 1 to {MAX_PARTS} views");
        for Part { size, grid, .. } in &parts {
            for (side, cells) in [(size.width, grid.width), (size.height, grid.height)] {
                ensure!((1..=MAX_SIDE).contains(&side), "size must be 1 to {MAX_SIDE}, not {side}");
                ensure!((1..=side).contains(&cells), "grid must be 1 to the size, {side}, not {cells}");
            }
        }
        let descriptor = Self { parts, roots };
        let features = descriptor.features();
        ensure!(
            features <= MAX_FEATURES,
            "{features} histogram bins are past the limit of {MAX_FEATURES}; \
             use a uniform method, fewer points or a coarser grid"
        );
        Ok(descriptor)
    }

    pub fn features(&self) -> usize {
        self.parts.iter().map(Part::features).sum()
    }

    /// Fills one row of `out` per image: part after part, and within a part cell after cell.
    pub fn describe(&self, runtime: Runtime<'_>, images: &[View<'_>], out: &mut [f32]) -> Result<()> {
        let features = self.features();
        ensure!(out.len() == images.len() * features, "out must have {features} columns per image");
        let tasks = images.chunks(IMAGES_PER_TASK).zip(out.chunks_mut(IMAGES_PER_TASK * features));
        let scratch = || self.parts.iter().map(|_| Scratch::default()).collect::<Vec<_>>();
        runtime.map_with(tasks, scratch, |scratches, (images, rows)| {
            for (&image, mut row) in images.iter().zip(rows.chunks_exact_mut(features)) {
                for (part, scratch) in self.parts.iter().zip(scratches.iter_mut()) {
                    runtime.check()?;
                    let out = row.split_off_mut(..part.features()).expect("the row was checked");
                    dispatch!(runtime.simd, simd => {
                        count(simd, part, image, scratch);
                        self.write(&scratch.counts, part.size.area(), out);
                    });
                }
            }
            Ok(())
        })?;
        Ok(())
    }

    #[inline(always)]
    fn write(&self, counts: &[u32], pixels: usize, out: &mut [f32]) {
        let share = 1.0 / pixels as f32;
        for (out, &count) in out.iter_mut().zip(counts) {
            *out = if self.roots { (count as f32 * share).sqrt() } else { count as f32 };
        }
    }
}

#[inline(always)]
fn count<S: Simd>(simd: S, part: &Part, image: View<'_>, scratch: &mut Scratch) {
    let Scratch { cropper, band, counts, offsets } = scratch;
    let Part { size, grid, operator, .. } = part;
    let bins = operator.bins();
    if offsets.is_empty() {
        offsets.extend((0..size.width).map(|x| (cell(x, grid.width, size.width) * bins) as u32));
    }
    counts.clear();
    counts.resize(part.features(), 0);
    band.load(operator, cropper.crop(image, part.region, *size), *size, 0..size.height);
    for y in 0..size.height {
        let cells = &mut counts[cell(y, grid.height, size.height) * grid.width * bins..];
        for (&code, &offset) in band.codes(simd, operator, y).iter().zip(offsets.iter()) {
            cells[(offset + code) as usize] += 1;
        }
    }
}

/// The cell that holds a pixel's centre.
#[inline(always)]
fn cell(pixel: usize, cells: usize, pixels: usize) -> usize {
    (2 * pixel + 1) * cells / (2 * pixels)
}
