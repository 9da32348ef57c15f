//! A thread's identity and its park token.

use crate::parts::Op;
use crate::parts::park::{TOKEN, own_token};
use crate::runtime::{self, Operation, Role, RunId, Site, ThreadWords};
use std::fmt;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

const UNPARK: Op = &Operation::new("Thread", "unpark", Role::Primitive);

/// Its address is the key of a model thread's name.
static NAME: u8 = 0;

/// The name that the main thread of an ordinary test or program would have had.
pub static MAIN_NAME: OnceLock<String> = OnceLock::new();

/// [`std::thread::Thread`].
#[derive(Clone)]
pub struct Thread(Kind);

#[derive(Clone)]
enum Kind {
    Model(runtime::ThreadId, Option<Arc<str>>, RunId),
    Native(std::thread::Thread),
}

/// [`std::thread::ThreadId`]. In a model it is unique within one execution.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct ThreadId(Id);

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Id {
    Model(runtime::ThreadId),
    Native(std::thread::ThreadId),
}

impl Thread {
    #[inline]
    pub(super) fn model(id: runtime::ThreadId, name: Option<Arc<str>>) -> Self {
        Self(Kind::Model(id, name, RunId::current()))
    }

    pub(super) fn native(thread: &std::thread::Thread) -> Self {
        Self(Kind::Native(thread.clone()))
    }

    /// The thread's identity.
    pub fn id(&self) -> ThreadId {
        ThreadId(match &self.0 {
            Kind::Model(id, ..) => Id::Model(*id),
            Kind::Native(thread) => Id::Native(thread.id()),
        })
    }

    /// The name given to [`Builder::name`](super::Builder::name). A model's main thread has none.
    pub fn name(&self) -> Option<&str> {
        match &self.0 {
            Kind::Model(runtime::ThreadId::MAIN, ..) => MAIN_NAME.get().map(String::as_str),
            Kind::Model(_, name, _) => name.as_deref(),
            Kind::Native(thread) => thread.name(),
        }
    }

    /// Ends the thread's current [`park`], or else its next one.
    #[track_caller]
    pub fn unpark(&self) {
        match &self.0 {
            Kind::Model(id, _, run) => {
                runtime::use_handle(self, UNPARK, Site::caller());
                // The thread of another execution has ended.
                if run.is_current(UNPARK, Site::caller()) {
                    TOKEN.raise(&ThreadWords::of(*id).park, Site::caller());
                }
            }
            Kind::Native(thread) => thread.unpark(),
        }
    }
}

fn name_key() -> usize {
    (&raw const NAME).addr()
}

/// Names the current model thread, until its last destructor has run.
pub(super) fn set_name(name: Arc<str>) {
    let name = Arc::new(name);
    runtime::set_thread_value(name_key(), Arc::as_ptr(&name).cast_mut().cast());
    runtime::at_execution_end(Box::new(move || drop(name)));
}

/// The thread that calls this.
pub fn current() -> Thread {
    if !runtime::in_model() {
        return Thread::native(&std::thread::current());
    }
    // SAFETY: only `set_name` sets this key, to a name that lasts as long as the execution.
    let name = unsafe { runtime::thread_value(name_key()).cast::<Arc<str>>().as_ref() };
    Thread::model(runtime::current(), name.cloned())
}

/// Waits for [`Thread::unpark`]. It may also return spuriously, and in a model it does.
#[track_caller]
pub fn park() {
    if runtime::in_model() {
        TOKEN.take_or_wake_spuriously(own_token(), Site::caller());
    } else {
        std::thread::park();
    }
}

/// As [`park`], for a limited time. In a model the timeout may always expire.
#[track_caller]
pub fn park_timeout(timeout: Duration) {
    if !runtime::in_model() {
        return std::thread::park_timeout(timeout);
    }
    let site = Site::caller();
    let token = own_token();
    if runtime::is_forever(timeout) || (runtime::orders_timeouts() && !timeout.is_zero()) {
        if runtime::before(timeout, || TOKEN.take_or_wake_spuriously(token, site)).is_none() {
            TOKEN.try_take(token, site);
        }
    } else if !TOKEN.try_take(token, site) && !TOKEN.is_spurious(site) {
        runtime::expire(timeout);
    }
}

impl fmt::Debug for Thread {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Thread")
            .field("id", &self.id())
            .field("name", &self.name())
            .finish_non_exhaustive()
    }
}

impl fmt::Debug for ThreadId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.0 {
            Id::Model(id) => f.debug_tuple("ThreadId").field(&id.index()).finish(),
            Id::Native(id) => id.fmt(f),
        }
    }
}
