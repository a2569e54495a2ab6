//! Quarter turns of a finished sample.

use super::truth::{Edges, Truth};
use crate::nn::{INPUT_CHANNELS, Layout};

/// Turns a square sample and its labels clockwise.
pub fn turn_sample(quarters: usize, (layout, input): (Layout, &mut [i16]), truth: &mut Truth) {
    let side = layout.size.width;
    let before = input.to_vec();
    for y in 0..side {
        for x in 0..side {
            let (to_x, to_y) = (0..quarters).fold((x, y), |(x, y), _| (side - 1 - y, x));
            input[layout.at(to_x, to_y)..][..INPUT_CHANNELS]
                .copy_from_slice(&before[layout.at(x, y)..][..INPUT_CHANNELS]);
        }
    }
    let side = side as f32;
    let turned = |[left, top, right, bottom]: Edges| [side - bottom, left, side - top, right];
    for _ in 0..quarters {
        truth.ignored.iter_mut().for_each(|edges| *edges = turned(*edges));
        for target in &mut truth.targets {
            target.edges = turned(target.edges);
            target
                .landmarks
                .iter_mut()
                .flatten()
                .for_each(|point| *point = [side - point[1], point[0]]);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::dense::train::truth::Target;
    use crate::image::Size;

    #[test]
    fn labels_stay_on_their_pixels() {
        let layout = Layout::new(Size::new(32, 32), INPUT_CHANNELS, 1);
        for quarters in 1..4 {
            let mut input = vec![0; layout.length()];
            input[layout.at(5, 9)] = 1;
            let (edges, landmarks) = ([5.0, 9.0, 6.0, 10.0], vec![Some([5.5, 9.5])]);
            let targets = vec![Target { edges, landmarks, ..Target::default() }];
            let mut truth = Truth { targets, ignored: vec![edges] };
            turn_sample(quarters, (layout, &mut input), &mut truth);
            let [x, y] = truth.targets[0].landmarks[0].unwrap();
            assert_eq!(input[layout.at(x as usize, y as usize)], 1);
            assert_eq!(input[layout.at(5, 9)], 0);
            assert_eq!(
                [truth.targets[0].edges, truth.ignored[0]],
                [[x - 0.5, y - 0.5, x + 0.5, y + 0.5]; 2]
            );
        }
    }
}
