//! A buffer that starts on a cache line, so that a vector load does not straddle two.

use std::ops::{Deref, DerefMut, Range};

const CACHE_LINE: usize = 64;

#[derive(Debug, Default)]
pub struct Aligned<T> {
    storage: Vec<T>,
    used: Range<usize>,
}

impl<T: Copy + Default> Aligned<T> {
    pub fn zeros(length: usize) -> Self {
        let spare = CACHE_LINE / size_of::<T>();
        let storage = vec![T::default(); length + spare];
        let start = storage.as_ptr().align_offset(CACHE_LINE).min(spare);
        Self { storage, used: start..start + length }
    }

    /// Starts again from zeros if it is shorter than `length`.
    pub fn grow_to(&mut self, length: usize) {
        if self.len() < length {
            *self = Self::zeros(length);
        }
    }

    pub fn copy_of(values: &[T]) -> Self {
        let mut copy = Self::zeros(values.len());
        copy.copy_from_slice(values);
        copy
    }
}

impl<T: Copy + Default> Clone for Aligned<T> {
    fn clone(&self) -> Self {
        Self::copy_of(self)
    }
}

impl<T> Deref for Aligned<T> {
    type Target = [T];

    #[inline(always)]
    fn deref(&self) -> &[T] {
        &self.storage[self.used.clone()]
    }
}

impl<T> DerefMut for Aligned<T> {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut [T] {
        &mut self.storage[self.used.clone()]
    }
}
