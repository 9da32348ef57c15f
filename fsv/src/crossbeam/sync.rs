//! `crossbeam::sync`.

use crate::parts::flag::Flag;
use crate::parts::within;
use crate::runtime::{Site, Word};
use crate::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use crate::time::{Duration, Instant};
use std::cell::Cell;
use std::fmt;
use std::marker::PhantomData;

pub use crate::sync::{
    RwLock as ShardedLock, RwLockReadGuard as ShardedLockReadGuard,
    RwLockWriteGuard as ShardedLockWriteGuard,
};

static TOKEN: Flag = Flag::new("Parker", "unpark", "park");

/// Waits for a token of its own. Unlike a thread's `park`, it never returns without one.
pub struct Parker(Unparker, PhantomData<Cell<()>>);

/// Gives a [`Parker`] its token.
#[derive(Clone)]
pub struct Unparker(Arc<Word>);

impl Parker {
    /// Creates one with no token.
    #[track_caller]
    pub fn new() -> Self {
        Self(Unparker(Arc::new(Word::new(0))), PhantomData)
    }

    /// Waits for the token, and takes it.
    #[track_caller]
    pub fn park(&self) {
        TOKEN.take(&self.0.0, Site::caller());
    }

    /// As [`park`](Self::park), for a limited time.
    #[track_caller]
    pub fn park_timeout(&self, timeout: Duration) {
        let (word, site) = (&*self.0.0, Site::caller());
        let attempt = || TOKEN.try_take(word, site).then_some(());
        within(timeout, word, &|raised| raised != 0, || TOKEN.take(word, site), attempt);
    }

    /// As [`park`](Self::park), until a deadline.
    #[track_caller]
    pub fn park_deadline(&self, deadline: Instant) {
        self.park_timeout(deadline - Instant::now());
    }

    /// What other threads wake it with.
    pub fn unparker(&self) -> &Unparker {
        &self.0
    }

    /// Turns it into a pointer.
    pub fn into_raw(this: Self) -> *const () {
        Unparker::into_raw(this.0)
    }

    /// Takes it back.
    ///
    /// # Safety
    /// The pointer is from [`into_raw`](Self::into_raw), and is used once.
    pub unsafe fn from_raw(ptr: *const ()) -> Self {
        // SAFETY: by the caller's promise.
        Self(unsafe { Unparker::from_raw(ptr) }, PhantomData)
    }
}

impl Unparker {
    /// Ends the parker's current wait, or else its next one.
    #[track_caller]
    pub fn unpark(&self) {
        TOKEN.raise(&self.0, Site::caller());
    }

    /// Turns it into a pointer.
    pub fn into_raw(this: Self) -> *const () {
        Arc::into_raw(this.0).cast()
    }

    /// Takes it back.
    ///
    /// # Safety
    /// The pointer is from [`into_raw`](Self::into_raw), and is used once.
    pub unsafe fn from_raw(ptr: *const ()) -> Self {
        // SAFETY: by the caller's promise.
        Self(unsafe { Arc::from_raw(ptr.cast()) })
    }
}

/// Lets threads wait until all its clones are gone.
#[derive(Clone)]
pub struct WaitGroup {
    members: Arc<Members>,
}

/// Dropped with the last clone.
struct Members(Arc<Gate>);

#[derive(Default)]
struct Gate {
    is_open: Mutex<bool>,
    opened: Condvar,
}

impl Gate {
    #[track_caller]
    fn lock(&self) -> MutexGuard<'_, bool> {
        self.is_open.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Drop for Members {
    fn drop(&mut self) {
        *self.0.lock() = true;
        self.0.opened.notify_all();
    }
}

impl WaitGroup {
    /// Creates a group of one.
    #[track_caller]
    pub fn new() -> Self {
        Self { members: Arc::new(Members(Arc::default())) }
    }

    /// Drops this clone, and waits until all the others have been dropped.
    #[track_caller]
    pub fn wait(self) {
        let gate = self.members.0.clone();
        drop(self);
        drop(gate.opened.wait_while(gate.lock(), |is_open| !*is_open));
    }
}

macro_rules! plain {
    ($($name:ident $($default:ident)?),*) => {$(
        impl fmt::Debug for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.debug_struct(stringify!($name)).finish_non_exhaustive()
            }
        }

        $(impl Default for $name {
            #[track_caller]
            fn default() -> Self {
                Self::$default()
            }
        })?
    )*};
}

plain!(Parker new, Unparker, WaitGroup new);
