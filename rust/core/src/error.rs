//! The one error type of the crate.

#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum Error {
    /// The message names the argument or the array that is wrong.
    #[error("{0}")]
    Invalid(String),
    /// The bytes are not a whole, consistent model within the limits.
    #[error("{0}")]
    BadModel(String),
    /// The file is a model of another kind, such as a classifier.
    #[error("holds a {0:.40}, which is not a detector")]
    NotADetector(String),
    #[error(
        "has format version {version}, and this haarwolf reads up to version {newest}; upgrade it"
    )]
    UnknownVersion { version: i64, newest: i64 },
    #[error("the call was cancelled")]
    Cancelled,
}

pub type Result<T> = std::result::Result<T, Error>;

/// Returns `Error::Invalid` with a formatted message unless the condition holds.
#[macro_export]
macro_rules! ensure {
    ($condition:expr, $($message:tt)+) => {
        let holds: bool = $condition;
        if !holds {
            return Err($crate::Error::Invalid(format!($($message)+)));
        }
    };
}
