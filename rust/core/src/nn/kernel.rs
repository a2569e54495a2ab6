//! The instructions that multiply whole numbers. Every kernel gives exactly the same sums.
//!
//! [`Words`] runs anywhere. A network of 8 bits runs in bytes where the processor has a product of
//! bytes, and in words elsewhere.

use fearless_simd::prelude::*;
use fearless_simd::{i16x32, i32x16};

use super::storage::Storage;

/// Channels are computed this many at a time.
pub const PANEL: usize = 16;

/// A panel of 32-bit lanes.
pub type Lanes<K> = i32x16<<K as Kernel>::Simd>;

/// Holding one proves that this CPU has its instructions.
pub trait Kernel: Copy {
    type Simd: Simd;
    type Value: Storage;
    /// How many panels of sums fit in the registers, beside what they are made from.
    const SUMS: usize;

    fn simd(self) -> Self::Simd;

    /// Compiles what is inlined into `work` for these instructions.
    #[inline(always)]
    fn vectorize<R>(self, work: impl FnOnce() -> R) -> R {
        self.simd().vectorize(work)
    }

    /// Adds to each lane of `sums` the products of that lane's values and weights.
    fn dot(self, sums: Lanes<Self>, values: Lanes<Self>, weights: Lanes<Self>) -> Lanes<Self>;

    /// Stores codes, cut off at `limits`. Those of bytes are always 0 and 255.
    fn store(self, codes: Lanes<Self>, limits: [i16; 2], out: &mut [Self::Value; PANEL]);
}

#[derive(Clone, Copy)]
pub struct Words<S>(pub S);

impl<S: Simd> Kernel for Words<S> {
    type Simd = S;
    type Value = i16;
    const SUMS: usize = match S::i32s::LEN {
        PANEL => 24,
        4 if cfg!(target_arch = "x86_64") => 3,
        _ => 6,
    };

    #[inline(always)]
    fn simd(self) -> S {
        self.0
    }

    #[inline(always)]
    fn dot(self, sums: i32x16<S>, values: i32x16<S>, weights: i32x16<S>) -> i32x16<S> {
        sums + weights.bitcast::<i16x32<S>>().pairwise_dot_product(values.bitcast::<i16x32<S>>())
    }

    #[inline(always)]
    fn store(self, codes: i32x16<S>, [least, most]: [i16; 2], out: &mut [i16; PANEL]) {
        let (low, high) = codes.split();
        low.saturating_narrow(high).max(least).min(most).store_slice(out);
    }
}
