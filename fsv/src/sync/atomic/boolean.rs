use super::common::prelude::*;

/// [`std::sync::atomic::AtomicBool`].
#[repr(transparent)]
pub struct AtomicBool(Word);

impl Bits for bool {
    const NOUN: &'static str = "AtomicBool";
    const FORMAT: Format = Format::Bool;

    fn into_bits(self) -> u64 {
        self.into()
    }

    fn from_bits(bits: u64) -> Self {
        bits != 0
    }
}

macro_rules! boolean_methods {
    () => {
        fetch_methods! { bool, bool;
            fetch_and "Applies and" |a, b| a & b;
            fetch_nand "Applies nand" |a, b| !(a & b);
            fetch_or "Applies or" |a, b| a | b;
            fetch_xor "Applies xor" |a, b| a ^ b;
        }

        /// Negates, and returns the old value.
        #[track_caller]
        pub fn fetch_not(&self, order: Ordering) -> bool {
            let op = &const { update::<bool>("fetch_not", |old, _, _| Effect::Write(old ^ 1)) };
            Raw::update(&self.0, op, 0, order) != 0
        }
    };
}
#[cfg(feature = "instrumented")]
pub(crate) use boolean_methods;

common_methods!(AtomicBool, bool);
word_methods!(AtomicBool, bool);

impl AtomicBool {
    /// Creates an atomic.
    #[inline]
    pub const fn new(value: bool) -> Self {
        Self(Word::new(value as u64))
    }

    boolean_methods!();
}
