//! From a batch of images to rows of grid histograms, with no image of codes in between.

use fearless_simd::Simd;

use super::circle::{Band, Operator};
use super::region::{Region, RegionFilter};
use crate::image::{Size, View};
use crate::simd::dispatch;
use crate::{Result, Runtime, ensure};

const MAX_FEATURES: usize = 1 << 20;
const MAX_PARTS: usize = 64;
const MAX_SIDE: usize = 2048;
/// Images per task, so that a small batch starts no threads.
const IMAGES_PER_TASK: usize = 8;

/// A pixel's weight along one axis.
const WHOLE: u32 = 16;

/// Two cells along one axis, each with its share of a pixel.
type Shares = [(usize, u32); 2];

/// One way of looking at an image: a region, resized, coded and counted on a grid.
#[derive(Debug, Clone)]
pub struct Part {
    pub region: Region,
    pub size: Size,
    pub operator: Operator,
    pub grid: Size,
    /// Share each pixel among the four nearest cells, so that a small shift changes little.
    pub smooth: bool,
    /// Count the mirror image too. The right half of the grid then repeats the left, and is left out.
    pub mirror: bool,
}

impl Part {
    fn cells_across(&self) -> usize {
        if self.mirror { self.grid.width.div_ceil(2) } else { self.grid.width }
    }

    fn features(&self) -> usize {
        self.cells_across() * self.grid.height * self.operator.bins()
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
    filter: RegionFilter,
    band: Band,
    counts: Vec<u32>,
    /// The counts of two rows of cells, in the low and high halves, so that one addition serves both.
    tally: Vec<u64>,
    columns: Vec<Shares>,
}

impl Descriptor {
    pub fn new(parts: Vec<Part>, roots: bool) -> Result<Self> {
        ensure!((1..=MAX_PARTS).contains(&parts.len()), "there must be 1 to {MAX_PARTS} views");
        for Part { size, grid, .. } in &parts {
            for (side, cells) in [(size.width, grid.width), (size.height, grid.height)] {
                ensure!((1..=MAX_SIDE).contains(&side), "size must be 1 to {MAX_SIDE}, not {side}");
                ensure!(
                    (1..=side).contains(&cells),
                    "grid must be 1 to the size, {side}, not {cells}"
                );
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
    pub fn describe(
        &self,
        runtime: Runtime<'_>,
        images: &[View<'_>],
        out: &mut [f32],
    ) -> Result<()> {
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
                        self.write(&scratch.counts, out);
                    });
                }
            }
            Ok(())
        })?;
        Ok(())
    }

    #[inline(always)]
    fn write(&self, counts: &[u32], out: &mut [f32]) {
        let share = 1.0 / counts.iter().sum::<u32>() as f32;
        for (out, &count) in out.iter_mut().zip(counts) {
            *out = if self.roots {
                (count as f32 * share).sqrt()
            } else {
                count as f32 / (WHOLE * WHOLE) as f32
            };
        }
    }
}

#[inline(always)]
fn count<S: Simd>(simd: S, part: &Part, image: View<'_>, scratch: &mut Scratch) {
    let Scratch { filter, band, counts, tally, columns } = scratch;
    let Part { size, grid, operator, .. } = part;
    let (bins, across) = (operator.bins(), part.cells_across());
    if columns.is_empty() {
        let all = (0..size.width).map(|x| shares(x, grid.width, size.width, part.smooth));
        let kept = |(cell, share)| if cell < across { (cell * bins, share) } else { (0, 0) };
        columns.extend(all.filter(|shares| shares[0].0 < across).map(|shares| shares.map(kept)));
    }
    tally.resize(across * bins, 0);
    counts.clear();
    counts.resize(part.features(), 0);
    let pixels = filter.apply(image, part.region, *size);
    for pass in 0..=usize::from(part.mirror) {
        if pass == 1 {
            for row in pixels.chunks_exact_mut(size.width) {
                row.reverse();
            }
        }
        band.load(operator, pixels, *size, 0..size.height, columns.len());
        for y in 0..size.height {
            let row_shares = |y| shares(y, grid.height, size.height, part.smooth);
            let [(upper, above), (lower, below)] = row_shares(y);
            let both = u64::from(above) | u64::from(below) << 32;
            let tally = tally.as_mut_slice();
            let codes = band.codes(simd, operator, y).iter().zip(columns.iter());
            if part.smooth {
                for (&code, &[(left, own), (right, next)]) in codes {
                    tally[left + code as usize] += both * u64::from(own);
                    tally[right + code as usize] += both * u64::from(next);
                }
            } else {
                for (&code, shares) in codes {
                    tally[shares[0].0 + code as usize] += both * u64::from(WHOLE);
                }
            }
            if y + 1 == size.height || row_shares(y + 1)[0].0 != upper {
                for (row, shift) in [(upper, 0), (lower, 32)] {
                    for (count, sum) in counts[row * tally.len()..].iter_mut().zip(tally.iter()) {
                        *count += (sum >> shift) as u32;
                    }
                }
                tally.fill(0);
            }
        }
    }
}

/// The cell that holds a pixel's centre or, if `smooth`, the two whose centres lie around it.
#[inline(always)]
fn shares(pixel: usize, cells: usize, pixels: usize, smooth: bool) -> Shares {
    if !smooth {
        return [((2 * pixel + 1) * cells / (2 * pixels), WHOLE), (0, 0)];
    }
    let whole = WHOLE as usize;
    let position = ((2 * pixel + 1) * cells * whole + pixels) / (2 * pixels);
    let past_first = position.saturating_sub(whole / 2).min((cells - 1) * whole);
    let (cell, next_share) = (past_first / whole, (past_first % whole) as u32);
    [(cell, WHOLE - next_share), ((cell + 1).min(cells - 1), next_share)]
}
