//! The C library, which is also the WebAssembly module: load a model, run it, and free.

mod arguments;
mod errors;
mod results;
mod types;
#[cfg(target_arch = "wasm32")]
mod web;

use std::ffi::{CStr, CString, c_char};
use std::{ptr, slice};

use arguments::{answer, free, is_null};
use errors::{c_text, status_of};
use haarwolf_core::detection::{Detection, Settings, SizeLimit, SizeLimits};
use haarwolf_core::model::AnyModel;
use haarwolf_core::outline::MAX_BOXES;
use haarwolf_core::{Error, ensure};
use results::{Classified, Inspected, Results};
use types::*;

/// A loaded detector, classifier, inspector or outliner. Threads may share it.
pub struct HaarwolfModel {
    model: AnyModel,
    classes: Vec<CString>,
    landmark_names: Vec<CString>,
}

/// Loads a model from the content of its .npz file, which is not needed afterwards. `*model`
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
        let model = AnyModel::load(unsafe { slice::from_raw_parts(bytes, length) })?;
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
    // SAFETY: by the caller's promise.
    unsafe { free(model) }
}

/// "detect", "classify", "inspect" or "outline": the function that runs this model. It is null for a
/// null model.
///
/// # Safety
/// `model` is null or loaded.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn haarwolf_task(model: *const HaarwolfModel) -> *const c_char {
    // SAFETY: by the caller's promise.
    match unsafe { model.as_ref() }.map(|loaded| &loaded.model) {
        Some(AnyModel::Detector(_)) => c"detect".as_ptr(),
        Some(AnyModel::Classifier(_)) => c"classify".as_ptr(),
        Some(AnyModel::Inspector(_)) => c"inspect".as_ptr(),
        Some(AnyModel::Outliner(_)) => c"outline".as_ptr(),
        None => ptr::null(),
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
    // SAFETY: by the caller's promise.
    unsafe {
        answer(model, image, settings, ("found", found), |loaded, runtime, raster, given| {
            let AnyModel::Detector(model) = &loaded.model else {
                return Err(Error::NotADetector(loaded.model.kind().into()));
            };
            Ok(Results::new(model.detect(runtime, raster, &core_settings(given))?, raster.size))
        })
    }
}

/// 1 if `haarwolf_outline` takes this model, and otherwise 0.
///
/// # Safety
/// `model` is null or loaded.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn haarwolf_can_outline(model: *const HaarwolfModel) -> u32 {
    // SAFETY: by the caller's promise.
    unsafe { model.as_ref() }.is_some_and(|loaded| loaded.model.outliner().is_some()).into()
}

/// Outlines the object in each of `count` boxes, which are each a left, top, right and bottom, as in
/// the column "xyxy". `*found` has an item for each, in the same order, with the column "outlines".
///
/// `model` is an outliner, or a detector that was trained on polygons. Of `settings`, which may be
/// null, only the threads count.
///
/// # Safety
/// As for `haarwolf_detect`, and `boxes` has four numbers for each box.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn haarwolf_outline(
    model: *const HaarwolfModel,
    image: *const HaarwolfImage,
    boxes: *const f64,
    count: usize,
    settings: *const HaarwolfSettings,
    found: *mut *mut HaarwolfDetections,
) -> HaarwolfStatus {
    // SAFETY: by the caller's promise.
    unsafe {
        answer(model, image, settings, ("found", found), |loaded, runtime, raster, _| {
            let outliner = loaded.model.outliner().ok_or_else(|| {
                wrong_task(loaded, "an outliner and holds none; load outliner.npz for this")
            })?;
            ensure!(count == 0 || !boxes.is_null(), "boxes is null");
            let boxes = Vec::from_iter((0..count.min(MAX_BOXES + 1)).map(|index| {
                let [left, top, right, bottom] = boxes.cast::<[f64; 4]>().add(index).read();
                Detection::from_frame([left, top, right - left, bottom - top])
            }));
            let scratch = &mut Vec::new();
            let pixels = raster.packed(runtime.simd, false, scratch)?;
            Ok(Results::outlined(&boxes, outliner.outline(runtime, pixels, &boxes)?, raster.size))
        })
    }
}

/// The numbers that the item at `index` has in a named column, which last as long as `found`.
/// Unless `length` is null, it is set to how many they are.
///
/// - "xyxy": the box's left, top, right and bottom, cut off at the image's edge but not rounded.
/// - "landmarks": the x and y of each landmark in turn.
/// - "outlines": the x and y of each corner in turn, in a result of `haarwolf_outline`.
///
/// The result is null, and the length 0, if there is no such item or column, or the item has
/// nothing in it. Later libraries add columns, and leave the structures above as they are.
///
/// # Safety
/// `found` is null or came from `haarwolf_detect` or `haarwolf_outline`, `name` is null or a string,
/// and `length` is null or can be written.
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
/// `found` is null, or came from `haarwolf_detect` or `haarwolf_outline` and is not used again.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn haarwolf_free_detections(found: *mut HaarwolfDetections) {
    // SAFETY: by the caller's promise, it is the first field of a `Results`.
    unsafe { free(found.cast::<Results>()) }
}

/// Labels a whole image. Of `settings`, which may be null, only the threads count. `*result` becomes
/// null if the call fails.
///
/// # Safety
/// As for `haarwolf_detect`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn haarwolf_classify(
    model: *const HaarwolfModel,
    image: *const HaarwolfImage,
    settings: *const HaarwolfSettings,
    result: *mut *mut HaarwolfClassification,
) -> HaarwolfStatus {
    // SAFETY: by the caller's promise.
    unsafe {
        answer(model, image, settings, ("result", result), |loaded, runtime, raster, _| {
            let AnyModel::Classifier(model) = &loaded.model else {
                return Err(wrong_task(loaded, "a classifier"));
            };
            let scratch = &mut Vec::new();
            model
                .classify(runtime, raster.packed(runtime.simd, false, scratch)?)
                .map(Classified::new)
        })
    }
}

/// # Safety
/// `result` is null, or came from `haarwolf_classify` and is not used again.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn haarwolf_free_classification(result: *mut HaarwolfClassification) {
    // SAFETY: by the caller's promise, it is the first field of a `Classified`.
    unsafe { free(result.cast::<Classified>()) }
}

/// Looks for faults in the photo of a part. The arguments are as for `haarwolf_classify`.
///
/// # Safety
/// As for `haarwolf_detect`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn haarwolf_inspect(
    model: *const HaarwolfModel,
    image: *const HaarwolfImage,
    settings: *const HaarwolfSettings,
    result: *mut *mut HaarwolfInspection,
) -> HaarwolfStatus {
    // SAFETY: by the caller's promise.
    unsafe {
        answer(model, image, settings, ("result", result), |loaded, runtime, raster, _| {
            let AnyModel::Inspector(model) = &loaded.model else {
                return Err(wrong_task(loaded, "an inspector"));
            };
            let scratch = &mut Vec::new();
            model.inspect(runtime, raster.packed(runtime.simd, false, scratch)?).map(Inspected::new)
        })
    }
}

/// # Safety
/// `result` is null, or came from `haarwolf_inspect` and is not used again.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn haarwolf_free_inspection(result: *mut HaarwolfInspection) {
    // SAFETY: by the caller's promise, it is the first field of an `Inspected`.
    unsafe { free(result.cast::<Inspected>()) }
}

fn wrong_task(loaded: &HaarwolfModel, wanted: &str) -> Error {
    Error::Invalid(format!("the model's kind is {}, which is not {wanted}", loaded.model.kind()))
}

fn name_at(names: Option<&Vec<CString>>, index: u32) -> *const c_char {
    names.and_then(|names| names.get(index as usize)).map_or(ptr::null(), |name| name.as_ptr())
}

fn core_settings(given: HaarwolfSettings) -> Settings {
    let unless_zero = |value: f64| (value != 0.0).then_some(value);
    let [min_size, max_size] =
        [given.min_size, given.max_size].map(|side| unless_zero(side).map(SizeLimit::ShorterSide));
    let (sizes, min_score) = (SizeLimits { min_size, max_size }, unless_zero(given.min_score));
    Settings { sizes, min_score, ..Settings::default() }
}
