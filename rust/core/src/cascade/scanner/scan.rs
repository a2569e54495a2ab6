//! The scanner: a plan in, the accepted windows out.

use std::ops::Range;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicUsize, Ordering};

use fearless_simd::prelude::*;

use super::layout::{IntegralLayout, Order, TILE};
use super::model::{Model, Rule, inner_rect};
use super::patches::{Candidate, Patch, Sheet};
use super::plan::{LevelGrid, ScanPlan};
use super::program::Program;
use super::tile::{BlockRows, TileScanner};
use super::validate::check_model;
use crate::image::Size;
use crate::simd::dispatch;
use crate::{Result, Runtime, ensure};

const MAX_HITS: usize = 5_000_000;
/// Below this many positions, starting a thread costs more than it saves.
const POSITIONS_PER_THREAD: u64 = 50_000;

/// A window that passed every stage.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Hit {
    /// The index of its grid in the plan.
    pub grid: usize,
    pub x: i64,
    pub y: i64,
    /// The last stage's sum.
    pub score: f64,
}

impl Hit {
    /// The window's x, y, width and height in the whole image.
    pub fn frame(&self, plan: &ScanPlan<'_>, window: Size) -> [f64; 4] {
        [self.x as f64, self.y as f64, window.width as f64, window.height as f64]
            .map(|length| length * plan.grids[self.grid].scale)
    }
}

/// How far one crop got.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Verdict {
    pub passed: usize,
    /// The sum of the last stage that it entered; `None` if it was too flat to enter any.
    pub sum: Option<f64>,
}

/// May drop more windows after the first stage. Each value sees one row of tiles, from the left.
pub trait FirstStageRule {
    fn apply(&mut self, tile: BlockRows<'_>);
}

#[derive(Default)]
struct KeepAll;

impl FirstStageRule for KeepAll {
    fn apply(&mut self, _: BlockRows<'_>) {}
}

/// A checked model. It never changes, so threads may share it.
pub struct Cascade {
    model: Model,
    normalised: bool,
    tilted: bool,
    /// One per [`Order`], compiled on first use.
    programs: [OnceLock<Program>; 3],
}

struct Scratch {
    tile: TileScanner,
    patch: Patch,
    candidates: Vec<Candidate>,
    neighbours: Vec<Candidate>,
}

/// The rows of a grid that one task scans, tile by tile from the left.
struct TileRow {
    grid: usize,
    top: i64,
}

impl Cascade {
    pub fn new(model: Model) -> Result<Self> {
        check_model(&model)?;
        let normalised = !model.rules().any(|rule| matches!(rule, Rule::Among(..)));
        let tilted =
            model.rules().any(|rule| matches!(rule, Rule::Below(feature, _) if feature.tilted));
        Ok(Self { model, normalised, tilted, programs: Default::default() })
    }

    pub fn model(&self) -> &Model {
        &self.model
    }

    /// Racing threads may each compile it, so that none waits on a lock that a fork could strand.
    fn compiled(&self, order: Order) -> (&Model, &Program) {
        let slot = &self.programs[order as usize];
        let program = slot.get().unwrap_or_else(|| {
            let program = Program::new(&self.model, IntegralLayout::new(order, self.model.window));
            slot.get_or_init(|| program)
        });
        (&self.model, program)
    }

    /// The greatest norm that passes OpenCV's test, `area x norm < 1 / floor`. LBP needs no norm.
    fn max_norm(&self, contrast_floor: f64) -> Option<f32> {
        let inner = inner_rect(self.model.window);
        let (area, limit) = (f64::from(inner.width * inner.height), 1.0 / contrast_floor);
        let mut norm = ((limit / area) as f32).next_up();
        while area * f64::from(norm) >= limit {
            norm = norm.next_down();
        }
        self.normalised.then_some(norm)
    }

    /// The hits by grid, then row, then column.
    pub fn scan(&self, runtime: Runtime<'_>, plan: &ScanPlan<'_>) -> Result<Vec<Hit>> {
        self.scan_with_rule::<KeepAll>(runtime, plan)
    }

    /// Like [`Self::scan`], without the windows that the rule drops.
    pub fn scan_with_rule<R: FirstStageRule + Default>(
        &self,
        runtime: Runtime<'_>,
        plan: &ScanPlan<'_>,
    ) -> Result<Vec<Hit>> {
        plan.check_size()?;
        let tile_rows: Vec<TileRow> = (plan.grids.iter().enumerate())
            .flat_map(|(index, grid)| {
                grid.rows.clone().step_by(TILE.height).map(move |top| TileRow { grid: index, top })
            })
            .collect();
        let positions: u64 = plan.grids.iter().map(LevelGrid::positions).sum();
        let threads = runtime.threads.min(1 + (positions / POSITIONS_PER_THREAD) as usize);
        let scratch = || Scratch {
            tile: TileScanner::new(self.model.window, self.tilted),
            patch: Patch::new(self.model.window, self.tilted),
            candidates: Vec::new(),
            neighbours: Vec::new(),
        };
        let total = AtomicUsize::new(0);
        let hits = Runtime { threads, ..runtime }.map_with(tile_rows, scratch, |scratch, row| {
            let mut hits = Vec::new();
            let mut rule = R::default();
            for left in plan.grids[row.grid].columns.clone().step_by(TILE.width) {
                let before = hits.len();
                self.scan_tile(
                    runtime,
                    plan,
                    (row.grid, [left, row.top]),
                    &mut rule,
                    scratch,
                    &mut hits,
                )?;
                ensure!(
                    total.fetch_add(hits.len() - before, Ordering::Relaxed) + hits.len() - before
                        <= MAX_HITS,
                    "the cascade accepts more than the limit of {MAX_HITS} windows in this image"
                );
            }
            Ok(hits)
        })?;
        // Tiles interleave, and a refined window may be reached from two of them.
        let mut hits = hits.concat();
        hits.sort_unstable_by_key(|hit| (hit.grid, hit.y, hit.x));
        hits.dedup();
        Ok(hits)
    }

    fn scan_tile(
        &self,
        runtime: Runtime<'_>,
        plan: &ScanPlan<'_>,
        (grid_index, corner): (usize, [i64; 2]),
        rule: &mut dyn FirstStageRule,
        Scratch { tile, patch, candidates, neighbours }: &mut Scratch,
        hits: &mut Vec<Hit>,
    ) -> Result<()> {
        let grid = &plan.grids[grid_index];
        let extent = Size::new(
            TILE.width.min((grid.columns.end - corner[0]) as usize),
            TILE.height.min((grid.rows.end - corner[1]) as usize),
        );
        let compiled = self.compiled(if grid.coarse { Order::Split } else { Order::Dense });
        let max_norm = self.max_norm(plan.contrast_floor);
        dispatch!(runtime.simd, simd => tile.load(simd, grid.image, (corner, extent), compiled.1.layout, max_norm));

        let stage_count = self.model.stages.len();
        let refine_after =
            plan.refine_after.filter(|_| grid.coarse).map(|stages| stages.min(stage_count));
        let pause = refine_after.unwrap_or(stage_count);
        let mut passed = 0;
        while passed < pause && (passed == 0 || self.stays_dense(runtime, tile, passed)) {
            runtime.check()?;
            dispatch!(runtime.simd, simd => run_dense(simd, tile, compiled, passed));
            if passed == 0 {
                rule.apply(tile.block_rows());
            }
            tile.drop_empty_blocks();
            passed += 1;
        }
        tile.survivors(passed, candidates);
        if passed == stage_count && passed > 0 {
            // Only patches give scores, so the few windows that get this far run again.
            candidates.iter_mut().for_each(|candidate| (candidate.passed, candidate.sum) = (0, 0));
            passed = 0;
        }
        self.keep_passing(runtime, patch, tile.sheet(), candidates, passed..pause, max_norm)?;

        let locate = |candidate: &Candidate| {
            let [x, y] = tile.position(candidate);
            (corner[0] + x, corner[1] + y)
        };
        if refine_after.is_some() {
            list_neighbours(candidates, tile.pixel_stride(), neighbours);
            neighbours.retain(|neighbour| {
                let (x, y) = locate(neighbour);
                grid.columns.contains(&x) && grid.rows.contains(&y)
            });
            self.keep_passing(runtime, patch, tile.sheet(), neighbours, 0..pause, max_norm)?;
            candidates.append(neighbours);
            self.keep_passing(
                runtime,
                patch,
                tile.sheet(),
                candidates,
                pause..stage_count,
                max_norm,
            )?;
        }
        hits.extend(candidates.iter().map(|candidate| {
            let (x, y) = locate(candidate);
            Hit { grid: grid_index, x, y, score: candidate.score }
        }));
        Ok(())
    }

    /// What transposing 16 windows costs, in node evaluations.
    fn transposing_cost(&self) -> usize {
        let nodes = self.model.window.area() * (1 + 2 * usize::from(self.tilted)) * 3 / 5;
        if self.normalised { nodes } else { nodes / 3 }
    }

    /// Whether the lanes that the next stage would waste cost less than transposing. A wasted lane
    /// counts twice, because the stage after would waste it again.
    fn stays_dense(&self, runtime: Runtime<'_>, tile: &TileScanner, stage: usize) -> bool {
        let (lanes, windows) = dispatch!(runtime.simd, _simd => tile.live_counts());
        let nodes = self.compiled(Order::Patch).1.stages[stage].node_count;
        (lanes - windows) * nodes * 2 < windows * self.transposing_cost()
    }

    /// Keeps the candidates that pass `stages`, packing them anew whenever that is likely to pay.
    fn keep_passing(
        &self,
        runtime: Runtime<'_>,
        patch: &mut Patch,
        sheet: Sheet<'_>,
        candidates: &mut Vec<Candidate>,
        mut stages: Range<usize>,
        max_norm: Option<f32>,
    ) -> Result<()> {
        let program = self.compiled(Order::Patch).1;
        while !stages.is_empty() && !candidates.is_empty() {
            let (mut end, mut nodes) = (stages.start, 0);
            while end < stages.end
                && (nodes <= self.transposing_cost() / 2 || candidates.len() <= 16)
            {
                nodes += program.stages[end].node_count;
                end += 1;
            }
            self.advance(runtime, patch, sheet, candidates, stages.start..end, max_norm)?;
            candidates.retain(|candidate| candidate.passed == end);
            stages.start = end;
        }
        Ok(())
    }

    fn advance(
        &self,
        runtime: Runtime<'_>,
        patch: &mut Patch,
        sheet: Sheet<'_>,
        candidates: &mut [Candidate],
        stages: Range<usize>,
        max_norm: Option<f32>,
    ) -> Result<()> {
        let compiled = self.compiled(Order::Patch);
        candidates.chunks_mut(1024).try_for_each(|candidates| {
            let stages = stages.clone();
            dispatch!(runtime.simd, simd => run_patches(simd, patch, compiled, sheet, candidates, stages, max_norm));
            runtime.check()
        })
    }

    /// Runs the cascade on crops of exactly its window's size, laid one after another.
    pub fn run_on_crops(
        &self,
        runtime: Runtime<'_>,
        crops: &[u8],
        contrast_floor: f64,
    ) -> Result<Vec<Verdict>> {
        let window = self.model.window;
        ensure!(crops.len().is_multiple_of(window.area()), "crops must have the window's size");
        let (stages, max_norm) =
            (&self.compiled(Order::Patch).1.stages, self.max_norm(contrast_floor));
        let sheet = Sheet::Crops(crops);
        let mut candidates: Vec<Candidate> = (0..crops.len())
            .step_by(window.area())
            .map(|origin| Candidate { origin, ..Candidate::default() })
            .collect();
        runtime.map_with(
            candidates.chunks_mut(2048),
            || Patch::new(window, self.tilted),
            |patch, candidates| {
                self.advance(runtime, patch, sheet, candidates, 0..stages.len(), max_norm)
            },
        )?;
        let verdict = |candidate: &Candidate| {
            let flat = candidate.norm.zip(max_norm).is_some_and(|(norm, max_norm)| norm > max_norm);
            let sum = stages
                .get(candidate.passed)
                .map_or(candidate.score, |stage| f64::from(candidate.sum) * stage.unit);
            Verdict { passed: candidate.passed, sum: (!flat).then_some(sum) }
        };
        Ok(candidates.iter().map(verdict).collect())
    }
}

fn list_neighbours(candidates: &[Candidate], stride: usize, neighbours: &mut Vec<Candidate>) {
    neighbours.clear();
    for candidate in candidates {
        for distance in [1, stride - 1, stride, stride + 1] {
            let origins = [candidate.origin - distance, candidate.origin + distance];
            neighbours.extend(origins.map(|origin| Candidate { origin, ..Candidate::default() }));
        }
    }
    neighbours.sort_unstable_by_key(|neighbour| neighbour.origin);
    neighbours.dedup_by_key(|neighbour| neighbour.origin);
}

/// Several vectors share the cost of reading each node.
#[inline(always)]
fn run_dense<S: Simd>(simd: S, tile: &mut TileScanner, compiled: (&Model, &Program), stage: usize) {
    tile.run_stage::<S, 4>(simd, compiled, stage);
}

/// A patch is as many vectors as make 16 lanes.
#[inline(always)]
fn run_patches<S: Simd>(
    simd: S,
    patch: &mut Patch,
    compiled: (&Model, &Program),
    sheet: Sheet<'_>,
    candidates: &mut [Candidate],
    stages: Range<usize>,
    max_norm: Option<f32>,
) {
    if const { S::i32s::LEN == 16 } {
        patch.advance::<S, 1>(simd, compiled, sheet, candidates, stages, max_norm);
    } else if const { S::i32s::LEN == 8 } {
        patch.advance::<S, 2>(simd, compiled, sheet, candidates, stages, max_norm);
    } else {
        patch.advance::<S, 4>(simd, compiled, sheet, candidates, stages, max_norm);
    }
}
