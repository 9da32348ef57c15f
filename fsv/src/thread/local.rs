//! Thread-local values, one for each model thread.

use super::lent::Shelf;
use crate::runtime;
use std::cell::{Cell, RefCell, UnsafeCell};
use std::error::Error;
use std::{fmt, ptr};

/// Stands in the table for a value whose destructor has begun.
const DESTROYED: *mut () = ptr::without_provenance_mut(usize::MAX);

/// [`std::thread::LocalKey`], declared with [`thread_local!`](crate::thread_local).
pub struct LocalKey<T: 'static> {
    /// A key is a constant, as std's is, so the address of this stands for it.
    identity: &'static u8,
    is_users: bool,
    init: fn() -> T,
    native: &'static std::thread::LocalKey<UnsafeCell<Option<T>>>,
}

/// A thread-local value was used during or after its destructor.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct AccessError;

impl fmt::Display for AccessError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad("already destroyed")
    }
}

impl Error for AccessError {}

impl<T: 'static> LocalKey<T> {
    #[doc(hidden)]
    pub const fn new(
        identity: &'static u8,
        [file, name]: [&str; 2],
        init: fn() -> T,
        native: &'static std::thread::LocalKey<UnsafeCell<Option<T>>>,
    ) -> Self {
        // The compiler names the workspace's files from its root. tokio's `task_local!` declares a `__KEY`.
        let is_users =
            !matches!(file.as_bytes(), [b'/', ..]) && !matches!(name.as_bytes(), b"__KEY");
        Self { identity, is_users, init, native }
    }

    /// Calls `f` with this thread's value.
    ///
    /// # Panics
    /// If the value's destructor has begun.
    #[track_caller]
    pub fn with<F: FnOnce(&T) -> R, R>(&'static self, f: F) -> R {
        self.try_with(f).expect(GONE)
    }

    /// Calls `f` with this thread's value, unless its destructor has begun.
    pub fn try_with<F: FnOnce(&T) -> R, R>(&'static self, f: F) -> Result<R, AccessError> {
        self.access(self.init, f)
    }

    fn access<R>(
        &'static self,
        init: impl FnOnce() -> T,
        f: impl FnOnce(&T) -> R,
    ) -> Result<R, AccessError> {
        if !runtime::in_model() {
            return self
                .native
                .try_with(|slot| f(get_or_init(slot, init)))
                .map_err(|_| AccessError);
        }
        let (key, shelf) = (ptr::from_ref(self.identity).addr(), Shelf::of(self.is_users));
        let mut value = shelf.value(key);
        if value == DESTROYED {
            return Err(AccessError);
        }
        if value.is_null() {
            let first = init();
            value = shelf.value(key);
            if value.is_null() {
                value = install(shelf, key, first);
            } else {
                // SAFETY: the initialiser has used its own key, and no borrow outlasts a use.
                drop(unsafe { value.cast::<T>().replace(first) });
            }
        }
        // SAFETY: `install` put a `T` under this key, and it is dropped only when the thread ends.
        Ok(f(unsafe { &*value.cast::<T>() }))
    }

    /// Stores `value` with `store`, or makes it the first value without running the initialiser.
    #[track_caller]
    fn initialize_or<V: Into<T>>(&'static self, value: V, store: impl FnOnce(&T, V)) {
        let value = Cell::new(Some(value));
        let init = || value.take().expect("an initialiser runs once").into();
        self.access(init, |cell| value.take().map(|value| store(cell, value))).expect(GONE);
    }
}

const GONE: &str = "cannot access a Thread Local Storage value during or after destruction";

/// As in std, what an initialiser returns takes the place of any value that it has made meanwhile.
fn get_or_init<T>(slot: &UnsafeCell<Option<T>>, init: impl FnOnce() -> T) -> &T {
    // SAFETY: only this thread has the slot, and while it was empty no borrow of it began that is still alive.
    unsafe {
        if (*slot.get()).is_none() {
            drop(slot.get().replace(Some(init())));
        }
        (*slot.get()).as_ref().expect("it has been filled")
    }
}

fn install<T: 'static>(shelf: Shelf, key: usize, value: T) -> *mut () {
    let value = Box::into_raw(Box::new(value));
    shelf.set_value(key, value.cast());
    // SAFETY: it runs once, when no borrow of the value is left.
    let free = move || drop(unsafe { Box::from_raw(value) });
    if std::mem::needs_drop::<T>() {
        shelf.at_exit(Box::new(move || {
            shelf.set_value(key, DESTROYED);
            free();
        }));
    } else {
        // As in std, other values' destructors may still use it.
        runtime::at_execution_end(Box::new(free));
    }
    value.cast()
}

macro_rules! cell_methods {
    ($cell:ty) => {
        impl<T: 'static> LocalKey<$cell> {
            /// Stores a value, without running the initialiser.
            #[track_caller]
            pub fn set(&'static self, value: T) {
                self.initialize_or(value, <$cell>::set);
            }

            /// Copies the value out.
            #[track_caller]
            pub fn get(&'static self) -> T
            where
                T: Copy,
            {
                self.with(<$cell>::get)
            }

            /// Stores what `f` makes of the value.
            #[track_caller]
            pub fn update(&'static self, f: impl FnOnce(T) -> T)
            where
                T: Copy,
            {
                self.with(|cell| cell.update(f));
            }

            /// Stores the default value, and returns the old one.
            #[track_caller]
            pub fn take(&'static self) -> T
            where
                T: Default,
            {
                self.with(<$cell>::take)
            }

            /// Stores a value, and returns the old one.
            #[track_caller]
            pub fn replace(&'static self, value: T) -> T {
                self.with(|cell| cell.replace(value))
            }
        }
    };
}

cell_methods!(Cell<T>);
cell_methods!(crate::cell::Cell<T>);

impl<T: 'static> LocalKey<RefCell<T>> {
    /// Calls `f` with the value borrowed.
    #[track_caller]
    pub fn with_borrow<F: FnOnce(&T) -> R, R>(&'static self, f: F) -> R {
        self.with(|cell| f(&cell.borrow()))
    }

    /// Calls `f` with the value borrowed mutably.
    #[track_caller]
    pub fn with_borrow_mut<F: FnOnce(&mut T) -> R, R>(&'static self, f: F) -> R {
        self.with(|cell| f(&mut cell.borrow_mut()))
    }

    /// Stores a value, without running the initialiser.
    #[track_caller]
    pub fn set(&'static self, value: T) {
        self.initialize_or(value, |cell, value| *cell.borrow_mut() = value);
    }

    /// Stores the default value, and returns the old one.
    #[track_caller]
    pub fn take(&'static self) -> T
    where
        T: Default,
    {
        self.with(RefCell::take)
    }

    /// Stores a value, and returns the old one.
    #[track_caller]
    pub fn replace(&'static self, value: T) -> T {
        self.with(|cell| cell.replace(value))
    }
}

impl<T: 'static> fmt::Debug for LocalKey<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("LocalKey").finish_non_exhaustive()
    }
}

/// [`std::thread_local!`], with one value for each model thread. Destructors run before `join`
/// returns, newest first.
#[macro_export]
macro_rules! thread_local {
    ($($(#[$attribute:meta])* $visibility:vis static $name:ident: $type:ty = $init:expr);* $(;)?) => {$(
        $(#[$attribute])*
        $visibility const $name: $crate::thread::LocalKey<$type> = $crate::thread::LocalKey::new({
            static IDENTITY: u8 = 0;
            &IDENTITY
        }, [::core::file!(), ::core::stringify!($name)], || $init, {
            $crate::__private::thread_local! {
                static NATIVE: ::core::cell::UnsafeCell<::core::option::Option<$type>> =
                    const { ::core::cell::UnsafeCell::new(::core::option::Option::None) };
            }
            &NATIVE
        });
    )*};
}
