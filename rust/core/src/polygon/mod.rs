//! Polygons in a picture's pixels, where the first pixel's centre is (0.5, 0.5).
//!
//! A point is inside if a ray from it crosses the polygon an odd number of times. So one list of
//! points can hold holes and several parts: it goes to each over a bridge, and back the same way.

mod fill;
mod measure;
mod rings;
mod trace;

pub use fill::{Mask, add_coverage};
pub use measure::{Measures, mean_colour};
pub use rings::{joined, rings};
pub use trace::{contours, simplified};

pub type Point = [f64; 2];
pub type Polygon = Vec<Point>;

fn edges(polygon: &[Point]) -> impl Iterator<Item = [Point; 2]> {
    polygon.iter().zip(polygon.iter().cycle().skip(1)).map(|(&from, &to)| [from, to])
}

fn less(point: Point, origin: Point) -> Point {
    [point[0] - origin[0], point[1] - origin[1]]
}

fn dot(a: Point, b: Point) -> f64 {
    a[0] * b[0] + a[1] * b[1]
}

fn cross(a: Point, b: Point) -> f64 {
    a[0] * b[1] - a[1] * b[0]
}

/// The least x and y, and the greatest.
pub fn extent(points: impl IntoIterator<Item = Point>) -> [Point; 2] {
    let empty = [[f64::INFINITY; 2], [f64::NEG_INFINITY; 2]];
    points.into_iter().fold(empty, |[least, most], [x, y]| {
        [[least[0].min(x), least[1].min(y)], [most[0].max(x), most[1].max(y)]]
    })
}

/// Of a ring that does not cross itself. It is positive if the ring runs clockwise in the picture.
pub fn signed_area(ring: &[Point]) -> f64 {
    edges(ring).map(|[from, to]| cross(less(from, ring[0]), less(to, ring[0]))).sum::<f64>() / 2.0
}

#[cfg(test)]
mod tests;
