//! Which layers a network has, what each of them reads, and which maps are its outputs.

use super::PANEL;
use crate::arrays::Arrays;
use crate::image::Size;
use crate::{Error, Result, ensure};

/// Red, green, blue, and a fourth that fills their lane. It is zero, but for an outliner.
pub const INPUT_CHANNELS: usize = 4;
/// Every layer's channels are a multiple of this. An output may leave its last ones unused.
pub const CHANNEL_GROUP: usize = 32;
/// By their numbers in a file.
const OPERATIONS: [Operation; 3] = [Operation::Convolution, Operation::Depthwise, Operation::Pool];
const MAX_LAYERS: usize = 256;
const MAX_CHANNELS: usize = 2048;
const MAX_STRIDE: usize = 64;
/// These two bound the time and the memory that a model can ask for: each is some ten times ours.
const MAX_MULTIPLY_ADDS_PER_PIXEL: f64 = 50_000.0;
const MAX_VALUES_PER_PIXEL: f64 = 500.0;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Operation {
    Convolution,
    /// Each channel is convolved by itself.
    Depthwise,
    /// Each channel's mean over the whole picture, times a weight of its own. Its map has one pixel.
    Pool,
}

/// It writes the map whose number is one more than its own. Map 0 is the picture.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Layer {
    pub input: usize,
    pub channels: usize,
    pub kernel: usize,
    pub stride: usize,
    pub operation: Operation,
    pub has_relu: bool,
    /// A map that is added to the result. One of half the resolution is enlarged first.
    pub added: Option<usize>,
}

impl Layer {
    /// The input channel that a row of weights multiplies for this channel.
    pub fn source(self, row: usize, channel: usize, inputs: usize) -> usize {
        if self.operation == Operation::Convolution { row % inputs } else { channel }
    }
}

/// The first channels of a map, under a name by which a task asks for them.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Output {
    pub name: String,
    pub map: usize,
    pub channels: usize,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Map {
    pub channels: usize,
    /// The picture's pixels for each of this map's, along a side.
    pub stride: usize,
    /// Whether it has one pixel for the whole picture instead.
    pub is_pooled: bool,
    /// The zeros round it that its readers need.
    pub border: usize,
    /// The last layer that reads it.
    pub last_reader: Option<usize>,
}

impl Map {
    pub fn size(self, picture: Size) -> Size {
        if self.is_pooled {
            return Size::new(1, 1);
        }
        Size::new(picture.width / self.stride, picture.height / self.stride)
    }
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Graph {
    layers: Vec<Layer>,
    maps: Vec<Map>,
    outputs: Vec<Output>,
}

impl Graph {
    pub fn new(layers: Vec<Layer>, outputs: Vec<Output>) -> Result<Self> {
        ensure!((1..=MAX_LAYERS).contains(&layers.len()), "a network has 1 to {MAX_LAYERS} layers");
        let mut maps = vec![Map {
            channels: INPUT_CHANNELS,
            stride: 1,
            is_pooled: false,
            border: 0,
            last_reader: None,
        }];
        for (index, layer) in layers.iter().enumerate() {
            let map = connect(layer, index, &mut maps)
                .map_err(|error| Error::Invalid(format!("layer {index} {error}")))?;
            maps.push(map);
        }
        ensure!(outputs.len() <= MAX_LAYERS, "a network has at most {MAX_LAYERS} outputs");
        for (index, Output { name, map, channels }) in outputs.iter().enumerate() {
            let fits = |own: &Map| *map > 0 && (1..=own.channels).contains(channels);
            ensure!(maps.get(*map).is_some_and(fits), "the output '{name:.40}' fits no layer");
            let is_new = outputs[..index].iter().all(|other| other.name != *name);
            ensure!(is_new, "two outputs have the name '{name:.40}'");
        }
        let graph = Self { layers, maps, outputs };
        let values = graph.maps.iter().map(|map| map.channels as f64 / map.stride.pow(2) as f64);
        ensure!(
            graph.multiply_adds_per_pixel() <= MAX_MULTIPLY_ADDS_PER_PIXEL
                && values.sum::<f64>() <= MAX_VALUES_PER_PIXEL,
            "the network is past the limit of {MAX_MULTIPLY_ADDS_PER_PIXEL} multiply-adds or \
             {MAX_VALUES_PER_PIXEL} values for each pixel"
        );
        Ok(graph)
    }

    /// A row of `layers` holds a [`Layer`]'s fields in their order, with -1 where nothing is added.
    pub fn from_arrays(arrays: &Arrays) -> Result<Self> {
        let count = arrays.shape("layers")?.first().copied().unwrap_or(0);
        let rows = arrays.get::<i32>("layers", &[count, 7])?.as_chunks::<7>().0;
        let layer = |&[input, channels, kernel, stride, operation, relu, added]: &[i32; 7]| {
            let operation = OPERATIONS.get(operation as usize).ok_or_else(|| {
                Error::Invalid(format!("{operation} is not the number of a layer's operation"))
            })?;
            Ok(Layer {
                input: input as usize,
                channels: channels as usize,
                kernel: kernel as usize,
                stride: stride as usize,
                operation: *operation,
                has_relu: relu != 0,
                added: (added != -1).then_some(added as usize),
            })
        };
        let names = arrays.list::<String>("output_names")?;
        let places = arrays.get::<i32>("outputs", &[names.len(), 2])?.as_chunks().0;
        let outputs = names.iter().zip(places).map(|(name, &[map, channels])| Output {
            name: name.clone(),
            map: map as usize,
            channels: channels as usize,
        });
        Self::new(rows.iter().map(layer).collect::<Result<_>>()?, outputs.collect())
    }

    pub fn write_arrays(&self, arrays: &mut Arrays) {
        let rows = self.layers.iter().map(|layer| {
            [
                layer.input as i32,
                layer.channels as i32,
                layer.kernel as i32,
                layer.stride as i32,
                layer.operation as i32,
                layer.has_relu.into(),
                layer.added.map_or(-1, |map| map as i32),
            ]
        });
        arrays.insert_rows("layers", rows);
        let outputs = self.outputs.iter();
        arrays.insert_list("output_names", outputs.clone().map(|output| output.name.clone()));
        arrays.insert_rows("outputs", outputs.map(|each| [each.map as i32, each.channels as i32]));
    }

    pub fn layers(&self) -> &[Layer] {
        &self.layers
    }

    pub fn maps(&self) -> &[Map] {
        &self.maps
    }

    pub fn outputs(&self) -> &[Output] {
        &self.outputs
    }

    pub fn output(&self, name: &str) -> Result<&Output> {
        let found = self.outputs.iter().find(|output| output.name == name);
        found.ok_or_else(|| Error::Invalid(format!("the network has no output '{name}'")))
    }

    /// The outputs `name0`, `name1` and so on, of which there must be one.
    pub fn series(&self, name: &str) -> Result<Vec<Output>> {
        self.output(&format!("{name}0"))?;
        Ok((0..).map_while(|at| self.output(&format!("{name}{at}")).ok().cloned()).collect())
    }

    /// The maps that no layer reads.
    pub fn ends(&self) -> impl Iterator<Item = usize> {
        (0..self.maps.len()).filter(|&map| self.maps[map].last_reader.is_none())
    }

    /// The channels of a map that are worth computing, in whole panels.
    pub fn used_channels(&self, map: usize) -> usize {
        let named = self.outputs.iter().filter(|output| output.map == map);
        let Map { channels, last_reader, .. } = self.maps[map];
        let most = named.map(|output| output.channels).max().filter(|_| last_reader.is_none());
        most.map_or(channels, |most| most.next_multiple_of(PANEL))
    }

    /// A picture's sides must be multiples of this.
    pub fn coarsest_stride(&self) -> usize {
        self.maps.iter().fold(1, |coarsest, map| coarsest.max(map.stride))
    }

    /// The values that go into each of a layer's outputs, which are the rows of its weights.
    pub fn fan_in(&self, layer: usize) -> usize {
        let Layer { input, kernel, operation, .. } = self.layers[layer];
        kernel
            * kernel
            * if operation == Operation::Convolution { self.maps[input].channels } else { 1 }
    }

    pub fn weight_count(&self, layer: usize) -> usize {
        self.fan_in(layer) * self.layers[layer].channels
    }

    pub fn multiply_adds_per_pixel(&self) -> f64 {
        let of =
            |layer| self.weight_count(layer) as f64 / self.maps[layer + 1].stride.pow(2) as f64;
        (0..self.layers.len()).map(of).sum()
    }
}

/// Checks a layer against the maps before it, notes what it reads, and gives its own map.
fn connect(layer: &Layer, index: usize, maps: &mut [Map]) -> Result<Map> {
    let Layer { input, channels, kernel, stride, .. } = *layer;
    ensure!(input <= index, "reads a map that comes after it");
    ensure!(
        (1..=MAX_CHANNELS).contains(&channels) && channels.is_multiple_of(CHANNEL_GROUP),
        "must have a multiple of {CHANNEL_GROUP} channels up to {MAX_CHANNELS}"
    );
    ensure!(
        [1, 3, 5, 7].contains(&kernel) && [1, 2].contains(&stride),
        "must have a kernel of 1, 3, 5 or 7 and a stride of 1 or 2"
    );
    ensure!(
        layer.operation == Operation::Convolution || channels == maps[input].channels,
        "is depthwise or pools, and must keep the number of channels"
    );
    let is_pooled = maps[input].is_pooled || layer.operation == Operation::Pool;
    ensure!(
        !is_pooled || (kernel, stride, layer.added) == (1, 1, None),
        "gives a single pixel, and must have a kernel and a stride of 1 and add nothing"
    );
    let stride = maps[input].stride * stride;
    ensure!(stride <= MAX_STRIDE, "is past the limit of a stride of {MAX_STRIDE}");
    maps[input].border = maps[input].border.max(kernel / 2);
    maps[input].last_reader = Some(index);
    if let Some(added) = layer.added {
        let fits = |map: &Map| {
            !map.is_pooled && map.channels == channels && [stride, 2 * stride].contains(&map.stride)
        };
        ensure!(maps.get(added).is_some_and(fits), "adds a map that does not fit its own");
        ensure!(!layer.has_relu, "cannot have both a ReLU and a sum");
        maps[added].last_reader = Some(index);
    }
    Ok(Map { channels, stride, is_pooled, border: 0, last_reader: None })
}
