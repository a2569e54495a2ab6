use proptest::prelude::*;

use super::*;
use crate::Runtime;
use crate::image::{ColourView, GreyView, Size};
use crate::simd::SimdLevel;

proptest! {
    #[test]
    fn every_level_counts_every_pixel_alike(
        pixels in prop::collection::vec(any::<u8>(), 70 * 70),
        (width, height) in (1..70usize, 1..70usize),
        (left, top) in (0.0..0.99, 0.0..0.99),
        smooth in any::<bool>(),
        side in 3..50usize,
        points in 1..=24u32,
        radius in 0.1..9.0,
    ) {
        let image = GreyView::new(&pixels[..width * height], Size::new(width, height)).unwrap();
        let grid = Grid {
            region: Region::new([left, top, 1.0, 1.0]).unwrap(),
            size: Size::new(side, side + 1),
            cells: Size::new(3, 2),
            smooth,
            mirror: false,
        };
        let codes = Counted::Codes(Operator::new(points, radius, Method::NriUniform).unwrap(), Channel::Grey);
        let parts = [codes, Counted::Colours].map(|counted| Part { grid, counted, weight: 1.0 });
        let image = ColourView { luma: image, chroma: Some([image; 2]) };
        let descriptor = Descriptor::new(parts.to_vec(), false).unwrap();
        let rows = SimdLevel::available().into_iter().map(|level| {
            let mut row = vec![0.0; descriptor.features()];
            descriptor.describe(Runtime::new(level, 1), &[image], &mut row).unwrap();
            row
        });
        let rows: Vec<_> = rows.collect();
        prop_assert_eq!(rows[0].iter().sum::<f32>().round() as usize, 2 * side * (side + 1));
        prop_assert!(rows.iter().all(|row| row == &rows[0]));
    }
}

#[test]
fn extreme_pixels_do_not_overflow() {
    let mut image = [i16::MIN; 9];
    image[4] = i16::MAX;
    let operator = Operator::new(8, 1.0, Method::Default).unwrap();
    for level in SimdLevel::available() {
        let found = codes(Runtime::new(level, 1), &operator, &image, Size::new(3, 3), |code| code);
        assert_eq!(found.unwrap(), [255, 255, 255, 255, 0, 255, 255, 255, 255]);
    }
}
