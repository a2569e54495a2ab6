//! The plain data that crosses the boundary. Compiled programs hold these layouts, so no structure
//! may change or grow. What is new about an object becomes a column, in `results.rs`.

/// Rows of pixels with one byte for each channel, from the top down. A fourth channel is ignored.
#[repr(C)]
pub struct HaarwolfImage {
    pub pixels: *const u8,
    pub width: u32,
    pub height: u32,
    /// Bytes from one row to the next, or 0 for rows with no padding.
    pub stride: u32,
    /// One of `HAARWOLF_GREY`, `HAARWOLF_RGB` and so on.
    pub format: u32,
}

pub const HAARWOLF_GREY: u32 = 1;
pub const HAARWOLF_RGB: u32 = 2;
/// As OpenCV gives it.
pub const HAARWOLF_BGR: u32 = 3;
pub const HAARWOLF_RGBA: u32 = 4;
pub const HAARWOLF_BGRA: u32 = 5;

/// A zero stands for the default.
#[repr(C)]
#[derive(Clone, Copy, Default)]
pub struct HaarwolfSettings {
    /// The threshold for every class, in place of the model's own. A negative one keeps everything.
    pub min_score: f64,
    /// Limits on a box's shorter side, in pixels.
    pub min_size: f64,
    pub max_size: f64,
    /// The default is the caller's thread alone.
    pub threads: u32,
}

#[repr(C)]
pub struct HaarwolfDetection {
    /// The box in whole pixels, cut off at the image's edge. `haarwolf_column` gives it unrounded.
    pub x: i32,
    pub y: i32,
    pub width: i32,
    pub height: i32,
    pub score: f64,
    pub class_id: u32,
    /// The x and y of each of the model's landmarks in turn.
    pub landmarks: *const f64,
}

/// What one call found, best first.
#[repr(C)]
pub struct HaarwolfDetections {
    pub items: *const HaarwolfDetection,
    pub count: usize,
}

#[repr(C)]
pub struct HaarwolfClassification {
    /// The likeliest class.
    pub class_id: u32,
    /// 0 if the image is unlike all the training images, and otherwise 1.
    pub is_known: u32,
    /// One for each class.
    pub probabilities: *const f64,
    pub count: usize,
}

#[repr(C)]
pub struct HaarwolfInspection {
    /// The highest of the heat map. A good part has at most 1.
    pub score: f64,
    pub is_good: u32,
    /// The heat map's columns and rows, which cover the whole image.
    pub width: u32,
    pub height: u32,
    /// Row after row, from the top down.
    pub heatmap: *const f32,
}

#[repr(C)]
#[derive(Clone, Copy)]
pub enum HaarwolfStatus {
    Ok = 0,
    InvalidArgument = 1,
    /// The bytes are not a whole, consistent model within the limits.
    BadModel = 2,
    /// The model is of another kind, such as an LBP classifier, which only Python runs.
    NotADetector = 3,
    /// A later haarwolf saved the model.
    UnknownVersion = 4,
    /// A fault in haarwolf itself.
    InternalError = 5,
}
