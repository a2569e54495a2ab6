//! The shape of a network, and where its activations lie in memory.
//!
//! An activation is stored sample by sample and row by row, with a pixel's channels together. It has
//! a border of zeros where the next layer needs one, so that every layer is a plain matrix product.

use crate::nn::PANEL;
use crate::{Result, ensure};

const MAX_LAYERS: usize = 32;
const MAX_SIDE: usize = 64;
const MAX_CHANNELS: usize = 2048;
const MAX_PARAMETERS: usize = 1 << 24;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Layer {
    /// Three by three pixels.
    Convolution {
        channels: usize,
        stride: usize,
    },
    Dense {
        channels: usize,
    },
}

/// A square activation.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct ActivationLayout {
    pub side: usize,
    pub channels: usize,
    pub border: usize,
}

impl ActivationLayout {
    pub fn row_length(self) -> usize {
        (self.side + 2 * self.border) * self.channels
    }

    pub fn sample_length(self) -> usize {
        (self.side + 2 * self.border) * self.row_length()
    }

    /// Where a row's first pixel lies within a sample.
    pub fn row_start(self, row: usize) -> usize {
        (row + self.border) * self.row_length() + self.border * self.channels
    }
}

/// A layer with its input and output. Its weights have a row per tap and a column per channel.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Connection {
    pub input: ActivationLayout,
    pub output: ActivationLayout,
    pub kernel: usize,
    pub stride: usize,
}

impl Connection {
    /// The input values that one output pixel reads.
    pub fn taps(self) -> usize {
        self.kernel * self.kernel * self.input.channels
    }

    pub fn weights(self) -> usize {
        self.taps() * self.output.channels
    }

    /// The weights, then a bias per channel.
    pub fn parameters(self) -> usize {
        self.weights() + self.output.channels
    }

    pub fn pixels(self) -> usize {
        self.output.side * self.output.side
    }

    /// How far each tap lies from the first.
    pub fn tap_offsets(self) -> Vec<u32> {
        let run = self.kernel * self.input.channels;
        (0..self.taps())
            .map(|tap| (tap / run * self.input.row_length() + tap % run) as u32)
            .collect()
    }

    /// For each output pixel of `samples`, where its first tap lies.
    pub fn sources(self, samples: usize) -> Vec<u32> {
        let Self { input, stride, .. } = self;
        self.each_pixel(samples, |sample, row, column| {
            sample * input.sample_length()
                + stride * (row * input.row_length() + column * input.channels)
        })
    }

    /// For each output pixel of `samples`, where its first channel lies.
    pub fn targets(self, samples: usize) -> Vec<u32> {
        let output = self.output;
        self.each_pixel(samples, |sample, row, column| {
            sample * output.sample_length() + output.row_start(row) + column * output.channels
        })
    }

    fn each_pixel(self, samples: usize, place: impl Fn(usize, usize, usize) -> usize) -> Vec<u32> {
        let side = self.output.side;
        let mut places = Vec::with_capacity(samples * self.pixels());
        for sample in 0..samples {
            for row in 0..side {
                places.extend((0..side).map(|column| place(sample, row, column) as u32));
            }
        }
        places
    }
}

/// Every layer but the last is followed by a ReLU.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Architecture {
    layers: Vec<Layer>,
    connections: Vec<Connection>,
}

impl Architecture {
    pub fn new(side: usize, channels: usize, layers: Vec<Layer>) -> Result<Self> {
        ensure!((1..=MAX_SIDE).contains(&side), "a network's input cannot have a side of {side}");
        ensure!(channels > 0 && channels.is_multiple_of(2), "a network reads channels in pairs");
        ensure!(
            layers.len() <= MAX_LAYERS && matches!(layers.last(), Some(Layer::Dense { .. })),
            "a network has at most {MAX_LAYERS} layers, and ends with a dense one"
        );
        let border =
            |index| usize::from(matches!(layers.get(index), Some(Layer::Convolution { .. })));
        let mut input = ActivationLayout { side, channels, border: border(0) };
        let mut connections = Vec::new();
        for (index, &layer) in layers.iter().enumerate() {
            let (channels, kernel, stride) = match layer {
                Layer::Convolution { channels, stride } => (channels, 3, stride),
                Layer::Dense { channels } => (channels, input.side, 1),
            };
            ensure!(
                (PANEL..=MAX_CHANNELS).contains(&channels) && channels.is_multiple_of(PANEL),
                "layer {index} must have a multiple of {PANEL} channels up to {MAX_CHANNELS}, not {channels}"
            );
            ensure!((1..=2).contains(&stride), "layer {index} must have a stride of 1 or 2");
            let side = (input.side + 2 * input.border - kernel) / stride + 1;
            let output = ActivationLayout { side, channels, border: border(index + 1) };
            connections.push(Connection { input, output, kernel, stride });
            input = output;
        }
        let architecture = Self { layers, connections };
        ensure!(
            architecture.parameters() <= MAX_PARAMETERS,
            "the network is past the limit of {MAX_PARAMETERS} parameters"
        );
        Ok(architecture)
    }

    pub fn layers(&self) -> &[Layer] {
        &self.layers
    }

    pub(super) fn connections(&self) -> &[Connection] {
        &self.connections
    }

    pub(super) fn input(&self) -> ActivationLayout {
        self.connections[0].input
    }

    pub fn input_side(&self) -> usize {
        self.input().side
    }

    /// The values of one sample's input: rows, columns and channels, in that order.
    pub fn input_length(&self) -> usize {
        self.input().side * self.input().side * self.input().channels
    }

    pub fn outputs(&self) -> usize {
        self.connections[self.connections.len() - 1].output.channels
    }

    pub fn parameters(&self) -> usize {
        self.connections.iter().map(|connection| connection.parameters()).sum()
    }

    /// All the parameters, cut into each layer's.
    pub(super) fn split<'a, T>(&self, mut values: &'a [T]) -> Result<Vec<&'a [T]>> {
        ensure!(
            values.len() == self.parameters(),
            "the layers need {} parameters, not {}",
            self.parameters(),
            values.len()
        );
        let parts = self.connections.iter().map(|layer| values.split_off(..layer.parameters()));
        Ok(parts.flatten().collect())
    }
}
