//! Bringing the arrays of an older format version up to date. Nothing here may ever change.

use crate::arrays::Arrays;
use crate::{Result, ensure};

const CASCADE_TUNING: &[(&str, f64)] = &[
    ("scale_factor", 1.1),
    ("contrast_floor", 2.0),
    ("overhang", 0.2),
    ("refine_share", 0.4),
    ("refine_stages", 9.0),
    ("base_vote", 0.1),
    ("merge_iou", 0.4),
    ("hidden_share", 0.5),
    ("nested_area_ratio", 4.0),
    ("nested_score", 15.0),
    ("nested_threshold_ratio", 3.0),
];
const TWO_STEP_TUNING: &[(&str, f64)] = &[
    ("level_bias", 1.5),
    ("level_bias_max_ratio", 6.0),
    ("level_bias_start_ratio", 2.25),
    ("tile_proposals", 64.0),
    ("windows_per_proposal", 50.0),
    ("proposal_iou", 0.55),
    ("neutral_margin", 2.0),
    ("max_margin", 12.0),
    ("screened_iou", 0.6),
    ("score_floor", -5.5),
    ("second_look_from", -1.5),
    ("second_look_until", 2.0),
    ("second_look_box_weight", 0.7),
    ("second_look_score_weight", 0.4),
    ("second_class_weight", 0.5),
    ("second_class_min_score", 0.004),
    ("size_penalty", 6.0),
    ("max_size_penalty", 4.0),
    ("small_side", 48.0),
    ("support_iou", 0.55),
    ("support_weight", 0.7),
    ("part_share", 0.7),
    ("part_iou", 0.07),
    ("overhang", 0.5),
    ("thorough_trees", 1.0),
    ("thorough_screen", 0.5),
];

/// What a detector from before format version 3 lacks: its family, and the tuning that was then in
/// the code.
pub fn added_in_version_3(is_cascade: bool) -> Arrays {
    let (family, tuning) =
        if is_cascade { ("cascade", CASCADE_TUNING) } else { ("two-step", TWO_STEP_TUNING) };
    let mut arrays = Arrays::default();
    arrays.insert_scalar("family", String::from(family));
    for &(name, value) in tuning {
        arrays.insert_scalar(&format!("tuning_{name}"), value);
    }
    arrays
}

/// What a dense detector from before format version 5 lacks. It had 16 bits, its cells were the maps
/// that no layer reads, and its features were the maps that those are made from.
pub fn added_in_version_5(old: &Arrays) -> Result<Arrays> {
    let count = old.shape("layers")?.first().copied().unwrap_or(0);
    ensure!(count <= 256, "a network has 1 to 256 layers");
    let layers = old.get::<i32>("layers", &[count, 7])?.as_chunks::<7>().0;
    let [classes, landmarks] = [old.scalar::<i64>("class_count")?, old.scalar("landmark_count")?];
    let used = (5 + classes.clamp(0, 1 << 16) + 2 * landmarks.clamp(0, 1 << 16)) as i32;
    let is_read = |map: i32| layers.iter().any(|layer| layer[0] == map || layer[6] == map);
    let (mut names, mut outputs) = (Vec::new(), Vec::new());
    for (number, (map, layer)) in (1..).zip(layers).filter(|&(map, _)| !is_read(map)).enumerate() {
        let hidden = layers.get((layer[0] as usize).wrapping_sub(1)).map_or(0, |source| source[1]);
        names.extend([format!("cells{number}"), format!("features{number}")]);
        outputs.extend([[map, used], [layer[0], hidden]]);
    }
    let mut arrays = Arrays::default();
    arrays.insert_scalar("bits", 16i64);
    arrays.insert_list("output_names", names);
    arrays.insert_rows("outputs", outputs);
    Ok(arrays)
}
