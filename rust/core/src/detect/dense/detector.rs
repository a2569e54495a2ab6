//! A whole detection: scale the picture, run the network on each tile, read the cells, and merge.

use std::sync::Mutex;

use super::merge::merge;
use super::passes::{Pass, Tile};
use super::{Cell, Model, Outputs, sigmoid};
use crate::arrays::Arrays;
use crate::dense::{ONE, Painter, Tone, Workspace};
use crate::detect::{ANY_SIDE, Description, Detect, Detection, Object, Search, Turn};
use crate::image::{Frame, Picture, Size, YCbCr};
use crate::parallel::Crew;
use crate::{Result, Runtime};

/// Fixed, so that the number of threads cannot change a rounding.
const ROWS_PER_BAND: usize = 32;
/// With less work than this for each, more threads only wait for one another.
const PIXELS_PER_THREAD: usize = 16_000;
const THOROUGH_SCALE: f64 = 0.7;

pub struct Detector {
    model: Model,
    /// The memory of earlier calls.
    idle: Mutex<Vec<Memory>>,
}

#[derive(Default)]
struct Memory {
    workspace: Workspace,
    painters: Vec<Painter>,
}

impl Detect for Detector {
    fn description(&self) -> Description {
        let Model { outputs: Outputs { classes, landmarks }, min_score, .. } = self.model;
        Description { classes, landmarks, min_score, scores_are_probabilities: true }
    }

    fn facts(&self) -> Vec<(&'static str, String)> {
        let Model { network, size, sides: [least, greatest], .. } = &self.model;
        let parameters =
            network.weights().iter().map(|layer| layer.weights.len() + layer.biases.len());
        vec![
            ("working size", format!("{size:.0} pixels on the longer side")),
            ("objects at that size", format!("{least:.0} to {:.0} pixels", greatest.min(*size))),
            ("parameters", parameters.sum::<usize>().to_string()),
        ]
    }

    /// A model for objects of any size then finds the small ones in a large picture too.
    fn thorough_arrays(&self) -> Result<Arrays> {
        let mut arrays = Arrays::default();
        if self.model.sides[1] >= ANY_SIDE {
            arrays.insert_scalar("least_scale", THOROUGH_SCALE);
        }
        Ok(arrays)
    }

    fn find(&self, runtime: Runtime<'_>, search: &Search<'_>) -> Result<Vec<Object>> {
        let (model, tuning) = (&self.model, &self.model.tuning);
        let passes = model.passes(search.image.size(), search.sizes)?;
        let floor = tuning.score_floor.max(tuning.vote_share * search.min_score) as f32;
        // A lock that is busy, or that a fork left locked, only costs fresh memory.
        let idle = self.idle.try_lock().ok().and_then(|mut idle| idle.pop());
        let mut memory = idle.unwrap_or_default();
        let at_angles: Vec<Vec<Object>> = search.image.with_planes(runtime, |image| {
            runtime.with_crew(passes[0].size.area() / PIXELS_PER_THREAD, |crew| {
                let scan = |turn: Turn| {
                    let turned = turn.apply(runtime, image)?;
                    let picture =
                        Picture::new(runtime.simd, turned.as_ref().map_or(image, YCbCr::view));
                    let mut found = Vec::new();
                    for pass in passes.iter().map(|pass| pass.of(turn.size())) {
                        for tile in model.tiles(pass.size) {
                            runtime.check()?;
                            self.run(crew, &mut memory, &picture, &pass, &tile);
                            found.append(&mut self.read(&memory.workspace, &pass, &tile, floor));
                        }
                    }
                    Ok(found)
                };
                search.at_each_angle(tuning.overhang, scan).collect()
            })
        })?;
        if let Ok(mut idle) = self.idle.try_lock() {
            idle.push(memory);
        }
        merge(runtime, tuning, at_angles.into_iter().flatten().collect())
    }
}

impl Detector {
    pub fn new(model: Model) -> Self {
        Self { model, idle: Mutex::default() }
    }

    fn run(
        &self,
        crew: &mut Crew<'_>,
        Memory { workspace, painters }: &mut Memory,
        picture: &Picture<'_>,
        pass: &Pass,
        Tile { spans: [across, down], .. }: &Tile,
    ) {
        let network = &self.model.network;
        let (layout, input) = network.prepare(workspace, Size::new(across.len(), down.len()));
        let width = across.end.min(pass.size.width) - across.start;
        let height = down.end.min(pass.size.height) - down.start;
        let rows = &mut input[layout.rows()][..height * layout.row_length()];
        let bands = rows.chunks_mut(ROWS_PER_BAND * layout.row_length()).enumerate();
        painters.resize_with(crew.threads(), Painter::default);
        crew.each(painters, bands, |painter, (band, rows)| {
            let size = Size::new(width, rows.len() / layout.row_length());
            let twice_the_centre =
                [2 * across.start + width, 2 * (down.start + band * ROWS_PER_BAND) + size.height];
            let centre = twice_the_centre.map(|at| at as f64 / 2.0 / pass.scale);
            let frame = Frame { centre, step: [1.0 / pass.scale; 2], degrees: 0.0 };
            let out = (&mut rows[layout.border * layout.pitch..], layout.row_length());
            painter.paint(picture, frame, Tone::TRUE, size, out);
        });
        network.run(picture.luma.level(), crew, workspace);
    }

    /// The best boxes of a tile that score over `floor`, in the picture's own pixels.
    fn read(&self, workspace: &Workspace, pass: &Pass, tile: &Tile, floor: f32) -> Vec<Object> {
        let Model { network, tuning, .. } = &self.model;
        let least_quality = ((floor / (1.0 - floor)).ln() * f32::from(ONE)) as i16;
        let (mut found, mut outputs) = (Vec::new(), Vec::new());
        for map in network.graph().outputs() {
            let ((layout, values), stride) =
                (network.map(workspace, map), network.graph().maps()[map].stride);
            let [left, top] = tile.spans.each_ref().map(|span| span.start / stride);
            let cells = |axis: usize, length: usize| {
                tile.cores[axis].start / stride..tile.cores[axis].end.min(length).div_ceil(stride)
            };
            for row in cells(1, pass.size.height) {
                for column in cells(0, pass.size.width) {
                    let values = &values[layout.at(column - left, row - top)..][..layout.channels];
                    if values[Outputs::QUALITY] >= least_quality {
                        outputs.clear();
                        outputs
                            .extend(values.iter().map(|&value| f32::from(value) / f32::from(ONE)));
                        self.read_cell(
                            Cell::new(column, row, stride),
                            &outputs,
                            pass,
                            floor,
                            &mut found,
                        );
                    }
                }
            }
        }
        let megapixels = (tile.cores[0].len() * tile.cores[1].len()) as f64 / 1e6;
        let most = (tuning.boxes_per_megapixel * megapixels.max(0.1)) as usize;
        if found.len() > most {
            found.sort_by(|a, b| b.detection.score.total_cmp(&a.detection.score));
            found.truncate(most);
        }
        found
    }

    fn read_cell(
        &self,
        cell: Cell,
        values: &[f32],
        pass: &Pass,
        floor: f32,
        found: &mut Vec<Object>,
    ) {
        let Model { outputs, tuning, .. } = &self.model;
        let limits = [pass.size.width, pass.size.height];
        let edges = cell.edges(&values[Outputs::EDGES]);
        let [left, top, right, bottom] = std::array::from_fn(|edge| {
            f64::from(edges[edge]).clamp(0.0, limits[edge % 2] as f64) / pass.scale
        });
        let (width, height) = (right - left, bottom - top);
        if width <= 0.0 || height <= 0.0 || !pass.sides.contains(&width.max(height)) {
            return;
        }
        let quality = sigmoid(values[Outputs::QUALITY]);
        let mut classes = Vec::from_iter(values[outputs.class_channels()].iter().enumerate());
        let most = classes.len().min(tuning.classes_per_cell as usize);
        classes.select_nth_unstable_by(most - 1, |a, b| b.1.total_cmp(a.1).then(a.0.cmp(&b.0)));
        for &(class, &logit) in &classes[..most] {
            let score = quality * sigmoid(logit);
            if score >= floor {
                let place = Detection::from_frame([left, top, width, height]);
                let points = values[outputs.landmark_channels()].as_chunks().0.iter();
                let in_picture = |&point| cell.landmark(point).map(|at| f64::from(at) / pass.scale);
                found.push(Object {
                    detection: Detection { score: score.into(), ..place },
                    class,
                    landmarks: points.map(in_picture).collect(),
                });
            }
        }
    }
}
