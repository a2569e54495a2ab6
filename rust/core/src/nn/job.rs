//! Choosing the kernel for an instruction set.

use super::kernel::{Kernel, Words};
use crate::simd::SimdLevel;

/// Work that is written once for all kernels. Its `run` must be inlined.
pub trait Job {
    fn run<K: Kernel>(self, kernel: K);
}

pub fn has_byte_kernel(level: SimdLevel) -> bool {
    match level {
        #[cfg(target_arch = "x86_64")]
        SimdLevel::Avx2(_) | SimdLevel::AvxVnni(..) | SimdLevel::Avx512(_) => true,
        #[cfg(target_arch = "aarch64")]
        SimdLevel::NeonDot(..) => true,
        _ => false,
    }
}

/// `in_bytes` needs a level that [`has_byte_kernel`].
#[inline(always)]
pub fn run_job(level: SimdLevel, in_bytes: bool, job: impl Job) {
    match (level, in_bytes) {
        #[cfg(target_arch = "x86_64")]
        (SimdLevel::Avx2(simd), true) => enter(super::x86::Avx2Bytes(simd), job),
        #[cfg(target_arch = "x86_64")]
        (SimdLevel::AvxVnni(simd, proof), true) => enter(super::x86::VnniBytes(simd, proof), job),
        #[cfg(target_arch = "x86_64")]
        (SimdLevel::Avx512(simd), true) => enter(super::x86::Avx512Bytes(simd), job),
        #[cfg(target_arch = "aarch64")]
        (SimdLevel::NeonDot(simd, proof), true) => enter(super::arm::DotBytes(simd, proof), job),
        (_, true) => unreachable!("{} has no product of bytes", level.name()),
        (_, false) => crate::simd::dispatch!(level, simd => job.run(Words(simd))),
    }
}

#[inline(always)]
#[cfg(any(target_arch = "x86_64", target_arch = "aarch64"))]
fn enter<K: Kernel>(kernel: K, job: impl Job) {
    kernel.vectorize(
        #[inline(always)]
        || job.run(kernel),
    );
}
