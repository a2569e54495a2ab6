//! The types in which a map's whole numbers, its codes, lie in memory.

use bytemuck::Pod;

pub trait Storage: Pod + Default + Send + Sync {
    /// How many share a 32-bit lane. One instruction multiplies them all and adds the products.
    const DEPTH: usize = 4 / size_of::<Self>();
    /// A code is stored less this.
    const OFFSET: i32 = 0;

    fn from_code(code: i32) -> Self;
    fn code(self) -> i32;
}

impl Storage for i16 {
    #[inline(always)]
    fn from_code(code: i32) -> Self {
        code as Self
    }

    #[inline(always)]
    fn code(self) -> i32 {
        self.into()
    }
}

/// x86 multiplies unsigned values by signed weights, and Arm wants both signed.
#[cfg(not(target_arch = "aarch64"))]
pub type Byte = u8;
#[cfg(target_arch = "aarch64")]
pub type Byte = i8;

impl Storage for Byte {
    const OFFSET: i32 = -(Self::MIN as i32);

    #[inline(always)]
    fn from_code(code: i32) -> Self {
        (code - Self::OFFSET) as Self
    }

    #[inline(always)]
    fn code(self) -> i32 {
        i32::from(self) + Self::OFFSET
    }
}

/// `with_storage!(in_bytes, T => expression)` names the type `T` within the expression.
macro_rules! with_storage {
    ($in_bytes:expr, $name:ident => $call:expr) => {
        if cfg!(any(target_arch = "x86_64", target_arch = "aarch64")) && $in_bytes {
            type $name = $crate::nn::storage::Byte;
            $call
        } else {
            type $name = i16;
            $call
        }
    };
}
pub(crate) use with_storage;
