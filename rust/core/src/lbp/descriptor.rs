//! From a batch of images to rows of grid histograms.

use super::circle::Operator;
use super::count_codes::CodeCounter;
use super::count_colours::{COLOUR_BINS, ColourCounter, SATURATED};
use super::grid::{Grid, WHOLE};
use crate::image::{ColourView, GreyView, NEUTRAL, Size};
use crate::simd::dispatch;
use crate::{Result, Runtime, ensure};

const MAX_FEATURES: usize = 1 << 20;
const MAX_PARTS: usize = 64;
const MAX_SIDE: usize = 2048;
/// A pixel adds more to the counts of colours, which must still fit in 32 bits.
const MAX_COLOUR_SIDE: usize = 256;
/// Images per task, so that a small batch starts no threads.
const IMAGES_PER_TASK: usize = 8;

#[derive(Debug, Clone, Copy)]
pub enum Channel {
    Grey,
    Blue,
    Red,
}

#[derive(Debug, Clone)]
pub enum Counted {
    Codes(Operator, Channel),
    Colours,
}

/// One way of looking at an image.
#[derive(Debug, Clone)]
pub struct Part {
    pub grid: Grid,
    pub counted: Counted,
    /// What its features are multiplied by.
    pub weight: f32,
}

impl Part {
    fn features(&self) -> usize {
        self.grid.kept_cells()
            * match &self.counted {
                Counted::Codes(operator, _) => operator.bins(),
                Counted::Colours => COLOUR_BINS,
            }
    }

    fn count_per_pixel(&self) -> u32 {
        WHOLE * WHOLE * if matches!(self.counted, Counted::Colours) { SATURATED } else { 1 }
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
    codes: CodeCounter,
    colours: ColourCounter,
    counts: Vec<u32>,
}

impl Descriptor {
    pub fn new(parts: Vec<Part>, roots: bool) -> Result<Self> {
        ensure!((1..=MAX_PARTS).contains(&parts.len()), "there must be 1 to {MAX_PARTS} views");
        for Part { grid: Grid { size, cells, .. }, counted, weight } in &parts {
            let most = if matches!(counted, Counted::Colours) { MAX_COLOUR_SIDE } else { MAX_SIDE };
            for (side, cells) in [(size.width, cells.width), (size.height, cells.height)] {
                ensure!((1..=most).contains(&side), "size must be 1 to {most}, not {side}");
                ensure!(
                    (1..=side).contains(&cells),
                    "grid must be 1 to the size, {side}, not {cells}"
                );
            }
            ensure!((1e-6..=1e6).contains(weight), "weight must be from 1e-6 to 1e6, not {weight}");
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

    /// Fills one row of `out` per image: part after part, and within a part cell after cell. An
    /// image's chroma may have any size, since a view's region is a share of each plane.
    pub fn describe(
        &self,
        runtime: Runtime<'_>,
        images: &[ColourView<'_>],
        out: &mut [f32],
    ) -> Result<()> {
        let features = self.features();
        ensure!(out.len() == images.len() * features, "out must have {features} columns per image");
        let no_colour = GreyView::new(&[NEUTRAL], Size::new(1, 1))?;
        let tasks = images.chunks(IMAGES_PER_TASK).zip(out.chunks_mut(IMAGES_PER_TASK * features));
        let scratch = || self.parts.iter().map(|_| Scratch::default()).collect::<Vec<_>>();
        runtime.map_with(tasks, scratch, |scratches, (images, rows)| {
            for (image, mut row) in images.iter().zip(rows.chunks_exact_mut(features)) {
                let [blue, red] = image.chroma.unwrap_or([no_colour; 2]);
                let planes = [image.luma, blue, red];
                for (part, Scratch { codes, colours, counts }) in self.parts.iter().zip(&mut *scratches) {
                    runtime.check()?;
                    let out = row.split_off_mut(..part.features()).expect("the row was checked");
                    counts.clear();
                    counts.resize(out.len(), 0);
                    dispatch!(runtime.simd, simd => {
                        match &part.counted {
                            Counted::Codes(operator, channel) => {
                                codes.count(simd, &part.grid, operator, planes[*channel as usize], counts);
                            }
                            Counted::Colours => colours.count(&part.grid, planes, counts),
                        }
                        self.write(part, counts, out);
                    });
                }
            }
            Ok(())
        })?;
        Ok(())
    }

    #[inline(always)]
    fn write(&self, part: &Part, counts: &[u32], out: &mut [f32]) {
        let share = 1.0 / counts.iter().sum::<u32>() as f32;
        let per_pixel = part.count_per_pixel() as f32;
        for (out, &count) in out.iter_mut().zip(counts) {
            let value =
                if self.roots { (count as f32 * share).sqrt() } else { count as f32 / per_pixel };
            *out = part.weight * value;
        }
    }
}
