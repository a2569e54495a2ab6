//! A program with no Python in it loads a cascade from arrays and detects with it.

use haarwolf_core::arrays::Arrays;
use haarwolf_core::detection::{Settings, SizeLimit, SizeLimits};
use haarwolf_core::image::{GreyView, Pixels, Size};
use haarwolf_core::model::{default_tuning, detector_from_arrays};
use haarwolf_core::simd::SimdLevel;
use haarwolf_core::{Result, Runtime};

/// One stump, which accepts a 12x12 window whose middle 6x6 is much brighter than the rest.
fn bright_spot_arrays() -> Result<Arrays> {
    let mut arrays = default_tuning("cascade")?;
    arrays.insert_scalar("family", String::from("cascade"));
    arrays.insert_list("window", [12i64, 12]);
    arrays.insert_scalar("features", String::from("haar"));
    arrays.insert_scalar("carried", false);
    arrays.insert("min_score", &[], vec![1.0f64])?;
    arrays.insert_list("stage_sizes", [1]);
    arrays.insert_list("stage_thresholds", [0f32]);
    arrays.insert_list("tree_sizes", [1]);
    arrays.insert_rows("children", [[0, 0]]);
    arrays.insert_rows("leaves", [[-1f32, 1.0]]);
    arrays.insert("rects", &[1, 3, 4], vec![0, 0, 12, 12, 3, 3, 6, 6, 0, 0, 0, 0])?;
    arrays.insert_rows("weights", [[-1f32, 4.0, 0.0]]);
    arrays.insert_list("tilted", [0u8]);
    arrays.insert_list("thresholds", [1.8f32]);
    arrays.insert_rows("code_sets", [[0; 8]]);
    Ok(arrays)
}

#[test]
fn the_core_alone_finds_clips_and_cuts_off() -> Result<()> {
    let (detector, size) = (detector_from_arrays(&bright_spot_arrays()?)?, Size::new(120, 90));
    let in_spot = |at: usize| (8..32).contains(&(at % 120)) && (30..54).contains(&(at / 120));
    let pixels: Vec<u8> = (0..size.area()).map(|at| if in_spot(at) { 220 } else { 20 }).collect();
    let detect = |settings| {
        detector.detect(
            Runtime::new(SimdLevel::best(), 1),
            Pixels::Grey(GreyView::new(&pixels, size)?),
            &settings,
        )
    };

    let found = detect(Settings::default())?;
    assert_eq!(found.len(), 1);
    // The spot is half as wide as its window, which therefore starts 4 pixels left of the picture.
    for (edge, expected) in found[0].pixel_box.into_iter().zip([0, 18, 44, 48]) {
        assert!((edge - expected).abs() <= 5, "{found:?}");
    }
    assert!(found[0].object.detection.frame()[0] < 0.0);

    let min_score = Some(found[0].object.detection.score.next_up());
    assert_eq!(detect(Settings { min_score, ..Settings::default() })?, []);
    let sizes = SizeLimits { min_size: None, max_size: Some(SizeLimit::ShorterSide(24.0)) };
    let small = detect(Settings { sizes, ..Settings::default() })?;
    assert!(small.iter().all(|found| found.object.detection.size[0] <= 24.0));
    Ok(())
}
