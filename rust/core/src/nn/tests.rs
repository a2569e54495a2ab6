use rand::Rng;

use super::*;
use crate::Runtime;
use crate::arrays::Arrays;
use crate::image::{Frame, Picture, Size, YCbCr};
use crate::random::generator;
use crate::simd::SimdLevel;
use Operation::{Convolution, Depthwise, Pool};

pub fn layer(input: usize, operation: Operation, [channels, kernel, stride]: [usize; 3]) -> Layer {
    Layer { input, channels, kernel, stride, operation, has_relu: false, added: None }
}

pub fn relu(layer: Layer) -> Layer {
    Layer { has_relu: true, ..layer }
}

fn adding(map: usize, layer: Layer) -> Layer {
    Layer { added: Some(map), ..layer }
}

pub fn output(name: &str, map: usize, channels: usize) -> Output {
    Output { name: name.into(), map, channels }
}

/// The usual kinds of layer, and every block size.
pub fn small_layers() -> Vec<Layer> {
    vec![
        relu(layer(0, Convolution, [32, 3, 2])),
        relu(layer(1, Convolution, [32, 1, 1])),
        relu(layer(2, Convolution, [64, 3, 2])),
        layer(3, Depthwise, [64, 5, 1]),
        relu(layer(4, Convolution, [128, 1, 1])),
        relu(layer(5, Depthwise, [128, 3, 2])),
        layer(6, Convolution, [96, 1, 1]),
        adding(7, layer(7, Depthwise, [96, 3, 1])),
        adding(8, layer(3, Convolution, [96, 1, 1])),
        layer(9, Convolution, [32, 1, 1]),
        layer(8, Convolution, [32, 1, 1]),
    ]
}

fn full_graph() -> Graph {
    let mut layers = small_layers();
    layers.extend([
        layer(4, Depthwise, [64, 7, 1]),
        layer(12, Depthwise, [64, 1, 1]),
        layer(13, Depthwise, [64, 5, 2]),
        layer(7, Pool, [96, 1, 1]),
        layer(15, Convolution, [64, 1, 1]),
        relu(layer(5, Pool, [128, 1, 1])),
    ]);
    let outputs = [("fine", 10, 32), ("coarse", 11, 7), ("inner", 7, 96), ("wide", 14, 40)];
    let outputs = outputs.into_iter().chain([("classes", 16, 33), ("means", 17, 128)]);
    Graph::new(layers, outputs.map(|(name, map, channels)| output(name, map, channels)).collect())
        .unwrap()
}

pub fn random_network(graph: Graph) -> Network {
    let mut rng = generator(1);
    let mut uniform =
        |count, most: f32| Vec::from_iter((0..count).map(|_| rng.random_range(-most..most)));
    let layers = Vec::from_iter(graph.layers().iter().enumerate().map(|(index, layer)| {
        let weights = uniform(graph.weight_count(index), 2.0 / (graph.fan_in(index) as f32).sqrt());
        let (biases, means) = (uniform(layer.channels, 0.5), uniform(layer.channels, 0.5));
        FloatWeights { weights, biases, means, deviations: vec![0.8; layer.channels] }
    }));
    Network::from_floats(graph, &layers).unwrap()
}

/// Every weight is as large as it may be, and the units are so small that many codes are 0 or 255.
fn extreme_network(graph: Graph) -> Network {
    let (mut rng, mut units) = (generator(2), Vec::new());
    let weights = Vec::from_iter(graph.layers().iter().enumerate().map(|(index, layer)| {
        let weights = (0..graph.weight_count(index)).map(|_| if rng.random() { 64 } else { -64 });
        let weights = weights.collect();
        let mut each = |range: std::ops::Range<f32>| {
            Vec::from_iter((0..layer.channels).map(|_| rng.random_range(range.clone())))
        };
        let scale = 0.025 / (graph.fan_in(index) as f32).sqrt();
        units.push(each(0.01..0.03));
        let (scales, biases) = (each(scale / 2.0..scale), each(-0.5..0.5));
        Weights { weights, scales, biases, means: each(0.0..1.0), deviations: each(0.0..1.0) }
    }));
    Network::new(graph, Precision::Bits8, weights, &units).unwrap()
}

/// Whole bytes, with black and white among them.
pub fn random_input(size: Size, seed: u64) -> Vec<i16> {
    let mut rng = generator(seed);
    let values = (0..size.area() * INPUT_CHANNELS).map(|_| rng.random_range(-30..300i16));
    values.map(|byte| 4 * (byte.clamp(0, 255) - 114)).collect()
}

/// Every map, by plain loops in 64-bit floats.
pub fn naive_maps(
    graph: &Graph,
    layers: &[FloatWeights],
    size: Size,
    input: &[i16],
) -> Vec<Vec<f64>> {
    let mut maps =
        vec![Vec::from_iter(input.iter().map(|&value| f64::from(value) / f64::from(ONE)))];
    for (index, weights) in layers.iter().enumerate() {
        maps.push(naive_layer(graph, index, weights, size, &maps));
    }
    maps
}

fn naive_layer(
    graph: &Graph,
    index: usize,
    floats: &FloatWeights,
    size: Size,
    maps: &[Vec<f64>],
) -> Vec<f64> {
    let (layer, FloatWeights { weights, biases, .. }) = (graph.layers()[index], floats);
    let (from, to) = (graph.maps()[layer.input], graph.maps()[index + 1]);
    let Size { width, height } = from.size(size);
    let value = |at: usize| {
        let (pixel, channel) = (at / to.channels, at % to.channels);
        let (x, y) = (pixel % to.size(size).width, pixel / to.size(size).width);
        let mut sum = f64::from(biases[channel]);
        if layer.operation == Pool {
            let total: f64 = maps[layer.input][channel..].iter().step_by(from.channels).sum();
            sum += f64::from(weights[channel]) * total / (width * height) as f64;
        }
        let is_depthwise = layer.operation == Depthwise;
        let inputs = if is_depthwise { 1 } else { from.channels };
        for row in (0..graph.fan_in(index)).filter(|_| layer.operation != Pool) {
            let (tap, source) = (row / inputs, if is_depthwise { channel } else { row % inputs });
            let x = (x * layer.stride + tap % layer.kernel).wrapping_sub(layer.kernel / 2);
            let y = (y * layer.stride + tap / layer.kernel).wrapping_sub(layer.kernel / 2);
            if x < width && y < height {
                let weight = f64::from(weights[row * to.channels + channel]);
                sum += weight * maps[layer.input][(y * width + x) * from.channels + source];
            }
        }
        if let Some(added) = layer.added {
            let other = graph.maps()[added];
            let by = other.stride / to.stride;
            sum += maps[added][(y / by * other.size(size).width + x / by) * to.channels + channel];
        }
        if layer.has_relu { sum.max(0.0) } else { sum }
    };
    (0..to.size(size).area() * to.channels).map(value).collect()
}

/// These maps of the input, with zeros for the channels that are not computed.
pub fn run(
    network: &Network,
    runtime: Runtime<'_>,
    workspace: &mut Workspace,
    (size, input): (Size, &[i16]),
    wanted: &[usize],
) -> Vec<Vec<f64>> {
    let (graph, plan) = (network.graph(), Plan::new(network.graph(), wanted.iter().copied()));
    runtime.with_crew(8, |crew| {
        let maps = network.run((runtime.simd, crew), &plan, workspace, size, |_, rows, canvas| {
            canvas.copy_from_slice(
                &input[rows.start * size.width * INPUT_CHANNELS..][..canvas.len()],
            );
        });
        Vec::from_iter(wanted.iter().map(|&map| {
            let (own, used) = (graph.maps()[map], graph.used_channels(map));
            let mut values = vec![0.0; own.size(size).area() * own.channels];
            maps.get(map).read_all(&mut values);
            values.chunks_mut(own.channels).for_each(|pixel| pixel[used..].fill(0.0));
            values.into_iter().map(f64::from).collect()
        }))
    })
}

#[test]
fn every_level_and_count_of_threads_gives_the_bits_that_plain_loops_confirm() {
    // One workspace serves every size and precision, so stale values would show in a border.
    let (graph, mut workspace) = (full_graph(), Workspace::default());
    let all = Vec::from_iter(0..graph.maps().len());
    for network in [random_network(full_graph()), extreme_network(full_graph())] {
        for size in [Size::new(56, 40), Size::new(8, 8), Size::new(8, 72), Size::new(104, 16)] {
            let input = (size, &random_input(size, 0)[..]);
            let best = Runtime::new(SimdLevel::best(), 1);
            let maps = run(&network, best, &mut workspace, input, &all);
            assert_eq!(maps[0], naive_maps(&graph, &[], size, input.1)[0]);
            for (index, floats) in network.floats().iter().enumerate() {
                // From the maps that the network itself made, so that only one rounding is allowed.
                let expected = naive_layer(&graph, index, floats, size, &maps);
                let Coding { units, zero, limits, is_wide } = network.coding(index + 1);
                // A sum is rounded twice, and so is a bias in 16 bits.
                let is_twice = *is_wide || graph.layers()[index].added.is_some();
                for (at, (value, expected)) in maps[index + 1].iter().zip(expected).enumerate() {
                    let unit = f64::from(units[at % units.len()]);
                    let [least, most] = limits.map(|code| f64::from(i32::from(code) - zero));
                    let error = (value / unit - (expected / unit).clamp(least, most)).abs();
                    let is_used = at % units.len() < graph.used_channels(index + 1);
                    let allowed = if is_twice { 1.02 } else { 0.52 };
                    assert!(!is_used || error < allowed, "layer {index} is off by {error} at {at}");
                }
                assert!(maps[index + 1].iter().any(|value| value.abs() > 0.3));
            }
            let named = Vec::from_iter(graph.outputs().iter().map(|output| output.map));
            for (level, threads) in SimdLevel::available().into_iter().zip([3, 2, 5, 1].repeat(2)) {
                let own =
                    run(&network, Runtime::new(level, threads), &mut workspace, input, &named);
                assert!(own.iter().eq(named.iter().map(|&map| &maps[map])), "{}", level.name());
            }
        }
    }
}

#[test]
fn only_the_layers_that_an_output_needs_are_run() {
    let graph = full_graph();
    let layers = |name| Plan::new(&graph, [graph.output(name).unwrap().map]).layers().to_vec();
    assert_eq!(layers("means"), [0, 1, 2, 3, 4, 16]);
    assert_eq!(layers("coarse"), [0, 1, 2, 3, 4, 5, 6, 7, 10]);
    assert!(graph.output("other").unwrap_err().to_string().contains("no output 'other'"));
}

#[test]
fn a_network_comes_back_from_its_arrays_unless_a_pair_of_weights_could_saturate() {
    for network in [random_network(full_graph()), extreme_network(full_graph())] {
        let mut arrays = Arrays::default();
        network.write_arrays(&mut arrays);
        let again = Network::from_arrays(&arrays).unwrap();
        assert!(again.graph() == network.graph() && again.floats() == network.floats());
    }
    let network = extreme_network(full_graph());
    // Neighbouring inputs of a convolution, and neighbouring rows of a depthwise kernel.
    for (layer, first, second) in [(1, 0, 32), (3, 5 * 64, 10 * 64)] {
        let mut weights = network.weights().to_vec();
        (weights[layer].weights[first], weights[layer].weights[second]) = (64, 65);
        let units =
            Vec::from_iter((1..=weights.len()).map(|map| network.coding(map).units.clone()));
        let error = Network::new(full_graph(), Precision::Bits8, weights, &units).unwrap_err();
        assert!(error.to_string().contains("add up to more than 128"));
    }
}

#[test]
fn a_graph_that_does_not_connect_is_refused() {
    let changed = |index: usize, change: fn(&mut Layer)| {
        let mut layers = full_graph().layers().to_vec();
        change(&mut layers[index]);
        Graph::new(layers, Vec::new()).unwrap_err().to_string()
    };
    assert!(changed(2, |layer| layer.input = 3).contains("layer 2 reads a map that comes after"));
    assert!(changed(1, |layer| layer.channels = 48).contains("multiple of 32"));
    assert!(changed(1, |layer| layer.kernel = 2).contains("kernel"));
    assert!(changed(3, |layer| layer.channels = 32).contains("depthwise"));
    assert!(changed(8, |layer| layer.added = Some(3)).contains("does not fit"));
    assert!(changed(8, |layer| layer.added = Some(9)).contains("does not fit"));
    assert!(changed(15, |layer| layer.kernel = 3).contains("single pixel"));
    assert!(changed(0, |layer| (layer.channels, layer.stride) = (2048, 1)).contains("limit"));
    for (outputs, cause) in [
        (vec![output("a", 10, 33)], "fits no layer"),
        (vec![output("a", 12, 1)], "fits no layer"),
        (vec![output("a", 10, 1), output("a", 11, 1)], "two outputs"),
    ] {
        assert!(Graph::new(small_layers(), outputs).unwrap_err().to_string().contains(cause));
    }
}

#[test]
fn painting_gives_a_pictures_own_colours_at_every_level() {
    let size = Size::new(37, 6);
    for colour in [[250, 10, 40], [0, 0, 0], [255, 255, 255], [30, 200, 120]] {
        let mut results = Vec::new();
        for level in SimdLevel::available() {
            let image =
                YCbCr::from_rgb(Runtime::new(level, 1), &colour.repeat(size.area()), size).unwrap();
            let frame = Frame { centre: [18.5, 3.0], step: [1.0; 2], degrees: 0.0 };
            let mut out = vec![7; 160 * size.height];
            Painter::default().paint(
                &Picture::new(level, image.view()),
                frame,
                Tone::TRUE,
                size,
                (&mut out, 160),
            );
            results.push(out);
        }
        assert!(results.iter().all(|out| *out == results[0]));
        for (painted, rest) in results[0].chunks(160).map(|row| row.split_at(4 * size.width)) {
            assert!(rest.iter().all(|&value| value == 7));
            for pixel in painted.chunks(INPUT_CHANNELS) {
                let byte =
                    |value: i16| f32::from(value) / f32::from(ONE) * INPUT_SPREAD + INPUT_CENTRE;
                assert!((0..3).all(|at| (byte(pixel[at]) - f32::from(colour[at])).abs() < 2.5));
            }
        }
    }
}
