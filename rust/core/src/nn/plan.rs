//! The layers that some maps need, and the memory that they can share.

use super::Graph;

#[derive(Debug, Clone)]
pub struct Plan {
    /// These can be read after a run.
    pub(super) wanted: Vec<usize>,
    pub(super) layers: Vec<usize>,
    /// For each needed map, the number of a buffer that holds no other while this one is needed.
    pub(super) buffers: Vec<usize>,
}

impl Plan {
    pub fn new(graph: &Graph, wanted: impl IntoIterator<Item = usize>) -> Self {
        let wanted = Vec::from_iter(wanted);
        // For each needed map, the last map that is made from it.
        let mut needed_until = vec![None; graph.maps().len()];
        wanted.iter().for_each(|&map| needed_until[map] = Some(usize::MAX));
        let mut layers = Vec::new();
        for (index, layer) in graph.layers().iter().enumerate().rev() {
            if needed_until[index + 1].is_some() {
                layers.insert(0, index);
                for read in [layer.input].into_iter().chain(layer.added) {
                    needed_until[read].get_or_insert(index + 1);
                }
            }
        }
        let (mut buffers, mut holders) = (vec![0; needed_until.len()], vec![0]);
        for map in layers.iter().map(|layer| layer + 1) {
            let free = holders.iter().position(|&holder| needed_until[holder] < Some(map));
            buffers[map] = free.unwrap_or(holders.len());
            holders.resize(holders.len().max(buffers[map] + 1), map);
            holders[buffers[map]] = map;
        }
        Self { wanted, layers, buffers }
    }

    /// The layers that it runs.
    pub fn layers(&self) -> &[usize] {
        &self.layers
    }
}
