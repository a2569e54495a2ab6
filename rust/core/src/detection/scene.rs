//! A training photo with its labels.

use crate::arrays::Arrays;
use crate::detection::Detection;
use crate::image::{ColourView, Size, YCbCr};
use crate::polygon::{Point, Polygon};
use crate::simd::SimdLevel;
use crate::{Result, ensure};

#[derive(Debug, Clone)]
pub struct Labelled {
    pub place: Detection,
    pub class: usize,
    /// How often it is learnt from, against other objects.
    pub weight: f64,
    pub landmarks: Vec<Option<[f64; 2]>>,
    /// How far its landmarks are trusted, up to 1.
    pub landmark_weight: f32,
    /// Empty if it has none.
    pub outline: Polygon,
}

pub struct Scene {
    pub(crate) image: YCbCr,
    pub(crate) photo_size: Size,
    /// Pixels of the photo per pixel of `image`, in which the boxes are given.
    pub(crate) shrunk_by: f64,
    pub(crate) objects: Vec<Labelled>,
    /// Neither objects nor background.
    pub(crate) ignored: Vec<Detection>,
}

impl Scene {
    /// The photo is kept smaller by the factor `shrunk_by`. For each object, `labels` holds a row of `boxes`
    /// (x, y, width and height), `classes`, `weights`, `landmarks` (NaN where unknown) and
    /// `landmark_weights`. Its `ignored` are boxes too. If there are `outline_lengths`, each object has
    /// so many of the `outline_points`.
    pub fn new(level: SimdLevel, image: YCbCr, labels: &Arrays, shrunk_by: f64) -> Result<Self> {
        ensure!((1.0..1e6).contains(&shrunk_by), "a scene cannot be shrunk by {shrunk_by}");
        let photo_size = image.luma.view().size();
        let image = image.shrunk(level, shrunk_by)?;
        let length = |name, axis: usize| Ok(labels.shape(name)?.get(axis).copied().unwrap_or(0));
        let places = |name| -> Result<Vec<Detection>> {
            let frames = labels.get::<f64>(name, &[length(name, 0)?, 4])?.as_chunks::<4>().0;
            Ok(frames
                .iter()
                .map(|frame| Detection::from_frame(frame.map(|at| at / shrunk_by)))
                .collect())
        };
        let (count, points) = (length("boxes", 0)?, length("landmarks", 1)?);
        let classes: &[i64] = labels.get("classes", &[count])?;
        let weights: &[f64] = labels.get("weights", &[count])?;
        let landmarks: &[[f64; 2]] = labels.get("landmarks", &[count, points, 2])?.as_chunks().0;
        let landmark_weights: &[f64] = labels.get("landmark_weights", &[count])?;
        let known = |point: &[f64; 2]| {
            point.iter().all(|at| at.is_finite()).then(|| point.map(|at| at / shrunk_by))
        };
        let mut outlines = vec![Polygon::new(); count];
        if labels.contains("outline_lengths") {
            let shape = [length("outline_points", 0)?, 2];
            let mut rest: &[Point] = labels.get("outline_points", &shape)?.as_chunks().0;
            for (outline, &length) in
                outlines.iter_mut().zip(labels.get::<i64>("outline_lengths", &[count])?)
            {
                outline.extend(
                    rest.split_off(..length as usize).into_iter().flatten().filter_map(known),
                );
            }
        }
        let objects = places("boxes")?.into_iter().enumerate().map(|(index, place)| Labelled {
            place,
            class: classes[index] as usize,
            weight: weights[index],
            landmarks: landmarks[index * points..][..points].iter().map(known).collect(),
            landmark_weight: landmark_weights[index] as f32,
            outline: std::mem::take(&mut outlines[index]),
        });
        Ok(Self {
            image,
            photo_size,
            shrunk_by,
            objects: objects.collect(),
            ignored: places("ignored")?,
        })
    }

    pub fn view(&self) -> ColourView<'_> {
        self.image.view()
    }

    pub(crate) fn check(&self, classes: usize, landmarks: usize) -> Result<()> {
        for object in &self.objects {
            ensure!(
                object.class < classes && object.landmarks.len() == landmarks,
                "an object's class or landmarks are not the model's"
            );
            ensure!(object.place.area() > 0.0 && object.place.area().is_finite(), "a box is empty");
        }
        Ok(())
    }

    /// The width and height of the image as it is kept.
    pub(crate) fn sides(&self) -> [f64; 2] {
        [self.photo_size.width, self.photo_size.height].map(|side| side as f64 / self.shrunk_by)
    }
}
