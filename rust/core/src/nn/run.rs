//! Running a network: layer after layer, with the threads sharing each layer's rows.

use std::mem;
use std::ops::Range;

use bytemuck::cast_slice_mut;

use super::convolution::{Band, Scratch};
use super::job::{has_byte_kernel, run_job};
use super::storage::{Storage, with_storage};
use super::{
    Coding, INPUT_CHANNELS, INPUT_SPREAD, Layout, MapView, Network, ONE, Operation, Painter, Plan,
    Precision,
};
use crate::aligned::Aligned;
use crate::image::Size;
use crate::parallel::Crew;
use crate::simd::{SimdLevel, dispatch};

/// A band of rows has about this many pixels, at most, so that its input stays in the cache.
const BAND_PIXELS: usize = 512;
const BANDS_PER_THREAD: usize = 2;
/// Fixed, so that the number of threads cannot change a rounding.
const PAINTED_ROWS: usize = 32;

/// The memory for one picture. It is worth keeping: fresh memory costs as much as a fifth of a run.
#[derive(Default)]
pub struct Workspace {
    buffers: Vec<Aligned<u8>>,
    threads: Vec<(Scratch, Painter, Aligned<i16>)>,
}

/// What a run has made.
pub struct Maps<'a> {
    network: &'a Network,
    plan: &'a Plan,
    buffers: &'a mut [Aligned<u8>],
    size: Size,
    level: SimdLevel,
    in_bytes: bool,
}

impl Network {
    /// Runs the plan on a picture whose sides are multiples of the coarsest stride. `paint` is given
    /// some of its rows, and their canvas: zeros, with no border, in which [`ONE`] stands for 1.
    pub fn run<'a>(
        &'a self,
        (level, crew): (SimdLevel, &mut Crew<'_>),
        plan: &'a Plan,
        Workspace { buffers, threads }: &'a mut Workspace,
        size: Size,
        paint: impl Fn(&mut Painter, Range<usize>, &mut [i16]) + Sync,
    ) -> Maps<'a> {
        let in_bytes = self.precision() == Precision::Bits8 && has_byte_kernel(level);
        buffers.resize_with(buffers.len().max(plan.buffers.len()), Aligned::default);
        threads.resize_with(threads.len().max(crew.threads()), Default::default);
        let mut maps = Maps { network: self, plan, buffers, size, level, in_bytes };
        let (layout, coding) = (maps.layout(0), self.coding(0));
        maps.fill(0, |_, rows| {
            let bands = rows.chunks_mut(rows.len() / size.height * PAINTED_ROWS).enumerate();
            crew.each(threads, bands, |(_, painter, canvas), (band, out)| {
                let rows = band * PAINTED_ROWS..size.height.min((band + 1) * PAINTED_ROWS);
                canvas.grow_to(PAINTED_ROWS * size.width * INPUT_CHANNELS);
                let canvas = &mut canvas[..rows.len() * size.width * INPUT_CHANNELS];
                canvas.fill(0);
                paint(painter, rows, canvas);
                with_storage!(in_bytes, T => {
                    encode::<T>(level, canvas, coding, layout, cast_slice_mut(out))
                });
            });
        });
        for &layer in &plan.layers {
            maps.fill(layer + 1, |maps, rows| match self.graph().layers()[layer].operation {
                Operation::Pool => maps.pool(layer, rows),
                _ => maps.convolve(crew, threads, layer, rows),
            });
        }
        maps
    }

    /// The same on one thread, for a whole canvas that is already painted.
    pub fn run_on<'a>(
        &'a self,
        level: SimdLevel,
        plan: &'a Plan,
        workspace: &'a mut Workspace,
        size: Size,
        canvas: &[i16],
    ) -> Maps<'a> {
        self.run((level, &mut Crew::alone()), plan, workspace, size, |_, rows, out| {
            out.copy_from_slice(&canvas[rows.start * size.width * INPUT_CHANNELS..][..out.len()]);
        })
    }
}

impl Maps<'_> {
    /// One of the maps that the plan was made for.
    pub fn get(&self, map: usize) -> MapView<'_> {
        assert!(self.plan.wanted.contains(&map), "the plan does not keep map {map}");
        self.view(map)
    }

    fn view(&self, map: usize) -> MapView<'_> {
        MapView {
            layout: self.layout(map),
            coding: self.network.coding(map),
            memory: &self.buffers[self.plan.buffers[map]]
                [..self.layout(map).length() * self.value_size(map)],
            in_bytes: self.value_size(map) == 1,
            level: self.level,
        }
    }

    fn layout(&self, map: usize) -> Layout {
        let map = self.network.graph().maps()[map];
        Layout::new(map.size(self.size), map.channels, map.border)
    }

    fn value_size(&self, map: usize) -> usize {
        if self.in_bytes && !self.network.coding(map).is_wide { 1 } else { 2 }
    }

    /// Has `work` write the memory of a map's own rows, and then sets its border.
    fn fill(&mut self, map: usize, work: impl FnOnce(&Self, &mut [u8])) {
        let (layout, value_size) = (self.layout(map), self.value_size(map));
        let mut buffer = mem::take(&mut self.buffers[self.plan.buffers[map]]);
        buffer.grow_to(layout.length() * value_size);
        let memory = &mut buffer[..layout.length() * value_size];
        work(self, &mut memory[layout.rows().start * value_size..layout.rows().end * value_size]);
        let zero = self.network.coding(map).zero;
        with_storage!(value_size == 1, T => layout.fill_border(cast_slice_mut(memory), T::from_code(zero)));
        self.buffers[self.plan.buffers[map]] = buffer;
    }

    fn convolve(
        &self,
        crew: &mut Crew<'_>,
        threads: &mut [(Scratch, Painter, Aligned<i16>)],
        index: usize,
        mut out: &mut [u8],
    ) {
        let (layer, to) = (self.network.graph().layers()[index], self.layout(index + 1));
        let (packed, is_wide) =
            (self.network.packed(index, self.in_bytes), self.value_size(index + 1) == 2);
        let source = |map: usize| (self.layout(map), self.view(map).memory);
        let (input, added, row_size) =
            (source(layer.input), layer.added.map(source), out.len() / to.size.height);
        let least_bands = if crew.threads() > 1 { BANDS_PER_THREAD * crew.threads() } else { 1 };
        // Neighbouring bands of a depthwise layer both stack the rows between them.
        let band =
            if layer.operation == Operation::Depthwise { 4 * BAND_PIXELS } else { BAND_PIXELS };
        let bands = (to.size.area() / band).max(1).next_multiple_of(least_bands);
        let tasks = (0..bands).filter_map(|band| {
            let rows = band * to.size.height / bands..(band + 1) * to.size.height / bands;
            let values = out.split_off_mut(..rows.len() * row_size)?;
            (!rows.is_empty()).then_some((rows, values))
        });
        let (level, in_bytes) = (self.level, self.in_bytes);
        crew.each(threads, tasks, |(scratch, ..), (rows, out)| {
            let band = Band { packed, input, added, out: (to, out), rows, is_wide, scratch };
            run_job(level, in_bytes, band);
        });
    }

    fn pool(&self, index: usize, out: &mut [u8]) {
        let input = self.view(self.network.graph().layers()[index].input);
        let (weights, size) = (&self.network.weights()[index], input.layout.size);
        let Coding { units, zero, limits, .. } = self.network.coding(index + 1);
        let mut totals = vec![0; units.len()];
        input.add_sums([0..size.width, 0..size.height], &mut totals);
        for (channel, total) in totals.into_iter().enumerate() {
            let sum = (total * i64::from(weights.weights[channel])) as f32 / size.area() as f32;
            let steps = sum * weights.scales[channel] + weights.biases[channel] / units[channel];
            let code =
                (steps.round() + *zero as f32).clamp(limits[0].into(), limits[1].into()) as i32;
            with_storage!(self.value_size(index + 1) == 1, T => {
                cast_slice_mut(out)[channel] = T::from_code(code);
            });
        }
    }
}

/// From a canvas to the same rows of the picture's map.
fn encode<T: Storage>(
    level: SimdLevel,
    canvas: &[i16],
    coding: &Coding,
    layout: Layout,
    out: &mut [T],
) {
    let shift = if coding.is_wide { 0 } else { (ONE / INPUT_SPREAD as i16).ilog2() };
    let (offset, [least, most]) =
        (((coding.zero << shift) + (1 << shift) / 2) as i16, coding.limits);
    let rows = canvas.chunks_exact(layout.size.width * INPUT_CHANNELS);
    dispatch!(level, _simd => {
        for (values, out) in rows.zip(out.chunks_exact_mut(layout.row_length())) {
            for (out, value) in out[layout.border * layout.pitch..].iter_mut().zip(values) {
                *out = T::from_code((value.wrapping_add(offset) >> shift).max(least).min(most).into());
            }
        }
    });
}
