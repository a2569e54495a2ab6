//! A network in training.

use std::sync::Mutex;

use fearless_simd::prelude::*;
use rand::Rng;

use super::backward::{FloatLayer, SHARD, Workspace};
use super::network::MAX_WEIGHT;
use super::{Architecture, Network};
use crate::aligned::Aligned;
use crate::nn::train::optimizer::{Moments, Update};
use crate::simd::dispatch;
use crate::{Result, Runtime, ensure};

const SHARDS: usize = 8;
const MOMENTUM: f32 = 0.85;
/// Adam's step, as a share of the rate.
const ADAM_SHARE: f32 = 0.04;

/// The samples of one step. Threads ask for them in any order.
pub trait Batch: Sync {
    /// What the loss needs to know about a sample.
    type Target;

    fn sample(&self, index: usize, input: &mut [i16]) -> Self::Target;

    /// Also writes the loss's gradient into `output_gradients`, which start as zeros.
    fn loss(&self, target: &Self::Target, outputs: &[f32], output_gradients: &mut [f32]) -> f32;
}

pub struct Trainer {
    architecture: Architecture,
    layers: Vec<FloatLayer>,
    moments: Vec<Moments>,
    /// By shard and layer.
    gradients: Vec<Vec<Aligned<f32>>>,
    idle_workspaces: Mutex<Vec<Workspace>>,
}

impl Trainer {
    pub const BATCH: usize = SHARDS * SHARD;

    pub fn new(architecture: Architecture, rng: &mut impl Rng) -> Self {
        let mut state = Vec::new();
        for (index, layer) in architecture.connections().iter().enumerate() {
            let (inputs, channels) = (layer.input.channels, layer.output.channels);
            // A layer that keeps its shape starts near the identity, which does a shortcut's work.
            let keeps_shape = layer.input.side == layer.output.side && inputs == channels;
            let is_last = index + 1 == architecture.layers().len();
            let gain = if is_last {
                0.1
            } else if keeps_shape {
                0.5
            } else {
                1.0
            };
            let limit = gain * (6.0 / layer.taps() as f32).sqrt();
            let mut weights: Vec<f32> =
                (0..layer.weights()).map(|_| rng.random_range(-limit..limit)).collect();
            if keeps_shape && !is_last {
                let centre = layer.kernel * layer.kernel / 2 * inputs;
                (0..channels)
                    .for_each(|channel| weights[(centre + channel) * channels + channel] += 0.85);
            }
            weights.resize(layer.parameters(), 0.0);
            state.extend(weights);
        }
        state.resize(3 * architecture.parameters(), 0.0);
        Self::from_state(architecture, &state).expect("the state was made to fit")
    }

    /// The parameters and the optimizer's two moments, one after the other.
    pub fn state(&self) -> Vec<f32> {
        let means = self.moments.iter().flat_map(|moments| &moments.means);
        let squares = self.moments.iter().flat_map(|moments| &moments.squares);
        self.parameters().into_iter().chain(means.chain(squares).copied()).collect()
    }

    pub fn from_state(architecture: Architecture, state: &[f32]) -> Result<Self> {
        let count = architecture.parameters();
        ensure!(state.len() == 3 * count, "the saved training belongs to another network");
        let part = |index: usize| architecture.split(&state[index * count..][..count]);
        let connections = architecture.connections();
        let layers =
            connections.iter().zip(part(0)?).map(|(&layer, own)| FloatLayer::new(layer, own));
        let moments = part(1)?.into_iter().zip(part(2)?);
        let zeros = connections.iter().map(|layer| Aligned::zeros(layer.parameters())).collect();
        Ok(Self {
            layers: layers.collect(),
            moments: moments
                .map(|(means, squares)| Moments {
                    means: means.to_vec(),
                    squares: squares.to_vec(),
                })
                .collect(),
            gradients: vec![zeros; SHARDS],
            idle_workspaces: Mutex::default(),
            architecture,
        })
    }

    pub fn architecture(&self) -> &Architecture {
        &self.architecture
    }

    pub fn parameters(&self) -> Vec<f32> {
        self.layers.iter().flat_map(|layer| layer.parameters.iter().copied()).collect()
    }

    /// The network as it is now, rounded to integers.
    pub fn network(&self) -> Network {
        Network::from_floats(self.architecture.clone(), &self.parameters())
            .expect("the parameters are this architecture's")
    }

    /// Learns from a batch, and returns its mean loss. `step` counts from 1.
    pub fn step(
        &mut self,
        runtime: Runtime<'_>,
        batch: &impl Batch,
        step: usize,
        rate: f32,
        decay: f32,
    ) -> Result<f32> {
        let loss = self.find_gradients(runtime, batch)?;
        let last = self.layers.len() - 1;
        let mut tasks: Vec<_> = self.layers.iter_mut().zip(&mut self.moments).enumerate().collect();
        // The largest first, so that threads end together.
        tasks.sort_by_key(|(_, (layer, _))| std::cmp::Reverse(layer.connection.weights()));
        runtime.map(tasks, |(index, (layer, moments))| {
            // Hidden weights take Muon, which needs no batch normalisation.
            let hidden = if index == last { 0 } else { layer.connection.weights() };
            let mut gradient = dispatch!(runtime.simd, _simd => summed(&self.gradients, index));
            let update = Update { level: runtime.simd, step, momentum: MOMENTUM, rate };
            let (values, width) = (&mut layer.parameters[..], layer.connection.output.channels);
            if hidden > 0 {
                values[..hidden].iter_mut().for_each(|weight| *weight *= 1.0 - rate * decay);
                moments.muon(update, width, &mut gradient[..hidden], values);
            }
            moments.adam(update.times(ADAM_SHARE), hidden, &gradient, values);
            values.iter_mut().for_each(|value| *value = value.clamp(-MAX_WEIGHT, MAX_WEIGHT));
            layer.transpose();
            Ok(())
        })?;
        Ok(loss / Self::BATCH as f32)
    }

    /// The batch's total loss and its gradient, without learning from it.
    #[cfg(test)]
    pub(super) fn loss_and_gradient(
        &mut self,
        runtime: Runtime<'_>,
        batch: &impl Batch,
    ) -> (f32, Vec<f32>) {
        let loss = self.find_gradients(runtime, batch).unwrap();
        (
            loss,
            (0..self.layers.len())
                .flat_map(|layer| summed(&self.gradients, layer).to_vec())
                .collect(),
        )
    }

    fn find_gradients(&mut self, runtime: Runtime<'_>, batch: &impl Batch) -> Result<f32> {
        let Self { architecture, layers, gradients, idle_workspaces, .. } = self;
        let idle_workspaces = &*idle_workspaces;
        let idle = || idle_workspaces.lock().expect("nothing panics under this lock");
        let losses = runtime.map(gradients.iter_mut().enumerate(), |(shard, out)| {
            let workspace = idle().pop();
            let mut workspace = workspace.unwrap_or_else(|| Workspace::new(architecture));
            let loss = dispatch!(runtime.simd, simd => {
                shard_gradient(simd, architecture, layers, &mut workspace, batch, shard, out)
            });
            idle().push(workspace);
            Ok(loss)
        })?;
        Ok(losses.iter().sum())
    }
}

#[inline(always)]
fn shard_gradient<S: Simd>(
    simd: S,
    architecture: &Architecture,
    layers: &[FloatLayer],
    workspace: &mut Workspace,
    batch: &impl Batch,
    shard: usize,
    out: &mut [Aligned<f32>],
) -> f32 {
    let mut input = vec![0; architecture.input_length()];
    let mut targets = Vec::with_capacity(SHARD);
    for sample in 0..SHARD {
        targets.push(batch.sample(shard * SHARD + sample, &mut input));
        workspace.set_input(architecture, sample, &input);
    }
    let (outputs, output_gradients) = workspace.forward(simd, layers);
    output_gradients.fill(0.0);
    let rows = outputs
        .chunks(architecture.outputs())
        .zip(output_gradients.chunks_mut(architecture.outputs()));
    let losses = targets
        .iter()
        .zip(rows)
        .map(|(target, (outputs, output_gradients))| batch.loss(target, outputs, output_gradients));
    let loss = losses.sum();
    workspace.backward(simd, layers, out);
    loss
}

/// One layer's gradient, added up over the shards in their order.
#[inline(always)]
fn summed(gradients: &[Vec<Aligned<f32>>], layer: usize) -> Aligned<f32> {
    let mut total = gradients[0][layer].clone();
    for shard in &gradients[1..] {
        for (total, &part) in total.iter_mut().zip(shard[layer].iter()) {
            *total += part;
        }
    }
    total
}
