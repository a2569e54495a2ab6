//! From the logits of each object's mask to polygons that do not overlap.

use std::borrow::Cow;

use super::CELL_SIDE;
use crate::image::{Frame, Size};
use crate::nn::{MapView, ONE};
use crate::polygon::{Mask, Point, Polygon, contours, extent, joined, signed_area, simplified};
use crate::{Result, Runtime};

/// How far a polygon may stray from the mask's edge, in the crop's pixels.
const TOLERANCE: f64 = 0.12;
/// A part or a hole with less than this share of the largest part's area is taken for noise.
const LEAST_RING: f64 = 0.05;
/// Most objects have no hole, so one counts only if its mean logit is under this.
const SURE_HOLE: f64 = -4.0;
/// An object that has this share of its mask in another's lies on that one, or is that one.
const NESTED_SHARE: f64 = 0.6;

/// A crop's logits, in which `ONE` stands for 1.
pub struct Field {
    frame: Frame,
    side: usize,
    logits: Vec<i16>,
    /// The first and the last column and row that hold any of the mask.
    within: [[usize; 2]; 2],
    /// The mask's, in the picture's pixels.
    area: f64,
}

impl Field {
    #[inline(always)]
    pub fn new(frame: Frame, cells: MapView<'_>) -> Self {
        let side = CELL_SIDE * cells.layout.size.width;
        let mut logits = vec![0; side * side];
        for (y, rows) in logits.chunks_exact_mut(CELL_SIDE * side).enumerate() {
            for x in 0..side / CELL_SIDE {
                let square = &cells.wide_codes(x, y).as_chunks::<CELL_SIDE>().0[..CELL_SIDE];
                for (row, codes) in rows.chunks_exact_mut(side).zip(square) {
                    row[CELL_SIDE * x..][..CELL_SIDE].copy_from_slice(codes);
                }
            }
        }
        smooth(&mut logits, side);
        let (mut within, mut count) = ([[side; 2], [0; 2]], 0);
        for (y, row) in logits.chunks_exact(side).enumerate() {
            let is_set = |logit: &i16| *logit > 0;
            if let Some((left, right)) =
                row.iter().position(is_set).zip(row.iter().rposition(is_set))
            {
                let [[first, top], [last, _]] = within;
                within = [[first.min(left), top.min(y)], [last.max(right), y]];
                count += row.iter().map(|logit| u32::from(is_set(logit))).sum::<u32>();
            }
        }
        Self { frame, side, logits, within, area: f64::from(count) * frame.step[0] * frame.step[1] }
    }

    fn in_picture(&self) -> impl Fn(Point) -> Point {
        let (mapping, half) = (self.frame.mapping(), self.side as f64 / 2.0);
        move |point| mapping(point.map(|at| at - half))
    }

    /// The mask's, in the picture. It is empty if the mask is.
    fn extent(&self) -> [Point; 2] {
        let [[left, top], [right, bottom]] = self.within.map(|at| at.map(|at| at as f64));
        let corners =
            [[left, top], [right + 1.0, top], [left, bottom + 1.0], [right + 1.0, bottom + 1.0]];
        extent(corners.into_iter().filter(|_| self.area > 0.0).map(self.in_picture()))
    }

    /// Bilinear, between the centres of the crop's pixels.
    fn at(&self, place: Point) -> Option<f64> {
        let last = (self.side - 1) as f64;
        place.iter().all(|at| (0.0..last).contains(at)).then(|| {
            let [x, y] = place.map(|at| at as usize);
            let [upper, lower] = [y, y + 1].map(|y| {
                let [left, right] = [x, x + 1].map(|x| f64::from(self.logits[y * self.side + x]));
                left + (right - left) * (place[0] - x as f64)
            });
            upper + (lower - upper) * (place[1] - y as f64)
        })
    }

    /// The rival's logit at each pixel in or next to this mask where it is positive.
    fn claims(&self, rival: &Self) -> Vec<(usize, i16)> {
        let in_picture = self.in_picture();
        let in_rival = |point| {
            rival.frame.locate(in_picture(point)).map(|at| at + (rival.side - 1) as f64 / 2.0)
        };
        let [origin, across, down] = [[0.5, 0.5], [1.5, 0.5], [0.5, 1.5]].map(in_rival);
        let [columns, rows] = [0, 1].map(|axis| {
            self.within[0][axis].saturating_sub(1)..(self.within[1][axis] + 2).min(self.side)
        });
        let claim = |(x, y): (usize, usize)| {
            let place = [0, 1].map(|at| {
                origin[at]
                    + x as f64 * (across[at] - origin[at])
                    + y as f64 * (down[at] - origin[at])
            });
            rival
                .at(place)
                .filter(|&logit| logit > 0.0)
                .map(|logit| (y * self.side + x, logit as i16))
        };
        rows.flat_map(|y| columns.clone().map(move |x| (x, y))).filter_map(claim).collect()
    }

    /// Without the pixels that a rival is surer of.
    pub fn outline<'a>(&self, rivals: impl Iterator<Item = &'a Self>, picture: Size) -> Polygon {
        let mut logits = Cow::from(&self.logits);
        for rival in rivals {
            let claims = self.claims(rival);
            let shared = claims.iter().filter(|(at, _)| self.logits[*at] > 0).count() as f64;
            if shared * self.frame.step[0] * self.frame.step[1]
                < NESTED_SHARE * self.area.min(rival.area)
            {
                for (at, claim) in claims {
                    logits.to_mut()[at] = logits[at].min(self.logits[at].saturating_sub(claim));
                }
            }
        }
        // Every box has an outline, even if the network sees nothing in it.
        let lacking = ONE.saturating_sub(logits.iter().copied().max().unwrap_or(0));
        if lacking > 0 {
            logits.to_mut().iter_mut().for_each(|logit| *logit = logit.saturating_add(lacking));
        }
        let size = Size::new(self.side, self.side);
        let mut rings = contours(&logits, size);
        let largest = rings.iter().map(|ring| signed_area(ring)).fold(0.0, f64::max);
        rings.retain(|ring| match signed_area(ring) {
            area if area.abs() < LEAST_RING * largest => false,
            area => area > 0.0 || mean_within(ring, &logits, size) < SURE_HOLE * f64::from(ONE),
        });
        let (in_picture, sides) = (self.in_picture(), [picture.width, picture.height]);
        let placed = |point| [0, 1].map(|at| in_picture(point)[at].clamp(0.0, sides[at] as f64));
        joined(
            rings
                .iter()
                .map(|ring| simplified(ring, TOLERANCE).into_iter().map(placed).collect())
                .collect(),
        )
    }
}

fn mean_within(ring: &[Point], logits: &[i16], size: Size) -> f64 {
    let mask = Mask::new(ring, size);
    let values = mask.runs().iter().flat_map(|run| &logits[run.clone()]);
    values.map(|&logit| f64::from(logit)).sum::<f64>() / mask.area() as f64
}

/// By 1, 2, 1 along each axis. Where a network is unsure, neighbouring pixels flicker, and that would
/// lengthen the perimeter.
#[inline(always)]
fn smooth(logits: &mut [i16], side: usize) {
    let mean =
        |[a, b, c]: [i16; 3]| ((i32::from(a) + 2 * i32::from(b) + i32::from(c) + 2) >> 2) as i16;
    for step in [1, side] {
        // Across, a row's ends meet those of its neighbours, which all lie outside the box.
        let before = logits.to_vec();
        let around = before.iter().zip(&before[step..]).zip(&before[2 * step..]);
        for (out, ((&a, &b), &c)) in logits[step..].iter_mut().zip(around) {
            *out = mean([a, b, c]);
        }
    }
}

/// For each field, the others whose masks may meet its own.
pub fn contested(runtime: Runtime<'_>, fields: &[Field]) -> Result<Vec<Vec<usize>>> {
    let extents = Vec::from_iter(fields.iter().map(Field::extent));
    let mut order = Vec::from_iter(0..fields.len());
    order.sort_unstable_by(|&a, &b| extents[a][0][0].total_cmp(&extents[b][0][0]));
    let mut rivals = vec![Vec::new(); fields.len()];
    for (place, &own) in order.iter().enumerate() {
        runtime.check()?;
        let [least, most] = extents[own];
        for &other in order[place + 1..].iter().take_while(|&&other| extents[other][0][0] < most[0])
        {
            if extents[other][0][1] < most[1] && least[1] < extents[other][1][1] {
                rivals[own].push(other);
                rivals[other].push(own);
            }
        }
    }
    Ok(rivals)
}
