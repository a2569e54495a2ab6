//! Thresholds and score adjustments that are chosen by hand. A model stores them, so that a better
//! choice for new models changes no saved model's answers.

/// Declares a family's `Tuning`. Each line has a field, its value for new models and the range that
/// a file may hold. The field `name` is stored as the scalar array `tuning_name`.
macro_rules! tuning {
    ($($(#[$doc:meta])* $name:ident = $value:expr, $range:expr;)+) => {
        #[derive(Debug, Clone, Copy, PartialEq)]
        pub struct Tuning {
            $($(#[$doc])* pub $name: f64,)+
        }

        impl Default for Tuning {
            fn default() -> Self {
                Self { $($name: $value,)+ }
            }
        }

        impl Tuning {
            pub fn from_arrays(arrays: &$crate::arrays::Arrays) -> $crate::Result<Self> {
                let read = |name: &str, range: std::ops::RangeInclusive<f64>| {
                    let value: f64 = arrays.scalar(name)?;
                    $crate::ensure!(
                        range.contains(&value),
                        "{name} must be from {} to {}",
                        range.start(),
                        range.end()
                    );
                    Ok(value)
                };
                Ok(Self { $($name: read(concat!("tuning_", stringify!($name)), $range)?,)+ })
            }

            pub fn to_arrays(self) -> $crate::Result<$crate::arrays::Arrays> {
                let mut arrays = $crate::arrays::Arrays::default();
                $(arrays.insert(concat!("tuning_", stringify!($name)), &[], vec![self.$name])?;)+
                Ok(arrays)
            }
        }
    };
}

pub(crate) use tuning;
