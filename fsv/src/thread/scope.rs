//! Threads that borrow.

use super::spawn::{Pending, await_return};
use super::{Builder, Result, Thread};
use crate::parts::park::Wait;
use crate::runtime::{self, Site, ThreadId};
use std::cell::{Cell, RefCell};
use std::marker::PhantomData;
use std::panic::RefUnwindSafe;
use std::{fmt, io, ptr};

/// [`std::thread::Scope`].
pub struct Scope<'scope, 'env: 'scope> {
    /// std's scope, outside a model.
    native: Cell<*const ()>,
    /// Each unjoined model thread, after the thread that spawned it.
    spawned: RefCell<Vec<(ThreadId, ThreadId)>>,
    lifetimes: PhantomData<&'scope std::thread::Scope<'scope, 'env>>,
}

// SAFETY: `native` is set before any thread starts, and `spawned` is used only in a model, whose
// threads take turns.
unsafe impl Sync for Scope<'_, '_> {}
// SAFETY: as above.
unsafe impl Send for Scope<'_, '_> {}
impl RefUnwindSafe for Scope<'_, '_> {}

/// Calls `f`, and then waits for every thread of the scope, though not for its thread-local destructors.
#[track_caller]
pub fn scope<'env, F, T>(f: F) -> T
where
    F: for<'scope> FnOnce(&'scope Scope<'scope, 'env>) -> T,
{
    let scope = Scope {
        native: Cell::new(ptr::null()),
        spawned: RefCell::default(),
        lifetimes: PhantomData,
    };
    if runtime::in_model() {
        let _joins = JoinAll { spawned: &scope.spawned, site: Site::caller() };
        return f(&scope);
    }
    std::thread::scope(|native| {
        scope.native.set(ptr::from_ref(native).cast());
        f(&scope)
    })
}

/// Joins a scope's threads, also when its closure unwinds.
struct JoinAll<'a> {
    spawned: &'a RefCell<Vec<(ThreadId, ThreadId)>>,
    site: Site,
}

impl JoinAll<'_> {
    /// The order in which different threads spawned varies between replays, so the next thread
    /// is the first child of the earliest parent that is known to be done.
    fn take_next(&self, done: &[ThreadId]) -> Option<ThreadId> {
        let mut spawned = self.spawned.borrow_mut();
        let child_of = |parent: &ThreadId| spawned.iter().position(|entry| entry.0 == *parent);
        // Otherwise the parents belong to an inner scope, which has ended.
        let orphan = || {
            let parents = spawned.iter().map(|entry| entry.0);
            let ended = parents.filter(|parent| spawned.iter().all(|entry| entry.1 != *parent));
            child_of(&ended.min()?)
        };
        let place = done.iter().find_map(child_of).or_else(orphan)?;
        Some(spawned.remove(place).1)
    }
}

impl Drop for JoinAll<'_> {
    #[inline(never)]
    fn drop(&mut self) {
        let (mut done, wait) = (vec![runtime::current()], Wait::begin());
        while let Some(thread) = self.take_next(&done) {
            await_return(thread, self.site);
            done.push(thread);
        }
        wait.end(false, self.site);
        let panics = done[1..].iter().filter_map(|&thread| runtime::take_panic(thread));
        if panics.count() > 0 && !runtime::panicking() {
            std::panic::resume_unwind(Box::new("a scoped thread panicked"));
        }
    }
}

impl<'scope> Scope<'scope, '_> {
    /// Starts a thread that may borrow whatever outlives the scope.
    #[track_caller]
    pub fn spawn<F, T>(&'scope self, f: F) -> ScopedJoinHandle<'scope, T>
    where
        F: FnOnce() -> T + Send + 'scope,
        T: Send + 'scope,
    {
        Builder::new().spawn_scoped(self, f).expect("failed to spawn thread")
    }
}

impl Builder {
    /// Starts the thread on a scope.
    #[track_caller]
    pub fn spawn_scoped<'scope, 'env, F, T>(
        self,
        scope: &'scope Scope<'scope, 'env>,
        f: F,
    ) -> io::Result<ScopedJoinHandle<'scope, T>>
    where
        F: FnOnce() -> T + Send + 'scope,
        T: Send + 'scope,
    {
        // SAFETY: if set, it points to std's scope, which lasts until all its threads have ended.
        let native =
            unsafe { scope.native.get().cast::<std::thread::Scope<'scope, 'env>>().as_ref() };
        if let Some(native) = native {
            let handle = self.into_native().spawn_scoped(native, f)?;
            return Ok(ScopedJoinHandle {
                thread: Thread::native(handle.thread()),
                joinable: Joinable::Native(handle),
            });
        }
        // SAFETY: the scope joins the thread.
        let (thread, pending) = unsafe { self.checked()?.start_in_model(f, true, Site::caller()) };
        enlist(&scope.spawned, pending.id);
        Ok(ScopedJoinHandle { thread, joinable: Joinable::Model(pending) })
    }
}

/// Not inlined, so that instrumented code does not touch the list.
#[inline(never)]
fn enlist(spawned: &RefCell<Vec<(ThreadId, ThreadId)>>, thread: ThreadId) {
    spawned.borrow_mut().push((runtime::current(), thread));
}

enum Joinable<'scope, T> {
    Model(Pending<T>),
    Native(std::thread::ScopedJoinHandle<'scope, T>),
}

/// [`std::thread::ScopedJoinHandle`].
pub struct ScopedJoinHandle<'scope, T> {
    thread: Thread,
    joinable: Joinable<'scope, T>,
}

// SAFETY: the threads of a model share one real thread.
unsafe impl<T: Send> Send for ScopedJoinHandle<'_, T> {}
// SAFETY: as above.
unsafe impl<T: Send> Sync for ScopedJoinHandle<'_, T> {}

impl<T> ScopedJoinHandle<'_, T> {
    /// Waits for the thread and its thread-local destructors, and returns its result.
    #[track_caller]
    pub fn join(self) -> Result<T> {
        match self.joinable {
            Joinable::Model(pending) => pending.join(Site::caller()),
            Joinable::Native(handle) => handle.join(),
        }
    }

    /// The thread.
    pub fn thread(&self) -> &Thread {
        &self.thread
    }

    /// Whether the thread's closure has returned. It orders nothing.
    #[track_caller]
    pub fn is_finished(&self) -> bool {
        match &self.joinable {
            Joinable::Model(pending) => pending.is_finished(Site::caller()),
            Joinable::Native(handle) => handle.is_finished(),
        }
    }
}

impl fmt::Debug for Scope<'_, '_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Scope").finish_non_exhaustive()
    }
}

impl<T> fmt::Debug for ScopedJoinHandle<'_, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ScopedJoinHandle").finish_non_exhaustive()
    }
}
