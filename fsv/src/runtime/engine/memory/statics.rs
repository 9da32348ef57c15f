//! Statics. A model never writes to one: each run has an identity and a copy of its own for it.

use super::super::ending::ObjectId;
use super::Identity;
use crate::runtime::Table;
use crate::runtime::os::{image, machine};
use std::mem::MaybeUninit;
use std::sync::{LazyLock, Mutex};

pub type Bytes = &'static [MaybeUninit<u8>];

static DECLARED: LazyLock<Mutex<Table<usize, Option<Bytes>>>> = LazyLock::new(Mutex::default);

/// Whether the address is of a static that each run must copy.
pub fn is_static(address: usize) -> bool {
    image::statics().contains(&address) && !is_restored(address)
}

/// Whether it is of one that a host restores after each run, and that is therefore ordinary memory.
#[inline]
pub fn is_restored(address: usize) -> bool {
    crate::runtime::host().is_some_and(|host| is_among(host.statics(), address))
}

/// The ranges are in order.
#[inline]
pub fn is_among(ranges: &[std::ops::Range<usize>], address: usize) -> bool {
    ranges.get(ranges.partition_point(|it| it.end <= address)).is_some_and(|it| it.start <= address)
}

/// The declared contents of the static whose identity is at `address`, or `None` if it was put there
/// at run time, as by std's `LazyLock`. Such a value may own memory, and so cannot be copied.
/// Everything that is about to change a static outside a model calls this first.
///
/// # Safety
/// `data` is `size` bytes of that static.
pub unsafe fn declared(address: usize, data: *const u8, size: usize) -> Option<Bytes> {
    let copy = || {
        let start = data.expose_provenance();
        let is_as_at_start = |(word_address, word): (usize, usize)| {
            let mut bytes = (word_address..).zip(word.to_ne_bytes());
            bytes.all(|(address, byte)| {
                !(start..start + size).contains(&address)
                    || image::at_start(address).is_none_or(|first| first == byte)
            })
        };
        let mut identity = (address..address + size_of::<Identity>()).filter_map(image::at_start);
        // SAFETY: nobody changes the static before its entry exists.
        unsafe {
            (identity.all(|byte| byte == 0)
                && machine::words(start..start + size).all(is_as_at_start))
            .then(|| &*Vec::leak(std::slice::from_raw_parts(data.cast(), size).to_vec()))
        }
    };
    *DECLARED.lock().unwrap().entry(address).or_insert_with(copy)
}

/// What one runner knows of one static.
#[derive(Clone, Default)]
struct Entry {
    /// The run that last used it, by its first identity, and its object and copy there.
    run: u64,
    object: Option<ObjectId>,
    copy: Option<*mut u8>,
    declared: Option<Bytes>,
}

#[derive(Clone, Default)]
pub struct Statics {
    run: u64,
    entries: Table<usize, Entry>,
}

impl Statics {
    #[inline]
    pub fn reset(&mut self, run: u64) {
        self.run = run;
    }

    fn entry(&mut self, address: usize) -> &mut Entry {
        let entry = self.entries.entry(address).or_default();
        if std::mem::replace(&mut entry.run, self.run) != self.run {
            (entry.object, entry.copy) = (None, None);
        }
        entry
    }

    pub fn object(&mut self, address: usize, add: impl FnOnce() -> ObjectId) -> ObjectId {
        *self.entry(address).object.get_or_insert_with(add)
    }

    pub fn copy(&mut self, address: usize) -> &mut Option<*mut u8> {
        &mut self.entry(address).copy
    }

    /// This run's copies that have not been dropped.
    pub fn copies(&self) -> impl Iterator<Item = usize> {
        let current = self.entries.values().filter(|entry| entry.run == self.run);
        current.filter_map(|entry| Some(entry.copy?.addr()))
    }

    /// As [`declared`], without its lock after the first time.
    ///
    /// # Safety
    /// As for that.
    pub unsafe fn declared(
        &mut self,
        address: usize,
        data: *const u8,
        size: usize,
    ) -> Option<Bytes> {
        let known = &mut self.entry(address).declared;
        // SAFETY: by the caller's promise.
        *known = known.or_else(|| unsafe { declared(address, data, size) });
        *known
    }
}

#[cfg(all(test, target_os = "linux"))]
mod tests {
    use super::*;
    use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

    #[test]
    fn a_value_that_was_put_into_a_static_is_not_taken_for_declared() {
        static ALL: [[AtomicU64; 2]; 2] = [const { [AtomicU64::new(0), AtomicU64::new(5)] }; 2];
        ALL[1][1].store(6, Relaxed);
        let found = ALL.each_ref().map(|[identity, value]| {
            // SAFETY: those are eight bytes of the static.
            unsafe { declared(identity.as_ptr().addr(), value.as_ptr().cast(), 8) }.is_some()
        });
        assert_eq!(found, [true, false]);
    }
}
