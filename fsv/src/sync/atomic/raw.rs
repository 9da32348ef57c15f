//! What every atomic type does, on its bits.

use crate::graph::Kind;
use crate::parts::Op;
use crate::runtime::{self, Apply, Effect, Format, Operation, Role, Site, Style, Word};
use std::sync::atomic::Ordering::{self, AcqRel, Acquire, Relaxed, Release};

/// A value that fits in a word, zero-extended.
pub trait Bits: Copy {
    const NOUN: &'static str;
    const FORMAT: Format;

    fn into_bits(self) -> u64;
    fn from_bits(bits: u64) -> Self;
}

pub const fn access<T: Bits>(name: &'static str) -> Operation {
    Operation::new(T::NOUN, name, Role::Atomic).formatted(T::FORMAT)
}

pub const fn update<T: Bits>(name: &'static str, apply: Apply) -> Operation {
    access::<T>(name).updating(Style::Plain, apply)
}

pub const fn exchange<T: Bits>(name: &'static str, style: Style) -> Operation {
    access::<T>(name).updating(style, |old, expected, new| {
        if old == expected { Effect::Write(new) } else { Effect::Read }
    })
}

/// The part of `order` that applies to a load.
pub fn load_order(order: Ordering) -> Ordering {
    match order {
        Release => Relaxed,
        AcqRel => Acquire,
        order => order,
    }
}

/// Where the bits are kept.
pub trait Raw {
    /// Gives the old value: `Ok` if it wrote, with the first ordering, and `Err` if it only read.
    fn perform(
        &self,
        kind: Kind,
        op: Op,
        operands: [u64; 2],
        orders: [Ordering; 2],
        site: Site,
    ) -> Result<u64, u64>;

    #[track_caller]
    fn load(&self, op: Op, order: Ordering) -> u64 {
        assert!(order != Release, "there is no such thing as a release load");
        assert!(order != AcqRel, "there is no such thing as an acquire-release load");
        let (Ok(value) | Err(value)) =
            self.perform(Kind::Load, op, [0; 2], [order; 2], Site::caller());
        value
    }

    #[track_caller]
    fn store(&self, op: Op, value: u64, order: Ordering) {
        assert!(order != Acquire, "there is no such thing as an acquire store");
        assert!(order != AcqRel, "there is no such thing as an acquire-release store");
        let _ = self.perform(Kind::Store, op, [value, 0], [order; 2], Site::caller());
    }

    #[track_caller]
    fn update(&self, op: Op, operand: u64, order: Ordering) -> u64 {
        let (Ok(old) | Err(old)) = self.perform(
            Kind::Update,
            op,
            [operand, 0],
            [order, load_order(order)],
            Site::caller(),
        );
        old
    }

    #[track_caller]
    fn exchange(&self, op: Op, values: [u64; 2], orders: [Ordering; 2]) -> Result<u64, u64> {
        assert!(orders[1] != Release, "there is no such thing as a release failure ordering");
        assert!(
            orders[1] != AcqRel,
            "there is no such thing as an acquire-release failure ordering"
        );
        self.perform(Kind::Update, op, values, orders, Site::caller())
    }

    /// A compare-exchange loop whose retries are not explored. If `next` has state through which a
    /// retry could show, one is made spuriously.
    #[track_caller]
    fn fetch_update(
        &self,
        op: Op,
        orders: [Ordering; 2],
        has_state: bool,
        next: &mut dyn FnMut(u64) -> Option<u64>,
    ) -> Result<u64, u64> {
        let mut old = self.load(op, orders[1]);
        while let Some(new) = next(old) {
            if has_state && runtime::spurious(op, Site::caller()) {
                old = self.load(op, orders[1]);
                continue;
            }
            match self.exchange(op, [old, new], orders) {
                Ok(old) => return Ok(old),
                Err(found) => old = found,
            }
        }
        Err(old)
    }
}

impl Raw for Word {
    #[inline(always)]
    fn perform(
        &self,
        kind: Kind,
        op: Op,
        operands: [u64; 2],
        orders: [Ordering; 2],
        site: Site,
    ) -> Result<u64, u64> {
        match kind {
            Kind::Load => Err(self.load(op, orders[0], site)),
            Kind::Store => {
                self.store(op, operands[0], orders[0], site);
                Ok(0)
            }
            _ => self.update(op, operands, orders, site),
        }
    }
}

/// The low `size` bytes of a word's latest value.
#[track_caller]
pub fn exclusive(word: &mut Word, op: Op, size: usize) -> *mut u8 {
    let bytes = std::ptr::from_mut(word.exclusive(op, Site::caller())).cast::<u8>();
    if cfg!(target_endian = "big") { bytes.wrapping_add(size_of::<u64>() - size) } else { bytes }
}
