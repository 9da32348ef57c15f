//! Starting threads and joining them.

use super::handle::set_name;
use super::{Result, Thread};
use crate::parts::Op;
use crate::runtime::{self, Effect, Operation, Role, RunId, Site, Spawn, Style, Task, ThreadWords};
use std::cell::Cell;
use std::mem::{ManuallyDrop, needs_drop};
use std::rc::Rc;
use std::sync::Arc;
use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed, Release};
use std::{fmt, io};

/// Threads announce their end only in models that ask for it.
const OBSERVED: &str = "is_finished";
const FINISHED: u64 = 1;
const DETACHED: u64 = 2;

const LET_GO: Op = &Operation::new("JoinHandle", "drop", Role::Internal)
    .updating(Style::Plain, |parties, party, _| Effect::Write(parties | party));
/// A scope does not wait for thread-local destructors. Until one of its threads has any, it joins them.
const JOINED: &str = "scope";
const RETURN: Op = &Operation::new("thread", "return", Role::Internal);
const AWAIT_RETURN: Op =
    &Operation::new("thread", "scope", Role::Primitive).updating(Style::Await, |returned, _, _| {
        if returned == 0 { Effect::Wait } else { Effect::Read }
    });
const IS_FINISHED: Op = &Operation::new("JoinHandle", "is_finished", Role::Primitive);

/// Says that the thread or its handle is done with the result. The second to say so drops it.
fn let_go(thread: runtime::ThreadId, party: u64, site: Site) -> bool {
    ThreadWords::of(thread).ending.update(LET_GO, [party, 0], [AcqRel, Relaxed], site) != Ok(0)
}

/// What a thread shares with its handle.
struct Packet<T, W: ?Sized> {
    result: Cell<Option<T>>,
    work: W,
}

struct Work<F> {
    body: Cell<Option<F>>,
    name: Option<Arc<str>>,
    is_scoped: bool,
    site: Site,
}

impl<T, F: FnOnce() -> T> Task for Packet<T, Work<F>> {
    fn run(&self, wanted: bool) {
        let _returns = self.work.is_scoped.then(|| Return(self.work.site));
        let Some(body) = self.work.body.take().filter(|_| wanted) else {
            return;
        };
        self.work.name.clone().into_iter().for_each(set_name);
        runtime::keeping_panic(|| self.result.set(Some(body())));
        if announce_end(needs_drop::<T>(), self.work.site) {
            self.result.take();
        }
    }
}

/// Tells a scope that its thread is done with what it has borrowed, also when that unwinds.
struct Return(Site);

impl Drop for Return {
    #[inline(never)]
    fn drop(&mut self) {
        if runtime::is_precise(JOINED) {
            ThreadWords::of(runtime::current()).returned.store(RETURN, 1, Release, self.0);
        } else if runtime::has_exit_hooks() && !runtime::panicking() {
            runtime::need_precise(JOINED);
        }
    }
}

/// Waits for a scoped thread, as the end of its scope does.
pub(super) fn await_return(thread: runtime::ThreadId, site: Site) {
    if runtime::is_precise(JOINED) {
        let _ = ThreadWords::of(thread).returned.update(AWAIT_RETURN, [0; 2], [Acquire; 2], site);
    } else {
        runtime::join(thread, site);
    }
}

/// Hides the type of a thread's closure from its handle.
trait Opaque {}

impl<T> Opaque for T {}

/// A model thread that has not been joined. Away from its run, it does not touch the result.
pub(super) struct Pending<T> {
    pub id: runtime::ThreadId,
    run: RunId,
    packet: ManuallyDrop<Rc<Packet<T, dyn Opaque>>>,
    joined: bool,
    spawned: Site,
}

impl<T> Pending<T> {
    #[inline]
    fn check_run(&self, site: Site) {
        let is_current = self.run.is_current(IS_FINISHED, site);
        assert!(is_current, "a model's thread was joined outside its execution");
    }

    #[inline]
    pub fn join(mut self, site: Site) -> Result<T> {
        self.check_run(site);
        runtime::join(self.id, site);
        self.joined = true;
        let panic =
            || runtime::take_panic(self.id).expect("a thread's panic is kept, or fails the model");
        self.packet.result.take().ok_or_else(panic)
    }

    pub fn is_finished(&self, site: Site) -> bool {
        self.check_run(site);
        if !runtime::is_precise(OBSERVED) {
            runtime::need_precise(OBSERVED);
        }
        ThreadWords::of(self.id).ending.load(IS_FINISHED, Relaxed, site) & FINISHED != 0
    }
}

impl<T> Drop for Pending<T> {
    fn drop(&mut self) {
        if self.joined || self.run.is_current(LET_GO, self.spawned) {
            // SAFETY: it is not used again.
            let packet = unsafe { ManuallyDrop::take(&mut self.packet) };
            if needs_drop::<T>() && !self.joined && let_go(self.id, DETACHED, self.spawned) {
                packet.result.take();
            }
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
        unsafe { self.spawn_unchecked(f) }
    }

    /// Starts a thread that may borrow.
    ///
    /// # Safety
    /// What `f` and its result borrow must outlive the thread.
    #[track_caller]
    #[inline]
    pub unsafe fn spawn_unchecked<F, T>(self, f: F) -> io::Result<JoinHandle<T>>
    where
        F: FnOnce() -> T + Send,
        T: Send,
    {
        if runtime::in_model() {
            // SAFETY: the caller keeps the borrows alive.
            let (thread, pending) =
                unsafe { self.checked()?.start_in_model(f, false, Site::caller()) };
            return Ok(JoinHandle { thread, joinable: Joinable::Model(pending) });
        }
        // SAFETY: the caller keeps the borrows alive.
        let handle = unsafe { self.into_native().spawn_unchecked(f) }?;
        Ok(JoinHandle {
            thread: Thread::native(handle.thread()),
            joinable: Joinable::Native(handle),
        })
    }

    /// # Safety
    /// As for `spawn_unchecked`.
    #[inline]
    pub(super) unsafe fn start_in_model<F: FnOnce() -> T, T>(
        self,
        f: F,
        is_scoped: bool,
        site: Site,
    ) -> (Thread, Pending<T>) {
        let name = self.name.map(|name| runtime::privately(|| Arc::<str>::from(&*name)));
        let work = Work { body: Cell::new(Some(f)), name: name.clone(), is_scoped, site };
        let packet = runtime::privately(|| Rc::new(Packet { result: Cell::new(None), work }));
        // SAFETY: the caller keeps the borrows alive.
        let id =
            unsafe { launch(name.as_deref(), self.stack_size.unwrap_or(0), packet.clone(), site) };
        // SAFETY: only a lifetime changes, and the closure is gone before what it borrows is.
        let packet = ManuallyDrop::new(unsafe {
            std::mem::transmute::<Rc<Packet<T, dyn Opaque + '_>>, Rc<Packet<T, dyn Opaque>>>(packet)
        });
        (
            Thread::model(id, name),
            Pending { id, run: RunId::current(), packet, joined: false, spawned: site },
        )
    }

    pub(super) fn checked(self) -> io::Result<Self> {
        self.stack_size.map_or(Ok(()), runtime::check_stack).map(|()| self)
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

/// # Safety
/// What `task` borrows outlives the thread.
#[inline(never)]
unsafe fn launch(
    name: Option<&str>,
    stack_size: usize,
    task: Rc<dyn Task + '_>,
    site: Site,
) -> runtime::ThreadId {
    assert!(
        name.is_none_or(|name| !name.contains('\0')),
        "thread name may not contain interior null bytes"
    );
    let options = Spawn { name, stack_size: Some(stack_size), ..Spawn::default() };
    // SAFETY: by the caller's promise.
    unsafe { runtime::spawn_task(options, task, site) }
}

/// Returns whether the handle is gone, so that the thread must drop its own result.
#[inline]
fn announce_end(result_needs_drop: bool, site: Site) -> bool {
    (result_needs_drop || runtime::is_precise(OBSERVED))
        && let_go(runtime::current(), FINISHED, site)
}

/// Starts a thread. As with std's, what it takes must be `Send`:
///
/// ```compile_fail,E0277
/// let shared = std::rc::Rc::new(0);
/// fsv::thread::spawn(move || drop(shared));
/// ```
#[inline]
#[track_caller]
pub fn spawn<F, T>(f: F) -> JoinHandle<T>
where
    F: FnOnce() -> T + Send + 'static,
    T: Send + 'static,
{
    if runtime::in_model() {
        // SAFETY: both are `Send`.
        return unsafe { __spawn_in_model(f) };
    }
    Builder::new().spawn(f).expect("failed to spawn thread")
}

/// For the `loom` package: [`spawn`] without `Send`.
///
/// # Safety
/// The closure and its result may be used by threads that take turns on one OS thread.
#[doc(hidden)]
#[inline]
#[track_caller]
pub unsafe fn __spawn_in_model<F: FnOnce() -> T + 'static, T: 'static>(f: F) -> JoinHandle<T> {
    assert!(runtime::in_model(), "loom's `thread::spawn` works only inside a model");
    // SAFETY: nothing is borrowed.
    let (thread, pending) = unsafe { Builder::new().start_in_model(f, false, Site::caller()) };
    JoinHandle { thread, joinable: Joinable::Model(pending) }
}

enum Joinable<T> {
    Model(Pending<T>),
    Native(std::thread::JoinHandle<T>),
}

/// [`std::thread::JoinHandle`]. Dropping it detaches the thread.
pub struct JoinHandle<T> {
    thread: Thread,
    joinable: Joinable<T>,
}

// SAFETY: std's is too, and a model's result is touched only on the OS thread of its run.
unsafe impl<T> Send for JoinHandle<T> {}
// SAFETY: as above.
unsafe impl<T> Sync for JoinHandle<T> {}

impl<T> JoinHandle<T> {
    /// Waits for the thread and its thread-local destructors, and returns its result.
    #[track_caller]
    #[inline]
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

#[cfg(feature = "instrumented")]
impl<T> JoinHandle<T> {
    pub(crate) fn as_native(&self) -> Option<&std::thread::JoinHandle<T>> {
        if let Joinable::Native(handle) = &self.joinable { Some(handle) } else { None }
    }

    pub(crate) fn into_native(self) -> Option<std::thread::JoinHandle<T>> {
        if let Joinable::Native(handle) = self.joinable { Some(handle) } else { None }
    }
}

impl<T> fmt::Debug for JoinHandle<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("JoinHandle").finish_non_exhaustive()
    }
}
