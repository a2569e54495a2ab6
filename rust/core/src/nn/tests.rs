use rand::Rng;

use super::*;
use crate::Runtime;
use crate::image::{Frame, Picture, Size, YCbCr};
use crate::random::generator;
use crate::simd::SimdLevel;

/// Every kind of layer and of block size, with two outputs that share their weights.
pub fn small_graph() -> Graph {
    let layer = |input, channels, kernel, stride, is_depthwise, has_relu, added| Layer {
        input,
        channels,
        kernel,
        stride,
        is_depthwise,
        has_relu,
        added,
    };
    Graph::new(vec![
        layer(0, 32, 3, 2, false, true, None),
        layer(1, 32, 1, 1, false, true, None),
        layer(2, 64, 3, 2, false, true, None),
        layer(3, 64, 5, 1, true, false, None),
        layer(4, 128, 1, 1, false, true, None),
        layer(5, 128, 3, 2, true, true, None),
        layer(6, 96, 1, 1, false, false, None),
        layer(7, 96, 3, 1, true, false, Some(7)),
        layer(3, 96, 1, 1, false, false, Some(8)),
        layer(9, 32, 1, 1, false, false, None),
        layer(8, 32, 1, 1, false, false, None),
    ])
    .unwrap()
}

pub fn random_network(graph: Graph) -> Network {
    let mut rng = generator(1);
    let mut uniform =
        |count, most: f32| Vec::from_iter((0..count).map(|_| rng.random_range(-most..most)));
    let layers = graph.layers().iter().enumerate().map(|(index, layer)| {
        let weights = uniform(graph.weight_count(index), 2.0 / (graph.fan_in(index) as f32).sqrt());
        let (biases, means) = (uniform(layer.channels, 0.5), uniform(layer.channels, 0.5));
        FloatWeights { weights, biases, means, deviations: vec![0.8; layer.channels] }.quantised()
    });
    let mut weights = Vec::from_iter(layers);
    weights[10] = weights[9].clone();
    Network::new(graph, weights).unwrap()
}

pub fn random_input(size: Size, seed: u64) -> Vec<i16> {
    let mut rng = generator(seed);
    (0..size.area() * INPUT_CHANNELS).map(|_| rng.random_range(-450..560)).collect()
}

/// Every map, by plain loops in 64-bit floats.
pub fn naive_maps(network: &Network, size: Size, input: &[i16]) -> Vec<Vec<f64>> {
    let layers = Vec::from_iter(network.weights().iter().map(Weights::floats));
    naive_maps_of_floats(network.graph(), &layers, size, input)
}

pub fn naive_maps_of_floats(
    graph: &Graph,
    layers: &[FloatWeights],
    size: Size,
    input: &[i16],
) -> Vec<Vec<f64>> {
    let mut maps =
        vec![Vec::from_iter(input.iter().map(|&value| f64::from(value) / f64::from(ONE)))];
    for (index, layer) in graph.layers().iter().enumerate() {
        let FloatWeights { weights, biases, .. } = &layers[index];
        let (from, to) = (graph.maps()[layer.input], graph.maps()[index + 1]);
        let Size { width, height } = from.size(size);
        let value = |at: usize| {
            let (pixel, channel) = (at / to.channels, at % to.channels);
            let (x, y) = (pixel % to.size(size).width, pixel / to.size(size).width);
            let mut sum = f64::from(biases[channel]);
            let inputs = if layer.is_depthwise { 1 } else { from.channels };
            for row in 0..graph.fan_in(index) {
                let (tap, source) =
                    (row / inputs, if layer.is_depthwise { channel } else { row % inputs });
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
                sum +=
                    maps[added][(y / by * other.size(size).width + x / by) * to.channels + channel];
            }
            if layer.has_relu { sum.max(0.0) } else { sum }
        };
        maps.push((0..to.size(size).area() * to.channels).map(value).collect());
    }
    maps
}

fn outputs(
    network: &Network,
    runtime: Runtime<'_>,
    workspace: &mut Workspace,
    size: Size,
) -> Vec<i16> {
    let (layout, input) = network.prepare(workspace, size);
    for (y, row) in random_input(size, 0).chunks(size.width * INPUT_CHANNELS).enumerate() {
        input[layout.at(0, y)..][..row.len()].copy_from_slice(row);
    }
    runtime.with_crew(8, |crew| network.run(runtime.simd, crew, workspace));
    let maps = network.graph().outputs().map(|map| network.map(workspace, map));
    maps.flat_map(|(layout, values)| &values[..layout.length()]).copied().collect()
}

#[test]
fn every_level_and_count_of_threads_gives_the_bits_that_plain_loops_confirm() {
    // One workspace serves every size, so stale values would show in a border.
    let (network, mut workspace) = (random_network(small_graph()), Workspace::default());
    for size in [Size::new(56, 40), Size::new(8, 8), Size::new(8, 72), Size::new(104, 16)] {
        let expected = naive_maps(&network, size, &random_input(size, 0))[10..].concat();
        let first = outputs(&network, Runtime::new(SimdLevel::best(), 1), &mut workspace, size);
        assert!(first.len() == expected.len() && expected.iter().any(|value| value.abs() > 1.0));
        for (&value, expected) in first.iter().zip(expected) {
            assert!(
                (f64::from(value) / f64::from(ONE) - expected).abs() < 0.04,
                "{value} for {expected}"
            );
        }
        for (level, threads) in SimdLevel::available().into_iter().zip([3, 2, 5]) {
            assert_eq!(
                outputs(&network, Runtime::new(level, threads), &mut workspace, size),
                first
            );
        }
    }
}

#[test]
fn a_graph_that_does_not_connect_is_refused() {
    let changed = |index: usize, change: fn(&mut Layer)| {
        let mut layers = small_graph().layers().to_vec();
        change(&mut layers[index]);
        Graph::new(layers).unwrap_err().to_string()
    };
    assert!(changed(2, |layer| layer.input = 3).contains("layer 2 reads a map that comes after"));
    assert!(changed(1, |layer| layer.channels = 48).contains("multiple of 32"));
    assert!(changed(1, |layer| layer.kernel = 2).contains("kernel"));
    assert!(changed(3, |layer| layer.channels = 32).contains("depthwise"));
    assert!(changed(8, |layer| layer.added = Some(3)).contains("does not fit"));
    assert!(changed(8, |layer| layer.added = Some(9)).contains("does not fit"));
    assert!(changed(0, |layer| (layer.channels, layer.stride) = (2048, 1)).contains("limit"));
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
