//! Gathering boxes that overlap round the best of them.

use super::Detection;
use crate::{Result, Runtime};

/// The boxes' indices in groups, the best group first. Each group is the best box not yet taken,
/// followed by the free boxes that overlap it by `min_iou`.
pub fn group_overlapping(
    runtime: Runtime<'_>,
    boxes: &[Detection],
    min_iou: f64,
) -> Result<Vec<Vec<usize>>> {
    let mut by_x = Vec::from_iter(boxes.iter().map(|place| place.centre).zip(0..));
    by_x.sort_by(|a, b| a.0[0].total_cmp(&b.0[0]));
    let mut best_first = Vec::from_iter(by_x.iter().map(|&(_, index)| index));
    best_first.sort_by(|&a: &usize, &b| boxes[b].score.total_cmp(&boxes[a].score));
    let (mut taken, mut groups) = (vec![false; boxes.len()], Vec::new());
    for best in best_first {
        if std::mem::replace(&mut taken[best], true) {
            continue;
        }
        if groups.len() % 256 == 0 {
            runtime.check()?;
        }
        // No box whose centre is further away can overlap enough.
        let Detection { centre, size, angle, .. } = boxes[best];
        let sides = if angle == 0.0 { size } else { [size[0].hypot(size[1]); 2] };
        let reach = sides.map(|side| side * (0.5 / min_iou - 0.5).max(0.5));
        let first = by_x.partition_point(|(other, _)| other[0] < centre[0] - reach[0]);
        let mut group = vec![best];
        for &(other, index) in
            by_x[first..].iter().take_while(|(other, _)| other[0] <= centre[0] + reach[0])
        {
            if (other[1] - centre[1]).abs() <= reach[1]
                && !taken[index]
                && boxes[best].iou(&boxes[index]) >= min_iou
            {
                taken[index] = true;
                group.push(index);
            }
        }
        groups.push(group);
    }
    Ok(groups)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::simd::SimdLevel;

    proptest! {
        #[test]
        fn groups_equal_the_naive_loop(
            rows in prop::collection::vec(([0.0..60.0, 0.0..60.0], [4.0..60.0, 4.0..60.0], 0.0..1.0, -1..2i32), 0..80),
            min_iou in 0.1..0.8,
        ) {
            let boxes = Vec::from_iter(rows.into_iter().map(|(centre, size, score, turn)| {
                Detection { centre, size, score, angle: 40.0 * f64::from(turn) }
            }));
            let (mut free, mut expected) = (Vec::from_iter(0..boxes.len()), Vec::new());
            while let Some(&best) = free.iter().max_by(|&&a, &&b| boxes[a].score.total_cmp(&boxes[b].score)) {
                let group: Vec<usize>;
                (group, free) = free.iter().partition(|&&index| boxes[best].iou(&boxes[index]) >= min_iou);
                expected.push((best, group));
            }
            let groups = group_overlapping(Runtime::new(SimdLevel::best(), 1), &boxes, min_iou).unwrap();
            let sorted = groups.into_iter().map(|mut group| {
                let best = group[0];
                group.sort_unstable();
                (best, group)
            });
            prop_assert_eq!(Vec::from_iter(sorted), expected);
        }
    }
}
