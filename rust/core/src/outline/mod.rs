//! The outliner: a small network is shown the crop round a box, and gives the mask of the object in it.
//! It knows no classes, so it works on any detector's boxes.
//!
//! Large objects have a larger crop, and a network of their own. The small network also answers clicks.

mod clicks;
mod crop;
mod field;
#[cfg(feature = "train")]
pub mod train;

use crate::arrays::Arrays;
use crate::detection::Detection;
use crate::image::{Frame, Picture, Pixels, Size};
use crate::nn::{INPUT_CHANNELS, Network, Output, Painter, Runner, Tone};
use crate::polygon::Polygon;
use crate::simd::{SimdLevel, dispatch};
use crate::{Result, Runtime, ensure};
use crop::frame_round;
pub use crop::{CONTEXT, CONTRAST, MOST_GAIN, Prompt};
use field::{Field, contested};

/// Each cell of this output holds the logits of a square of pixels, row by row, and then its part of
/// the log odds that a click has found a whole object.
pub const MASKS: &str = "masks";
pub const CELL_SIDE: usize = 4;
const QUALITY: usize = CELL_SIDE * CELL_SIDE;
/// The masks of a picture are all in memory at once.
pub const MAX_BOXES: usize = 30_000;
const MAX_SIDE: usize = 256;
const MAX_PLACE: f64 = 1e9;
const SIDES: &str = "outliner_sides";

struct Stage {
    runner: Runner,
    masks: Output,
    side: usize,
    box_prompt: Vec<i16>,
}

impl Stage {
    fn new(network: Network, side: usize) -> Result<Self> {
        let masks = masks_of(&network)?;
        let stride = network.graph().coarsest_stride();
        ensure!(
            (1..=MAX_SIDE).contains(&side) && side.is_multiple_of(stride),
            "an outliner's side must be a multiple of {stride} up to {MAX_SIDE}"
        );
        let box_prompt = Prompt::Box.values(side);
        Ok(Self { runner: Runner::new(network, &[&masks]), masks, side, box_prompt })
    }

    /// The mask's logits, and those of its quality.
    fn look(
        &self,
        (level, easel): (SimdLevel, &mut (Painter, Vec<i16>)),
        picture: &Picture<'_>,
        frame: Frame,
        prompt: &[i16],
    ) -> (Field, f32) {
        let (painter, canvas) = easel;
        canvas.resize(prompt.len() * INPUT_CHANNELS, 0);
        crop::paint(painter, picture, (frame, Tone::TRUE), prompt, canvas);
        let size = Size::new(self.side, self.side);
        self.runner.run_on(level, size, canvas, |maps| {
            let cells = maps.get(self.masks.map);
            let Size { width, height } = cells.layout.size;
            let sum: f32 =
                (0..width * height).map(|at| cells.value(at % width, at / width, QUALITY)).sum();
            (dispatch!(level, _simd => Field::new(frame, cells)), sum / (width * height) as f32)
        })
    }
}

fn masks_of(network: &Network) -> Result<Output> {
    let masks = network.graph().output(MASKS)?.clone();
    let map = network.graph().maps()[masks.map];
    ensure!(
        masks.channels == QUALITY + 1
            && map.stride == CELL_SIDE
            && !map.is_pooled
            && map.last_reader.is_none(),
        "the network's output is not an outliner's"
    );
    Ok(masks)
}

pub struct Outliner {
    small: Stage,
    large: Stage,
    /// A box with a longer side than this, in the picture's pixels, is large.
    large_from: f64,
}

impl Outliner {
    /// `None` if the arrays hold no outliner. A detector's may hold one beside its own.
    pub fn among(arrays: &Arrays) -> Result<Option<Self>> {
        arrays.contains(SIDES).then(|| Self::from_arrays(arrays)).transpose()
    }

    pub fn from_arrays(arrays: &Arrays) -> Result<Self> {
        let sides: &[i64] = arrays.get(SIDES, &[2])?;
        let stage = |prefix, side| Stage::new(Network::from_arrays(&arrays.part(prefix))?, side);
        let large_from: f64 = arrays.scalar("outliner_large_from")?;
        ensure!(large_from >= 0.0, "outliner_large_from is out of range");
        Ok(Self {
            small: stage("outliner_small_", sides[0] as usize)?,
            large: stage("outliner_large_", sides[1] as usize)?,
            large_from,
        })
    }

    /// The polygon of the object in each box, cut off at the picture's edge.
    ///
    /// Where objects touch, each pixel goes to one of them. A box with a negative score is doubtful,
    /// and takes no pixels from others.
    pub fn outline(
        &self,
        runtime: Runtime<'_>,
        image: Pixels<'_>,
        boxes: &[Detection],
    ) -> Result<Vec<Polygon>> {
        ensure!(boxes.len() <= MAX_BOXES, "at most {MAX_BOXES} boxes are outlined in one picture");
        let is_usable = |own: &Detection| {
            own.size.iter().all(|side| (0.0..MAX_PLACE).contains(side))
                && own.centre.iter().chain([&own.angle]).all(|at| at.abs() < MAX_PLACE)
        };
        ensure!(
            boxes.iter().all(is_usable),
            "a box is x, y, width and height, with no negative side"
        );
        if boxes.is_empty() {
            return Ok(Vec::new());
        }
        let fields = image.with_planes(runtime, |planes| {
            let picture = Picture::new(runtime.simd, planes);
            runtime.map_with(boxes, Default::default, |easel, own| {
                let is_large = own.size[0].max(own.size[1]) > self.large_from;
                let stage = if is_large { &self.large } else { &self.small };
                let frame = frame_round(own, stage.side);
                Ok(stage.look((runtime.simd, easel), &picture, frame, &stage.box_prompt).0)
            })
        })?;
        let rivals = contested(runtime, &fields)?;
        runtime.map(fields.iter().zip(rivals), |(field, rivals)| {
            let firm = rivals.into_iter().filter(|&rival| boxes[rival].score >= 0.0);
            Ok(field.outline(firm.map(|rival| &fields[rival]), image.size()))
        })
    }
}
