//! Finding the scale at which a picture looks like the training photos.
//!
//! The first look is at the working size. The means of the network's last hidden channels tell, by a
//! linear rule that training fits, how much that look is zoomed in or out. That rule judges the whole
//! scene, so it misses far objects in unfamiliar surroundings. Those show as weak or small boxes, and a
//! peek at the best one settles it. A usual picture needs only the first look.
//!
//! Saved models must keep their answers. To change a constant of the search, store it in new models.

use crate::arrays::Arrays;
use crate::detection::{Detection, Object};
use crate::{Result, ensure};

/// The estimate is followed for at most so many looks, and each changes the scale by at most so many
/// octaves.
const MOST_STEPS: usize = 3;
const MOST_OCTAVES: f64 = 2.0;
/// Two zooms within this factor show the same.
const SAME_ZOOM: f64 = 1.3;
/// A doubtful picture is tried at these zooms, which must give this many times the evidence. The closer
/// look is slow, and training's own zooms cover the rest of the way to three times as far.
const CLOSER_TRIAL: f64 = 2.0;
const FARTHER_TRIAL: f64 = 0.35;
const TRIAL_GAIN: f64 = 3.0;
/// Shares of the usual best score: under the first a look is doubtful, and a trial must reach the second.
const DOUBTFUL_SHARE: f64 = 0.65;
const CONVINCING_SHARE: f64 = 0.9;
/// Of the threshold. A weaker box is not even a hint.
const HINT_SHARE: f64 = 0.3;

#[derive(Debug, Clone)]
pub struct Framing {
    /// Of each feature in the estimate.
    weights: Vec<f64>,
    bias: f64,
    /// The estimates, in octaves, between which a look is usual.
    usual: [f64; 2],
    /// What nearly every training photo reaches: in [`Look::best_score`], and in [`Look::mean_side`].
    least_score: f64,
    least_side: f64,
    /// The pixels at the working size for each of a training photo's.
    pub training_scale: f64,
}

/// What the network makes of the picture at `zoom` times the working size.
pub struct Look {
    pub zoom: f64,
    /// The zoom and the scale that the features are from. A large `min_size` makes the zoom less.
    pub seen_zoom: f64,
    pub scale: f64,
    /// The part of the picture that was seen.
    pub view: Detection,
    pub objects: Vec<Object>,
    pub features: Vec<f64>,
    /// The model's own threshold.
    pub min_score: f64,
}

impl Framing {
    /// `None` for a model that always looks at the working size.
    pub fn from_arrays(arrays: &Arrays, features: usize) -> Result<Option<Self>> {
        if !arrays.contains("framing_weights") {
            return Ok(None);
        }
        let usual: &[f64] = arrays.get("framing_usual", &[2])?;
        let framing = Self {
            weights: arrays.get("framing_weights", &[features])?.into(),
            bias: arrays.scalar("framing_bias")?,
            usual: [usual[0], usual[1]],
            least_score: arrays.scalar("framing_least_score")?,
            least_side: arrays.scalar("framing_least_side")?,
            training_scale: arrays.scalar("framing_training_scale")?,
        };
        let Self { weights, bias, least_score, least_side, training_scale, .. } = &framing;
        ensure!(
            weights.iter().chain([bias, least_side]).chain(usual).all(|each| each.abs() <= 1e9)
                && usual[0] <= usual[1]
                && (0.0..=1.0).contains(least_score)
                && (0.0..=16.0).contains(training_scale),
            "the framing's numbers are out of range"
        );
        Ok(Some(framing))
    }

    /// The best of the looks that seem worth taking, at zooms within `limits`. Given a point, `look`
    /// only peeks at its surroundings.
    pub fn search(
        &self,
        [least, most]: [f64; 2],
        look: impl Fn(f64, Option<[f64; 2]>) -> Result<Look>,
    ) -> Result<Look> {
        let mut best = look(1.0, None)?;
        let mut tried = vec![best.seen_zoom, 1.0];
        let mut untried = |zoom: f64| {
            let zoom = zoom.clamp(least, most);
            let is_new = tried.iter().all(|other| (zoom / other).max(other / zoom) >= SAME_ZOOM);
            is_new.then(|| tried.push(zoom)).map(|()| zoom)
        };
        let mut next = self.better_zoom(&best);
        for _ in 0..MOST_STEPS {
            let Some(zoom) = next.and_then(&mut untried) else { break };
            let other = look(zoom, None)?;
            next = self.better_zoom(&other);
            if other.evidence(&other.view) > best.evidence(&other.view) {
                best = other;
            }
        }
        let hint = best.hints().max_by(|a, b| a.score.total_cmp(&b.score)).map(|hint| hint.centre);
        let is_weak = best.best_score() < DOUBTFUL_SHARE * self.least_score;
        if best.zoom != 1.0 || hint.is_none() {
            return Ok(best);
        }
        if (is_weak || best.mean_side() < self.least_side)
            && let Some(zoom) = untried(CLOSER_TRIAL)
            && let peek = look(zoom, hint)?
            && self.convinces(&peek, &best)
            // The whole look is slow, and objects of a usual size do not need it.
            && peek.mean_side() < zoom * self.least_side
        {
            let other = look(zoom, None)?;
            if other.evidence(&other.view) > best.evidence(&other.view) {
                return Ok(other);
            }
        }
        if is_weak && let Some(zoom) = untried(FARTHER_TRIAL) {
            let other = look(zoom, None)?;
            if self.convinces(&other, &best) {
                return Ok(other);
            }
        }
        Ok(best)
    }

    /// `None` if the look is usual.
    fn better_zoom(&self, look: &Look) -> Option<f64> {
        let terms = self.weights.iter().zip(&look.features);
        let octaves = self.bias + terms.map(|(weight, value)| weight * value).sum::<f64>();
        // Rounded, so that the last bit of a system's `exp2` cannot move a pixel's edge.
        let step = (8.0 * octaves.clamp(-MOST_OCTAVES, MOST_OCTAVES)).round() / 8.0;
        let is_usual = (self.usual[0]..=self.usual[1]).contains(&octaves);
        (!is_usual).then(|| look.seen_zoom / f64::from(step.exp2() as f32))
    }

    fn convinces(&self, trial: &Look, first: &Look) -> bool {
        trial.best_score() >= CONVINCING_SHARE * self.least_score
            && trial.evidence(&trial.view) > TRIAL_GAIN * first.evidence(&trial.view)
    }
}

impl Look {
    pub fn best_score(&self) -> f64 {
        self.hints().fold(0.0, |best, hint| hint.score.max(best))
    }

    /// The geometric mean of the boxes' sides as the network saw them, in which the better count more.
    pub fn mean_side(&self) -> f64 {
        let (mut sum, mut total) = (0.0, f64::MIN_POSITIVE);
        for hint in self.hints() {
            sum += hint.score.powi(2) * hint.area().ln() / 2.0;
            total += hint.score.powi(2);
        }
        self.scale * (sum / total).exp()
    }

    fn hints(&self) -> impl Iterator<Item = &Detection> {
        let places = self.objects.iter().map(|object| &object.detection);
        places.filter(|place| place.score >= HINT_SHARE * self.min_score)
    }

    /// A few confident boxes outweigh many weak ones, of which a larger look always has more.
    fn evidence(&self, view: &Detection) -> f64 {
        let is_in_view = |place: &Detection| {
            (0..2).all(|at| (place.centre[at] - view.centre[at]).abs() <= view.size[at] / 2.0)
        };
        let found = self.hints().filter(|place| place.score >= self.min_score && is_in_view(place));
        found.map(|place| place.score.powi(4)).sum()
    }
}
