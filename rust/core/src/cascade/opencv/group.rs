//! OpenCV's `groupRectangles`, with sweeps in place of its comparison of every pair.

use crate::cascade::scanner::Rect;
use crate::{Result, Runtime};

#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Group {
    pub rect: Rect,
    pub count: i32,
    /// The best member's.
    pub score: f64,
}

/// OpenCV's `cvRound`.
pub(super) fn round(value: f32) -> i32 {
    value.round_ties_even() as i32
}

/// Averages similar boxes and keeps the groups of more than `threshold`, by their first member.
pub fn group_rectangles(
    runtime: Runtime<'_>,
    boxes: Vec<Group>,
    threshold: i32,
    eps: f64,
) -> Result<Vec<Group>> {
    if threshold <= 0 {
        return Ok(boxes);
    }
    let mut totals: Vec<([i32; 4], Group)> = Vec::new();
    let mut slot_of_root = vec![usize::MAX; boxes.len()];
    for (member, root) in boxes.iter().zip(components(runtime, &boxes, eps)?) {
        if slot_of_root[root] == usize::MAX {
            slot_of_root[root] = totals.len();
            totals.push(([0; 4], Group { count: 0, ..*member }));
        }
        let (sums, group) = &mut totals[slot_of_root[root]];
        let Rect { x, y, width, height } = member.rect;
        sums.iter_mut()
            .zip([x, y, width, height])
            .for_each(|(sum, value)| *sum = sum.wrapping_add(value));
        group.count += 1;
        group.score = group.score.max(member.score);
    }
    let groups: Vec<Group> = (totals.into_iter().filter(|(_, group)| group.count > threshold))
        .map(|(sums, group)| {
            let [x, y, width, height] =
                sums.map(|sum| round(sum as f32 * (1.0 / group.count as f32)));
            Group { rect: Rect { x, y, width, height }, ..group }
        })
        .collect();
    let mut kept = Vec::new();
    for (index, inner) in groups.iter().enumerate() {
        runtime.check()?;
        let swallows = |outer: &Group| {
            (outer.count > inner.count.max(3) || inner.count < 3)
                && holds(outer.rect, inner.rect, eps)
        };
        if !groups[..index].iter().chain(&groups[index + 1..]).any(swallows) {
            kept.push(*inner);
        }
    }
    Ok(kept)
}

/// Left, top, right and bottom.
fn edges(rect: Rect) -> [f64; 4] {
    let [x, y, width, height] = [rect.x, rect.y, rect.width, rect.height].map(f64::from);
    [x, y, x + width, y + height]
}

fn holds(outer: Rect, inner: Rect, eps: f64) -> bool {
    let margins = [outer.width, outer.height].map(|side| (f64::from(side) * eps).round_ties_even());
    let (outer, inner) = (edges(outer), edges(inner));
    (0..2).all(|axis| {
        inner[axis] >= outer[axis] - margins[axis]
            && inner[axis + 2] <= outer[axis + 2] + margins[axis]
    })
}

fn tolerance(a: Rect, b: Rect, eps: f64) -> f64 {
    eps * (f64::from(a.width.min(b.width)) + f64::from(a.height.min(b.height))) * 0.5
}

/// For each box, one that stands for all the boxes that a chain of similar ones links it to.
fn components(runtime: Runtime<'_>, boxes: &[Group], eps: f64) -> Result<Vec<usize>> {
    fn root(parents: &mut [usize], mut index: usize) -> usize {
        while parents[index] != index {
            parents[index] = parents[parents[index]];
            index = parents[index];
        }
        index
    }
    let mut parents: Vec<usize> = (0..boxes.len()).collect();
    let mut by_left: Vec<(Rect, usize)> = boxes.iter().map(|group| group.rect).zip(0..).collect();
    by_left.sort_unstable();
    for (place, &(rect, index)) in by_left.iter().enumerate() {
        if place % 64 == 0 {
            runtime.check()?;
        }
        let furthest = f64::from(rect.x) + tolerance(rect, rect, eps);
        for &(other, other_index) in
            by_left[place + 1..].iter().take_while(|(other, _)| f64::from(other.x) <= furthest)
        {
            let tolerance = tolerance(rect, other, eps);
            if edges(rect).into_iter().zip(edges(other)).all(|(a, b)| (a - b).abs() <= tolerance) {
                let joined = root(&mut parents, other_index);
                parents[joined] = root(&mut parents, index);
            }
        }
    }
    Ok((0..boxes.len()).map(|index| root(&mut parents, index)).collect())
}
