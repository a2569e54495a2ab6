//! A whole detection: scale the picture, run the network on each tile, read the cells, and merge.

use super::framing::Look;
use super::merge::merge;
use super::passes::{Pass, Tile};
use super::pool::Pool;
use super::{Cell, Model, Outputs};
use crate::arrays::Arrays;
use crate::detection::{ANY_SIDE, Description, Detect, Detection, Object, Search, Settings, Turn};
use crate::image::{ColourView, Frame, Picture, Pixels, Size};
use crate::nn::{Maps, ONE, PIXELS_PER_THREAD, Plan, Tone, Workspace, Workspaces, sigmoid};
use crate::parallel::Crew;
use crate::{Result, Runtime};

const THOROUGH_SCALE: f64 = 0.7;

pub struct Detector {
    model: Model,
    plan: Plan,
    idle: Workspaces,
}

impl Detect for Detector {
    fn description(&self) -> Description {
        let Model { outputs: Outputs { classes, landmarks }, min_score, .. } = self.model;
        Description { classes, landmarks, min_score, scores_are_probabilities: true }
    }

    fn facts(&self) -> Vec<(&'static str, String)> {
        let Model { network, size, sides: [least, greatest], framing, .. } = &self.model;
        let parameters =
            network.weights().iter().map(|layer| layer.weights.len() + layer.biases.len());
        vec![
            ("working size", format!("{size:.0} pixels on the longer side")),
            ("objects at that size", format!("{least:.0} to {:.0} pixels", greatest.min(*size))),
            ("other framings", if framing.is_some() { "found" } else { "not looked for" }.into()),
            ("parameters", parameters.sum::<usize>().to_string()),
            ("precision", format!("{} bits", network.bits())),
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
        Ok(self.best_look(runtime, search)?.objects)
    }

    fn find_zoom(&self, runtime: Runtime<'_>, search: &Search<'_>) -> Result<Option<f64>> {
        if self.model.framing.is_none() {
            return Ok(Some(1.0));
        }
        let Look { zoom, objects, .. } = self.best_look(runtime, search)?;
        let shows_some =
            objects.iter().any(|object| object.detection.score >= self.model.min_score);
        Ok((shows_some || zoom != 1.0).then_some(zoom))
    }
}

impl Detector {
    pub fn new(model: Model) -> Self {
        let wanted = model.cells.iter().chain(&model.features).map(|output| output.map);
        Self { plan: Plan::new(model.network.graph(), wanted), model, idle: Workspaces::default() }
    }

    /// The look that makes the picture `scale` times its size. Training fits the framing to such looks.
    pub fn look_at(&self, runtime: Runtime<'_>, image: Pixels<'_>, scale: f64) -> Result<Look> {
        let zoom = Some(scale / self.model.scale_for(image.size()));
        let settings = Settings { zoom, ..Settings::default() };
        self.best_look(runtime, &Search::new(self.description(), image, &settings)?)
    }

    fn best_look(&self, runtime: Runtime<'_>, search: &Search<'_>) -> Result<Look> {
        let model = &self.model;
        search.image.with_planes(runtime, |planes| {
            let picture = Picture::new(runtime.simd, planes);
            let look = |zoom, point| self.look(runtime, search, (planes, &picture), zoom, point);
            match (&model.framing, search.zoom) {
                (Some(framing), None) => {
                    framing.search(model.zoom_limits(picture.size(), framing.training_scale), look)
                }
                (_, zoom) => look(zoom.unwrap_or(1.0), None),
            }
        })
    }

    /// Given a point, it only peeks at the upright picture there.
    fn look(
        &self,
        runtime: Runtime<'_>,
        search: &Search<'_>,
        (planes, upright): (ColourView<'_>, &Picture<'_>),
        zoom: f64,
        point: Option<[f64; 2]>,
    ) -> Result<Look> {
        let (model, tuning, size) = (&self.model, &self.model.tuning, upright.size());
        let passes = model.passes(size, zoom, search.sizes)?;
        // A small `min_size` adds finer passes before the look's own.
        let own_scale = zoom * model.scale_for(size);
        let own = passes.iter().find(|pass| pass.scale < 1.001 * own_scale).unwrap_or(&passes[0]);
        // A high threshold of the caller's must not hide what the best look is chosen by.
        let needed = if model.framing.is_some() { model.min_score } else { 1.0 };
        let floor = tuning.score_floor.max(tuning.vote_share * search.min_score.min(needed)) as f32;
        let peek = point.map(|point| model.peek(own, point));
        let (mut workspace, mut pool) = (self.idle.take(), Pool::new(model));
        let boxes = runtime.with_crew(passes[0].size.area() / PIXELS_PER_THREAD, |crew| {
            let mut scan_tile = |picture: &Picture<'_>, pass: &Pass, tile: &Tile| {
                let maps = self.run(crew, &mut workspace, picture, pass, tile);
                if pass.scale == own.scale {
                    pool.add(&maps, pass, tile);
                }
                self.read(&maps, pass, tile, floor)
            };
            if let Some(tile) = &peek {
                return Ok(vec![scan_tile(upright, own, tile)]);
            }
            let scan = |turn: Turn| {
                let turned = turn.apply(runtime, planes)?;
                let turned = turned.as_ref().map(|each| Picture::new(runtime.simd, each.view()));
                let mut found = Vec::new();
                for pass in passes.iter().map(|pass| pass.of(turn.size())) {
                    for tile in model.tiles(pass.size) {
                        runtime.check()?;
                        found.append(&mut scan_tile(
                            turned.as_ref().unwrap_or(upright),
                            &pass,
                            &tile,
                        ));
                    }
                }
                Ok(found)
            };
            search.at_each_angle(tuning.overhang, scan).collect::<Result<Vec<_>>>()
        })?;
        self.idle.give_back(workspace);
        let view = peek.map_or(
            [0.0, 0.0, size.width as f64, size.height as f64],
            |Tile { spans: [x, y], .. }| {
                [x.start, y.start, x.len(), y.len()].map(|at| at as f64 / own.scale)
            },
        );
        Ok(Look {
            zoom,
            seen_zoom: zoom * own.scale / own_scale,
            scale: own.scale,
            view: Detection::from_frame(view),
            objects: merge(runtime, model, boxes.into_iter().flatten().collect())?,
            features: pool.means(),
            min_score: model.min_score,
        })
    }

    fn run<'a>(
        &'a self,
        crew: &mut Crew<'_>,
        workspace: &'a mut Workspace,
        picture: &Picture<'_>,
        pass: &Pass,
        Tile { spans: [across, down], .. }: &Tile,
    ) -> Maps<'a> {
        let width = across.end.min(pass.size.width) - across.start;
        let (size, runner) = (Size::new(across.len(), down.len()), (picture.luma.level(), crew));
        self.model.network.run(runner, &self.plan, workspace, size, |painter, rows, canvas| {
            let (top, bottom) =
                (down.start + rows.start, pass.size.height.min(down.start + rows.end));
            if top < bottom {
                let twice_the_centre = [2 * across.start + width, top + bottom];
                let centre = twice_the_centre.map(|at| at as f64 / 2.0 / pass.scale);
                let frame = Frame { centre, step: [1.0 / pass.scale; 2], degrees: 0.0 };
                let row_length = canvas.len() / rows.len();
                let shown = Size::new(width, bottom - top);
                painter.paint(picture, frame, Tone::TRUE, shown, (canvas, row_length));
            }
        })
    }

    /// The best boxes of a tile that score over `floor`, in the picture's own pixels.
    fn read(&self, maps: &Maps<'_>, pass: &Pass, tile: &Tile, floor: f32) -> Vec<Object> {
        let Model { network, cells, outputs, tuning, .. } = &self.model;
        let least_quality =
            ((floor / (1.0 - floor)).ln() * f32::from(ONE)).trunc() / f32::from(ONE);
        let (mut found, mut values) = (Vec::new(), vec![0.0; outputs.channels()]);
        for output in cells {
            let (map, stride) = (maps.get(output.map), network.graph().maps()[output.map].stride);
            let [left, top] = tile.spans.each_ref().map(|span| span.start / stride);
            let [columns, rows] = tile.cells(pass, stride);
            for row in rows {
                for column in columns.clone() {
                    if map.value(column - left, row - top, Outputs::QUALITY) >= least_quality {
                        map.read(column - left, row - top, &mut values);
                        let cell = Cell::new(column, row, stride);
                        self.read_cell(cell, &values, pass, floor, &mut found);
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
