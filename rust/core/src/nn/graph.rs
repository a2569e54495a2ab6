//! Which layers a network has, and what each of them reads.

use crate::arrays::Arrays;
use crate::image::Size;
use crate::{Error, Result, ensure};

/// Red, green, blue, and a zero that completes the second pair.
pub const INPUT_CHANNELS: usize = 4;
/// Every layer's channels are a multiple of this.
pub const CHANNEL_GROUP: usize = 32;
const MAX_LAYERS: usize = 256;
const MAX_CHANNELS: usize = 2048;
const MAX_STRIDE: usize = 64;
/// These two bound the time and the memory that a model can ask for: each is some ten times ours.
const MAX_MULTIPLY_ADDS_PER_PIXEL: f64 = 50_000.0;
const MAX_VALUES_PER_PIXEL: f64 = 500.0;

/// A convolution, which writes the map whose number is one more than its own. Map 0 is the picture.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Layer {
    pub input: usize,
    pub channels: usize,
    pub kernel: usize,
    pub stride: usize,
    pub is_depthwise: bool,
    pub has_relu: bool,
    /// A map that is added to the result. One of half the resolution is enlarged first.
    pub added: Option<usize>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Map {
    pub channels: usize,
    /// The picture's pixels for each of this map's, along a side.
    pub stride: usize,
    /// The zeros round it that its readers need.
    pub border: usize,
    /// The last layer that reads it. The maps that none reads are the network's outputs.
    pub last_reader: Option<usize>,
}

impl Map {
    pub fn size(self, picture: Size) -> Size {
        Size::new(picture.width / self.stride, picture.height / self.stride)
    }
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Graph {
    layers: Vec<Layer>,
    maps: Vec<Map>,
}

impl Graph {
    pub fn new(layers: Vec<Layer>) -> Result<Self> {
        ensure!((1..=MAX_LAYERS).contains(&layers.len()), "a network has 1 to {MAX_LAYERS} layers");
        let mut maps =
            vec![Map { channels: INPUT_CHANNELS, stride: 1, border: 0, last_reader: None }];
        for (index, layer) in layers.iter().enumerate() {
            let map = connect(layer, index, &mut maps)
                .map_err(|error| Error::Invalid(format!("layer {index} {error}")))?;
            maps.push(map);
        }
        let graph = Self { layers, maps };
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
        let layers =
            rows.iter().map(|&[input, channels, kernel, stride, depthwise, relu, added]| Layer {
                input: input as usize,
                channels: channels as usize,
                kernel: kernel as usize,
                stride: stride as usize,
                is_depthwise: depthwise != 0,
                has_relu: relu != 0,
                added: (added != -1).then_some(added as usize),
            });
        Self::new(layers.collect())
    }

    pub fn write_arrays(&self, arrays: &mut Arrays) {
        let rows = self.layers.iter().map(|layer| {
            [
                layer.input as i32,
                layer.channels as i32,
                layer.kernel as i32,
                layer.stride as i32,
                layer.is_depthwise.into(),
                layer.has_relu.into(),
                layer.added.map_or(-1, |map| map as i32),
            ]
        });
        arrays.insert_rows("layers", rows);
    }

    pub fn layers(&self) -> &[Layer] {
        &self.layers
    }

    pub fn maps(&self) -> &[Map] {
        &self.maps
    }

    /// The numbers of the output maps.
    pub fn outputs(&self) -> impl Iterator<Item = usize> {
        (0..self.maps.len()).filter(|&map| self.maps[map].last_reader.is_none())
    }

    /// The maps that the outputs are made from. Like the outputs, they can be read after a run.
    pub fn last_hidden(&self) -> impl Iterator<Item = usize> {
        self.outputs().map(|map| self.layers[map - 1].input)
    }

    /// A picture's sides must be multiples of this.
    pub fn coarsest_stride(&self) -> usize {
        self.maps.iter().fold(1, |coarsest, map| coarsest.max(map.stride))
    }

    /// The values that go into each of a layer's outputs, which are the rows of its weights.
    pub fn fan_in(&self, layer: usize) -> usize {
        let Layer { input, kernel, is_depthwise, .. } = self.layers[layer];
        kernel * kernel * if is_depthwise { 1 } else { self.maps[input].channels }
    }

    pub fn weight_count(&self, layer: usize) -> usize {
        self.fan_in(layer) * self.layers[layer].channels
    }

    pub fn multiply_adds_per_pixel(&self) -> f64 {
        let of =
            |layer| self.weight_count(layer) as f64 / self.maps[layer + 1].stride.pow(2) as f64;
        (0..self.layers.len()).map(of).sum()
    }

    /// For each map, the number of a buffer that holds no other map while this one is needed.
    pub fn buffers(&self) -> Vec<usize> {
        let mut holders: Vec<usize> = Vec::new();
        let (mut buffers, kept) = (Vec::new(), Vec::from_iter(self.last_hidden()));
        for map in 0..self.maps.len() {
            let is_free = |holder: &usize| {
                self.maps[*holder].last_reader.is_some_and(|last| last + 1 < map)
                    && !kept.contains(holder)
            };
            let buffer = holders.iter().position(is_free).unwrap_or_else(|| {
                holders.push(map);
                holders.len() - 1
            });
            holders[buffer] = map;
            buffers.push(buffer);
        }
        buffers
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
        !layer.is_depthwise || channels == maps[input].channels,
        "is depthwise, and must keep the number of channels"
    );
    let stride = maps[input].stride * stride;
    ensure!(stride <= MAX_STRIDE, "is past the limit of a stride of {MAX_STRIDE}");
    maps[input].border = maps[input].border.max(kernel / 2);
    maps[input].last_reader = Some(index);
    if let Some(added) = layer.added {
        let fits =
            |map: &Map| map.channels == channels && [stride, 2 * stride].contains(&map.stride);
        ensure!(maps.get(added).is_some_and(fits), "adds a map that does not fit its own");
        ensure!(!layer.has_relu, "cannot have both a ReLU and a sum");
        maps[added].last_reader = Some(index);
    }
    Ok(Map { channels, stride, border: 0, last_reader: None })
}
