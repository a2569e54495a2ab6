//! The object under a click. Its size is not known, so it is looked for in crops of every size.

use super::{MAX_PLACE, Outliner, Prompt};
use crate::image::{Frame, Picture, Pixels};
use crate::nn::sigmoid;
use crate::polygon::{Point, Polygon};
use crate::{Result, Runtime, ensure};

/// The sides of the crops, in the picture's pixels: the least, and the factor from one to the next.
const LEAST_CROP: f64 = 12.0;
const CROP_STEP: f64 = 1.26;

impl Outliner {
    /// For each size of crop: a rough outline, and its expected IoU with the object.
    pub fn under(
        &self,
        runtime: Runtime<'_>,
        image: Pixels<'_>,
        click: Point,
    ) -> Result<Vec<(Polygon, f32)>> {
        ensure!(click.iter().all(|at| at.abs() < MAX_PLACE), "a click is an x and a y");
        let (size, stage) = (image.size(), &self.small);
        let most = (2.0 * size.width.max(size.height) as f64).max(LEAST_CROP);
        let sides =
            (0..).map(|at| LEAST_CROP * CROP_STEP.powi(at)).take_while(|&side| side <= most);
        let prompt = Prompt::Click.values(stage.side);
        image.with_planes(runtime, |planes| {
            let picture = Picture::new(runtime.simd, planes);
            runtime.map_with(Vec::from_iter(sides), Default::default, |easel, side| {
                let frame =
                    Frame { centre: click, step: [side / stage.side as f64; 2], degrees: 0.0 };
                let (field, quality) = stage.look((runtime.simd, easel), &picture, frame, &prompt);
                Ok((field.outline([].into_iter(), size), sigmoid(quality)))
            })
        })
    }
}
