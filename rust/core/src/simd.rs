//! Run-time choice of the instruction set. A kernel is written once, generic over
//! `fearless_simd::Simd` and marked `#[inline(always)]`, and entered through [`dispatch!`].

use fearless_simd::Fallback;

use crate::{Error, Result};

/// An instruction set. Holding one proves that this CPU has it.
#[derive(Debug, Clone, Copy)]
pub enum SimdLevel {
    Scalar(Fallback),
    #[cfg(target_arch = "x86_64")]
    Avx2(fearless_simd::Avx2),
    #[cfg(target_arch = "x86_64")]
    Avx512(fearless_simd::Avx512),
    #[cfg(target_arch = "aarch64")]
    Neon(fearless_simd::Neon),
}

impl SimdLevel {
    /// Every level that this CPU has, slowest first.
    pub fn available() -> Vec<Self> {
        let levels = [
            Some(Self::Scalar(Fallback::new())),
            #[cfg(target_arch = "x86_64")]
            fearless_simd::Level::new().as_avx2().map(Self::Avx2),
            #[cfg(target_arch = "x86_64")]
            fearless_simd::Level::new().as_avx512().map(Self::Avx512),
            #[cfg(target_arch = "aarch64")]
            fearless_simd::Level::new().as_neon().map(Self::Neon),
        ];
        levels.into_iter().flatten().collect()
    }

    pub fn best() -> Self {
        *Self::available().last().expect("the scalar level is always there")
    }

    /// The named level, or the best one where this CPU lacks it.
    pub fn at_most(name: &str) -> Result<Self> {
        const NAMES: [&str; 4] = ["scalar", "neon", "avx2", "avx512"];
        if !NAMES.contains(&name) {
            return Err(Error::Invalid(format!("{name:?} is not one of {}", NAMES.join(", "))));
        }
        Ok(Self::available()
            .into_iter()
            .find(|level| level.name() == name)
            .unwrap_or_else(Self::best))
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Scalar(_) => "scalar",
            #[cfg(target_arch = "x86_64")]
            Self::Avx2(_) => "avx2",
            #[cfg(target_arch = "x86_64")]
            Self::Avx512(_) => "avx512",
            #[cfg(target_arch = "aarch64")]
            Self::Neon(_) => "neon",
        }
    }
}

/// `dispatch!(level, simd => kernel(simd, ...))` compiles the call once per instruction set.
/// Only code that is inlined into it gets the wider instructions; closures often are not.
macro_rules! dispatch {
    ($level:expr, $simd:pat => $call:expr) => {
        match $level {
            $crate::simd::SimdLevel::Scalar(token) => dispatch!(@with token, $simd => $call),
            #[cfg(target_arch = "x86_64")]
            $crate::simd::SimdLevel::Avx2(token) => dispatch!(@with token, $simd => $call),
            #[cfg(target_arch = "x86_64")]
            $crate::simd::SimdLevel::Avx512(token) => dispatch!(@with token, $simd => $call),
            #[cfg(target_arch = "aarch64")]
            $crate::simd::SimdLevel::Neon(token) => dispatch!(@with token, $simd => $call),
        }
    };
    (@with $token:ident, $simd:pat => $call:expr) => {{
        let $simd = $token;
        fearless_simd::Simd::vectorize($token, #[inline(always)] || $call)
    }};
}
pub(crate) use dispatch;
