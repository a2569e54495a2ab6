//! Feature values binned to bytes, and each class's weight in each bin.
//!
//! Values are worked out afresh from transposed patches, which costs less than counting them, so
//! no matrix of features by samples is ever stored.

use fearless_simd::prelude::*;

use super::pool::Feature;
use crate::cascade::scanner::kernel::{Probe, Shape, number};
use crate::cascade::scanner::layout::PATCH_LANES;
use crate::cascade::scanner::patches::{Patch, Sheet};
use crate::image::Size;
use crate::simd::dispatch;
use crate::{Result, Runtime};

const HAAR_BINS: usize = 64;
const FEATURES_PER_TASK: usize = 256;
const SAMPLES_PER_TASK: usize = 2048;
/// Samples are binned this many at a time, so that each histogram stays in cache while it is used.
const RUN: usize = 128;
/// The samples of each class whose values set the range of the bins.
const RANGE_SAMPLES: usize = 2 * PATCH_LANES;

/// Weighted samples of one class.
#[derive(Clone)]
pub struct ClassSamples<'a> {
    pub pixels: &'a [u8],
    /// The index of each sample's first pixel, and its weight.
    pub members: Vec<(usize, u32)>,
}

/// Equal steps of a Haar value; the outer bins take everything beyond.
#[derive(Debug, Clone, Copy)]
pub struct Bins {
    low: f32,
    per_unit: f32,
}

impl Bins {
    pub fn lower_edge(self, bin: usize) -> f32 {
        self.low + bin as f32 / self.per_unit
    }
}

/// One feature's weights, for positives and then for negatives.
pub struct Histogram<'a> {
    pub bins: Bins,
    pub weights: [&'a [u32]; 2],
}

/// Calls `on_histogram` with each feature's histogram.
pub fn map_histograms<R: Send>(
    runtime: Runtime<'_>,
    window: Size,
    features: &[Feature],
    classes: &[ClassSamples<'_>; 2],
    on_histogram: impl Fn(Feature, Histogram<'_>) -> R + Sync,
) -> Result<Vec<R>> {
    // Many features are shared out among threads; for a few, the samples are.
    let inner = if features.len() > FEATURES_PER_TASK { runtime.serial() } else { runtime };
    let results = runtime.map(features.chunks(FEATURES_PER_TASK), |features| {
        let mut patch = Patch::new(window, false);
        let probes: Vec<Probe> = features.iter().map(|feature| feature.probe(patch.layout)).collect();
        let bin_count = if probes[0].shape == Shape::Lbp { 256 } else { HAAR_BINS };
        let bins = dispatch!(runtime.simd, simd => choose_bins(simd, &mut patch, &probes, classes));
        let parts: Vec<(usize, &[(usize, u32)])> = (0..2)
            .flat_map(|class| classes[class].members.chunks(SAMPLES_PER_TASK).map(move |part| (class, part)))
            .collect();
        let scratch = || Patch::new(window, false);
        let counted = inner.map_with(parts, scratch, |patch, (class, members)| {
            let sheet = Sheet::Crops(classes[class].pixels);
            let mut weights = vec![0; probes.len() * bin_count];
            dispatch!(runtime.simd, simd => count(simd, patch, sheet, members, &probes, &bins, &mut weights));
            Ok((class, weights))
        })?;
        let mut totals = [0, 1].map(|_| vec![0; probes.len() * bin_count]);
        for (class, weights) in counted {
            totals[class].iter_mut().zip(weights).for_each(|(total, weight)| *total += weight);
        }
        let histogram = |index: usize| Histogram {
            bins: bins[index],
            weights: [0, 1].map(|class| &totals[class][index * bin_count..][..bin_count]),
        };
        Ok(features.iter().enumerate().map(|(index, &feature)| on_histogram(feature, histogram(index))).collect::<Vec<R>>())
    })?;
    Ok(results.into_iter().flatten().collect())
}

#[inline(always)]
fn choose_bins<S: Simd>(
    simd: S,
    patch: &mut Patch,
    probes: &[Probe],
    classes: &[ClassSamples<'_>; 2],
) -> Vec<Bins> {
    let mut ranges =
        vec![(S::f32s::splat(simd, f32::MAX), S::f32s::splat(simd, f32::MIN)); probes.len()];
    for class in
        classes.iter().filter(|class| !class.members.is_empty() && probes[0].shape != Shape::Lbp)
    {
        for first in (0..RANGE_SAMPLES).step_by(PATCH_LANES) {
            let spread =
                |lane: usize| class.members[(first + lane) * class.members.len() / RANGE_SAMPLES].0;
            let sheet = Sheet::Crops(class.pixels);
            patch.load::<S, true>(simd, sheet, &std::array::from_fn(spread));
            for lane in (0..PATCH_LANES).step_by(S::f32s::LEN) {
                let windows = patch.windows(simd, lane);
                for (probe, (low, high)) in probes.iter().zip(&mut ranges) {
                    assert!(windows.covers(probe.reach()));
                    // SAFETY: just asserted.
                    let values = unsafe { windows.haar(probe.shape, probe) };
                    (*low, *high) = (low.min_precise(values), high.max_precise(values));
                }
            }
        }
    }
    let mut bins = Vec::with_capacity(probes.len());
    for (low, high) in ranges {
        let low = low.reduce_min().min(1e6);
        bins.push(Bins { low, per_unit: HAAR_BINS as f32 / (high.reduce_max() - low).max(1e-9) });
    }
    bins
}

#[inline(always)]
fn count<S: Simd>(
    simd: S,
    patch: &mut Patch,
    sheet: Sheet<'_>,
    members: &[(usize, u32)],
    probes: &[Probe],
    bins: &[Bins],
    histograms: &mut [u32],
) {
    let reach = probes.iter().map(Probe::reach).max().unwrap_or(0);
    let bin_count = histograms.len() / probes.len();
    let mut binned = vec![[0u8; RUN]; probes.len()];
    for run in members.chunks(RUN) {
        for (first, group) in (0..).step_by(PATCH_LANES).zip(run.chunks(PATCH_LANES)) {
            patch.load::<S, true>(
                simd,
                sheet,
                &std::array::from_fn(|lane| group[lane.min(group.len() - 1)].0),
            );
            for lane in (0..PATCH_LANES).step_by(S::i32s::LEN) {
                let windows = patch.windows(simd, lane);
                assert!(windows.covers(reach));
                for ((probe, bins), binned) in probes.iter().zip(bins).zip(&mut binned) {
                    let values: S::i32s = if probe.shape == Shape::Lbp {
                        // SAFETY: `reach`, asserted above, bounds every probe's.
                        number(simd, &unsafe { windows.lbp_bits(probe) })
                    } else {
                        let shape =
                            if probe.shape == Shape::Pair { Shape::Pair } else { Shape::Triple };
                        // SAFETY: as above.
                        let steps =
                            (unsafe { windows.haar(shape, probe) } - bins.low) * bins.per_unit;
                        steps.max(0.0).min((HAAR_BINS - 1) as f32).to_int()
                    };
                    let bytes = &mut binned[first + lane..][..S::i32s::LEN];
                    bytes
                        .iter_mut()
                        .zip(values.as_slice())
                        .for_each(|(byte, &value)| *byte = value as u8);
                }
            }
        }
        let mut weights = [0; RUN];
        weights.iter_mut().zip(run).for_each(|(weight, member)| *weight = member.1);
        // The mask spares a bounds check: the bin count is a power of two.
        for (histogram, binned) in histograms.chunks_exact_mut(bin_count).zip(&binned) {
            for (&bin, weight) in binned.iter().zip(weights) {
                histogram[usize::from(bin) & (bin_count - 1)] += weight;
            }
        }
    }
}
