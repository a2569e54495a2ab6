//! The thresholds and score adjustments that a cascade stores.

crate::detection::tuning::tuning! {
    /// The ratio between one size that is tried and the next, unless the caller gives another.
    scale_factor = 1.1, 1.001..=10.0;
    /// The least standard deviation of a window: low enough for dim objects, and above the noise of a flat area.
    contrast_floor = 2.0, 0.1..=255.0;
    /// The share of a window that may lie outside the image.
    overhang = 0.2, 0.0..=0.4;
    /// The neighbours of a window are tried once it has passed this share of the stages, or this
    /// many. By then about one window in a thousand is left, so the closer look costs little.
    refine_share = 0.4, 0.01..=1.0;
    refine_stages = 9.0, 1.0..=1000.0;
    /// What a window that only just passes is worth, beside its margin.
    base_vote = 0.1, 0.001..=100.0;
    /// Windows that overlap a better one by this IoU are the same object.
    merge_iou = 0.4, 0.01..=1.0;
    /// A box is dropped when a better one shares this much of the smaller of the two.
    hidden_share = 0.5, 0.01..=1.0;
    /// A box with this many times the area of another may be a second object.
    nested_area_ratio = 4.0, 1.0..=1e6;
    /// That takes this score and this multiple of the model's threshold. On validation photos, one
    /// false box in 3,600 detections had both.
    nested_score = 15.0, 0.0..=1e6;
    nested_threshold_ratio = 3.0, 0.0..=1e6;
}
