//! Run-time choice of the instruction set. A kernel is written once, generic over
//! `fearless_simd::Simd` and marked `#[inline(always)]`, and entered through [`dispatch!`].

use crate::{Error, Result};

/// An instruction set. Holding one proves that this CPU has it.
#[derive(Debug, Clone, Copy)]
pub enum SimdLevel {
    /// A WebAssembly module with SIMD runs nowhere without it, so it carries no scalar code.
    #[cfg(not(all(target_arch = "wasm32", target_feature = "simd128")))]
    Scalar(fearless_simd::Fallback),
    #[cfg(target_arch = "x86_64")]
    Sse4(fearless_simd::Sse4_2),
    #[cfg(target_arch = "x86_64")]
    Avx2(fearless_simd::Avx2),
    /// AVX2 with a dot product of bytes.
    #[cfg(target_arch = "x86_64")]
    AvxVnni(fearless_simd::Avx2, Detected),
    #[cfg(target_arch = "x86_64")]
    Avx512(fearless_simd::Avx512),
    #[cfg(target_arch = "aarch64")]
    Neon(fearless_simd::Neon),
    /// NEON with a dot product of bytes.
    #[cfg(target_arch = "aarch64")]
    NeonDot(fearless_simd::Neon, Detected),
    #[cfg(all(target_arch = "wasm32", target_feature = "simd128"))]
    Wasm(fearless_simd::WasmSimd128),
}

/// Proves the instruction that a level has beyond its token's.
#[derive(Debug, Clone, Copy)]
pub struct Detected(());

impl SimdLevel {
    /// Every level that this CPU has, slowest first.
    pub fn available() -> Vec<Self> {
        let levels = [
            #[cfg(not(all(target_arch = "wasm32", target_feature = "simd128")))]
            Some(Self::Scalar(fearless_simd::Fallback::new())),
            #[cfg(target_arch = "x86_64")]
            fearless_simd::Level::new().as_sse4_2().map(Self::Sse4),
            #[cfg(target_arch = "x86_64")]
            fearless_simd::Level::new().as_avx2().map(Self::Avx2),
            #[cfg(target_arch = "x86_64")]
            fearless_simd::Level::new()
                .as_avx2()
                .filter(|_| is_x86_feature_detected!("avxvnni"))
                .map(|token| Self::AvxVnni(token, Detected(()))),
            #[cfg(target_arch = "x86_64")]
            fearless_simd::Level::new().as_avx512().map(Self::Avx512),
            #[cfg(target_arch = "aarch64")]
            fearless_simd::Level::new().as_neon().map(Self::Neon),
            #[cfg(target_arch = "aarch64")]
            fearless_simd::Level::new()
                .as_neon()
                .filter(|_| std::arch::is_aarch64_feature_detected!("dotprod"))
                .map(|token| Self::NeonDot(token, Detected(()))),
            #[cfg(all(target_arch = "wasm32", target_feature = "simd128"))]
            fearless_simd::Level::new().as_wasm_simd128().map(Self::Wasm),
        ];
        levels.into_iter().flatten().collect()
    }

    pub fn best() -> Self {
        *Self::available().last().expect("every build has a level that it is sure of")
    }

    /// The named level, or the best one where this CPU lacks it.
    pub fn at_most(name: &str) -> Result<Self> {
        const NAMES: [&str; 8] =
            ["scalar", "neon", "neon-dot", "wasm", "sse4", "avx2", "avx-vnni", "avx512"];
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
            #[cfg(not(all(target_arch = "wasm32", target_feature = "simd128")))]
            Self::Scalar(_) => "scalar",
            #[cfg(target_arch = "x86_64")]
            Self::Sse4(_) => "sse4",
            #[cfg(target_arch = "x86_64")]
            Self::Avx2(_) => "avx2",
            #[cfg(target_arch = "x86_64")]
            Self::AvxVnni(..) => "avx-vnni",
            #[cfg(target_arch = "x86_64")]
            Self::Avx512(_) => "avx512",
            #[cfg(target_arch = "aarch64")]
            Self::Neon(_) => "neon",
            #[cfg(target_arch = "aarch64")]
            Self::NeonDot(..) => "neon-dot",
            #[cfg(all(target_arch = "wasm32", target_feature = "simd128"))]
            Self::Wasm(_) => "wasm",
        }
    }
}

/// `dispatch!(level, simd => kernel(simd, ...))` compiles the call once per instruction set.
/// Only code that is inlined into it gets the wider instructions; closures often are not.
macro_rules! dispatch {
    ($level:expr, $simd:pat => $call:expr) => {
        match $level {
            #[cfg(not(all(target_arch = "wasm32", target_feature = "simd128")))]
            $crate::simd::SimdLevel::Scalar(token) => $crate::simd::dispatch!(@with token, $simd => $call),
            #[cfg(all(target_arch = "wasm32", target_feature = "simd128"))]
            $crate::simd::SimdLevel::Wasm(token) => $crate::simd::dispatch!(@with token, $simd => $call),
            #[cfg(target_arch = "x86_64")]
            $crate::simd::SimdLevel::Sse4(token) => $crate::simd::dispatch!(@with token, $simd => $call),
            #[cfg(target_arch = "x86_64")]
            $crate::simd::SimdLevel::Avx2(token) | $crate::simd::SimdLevel::AvxVnni(token, _) => {
                $crate::simd::dispatch!(@with token, $simd => $call)
            }
            #[cfg(target_arch = "x86_64")]
            $crate::simd::SimdLevel::Avx512(token) => $crate::simd::dispatch!(@with token, $simd => $call),
            #[cfg(target_arch = "aarch64")]
            $crate::simd::SimdLevel::Neon(token) | $crate::simd::SimdLevel::NeonDot(token, _) => {
                $crate::simd::dispatch!(@with token, $simd => $call)
            }
        }
    };
    (@with $token:ident, $simd:pat => $call:expr) => {{
        let $simd = $token;
        fearless_simd::Simd::vectorize($token, #[inline(always)] || $call)
    }};
}
pub(crate) use dispatch;
