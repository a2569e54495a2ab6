//! Between several rings and the one polygon that holds them.

use std::collections::BTreeMap;

use super::{Point, Polygon, dot, less, signed_area};

/// The points of each ring among which a bridge's ends are chosen.
const CANDIDATES: usize = 64;

/// The largest ring, with a short bridge to each of the others.
pub fn joined(mut rings: Vec<Polygon>) -> Polygon {
    rings.retain(|ring| !ring.is_empty());
    let areas = rings.iter().map(|ring| signed_area(ring).abs()).enumerate();
    let Some((largest, _)) = areas.max_by(|a, b| a.1.total_cmp(&b.1)) else { return Vec::new() };
    let main = rings.remove(largest);
    let mut detours = vec![Vec::new(); main.len()];
    for ring in rings {
        let [from, to] = nearest(&main, &ring);
        detours[from].extend(ring[to..].iter().chain(&ring[..=to]).chain([&main[from]]));
    }
    main.iter()
        .zip(detours)
        .flat_map(|(&point, detour)| [point].into_iter().chain(detour))
        .collect()
}

fn nearest(first: &[Point], second: &[Point]) -> [usize; 2] {
    let candidates = |ring: &[Point]| (0..ring.len()).step_by(ring.len().div_ceil(CANDIDATES));
    let squared = |&[a, b]: &[usize; 2]| dot(less(first[a], second[b]), less(first[a], second[b]));
    let pairs = candidates(first).flat_map(|a| candidates(second).map(move |b| [a, b]));
    pairs.min_by(|a, b| squared(a).total_cmp(&squared(b))).unwrap_or_default()
}

/// The polygon's loops, without the bridges between them.
pub fn rings(polygon: &[Point]) -> Vec<Polygon> {
    let key = |point: &Point| point.map(f64::to_bits);
    let (mut path, mut places, mut rings) = (Vec::new(), BTreeMap::new(), Vec::new());
    for point in polygon {
        if let Some(&earlier) = places.get(&key(point)) {
            let ring: Polygon = path.split_off(earlier);
            for passed in &ring {
                places.remove(&key(passed));
            }
            rings.push(ring);
        }
        places.insert(key(point), path.len());
        path.push(*point);
    }
    rings.push(path);
    rings.retain(|ring| ring.len() > 2);
    rings
}
