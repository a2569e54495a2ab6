//! What every call on an image is given.

use std::{ptr, slice};

use haarwolf_core::image::{PixelFormat, Raster, Size};
use haarwolf_core::simd::SimdLevel;
use haarwolf_core::{Error, Result, Runtime, ensure};

use crate::errors::status_of;
use crate::types::*;

const MAX_THREADS: u32 = 1024;

pub fn is_null(name: &str) -> Error {
    Error::Invalid(format!("{name} is null"))
}

/// Checks a call's arguments, and hands the caller what `work` makes of them. The caller sees only
/// `Public`, which must be the first field of `Own`.
///
/// # Safety
/// Each pointer is null or valid, and the image's pixels reach to the end of its last row.
pub unsafe fn answer<Model, Own, Public>(
    model: *const Model,
    image: *const HaarwolfImage,
    settings: *const HaarwolfSettings,
    (name, out): (&str, *mut *mut Public),
    work: impl FnOnce(&Model, Runtime<'_>, Raster<'_>, HaarwolfSettings) -> Result<Own>,
) -> HaarwolfStatus {
    status_of(|| {
        // SAFETY: by the caller's promise.
        let (model, image, given, out) =
            unsafe { (model.as_ref(), image.as_ref(), settings.as_ref(), out.as_mut()) };
        let out = out.ok_or_else(|| is_null(name))?;
        *out = ptr::null_mut();
        // SAFETY: by the caller's promise.
        let raster = unsafe { raster(image.ok_or_else(|| is_null("image"))?) }?;
        let given = given.copied().unwrap_or_default();
        let runtime = Runtime::new(SimdLevel::best(), given.threads.clamp(1, MAX_THREADS) as usize);
        let own = work(model.ok_or_else(|| is_null("model"))?, runtime, raster, given)?;
        *out = Box::into_raw(Box::new(own)).cast();
        Ok(())
    })
}

/// # Safety
/// `given` is null, or came from `Box::into_raw` and is not used again.
pub unsafe fn free<Own>(given: *mut Own) {
    if !given.is_null() {
        // SAFETY: by the caller's promise.
        drop(unsafe { Box::from_raw(given) });
    }
}

/// # Safety
/// The pixels reach to the end of the last row.
unsafe fn raster(image: &HaarwolfImage) -> Result<Raster<'_>> {
    let format = match image.format {
        HAARWOLF_GREY => PixelFormat::Grey,
        HAARWOLF_RGB => PixelFormat::Rgb,
        HAARWOLF_BGR => PixelFormat::Bgr,
        HAARWOLF_RGBA => PixelFormat::Rgba,
        HAARWOLF_BGRA => PixelFormat::Bgra,
        other => return Err(Error::Invalid(format!("{other} is not a format of pixels"))),
    };
    ensure!(!image.pixels.is_null(), "pixels is null");
    let size = Size::new(image.width as usize, image.height as usize);
    let stride = match image.stride {
        0 => size.width.saturating_mul(format.channels()),
        stride => stride as usize,
    };
    // SAFETY: by the caller's promise.
    let bytes =
        unsafe { slice::from_raw_parts(image.pixels, Raster::length(size, stride, format)?) };
    Ok(Raster { bytes, size, stride, format })
}
