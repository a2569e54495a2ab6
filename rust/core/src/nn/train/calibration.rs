//! Measuring a network's maps on samples, for rounding it to 8 bits.

use bytemuck::cast_slice;
use rand::Rng;

use super::Task;
use super::task::Easel;
use crate::nn::{Layer, MapView, Network, ONE, Operation, Plan};
use crate::random::numbered_generator;
use crate::simd::dispatch;
use crate::{Result, Runtime};

/// The windows of each layer's input that are kept from a sample.
const WINDOWS_PER_SAMPLE: usize = 24;
/// The numbers of the samples' generators start here, past those of any step.
const FIRST_GENERATOR: u64 = 1 << 62;
const SAMPLES_PER_TASK: usize = 8;

/// What one layer reads and writes.
#[derive(Debug, Clone, Default)]
pub struct Observed {
    /// The largest magnitude in each channel of its map.
    pub largest: Vec<f32>,
    /// For each channel of its input.
    pub input_means: Vec<f32>,
    /// Some windows of its input, one after the other, each by tap and channel.
    pub windows: Vec<i16>,
}

pub struct Calibration(pub Vec<Observed>);

impl Calibration {
    /// The network has 16 bits.
    pub fn measure(
        runtime: Runtime<'_>,
        network: &Network,
        task: &impl Task,
        side: usize,
        samples: usize,
        seed: u64,
    ) -> Result<Self> {
        let (layers, maps) = (network.graph().layers(), network.graph().maps());
        let plan = Plan::new(network.graph(), 0..maps.len());
        let blank = Vec::from_iter(layers.iter().map(|layer| Observed {
            largest: vec![0.0; layer.channels],
            input_means: vec![0.0; maps[layer.input].channels],
            windows: Vec::new(),
        }));
        let parts = runtime.map((0..samples).step_by(SAMPLES_PER_TASK), |first| {
            let (mut easel, mut observed) = (Easel::new(side), blank.clone());
            for sample in first..samples.min(first + SAMPLES_PER_TASK) {
                let rng = &mut numbered_generator(seed, FIRST_GENERATOR + sample as u64);
                let (_, maps) = easel.run(runtime.simd, task, rng, network, &plan);
                for (index, (&layer, observed)) in layers.iter().zip(&mut observed).enumerate() {
                    observed.note_range(maps.get(index + 1));
                    observed.note_input(rng, layer, maps.get(layer.input), samples);
                }
            }
            Ok(observed)
        })?;
        let mut all = blank;
        for part in parts {
            all.iter_mut().zip(part).for_each(|(all, own)| all.merge(own));
        }
        Ok(Self(all))
    }
}

impl Observed {
    fn note_range(&mut self, map: MapView<'_>) {
        let (layout, codes) = (map.layout, cast_slice::<_, i16>(map.memory));
        let mut largest = vec![0; layout.channels];
        dispatch!(map.level, _simd => {
            for pixel in codes[layout.rows()].chunks_exact(layout.pitch) {
                for (largest, code) in largest.iter_mut().zip(pixel) {
                    *largest = code.unsigned_abs().max(*largest);
                }
            }
        });
        for (all, own) in self.largest.iter_mut().zip(largest) {
            *all = all.max(f32::from(own) / f32::from(ONE));
        }
    }

    fn note_input(&mut self, rng: &mut impl Rng, layer: Layer, input: MapView<'_>, samples: usize) {
        let (layout, codes) = (input.layout, cast_slice::<_, i16>(input.memory));
        let (size, mut totals) = (layout.size, vec![0; layout.channels]);
        input.add_sums([0..size.width, 0..size.height], &mut totals);
        let count = f32::from(ONE) * (size.area() * samples) as f32;
        self.input_means
            .iter_mut()
            .zip(totals)
            .for_each(|(mean, total)| *mean += total as f32 / count);
        // A depthwise layer's channels all count as windows of one kernel.
        let windows =
            if layer.operation == Operation::Convolution { WINDOWS_PER_SAMPLE } else { 1 };
        let reach = layer.kernel / 2 * (layout.row_length() + layout.pitch);
        for _ in 0..windows {
            let [x, y] = [size.width, size.height].map(|side| rng.random_range(0..side));
            for tap in 0..layer.kernel.pow(2) {
                let offset =
                    tap / layer.kernel * layout.row_length() + tap % layer.kernel * layout.pitch;
                self.windows.extend(&codes[layout.at(x, y) - reach + offset..][..layout.channels]);
            }
        }
    }

    fn merge(&mut self, mut other: Self) {
        self.largest.iter_mut().zip(other.largest).for_each(|(all, own)| *all = all.max(own));
        self.input_means.iter_mut().zip(other.input_means).for_each(|(all, own)| *all += own);
        self.windows.append(&mut other.windows);
    }
}
