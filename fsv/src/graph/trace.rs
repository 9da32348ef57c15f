//! A failing execution as plain data, in one order that a reader can follow.

use super::Site;
use super::operation::Operation;
use std::sync::atomic::Ordering;

/// An index into [`Trace::steps`].
pub type StepId = usize;

#[derive(Clone, Debug, Default)]
pub struct Trace {
    /// The model's own thread comes first.
    pub threads: Vec<ThreadInfo>,
    pub steps: Vec<Step>,
    /// Whether no interleaving of the threads explains what they read.
    pub needs_weak_memory: bool,
    pub preemptions: usize,
    /// What the model printed through fsv's macros, each with the number of steps before it.
    pub output: Vec<(StepId, String)>,
}

#[derive(Clone, Debug)]
pub struct ThreadInfo {
    pub name: Option<String>,
    pub spawned_at: Option<Site>,
    pub is_task: bool,
}

#[derive(Clone, Debug)]
pub struct Step {
    pub thread: usize,
    /// `None` for what a destructor or the allocator does.
    pub site: Option<Site>,
    /// Under `cargo fsv`, the calls that led to it, innermost first.
    pub calls: Vec<Site>,
    pub operation: &'static Operation,
    /// The same number for every step on one word, cell or counter.
    pub object: Option<usize>,
    /// The ordering that took effect.
    pub order: Option<Ordering>,
    pub action: Action,
    /// Steps of other threads that come to happen before this one, here.
    pub synchronizes_with: Vec<StepId>,
    /// For each thread, one more than its last step that happens before this one, or 0.
    pub after: Vec<StepId>,
}

impl Step {
    /// Whether it allocates or frees raw memory, which only a host sees.
    pub fn is_of_a_block(&self) -> bool {
        matches!(self.action, Action::Create | Action::Drop)
            && self.object.is_none()
            && !self.calls.is_empty()
    }

    /// Its nearest line in the workspace, or else its own.
    pub fn nearest_site(&self) -> Option<Site> {
        let sites = self.site.iter().chain(&self.calls);
        sites.copied().find(|site| site.is_in_workspace()).or(self.site)
    }

    /// Its own line, if that is a dependency's and a nearer one is known.
    pub fn inner_site(&self) -> Option<Site> {
        self.site.filter(|_| self.site != self.nearest_site())
    }
}

#[derive(Clone, Debug)]
pub enum Action {
    /// An atomic access. A load has `read`, a store has `wrote`, an update has one or both.
    Access {
        read: Option<Read>,
        wrote: Option<u64>,
        /// A weak compare-exchange failed for no reason.
        spurious: bool,
    },
    /// A non-atomic access: to a cell, or to an atomic through `&mut`.
    Plain {
        write: bool,
    },
    /// The object was dropped, or its memory freed.
    Drop,
    /// The object came to be here at the earliest.
    Create,
    Fence,
    Spawn {
        thread: usize,
    },
    Join {
        thread: usize,
    },
    /// Lowered a reference count, as dropping an `Arc` does.
    Decrement {
        last: bool,
    },
    /// Took over what another thread knew, as receiving a message does.
    Sync,
    Choose {
        value: u64,
    },
    /// Woke, or retried, for no reason.
    Spurious,
    /// Let the others run, while it waited for something that fsv cannot see.
    Yield,
    /// Its sleep or timeout ended, since no thread could move.
    Tick,
    /// Waits for ever: for `object`, or for a thread to end.
    Stuck {
        joining: Option<usize>,
    },
    Panic,
    Task(Deed),
}

/// The name of the operation in which a thread waits for one of its tasks to be woken.
pub const IDLE: &str = "idle";

/// What an async task does. Tasks go by their ids.
#[derive(Clone, Copy, Debug)]
#[cfg_attr(not(feature = "instrumented"), expect(dead_code, reason = "only `cargo fsv` has tasks"))]
pub enum Deed {
    Spawn(u64, TaskKind),
    /// The thread's next spawn is of a thread for this task.
    Hire(u64),
    /// The thread polls or drops this task, or else a future of its own, until the matching `Return`.
    Enter(Option<u64>),
    Return,
    /// A step that is left out.
    Folded,
    /// The poll was pending, at the `.await` that this step has the calls of.
    Suspend,
    Finish,
    Abort(u64),
    /// The task is dropped at an `.await`.
    Cancel,
    /// It drops a future that is pending at an `.await`.
    Abandon,
    Panic,
    Join {
        task: u64,
        is_ready: bool,
    },
    /// It finds that no task of a set has ended.
    JoinAny,
    /// It calls a method of the primitive at this address.
    Call {
        primitive: usize,
        noun: &'static str,
        outcome: Outcome,
        is_nested: bool,
    },
    /// This branch of a `select!` is ready.
    Select(u32),
    Expire,
    ShutDown,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(not(feature = "instrumented"), expect(dead_code, reason = "only `cargo fsv` has tasks"))]
pub enum TaskKind {
    Async,
    Blocking,
    /// One of fsv's own, which keeps a timer for another.
    Timer,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(not(feature = "instrumented"), expect(dead_code, reason = "only `cargo fsv` has tasks"))]
pub enum Outcome {
    Done,
    Pending,
    Acquired,
    Released,
}

#[derive(Clone, Debug)]
pub struct Read {
    pub value: u64,
    /// `None` is the initial value.
    pub from: Option<StepId>,
    /// Whether that write comes later in the trace, as load buffering allows.
    pub is_early: bool,
    /// A newer write, earlier in the trace, that this read did not see.
    pub missed: Option<StepId>,
}

/// What went wrong. Step numbers refer to the trace beside it.
#[derive(Clone, Debug)]
pub enum Fault {
    Panic {
        step: StepId,
        message: String,
    },
    /// Neither step happens before the other.
    DataRace {
        first: StepId,
        second: StepId,
    },
    /// One `Stuck` step for each unfinished thread.
    Deadlock {
        stuck: Vec<StepId>,
    },
    /// The steps of the last turn of each spinning thread, and the threads that wait.
    Livelock {
        turns: Vec<Vec<StepId>>,
        stuck: Vec<StepId>,
        /// `None` if the loops are proved endless. Otherwise the events for which they went on.
        watched_for: Option<usize>,
    },
    /// The type of each leaked object, and where it was made.
    Leak {
        objects: Vec<(&'static str, Site)>,
    },
    /// `created` and `freed` are unknown for an object whose stack frame was reused.
    UseAfterFree {
        used: StepId,
        freed: Option<StepId>,
        created: Option<StepId>,
    },
    /// These `sometimes!` conditions never held. With none listed, no execution survived `assume`.
    /// The trace is empty.
    Unreached {
        conditions: Vec<(Site, &'static str)>,
    },
    NotLinearizable {
        history: String,
    },
    /// Given the same values as before, a thread did something else. `None` means that it ended.
    Nondeterminism {
        thread: usize,
        before: Option<(Site, &'static Operation)>,
        now: Option<(Site, &'static Operation)>,
    },
    /// `message` says which limit, and what to do; `sites` are those of the loop at fault, if any.
    Limit {
        message: String,
        sites: Vec<Site>,
    },
    /// The model did something that fsv cannot follow. `message` says what, and `sites` where.
    Unmodelled {
        message: String,
        sites: Vec<Site>,
    },
}
