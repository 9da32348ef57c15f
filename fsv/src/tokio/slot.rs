//! What a thread is in just now, such as a runtime or a task.

use crate::runtime;
use std::cell::Cell;
use std::marker::PhantomData;
use std::ptr::{self, null_mut};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

thread_local! {
    /// There is room for every slot, and nothing to destroy, so other destructors can use it.
    static NATIVE: [Cell<(usize, *mut ())>; 8] = const { [const { Cell::new((0, null_mut())) }; 8] };
}

fn value(key: usize) -> *mut () {
    if runtime::in_model() {
        return runtime::thread_value(key);
    }
    NATIVE
        .with(|all| all.iter().map(Cell::get).find(|it| it.0 == key))
        .map_or(null_mut(), |it| it.1)
}

fn set_value(key: usize, value: *mut ()) {
    if runtime::in_model() {
        return runtime::set_thread_value(key, value);
    }
    NATIVE.with(|all| {
        let entry = all.iter().find(|it| [key, 0].contains(&it.get().0));
        entry.expect("there is room for every slot").set((key, value));
    });
}

/// A thread-local number.
pub struct Counter(Slot<()>);

impl Counter {
    pub const fn new() -> Self {
        Self(Slot::new())
    }

    /// Returns the new value.
    pub fn add(&'static self, change: isize) -> usize {
        let key = ptr::from_ref(&self.0).addr();
        let new = value(key).wrapping_byte_offset(change);
        set_value(key, new);
        new.addr()
    }
}

/// A thread-local `Option<Arc<T>>`. Its address is its key.
pub struct Slot<T>(
    #[expect(dead_code, reason = "it gives a static an address")] u8,
    PhantomData<fn(T)>,
);

/// Puts back what a slot had before.
pub struct Restore<T: 'static>(
    &'static Slot<T>,
    Option<Arc<T>>,
    PhantomData<std::sync::MutexGuard<'static, ()>>,
);

impl<T> Slot<T> {
    pub const fn new() -> Self {
        Self(0, PhantomData)
    }

    pub fn pointer(&'static self) -> *const T {
        value(ptr::from_ref(self).addr()).cast()
    }

    pub fn get(&'static self) -> Option<Arc<T>> {
        let pointer = self.pointer();
        // SAFETY: the slot owns one count of an `Arc<T>` with that pointer.
        (!pointer.is_null()).then(|| unsafe {
            Arc::increment_strong_count(pointer);
            Arc::from_raw(pointer)
        })
    }

    fn replace(&'static self, value: Option<Arc<T>>) -> Option<Arc<T>> {
        let (key, old) = (ptr::from_ref(self).addr(), self.pointer());
        let new = value.map_or(null_mut(), |it| Arc::into_raw(it).cast_mut().cast());
        set_value(key, new);
        // SAFETY: this is the count that the slot has owned so far.
        (!old.is_null()).then(|| unsafe { Arc::from_raw(old) })
    }

    #[must_use]
    pub fn enter(&'static self, value: Option<Arc<T>>) -> Restore<T> {
        Restore(self, self.replace(value), PhantomData)
    }
}

impl<T> Drop for Restore<T> {
    #[inline(never)]
    fn drop(&mut self) {
        self.0.replace(self.1.take());
    }
}

/// Says which thread, if any, may use some state with no event. Each thread asks only whether that is
/// itself, which no other can change.
#[derive(Default)]
pub struct Tenant(AtomicUsize);

impl Tenant {
    fn this_thread() -> usize {
        if runtime::in_model() {
            runtime::current().index() + 1
        } else {
            NATIVE.with(|all| all.as_ptr().addr())
        }
    }

    pub fn move_in(&self) {
        self.0.store(Self::this_thread(), Relaxed);
    }

    pub fn move_out(&self) {
        self.0.store(0, Relaxed);
    }

    pub fn is_here(&self) -> bool {
        self.0.load(Relaxed) == Self::this_thread()
    }
}

/// Shares a value that borrows nothing, and that a model keeps to the end of the execution.
pub fn share<T: 'static>(value: T) -> Arc<T> {
    // SAFETY: it borrows nothing.
    unsafe { crate::parts::share(value) }
}
