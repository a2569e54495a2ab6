//! What one call found, with the memory that C points into.

use haarwolf_core::classify::Classification;
use haarwolf_core::detection::{Detection, Found, Object};
use haarwolf_core::image::Size;
use haarwolf_core::inspect::Inspection;
use haarwolf_core::polygon::Polygon;

use crate::types::*;

/// C sees only the first field, so the others are free to change.
#[repr(C)]
pub struct Results {
    public: HaarwolfDetections,
    items: Vec<HaarwolfDetection>,
    found: Vec<Found>,
    corners: Vec<[f64; 4]>,
    outlines: Vec<Polygon>,
}

impl Results {
    pub fn new(found: Vec<Found>, picture: Size) -> Self {
        let items = Vec::from_iter(found.iter().map(item));
        let corners = found.iter().map(|found| found.object.corners(picture)).collect();
        let public = HaarwolfDetections { items: items.as_ptr(), count: items.len() };
        Self { public, items, found, corners, outlines: Vec::new() }
    }

    pub fn outlined(boxes: &[Detection], outlines: Vec<Polygon>, picture: Size) -> Self {
        let found = boxes.iter().map(|&own| {
            let object = Object { detection: Detection { score: 1.0, ..own }, ..Object::default() };
            Found::new(object.clone(), picture).unwrap_or(Found { object, pixel_box: [0; 4] })
        });
        Self { outlines, ..Self::new(found.collect(), picture) }
    }

    /// A column has the name of its attribute in Python, and its length may differ between items.
    pub fn column(&self, index: usize, name: &[u8]) -> Option<&[f64]> {
        let object = &self.found.get(index)?.object;
        match name {
            b"xyxy" => Some(&self.corners[index]),
            b"landmarks" => Some(object.landmarks.as_flattened()),
            b"outlines" => Some(self.outlines.get(index)?.as_flattened()),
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
