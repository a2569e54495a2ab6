//! A graph with its weights, and its arrays in a model's file.

use std::sync::OnceLock;

use super::convolution::PackedLayer;
use super::storage::with_storage;
use super::weights::{UNITS, per_channel};
use super::{Coding, FloatWeights, Graph, Precision, Weights};
use crate::arrays::Arrays;
use crate::{Error, Result, ensure};

#[derive(Debug, Clone)]
pub struct Network {
    graph: Graph,
    precision: Precision,
    weights: Vec<Weights>,
    /// For each map.
    codings: Vec<Coding>,
    /// For each layer, in words and in bytes. Each is made when it is first run.
    packed: Vec<[OnceLock<PackedLayer>; 2]>,
}

impl Network {
    /// `units` has a list for each layer, which counts only if its map has 8 bits.
    pub fn new(
        graph: Graph,
        precision: Precision,
        weights: Vec<Weights>,
        units: &[Vec<f32>],
    ) -> Result<Self> {
        let mut codings = vec![Coding::of_picture(precision)];
        for (index, (&layer, weights)) in graph.layers().iter().zip(&weights).enumerate() {
            let in_layer = |error| Error::Invalid(format!("in layer {index}, {error}"));
            weights.check(layer, precision).map_err(in_layer)?;
            codings.push(if precision.is_wide(&graph, index + 1) {
                Coding::wide(layer.channels, layer.has_relu)
            } else {
                Coding::narrow(units[index].clone(), layer.has_relu)
            });
        }
        let [least, most] = UNITS;
        ensure!(
            units.iter().flatten().all(|unit| (least..=most).contains(unit)),
            "the units must lie between {least} and {most}"
        );
        let packed = weights.iter().map(|_| Default::default()).collect();
        Ok(Self { graph, precision, weights, codings, packed })
    }

    /// In 16 bits.
    pub fn from_floats(graph: Graph, layers: &[FloatWeights]) -> Result<Self> {
        let weights = layers.iter().map(FloatWeights::in_16_bits).collect();
        Self::new(graph, Precision::Bits16, weights, &[])
    }

    pub fn from_arrays(arrays: &Arrays) -> Result<Self> {
        let graph = Graph::from_arrays(arrays)?;
        let (precision, units) = match arrays.scalar::<i64>("bits")? {
            16 => (Precision::Bits16, Vec::new()),
            8 => (Precision::Bits8, per_channel(arrays, ["units"], &graph)?.into_flattened()),
            other => return Err(Error::Invalid(format!("bits must be 8 or 16, not {other}"))),
        };
        let weights = Weights::from_arrays(arrays, &graph, precision)?;
        Self::new(graph, precision, weights, &units)
    }

    pub fn write_arrays(&self, arrays: &mut Arrays) {
        self.graph.write_arrays(arrays);
        Weights::write_arrays(&self.weights, self.precision, arrays);
        arrays.insert_scalar("bits", self.bits());
        if self.precision == Precision::Bits8 {
            let units = self.codings[1..].iter().flat_map(|coding| &coding.units);
            arrays.insert_list("units", units.copied());
        }
    }

    pub fn graph(&self) -> &Graph {
        &self.graph
    }

    pub fn precision(&self) -> Precision {
        self.precision
    }

    pub fn bits(&self) -> i64 {
        if self.precision == Precision::Bits8 { 8 } else { 16 }
    }

    pub fn weights(&self) -> &[Weights] {
        &self.weights
    }

    pub fn coding(&self, map: usize) -> &Coding {
        &self.codings[map]
    }

    pub fn floats(&self) -> Vec<FloatWeights> {
        let layers = self.graph.layers().iter().zip(&self.weights).zip(&self.codings[1..]);
        let floats = |((&layer, weights), own): ((&super::Layer, &Weights), _)| {
            weights.floats(layer, [&self.codings[layer.input], own])
        };
        layers.map(floats).collect()
    }

    pub(super) fn packed(&self, index: usize, in_bytes: bool) -> &PackedLayer {
        self.packed[index][usize::from(in_bytes)].get_or_init(|| {
            let (layer, weights) = (self.graph.layers()[index], &self.weights[index]);
            let codings = [&self.codings[layer.input], &self.codings[index + 1]];
            let added = layer.added.map(|map| &self.codings[map]);
            let width = self.graph.used_channels(index + 1);
            with_storage!(in_bytes, T => PackedLayer::new::<T>(layer, weights, codings, added, width))
        })
    }
}
