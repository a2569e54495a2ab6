//! A polygon's size, shape and colour.

use super::fill::Scanner;
use super::{Mask, Point, Polygon, cross, dot, edges, extent, less, rings};
use crate::image::Pixels;

/// Slabs between the corners' heights make the area exact, unless the polygon crosses itself. These
/// further slabs keep that error small.
const SLABS: usize = 64;

#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct Measures {
    /// The centre of mass.
    pub centre: Point,
    pub area: f64,
    /// With that of any holes.
    pub perimeter: f64,
    /// The longer and the shorter side of the smallest rectangle round it.
    pub sides: [f64; 2],
    /// Of that rectangle's longer side, in degrees counter-clockwise from above -90 to 90.
    pub angle: f64,
}

impl Measures {
    pub fn of(polygon: &[Point]) -> Self {
        if polygon.is_empty() {
            return Self::default();
        }
        let (area, centre) = area_and_centre(polygon);
        let length = |[from, to]: [Point; 2]| (to[0] - from[0]).hypot(to[1] - from[1]);
        let perimeter = rings(polygon).iter().flat_map(|ring| edges(ring)).map(length).sum();
        let (sides, angle) = smallest_rectangle(&convex_hull(polygon));
        Self { centre, area, perimeter, sides, angle }
    }
}

fn area_and_centre(polygon: &[Point]) -> (f64, Point) {
    let [least, most] = extent(polygon.iter().copied());
    let even = (0..SLABS).map(|at| least[1] + (most[1] - least[1]) * at as f64 / SLABS as f64);
    let mut heights = Vec::from_iter(polygon.iter().map(|point| point[1]).chain(even));
    heights.sort_unstable_by(f64::total_cmp);
    heights.dedup();
    let (mut scanner, mut area, mut moments) = (Scanner::new(polygon), 0.0, [0.0; 2]);
    for slab in heights.windows(2) {
        let half = (slab[1] - slab[0]) / 2.0;
        // Gauss's two points integrate the moments exactly.
        for y in [-1.0, 1.0].map(|side| slab[0] + half + side * half / 3f64.sqrt()) {
            for [from, to] in scanner.spans_at(y) {
                let part = half * (to - from);
                area += part;
                moments = [moments[0] + part * (from + to) / 2.0, moments[1] + part * y];
            }
        }
    }
    let middle = [0, 1].map(|axis| (least[axis] + most[axis]) / 2.0);
    (area, if area > 0.0 { moments.map(|moment| moment / area) } else { middle })
}

/// Andrew's monotone chain.
fn convex_hull(polygon: &[Point]) -> Polygon {
    let (mut points, mut hull) = (polygon.to_vec(), Polygon::new());
    points.sort_unstable_by(|a, b| a[0].total_cmp(&b[0]).then(a[1].total_cmp(&b[1])));
    points.dedup();
    for _ in 0..2 {
        let start = hull.len();
        for &point in &points {
            while let [.., a, b] = hull[start..]
                && cross(less(b, a), less(point, a)) <= 0.0
            {
                hull.pop();
            }
            hull.push(point);
        }
        hull.pop();
        points.reverse();
    }
    hull
}

/// One of its sides lies along an edge of the hull.
fn smallest_rectangle(hull: &[Point]) -> ([f64; 2], f64) {
    let along_edge = |[from, to]: [Point; 2]| {
        let way = less(to, from);
        let way = way.map(|part| part / dot(way, way).sqrt());
        let [least, most] = extent(hull.iter().map(|&point| [dot(way, point), cross(way, point)]));
        let ([along, across], angle) = (less(most, least), (-way[1]).atan2(way[0]).to_degrees());
        if along >= across { ([along, across], angle) } else { ([across, along], angle + 90.0) }
    };
    let area = |(sides, _): &([f64; 2], f64)| sides[0] * sides[1];
    let smallest = edges(hull).map(along_edge).min_by(|a, b| area(a).total_cmp(&area(b)));
    smallest
        .map_or(([0.0; 2], 0.0), |(sides, angle)| (sides, 90.0 - (90.0 - angle).rem_euclid(180.0)))
}

/// The mean red, green and blue of the pixels inside. A polygon that holds no pixel's centre has NaN.
pub fn mean_colour(polygon: &[Point], image: Pixels<'_>) -> [f64; 3] {
    let (mask, mut sums) = (Mask::new(polygon, image.size()), [0u64; 3]);
    for index in mask.runs().iter().cloned().flatten() {
        let colour = match image {
            Pixels::Grey(grey) => [grey.pixels()[index]; 3],
            Pixels::Rgb(bytes, _) => bytes.as_chunks().0[index],
        };
        sums = [0, 1, 2].map(|at| sums[at] + u64::from(colour[at]));
    }
    sums.map(|sum| sum as f64 / mask.area() as f64)
}
