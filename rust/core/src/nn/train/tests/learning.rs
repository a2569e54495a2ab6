//! The learner on a task that is not detection: which way do a picture's stripes run?

use rand::Rng;

use crate::Runtime;
use crate::image::Size;
use crate::nn::Operation::{Convolution, Depthwise, Pool};
use crate::nn::tests::{layer, output, random_network, relu, run};
use crate::nn::train::{Canvas, Learner, Loss, Schedule, Task};
use crate::nn::{Graph, INPUT_CHANNELS, Layout, Network, Painter, Precision, Workspace};
use crate::random::generator;
use crate::simd::SimdLevel;

const SIDE: usize = 32;
const CLASSES: usize = 3;
const STEPS: usize = 60;

struct Stripes;

impl Task for Stripes {
    type Truth = usize;
    const LEAST_WEIGHT: f32 = 1.0;

    fn sample(&self, rng: &mut impl Rng, _: &mut Painter, (layout, canvas): Canvas<'_>) -> usize {
        let (class, shift) = (rng.random_range(0..CLASSES), rng.random_range(0..6));
        for (x, y) in (0..SIDE * SIDE).map(|at| (at % SIDE, at / SIDE)) {
            let level = if ([x, y, x + y][class] + shift) % 6 < 3 { 100 } else { -100 };
            canvas[layout.at(x, y)..][..3].fill_with(|| level + rng.random_range(-200..200));
        }
        class
    }

    fn loss(&self, &class: &usize, outputs: &[Vec<f32>], gradients: &mut [Vec<f32>]) -> Loss {
        let logits = &outputs[0][..CLASSES];
        let log_total = logits.iter().map(|logit| logit.exp()).sum::<f32>().ln();
        for (at, (gradient, logit)) in gradients[0].iter_mut().zip(logits).enumerate() {
            *gradient = (logit - log_total).exp() - f32::from(at == class);
        }
        Loss { total: log_total - logits[class], weight: 1.0 }
    }
}

fn learner() -> Learner {
    learner_with(|_| {})
}

fn learner_with(change: impl Fn(&mut Schedule)) -> Learner {
    let layers = vec![
        relu(layer(0, Convolution, [32, 3, 2])),
        relu(layer(1, Depthwise, [32, 3, 2])),
        relu(layer(2, Convolution, [64, 1, 1])),
        layer(3, Pool, [64, 1, 1]),
        layer(4, Convolution, [32, 1, 1]),
    ];
    let outputs = vec![output("classes", 5, CLASSES)];
    let mut schedule = Schedule {
        steps: STEPS,
        batch: 8,
        side: SIDE,
        frozen: 1,
        head_rate: 0.03,
        depthwise_rate: 2.0,
        normalisation_rate: 1.0,
        output_rate: 1.0,
        momentum: 0.8,
        warm_up: 0.05,
        ..Schedule::default()
    };
    change(&mut schedule);
    let start = random_network(Graph::new(layers, outputs.clone()).unwrap());
    Learner::new(&start, &outputs, schedule, 0).unwrap()
}

/// For new samples, the class and the logits.
fn answers(network: &Network) -> Vec<(usize, Vec<f64>)> {
    let (size, mut rng) = (Size::new(SIDE, SIDE), generator(9));
    let (layout, runtime) =
        (Layout::new(size, INPUT_CHANNELS, 0), Runtime::new(SimdLevel::best(), 1));
    Vec::from_iter((0..60).map(|_| {
        let mut canvas = vec![0; layout.length()];
        let class = Stripes.sample(&mut rng, &mut Painter::default(), (layout, &mut canvas));
        let maps = run(network, runtime, &mut Workspace::default(), (size, &canvas), &[5]);
        (class, maps[0][..CLASSES].to_vec())
    }))
}

fn right(answers: &[(usize, Vec<f64>)]) -> usize {
    answers
        .iter()
        .filter(|(class, logits)| logits.iter().all(|&each| each <= logits[*class]))
        .count()
}

/// The root mean square of the logits' differences, over that of the first's logits.
fn difference(first: &[(usize, Vec<f64>)], second: &[(usize, Vec<f64>)]) -> f64 {
    let pairs = first.iter().zip(second).flat_map(|(a, b)| a.1.iter().zip(&b.1));
    let (errors, squares) =
        pairs.fold((0.0, 0.0), |sums, (a, b)| (sums.0 + (a - b).powi(2), sums.1 + a * a));
    (errors / squares).sqrt()
}

#[test]
fn adopting_new_statistics_keeps_the_answers() {
    let [adopted, replaced] = [3, 0].map(|steps| {
        let mut learner = learner_with(|own| (own.head_rate, own.adopting_steps) = (0.0, steps));
        let before = answers(&learner.network().unwrap());
        learner.learn(Runtime::new(SimdLevel::best(), 1), &Stripes, 0..3).unwrap();
        difference(&before, &answers(&learner.network().unwrap()))
    });
    assert!(adopted < 0.02 && replaced > 0.2, "off by {adopted} and {replaced}");
}

#[test]
fn it_learns_and_8_bits_keep_the_answers() {
    let (mut learner, runtime) = (learner(), Runtime::new(SimdLevel::best(), 2));
    assert!(right(&answers(&learner.network().unwrap())) < 40);
    learner.learn(runtime, &Stripes, 0..STEPS).unwrap();
    let rounded = learner.rounded_network(runtime, &Stripes).unwrap();
    let (wide, narrow) = (answers(&learner.network().unwrap()), answers(&rounded));
    assert!(rounded.precision() == Precision::Bits8 && right(&narrow) >= 58);
    assert!(difference(&wide, &narrow) < 0.02, "off by {}", difference(&wide, &narrow));
}

#[test]
fn neither_threads_nor_a_stop_change_the_network() {
    let [alone, together] = [1, 3].map(|threads| Runtime::new(SimdLevel::best(), threads));
    let (mut whole, mut stopped, mut resumed) = (learner(), learner(), learner());
    whole.learn(alone, &Stripes, 0..13).unwrap();
    stopped.learn(together, &Stripes, 0..7).unwrap();
    resumed.restore(&stopped.state()).unwrap();
    resumed.learn(together, &Stripes, 7..13).unwrap();
    let first = whole.rounded_network(alone, &Stripes).unwrap();
    assert!(first.weights() == resumed.rounded_network(together, &Stripes).unwrap().weights());
}
