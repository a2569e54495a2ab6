use rand::Rng;

use super::histogram::{ClassSamples, Histogram, map_histograms};
use super::pool::Feature;
use super::*;
use crate::Runtime;
use crate::cascade::scanner::{Cascade, CascadeStage, Model, Rect};
use crate::detection::Detection;
use crate::image::{GreyView, Size};
use crate::random::generator;
use crate::simd::SimdLevel;

const WINDOW: Size = Size::new(10, 9);

/// Noise; with `has_square`, under a brighter square.
fn windows(count: usize, has_square: bool, seed: u64) -> Vec<u8> {
    let mut rng = generator(seed);
    let in_square =
        |at: usize| has_square && (2..6).contains(&(at % 10)) && (3..7).contains(&(at / 10 % 9));
    (0..count * WINDOW.area())
        .map(|at| rng.random_range(0..150) + 50 * u8::from(in_square(at)))
        .collect()
}

#[test]
fn stages_generalise_and_are_the_same_on_any_runtime() {
    let (positives, negatives, scores) =
        (windows(700, true, 0), windows(700, false, 1), [0.0; 700]);
    for family in [Family::Haar, Family::Lbp] {
        let settings = StageSettings {
            window: WINDOW,
            family,
            trees: 6,
            depth: 2,
            shrinkage: 1.0,
            draws: 4096,
            seed: 0,
        };
        let train = |runtime| {
            boost_stage(runtime, [(&positives, &scores), (&negatives, &scores)], settings).unwrap()
        };
        let runtime = Runtime::new(SimdLevel::best(), 1);
        let trees = train(runtime);
        for level in SimdLevel::available() {
            assert_eq!(train(Runtime::new(level, 3)), trees);
        }
        let cascade = Cascade::new(Model {
            window: WINDOW,
            stages: vec![CascadeStage { trees, threshold: 0.0 }],
            carried: true,
        })
        .unwrap();
        let accepted = |has_square| {
            let verdicts =
                cascade.run_on_crops(runtime, &windows(500, has_square, 2), 0.0).unwrap();
            verdicts.iter().map(|verdict| verdict.passed).sum::<usize>()
        };
        assert!(
            accepted(true) > accepted(false) + 300,
            "{family:?}: {} and {}",
            accepted(true),
            accepted(false)
        );
    }
}

#[test]
fn lbp_histograms_equal_a_naive_count() {
    let pixels = windows(2500, false, 3);
    let members: Vec<(usize, u32)> =
        (0..2500).map(|index| (index * WINDOW.area(), index as u32 % 5)).collect();
    let mut expected = vec![0; 256];
    for &(origin, weight) in &members {
        let at = |x: usize, y: usize| pixels[origin + (2 + y) * WINDOW.width + 4 + x];
        let clockwise = [(0, 0), (1, 0), (2, 0), (2, 1), (2, 2), (1, 2), (0, 2), (0, 1)];
        expected[clockwise
            .iter()
            .fold(0, |code, &(x, y)| 2 * code + usize::from(at(x, y) >= at(1, 1)))] += weight;
    }
    let classes = [
        ClassSamples { pixels: &pixels, members },
        ClassSamples { pixels: &pixels, members: Vec::new() },
    ];
    let feature = [Feature::Lbp(Rect { x: 4, y: 2, width: 1, height: 1 })];
    for level in SimdLevel::available() {
        let counted =
            map_histograms(Runtime::new(level, 2), WINDOW, &feature, &classes, |_, histogram| {
                histogram.weights[0].to_vec()
            });
        assert_eq!(counted.unwrap()[0], expected);
    }
}

#[test]
fn haar_histograms_equal_a_naive_count() {
    let pixels = [windows(2500, true, 3), windows(300, false, 4)];
    let classes = [0, 1].map(|class| {
        let origins = (0..pixels[class].len()).step_by(WINDOW.area());
        ClassSamples {
            pixels: &pixels[class],
            members: origins.map(|at| (at, at as u32 % 7)).collect(),
        }
    });
    let rects = [[2, 3, 4, 4], [5, 0, 3, 2], [0, 6, 9, 3]].map(|[x, y, width, height]| Rect {
        x,
        y,
        width,
        height,
    });
    let value = |window: &[u8], is_triple: bool| {
        let inside = |rect: Rect| {
            let rows = window.chunks(WINDOW.width).skip(rect.y as usize).take(rect.height as usize);
            let pixels = rows.flat_map(|row| &row[rect.x as usize..][..rect.width as usize]);
            Vec::from_iter(pixels.map(|&pixel| f64::from(pixel)))
        };
        let mean = |values: &[f64]| values.iter().sum::<f64>() / values.len() as f64;
        let [first, second, third] = rects.map(|rect| mean(&inside(rect)));
        let inner = inside(Rect { x: 1, y: 1, width: 8, height: 7 });
        let spread =
            mean(&Vec::from_iter(inner.iter().map(|own| (own - mean(&inner)).powi(2)))).sqrt();
        (first - if is_triple { (second + third) / 2.0 } else { second }) / (56.0 * spread)
    };
    let features = [Feature::Pair([rects[0], rects[1]]), Feature::Triple(rects)];
    for level in SimdLevel::available() {
        let check = |feature, histogram: Histogram<'_>| {
            for (class, counted) in classes.iter().zip(histogram.weights) {
                let mut expected = vec![0; counted.len()];
                for &(origin, weight) in &class.members {
                    let own = value(&class.pixels[origin..], feature == features[1]);
                    let edges =
                        (1..counted.len()).map(|bin| f64::from(histogram.bins.lower_edge(bin)));
                    expected[edges.filter(|&edge| edge <= own).count()] += weight;
                }
                // A value on an edge may be rounded to either side.
                let moved: u32 = expected.iter().zip(counted).map(|(a, b)| a.abs_diff(*b)).sum();
                assert!(moved <= 24 && counted.iter().filter(|&&weight| weight > 0).count() > 15);
            }
        };
        map_histograms(Runtime::new(level, 2), WINDOW, &features, &classes, check).unwrap();
    }
}

#[test]
fn mined_windows_are_the_ones_that_the_scan_accepted() {
    let runtime = Runtime::new(SimdLevel::best(), 1);
    let (positives, negatives, scores) =
        (windows(300, true, 0), windows(300, false, 1), [0.0; 300]);
    let settings = StageSettings {
        window: WINDOW,
        family: Family::Haar,
        trees: 3,
        depth: 1,
        shrinkage: 1.0,
        draws: 512,
        seed: 0,
    };
    let trees =
        boost_stage(runtime, [(&positives, &scores), (&negatives, &scores)], settings).unwrap();
    let cascade = Cascade::new(Model {
        window: WINDOW,
        stages: vec![CascadeStage { trees, threshold: 0.0 }],
        carried: true,
    })
    .unwrap();
    let background = GreyView::new(&negatives, Size::new(180, 150)).unwrap();
    let mut seen = std::collections::HashSet::new();
    for orientation in 0..8 {
        let visit = Visit { orientation, min_scale: 0.93, share: 1.0, limit: 50, seed: 4 };
        let mined = mine(&cascade, runtime, background, &[], visit).unwrap();
        let verdicts = cascade.run_on_crops(runtime, &mined.windows, 0.0).unwrap();
        assert_eq!(verdicts.iter().map(|verdict| verdict.passed).sum::<usize>(), 50);
        assert!(seen.insert(mined.windows), "orientation {orientation} repeats another");
    }
}

#[test]
fn mining_keeps_out_of_a_labelled_region_in_every_orientation() {
    // The region is bright noise and the rest dark noise, so a window shows how much of it it covers.
    let (size, region) = (Size::new(170, 110), [100, 15, 55, 35]);
    let inside = |at: usize| {
        (region[0]..region[0] + region[2]).contains(&(at % size.width))
            && (region[1]..region[1] + region[3]).contains(&(at / size.width))
    };
    let mut rng = generator(0);
    let pixels: Vec<u8> =
        (0..size.area()).map(|at| rng.random_range(0..40) + 200 * u8::from(inside(at))).collect();
    let accept_all = Cascade::new(Model { window: WINDOW, stages: vec![], carried: true }).unwrap();
    let runtime = Runtime::new(SimdLevel::best(), 1);
    for orientation in 0..8 {
        let most_covered = |keep_out: &[Detection]| {
            let visit = Visit { orientation, min_scale: 1.0, share: 1.0, limit: 3000, seed: 0 };
            let mined =
                mine(&accept_all, runtime, GreyView::new(&pixels, size).unwrap(), keep_out, visit);
            let windows = mined.unwrap().windows;
            let bright = |window: &[u8]| window.iter().filter(|&&pixel| pixel > 120).count();
            windows.chunks(WINDOW.area()).map(bright).max().unwrap() as f64 / WINDOW.area() as f64
        };
        assert_eq!(most_covered(&[]), 1.0);
        let covered = most_covered(&[Detection::from_frame(region.map(|value| value as f64))]);
        assert!(covered < 0.3, "{covered} of a window in orientation {orientation}");
    }
}
