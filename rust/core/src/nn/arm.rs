//! The kernel that multiplies bytes on Arm.

use std::arch::aarch64::*;
use std::arch::asm;

use fearless_simd::prelude::*;
use fearless_simd::{Neon, i32x4, i32x16};

use super::PANEL;
use super::kernel::Kernel;
use super::storage::Storage;
use crate::simd::Detected;

#[derive(Clone, Copy)]
pub struct DotBytes(pub Neon, pub Detected);

impl Kernel for DotBytes {
    type Simd = Neon;
    type Value = i8;
    const SUMS: usize = 6;

    #[inline(always)]
    fn simd(self) -> Neon {
        self.0
    }

    #[inline(always)]
    fn vectorize<R>(self, work: impl FnOnce() -> R) -> R {
        #[target_feature(enable = "neon,dotprod")]
        fn with_dot<R>(work: impl FnOnce() -> R) -> R {
            work()
        }
        // SAFETY: the dot product was detected.
        unsafe { with_dot(work) }
    }

    #[inline(always)]
    fn dot(self, sums: i32x16<Neon>, values: i32x16<Neon>, weights: i32x16<Neon>) -> i32x16<Neon> {
        let (mut sums, values, weights) = (quarters(sums), quarters(values), quarters(weights));
        for quarter in 0..4 {
            // SAFETY: the dot product was detected.
            sums[quarter] = unsafe { sdot(sums[quarter], values[quarter], weights[quarter]) };
        }
        let [a, b, c, d] = sums.map(|sums| i32x4::simd_from(self.0, sums));
        a.combine(b).combine(c.combine(d))
    }

    #[inline(always)]
    fn store(self, codes: i32x16<Neon>, _: [i16; 2], out: &mut [i8; PANEL]) {
        let (low, high) = (codes - i8::OFFSET).split();
        let (low, high) = low.saturating_narrow(high).split();
        low.saturating_narrow(high).store_slice(out);
    }
}

#[inline(always)]
fn quarters(lanes: i32x16<Neon>) -> [int32x4_t; 4] {
    let (low, high) = lanes.split();
    let ((a, b), (c, d)) = (low.split(), high.split());
    [a.into(), b.into(), c.into(), d.into()]
}

/// Rust's intrinsic for it is not stable.
#[inline]
#[target_feature(enable = "neon,dotprod")]
fn sdot(mut sums: int32x4_t, values: int32x4_t, weights: int32x4_t) -> int32x4_t {
    // SAFETY: the instruction touches only these registers.
    unsafe {
        asm!(
            "sdot {0:v}.4s, {1:v}.16b, {2:v}.16b",
            inout(vreg) sums, in(vreg) values, in(vreg) weights,
            options(pure, nomem, nostack, preserves_flags),
        );
    }
    sums
}
