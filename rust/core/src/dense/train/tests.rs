use rand::Rng;

use super::Recipe;
use super::assign::{Match, Prediction, assign};
use super::loss::CellLoss;
use super::truth::{Target, Truth};
use crate::dense::{Cell, Outputs};
use crate::random::generator;

const OUTPUTS: Outputs = Outputs { classes: 3, landmarks: 2 };

fn recipe() -> Recipe {
    let (box_weight, class_weight, landmark_weight) = (3.0, 1.5, 5.0);
    Recipe {
        box_weight,
        class_weight,
        landmark_weight,
        cells_per_object: 10,
        iou_power: 6.0,
        ..Recipe::default()
    }
}

fn predict(cell: Cell, values: &[f32]) -> Prediction<'_> {
    Prediction { cell, values, edges: cell.edges(&values[Outputs::EDGES]) }
}

#[test]
fn the_gradient_of_the_loss_matches_finite_differences() {
    let landmarks = vec![Some([30.3, 21.7]), None];
    let target =
        Target { edges: [11.0, 14.0, 47.0, 39.0], class: 1, landmarks, landmark_weight: 0.5 };
    let truth =
        Truth { targets: vec![target.clone(), Target { class: 2, ..target }], ignored: Vec::new() };
    let (loss, mut rng) =
        (CellLoss { recipe: &recipe(), outputs: OUTPUTS, truth: &truth }, generator(3));
    for found in [Some(Match { target: 0, quality: 0.7 }), None].repeat(10) {
        let values = Vec::from_iter((0..OUTPUTS.channels()).map(|_| rng.random_range(-1.0..1.0)));
        let of = |values: &[f32], gradient: &mut [f32]| {
            loss.of_cell(&predict(Cell::new(3, 3, 8), values), found, gradient)
        };
        let mut gradient = vec![0.0; values.len()];
        of(&values, &mut gradient);
        for (channel, expected) in gradient.into_iter().enumerate() {
            let [up, down] = [5e-4, -5e-4].map(|step| {
                let mut values = values.clone();
                values[channel] += step;
                of(&values, &mut [0.0; 32])
            });
            assert!(((up - down) / 1e-3 - expected).abs() < 5e-3, "channel {channel}");
        }
    }
}

#[test]
fn tiny_and_nested_objects_all_get_cells() {
    let values = [0.0; 32];
    let predictions =
        Vec::from_iter((0..64).map(|at| predict(Cell::new(at % 8, at / 8, 8), &values)));
    let boxes = [[8.0, 8.0, 40.0, 40.0], [10.0, 10.0, 38.0, 38.0], [54.5, 54.5, 57.0, 57.0]];
    let targets = boxes.map(|edges| Target { edges, ..Target::default() });
    let matches = assign(&recipe(), OUTPUTS, &predictions, &targets);
    let counts = [0, 1, 2]
        .map(|target| matches.iter().flatten().filter(|found| found.target == target).count());
    assert!(counts[0] >= 3 && counts[1] >= 3 && counts[2] >= 1, "{counts:?}");
    assert!(matches[0].is_none());
}
