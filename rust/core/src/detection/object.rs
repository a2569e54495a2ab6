//! What a family finds, and how it is reported.

use super::Detection;
use crate::image::Size;

#[derive(Debug, Clone, Default, PartialEq)]
pub struct Object {
    pub detection: Detection,
    pub class: usize,
    pub landmarks: Vec<[f64; 2]>,
}

/// An object as it is reported.
#[derive(Debug, Clone, PartialEq)]
pub struct Found {
    pub object: Object,
    /// The upright box round it: x, y, width and height in whole pixels, cut off at the picture's edge.
    pub pixel_box: [i32; 4],
}

impl Found {
    /// `None` if no pixel of the object lies in the picture.
    pub fn new(object: Object, picture: Size) -> Option<Self> {
        let [x, y, width, height] = object.detection.upright().frame().map(f64::round_ties_even);
        let [left, right] = [x, x + width].map(|edge| edge.clamp(0.0, picture.width as f64) as i32);
        let [top, bottom] =
            [y, y + height].map(|edge| edge.clamp(0.0, picture.height as f64) as i32);
        let pixel_box = [left, top, right - left, bottom - top];
        (right > left && bottom > top).then_some(Self { object, pixel_box })
    }
}

/// Whatever a scan gives that has a place in the picture, and so can be turned with it.
pub trait Placed {
    fn box_and_landmarks(&mut self) -> (&mut Detection, &mut [[f64; 2]]);
}

impl Placed for Detection {
    fn box_and_landmarks(&mut self) -> (&mut Detection, &mut [[f64; 2]]) {
        (self, &mut [])
    }
}

impl Placed for Object {
    fn box_and_landmarks(&mut self) -> (&mut Detection, &mut [[f64; 2]]) {
        (&mut self.detection, &mut self.landmarks)
    }
}
