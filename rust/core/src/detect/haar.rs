//! Detecting with a Haar or LBP cascade. Unlike OpenCV's, its pyramid does not alias, reaches past the image's
//! edge and may enlarge; it skips nothing, and looks closer wherever a window does well.

use super::margin::Margin;
use super::{
    Detection, Found, ScaleRange, SizeLimit, Turn, apply_cut_off, distinct_angles, merge_windows,
    suppress_overlaps,
};
use crate::arrays::Arrays;
use crate::haar::{Cascade, LevelGrid, Model, ScanPlan, Verdict};
use crate::image::{GreyView, Octaves, Size};
use crate::{Result, Runtime, ensure};

/// Low enough for dim objects, and above the noise of a flat area.
pub const CONTRAST_FLOOR: f64 = 2.0;
/// The share of a window that may lie outside the image.
const OVERHANG: f64 = 0.2;
/// To stand inside a much larger detection, or round a much smaller one, takes this score and this
/// multiple of the model's cut-off. On validation photos, one false box in 3,600 detections did.
const CONFIDENT_SCORE: f64 = 15.0;
const CONFIDENT_CUT_OFFS: f64 = 3.0;

#[derive(Debug, Clone)]
pub struct Settings {
    /// The ratio between one size that is tried and the next.
    pub scale_factor: f64,
    pub min_size: Option<SizeLimit>,
    pub max_size: Option<SizeLimit>,
    /// The cut-off, if not the detector's own.
    pub min_score: Option<f64>,
    /// Degrees, counter-clockwise.
    pub angles: Vec<f64>,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            scale_factor: 1.1,
            min_size: None,
            max_size: None,
            min_score: None,
            angles: vec![0.0],
        }
    }
}

/// A cascade with its cut-off: all that a saved model holds.
pub struct Detector {
    pub cascade: Cascade,
    pub min_score: f64,
}

impl Detector {
    /// Without the array `min_score`, the cut-off is about as strict as OpenCV's `minNeighbors=3`.
    pub fn from_arrays(arrays: &Arrays) -> Result<Self> {
        let cascade = Cascade::new(Model::from_arrays(arrays)?)?;
        let min_score = if arrays.contains("min_score") {
            arrays.scalar("min_score")?
        } else {
            Margin::new(cascade.model()).usual_cut_off()
        };
        ensure!(min_score.is_finite(), "the cut-off must be finite, not {min_score}");
        Ok(Self { cascade, min_score })
    }

    /// The objects in a grey picture, best first.
    pub fn detect(
        &self,
        runtime: Runtime<'_>,
        image: GreyView<'_>,
        settings: &Settings,
    ) -> Result<Vec<Found>> {
        let range =
            ScaleRange::within(self.cascade.model().window, settings.min_size, settings.max_size)?;
        let mut detections = Vec::new();
        for angle in distinct_angles(&settings.angles)? {
            let turn = Turn::new(image.size(), angle)?;
            let scales =
                scales(self.cascade.model().window, turn.size(), range, settings.scale_factor)?;
            let windows = accepted_windows(&self.cascade, runtime, image, turn, &scales)?;
            detections.extend(merge_windows(runtime, windows)?);
        }
        let min_score = settings.min_score.unwrap_or(self.min_score);
        let confident = CONFIDENT_SCORE.max(CONFIDENT_CUT_OFFS * self.min_score);
        let distinct = suppress_overlaps(runtime, detections, confident)?;
        apply_cut_off(distinct, min_score, image.size())
    }
}

/// The windows accepted at one angle, before merging, each scored by its margin.
fn accepted_windows(
    cascade: &Cascade,
    runtime: Runtime<'_>,
    image: GreyView<'_>,
    turn: Turn,
    scales: &[f64],
) -> Result<Vec<Detection>> {
    let model = cascade.model();
    let turned = turn.apply(runtime, image.into())?;
    let upright = turned.as_ref().map_or(image, |turned| turned.luma.view());
    let octaves = Octaves::new(runtime.simd, upright);
    let plan = plan(model, &octaves, upright.size(), scales);
    let margin = Margin::new(model);
    let windows = cascade.scan(runtime, &plan)?.into_iter().filter_map(|hit| {
        let window = Detection::from_frame(hit.frame(&plan, model.window));
        turn.box_in_picture(Detection { score: margin.of(hit.score), ..window }, OVERHANG)
    });
    Ok(windows.collect())
}

/// One number per crop: its margin, from 0 up, if the cascade accepts it. Otherwise it is negative,
/// and one lower for each further stage that it did not reach.
pub fn score_crops(cascade: &Cascade, runtime: Runtime<'_>, crops: &[u8]) -> Result<Vec<f64>> {
    let stages = &cascade.model().stages;
    let margin = Margin::new(cascade.model());
    let score = |Verdict { passed, sum }| match (sum, stages.get(passed)) {
        (None, _) => -(stages.len() as f64),
        (Some(sum), None) => margin.of(sum),
        (Some(sum), Some(failed)) => {
            let shortfall = (failed.pass_mark() - sum).max(1e-6);
            -((stages.len() - passed - 1) as f64) - shortfall / (1.0 + shortfall)
        }
    };
    Ok(cascade.run_on_crops(runtime, crops, CONTRAST_FLOOR)?.into_iter().map(score).collect())
}

/// The scales in the range at which enough of the window lies inside the image.
pub(crate) fn scales(
    window: Size,
    image: Size,
    range: ScaleRange,
    factor: f64,
) -> Result<Vec<f64>> {
    let whole =
        (image.width as f64 / window.width as f64).min(image.height as f64 / window.height as f64);
    range.ladder(factor, whole / (1.0 - 2.0 * OVERHANG))
}

pub(crate) fn plan<'a>(
    model: &Model,
    octaves: &'a Octaves<'_>,
    image: Size,
    scales: &[f64],
) -> ScanPlan<'a> {
    let origins = |image_side: usize, window_side: usize, scale: f64| {
        let overhang = (window_side as f64 * OVERHANG) as i64;
        -overhang..(image_side as f64 / scale) as i64 + overhang + 1 - window_side as i64
    };
    let grids = scales.iter().map(|&scale| LevelGrid {
        image: octaves.scaled([scale; 2]),
        scale,
        columns: origins(image.width, model.window.width, scale),
        rows: origins(image.height, model.window.height, scale),
        coarse: true,
    });
    ScanPlan {
        grids: grids.collect(),
        contrast_floor: CONTRAST_FLOOR,
        // By then about one window in a thousand is left, so the closer look costs little.
        refine_after: Some((model.stages.len() * 2).div_ceil(5).min(9)),
    }
}
