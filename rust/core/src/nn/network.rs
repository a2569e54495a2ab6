//! Running a network: layer after layer, with the threads sharing each layer's rows.

use std::mem;
use std::ops::Range;

use super::kernels::{Destination, PackedLayer};
use super::{Graph, Layout, Weights};
use crate::aligned::Aligned;
use crate::arrays::Arrays;
use crate::image::Size;
use crate::nn::product::Left;
use crate::parallel::Crew;
use crate::simd::{SimdLevel, dispatch};
use crate::{Error, Result};

/// What stands for 1 in a map. Channels are scaled to a standard deviation near 1, so 16 bits hold
/// over a hundred deviations.
pub const ONE: i16 = 256;
/// A band of rows has about this many pixels, at most, so that its input stays in the cache.
const BAND_PIXELS: usize = 512;
const BANDS_PER_THREAD: usize = 2;

#[derive(Debug, Clone)]
pub struct Network {
    graph: Graph,
    weights: Vec<Weights>,
    packed: Vec<PackedLayer>,
    buffers: Vec<usize>,
}

/// The maps of one picture. It is worth keeping: fresh memory costs as much as a fifth of a run.
#[derive(Debug, Default)]
pub struct Workspace {
    buffers: Vec<Aligned<i16>>,
    layouts: Vec<Layout>,
    tables: Vec<[Vec<u32>; 3]>,
}

impl Network {
    pub fn new(graph: Graph, weights: Vec<Weights>) -> Result<Self> {
        for (index, layer) in weights.iter().enumerate() {
            layer.check().map_err(|error| Error::Invalid(format!("in layer {index}, {error}")))?;
        }
        let packed = graph.layers().iter().zip(&weights);
        let packed = packed.map(|(layer, weights)| PackedLayer::new(layer, weights)).collect();
        Ok(Self { buffers: graph.buffers(), graph, weights, packed })
    }

    pub fn from_arrays(arrays: &Arrays) -> Result<Self> {
        let graph = Graph::from_arrays(arrays)?;
        let weights = Weights::from_arrays(arrays, &graph)?;
        Self::new(graph, weights)
    }

    pub fn write_arrays(&self, arrays: &mut Arrays) {
        self.graph.write_arrays(arrays);
        Weights::write_arrays(&self.weights, arrays);
    }

    pub fn graph(&self) -> &Graph {
        &self.graph
    }

    pub fn weights(&self) -> &[Weights] {
        &self.weights
    }

    /// Makes room for a picture whose sides are multiples of the coarsest stride. Gives the input
    /// map, all zeros, to be painted.
    pub fn prepare<'a>(&self, workspace: &'a mut Workspace, size: Size) -> (Layout, &'a mut [i16]) {
        let Workspace { buffers, layouts, .. } = workspace;
        let maps = self.graph.maps().iter();
        *layouts = maps.map(|map| Layout::new(map.size(size), map.channels, map.border)).collect();
        for (layout, &buffer) in layouts.iter().zip(&self.buffers) {
            buffers.resize_with(buffers.len().max(buffer + 1), Aligned::default);
            buffers[buffer].grow_to(layout.length());
        }
        let input = &mut buffers[0][..layouts[0].length()];
        input.fill(0);
        (layouts[0], input)
    }

    pub fn run(&self, level: SimdLevel, crew: &mut Crew<'_>, workspace: &mut Workspace) {
        workspace.tables.resize_with(crew.threads(), Default::default);
        for layer in 0..self.packed.len() {
            self.run_layer(level, crew, workspace, layer);
        }
    }

    /// An output map or one of [`Graph::last_hidden`], after [`Self::run`].
    pub fn map<'a>(&self, workspace: &'a Workspace, map: usize) -> (Layout, &'a [i16]) {
        (workspace.layouts[map], &workspace.buffers[self.buffers[map]])
    }

    fn run_layer(
        &self,
        level: SimdLevel,
        crew: &mut Crew<'_>,
        workspace: &mut Workspace,
        index: usize,
    ) {
        let Workspace { buffers, layouts, tables } = workspace;
        let (layer, packed) = (self.graph.layers()[index], &self.packed[index]);
        let (from, to) = (layouts[layer.input], layouts[index + 1]);
        let mut out = mem::take(&mut buffers[self.buffers[index + 1]]);
        let input = &buffers[self.buffers[layer.input]][..];
        let added = layer.added.map(|map| (layouts[map], &buffers[self.buffers[map]][..]));
        let taps = from.taps(layer.kernel);
        let columns = if layer.is_depthwise { taps.collect() } else { from.channels_of(taps, 2) };

        let least_bands = if crew.threads() > 1 { BANDS_PER_THREAD * crew.threads() } else { 1 };
        let bands = (to.size.area() / BAND_PIXELS).max(1).next_multiple_of(least_bands);
        to.clear_top_and_bottom(&mut out);
        let mut rest = &mut out[to.rows()];
        let tasks = (0..bands).filter_map(|band| {
            let rows = band * to.size.height / bands..(band + 1) * to.size.height / bands;
            let values = rest.split_off_mut(..rows.len() * to.row_length())?;
            (!rows.is_empty()).then_some((rows, values))
        });
        crew.each(tables, tasks, |[windows, pixels, others], (rows, values): (Range<usize>, _)| {
            from.windows(layer.kernel, layer.stride, rows.clone(), windows);
            to.windows(1, 1, 0..rows.len(), pixels);
            pixels.iter_mut().for_each(|pixel| *pixel -= to.rows().start as u32);
            if let Some((other, _)) = added {
                other.enlarged_to(to.size, rows, others);
            }
            to.clear_ends(values);
            let input = Left { values: input, rows: windows, columns: &columns };
            let added = added.map(|(_, values)| (values, &others[..]));
            dispatch!(level, simd => packed.apply(simd, input, Destination { values, pixels, added }));
        });
        buffers[self.buffers[index + 1]] = out;
    }
}
