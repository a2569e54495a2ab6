//! Where a window's integral entries lie in memory. In every layout the same entry of consecutive
//! windows is consecutive, so a feature's corner is one plain vector load and never a gather.

use crate::image::Size;
use crate::image::integral::ROW_SLACK;

/// The window origins that one tile covers. Fixed, so that offsets are worked out once per model.
pub const TILE: Size = Size::new(256, 128);
/// How many windows one transposed patch holds.
pub const PATCH_LANES: usize = 16;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Order {
    /// A tile's integral, for a step of 1.
    Dense,
    /// A tile's integral with even and odd columns apart, for a step of 2.
    Split,
    /// The integrals of unrelated windows, interleaved.
    Patch,
}

#[derive(Debug, Clone, Copy)]
pub struct IntegralLayout {
    pub order: Order,
    pub stride: usize,
    /// The length of the upright integral. The tilted one follows it.
    pub plane: usize,
}

impl IntegralLayout {
    pub fn new(order: Order, window: Size) -> Self {
        let (stride, rows) = match order {
            // Patches are built four columns at a time.
            Order::Patch => {
                ((window.width.next_multiple_of(4) + 1) * PATCH_LANES, window.height + 1)
            }
            _ => (
                (TILE.width + window.width + ROW_SLACK).next_multiple_of(32),
                TILE.height + window.height + 1,
            ),
        };
        Self { order, stride, plane: stride * rows }
    }

    /// The distance from a window's origin to its entry (x, y).
    #[inline(always)]
    pub fn offset(self, x: i32, y: i32, tilted: bool) -> usize {
        let x = x as usize;
        let column = match self.order {
            Order::Dense => x,
            Order::Split => x / 2 + x % 2 * (self.stride / 2),
            Order::Patch => x * PATCH_LANES,
        };
        column + y as usize * self.stride + usize::from(tilted) * self.plane
    }
}
