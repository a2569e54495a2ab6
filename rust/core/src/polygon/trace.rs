//! From a grid of values to the polygons round its positive ones.

use super::{Point, Polygon, cross, dot, less};
use crate::image::Size;

const UP: [isize; 2] = [0, -1];

/// Marching squares: the rings along which the values, interpolated, are zero. Those round a part run
/// clockwise, and those round a hole the other way. Pixels that meet at a corner are one part.
pub fn contours<T: Copy + Into<f64>>(values: &[T], Size { width, height }: Size) -> Vec<Polygon> {
    let value = |[x, y]: [isize; 2]| {
        ((x as usize) < width && (y as usize) < height)
            .then(|| values[y as usize * width + x as usize].into())
    };
    let is_inside = |pixel| value(pixel).is_some_and(|own| own > 0.0);
    let step = |pixel: [isize; 2], way: [isize; 2]| [pixel[0] + way[0], pixel[1] + way[1]];
    // Every ring passes along the top of some pixel.
    let (mut is_top_passed, mut rings) = (vec![false; values.len()], Vec::new());
    for (y, row) in values.chunks_exact(width.max(1)).enumerate() {
        for x in (0..width).filter(|&x| row[x].into() > 0.0) {
            let start = [x as isize, y as isize];
            if is_inside(step(start, UP)) || is_top_passed[y * width + x] {
                continue;
            }
            let (mut pixel, mut outwards, mut ring) = (start, UP, Vec::new());
            while ring.is_empty() || (pixel, outwards) != (start, UP) {
                is_top_passed[pixel[1] as usize * width + pixel[0] as usize] |= outwards == UP;
                let pair = value(pixel).zip(value(step(pixel, outwards)));
                let reach = pair.map_or(0.5, |(own, next)| own / (own - next));
                ring.push([0, 1].map(|at| pixel[at] as f64 + 0.5 + reach * outwards[at] as f64));
                let along = [-outwards[1], outwards[0]];
                let (ahead, diagonal) = (step(pixel, along), step(step(pixel, along), outwards));
                (pixel, outwards) = if is_inside(diagonal) {
                    (diagonal, along.map(|way| -way))
                } else if is_inside(ahead) {
                    (ahead, outwards)
                } else {
                    (pixel, along)
                };
            }
            rings.push(ring);
        }
    }
    rings
}

/// Douglas and Peucker's method: no point that is left out lies farther than `tolerance` from the rest.
/// At least three stay, unless all lie on one line.
pub fn simplified(ring: &[Point], tolerance: f64) -> Polygon {
    let mut is_kept = vec![false; ring.len()];
    // Each with its depth. The ring's first point is its last too.
    let mut stretches = vec![(0, ring.len(), 0)];
    while let Some((first, last, depth)) = stretches.pop().filter(|_| !ring.is_empty()) {
        is_kept[first] = true;
        let ends = [ring[first], ring[last % ring.len()]];
        let distances = (first + 1..last).map(|at| (squared_distance(ring[at], ends), at));
        let least = if depth < 2 { 0.0 } else { tolerance * tolerance };
        if let Some((_, at)) =
            distances.max_by(|a, b| a.0.total_cmp(&b.0)).filter(|(farthest, _)| *farthest > least)
        {
            stretches.extend([(first, at, depth + 1), (at, last, depth + 1)]);
        }
    }
    ring.iter().zip(is_kept).filter_map(|(&point, is_kept)| is_kept.then_some(point)).collect()
}

fn squared_distance(point: Point, [from, to]: [Point; 2]) -> f64 {
    let (along, offset) = (less(to, from), less(point, from));
    match dot(offset, along) {
        ..=0.0 => dot(offset, offset),
        ahead if ahead >= dot(along, along) => dot(less(point, to), less(point, to)),
        _ => cross(along, offset).powi(2) / dot(along, along),
    }
}
