//! The thresholds that a dense detector stores. Sides are in pixels at the working size.

crate::detection::tuning::tuning! {
    /// Under this score, nothing is reported.
    score_floor = 0.003, 0.0001..=1.0;
    /// A cell gives at most this many classes, and a tile this many boxes for each megapixel.
    classes_per_cell = 3.0, 1.0..=16.0;
    boxes_per_megapixel = 12000.0, 1.0..=50000.0;
    /// Of two boxes of one class that overlap by this IoU, the better one stays.
    suppression_iou = 0.47, 0.3..=1.0;
    /// A suppressed box votes on the better one's place and score if it has this share of its score.
    vote_share = 0.25, 0.01..=1.0;
    /// This much of a score is the mean of the best so many votes, each a score times its IoU with the
    /// best box. New models have none, since the plain NMS that runs an ONNX file would count otherwise.
    support_weight = 0.0, 0.0..=1.0;
    support_votes = 4.0, 1.0..=64.0;
    /// The longest side that one pass finds well. Larger objects get a pass that is coarser by the step.
    max_side = 256.0, 64.0..=1024.0;
    pass_step = 2.5, 1.5..=8.0;
    /// Two passes both report the sizes within this factor of the one where they meet.
    pass_overlap = 1.25, 1.0..=4.0;
    /// A large `min_size` shrinks the picture until such objects have this side.
    ample_side = 40.0, 8.0..=1024.0;
    /// A larger picture is cut into tiles.
    tile_side = 1280.0, 768.0..=2048.0;
    /// Up to this share of a box's side may lie outside a turned picture.
    overhang = 0.5, 0.0..=1.0;
}
