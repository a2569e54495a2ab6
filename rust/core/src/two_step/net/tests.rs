use rand::Rng;

use super::*;
use crate::Runtime;
use crate::random::generator;
use crate::simd::SimdLevel;

fn architecture() -> Architecture {
    let layers = vec![
        Layer::Convolution { channels: 16, stride: 2 },
        Layer::Convolution { channels: 16, stride: 1 },
        Layer::Convolution { channels: 32, stride: 2 },
        Layer::Dense { channels: 32 },
        Layer::Dense { channels: 16 },
    ];
    Architecture::new(6, 6, layers).unwrap()
}

/// Nested loops in float64, with `rounded` applied to each hidden activation.
fn naive(
    net: &Architecture,
    parameters: &[f64],
    input: &[i16],
    rounded: fn(f64) -> f64,
) -> Vec<f64> {
    let mut values: Vec<f64> = input.iter().map(|&value| f64::from(value) / 256.0).collect();
    let (mut side, mut depth, mut parameters) = (net.input_side(), 6, parameters);
    for (index, &layer) in net.layers().iter().enumerate() {
        let (channels, kernel, stride, border, new_side) = match layer {
            Layer::Convolution { channels, stride } => {
                (channels, 3, stride, 1, side.div_ceil(stride))
            }
            Layer::Dense { channels } => (channels, side, 1, 0, 1),
        };
        let weights = parameters.split_off(..kernel * kernel * depth * channels).unwrap();
        let biases = parameters.split_off(..channels).unwrap();
        let mut next = Vec::new();
        for pixel in 0..new_side * new_side {
            let mut sums = biases.to_vec();
            for (tap, weights) in weights.chunks(channels).enumerate() {
                let y = (pixel / new_side * stride + tap / depth / kernel).wrapping_sub(border);
                let x = (pixel % new_side * stride + tap / depth % kernel).wrapping_sub(border);
                if x < side && y < side {
                    let value = values[(y * side + x) * depth + tap % depth];
                    sums.iter_mut().zip(weights).for_each(|(sum, weight)| *sum += weight * value);
                }
            }
            let is_last = index + 1 == net.layers().len();
            next.extend(sums.iter().map(|&sum| if is_last { sum } else { rounded(sum.max(0.0)) }));
        }
        (values, side, depth) = (next, new_side, channels);
    }
    values
}

/// Random inputs. Every output is to be the input's first value.
struct Noise(u64);

impl Batch for Noise {
    type Target = f32;

    fn sample(&self, index: usize, input: &mut [i16]) -> f32 {
        let mut rng = generator(self.0 * 1000 + index as u64);
        input.fill_with(|| rng.random_range(-400..400));
        f32::from(input[0]) / 256.0
    }

    fn loss(&self, target: &f32, outputs: &[f32], output_gradients: &mut [f32]) -> f32 {
        output_gradients
            .iter_mut()
            .zip(outputs)
            .for_each(|(derivative, output)| *derivative = output - target);
        output_gradients.iter().map(|derivative| derivative * derivative / 2.0).sum()
    }
}

fn inputs(count: usize) -> Vec<(Vec<i16>, f32)> {
    let sample = |index| {
        let mut input = vec![0; architecture().input_length()];
        let target = Noise(0).sample(index, &mut input);
        (input, target)
    };
    (0..count).map(sample).collect()
}

fn trained(runtime: Runtime<'_>, steps: usize) -> (Trainer, Vec<f32>) {
    let mut trainer = Trainer::new(architecture(), &mut generator(1));
    let losses =
        (1..=steps).map(|step| trainer.step(runtime, &Noise(step as u64), step, 0.02, 0.01));
    let losses = losses.map(Result::unwrap).collect();
    (trainer, losses)
}

#[test]
fn integer_outputs_equal_the_naive_loops_at_every_level() {
    let network = trained(Runtime::new(SimdLevel::best(), 1), 5).0.network();
    let parameters: Vec<f64> =
        network.parameters().iter().map(|&value| f64::from(value) / 4096.0).collect();
    for count in [0, 1, 6, 13] {
        let inputs: Vec<Vec<i16>> = inputs(count).into_iter().map(|(input, _)| input).collect();
        let rounded = |value: f64| (value * 256.0).round() / 256.0;
        let expected =
            inputs.iter().flat_map(|input| naive(&architecture(), &parameters, input, rounded));
        let expected: Vec<f32> = expected.map(|value| value as f32).collect();
        for level in SimdLevel::available() {
            assert_eq!(network.run(level, &mut network.activations(), &inputs.concat()), expected);
        }
    }
}

#[test]
fn gradients_equal_finite_differences_at_every_level() {
    let mut trainer = trained(Runtime::new(SimdLevel::best(), 1), 5).0;
    let (net, samples) = (architecture(), inputs(Trainer::BATCH));
    let parameters: Vec<f64> = trainer.parameters().into_iter().map(f64::from).collect();
    let loss_with = |index: usize, change: f64| -> f64 {
        let mut parameters = parameters.clone();
        parameters[index] += change;
        let errors = samples.iter().flat_map(|(input, target)| {
            let outputs = naive(&net, &parameters, input, |value| value);
            outputs.into_iter().map(move |output| output - f64::from(*target))
        });
        errors.map(|error| error * error / 2.0).sum()
    };
    let (mut rng, mut start, mut expected) = (generator(2), 0, Vec::new());
    for layer in net.connections() {
        let mut chosen: Vec<usize> = (0..8).map(|_| rng.random_range(0..layer.weights())).collect();
        chosen.extend([layer.weights(), layer.parameters() - 1]);
        for index in chosen.into_iter().map(|index| start + index) {
            expected.push((index, (loss_with(index, 1e-7) - loss_with(index, -1e-7)) / 2e-7));
        }
        start += layer.parameters();
    }
    assert!(expected.iter().filter(|(_, derivative)| derivative.abs() > 0.1).count() > 25);
    for level in SimdLevel::available() {
        let (loss, gradient) = trainer.loss_and_gradient(Runtime::new(level, 2), &Noise(0));
        assert!((f64::from(loss) / loss_with(0, 0.0) - 1.0).abs() < 1e-4);
        for &(index, derivative) in &expected {
            let error = (f64::from(gradient[index]) - derivative).abs();
            assert!(
                error < 1e-3 * (1.0 + derivative.abs()),
                "{index}: {} for {derivative}",
                gradient[index]
            );
        }
    }
}

#[test]
fn training_learns_and_does_not_depend_on_threads_or_restarts() {
    let runtime = Runtime::new(SimdLevel::best(), 1);
    let (whole, losses) = trained(runtime, 100);
    assert!(losses[99] < losses[0] / 10.0, "{losses:?}");
    let state = trained(Runtime::new(SimdLevel::best(), 3), 99).0.state();
    let mut resumed = Trainer::from_state(architecture(), &state).unwrap();
    resumed.step(runtime, &Noise(100), 100, 0.02, 0.01).unwrap();
    assert_eq!(resumed.state(), whole.state());
}
