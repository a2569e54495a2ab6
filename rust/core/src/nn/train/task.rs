//! All that the learner needs to know of what a network is for.

use rand::Rng;

use crate::image::Size;
use crate::nn::{INPUT_CHANNELS, Layout, Maps, Network, Painter, Plan, Workspace};
use crate::simd::SimdLevel;

/// A sample's pixels, with no border. They start as zeros, and `ONE` stands for 1.
pub type Canvas<'a> = (Layout, &'a mut [i16]);

/// One sample's part of a batch's loss, which is the sum of the totals over that of the weights.
#[derive(Debug, Clone, Copy, Default)]
pub struct Loss {
    pub total: f32,
    pub weight: f32,
}

/// Threads ask for its samples in any order, each with a generator of its own.
pub trait Task: Sync {
    /// What the loss needs to know of a sample.
    type Truth: Send + Sync + Default;
    /// A batch with less weight counts as if it had this much.
    const LEAST_WEIGHT: f32;

    fn sample(&self, rng: &mut impl Rng, painter: &mut Painter, canvas: Canvas<'_>) -> Self::Truth;

    /// `outputs` are the maps that the learner was told to train, by row, column and channel, with
    /// all the channels of their layers. The total's gradients start as zeros.
    fn loss(&self, truth: &Self::Truth, outputs: &[Vec<f32>], gradients: &mut [Vec<f32>]) -> Loss;
}

/// One thread's memory for showing samples to a network.
pub(super) struct Easel {
    layout: Layout,
    canvas: Vec<i16>,
    painter: Painter,
    workspace: Workspace,
}

impl Easel {
    pub fn new(side: usize) -> Self {
        let layout = Layout::new(Size::new(side, side), INPUT_CHANNELS, 0);
        let canvas = vec![0; layout.length()];
        Self { layout, canvas, painter: Painter::default(), workspace: Workspace::default() }
    }

    /// Runs the plan on a new sample.
    pub fn run<'a, T: Task>(
        &'a mut self,
        level: SimdLevel,
        task: &T,
        rng: &mut impl Rng,
        network: &'a Network,
        plan: &'a Plan,
    ) -> (T::Truth, Maps<'a>) {
        let Self { layout, canvas, painter, workspace } = self;
        canvas.fill(0);
        let truth = task.sample(rng, painter, (*layout, canvas));
        (truth, network.run_on(level, plan, workspace, layout.size, canvas))
    }
}
