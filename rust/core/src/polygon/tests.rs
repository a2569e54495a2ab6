use proptest::prelude::*;

use super::*;
use crate::image::Size;

const GRID: Size = Size::new(12, 9);

fn is_inside(polygon: &[Point], [x, y]: Point) -> bool {
    let is_crossed = |[a, b]: &[Point; 2]| {
        (a[1] > y) != (b[1] > y) && x < a[0] + (b[0] - a[0]) * (y - a[1]) / (b[1] - a[1])
    };
    edges(polygon).filter(is_crossed).count() % 2 == 1
}

fn pixels_of(polygon: &[Point]) -> Vec<usize> {
    Mask::new(polygon, GRID).runs().iter().cloned().flatten().collect()
}

fn any_polygon() -> impl Strategy<Value = Polygon> {
    prop::collection::vec([-2.0..14.0, -2.0..11.0], 3..9)
}

proptest! {
    #[test]
    fn masks_hold_the_pixels_whose_centres_are_inside(a in any_polygon(), b in any_polygon()) {
        let centre = |at: usize| [(at % GRID.width) as f64 + 0.5, (at / GRID.width) as f64 + 0.5];
        let own = Vec::from_iter((0..GRID.area()).filter(|&at| is_inside(&a, centre(at))));
        prop_assert_eq!(&pixels_of(&a), &own);
        let both = own.iter().filter(|&&at| is_inside(&b, centre(at))).count();
        prop_assert_eq!(Mask::new(&a, GRID).shared_area(&Mask::new(&b, GRID)), both);
    }

    #[test]
    fn a_traced_mask_fills_the_same_pixels(is_set in prop::collection::vec(any::<bool>(), GRID.area())) {
        let values = Vec::from_iter(is_set.iter().map(|&is_set| if is_set { 1i8 } else { -1 }));
        let parts = Vec::from_iter(contours(&values, GRID).iter().map(|ring| simplified(ring, 0.0)));
        let polygon = joined(parts.clone());
        prop_assert_eq!(pixels_of(&polygon), Vec::from_iter((0..GRID.area()).filter(|&at| is_set[at])));
        prop_assert_eq!(rings(&polygon).len(), parts.len());
        let area: f64 = parts.iter().map(|ring| signed_area(ring)).sum();
        prop_assert!((Measures::of(&polygon).area - area).abs() < 1e-9);
    }

    #[test]
    fn the_area_is_that_of_many_small_pixels(polygon in any_polygon()) {
        let large = Vec::from_iter(polygon.iter().map(|point| point.map(|at| 16.0 * (at + 2.0))));
        let mut coverage = vec![0.0; 256 * 256];
        add_coverage(&large, 256, &mut coverage);
        let covered: f64 = coverage.iter().map(|&share| f64::from(share)).sum();
        prop_assert!((Measures::of(&polygon).area - covered / 256.0).abs() < 0.5);
    }
}

#[test]
fn a_rotated_rectangle_gives_its_sides_and_angle() {
    for degrees in [-89.0f64, -30.0, 0.5, 45.0, 89.0] {
        let (sin, cos) = degrees.to_radians().sin_cos();
        let corners = [[-4.0, -1.0], [4.0, -1.0], [4.0, 1.0], [-4.0, 1.0]];
        let own =
            Measures::of(&corners.map(|[x, y]| [7.0 + cos * x + sin * y, 5.0 - sin * x + cos * y]));
        let found = [own.area, own.perimeter, own.angle, own.sides[0], own.sides[1], own.centre[0]];
        for (found, wanted) in found.into_iter().zip([16.0, 20.0, degrees, 8.0, 2.0, 7.0]) {
            assert!((found - wanted).abs() < 1e-9, "{own:?}");
        }
    }
}
