use rand::Rng;

use super::Recipe;
use super::assign::{Match, Prediction, assign};
use super::loss::Loss;
use super::samples::{Target, Truth};
use crate::dense::{Cell, Outputs};
use crate::image::Size;
use crate::nn::product::steps;
use crate::nn::tests::{naive_maps, naive_maps_of_floats, random_input, random_network};
use crate::nn::train::depthwise::{Task, Windows, depthwise};
use crate::nn::train::dropout::drop_branches;
use crate::nn::train::pointwise::Pointwise;
use crate::nn::train::stage::{Parameters, Stage};
use crate::nn::train::tape::{Scratch, Tape, Trained};
use crate::nn::{Graph, Layer, Layout};
use crate::parallel::Crew;
use crate::random::generator;
use crate::simd::SimdLevel;

const SIZE: Size = Size::new(24, 16);

/// With a residual branch of two layers as well as one of a single layer.
fn small_graph() -> Graph {
    let mut layers = crate::nn::tests::small_graph().layers().to_vec();
    layers[3].has_relu = true;
    layers[4] = Layer { channels: 64, has_relu: false, added: Some(3), ..layers[4] };
    layers[5].channels = 64;
    Graph::new(layers).unwrap()
}

/// All but the first layer of a small network, and three samples.
fn batch(size: Size, in_integers: bool) -> (Trained, Vec<Tape>) {
    let network = random_network(small_graph());
    let stage = |layer: usize| {
        let mut stage =
            Stage::new(network.graph(), layer, size, &network.weights()[layer].floats());
        stage.pointwise = (in_integers && stage.layer.kernel == 1)
            .then(|| Pointwise::new(stage.tables.input.channels, stage.layer.channels));
        stage.prepare(SimdLevel::best());
        stage
    };
    let trained = Trained::new(small_graph(), (1..11).map(stage).collect());
    let maps = [0, 1, 2].map(|seed| naive_maps(&network, size, &random_input(size, seed)));
    let tapes = Vec::from_iter(maps.iter().map(|maps| {
        let mut tape = trained.tape(size);
        tape.raw[1].iter_mut().zip(&maps[1]).for_each(|(out, &value)| *out = value as f32);
        tape
    }));
    (trained, tapes)
}

fn forward(level: SimdLevel, trained: &mut Trained, tapes: &mut [Tape]) {
    trained.forward(level, (&mut Crew::alone(), &mut [Scratch::default()]), tapes, 1.0);
}

/// The loss is the sum of the outputs, each times this.
fn factor(sample: usize, map: usize, at: usize) -> f32 {
    ((sample + 3 * map + 7 * at) as f32).sin()
}

fn backward(level: SimdLevel, trained: &mut Trained, tapes: &mut [Tape]) {
    let crew = (&mut Crew::alone(), &mut [Scratch::default()][..]);
    trained.backward(level, crew, tapes, |sample, map, out| {
        out.iter_mut().enumerate().for_each(|(at, out)| *out = factor(sample, map, at));
    });
}

#[test]
fn integers_give_the_outputs_and_gradients_of_floats() {
    // The finest map has several blocks of pixels, and the coarsest an odd number.
    let size = Size::new(40, 24);
    let length = |values: &[f32]| values.iter().map(|value| value * value).sum::<f32>().sqrt();
    for level in SimdLevel::available() {
        let outputs = [false, true].map(|in_integers| {
            let (mut trained, mut tapes) = batch(size, in_integers);
            forward(level, &mut trained, &mut tapes);
            [10, 11].map(|map| trained.read(level, &tapes[2], map)).to_vec()
        });
        // Both go forwards alike, since rounding moves some values across a ReLU's bend.
        let gradients = [false, true].map(|in_integers| {
            let (mut trained, mut tapes) = batch(size, true);
            forward(level, &mut trained, &mut tapes);
            trained
                .stages
                .iter_mut()
                .for_each(|stage| drop(stage.pointwise.take_if(|_| !in_integers)));
            backward(level, &mut trained, &mut tapes);
            Vec::from_iter(trained.stages.iter().map(|stage| stage.gradient.weights.to_vec()))
        });
        for [floats, integers] in [outputs, gradients] {
            for (part, (wanted, got)) in floats.iter().zip(&integers).enumerate() {
                let errors = Vec::from_iter(wanted.iter().zip(got).map(|(a, b)| a - b));
                let error = length(&errors) / length(wanted);
                assert!(0.0 < error && error < 0.015, "part {part} is off by {error}");
            }
        }
    }
}

#[test]
fn depthwise_kernels_match_plain_loops() {
    // A row is taken eight pixels at a time, then two, then one.
    let (size, channels) = (Size::new(11, 3), 32);
    let noise =
        |length: usize, seed| Vec::from_iter((0..length).map(|at| factor(seed, 0, at * at % 997)));
    for (kernel, stride) in [(3, 1), (3, 2), (5, 1), (5, 2)] {
        let layout =
            Layout::new(Size::new(stride * size.width, stride * size.height), channels, kernel / 2);
        let (values, weights) = (noise(layout.length(), 0), noise(kernel * kernel * channels, 1));
        let gradient = noise(size.area() * channels, 2);
        let (mut map, mut of_weights) = (vec![1.0; gradient.len()], vec![1.0; weights.len()]);
        for (at, sum) in map.iter_mut().enumerate() {
            let (x, y, channel) =
                (at / channels % size.width, at / channels / size.width, at % channels);
            for tap in 0..kernel * kernel {
                let (x, y) = (stride * x + tap % kernel, stride * y + tap / kernel);
                let value = values[y * layout.row_length() + x * layout.pitch + channel];
                *sum += value * weights[tap * channels + channel];
                of_weights[tap * channels + channel] += value * gradient[at];
            }
        }
        let (windows, pixels) =
            (Windows { values: &values, layout, kernel, stride }, &steps(size.area(), channels));
        for level in SimdLevel::available() {
            let (mut first, mut second) = (vec![1.0; map.len()], vec![1.0; weights.len()]);
            depthwise(
                level,
                windows,
                Task::Convolve { weights: &weights, out: &mut first, adds: true },
            );
            depthwise(
                level,
                windows,
                Task::WeightGradient { gradient: &gradient, pixels, out: &mut second },
            );
            let mut pairs = first.iter().zip(&map).chain(second.iter().zip(&of_weights));
            assert!(pairs.all(|(got, wanted)| (got - wanted).abs() < 1e-4), "{kernel} by {stride}");
        }
    }
}

#[test]
fn unfolding_and_folding_the_normalisation_change_nothing() {
    let stages = batch(SIZE, false).0.stages;
    for (stage, weights) in stages.iter().zip(&random_network(small_graph()).weights()[1..]) {
        let (after, before) = (stage.folded(), weights.floats());
        let mut pairs = after
            .weights
            .iter()
            .zip(&before.weights)
            .chain(after.biases.iter().zip(&before.biases));
        assert!(pairs.all(|(a, b)| (a - b).abs() < 1e-4));
    }
}

#[test]
fn the_folded_network_gives_what_training_saw() {
    for level in SimdLevel::available() {
        let (mut trained, mut tapes) = batch(SIZE, false);
        forward(level, &mut trained, &mut tapes);
        let mut weights = vec![random_network(small_graph()).weights()[0].floats()];
        weights.extend(trained.stages.iter().map(Stage::folded));
        let expected = naive_maps_of_floats(&small_graph(), &weights, SIZE, &random_input(SIZE, 0));
        for map in [10, 11] {
            for (&value, wanted) in trained.read(level, &tapes[0], map).iter().zip(&expected[map]) {
                assert!((f64::from(value) - wanted).abs() < 1e-3, "{value} for {wanted}");
            }
        }
    }
}

fn part(parameters: &mut Parameters, number: usize) -> &mut [f32] {
    [&mut parameters.weights[..], &mut parameters.gains, &mut parameters.biases]
        .into_iter()
        .nth(number)
        .unwrap()
}

#[test]
fn gradients_match_finite_differences() {
    for level in SimdLevel::available() {
        for dropped_share in [0.0, 1.0 / 3.0] {
            let (mut trained, mut tapes) = batch(SIZE, false);
            drop_branches(&mut generator(1), &trained.graph, dropped_share, &mut tapes);
            let skipped = (0..12).filter(|&map| tapes.iter().any(|tape| tape.gates[map] == 0.0));
            assert!(dropped_share == 0.0 || skipped.eq([4, 5, 8]));
            let mut loss = |trained: &mut Trained, is_learnt: bool| {
                forward(level, trained, &mut tapes);
                let mut total = 0.0;
                for (sample, map) in (0..3).flat_map(|sample| [(sample, 10), (sample, 11)]) {
                    let values = trained.read(level, &tapes[sample], map).into_iter().enumerate();
                    total += values
                        .map(|(at, value)| f64::from(value * factor(sample, map, at)))
                        .sum::<f64>();
                }
                if is_learnt {
                    backward(level, trained, &mut tapes);
                }
                total
            };
            // Twice, so that anything left over from one step would spoil the next.
            loss(&mut trained, true);
            loss(&mut trained, true);
            let mut rng = generator(2);
            for (stage, number) in (0..10).flat_map(|stage| [0, 1, 2].map(|number| (stage, number)))
            {
                let gradient = part(&mut trained.stages[stage].gradient, number).to_vec();
                let length = gradient.iter().map(|value| value * value).sum::<f32>().sqrt();
                if trained.stages[stage].is_output && number == 1 {
                    assert_eq!(length, 0.0);
                    continue;
                }
                // Along the gradient and a random direction at once: each finds faults that the other misses.
                let spread = (gradient.len() as f32).sqrt();
                let step = gradient.iter().map(|value| {
                    2e-3 * (value / length.max(1.0) + rng.random_range(-1.0..1.0) / spread)
                });
                let step = Vec::from_iter(step);
                let [up, down, _] = [1.0, -2.0, 1.0].map(|times| {
                    let values = part(&mut trained.stages[stage].parameters, number);
                    values.iter_mut().zip(&step).for_each(|(value, step)| *value += times * step);
                    trained.stages[stage].prepare(level);
                    loss(&mut trained, false)
                });
                let expected: f32 = gradient.iter().zip(&step).map(|(a, b)| 2.0 * a * b).sum();
                let error = ((up - down) as f32 - expected).abs();
                assert!(
                    error < 0.03 * expected.abs() + 5e-4,
                    "stage {stage}, part {number}: {} for {expected}",
                    up - down
                );
            }
        }
    }
}

const OUTPUTS: Outputs = Outputs { classes: 3, landmarks: 2 };

fn recipe() -> Recipe {
    let (box_weight, class_weight, landmark_weight) = (3.0, 1.5, 5.0);
    Recipe {
        box_weight,
        class_weight,
        landmark_weight,
        cells_per_object: 10,
        iou_power: 6.0,
        ..Recipe::default()
    }
}

fn predict(cell: Cell, values: &[f32]) -> Prediction<'_> {
    Prediction { cell, values, edges: cell.edges(&values[Outputs::EDGES]) }
}

#[test]
fn the_gradient_of_the_loss_matches_finite_differences() {
    let landmarks = vec![Some([30.3, 21.7]), None];
    let target =
        Target { edges: [11.0, 14.0, 47.0, 39.0], class: 1, landmarks, landmark_weight: 0.5 };
    let truth =
        Truth { targets: vec![target.clone(), Target { class: 2, ..target }], ignored: Vec::new() };
    let (loss, mut rng) =
        (Loss { recipe: &recipe(), outputs: OUTPUTS, truth: &truth }, generator(3));
    for found in [Some(Match { target: 0, quality: 0.7 }), None].repeat(10) {
        let values = Vec::from_iter((0..OUTPUTS.channels()).map(|_| rng.random_range(-1.0..1.0)));
        let of = |values: &[f32], gradient: &mut [f32]| {
            loss.of_cell(&predict(Cell::new(3, 3, 8), values), found, gradient)
        };
        let mut gradient = vec![0.0; values.len()];
        of(&values, &mut gradient);
        for (channel, expected) in gradient.into_iter().enumerate() {
            let [up, down] = [5e-4, -5e-4].map(|step| {
                let mut values = values.clone();
                values[channel] += step;
                of(&values, &mut [0.0; 32])
            });
            assert!(((up - down) / 1e-3 - expected).abs() < 5e-3, "channel {channel}");
        }
    }
}

#[test]
fn tiny_and_nested_objects_all_get_cells() {
    let values = [0.0; 32];
    let predictions =
        Vec::from_iter((0..64).map(|at| predict(Cell::new(at % 8, at / 8, 8), &values)));
    let boxes = [[8.0, 8.0, 40.0, 40.0], [10.0, 10.0, 38.0, 38.0], [54.5, 54.5, 57.0, 57.0]];
    let targets = boxes.map(|edges| Target { edges, ..Target::default() });
    let matches = assign(&recipe(), OUTPUTS, &predictions, &targets);
    let counts = [0, 1, 2]
        .map(|target| matches.iter().flatten().filter(|found| found.target == target).count());
    assert!(counts[0] >= 3 && counts[1] >= 3 && counts[2] >= 1, "{counts:?}");
    assert!(matches[0].is_none());
}
