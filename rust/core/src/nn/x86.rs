//! The kernels that multiply bytes on x86.

use std::arch::x86_64::*;

use fearless_simd::prelude::*;
use fearless_simd::{Avx2, Avx512, i32x8, i32x16};

use super::PANEL;
use super::kernel::Kernel;
use crate::simd::Detected;

#[derive(Clone, Copy)]
pub struct Avx512Bytes(pub Avx512);

impl Kernel for Avx512Bytes {
    type Simd = Avx512;
    type Value = u8;
    const SUMS: usize = 24;

    #[inline(always)]
    fn simd(self) -> Avx512 {
        self.0
    }

    #[inline(always)]
    fn dot(
        self,
        sums: i32x16<Avx512>,
        values: i32x16<Avx512>,
        weights: i32x16<Avx512>,
    ) -> i32x16<Avx512> {
        // SAFETY: the token stands for VNNI too.
        unsafe { _mm512_dpbusd_epi32(sums.into(), values.into(), weights.into()) }.simd_into(self.0)
    }

    #[inline(always)]
    fn store(self, codes: i32x16<Avx512>, _: [i16; 2], out: &mut [u8; PANEL]) {
        // SAFETY: the token proves the instruction.
        *out = bytemuck::cast(unsafe { _mm512_cvtusepi32_epi8(codes.max(0).into()) });
    }
}

/// Its pairs of products are added in 16 bits, for which the weights' `LARGEST_PAIR` leaves room.
#[derive(Clone, Copy)]
pub struct Avx2Bytes(pub Avx2);

impl Kernel for Avx2Bytes {
    type Simd = Avx2;
    type Value = u8;
    const SUMS: usize = 4;

    #[inline(always)]
    fn simd(self) -> Avx2 {
        self.0
    }

    #[inline(always)]
    fn dot(self, sums: i32x16<Avx2>, values: i32x16<Avx2>, weights: i32x16<Avx2>) -> i32x16<Avx2> {
        by_halves(
            [sums, values, weights],
            // SAFETY: the token proves the instructions.
            #[inline(always)]
            |sums, values, weights| unsafe {
                let pairs = _mm256_maddubs_epi16(values, weights);
                _mm256_add_epi32(sums, _mm256_madd_epi16(pairs, _mm256_set1_epi16(1)))
            },
        )
    }

    #[inline(always)]
    fn store(self, codes: i32x16<Avx2>, _: [i16; 2], out: &mut [u8; PANEL]) {
        let (low, high) = codes.split();
        // SAFETY: the token proves the instructions.
        *out = bytemuck::cast(unsafe {
            let words = _mm256_packs_epi32(low.into(), high.into());
            let order = _mm256_setr_epi32(0, 4, 1, 5, 0, 0, 0, 0);
            let bytes = _mm256_permutevar8x32_epi32(_mm256_packus_epi16(words, words), order);
            _mm256_castsi256_si128(bytes)
        });
    }
}

#[derive(Clone, Copy)]
pub struct VnniBytes(pub Avx2, pub Detected);

impl Kernel for VnniBytes {
    type Simd = Avx2;
    type Value = u8;
    const SUMS: usize = 6;

    #[inline(always)]
    fn simd(self) -> Avx2 {
        self.0
    }

    #[inline(always)]
    fn vectorize<R>(self, work: impl FnOnce() -> R) -> R {
        #[target_feature(
            enable = "avx2,avxvnni,bmi1,bmi2,cmpxchg16b,f16c,fma,fxsr,lzcnt,movbe,popcnt,xsave"
        )]
        fn with_vnni<R>(work: impl FnOnce() -> R) -> R {
            work()
        }
        // SAFETY: AVX-VNNI was detected, and the token proves the rest.
        unsafe { with_vnni(work) }
    }

    #[inline(always)]
    fn dot(self, sums: i32x16<Avx2>, values: i32x16<Avx2>, weights: i32x16<Avx2>) -> i32x16<Avx2> {
        by_halves(
            [sums, values, weights],
            // SAFETY: AVX-VNNI was detected.
            #[inline(always)]
            |sums, values, weights| unsafe { _mm256_dpbusd_avx_epi32(sums, values, weights) },
        )
    }

    #[inline(always)]
    fn store(self, codes: i32x16<Avx2>, limits: [i16; 2], out: &mut [u8; PANEL]) {
        Avx2Bytes(self.0).store(codes, limits, out);
    }
}

#[inline(always)]
fn by_halves(
    [sums, values, weights]: [i32x16<Avx2>; 3],
    dot: impl Fn(__m256i, __m256i, __m256i) -> __m256i,
) -> i32x16<Avx2> {
    let (simd, sums, values, weights) = (sums.simd, sums.split(), values.split(), weights.split());
    let low: i32x8<Avx2> = dot(sums.0.into(), values.0.into(), weights.0.into()).simd_into(simd);
    let high: i32x8<Avx2> = dot(sums.1.into(), values.1.into(), weights.1.into()).simd_into(simd);
    low.combine(high)
}
