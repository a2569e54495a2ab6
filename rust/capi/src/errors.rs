//! Turning errors and panics into a status and a message.

use std::cell::RefCell;
use std::ffi::{CString, c_char};
use std::panic::{AssertUnwindSafe, catch_unwind};

use haarwolf_core::{Error, Result};

use crate::types::HaarwolfStatus;

thread_local! {
    static LAST_ERROR: RefCell<CString> = RefCell::default();
}

/// Why this thread's last failed call failed, in UTF-8. It lasts until the next one fails.
#[unsafe(no_mangle)]
pub extern "C" fn haarwolf_last_error() -> *const c_char {
    LAST_ERROR.try_with(|message| message.borrow().as_ptr()).unwrap_or(c"".as_ptr())
}

pub fn status_of(work: impl FnOnce() -> Result<()>) -> HaarwolfStatus {
    let (status, message) = match catch_unwind(AssertUnwindSafe(work)) {
        Ok(Ok(())) => return HaarwolfStatus::Ok,
        Ok(Err(error)) => {
            let status = match error {
                Error::Invalid(_) | Error::Cancelled => HaarwolfStatus::InvalidArgument,
                Error::BadModel(_) => HaarwolfStatus::BadModel,
                Error::NotADetector(_) => HaarwolfStatus::NotADetector,
                Error::UnknownVersion { .. } => HaarwolfStatus::UnknownVersion,
            };
            (status, error.to_string())
        }
        Err(_) => (HaarwolfStatus::InternalError, "haarwolf has a fault; please report it".into()),
    };
    // While its thread ends, there is nowhere to keep a message.
    let _ = LAST_ERROR.try_with(|last| last.replace(c_text(&message)));
    status
}

pub fn c_text(text: &str) -> CString {
    CString::new(text.replace('\0', "\u{fffd}")).unwrap_or_default()
}
