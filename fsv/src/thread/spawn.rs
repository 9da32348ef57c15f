//! Starting threads and joining them.

use super::handle::set_name;
use super::{Result, Thread};
use crate::parts::{Op, ThreadWords};
use crate::runtime::{self, Effect, Operation, Role, Site, Spawn, Style};
use std::cell::Cell;
use std::mem::needs_drop;
use std::panic::Location;
use std::rc::Rc;
use std::sync::Arc;
use std::sync::atomic::Ordering::{AcqRel, Relaxed};
use std::{fmt, io};

/// Threads announce their end only in models that ask for it.
const OBSERVED: &str = "is_finished";
const FINISHED: u64 = 1;
const DETACHED: u64 = 2;

const LET_GO: Op = &Operation::new("JoinHandle", "drop", Role::Internal)
    .updating(Style::Plain, |parties, party, _| Effect::Write(parties | party));
const IS_FINISHED: Op = &Operation::new("JoinHandle", "is_finished", Role::Primitive);

/// Says that the thread or its handle is done with the result. The second to say so drops it.
fn let_go(thread: runtime::ThreadId, party: u64, site: Site) -> bool {
    ThreadWords::of(thread).ending.update(LET_GO, [party, 0], [AcqRel, Relaxed], site) != Ok(0)
}

/// Carries a closure or its result to another real thread.
pub(super) struct Unchecked<T>(pub T);

// SAFETY: it is not, in general. `spawn` accepts what loom's does, and says so.
unsafe impl<T> Send for Unchecked<T> {}

impl<F: FnOnce() -> T, T> Unchecked<F> {
    fn call(self) -> Unchecked<T> {
        Unchecked(self.0())
    }
}

/// A model thread that has not been joined.
pub(super) struct Pending<T> {
    pub id: runtime::ThreadId,
    result: Rc<Cell<Option<T>>>,
    joined: bool,
    spawned: Site,
}

impl<T> Pending<T> {
    pub fn join(mut self, site: Site) -> T {
        runtime::join(self.id, site);
        self.joined = true;
        self.result.take().expect("a thread that panics fails the model")
    }

    pub fn is_finished(&self, site: Site) -> bool {
        if !runtime::is_precise(OBSERVED) {
            runtime::need_precise(OBSERVED);
        }
        ThreadWords::of(self.id).ending.load(IS_FINISHED, Relaxed, site) & FINISHED != 0
    }
}

impl<T> Drop for Pending<T> {
    fn drop(&mut self) {
        if needs_drop::<T>() && !self.joined && let_go(self.id, DETACHED, self.spawned) {
            self.result.take();
        }
    }
}

/// [`std::thread::Builder`].
#[derive(Debug, Default)]
pub struct Builder {
    name: Option<String>,
    stack_size: Option<usize>,
}

impl Builder {
    /// Starts with no name and the default stack size.
    pub fn new() -> Self {
        Self::default()
    }

    /// Names the thread, also in reports.
    pub fn name(self, name: String) -> Self {
        Self { name: Some(name), ..self }
    }

    /// Asks for a stack of at least `size` bytes.
    pub fn stack_size(self, size: usize) -> Self {
        Self { stack_size: Some(size), ..self }
    }

    /// Starts the thread.
    #[track_caller]
    pub fn spawn<F, T>(self, f: F) -> io::Result<JoinHandle<T>>
    where
        F: FnOnce() -> T + Send + 'static,
        T: Send + 'static,
    {
        // SAFETY: nothing is borrowed.
        unsafe { self.start(f) }
    }

    /// Starts a thread that may borrow.
    ///
    /// # Safety
    /// What `f` and its result borrow must outlive the thread.
    #[track_caller]
    pub unsafe fn spawn_unchecked<F, T>(self, f: F) -> io::Result<JoinHandle<T>>
    where
        F: FnOnce() -> T + Send,
        T: Send,
    {
        // SAFETY: the caller keeps the borrows alive.
        unsafe { self.start(f) }
    }

    /// # Safety
    /// As for `spawn_unchecked`.
    #[track_caller]
    unsafe fn start<F: FnOnce() -> T, T>(self, f: F) -> io::Result<JoinHandle<T>> {
        if runtime::in_model() {
            // SAFETY: the caller keeps the borrows alive.
            let (thread, pending) = unsafe { self.start_in_model(f, Location::caller()) };
            return Ok(JoinHandle { thread, joinable: Joinable::Model(pending) });
        }
        let f = Unchecked(f);
        // SAFETY: the caller keeps the borrows alive.
        let handle = unsafe { self.into_native().spawn_unchecked(move || f.call()) }?;
        Ok(JoinHandle {
            thread: Thread::native(handle.thread()),
            joinable: Joinable::Native(handle),
        })
    }

    /// # Safety
    /// As for `spawn_unchecked`.
    pub(super) unsafe fn start_in_model<F: FnOnce() -> T, T>(
        self,
        f: F,
        site: Site,
    ) -> (Thread, Pending<T>) {
        let result = Rc::new(Cell::new(None));
        let slot = result.clone();
        let body = Box::new(move || {
            slot.set(Some(f()));
            if announce_end(needs_drop::<T>(), site) {
                slot.take();
            }
        });
        // SAFETY: the caller keeps the borrows alive.
        let (thread, id) = unsafe { self.launch(body, site) };
        (thread, Pending { id, result, joined: false, spawned: site })
    }

    /// # Safety
    /// As for `spawn_unchecked`.
    unsafe fn launch(
        self,
        mut body: Box<dyn FnOnce() + '_>,
        site: Site,
    ) -> (Thread, runtime::ThreadId) {
        let name: Option<Arc<str>> = self.name.map(Arc::from);
        if let Some(name) = name.clone() {
            assert!(!name.contains('\0'), "thread name may not contain interior null bytes");
            body = Box::new(move || {
                set_name(name);
                body();
            });
        }
        let options =
            Spawn { name: name.as_deref(), stack_size: self.stack_size, ..Spawn::default() };
        // SAFETY: the caller keeps the borrows alive.
        let id = unsafe { runtime::spawn(options, body, site) };
        (Thread::model(id, name), id)
    }

    pub(super) fn into_native(self) -> std::thread::Builder {
        let mut native = std::thread::Builder::new();
        if let Some(name) = self.name {
            native = native.name(name);
        }
        if let Some(size) = self.stack_size {
            native = native.stack_size(size);
        }
        native
    }
}

/// Returns whether the handle is gone, so that the thread must drop its own result.
fn announce_end(result_needs_drop: bool, site: Site) -> bool {
    (result_needs_drop || runtime::is_precise(OBSERVED))
        && let_go(runtime::current(), FINISHED, site)
}

/// Starts a thread.
///
/// As in loom, the closure and its result need not be `Send`. Outside a model they go to a real
/// thread all the same, so there you must keep to std's bounds yourself.
#[track_caller]
pub fn spawn<F, T>(f: F) -> JoinHandle<T>
where
    F: FnOnce() -> T + 'static,
    T: 'static,
{
    // SAFETY: nothing is borrowed.
    unsafe { Builder::new().start(f) }.expect("failed to spawn thread")
}

enum Joinable<T> {
    Model(Pending<T>),
    Native(std::thread::JoinHandle<Unchecked<T>>),
}

/// [`std::thread::JoinHandle`]. Dropping it detaches the thread.
pub struct JoinHandle<T> {
    thread: Thread,
    joinable: Joinable<T>,
}

// SAFETY: std's is too, and the threads of a model share one real thread.
unsafe impl<T> Send for JoinHandle<T> {}
// SAFETY: as above.
unsafe impl<T> Sync for JoinHandle<T> {}

impl<T> JoinHandle<T> {
    /// Waits for the thread and its thread-local destructors, and returns its result.
    #[track_caller]
    pub fn join(self) -> Result<T> {
        match self.joinable {
            Joinable::Model(pending) => Ok(pending.join(Location::caller())),
            Joinable::Native(handle) => handle.join().map(|result| result.0),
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
            Joinable::Model(pending) => pending.is_finished(Location::caller()),
            Joinable::Native(handle) => handle.is_finished(),
        }
    }
}

impl<T> fmt::Debug for JoinHandle<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("JoinHandle").finish_non_exhaustive()
    }
}
