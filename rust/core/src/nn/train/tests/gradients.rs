use rand::Rng;

use crate::image::Size;
use crate::nn::product::steps;
use crate::nn::tests::{layer, naive_maps, random_input, random_network, small_layers};
use crate::nn::train::depthwise::{Task, Windows, depthwise};
use crate::nn::train::dropout::drop_branches;
use crate::nn::train::stage::{Parameters, Stage};
use crate::nn::train::tape::{Scratch, Tape, Trained};
use crate::nn::{Graph, Layer, Layout, Operation};
use crate::parallel::Crew;
use crate::random::generator;
use crate::simd::SimdLevel;

const SIZE: Size = Size::new(24, 16);
const OUTPUTS: [usize; 3] = [10, 11, 13];

/// With a residual branch of two layers as well as one of a single layer, and with a pool.
fn small_graph() -> Graph {
    let mut layers = small_layers();
    layers[3].has_relu = true;
    layers[4] = Layer { channels: 64, has_relu: false, added: Some(3), ..layers[4] };
    layers[5].channels = 64;
    layers.extend([
        layer(6, Operation::Pool, [64, 1, 1]),
        layer(12, Operation::Convolution, [32, 1, 1]),
    ]);
    Graph::new(layers, Vec::new()).unwrap()
}

/// All but the first layer of a small network, and three samples.
fn batch(size: Size, in_integers: bool) -> (Trained, Vec<Tape>) {
    let network = random_network(small_graph());
    let stage = |layer: usize| {
        let mut stage = Stage::new(network.graph(), [layer, 1], size, &network.floats()[layer]);
        stage.pointwise.take_if(|_| !in_integers);
        stage
    };
    let trained = Trained::new(small_graph(), (1..13).map(stage).collect());
    let maps = [0, 1, 2].map(|seed| {
        naive_maps(network.graph(), &network.floats()[..1], size, &random_input(size, seed))
    });
    let tapes = Vec::from_iter(maps.iter().map(|maps| {
        let mut tape = trained.tape(size);
        tape.raw[1].iter_mut().zip(&maps[1]).for_each(|(out, &value)| *out = value as f32);
        tape
    }));
    (trained, tapes)
}

fn forward(level: SimdLevel, trained: &mut Trained, tapes: &mut [Tape]) {
    forward_in(false, level, trained, tapes);
}

fn forward_in(bytes: bool, level: SimdLevel, trained: &mut Trained, tapes: &mut [Tape]) {
    trained.stages.iter_mut().for_each(|stage| stage.prepare(level, bytes));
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
#[cfg(target_arch = "x86_64")]
fn integers_give_the_outputs_and_gradients_of_floats() {
    // The finest map has several blocks of pixels, and the coarsest an odd number.
    let size = Size::new(56, 24);
    let length = |values: &[f32]| values.iter().map(|value| value * value).sum::<f32>().sqrt();
    let levels = SimdLevel::available().into_iter();
    for (level, bytes) in levels.flat_map(|level| [(level, false), (level, true)]) {
        let outputs = [false, true].map(|in_integers| {
            let (mut trained, mut tapes) = batch(size, in_integers);
            forward_in(bytes, level, &mut trained, &mut tapes);
            [10, 11].map(|map| trained.read(level, &tapes[2], map)).to_vec()
        });
        // Both go forwards alike, since rounding moves some values across a ReLU's bend.
        let gradients = [false, true].map(|in_integers| {
            let (mut trained, mut tapes) = batch(size, true);
            forward_in(bytes, level, &mut trained, &mut tapes);
            for stage in trained.stages.iter_mut().filter(|_| !in_integers) {
                stage.pointwise = None;
                stage.prepare(level, false);
            }
            backward(level, &mut trained, &mut tapes);
            Vec::from_iter(trained.stages.iter().map(|stage| stage.gradient.weights.to_vec()))
        });
        for [floats, integers] in [outputs, gradients] {
            for (part, (wanted, got)) in floats.iter().zip(&integers).enumerate() {
                let errors = Vec::from_iter(wanted.iter().zip(got).map(|(a, b)| a - b));
                let error = length(&errors) / length(wanted);
                assert!(
                    0.0 < error && error < if bytes { 0.05 } else { 0.015 },
                    "part {part} is off by {error}"
                );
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
    for (stage, weights) in stages.iter().zip(&random_network(small_graph()).floats()[1..]) {
        let (after, before) = (stage.folded(), weights);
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
        let mut weights = vec![random_network(small_graph()).floats().remove(0)];
        weights.extend(trained.stages.iter().map(Stage::folded));
        let expected = naive_maps(&small_graph(), &weights, SIZE, &random_input(SIZE, 0));
        for map in OUTPUTS {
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
                for (sample, map) in (0..3).flat_map(|sample| OUTPUTS.map(|map| (sample, map))) {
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
            for (stage, number) in (0..12).flat_map(|stage| [0, 1, 2].map(|number| (stage, number)))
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
