//! The thresholds and score adjustments that a two-step detector stores. Scores, biases and
//! penalties are log odds.

crate::detection::tuning::tuning! {
    /// A later level has fewer windows, so each is likelier to hold an object and more of them can be
    /// afforded. Its sums get this bias per unit of log scale, up to the second ratio.
    level_bias = 1.5, 0.0..=10.0;
    level_bias_max_ratio = 6.0, 1.0..=100.0;
    /// A caller who raises `min_size` wants speed, so the bias counts from there. Past this many
    /// times the model's least side, there is little time left to save.
    level_bias_start_ratio = 2.25, 1.0..=100.0;
    /// A tile proposes at most this many boxes, and one more for every so many windows. A texture
    /// that fools the trees must not bury the networks, and no crowd is as dense as this.
    tile_proposals = 64.0, 1.0..=1e6;
    windows_per_proposal = 50.0, 1.0..=1e6;
    /// Proposals that overlap by this IoU go to the screen as one.
    proposal_iou = 0.55, 0.01..=1.0;
    /// Over the trees' last threshold: what speaks neither for nor against an object, and the most that counts.
    neutral_margin = 2.0, 0.0..=100.0;
    max_margin = 12.0, 1.0..=100.0;
    /// Screened boxes that overlap by this IoU go to the verifier as one.
    screened_iou = 0.6, 0.01..=1.0;
    /// Under this score, nothing is reported.
    score_floor = -5.5, -100.0..=100.0;
    /// From this score, a box is worth a second look.
    second_look_from = -1.5, -100.0..=100.0;
    /// From this one, a small box is done: a second look would only place a large one more finely.
    second_look_until = 2.0, -100.0..=100.0;
    /// How much that look counts in the box and in the score.
    second_look_box_weight = 0.7, 0.0..=1.0;
    second_look_score_weight = 0.4, 0.0..=1.0;
    /// A box's second likeliest class is reported too, at this share of its probability. That keeps it
    /// under 0.25, and so under any threshold that training sets.
    second_class_weight = 0.5, 0.0..=1.0;
    second_class_min_score = 0.004, 0.0..=1.0;
    /// The penalty per unit of log size outside a class's usual range, and its limit.
    size_penalty = 6.0, 0.0..=100.0;
    max_size_penalty = 4.0, 0.0..=100.0;
    /// Under this side, a box's odds fall in proportion: small boxes are many, and a blurred patch passes
    /// for an object more easily than a sharp one.
    small_side = 48.0, 1.0..=1e4;
    /// A box helps to place a better one that it overlaps by this IoU, and raises its score by this weight.
    support_iou = 0.55, 0.0..=1.0;
    support_weight = 0.7, 0.0..=10.0;
    /// A part has this much of itself within the whole, and overlaps it by at least this IoU.
    part_share = 0.7, 0.0..=1.0;
    part_iou = 0.07, 0.01..=1.0;
    /// Up to this share of a box's side may lie outside the picture.
    overhang = 0.5, 0.0..=1.0;
    /// How far the thorough variant lowers the thresholds of the trees and of the screen.
    thorough_trees = 1.0, 0.0..=100.0;
    thorough_screen = 0.5, 0.0..=100.0;
}
