//! Softening or sharpening a finished sample, as another lens or another resampling would.

use crate::nn::{BLACK, Layout, WHITE};

/// Filters across and then down with the weights `[softness, 1 - 2 softness, softness]`, so a negative
/// softness sharpens. The outermost pixels stay as they are.
pub fn refocus(softness: f32, (layout, input): (Layout, &mut [i16])) {
    let [black, white] = [BLACK, WHITE].map(i32::from);
    let weight = (softness * 256.0).round() as i32;
    let length = (layout.size.width - 2) * layout.pitch;
    for step in [layout.pitch, layout.row_length()] {
        let before = input.to_vec();
        for start in (1..layout.size.height - 1).map(|y| layout.at(1, y)) {
            let neighbours = before[start - step..].iter().zip(&before[start + step..]);
            for (value, (&first, &second)) in input[start..][..length].iter_mut().zip(neighbours) {
                let own = i32::from(*value);
                let curvature = i32::from(first) + i32::from(second) - 2 * own;
                *value = (own + ((weight * curvature + 128) >> 8)).clamp(black, white) as i16;
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::image::Size;
    use crate::nn::INPUT_CHANNELS;

    fn spread_of_a_point(softness: f32, value: i16) -> [[i16; 3]; 3] {
        let layout = Layout::new(Size::new(8, 8), INPUT_CHANNELS, 0);
        let mut input = vec![0; layout.length()];
        input[layout.at(3, 5) + 1] = value;
        refocus(softness, (layout, &mut input));
        let spread =
            [4, 5, 6].map(|y| [2, 3, 4].map(|x| std::mem::take(&mut input[layout.at(x, y) + 1])));
        assert!(input.iter().all(|&rest| rest == 0));
        spread
    }

    #[test]
    fn a_point_spreads_within_its_channel_and_never_past_white() {
        assert_eq!(spread_of_a_point(0.25, 160), [[10, 20, 10], [20, 40, 20], [10, 20, 10]]);
        assert_eq!(spread_of_a_point(-0.25, 160), [[10, -60, 10], [-60, 360, -60], [10, -60, 10]]);
        assert_eq!(spread_of_a_point(-0.25, 500)[1][1], 4 * (255 - 114));
    }
}
