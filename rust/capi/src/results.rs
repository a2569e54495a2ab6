//! What one call found, with the memory that C points into.

use haarwolf_core::classify::Classification;
use haarwolf_core::detection::Found;
use haarwolf_core::image::Size;
use haarwolf_core::inspect::Inspection;

use crate::types::*;

/// C sees only the first field, so the others are free to change.
#[repr(C)]
pub struct Results {
    public: HaarwolfDetections,
    items: Vec<HaarwolfDetection>,
    found: Vec<Found>,
    corners: Vec<[f64; 4]>,
}

impl Results {
    pub fn new(found: Vec<Found>, picture: Size) -> Self {
        let items = Vec::from_iter(found.iter().map(item));
        let corners = found.iter().map(|found| found.object.corners(picture)).collect();
        let public = HaarwolfDetections { items: items.as_ptr(), count: items.len() };
        Self { public, items, found, corners }
    }

    /// A column has the name of its attribute in Python, and its length may differ between items.
    pub fn column(&self, index: usize, name: &[u8]) -> Option<&[f64]> {
        let object = &self.found.get(index)?.object;
        match name {
            b"xyxy" => Some(&self.corners[index]),
            b"landmarks" => Some(object.landmarks.as_flattened()),
            _ => None,
        }
    }
}

fn item(Found { object, pixel_box: [x, y, width, height] }: &Found) -> HaarwolfDetection {
    HaarwolfDetection {
        x: *x,
        y: *y,
        width: *width,
        height: *height,
        score: object.detection.score,
        class_id: object.class as u32,
        landmarks: object.landmarks.as_ptr().cast(),
    }
}

#[repr(C)]
pub struct Classified(HaarwolfClassification, Vec<f64>);

impl Classified {
    pub fn new(Classification { probabilities, class, is_known, .. }: Classification) -> Self {
        let public = HaarwolfClassification {
            class_id: class as u32,
            is_known: is_known.into(),
            probabilities: probabilities.as_ptr(),
            count: probabilities.len(),
        };
        Self(public, probabilities)
    }
}

#[repr(C)]
pub struct Inspected(HaarwolfInspection, Vec<f32>);

impl Inspected {
    pub fn new(found: Inspection) -> Self {
        let public = HaarwolfInspection {
            score: found.score.into(),
            is_good: found.is_good().into(),
            width: found.grid.width as u32,
            height: found.grid.height as u32,
            heatmap: found.heatmap.as_ptr(),
        };
        Self(public, found.heatmap)
    }
}
