//! `crossbeam::thread`: threads that borrow.

use crate::sync::{Mutex, PoisonError};
use crate::thread::{self, JoinHandle, Thread};
use std::marker::PhantomData;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::Arc;
use std::{fmt, io};

type Slot<T> = Arc<Mutex<Option<T>>>;

#[track_caller]
fn take<T>(slot: &Mutex<Option<T>>) -> Option<T> {
    slot.lock().unwrap_or_else(PoisonError::into_inner).take()
}

/// Calls `f`, and then joins every thread that was spawned on the scope. An `Err` has the panics of
/// those that were not joined before.
#[track_caller]
pub fn scope<'env, F, R>(f: F) -> thread::Result<R>
where
    F: FnOnce(&Scope<'env>) -> R,
{
    let scope = Scope::new();
    let result = catch_unwind(AssertUnwindSafe(|| f(&scope)));
    let (mut panics, mut parents) = (Vec::new(), vec![scope.children]);
    // Each thread has a list of its own, which is complete once that thread has been joined.
    while let Some(children) = parents.pop() {
        for (handle, theirs) in take(&children).unwrap_or_default().0 {
            panics.extend(take(&handle).and_then(|handle| handle.join().err()));
            parents.push(theirs);
        }
    }
    let result = result.unwrap_or_else(|panic| resume_unwind(panic));
    if panics.is_empty() { Ok(result) } else { Err(Box::new(panics)) }
}

#[derive(Default)]
struct Children(Vec<(Slot<JoinHandle<()>>, Slot<Children>)>);

/// Starts threads that may borrow whatever outlives it.
pub struct Scope<'env> {
    children: Slot<Children>,
    invariant: PhantomData<&'env mut &'env ()>,
}

fn slot<T: 'static>(value: Option<T>) -> Slot<T> {
    // SAFETY: it borrows nothing.
    unsafe { crate::parts::share(Mutex::new(value)) }
}

impl<'env> Scope<'env> {
    fn new() -> Self {
        Self { children: slot(None), invariant: PhantomData }
    }

    /// Starts a thread, which gets a scope to start more on.
    #[track_caller]
    pub fn spawn<'scope, F, T>(&'scope self, f: F) -> ScopedJoinHandle<'scope, T>
    where
        F: FnOnce(&Scope<'env>) -> T + Send + 'env,
        T: Send + 'env,
    {
        self.builder().spawn(f).expect("failed to spawn scoped thread")
    }

    /// Prepares a thread with a name or a stack size.
    pub fn builder<'scope>(&'scope self) -> ScopedThreadBuilder<'scope, 'env> {
        ScopedThreadBuilder { scope: self, builder: thread::Builder::new() }
    }
}

/// Configures a thread of a [`Scope`].
#[derive(Debug)]
pub struct ScopedThreadBuilder<'scope, 'env> {
    scope: &'scope Scope<'env>,
    builder: thread::Builder,
}

impl<'scope, 'env> ScopedThreadBuilder<'scope, 'env> {
    /// Names the thread, also in reports.
    pub fn name(self, name: String) -> Self {
        Self { builder: self.builder.name(name), ..self }
    }

    /// Asks for a stack of at least `size` bytes.
    pub fn stack_size(self, size: usize) -> Self {
        Self { builder: self.builder.stack_size(size), ..self }
    }

    /// Starts the thread.
    #[track_caller]
    pub fn spawn<F, T>(self, f: F) -> io::Result<ScopedJoinHandle<'scope, T>>
    where
        F: FnOnce(&Scope<'env>) -> T + Send + 'env,
        T: Send + 'env,
    {
        let (inner, result) = (Scope::new(), crate::sync::Arc::new(Mutex::new(None)));
        let (theirs, output) = (inner.children.clone(), result.clone());
        let body = move || {
            let value = f(&inner);
            *output.lock().unwrap_or_else(PoisonError::into_inner) = Some(value);
        };
        // SAFETY: the scope joins the thread.
        let handle = unsafe { self.builder.spawn_unchecked(body) }?;
        let (thread, handle) = (handle.thread().clone(), slot(Some(handle)));
        let mut children = self.scope.children.lock().unwrap_or_else(PoisonError::into_inner);
        children.get_or_insert_default().0.push((handle.clone(), theirs));
        Ok(ScopedJoinHandle { thread, handle, result, scope: PhantomData })
    }
}

/// Joins a thread of a [`Scope`] early.
pub struct ScopedJoinHandle<'scope, T> {
    thread: Thread,
    handle: Slot<JoinHandle<()>>,
    result: crate::sync::Arc<Mutex<Option<T>>>,
    scope: PhantomData<&'scope ()>,
}

impl<T> ScopedJoinHandle<'_, T> {
    /// Waits for the thread, and returns its result.
    #[track_caller]
    pub fn join(self) -> thread::Result<T> {
        take(&self.handle).expect("a scope outlasts its handles").join()?;
        Ok(take(&self.result).expect("the thread has returned"))
    }

    /// The thread.
    pub fn thread(&self) -> &Thread {
        &self.thread
    }
}

impl fmt::Debug for Scope<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Scope").finish_non_exhaustive()
    }
}

impl<T> fmt::Debug for ScopedJoinHandle<'_, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ScopedJoinHandle").finish_non_exhaustive()
    }
}
