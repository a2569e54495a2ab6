//! What a family finds, and how it is reported.

use super::Detection;
use crate::image::Size;

#[derive(Debug, Clone, Default, PartialEq)]
pub struct Object {
    pub detection: Detection,
    pub class: usize,
    pub landmarks: Vec<[f64; 2]>,
}

impl Object {
    /// The left, top, right and bottom of the upright box round it, cut off at the picture's edge.
    pub fn corners(&self, picture: Size) -> [f64; 4] {
        cut_off(self.detection.upright().frame(), picture)
    }
}

fn cut_off([x, y, width, height]: [f64; 4], picture: Size) -> [f64; 4] {
    let [left, right] = [x, x + width].map(|edge| edge.clamp(0.0, picture.width as f64));
    let [top, bottom] = [y, y + height].map(|edge| edge.clamp(0.0, picture.height as f64));
    [left, top, right, bottom]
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
        let rounded = object.detection.upright().frame().map(f64::round_ties_even);
        let [left, top, right, bottom] = cut_off(rounded, picture).map(|edge| edge as i32);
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
