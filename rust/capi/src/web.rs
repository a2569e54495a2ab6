//! What JavaScript needs besides: room in the module's memory for its arguments.

use std::alloc::{Layout, alloc, dealloc};

fn layout(length: usize) -> Option<Layout> {
    Layout::from_size_align(length.max(1), 16).ok()
}

/// Null if there is no room.
#[unsafe(no_mangle)]
pub extern "C" fn haarwolf_allocate(length: usize) -> *mut u8 {
    // SAFETY: the layout's size is not zero.
    layout(length).map_or(std::ptr::null_mut(), |layout| unsafe { alloc(layout) })
}

/// # Safety
/// `start` came from `haarwolf_allocate` with this length, and is not used again.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn haarwolf_release(start: *mut u8, length: usize) {
    if let Some(layout) = layout(length) {
        // SAFETY: by the caller's promise.
        unsafe { dealloc(start, layout) }
    }
}
