use super::common::prelude::*;

macro_rules! integer_methods {
    ($value:ty) => {
        fetch_methods! { $value, $value;
            fetch_add "Adds with wrapping" <$value>::wrapping_add;
            fetch_sub "Subtracts with wrapping" <$value>::wrapping_sub;
            fetch_and "Applies bitwise and" |a, b| a & b;
            fetch_nand "Applies bitwise nand" |a, b| !(a & b);
            fetch_or "Applies bitwise or" |a, b| a | b;
            fetch_xor "Applies bitwise xor" |a, b| a ^ b;
            fetch_max "Keeps the greater" Ord::max;
            fetch_min "Keeps the lesser" Ord::min;
        }
    };
}
#[cfg(feature = "instrumented")]
pub(crate) use integer_methods;

macro_rules! integers {
    ($($atomic:ident $value:ident $unsigned:ident;)*) => {$(
        #[doc = concat!("[`std::sync::atomic::", stringify!($atomic), "`].")]
        #[repr(transparent)]
        pub struct $atomic(Word);

        impl Bits for $value {
            const NOUN: &'static str = stringify!($atomic);
            const FORMAT: Format = if Self::MIN == 0 { Format::Unsigned } else { Format::Signed(Self::BITS as u8) };

            fn into_bits(self) -> u64 {
                self as $unsigned as u64
            }

            fn from_bits(bits: u64) -> Self {
                bits as Self
            }
        }

        common_methods!($atomic, $value);
        word_methods!($atomic, $value);

        impl $atomic {
            /// Creates an atomic.
            #[inline]
            pub const fn new(value: $value) -> Self {
                Self(Word::new(value as $unsigned as u64))
            }

            integer_methods!($value);
        }
    )*};
}

integers! {
    AtomicU8 u8 u8;
    AtomicU16 u16 u16;
    AtomicU32 u32 u32;
    AtomicU64 u64 u64;
    AtomicUsize usize usize;
    AtomicI8 i8 u8;
    AtomicI16 i16 u16;
    AtomicI32 i32 u32;
    AtomicI64 i64 u64;
    AtomicIsize isize usize;
}
