use rand::Rng;

use super::*;
use crate::image::{Image, Picture, Size, YCbCr};
use crate::random::generator;
use crate::simd::{SimdLevel, dispatch};

/// Noise whose strength changes from place to place, so that the gain takes many values.
fn picture(size: Size) -> YCbCr {
    let mut rng = generator(0);
    let mut plane = |size: Size| {
        let pixel = |index: usize| rng.random::<u8>() >> (index % size.width / 9 % 7);
        Image::new((0..size.area()).map(pixel).collect(), size).unwrap()
    };
    let half = size.halved();
    YCbCr { luma: plane(size), chroma: Some([plane(half), plane(half)]) }
}

fn naive_cell(image: &YCbCr, x: i64, y: i64) -> [i8; PLANES] {
    let at = |plane: &Image, x: i64, y: i64| {
        let Size { width, height } = plane.view().size();
        i32::from(
            plane.view().row(y.clamp(0, height as i64 - 1) as usize)
                [x.clamp(0, width as i64 - 1) as usize],
        )
    };
    let over_cell = |x: i64, y: i64, value: &dyn Fn(i64, i64) -> i32| -> i32 {
        (0..4).map(|pixel| value(2 * x + pixel % 2, 2 * y + pixel / 2)).sum()
    };
    let pixel = |x, y| at(&image.luma, x, y);
    let brightness = |x, y| over_cell(x, y, &pixel);
    let edge = |direction: usize, x, y| {
        let [a, b, c, d] = [[0, 0, 1, 0], [0, 0, 0, 1], [0, 0, 1, 1], [1, 0, 0, 1]][direction];
        over_cell(x, y, &|x, y| (pixel(x + a, y + b) - pixel(x + c, y + d)).abs())
    };
    let near = || (0..25).map(|cell| (x + cell % 5 - 2, y + cell / 5 - 2));
    let around: i32 = near().map(|(x, y)| brightness(x, y)).sum();
    let contrast: i32 =
        near().map(|(x, y)| (0..4).map(|way| edge(way, x, y)).sum::<i32>() / 4).sum();
    let scaled = |value: i32| (value * (4194304.0 / (contrast as f32 + 250.0)) as i32) >> 16;
    let weight = |apart: i64| (2 - apart.abs()) as i32;
    let smoothed: i32 = near().map(|(a, b)| weight(a - x) * weight(b - y) * brightness(a, b)).sum();
    let edges = [0, 1, 2, 3]
        .map(|way| (0..4).map(|cell| edge(way, x - cell % 2, y - cell / 2)).sum::<i32>());
    let mut values = vec![
        brightness(x, y) / 4 - 128,
        scaled(25 * brightness(x, y) - around) >> 1,
        scaled(smoothed + smoothed / 2 + smoothed / 16 - around),
    ];
    values.extend(edges.map(|edge| scaled(6 * edge) - 128));
    values.push(scaled(edges.iter().sum::<i32>() * 3 / 2) - 128);
    values.extend(image.chroma.iter().flatten().map(|plane| 2 * (at(plane, x, y) - 128)));
    std::array::from_fn(|plane| values.get(plane).map_or(0, |&value| value.clamp(-128, 127) as i8))
}

fn naive_window(cell: impl Fn(usize, usize) -> [i8; PLANES]) -> Window {
    let mut window = [0; WINDOW_VALUES + 1];
    for place in 0..WINDOW * WINDOW {
        for (plane, value) in cell(place % WINDOW, place / WINDOW).into_iter().enumerate() {
            window[plane * WINDOW * WINDOW + place] = value;
        }
    }
    window
}

#[test]
fn planes_equal_the_naive_loops_at_every_level_in_colour_and_grey() {
    let colour = picture(Size::new(151, 33));
    for level in SimdLevel::available() {
        let mut planes = Planes::default();
        for image in [&colour, &YCbCr { luma: colour.luma.clone(), chroma: None }] {
            let picture = Picture::new(level, image.view());
            dispatch!(level, simd => planes.fill(simd, picture.scaled([1.0; 2]), [-5, -3], Size::new(90, 24)));
            for (left, top) in [(0, 0), (25, 4), (58, 10), (76, 10)] {
                let cell = |x, y| naive_cell(image, (left + x) as i64 - 5, (top + y) as i64 - 3);
                assert_eq!(planes.window(left, top), naive_window(cell));
            }
        }
    }
}

#[test]
fn tiles_give_the_hits_of_the_naive_loops_at_every_level() {
    let mut rng = generator(1);
    let mut tree = || Tree {
        tests: std::array::from_fn(|_| Test {
            values: [rng.random_range(0..ZERO), rng.random_range(0..2 * ZERO).min(ZERO)],
            threshold: rng.random_range(-30..30),
        }),
        leaves: rng.random(),
    };
    let all = Vec::from_iter((0..3 * STAGE).map(|_| tree()));
    let size = Size::new(610, 210);
    let image = picture(size);
    let cells: Vec<Vec<_>> =
        (-5..111).map(|y| (-5..311).map(|x| naive_cell(&image, x, y)).collect()).collect();
    const SCORE_BIAS: i16 = 37;
    // Each stage passes about half of what reaches it.
    let mut thresholds = Vec::new();
    for stages in 1..=3 {
        let open =
            Trees::new(all[..stages * STAGE].to_vec(), [&thresholds[..], &[i16::MIN]].concat())
                .unwrap();
        let row = (0..300)
            .filter_map(|x| open.score(&naive_window(|right, down| cells[50 + down][x + right])));
        let mut sums = Vec::from_iter(row);
        sums.sort_unstable();
        thresholds.push(sums[sums.len() / 2]);
    }
    let raised = Trees::new(
        all.clone(),
        thresholds.iter().map(|threshold| threshold + SCORE_BIAS).collect(),
    );
    let (raised, trees) = (raised.unwrap(), Trees::new(all, thresholds).unwrap());
    let mut expected = Vec::new();
    for (x, y) in (0..302).flat_map(|x| (0..102).map(move |y| (x, y))) {
        let score = trees.score(&naive_window(|right, down| cells[y + down][x + right]));
        expected.extend(score.map(|sum| (2 * x as i64 + 4, 2 * y as i64 + 4, sum)));
    }
    assert!((1000..20_000).contains(&expected.len()), "{} hits", expected.len());
    assert_eq!(tiles(size, [1.0; 2]).count(), 4);
    for level in SimdLevel::available() {
        let (picture, mut planes) = (Picture::new(level, image.view()), Planes::default());
        let mut found = Vec::new();
        for tile in tiles(size, [1.0; 2]) {
            let tile = Tile { score_bias: SCORE_BIAS, ..tile };
            for hit in Scanner::new(&raised).scan(level, &picture, &tile, &mut planes) {
                let ([x, y], _) = tile.place(hit);
                found.push((x as i64, y as i64, hit.sum - SCORE_BIAS));
            }
        }
        found.sort_unstable();
        assert_eq!(found, expected);
    }
}
