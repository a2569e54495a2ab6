//! The C library, which is also the WebAssembly module: load a detector, detect, and free.

mod errors;
mod results;
mod types;
#[cfg(target_arch = "wasm32")]
mod web;

use std::ffi::{CStr, CString, c_char};
use std::{ptr, slice};

use errors::{c_text, status_of};
use haarwolf_core::detection::{Settings, SizeLimit, SizeLimits};
use haarwolf_core::image::{PixelFormat, Raster, Size};
use haarwolf_core::model::Model;
use haarwolf_core::simd::SimdLevel;
use haarwolf_core::{Error, Result, Runtime, ensure};
use results::Results;
use types::*;

const MAX_THREADS: u32 = 1024;

/// A loaded detector. Threads may share it.
pub struct HaarwolfModel {
    model: Model,
    classes: Vec<CString>,
    landmark_names: Vec<CString>,
}

/// Loads a detector from the content of its .npz file, which is not needed afterwards. `*model`
/// becomes null if that fails.
///
/// # Safety
/// `bytes` has `length` bytes, and `model` can be written.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn haarwolf_load(
    bytes: *const u8,
    length: usize,
    model: *mut *mut HaarwolfModel,
) -> HaarwolfStatus {
    status_of(|| {
        // SAFETY: by the caller's promise.
        let out = unsafe { model.as_mut() }.ok_or_else(|| is_null("model"))?;
        *out = ptr::null_mut();
        ensure!(!bytes.is_null() && length <= isize::MAX as usize, "bytes is null or too long");
        // SAFETY: by the caller's promise.
        let model = Model::load(unsafe { slice::from_raw_parts(bytes, length) })?;
        let [classes, landmark_names] = [model.classes(), model.landmark_names()]
            .map(|names| names.iter().map(|name| c_text(name)).collect());
        *out = Box::into_raw(Box::new(HaarwolfModel { model, classes, landmark_names }));
        Ok(())
    })
}

/// # Safety
/// `model` is null, or came from `haarwolf_load` and is not used again.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn haarwolf_free_model(model: *mut HaarwolfModel) {
    if !model.is_null() {
        // SAFETY: by the caller's promise.
        drop(unsafe { Box::from_raw(model) });
    }
}

/// A class's name in UTF-8, which lasts as long as the model. It is null past the last class.
///
/// # Safety
/// `model` is null or loaded.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn haarwolf_class_name(
    model: *const HaarwolfModel,
    class_id: u32,
) -> *const c_char {
    // SAFETY: by the caller's promise.
    name_at(unsafe { model.as_ref() }.map(|model| &model.classes), class_id)
}

/// The same for a landmark. Most models have none.
///
/// # Safety
/// `model` is null or loaded.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn haarwolf_landmark_name(
    model: *const HaarwolfModel,
    index: u32,
) -> *const c_char {
    // SAFETY: by the caller's promise.
    name_at(unsafe { model.as_ref() }.map(|model| &model.landmark_names), index)
}

/// Finds the objects in an image. `settings` may be null. `*found` becomes null if the call fails.
///
/// # Safety
/// `model` is loaded, the image's pixels reach to the end of its last row, and `found` can be written.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn haarwolf_detect(
    model: *const HaarwolfModel,
    image: *const HaarwolfImage,
    settings: *const HaarwolfSettings,
    found: *mut *mut HaarwolfDetections,
) -> HaarwolfStatus {
    status_of(|| {
        // SAFETY: by the caller's promise.
        let (model, image, given, out) =
            unsafe { (model.as_ref(), image.as_ref(), settings.as_ref(), found.as_mut()) };
        let out = out.ok_or_else(|| is_null("found"))?;
        *out = ptr::null_mut();
        // SAFETY: by the caller's promise.
        let raster = unsafe { raster(image.ok_or_else(|| is_null("image"))?) }?;
        let given = given.copied().unwrap_or_default();
        let runtime = Runtime::new(SimdLevel::best(), given.threads.clamp(1, MAX_THREADS) as usize);
        let model = &model.ok_or_else(|| is_null("model"))?.model;
        let picture = raster.size;
        let found = model.detect(runtime, raster, &core_settings(given))?;
        *out = Box::into_raw(Box::new(Results::new(found, picture))).cast();
        Ok(())
    })
}

/// The numbers that the item at `index` has in a named column, which last as long as `found`.
/// Unless `length` is null, it is set to how many they are.
///
/// - "xyxy": the box's left, top, right and bottom, cut off at the image's edge but not rounded.
/// - "landmarks": the x and y of each landmark in turn.
///
/// The result is null, and the length 0, if there is no such item or column, or the item has
/// nothing in it. Later libraries add columns, and leave the structures above as they are.
///
/// # Safety
/// `found` is null or came from `haarwolf_detect`, `name` is null or a string, and `length` is null
/// or can be written.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn haarwolf_column(
    found: *const HaarwolfDetections,
    index: usize,
    name: *const c_char,
    length: *mut usize,
) -> *const f64 {
    // SAFETY: by the caller's promise, `found` is the first field of a `Results`.
    let (results, length) = unsafe { (found.cast::<Results>().as_ref(), length.as_mut()) };
    // SAFETY: by the caller's promise.
    let name = if name.is_null() { c"" } else { unsafe { CStr::from_ptr(name) } };
    let numbers = results.and_then(|all| all.column(index, name.to_bytes())).unwrap_or_default();
    if let Some(length) = length {
        *length = numbers.len();
    }
    if numbers.is_empty() { ptr::null() } else { numbers.as_ptr() }
}

/// # Safety
/// `found` is null, or came from `haarwolf_detect` and is not used again.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn haarwolf_free_detections(found: *mut HaarwolfDetections) {
    if !found.is_null() {
        // SAFETY: by the caller's promise, it is the first field of a `Results`.
        drop(unsafe { Box::from_raw(found.cast::<Results>()) });
    }
}

fn is_null(name: &str) -> Error {
    Error::Invalid(format!("{name} is null"))
}

fn name_at(names: Option<&Vec<CString>>, index: u32) -> *const c_char {
    names.and_then(|names| names.get(index as usize)).map_or(ptr::null(), |name| name.as_ptr())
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

fn core_settings(given: HaarwolfSettings) -> Settings {
    let unless_zero = |value: f64| (value != 0.0).then_some(value);
    let [min_size, max_size] =
        [given.min_size, given.max_size].map(|side| unless_zero(side).map(SizeLimit::ShorterSide));
    let (sizes, min_score) = (SizeLimits { min_size, max_size }, unless_zero(given.min_score));
    Settings { sizes, min_score, ..Settings::default() }
}
