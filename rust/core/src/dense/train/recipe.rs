//! The settings of a detector's samples and loss.

crate::nn::train::settings! {
    Recipe;
    /// The side of a sample.
    side: usize = 32.0..=1024.0;
    /// The cells that each object takes, and the power of the IoU in choosing them.
    cells_per_object: usize = 1.0..=100.0;
    iou_power: f32 = 0.0..=12.0;
    /// Weights in the loss, beside the quality's 1.
    box_weight: f32 = 0.0..=100.0;
    class_weight: f32 = 0.0..=100.0;
    landmark_weight: f32 = 0.0..=100.0;
    /// The factors between which a photo is enlarged, and the most that it is stretched.
    least_zoom: f64 = 0.05..=1.0;
    most_zoom: f64 = 1.0..=20.0;
    stretch: f64 = 1.0..=4.0;
    /// The most that it is rotated, in degrees, and the share of pieces that are.
    rotation: f64 = 0.0..=45.0;
    rotated_share: f64 = 0.0..=1.0;
    /// The share of samples that lie on their side or upside down.
    turned_share: f64 = 0.0..=1.0;
    /// A large object is also shown smaller than the zoom allows, down to this side.
    shrunk_side: f64 = 1.0..=f64::INFINITY;
    /// A small one is also shown larger, up to this side.
    enlarged_side: f64 = 0.0..=1024.0;
    /// An object that is shown with a shorter side than this is ignored.
    least_side: f64 = 1.0..=64.0;
    /// The share of large objects whose photo is cropped through them.
    cropped_share: f64 = 0.0..=1.0;
    /// The share of samples with hard shadows across objects.
    shadowed_share: f64 = 0.0..=1.0;
    /// The share of samples that are softened or sharpened.
    refocused_share: f64 = 0.0..=1.0;
    /// The chance that a sample is cut into pieces where its object leaves room, and their least side.
    mosaic: f64 = 0.0..=1.0;
    least_piece: f64 = 16.0..=1024.0;
    /// The share of pieces that lie anywhere in their photo, and not round an object.
    anywhere: f64 = 0.0..=1.0;
}
