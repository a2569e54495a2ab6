//! A scored box that may be rotated, and how much two of them overlap.

#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct Detection {
    pub centre: [f64; 2],
    pub size: [f64; 2],
    /// Degrees counter-clockwise, about the centre.
    pub angle: f64,
    pub score: f64,
}

/// The face papers' rule for finding an object: how far apart the centres may lie, in the object's
/// sides, and the factor by which each side may differ.
pub const MATCH_OFFSET: f64 = 0.3;
pub const MATCH_SIZE_RATIO: f64 = 1.5;

impl Detection {
    pub fn finds(&self, object: &Self) -> bool {
        let apart =
            [0, 1].map(|axis| (self.centre[axis] - object.centre[axis]) / object.size[axis]);
        let sizes = 1.0 / MATCH_SIZE_RATIO..=MATCH_SIZE_RATIO;
        apart[0].hypot(apart[1]) <= MATCH_OFFSET
            && (0..2).all(|axis| sizes.contains(&(self.size[axis] / object.size[axis])))
    }

    /// An upright box with no score, from its x, y, width and height.
    pub fn from_frame([x, y, width, height]: [f64; 4]) -> Self {
        Self {
            centre: [x + width / 2.0, y + height / 2.0],
            size: [width, height],
            ..Self::default()
        }
    }

    /// Its x, y, width and height before it is turned about its centre.
    pub fn frame(&self) -> [f64; 4] {
        let [width, height] = self.size;
        [self.centre[0] - width / 2.0, self.centre[1] - height / 2.0, width, height]
    }

    /// The smallest upright box that holds it.
    pub fn upright(&self) -> Self {
        let (sin, cos) = self.angle.to_radians().sin_cos();
        let size = [0, 1].map(|axis| cos.abs() * self.size[axis] + sin.abs() * self.size[1 - axis]);
        Self { size, angle: 0.0, ..*self }
    }

    pub fn area(&self) -> f64 {
        self.size[0] * self.size[1]
    }

    /// The area shared with `other`, taking both to be rotated as `self` is.
    pub fn shared_area(&self, other: &Self) -> f64 {
        let mut apart = [other.centre[0] - self.centre[0], other.centre[1] - self.centre[1]];
        if self.angle != 0.0 {
            let (sin, cos) = self.angle.to_radians().sin_cos();
            apart = [cos * apart[0] - sin * apart[1], sin * apart[0] + cos * apart[1]];
        }
        let shared = |axis: usize| {
            let (own, others) = (self.size[axis], other.size[axis]);
            ((own + others) / 2.0 - apart[axis].abs()).min(own.min(others)).max(0.0)
        };
        shared(0) * shared(1)
    }

    /// Intersection over union.
    pub fn iou(&self, other: &Self) -> f64 {
        let shared = self.shared_area(other);
        shared / (self.area() + other.area() - shared).max(f64::MIN_POSITIVE)
    }
}
