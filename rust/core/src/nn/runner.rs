//! Running a network on a whole picture, or on one part of it.

use std::sync::Mutex;

use super::{Maps, Network, Output, Plan, Tone, Workspace};
use crate::image::{Frame, Picture, Size};
use crate::simd::SimdLevel;
use crate::{Result, Runtime, ensure};

/// With less work than this for each, more threads only wait for one another.
pub const PIXELS_PER_THREAD: usize = 16_000;
const MAX_PIXELS: usize = 1 << 22;

/// The memory of earlier calls. A lock that is busy, or that a fork left locked, only costs fresh memory.
#[derive(Default)]
pub struct Workspaces(Mutex<Vec<Workspace>>);

impl Workspaces {
    pub fn take(&self) -> Workspace {
        self.0.try_lock().ok().and_then(|mut idle| idle.pop()).unwrap_or_default()
    }

    pub fn give_back(&self, workspace: Workspace) {
        if let Ok(mut idle) = self.0.try_lock() {
            idle.push(workspace);
        }
    }
}

/// What a network is shown of a picture.
#[derive(Debug, Clone, Copy)]
pub struct View {
    pub frame: Frame,
    pub tone: Tone,
    pub size: Size,
}

impl View {
    /// All of the picture, stretched to `size` and then turned by so many quarters.
    pub fn whole(picture: Size, size: Size, quarters: usize) -> Self {
        let [width, height] = [picture.width, picture.height].map(|side| side as f64);
        let mut step = [width / size.width as f64, height / size.height as f64];
        let mut sides = [size.width, size.height];
        if quarters % 2 == 1 {
            step.reverse();
            sides.reverse();
        }
        let degrees = 90.0 * (quarters % 4) as f64;
        let frame = Frame { centre: [width / 2.0, height / 2.0], step, degrees };
        Self { frame, tone: Tone::TRUE, size: Size::new(sides[0], sides[1]) }
    }
}

pub struct Runner {
    network: Network,
    plan: Plan,
    idle: Workspaces,
}

impl Runner {
    pub fn new(network: Network, wanted: &[&Output]) -> Self {
        let plan = Plan::new(network.graph(), wanted.iter().map(|output| output.map));
        Self { network, plan, idle: Workspaces::default() }
    }

    pub fn network(&self) -> &Network {
        &self.network
    }

    /// Gives what `read` makes of the wanted maps.
    pub fn run<T>(
        &self,
        runtime: Runtime<'_>,
        picture: &Picture<'_>,
        View { frame, tone, size }: View,
        read: impl FnOnce(&Maps<'_>) -> T,
    ) -> Result<T> {
        let stride = self.network.graph().coarsest_stride();
        ensure!(
            [size.width, size.height].iter().all(|side| side.is_multiple_of(stride))
                && (1..=MAX_PIXELS).contains(&size.width.saturating_mul(size.height)),
            "a network's input has sides that are multiples of {stride}, and at most {MAX_PIXELS} pixels"
        );
        let mut workspace = self.idle.take();
        let result = runtime.with_crew(size.area() / PIXELS_PER_THREAD, |crew| {
            let runner = (runtime.simd, crew);
            let maps = self.network.run(
                runner,
                &self.plan,
                &mut workspace,
                size,
                |painter, rows, canvas| {
                    let down = ((rows.start + rows.end) as f64 - size.height as f64) / 2.0;
                    let frame = Frame { centre: frame.mapping()([0.0, down]), ..frame };
                    let (band, row_length) =
                        (Size::new(size.width, rows.len()), canvas.len() / rows.len());
                    painter.paint(picture, frame, tone, band, (canvas, row_length));
                },
            );
            Ok(read(&maps))
        });
        self.idle.give_back(workspace);
        result
    }

    /// The same on one thread, for an input that is already painted.
    pub fn run_on<T>(
        &self,
        level: SimdLevel,
        size: Size,
        canvas: &[i16],
        read: impl FnOnce(&Maps<'_>) -> T,
    ) -> T {
        let mut workspace = self.idle.take();
        let result = read(&self.network.run_on(level, &self.plan, &mut workspace, size, canvas));
        self.idle.give_back(workspace);
        result
    }
}

impl Maps<'_> {
    /// An output's size, and its channels for each pixel in turn.
    pub fn values(&self, output: &Output) -> (Size, Vec<f32>) {
        let map = self.get(output.map);
        let size = map.layout.size;
        let mut values = vec![0.0; size.area() * output.channels];
        map.read_all(&mut values);
        (size, values)
    }
}
