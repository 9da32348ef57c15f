//! What `cargo fsv` puts in place of tokio's scheduler and clock. Not a public interface.
//!
//! A `task` has a home that is told when it is woken. On a multi-thread runtime that is the `parker` of a
//! thread of its own, from the `pool`. A current-thread runtime and a `LocalSet` have a `queue`, from which
//! any ready task may run next. All of it works outside a model too, for tests that need a real socket.
//!
//! The documentation of the public items is tokio's.

mod builder;
mod clock;
mod crew;
mod current;
mod current_thread;
mod handle;
mod hooks;
mod instant;
mod interval;
mod join;
mod join_set;
mod local;
mod lull;
mod metrics;
mod owner;
mod parker;
mod pool;
mod queue;
mod select;
mod sleep;
mod slot;
mod spawned;
mod story;
mod timers;

/// What tokio's own code is changed to call.
pub mod seams {
    pub use super::current::{block_on, spawn_mandatory_blocking};
    pub use super::handle::is_entered;
    pub use super::hooks::{Hooks, plug};
    pub use super::select::{Branches, draw, first_branch};
    pub use super::spawned::note_quiet_poll;
    pub use crate::instrumented::sections::{Section, Use, are_on, note_lock};
    pub use crate::instrumented::system::give_up;
}

pub mod runtime {
    pub use super::builder::{Builder, LocalOptions};
    pub use super::handle::{EnterGuard, Handle, Id, RuntimeFlavor, TryCurrentError};
    pub use super::metrics::{RuntimeMetrics, worker_index};
    pub use super::owner::{LocalRuntime, Runtime};
}

pub mod task {
    pub use super::current::{block_in_place, spawn, spawn_blocking};
    pub use super::join::{AbortHandle, JoinError, JoinHandle};
    pub use super::join_set::JoinSet;
    pub use super::local::{LocalEnterGuard, LocalSet, spawn_local};
    pub use super::spawned::{Id, id, try_id};
    pub use crate::future::yield_now;
}

pub mod time {
    pub use super::instant::{Instant, advance, pause, resume};
    pub use super::interval::{Interval, MissedTickBehavior, interval, interval_at};
    pub use super::sleep::{Elapsed, Sleep, Timeout, sleep, sleep_until, timeout, timeout_at};
}
