//! A whole detection with a cascade: plan the pyramid, scan it, and merge the windows.

use super::Tuning;
use super::margin::Margin;
use super::merge::{merge_windows, suppress_overlaps};
use crate::arrays::Arrays;
use crate::cascade::scanner::{Cascade, LevelGrid, Model, Rule, ScanPlan, Verdict};
use crate::detection::{Description, Detect, Detection, Object, ScaleRange, Search, Turn};
use crate::image::{GreyView, Octaves, Size};
use crate::{Result, Runtime, ensure};

/// All that a saved cascade holds.
pub struct Detector {
    pub cascade: Cascade,
    pub tuning: Tuning,
    pub min_score: f64,
}

impl Detector {
    /// Without the array `min_score`, the threshold is about as strict as OpenCV's `minNeighbors=3`.
    pub fn from_arrays(arrays: &Arrays) -> Result<Self> {
        let cascade = Cascade::new(Model::from_arrays(arrays)?)?;
        let tuning = Tuning::from_arrays(arrays)?;
        let min_score = if arrays.contains("min_score") {
            arrays.scalar("min_score")?
        } else {
            Margin::new(cascade.model()).usual_threshold(tuning.base_vote)
        };
        ensure!(min_score.is_finite(), "the threshold must be finite, not {min_score}");
        Ok(Self { cascade, tuning, min_score })
    }

    /// How far each crop of the window's size gets.
    pub fn verdicts(&self, runtime: Runtime<'_>, crops: &[u8]) -> Result<Vec<Verdict>> {
        self.cascade.run_on_crops(runtime, crops, self.tuning.contrast_floor)
    }

    /// One number per crop: its margin, from 0 up, if the cascade accepts it. Otherwise it is negative,
    /// and one lower for each further stage that it did not reach.
    pub fn score_crops(&self, runtime: Runtime<'_>, crops: &[u8]) -> Result<Vec<f64>> {
        let stages = &self.cascade.model().stages;
        let margin = Margin::new(self.cascade.model());
        let score = |Verdict { passed, sum }| match (sum, stages.get(passed)) {
            (None, _) => -(stages.len() as f64),
            (Some(sum), None) => margin.of(sum),
            (Some(sum), Some(failed)) => {
                let shortfall = (failed.pass_threshold() - sum).max(1e-6);
                -((stages.len() - passed - 1) as f64) - shortfall / (1.0 + shortfall)
            }
        };
        Ok(self.verdicts(runtime, crops)?.into_iter().map(score).collect())
    }

    /// The windows accepted in the turned picture, before merging, each scored by its margin.
    fn accepted_windows(
        &self,
        runtime: Runtime<'_>,
        image: GreyView<'_>,
        turn: Turn,
        scales: &[f64],
    ) -> Result<Vec<Detection>> {
        let model = self.cascade.model();
        let turned = turn.apply(runtime, image.into())?;
        let upright = turned.as_ref().map_or(image, |turned| turned.luma.view());
        let octaves = Octaves::new(runtime.simd, upright);
        let plan = plan(model, &self.tuning, &octaves, upright.size(), scales);
        let margin = Margin::new(model);
        let windows = self.cascade.scan(runtime, &plan)?.into_iter().map(|hit| Detection {
            score: margin.of(hit.score),
            ..Detection::from_frame(hit.frame(&plan, model.window))
        });
        Ok(windows.collect())
    }
}

impl Detect for Detector {
    fn description(&self) -> Description {
        let min_score = self.min_score;
        Description { classes: 1, landmarks: 0, min_score, scores_are_probabilities: false }
    }

    fn is_colour_blind(&self) -> bool {
        true
    }

    fn facts(&self) -> Vec<(&'static str, String)> {
        let Model { window, stages, carried } = self.cascade.model();
        let trees = || stages.iter().flat_map(|stage| &stage.trees);
        let is_lbp = trees().flatten().any(|node| matches!(node.rule, Rule::Among(..)));
        vec![
            ("window", format!("{}x{}", window.width, window.height)),
            ("features", if is_lbp { "lbp" } else { "haar" }.into()),
            ("stages", stages.len().to_string()),
            ("weak classifiers", trees().count().to_string()),
            ("nodes", trees().flatten().count().to_string()),
            ("carried scores", if *carried { "yes" } else { "no" }.into()),
        ]
    }

    fn find(&self, runtime: Runtime<'_>, search: &Search<'_>) -> Result<Vec<Object>> {
        let (window, tuning) = (self.cascade.model().window, &self.tuning);
        let range = ScaleRange::within(window, search.sizes)?;
        let factor = search.scale_factor.unwrap_or(tuning.scale_factor);
        let mut detections = Vec::new();
        search.image.with_planes(runtime, |image| {
            let scan = |turn: Turn| {
                let scales = scales(window, tuning, turn.size(), range, factor)?;
                self.accepted_windows(runtime, image.luma, turn, &scales)
            };
            for windows in search.at_each_angle(tuning.overhang, scan) {
                detections.extend(merge_windows(runtime, tuning, windows?)?);
            }
            Ok(())
        })?;
        let distinct = suppress_overlaps(runtime, tuning, detections, self.min_score)?;
        Ok(distinct
            .into_iter()
            .map(|detection| Object { detection, ..Object::default() })
            .collect())
    }
}

/// The scales in the range at which enough of the window lies inside the image.
pub(crate) fn scales(
    window: Size,
    tuning: &Tuning,
    image: Size,
    range: ScaleRange,
    factor: f64,
) -> Result<Vec<f64>> {
    let whole =
        (image.width as f64 / window.width as f64).min(image.height as f64 / window.height as f64);
    range.ladder(factor, whole / (1.0 - 2.0 * tuning.overhang))
}

pub(crate) fn plan<'a>(
    model: &Model,
    tuning: &Tuning,
    octaves: &'a Octaves<'_>,
    image: Size,
    scales: &[f64],
) -> ScanPlan<'a> {
    let origins = |image_side: usize, window_side: usize, scale: f64| {
        let overhang = (window_side as f64 * tuning.overhang) as i64;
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
        contrast_floor: tuning.contrast_floor,
        refine_after: Some(
            (model.stages.len() as f64 * tuning.refine_share).ceil().min(tuning.refine_stages)
                as usize,
        ),
    }
}
