//! Thread-locals that belong to no model thread, and are lent to one at a time. They are those of one of
//! tokio's workers, since a task has a model thread of its own.
//!
//! Only the keys of the user's workspace are lent. Libraries mostly keep caches in theirs.

use crate::runtime;
use std::cell::RefCell;
use std::ptr;

/// The reduction by which a task has thread-locals of its own, as long as it uses none.
pub const UNSHARED: &str = "thread-locals of tasks";

/// Its address is the key of what a thread has been lent.
static LOAN: u8 = 0;
const FORBIDDEN: *mut () = ptr::dangling_mut();

#[derive(Default)]
pub struct Locals {
    values: RefCell<Vec<(usize, *mut ())>>,
    destructors: RefCell<Vec<Box<dyn FnOnce()>>>,
}

fn loan() -> usize {
    (&raw const LOAN).addr()
}

/// The search starts again if this thread uses a key of the user's.
#[cfg_attr(not(feature = "instrumented"), expect(dead_code, reason = "only `cargo fsv` has tasks"))]
pub fn forbid() {
    runtime::set_thread_value(loan(), FORBIDDEN);
}

#[cfg_attr(not(feature = "instrumented"), expect(dead_code, reason = "only `cargo fsv` has tasks"))]
impl Locals {
    pub fn lend<R>(&self, f: impl FnOnce() -> R) -> R {
        struct End;
        impl Drop for End {
            fn drop(&mut self) {
                runtime::set_thread_value(loan(), ptr::null_mut());
            }
        }
        runtime::set_thread_value(loan(), ptr::from_ref(self).cast_mut().cast());
        let _end = End;
        f()
    }

    pub fn destroy(&self) {
        self.lend(|| {
            std::iter::from_fn(|| self.destructors.borrow_mut().pop()).for_each(|it| it())
        });
    }
}

/// Where the running thread keeps the value of one key.
#[derive(Clone, Copy)]
pub struct Shelf(Option<ptr::NonNull<Locals>>);

impl Shelf {
    #[inline]
    pub fn of(is_users: bool) -> Self {
        if is_users && runtime::host().is_some() { Self::lent() } else { Self(None) }
    }

    #[inline(never)]
    fn lent() -> Self {
        match runtime::thread_value(loan()) {
            FORBIDDEN => runtime::need_precise(UNSHARED),
            locals => Self(ptr::NonNull::new(locals.cast())),
        }
    }

    fn locals(&self) -> Option<&Locals> {
        // SAFETY: a shelf is used only within the loan in which it was made, or by a destructor within another.
        self.0.map(|it| unsafe { it.as_ref() })
    }

    pub fn value(self, key: usize) -> *mut () {
        let Some(locals) = self.locals() else { return runtime::thread_value(key) };
        locals.values.borrow().iter().rfind(|it| it.0 == key).map_or(ptr::null_mut(), |it| it.1)
    }

    pub fn set_value(self, key: usize, value: *mut ()) {
        match self.locals() {
            Some(locals) => runtime::privately(|| locals.values.borrow_mut().push((key, value))),
            None => runtime::set_thread_value(key, value),
        }
    }

    pub fn at_exit(self, destructor: Box<dyn FnOnce()>) {
        match self.locals() {
            Some(locals) => runtime::privately(|| locals.destructors.borrow_mut().push(destructor)),
            None => runtime::at_thread_exit(destructor),
        }
    }
}
