//! Giving a trained network the outputs for other classes and landmarks.

use crate::dense::{Model, Outputs};
use crate::nn::{CHANNEL_GROUP, FloatWeights, Graph, Network};
use crate::{Result, ensure};

/// The network with other outputs. Each class and landmark starts as the old one that it names, if any.
pub fn with_outputs(
    model: &Model,
    classes: &[Option<usize>],
    landmarks: &[Option<usize>],
) -> Result<Network> {
    let (old, new) =
        (model.outputs, Outputs { classes: classes.len(), landmarks: landmarks.len() });
    ensure!(
        classes.iter().flatten().all(|&class| class < old.classes)
            && landmarks.iter().flatten().all(|&point| point < old.landmarks),
        "a class or a landmark to start from is not the model's"
    );
    let mut sources = Vec::from_iter((0..Outputs::EDGES.end).map(Some));
    sources
        .extend(classes.iter().map(|class| class.map(|class| old.class_channels().start + class)));
    let channel =
        |point: Option<usize>, axis| Some(old.landmark_channels().start + 2 * point? + axis);
    sources.extend(landmarks.iter().flat_map(|&point| [channel(point, 0), channel(point, 1)]));
    sources.resize(new.channels().next_multiple_of(CHANNEL_GROUP), None);
    // New classes start equally likely, and a lone one sure.
    let class_bias = if new.classes > 1 { -((new.classes - 1) as f32).ln() } else { 8.0 };

    let graph = model.network.graph();
    let (mut layers, mut outputs) = (graph.layers().to_vec(), graph.outputs().to_vec());
    let mut weights = model.network.floats();
    for output in outputs.iter_mut().filter(|output| model.cells.contains(output)) {
        let layer = output.map - 1;
        let FloatWeights { weights: matrix, biases, .. } = &weights[layer];
        let pick =
            |row: &[f32]| Vec::from_iter(sources.iter().map(|at| at.map_or(0.0, |at| row[at])));
        let mut biases = pick(biases);
        for channel in new.class_channels().filter(|&channel| sources[channel].is_none()) {
            biases[channel] = class_bias;
        }
        let matrix = matrix.chunks(layers[layer].channels).flat_map(pick).collect();
        let (means, deviations) = (biases.clone(), vec![1.0; biases.len()]);
        weights[layer] = FloatWeights { weights: matrix, biases, means, deviations };
        (layers[layer].channels, output.channels) = (sources.len(), new.channels());
    }
    Network::from_floats(Graph::new(layers, outputs)?, &weights)
}
