//! What lies inside a polygon, row by row.

use std::ops::Range;

use super::{Point, edges, extent};
use crate::image::Size;

/// The rows at which a pixel's coverage is sampled.
const SUB_ROWS: usize = 4;

/// Gives the stretches inside a polygon, at one height after another from the top down.
pub(super) struct Scanner {
    /// Each from its upper end, so that both ways over a bridge give the same crossing. The highest is last.
    waiting: Vec<[Point; 2]>,
    active: Vec<[Point; 2]>,
    crossings: Vec<f64>,
}

impl Scanner {
    pub fn new(polygon: &[Point]) -> Self {
        let downwards = |[a, b]: [Point; 2]| if a[1] < b[1] { [a, b] } else { [b, a] };
        let mut waiting = Vec::from_iter(edges(polygon).map(downwards));
        waiting.sort_unstable_by(|a, b| b[0][1].total_cmp(&a[0][1]));
        Self { waiting, active: Vec::new(), crossings: Vec::new() }
    }

    pub fn spans_at(&mut self, y: f64) -> &[[f64; 2]] {
        while let Some(edge) = self.waiting.pop_if(|[top, _]| top[1] <= y) {
            self.active.push(edge);
        }
        self.active.retain(|[_, bottom]| bottom[1] > y);
        self.crossings.clear();
        self.crossings.extend(
            self.active.iter().map(|[a, b]| a[0] + (b[0] - a[0]) * (y - a[1]) / (b[1] - a[1])),
        );
        self.crossings.sort_unstable_by(f64::total_cmp);
        self.crossings.as_chunks().0
    }
}

/// The pixels whose centres lie between two places.
fn centres_within([from, to]: [f64; 2], length: usize) -> Range<usize> {
    let first_from = |place: f64| ((place - 0.5).ceil() as usize).min(length);
    first_from(from)..first_from(to)
}

/// The pixels whose centres lie inside a polygon.
#[derive(Debug, Clone, Default)]
pub struct Mask {
    /// Rising runs of pixels, which are numbered row by row.
    runs: Vec<Range<usize>>,
    area: usize,
    columns: Range<usize>,
}

impl Mask {
    pub fn new(polygon: &[Point], picture: Size) -> Self {
        let ([least, most], mut scanner) = (extent(polygon.iter().copied()), Scanner::new(polygon));
        let mut runs = Vec::new();
        for y in centres_within([least[1], most[1]], picture.height) {
            let spans = scanner.spans_at(y as f64 + 0.5).iter();
            let own = spans.map(|&span| centres_within(span, picture.width));
            let start = y * picture.width;
            runs.extend(
                own.filter(|run| !run.is_empty()).map(|run| start + run.start..start + run.end),
            );
        }
        let area = runs.iter().map(Range::len).sum();
        Self { runs, area, columns: centres_within([least[0], most[0]], picture.width) }
    }

    pub fn runs(&self) -> &[Range<usize>] {
        &self.runs
    }

    pub fn area(&self) -> usize {
        self.area
    }

    /// The pixels that both hold.
    pub fn shared_area(&self, other: &Self) -> usize {
        if shared(&self.columns, &other.columns) == 0 {
            return 0;
        }
        let (mut own, mut others, mut total) = (&self.runs[..], &other.runs[..], 0);
        while let ([a, later @ ..], [b, other_later @ ..]) = (own, others) {
            total += shared(a, b);
            if a.end < b.end { own = later } else { others = other_later }
        }
        total
    }
}

fn shared(a: &Range<usize>, b: &Range<usize>) -> usize {
    a.end.min(b.end).saturating_sub(a.start.max(b.start))
}

/// Adds to each pixel the share of it that lies inside.
pub fn add_coverage(polygon: &[Point], width: usize, pixels: &mut [f32]) {
    let mut scanner = Scanner::new(polygon);
    for (y, row) in pixels.chunks_exact_mut(width).enumerate() {
        for part in 0..SUB_ROWS {
            for span in scanner.spans_at(y as f64 + (part as f64 + 0.5) / SUB_ROWS as f64) {
                let [from, to] = span.map(|x| x.clamp(0.0, width as f64) as f32);
                let first = from as usize;
                for (pixel, x) in row[first..to.ceil() as usize].iter_mut().zip(first as i32..) {
                    *pixel += (to.min(x as f32 + 1.0) - from.max(x as f32)) / SUB_ROWS as f32;
                }
            }
        }
    }
}
