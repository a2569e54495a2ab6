//! Training windows cut from a labelled object: well placed ones to accept, badly placed ones to reject.

use rand::Rng;

use super::is_background;
use crate::cascade::scanner::check_window;
use crate::detection::Detection;
use crate::image::{Cropper, Frame, GreyView, Octaves, Size, crop_from_halving};
use crate::random::{generator, wobble};
use crate::{Result, Runtime, ensure};

const MAX_SHIFT_PIXELS: f64 = 1.2;
const MAX_LOG_SCALE: f64 = 0.1;
const MAX_LOG_STRETCH: f64 = 0.06;
const MAX_DEGREES: f64 = 15.0;
const BLURRED_SHARE: f64 = 0.25;
const RELIT_SHARE: f64 = 0.5;

#[derive(Debug, Clone, Copy)]
pub struct Jitter {
    pub window: Size,
    pub mirror: bool,
    pub seed: u64,
}

/// For each object, `counts[0]` well placed windows and `counts[1]` badly placed ones, which
/// stay out of the `ignore` regions.
pub fn cut_windows(
    runtime: Runtime<'_>,
    image: GreyView<'_>,
    objects: &[Detection],
    ignore: &[Detection],
    counts: [usize; 2],
    jitter: Jitter,
) -> Result<[Vec<u8>; 2]> {
    let window = jitter.window;
    check_window(window)?;
    let sound = |object: &Detection| {
        object.centre.iter().all(|at| at.abs() < 1e9)
            && object.size.iter().all(|side| (1e-3..1e9).contains(side))
    };
    ensure!(objects.iter().all(sound), "boxes must be finite and not empty");
    let octaves = Octaves::new(runtime.simd, image);
    let mut rng = generator(jitter.seed);
    let mut windows = [Vec::new(), Vec::new()];
    for object in objects {
        for index in 0..counts[0] + counts[1] {
            runtime.check()?;
            let good = index < counts[0];
            let Some(placed) = (if good {
                Some(near(&mut rng, object, window))
            } else {
                astray(&mut rng, object, objects).filter(|window| is_background(window, ignore))
            }) else {
                continue;
            };
            let out = &mut windows[usize::from(!good)];
            out.resize(out.len() + window.area(), 0);
            let start = out.len() - window.area();
            render(&mut rng, &octaves, placed, jitter, &mut out[start..]);
        }
    }
    Ok(windows)
}

/// As far off as the scan's grid of places and sizes may be, and a little stretched.
fn near(rng: &mut impl Rng, object: &Detection, window: Size) -> Detection {
    let scale = (MAX_LOG_SCALE * wobble(rng)).exp();
    let stretch = (MAX_LOG_STRETCH * wobble(rng)).exp();
    let pixel = [object.size[0] / window.width as f64, object.size[1] / window.height as f64];
    Detection {
        centre: [0, 1]
            .map(|axis| object.centre[axis] + MAX_SHIFT_PIXELS * pixel[axis] * wobble(rng)),
        size: [object.size[0] * scale * stretch, object.size[1] * scale / stretch],
        ..*object
    }
}

/// On the object, yet too far off in place or size to count as finding it or any other.
fn astray(rng: &mut impl Rng, object: &Detection, objects: &[Detection]) -> Option<Detection> {
    let mut guess = || {
        let scale = rng.random_range(-1.1..0.6f64).exp();
        Detection {
            centre: [0, 1].map(|axis| {
                object.centre[axis] + object.size[axis] * rng.random_range(-0.55..0.55)
            }),
            size: object.size.map(|side| side * scale),
            ..*object
        }
    };
    (0..20).map(|_| guess()).find(|guess| !objects.iter().any(|object| guess.finds(object)))
}

fn render(
    rng: &mut impl Rng,
    octaves: &Octaves<'_>,
    placed: Detection,
    jitter: Jitter,
    out: &mut [u8],
) {
    let window = jitter.window;
    // The scan draws a level from a halving one to two times as fine, so an object may look sharp or soft.
    let softness = rng.random_range(0.7..1.1);
    let flip = if jitter.mirror && rng.random() { -1.0 } else { 1.0 };
    // A long window's ends must not swing further than a square one's.
    let squareness =
        window.width.min(window.height) as f64 / window.width.max(window.height) as f64;
    let frame = Frame {
        centre: placed.centre,
        step: [flip * placed.size[0] / window.width as f64, placed.size[1] / window.height as f64],
        degrees: MAX_DEGREES * squareness * wobble(rng),
    };
    if rng.random_bool(BLURRED_SHARE) {
        // As an object smaller than the window looks, once the scan has enlarged it.
        let enlargement = rng.random_range(1.0..1.6);
        let size = Size::new(window.width + 2, window.height + 2);
        let mut small = vec![0; size.area()];
        crop_from_halving(
            octaves,
            Frame { step: frame.step.map(|by| by * enlargement), ..frame },
            softness / enlargement,
            size,
            &mut small,
        );
        let small = Octaves::new(
            octaves.level(),
            GreyView::new(&small, size).expect("the size was made to fit"),
        );
        let centre = [size.width as f64 / 2.0, size.height as f64 / 2.0];
        Cropper::default().crop(
            &small,
            Frame { centre, step: [1.0 / enlargement; 2], degrees: 0.0 },
            window.width,
            out,
        );
    } else {
        crop_from_halving(octaves, frame, softness, window, out);
    }
    if rng.random_bool(RELIT_SHARE) {
        relight(rng, window, out);
    }
}

/// Another lamp, tone curve and film grain.
fn relight(rng: &mut impl Rng, window: Size, pixels: &mut [u8]) {
    let slope = [0.8 * wobble(rng) / window.width as f64, 0.5 * wobble(rng) / window.height as f64];
    let (bend, contrast, grain) =
        (wobble(rng), (0.7 * wobble(rng)).exp(), 14.0 * wobble(rng).abs());
    let mean = pixels.iter().map(|&pixel| f64::from(pixel)).sum::<f64>() / pixels.len() as f64;
    for (y, row) in pixels.chunks_exact_mut(window.width).enumerate() {
        for (x, pixel) in row.iter_mut().enumerate() {
            let lamp = 1.0
                + slope[0] * (x as f64 - window.width as f64 / 2.0)
                + slope[1] * (y as f64 - window.height as f64 / 2.0);
            let grey = f64::from(*pixel);
            let toned = grey + bend * grey * (1.0 - grey / 255.0);
            let noise = f64::from(rng.random::<i8>()) / 128.0 * grain;
            *pixel = (mean + (toned * lamp - mean + noise) * contrast + 0.5) as u8;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::simd::SimdLevel;

    /// The centre and the side of the bright square in each window, in the window's pixels, from its
    /// pixels alone.
    fn squares(windows: &[u8]) -> impl Iterator<Item = ([f64; 2], f64)> {
        windows.chunks(40 * 40).map(|window| {
            let middle = (u32::from(*window.iter().min().unwrap())
                + u32::from(*window.iter().max().unwrap()))
                / 2;
            let bright = Vec::from_iter((0..1600).filter(|&at| u32::from(window[at]) > middle));
            let mean = |part: fn(usize) -> usize| {
                bright.iter().map(|&at| part(at) as f64 + 0.5).sum::<f64>() / bright.len() as f64
            };
            ([mean(|at| at % 40), mean(|at| at / 40)], (bright.len() as f64).sqrt())
        })
    }

    #[test]
    fn well_placed_windows_stay_within_the_jitter_and_use_it() {
        // The square fills the middle half of the object's box.
        let pixels = Vec::from_iter((0..240 * 240).map(|at| {
            if [at % 240, at / 240].iter().all(|at| (100..140).contains(at)) { 200 } else { 20 }
        }));
        let image = GreyView::new(&pixels, Size::new(240, 240)).unwrap();
        let object = Detection::from_frame([80.0, 80.0, 80.0, 80.0]);
        let jitter = Jitter { window: Size::new(40, 40), mirror: true, seed: 0 };
        let runtime = Runtime::new(SimdLevel::best(), 1);
        let [good, _] = cut_windows(runtime, image, &[object], &[], [400, 0], jitter).unwrap();
        let (mut shift, mut log_scale) = (0.0f64, 0.0f64);
        for (centre, side) in squares(&good) {
            shift = shift.max((centre[0] - 20.0).hypot(centre[1] - 20.0));
            log_scale = log_scale.max((side / 20.0).ln().abs());
        }
        assert!((0.8 * MAX_SHIFT_PIXELS..1.9 * MAX_SHIFT_PIXELS).contains(&shift), "{shift}");
        assert!((0.7 * MAX_LOG_SCALE..1.7 * MAX_LOG_SCALE).contains(&log_scale), "{log_scale}");
    }

    /// Stripes of one pixel vanish in the first halving, which is the nearest to this object's scale.
    #[test]
    fn some_windows_are_sharp_and_some_soft() {
        let stripes = Vec::from_iter((0..100 * 100).map(|at| if at % 2 == 0 { 40 } else { 200 }));
        let image = GreyView::new(&stripes, Size::new(100, 100)).unwrap();
        let object = Detection::from_frame([25.0, 25.0, 48.0, 48.0]);
        let jitter = Jitter { window: Size::new(20, 20), mirror: true, seed: 0 };
        let runtime = Runtime::new(SimdLevel::best(), 1);
        let [good, _] = cut_windows(runtime, image, &[object], &[], [400, 0], jitter).unwrap();
        let is_sharp = |window: &&[u8]| {
            window.chunks(20).any(|row| row.windows(2).any(|pair| pair[0].abs_diff(pair[1]) > 20))
        };
        let sharp = good.chunks(20 * 20).filter(is_sharp).count();
        assert!((80..240).contains(&sharp), "{sharp}");
    }

    #[test]
    fn badly_placed_windows_find_no_object_by_the_rule_written_out() {
        let objects = [0.0, 30.0].map(|x| Detection::from_frame([x, 0.0, 40.0, 20.0]));
        let mut rng = generator(0);
        let guesses =
            Vec::from_iter((0..2000).filter_map(|_| astray(&mut rng, &objects[0], &objects)));
        assert!(guesses.len() > 1990);
        for (guess, x) in guesses.iter().flat_map(|guess| [(guess, 20.0), (guess, 50.0)]) {
            let apart = ((guess.centre[0] - x) / 40.0).hypot((guess.centre[1] - 10.0) / 20.0);
            assert!(apart > 0.3 || guess.size[0] > 60.0 || guess.size[0] < 40.0 / 1.5);
        }
        assert!(guesses.iter().all(|guess| guess.shared_area(&objects[0]) > 0.0));
    }
}
