//! The scanner against a naive loop that sums pixels and follows the skip rule window by window.

use proptest::prelude::*;
use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;

use super::*;
use crate::Runtime;
use crate::cascade::opencv::SkipRule;
use crate::image::{GreyView, Scaled, Size};
use crate::simd::SimdLevel;

const IMAGE: Size = Size::new(290, 24);

fn random_rule(rng: &mut ChaCha8Rng, window: Size, lbp: bool) -> Rule {
    loop {
        let mut any_rect = || {
            let [x, y, width, height] = [(); 4].map(|()| rng.random_range(0..6));
            Rect { x, y, width: width + 1, height: height + 1 }
        };
        let (cell, others) = (any_rect(), [any_rect(), any_rect()]);
        let whole = Rect { width: 2 * cell.width, height: 2 * cell.height, ..cell };
        let opposite = Rect { x: cell.x + cell.width, y: cell.y + cell.height, ..cell };
        let (rects, weights) = match rng.random_range(0..5) {
            0 => ([Rect { height: cell.height, ..whole }, cell, cell], [-1.0, 2.0, 0.0]),
            1 => ([Rect { width: cell.width, ..whole }, cell, cell], [1.0, -2.0, 0.0]),
            2 => ([whole, cell, opposite], [-1.0, 2.0, 2.0]),
            3 => ([cell, others[0], cell], [-1.0, 3.0, 0.0]),
            _ => ([cell, others[0], others[1]], [0.7, -0.4, -0.31]),
        };
        let haar = HaarFeature { rects, weights, tilted: rng.random_ratio(1, 2) };
        // Zero makes ties with the threshold common.
        let threshold = if rng.random() { 0.0 } else { rng.random_range(-0.1..0.1) };
        let rule = if lbp { Rule::Among(cell, rng.random()) } else { Rule::Below(haar, threshold) };
        let trees = vec![vec![Node { rule, children: [Child::Leaf(0.0); 2] }]];
        if Cascade::new(Model {
            window,
            stages: vec![CascadeStage { trees, threshold: 0.0 }],
            carried: false,
        })
        .is_ok()
        {
            return rule;
        }
    }
}

fn random_model(rng: &mut ChaCha8Rng, lbp: bool, carried: bool) -> Model {
    let window = Size::new(rng.random_range(7..20), rng.random_range(7..12));
    let tree = |rng: &mut ChaCha8Rng| -> Tree {
        let count = rng.random_range(1..4);
        let node = |index: usize| {
            let children = [(); 2].map(|()| match rng.random_range(index + 1..=count) {
                next if next < count => Child::Node(next),
                _ if carried => Child::Leaf(rng.random_range(-64..64) as f32 / 64.0),
                _ => Child::Leaf(rng.random_range(-1.0..1.0f32).powi(5)),
            });
            Node { rule: random_rule(rng, window, lbp), children }
        };
        (0..count).map(node).collect()
    };
    let stage = |index: usize| CascadeStage {
        trees: (0..2 + 4 * index).map(|_| tree(rng)).collect(),
        threshold: -0.2,
    };
    Model { window, stages: (0..4).map(stage).collect(), carried }
}

/// The stages passed and the last sum, or `None` for a flat window.
fn run_naively(model: &Model, pixel: impl Fn(i32, i32) -> i32, lbp: bool) -> Option<(usize, f64)> {
    let (width, height) = (model.window.width as i32, model.window.height as i32);
    let all = || (0..height).flat_map(|y| (0..width).map(move |x| (x, y)));
    let inner = || {
        all()
            .filter(|&(x, y)| x > 0 && y > 0 && x < width - 1 && y < height - 1)
            .map(|(x, y)| f64::from(pixel(x, y)))
    };
    let area = inner().count() as f64;
    let norm = (1.0
        / (area * inner().map(|value| value * value).sum::<f64>() - inner().sum::<f64>().powi(2))
            .sqrt()) as f32;
    if !lbp && area * f64::from(norm) >= 0.1 {
        return None;
    }
    let integral = |right: i32, below: i32, tilted: bool| {
        let covers = |&(x, y): &(i32, i32)| {
            y < below && if tilted { (x - right + 1).abs() < below - y } else { x < right }
        };
        all().filter(covers).map(|(x, y)| pixel(x, y)).sum()
    };
    let mut sum = 0.0;
    for (passed, stage) in model.stages.iter().enumerate() {
        sum = stage.sum(integral, norm) + if model.carried { sum } else { 0.0 };
        if sum < stage.pass_threshold() {
            return Some((passed, sum));
        }
    }
    Some((model.stages.len(), sum))
}

proptest! {
    #![proptest_config(ProptestConfig { failure_persistence: None, ..ProptestConfig::with_cases(24) })]

    #[test]
    fn every_level_equals_the_naive_scan(seed: u64, lbp: bool, carried: bool, coarse: bool, skips: bool) {
        let mut rng = ChaCha8Rng::seed_from_u64(seed);
        let model = random_model(&mut rng, lbp, carried);
        // Contrast comes and goes along each row, around the floor.
        let pixels: Vec<u8> = (0..IMAGE.area()).map(|at| rng.random_range(0..=(at % IMAGE.width % 60) as u8)).collect();
        let (columns, rows) = (-2..280, -1..4);
        let outcome = |x: i64, y: i64| {
            let clamp = |at: i64, length: usize| at.clamp(0, length as i64 - 1) as usize;
            let pixel = |right, down| pixels[clamp(y + i64::from(down), IMAGE.height) * IMAGE.width + clamp(x + i64::from(right), IMAGE.width)].into();
            run_naively(&model, pixel, lbp)
        };

        let step = 1 + usize::from(coarse);
        let refine_after = (!skips).then_some(2);
        let mut visited = std::collections::BTreeSet::new();
        for y in rows.clone().step_by(step) {
            let mut row = columns.clone().step_by(step);
            while let Some(x) = row.next() {
                visited.insert((y, x));
                match outcome(x, y) {
                    Some((0, _)) if skips => drop(row.next()),
                    Some((2.., _)) if !skips => visited.extend((0..9).map(|near| (y + near / 3 - 1, x + near % 3 - 1))),
                    _ => {}
                }
            }
        }
        let expected: Vec<Hit> = (visited.into_iter().filter(|(y, x)| rows.contains(y) && columns.contains(x)))
            .filter_map(|(y, x)| outcome(x, y).filter(|&(passed, _)| passed == 4).map(|(_, score)| Hit { grid: 0, x, y, score }))
            .collect();

        let image = Scaled { source: GreyView::new(&pixels, IMAGE).unwrap(), ratio: [1.0; 2] };
        let grids = vec![LevelGrid { image, scale: 1.0, columns, rows, coarse }];
        let plan = ScanPlan { grids, contrast_floor: 10.0, refine_after };
        let cascade = Cascade::new(model.clone()).unwrap();
        for level in SimdLevel::available() {
            let scan = if skips { Cascade::scan_with_rule::<SkipRule> } else { Cascade::scan };
            prop_assert_eq!(&scan(&cascade, Runtime::new(level, 1), &plan).unwrap(), &expected);
        }
    }
}

/// Windows on either side of a tile's edge, and round the corner where four tiles meet.
#[test]
fn refinement_crosses_the_edges_of_tiles() {
    let size = Size::new(TILE.width + 30, TILE.height + 30);
    let mut at_edges = 0;
    for seed in 0..6 {
        let mut rng = ChaCha8Rng::seed_from_u64(seed);
        let model = random_model(&mut rng, false, seed % 2 == 0);
        let pixels = Vec::from_iter((0..size.area()).map(|_| rng.random::<u8>()));
        let outcome = |x: i64, y: i64| {
            let pixel = |right: i32, down: i32| {
                pixels[(y as usize + down as usize) * size.width + x as usize + right as usize]
                    .into()
            };
            run_naively(&model, pixel, false)
        };
        let [columns, rows] =
            [TILE.width, TILE.height].map(|edge| edge as i64 - 6..edge as i64 + 6);
        let mut expected = Vec::new();
        for (y, x) in rows.clone().flat_map(|y| columns.clone().map(move |x| (y, x))) {
            let mut coarse = (0..9).map(|near| (x + near % 3 - 1, y + near / 3 - 1));
            let is_visited = coarse.any(|(x, y)| {
                x % 2 == 0 && y % 2 == 0 && outcome(x, y).is_some_and(|(passed, _)| passed >= 2)
            });
            if let Some((4, score)) = outcome(x, y).filter(|_| is_visited) {
                expected.push(Hit { grid: 0, x, y, score });
                at_edges += usize::from(x + 1 == TILE.width as i64 || y + 1 == TILE.height as i64);
            }
        }
        let image = Scaled { source: GreyView::new(&pixels, size).unwrap(), ratio: [1.0; 2] };
        let grid = LevelGrid {
            image,
            scale: 1.0,
            columns: 0..columns.end + 4,
            rows: 0..rows.end + 4,
            coarse: true,
        };
        let plan = ScanPlan { grids: vec![grid], contrast_floor: 10.0, refine_after: Some(2) };
        let cascade = Cascade::new(model.clone()).unwrap();
        for level in SimdLevel::available() {
            let mut hits = cascade.scan(Runtime::new(level, 2), &plan).unwrap();
            hits.retain(|hit| columns.contains(&hit.x) && rows.contains(&hit.y));
            assert_eq!(hits, expected);
        }
    }
    assert!(at_edges > 10, "{at_edges}");
}

#[test]
fn a_tree_that_loops_is_refused() {
    let mut model = random_model(&mut ChaCha8Rng::seed_from_u64(0), false, false);
    model.stages[1].trees[2][0].children[1] = Child::Node(0);
    let message = Cascade::new(model).err().unwrap().to_string();
    assert_eq!(message, "stage 1, weak classifier 2: node 0 leads to 0, which is not a later node");
}
