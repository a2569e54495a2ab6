//! What is labelled in a sample.

/// Left, top, right and bottom, in a sample's pixels.
pub type Edges = [f32; 4];

#[derive(Debug, Clone, Default)]
pub struct Target {
    pub edges: Edges,
    pub class: usize,
    pub landmarks: Vec<Option<[f32; 2]>>,
    pub landmark_weight: f32,
}

#[derive(Debug, Clone, Default)]
pub struct Truth {
    pub targets: Vec<Target>,
    pub ignored: Vec<Edges>,
}
