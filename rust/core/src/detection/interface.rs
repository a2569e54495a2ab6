//! The trait that every family of detector implements, and all that the families share: checking
//! the settings, scanning at angles, the size limits, the threshold and the order of the results.

use super::angles::distinct_angles;
use super::{ANY_SIDE, Detection, Found, Object, Placed, SizeLimits, Turn};
use crate::arrays::Arrays;
use crate::image::Pixels;
use crate::{Result, Runtime, ensure};

#[derive(Debug, Clone)]
pub struct Settings {
    pub sizes: SizeLimits,
    /// The threshold, if not the model's own.
    pub min_score: Option<f64>,
    /// Degrees, counter-clockwise.
    pub angles: Vec<f64>,
    /// The ratio between one size that is tried and the next, if not the model's own. Only a family
    /// that works at any ratio uses it.
    pub scale_factor: Option<f64>,
    /// What [`Detect::zoom`] gave for a picture that is framed alike. It spares the search for it.
    pub zoom: Option<f64>,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            sizes: SizeLimits::default(),
            min_score: None,
            angles: vec![0.0],
            scale_factor: None,
            zoom: None,
        }
    }
}

/// What a caller needs to know to read a detector's results.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Description {
    pub classes: usize,
    pub landmarks: usize,
    /// The model's own threshold.
    pub min_score: f64,
    pub scores_are_probabilities: bool,
}

/// A detector of any family. Callers use `detect`, `zoom` and `detect_near`, which a family leaves as they are.
pub trait Detect: Send + Sync {
    fn description(&self) -> Description;

    /// Names and values that describe the model to a person.
    fn facts(&self) -> Vec<(&'static str, String)>;

    /// One object for each thing in the picture, in any order, usually from [`Search::at_each_angle`].
    /// Those under the threshold or outside the size limits may be among them.
    fn find(&self, runtime: Runtime<'_>, search: &Search<'_>) -> Result<Vec<Object>>;

    /// As `find`, for a family that can look more closely at given boxes than its scan does.
    fn find_near(&self, _: Runtime<'_>, _: &Search<'_>, _: &[Detection]) -> Result<Vec<Object>> {
        Ok(Vec::new())
    }

    /// As [`Self::zoom`], for a family that chooses one.
    fn find_zoom(&self, _: Runtime<'_>, _: &Search<'_>) -> Result<Option<f64>> {
        Ok(Some(1.0))
    }

    /// Whether it looks at brightness alone.
    fn is_colour_blind(&self) -> bool {
        false
    }

    /// The arrays to replace in the model to make it miss less, at some cost in time.
    fn thorough_arrays(&self) -> Result<Arrays> {
        Ok(Arrays::default())
    }

    /// The objects in a picture, best first.
    fn detect(
        &self,
        runtime: Runtime<'_>,
        image: Pixels<'_>,
        settings: &Settings,
    ) -> Result<Vec<Found>> {
        let search = Search::new(self.description(), image, settings)?;
        Ok(search.report(self.find(runtime, &search)?))
    }

    /// How many times its usual size the model would make this picture. `None` if nothing in it tells.
    fn zoom(
        &self,
        runtime: Runtime<'_>,
        image: Pixels<'_>,
        settings: &Settings,
    ) -> Result<Option<f64>> {
        self.find_zoom(runtime, &Search::new(self.description(), image, settings)?)
    }

    /// The objects at or near these upright boxes, such as those of a video's last frame.
    fn detect_near(
        &self,
        runtime: Runtime<'_>,
        image: Pixels<'_>,
        settings: &Settings,
        boxes: &[Detection],
    ) -> Result<Vec<Found>> {
        let is_sound = |place: &Detection| {
            place.centre.iter().all(|at| at.abs() < ANY_SIDE)
                && place.size.iter().all(|side| (1.0..ANY_SIDE).contains(side))
        };
        ensure!(boxes.iter().all(is_sound), "an expected box is empty, or far from the picture");
        let search =
            Search { angles: vec![0.0], ..Search::new(self.description(), image, settings)? };
        Ok(search.report(self.find_near(runtime, &search, boxes)?))
    }
}

/// One call's picture and checked settings.
pub struct Search<'a> {
    pub image: Pixels<'a>,
    pub sizes: SizeLimits,
    pub min_score: f64,
    pub scale_factor: Option<f64>,
    pub zoom: Option<f64>,
    angles: Vec<f64>,
}

impl<'a> Search<'a> {
    pub(crate) fn new(model: Description, image: Pixels<'a>, settings: &Settings) -> Result<Self> {
        image.check()?;
        settings.sizes.check()?;
        let min_score = settings.min_score.unwrap_or(model.min_score);
        ensure!(!min_score.is_nan(), "min_score must not be NaN");
        ensure!(
            min_score <= 1.0 || !model.scores_are_probabilities,
            "min_score is {min_score}, but this detector's scores lie between 0 and 1"
        );
        let angles = distinct_angles(&settings.angles)?;
        let Settings { sizes, scale_factor, zoom, .. } = *settings;
        ensure!(zoom.is_none_or(|zoom| (1e-6..1e6).contains(&zoom)), "zoom is out of range");
        Ok(Self { image, sizes, min_score, scale_factor, zoom, angles })
    }

    /// For each angle, what `scan` finds in the turned picture, moved back into the original.
    /// Up to the share `overhang` of a box's side may lie outside the picture.
    pub fn at_each_angle<T: Placed>(
        &self,
        overhang: f64,
        mut scan: impl FnMut(Turn) -> Result<Vec<T>>,
    ) -> impl Iterator<Item = Result<Vec<T>>> {
        self.angles.iter().map(move |&angle| {
            let turn = Turn::new(self.image.size(), angle)?;
            let mut found = scan(turn)?;
            found.retain_mut(|placed| {
                let (place, landmarks) = placed.box_and_landmarks();
                landmarks.iter_mut().for_each(|point| *point = turn.point_in_picture(*point));
                turn.box_in_picture(*place, overhang).map(|moved| *place = moved).is_some()
            });
            Ok(found)
        })
    }

    fn report(&self, mut objects: Vec<Object>) -> Vec<Found> {
        objects.retain(|Object { detection, .. }| {
            detection.score >= self.min_score && self.sizes.admit(detection.size)
        });
        objects.sort_by(|a, b| b.detection.score.total_cmp(&a.detection.score));
        objects.into_iter().filter_map(|object| Found::new(object, self.image.size())).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::detection::SizeLimit;
    use crate::image::Size;
    use crate::simd::SimdLevel;

    const SIZE: Size = Size::new(60, 40);

    /// Finds the box round the red pixels, with a landmark at its top left, if it is wider than high.
    struct WideAndRed;

    impl Detect for WideAndRed {
        fn description(&self) -> Description {
            Description { classes: 1, landmarks: 1, min_score: 0.5, scores_are_probabilities: true }
        }

        fn facts(&self) -> Vec<(&'static str, String)> {
            Vec::new()
        }

        fn find(&self, runtime: Runtime<'_>, search: &Search<'_>) -> Result<Vec<Object>> {
            let Pixels::Rgb(bytes, _) = search.image else { return Ok(Vec::new()) };
            let scan = |turn: Turn| {
                let (turned, width) = (turn.apply_to_rgb(runtime, bytes)?, turn.size().width);
                let red =
                    || (0..turn.size().area()).filter(|at| turned[3 * at] > turned[3 * at + 2]);
                let ends = [red().min().unwrap(), red().max().unwrap()];
                let [[x, y], last] = ends.map(|at| [(at % width) as f64, (at / width) as f64]);
                let frame = [x, y, last[0] + 1.0 - x, last[1] + 1.0 - y];
                let detection = Detection { score: 0.7, ..Detection::from_frame(frame) };
                let object = Object { detection, class: 0, landmarks: vec![[x, y]] };
                Ok(Vec::from_iter((frame[2] > frame[3]).then_some(object)))
            };
            Ok(search.at_each_angle(0.5, scan).collect::<Result<Vec<_>>>()?.concat())
        }
    }

    /// In a blue picture with a red bar that stands at (10, 5) and is 8 wide and 20 high.
    fn detect(settings: Settings) -> Result<Vec<Found>> {
        let is_red = |at: usize| (10..18).contains(&(at % 60)) && (5..25).contains(&(at / 60));
        let colour = |at| if is_red(at) { [200, 0, 0] } else { [0, 0, 200] };
        let bytes = Vec::from_iter((0..SIZE.area()).flat_map(colour));
        WideAndRed.detect(Runtime::new(SimdLevel::best(), 1), Pixels::Rgb(&bytes, SIZE), &settings)
    }

    #[test]
    fn an_object_found_at_an_angle_gets_the_upright_box_round_it() -> Result<()> {
        assert_eq!(detect(Settings::default())?, []);
        let found = detect(Settings { angles: vec![0.0, 90.0, 90.0], ..Settings::default() })?;
        let [Found { object, pixel_box }] = &found[..] else { panic!("{found:?}") };
        assert_eq!(*pixel_box, [10, 5, 8, 20]);
        assert_eq!((object.detection.size, object.detection.angle), ([20.0, 8.0], 90.0));
        assert_eq!(object.landmarks[0].map(f64::round), [10.0, 25.0]);
        Ok(())
    }

    #[test]
    fn the_threshold_and_the_size_limits_apply_to_any_family() {
        let count = |min_score, min_size: Option<f64>, max_size: Option<f64>| {
            let [min_size, max_size] = [min_size, max_size].map(|s| s.map(SizeLimit::ShorterSide));
            let sizes = SizeLimits { min_size, max_size };
            let settings = Settings { sizes, min_score, angles: vec![90.0], ..Settings::default() };
            detect(settings).ok().map(|found| found.len())
        };
        assert_eq!(count(Some(0.7), Some(8.0), Some(8.0)), Some(1));
        assert_eq!(count(Some(0.71), None, None), Some(0));
        assert_eq!(count(None, Some(8.1), None), Some(0));
        assert_eq!(count(None, None, Some(7.9)), Some(0));
        assert_eq!(count(Some(1.5), None, None), None);
        assert_eq!(count(Some(f64::NAN), None, None), None);
        assert_eq!(count(None, Some(-1.0), None), None);
        assert_eq!(count(None, Some(9.0), Some(8.0)), None);
    }
}
