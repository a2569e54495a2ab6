//! A batch's way through the trained layers and back.
//!
//! A task is one sample in one layer. Only the convolutions' raw outputs are kept: whoever reads a
//! map activates it again, into memory that is in the cache. Sums over the batch are taken in the
//! order of the samples, so threads change nothing.

use super::operators::{Activation, Deactivation, Out, activate, add_maps, sums};
use super::pointwise::{Kept, Operands, Source};
use super::stage::Stage;
use crate::aligned::Aligned;
use crate::image::Size;
use crate::nn::{Graph, Operation, Plan};
use crate::parallel::Crew;
use crate::simd::{SimdLevel, dispatch};

/// Weights whose gradients one task adds up.
const WEIGHTS_PER_TASK: usize = 8192;

/// One sample's maps. Those before the first trained layer's input are empty.
pub struct Tape {
    pub raw: Vec<Aligned<f32>>,
    /// The finished maps of the layers that add another.
    totals: Vec<Aligned<f32>>,
    /// By the buffers of a [`Plan`].
    gradients: Vec<Aligned<f32>>,
    /// For each map of a pointwise layer.
    kept: Vec<Kept>,
    weight_gradient: Aligned<f32>,
    sums: Vec<f32>,
    /// What each map's layer counts for in this sample. At 0 it is skipped.
    pub gates: Vec<f32>,
}

impl Tape {
    fn has(&self, map: usize) -> bool {
        self.gates[map] > 0.0
    }
}

/// One thread's memory.
#[derive(Default)]
pub struct Scratch {
    input: Aligned<f32>,
    spread: Aligned<f32>,
    operands: Operands,
}

/// The trained layers, which are the last of a graph.
pub struct Trained {
    pub graph: Graph,
    /// The number of frozen layers, which is also the number of the map that they give.
    pub frozen: usize,
    pub stages: Vec<Stage>,
    buffers: Vec<usize>,
    /// For each map, the activation that leaves it as it is.
    identities: Vec<Activation>,
}

impl Trained {
    pub fn new(graph: Graph, stages: Vec<Stage>) -> Self {
        Self {
            frozen: graph.layers().len() - stages.len(),
            buffers: Plan::new(&graph, graph.ends()).buffers,
            identities: graph.maps().iter().map(|map| Activation::identity(map.channels)).collect(),
            graph,
            stages,
        }
    }

    pub fn output_stages(&mut self) -> Vec<&mut Stage> {
        self.stages.iter_mut().filter(|stage| stage.is_output).collect()
    }

    pub fn tape(&self, sample: Size) -> Tape {
        let maps = self.graph.maps();
        let length = |map: usize| maps[map].size(sample).area() * maps[map].channels;
        let mut gradients = vec![Aligned::default(); maps.len()];
        (self.frozen + 1..maps.len())
            .for_each(|map| gradients[self.buffers[map]].grow_to(length(map)));
        let zeros_if =
            |is_needed: bool, map| Aligned::zeros(if is_needed { length(map) } else { 0 });
        let weights = self.stages.iter().map(|stage| stage.parameters.weights.len());
        Tape {
            raw: (0..maps.len()).map(|map| zeros_if(map >= self.frozen, map)).collect(),
            totals: (0..maps.len()).map(|map| zeros_if(self.is_total(map), map)).collect(),
            gradients,
            kept: maps.iter().map(|_| Kept::new()).collect(),
            weight_gradient: Aligned::zeros(weights.max().unwrap_or(0)),
            sums: Vec::new(),
            gates: vec![1.0; maps.len()],
        }
    }

    /// `momentum` is how far the batch moves the running statistics.
    pub fn forward(
        &mut self,
        level: SimdLevel,
        (crew, scratch): (&mut Crew<'_>, &mut [Scratch]),
        tapes: &mut [Tape],
        momentum: f32,
    ) {
        for map in self.frozen + 1..self.graph.maps().len() {
            let stage = self.stage(map);
            crew.each(scratch, tapes.iter_mut(), |scratch, tape| {
                self.add_up(level, tape, map - 1);
                if !tape.has(map) {
                    return;
                }
                let mut raw = std::mem::take(&mut tape.raw[map]);
                if let Some(pointwise) = &stage.pointwise {
                    let mut kept = std::mem::take(&mut tape.kept[map]);
                    let input = self.source(tape, stage.layer.input);
                    pointwise.convolve(level, input, (&mut scratch.operands, &mut kept), &mut raw);
                    tape.kept[map] = kept;
                } else {
                    self.load_input(level, tape, stage, &mut scratch.input);
                    stage.convolve(level, &scratch.input, &mut raw);
                }
                tape.raw[map] = raw;
                tape.sums.resize(3 * stage.layer.channels, 0.0);
                if !stage.is_output {
                    sums(level, &tape.raw[map], &tape.raw[map], None, &mut tape.sums);
                }
            });
            if !stage.is_output {
                let (total, samples) = total_sums(tapes, map);
                self.stages[map - self.frozen - 1].normalise(&total, samples, momentum);
            }
        }
    }

    /// A map as later layers read it, with no border.
    pub fn read(&self, level: SimdLevel, tape: &Tape, map: usize) -> Vec<f32> {
        let (mut values, rows) =
            (vec![0.0; tape.raw[map].len()], &self.stage(map).tables.plain_output);
        self.load(level, tape, map, Out { values: &mut values, rows, adds: false });
        values
    }

    /// Where the loss's gradient at an output map goes.
    pub fn gradient<'a>(&self, tape: &'a mut Tape, map: usize) -> &'a mut [f32] {
        &mut tape.gradients[self.buffers[map]][..tape.raw[map].len()]
    }

    /// Sets every stage's gradient. `seed` writes one sample's gradient at an output map.
    pub fn backward(
        &mut self,
        level: SimdLevel,
        (crew, scratch): (&mut Crew<'_>, &mut [Scratch]),
        tapes: &mut [Tape],
        seed: impl Fn(usize, usize, &mut [f32]) + Sync,
    ) {
        let start = |trained: &Self, sample: usize, tape: &mut Tape, map: usize| {
            if !tape.has(map) {
                return;
            }
            let stage = trained.stage(map);
            if stage.is_output {
                seed(sample, map, trained.gradient(tape, map));
            }
            let gradient = &tape.gradients[trained.buffers[map]][..tape.raw[map].len()];
            tape.sums.resize(3 * stage.layer.channels, 0.0);
            sums(level, gradient, &tape.raw[map], Some(&stage.activation), &mut tape.sums);
            tape.sums.iter_mut().for_each(|sum| *sum *= tape.gates[map]);
        };
        let last = self.graph.layers().len();
        crew.for_each(tapes.iter_mut().enumerate(), |(sample, tape)| {
            start(self, sample, tape, last)
        });
        for map in (self.frozen + 1..=last).rev() {
            let stage = &mut self.stages[map - self.frozen - 1];
            let (total, samples) = total_sums(tapes, map);
            let corrections = stage.normalisation_gradient(&total, samples);
            crew.each(scratch, tapes.iter_mut().enumerate(), |scratch, (sample, tape)| {
                self.step_past(level, tape, map);
                if tape.has(map) {
                    self.step_back(level, scratch, tape, map, &corrections);
                }
                if map - 1 > self.frozen {
                    start(self, sample, tape, map - 1);
                }
            });
            let (tapes, stage) = (&*tapes, &mut self.stages[map - self.frozen - 1]);
            let parts = stage.gradient.weights.chunks_mut(WEIGHTS_PER_TASK).enumerate();
            crew.for_each(parts, |(part, total)| {
                total.fill(0.0);
                for tape in tapes.iter().filter(|tape| tape.has(map)) {
                    add(level, &tape.weight_gradient[part * WEIGHTS_PER_TASK..], total);
                }
            });
        }
    }

    /// The last reader of a map is the first to write its gradient.
    fn is_begun(&self, read: usize, map: usize) -> bool {
        self.graph.maps()[read].last_reader != Some(map - 1)
    }

    /// Hands a sum's gradient to the map that was added.
    fn step_past(&self, level: SimdLevel, tape: &mut Tape, map: usize) {
        let stage = self.stage(map);
        let Some(added) = stage.layer.added.filter(|&added| added > self.frozen) else { return };
        let buffers = tape.gradients.get_disjoint_mut([self.buffers[map], self.buffers[added]]);
        let [gradient, values] = buffers.expect("both maps are needed at once");
        let values = &mut values[..tape.raw[added].len()];
        let (is_begun, is_enlarged) =
            (self.is_begun(added, map), values.len() < tape.raw[map].len());
        if is_enlarged && !is_begun {
            values.fill(0.0);
        }
        let out = Out { values, rows: &stage.tables.added_pixels, adds: is_begun || is_enlarged };
        activate(level, &gradient[..tape.raw[map].len()], &self.identities[map], out);
    }

    fn step_back(
        &self,
        level: SimdLevel,
        Scratch { input, spread, operands }: &mut Scratch,
        tape: &mut Tape,
        map: usize,
        [factors, offsets, bounds]: &[Vec<f32>; 3],
    ) {
        let stage = self.stage(map);
        let (layer, tables) = (stage.layer, &stage.tables);
        let (mut gradients, mut of_weights) =
            (std::mem::take(&mut tape.gradients), std::mem::take(&mut tape.weight_gradient));
        let whole = std::mem::take(&mut gradients[self.buffers[map]]);
        let (raw, gradient) = (&tape.raw[map][..], &whole[..tape.raw[map].len()]);
        let activation = stage.activation.times(tape.gates[map]);
        let adds = self.is_begun(layer.input, map) || layer.added == Some(layer.input);
        let of_input = (layer.input > self.frozen)
            .then(|| &mut gradients[self.buffers[layer.input]][..tape.raw[layer.input].len()]);
        let deactivation = Deactivation::new(&activation, [factors, offsets]);
        if let Some(pointwise) = &stage.pointwise {
            let largest = tape.sums[2 * layer.channels..].iter().zip(&stage.activation.scales);
            let bounds =
                largest.zip(bounds).map(|((largest, scale), more)| largest * scale.abs() + more);
            let before = self.graph.layers()[layer.input - 1];
            let is_depthwise = before.operation == Operation::Depthwise;
            let earlier = if is_depthwise { &tape.raw[before.input][..] } else { &[] };
            pointwise.step_back(
                level,
                ([gradient, raw], &deactivation, &Vec::from_iter(bounds)),
                (&tape.kept[map], [&tape.raw[layer.input], earlier]),
                operands,
                &mut of_weights,
                of_input.map(|values| (values, adds)),
            );
        } else {
            spread.grow_to(tables.spread.length());
            if layer.stride > 1 {
                spread[..tables.spread.length()].fill(0.0);
            } else {
                tables.spread.fill_border(spread, 0.0);
            }
            let out = Out { values: spread, rows: &tables.spread_pixels, adds: false };
            deactivation.apply(level, [gradient, raw], out);
            self.load_input(level, tape, stage, input);
            stage.weight_gradient(level, input, spread, &mut of_weights);
            if let Some(values) = of_input {
                stage.input_gradient(level, spread, values, adds);
            }
        }
        gradients[self.buffers[map]] = whole;
        (tape.gradients, tape.weight_gradient) = (gradients, of_weights);
    }

    fn stage(&self, map: usize) -> &Stage {
        &self.stages[map - self.frozen - 1]
    }

    fn is_total(&self, map: usize) -> bool {
        map > self.frozen && self.stage(map).layer.added.is_some()
    }

    /// Finishes a map that is a sum, once its normalisation is known.
    fn add_up(&self, level: SimdLevel, tape: &mut Tape, map: usize) {
        if !self.is_total(map) {
            return;
        }
        let stage = self.stage(map);
        let (added, mut total) =
            (stage.layer.added.expect("it is a total"), std::mem::take(&mut tape.totals[map]));
        // A skipped layer's stale values count for nothing.
        let own = (&tape.raw[map][..], &stage.activation.times(tape.gates[map]));
        add_maps(level, own, self.source(tape, added), &stage.tables.added_pixels, &mut total);
        tape.totals[map] = total;
    }

    fn load_input(&self, level: SimdLevel, tape: &Tape, stage: &Stage, input: &mut Aligned<f32>) {
        input.grow_to(stage.tables.input.length());
        stage.tables.input.fill_border(input, 0.0);
        let out = Out { values: input, rows: &stage.tables.input_pixels, adds: false };
        self.load(level, tape, stage.layer.input, out);
    }

    fn load(&self, level: SimdLevel, tape: &Tape, map: usize, out: Out<'_>) {
        let (values, activation) = self.source(tape, map);
        activate(level, values, activation, out);
    }

    fn source<'a>(&'a self, tape: &'a Tape, map: usize) -> Source<'a> {
        if map <= self.frozen {
            (&tape.raw[map], &self.identities[map])
        } else if self.is_total(map) {
            (&tape.totals[map], &self.identities[map])
        } else {
            (&tape.raw[map], &self.stage(map).activation)
        }
    }
}

/// Over the samples that have this map, and their number.
fn total_sums(tapes: &[Tape], map: usize) -> (Vec<f32>, usize) {
    let (mut total, mut samples) = (Vec::new(), 0);
    for tape in tapes.iter().filter(|tape| tape.has(map)) {
        total.resize(tape.sums.len(), 0.0);
        total.iter_mut().zip(&tape.sums).for_each(|(total, sum)| *total += sum);
        samples += 1;
    }
    (total, samples)
}

pub fn add(level: SimdLevel, values: &[f32], total: &mut [f32]) {
    dispatch!(level, _simd => {
        for (total, value) in total.iter_mut().zip(values) {
            *total += value;
        }
    });
}
