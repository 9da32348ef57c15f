//! Drops the executions in which a task that has a thread to itself was pending in vain.
//!
//! A poll of a channel that finds nothing does nothing but leave a waker. If only `.await`s lie between
//! that poll and the executor, the task's next poll goes straight back there. So if that one is ready, and
//! nothing else has happened to the task, the execution is one in which the thread merely got there later.

use crate::instrumented::{sections, system::opaque_frames};
use crate::runtime::{self, context};
use std::cell::Cell;
use std::time::Duration;

/// What must be the same at the next poll.
#[derive(Clone, Copy)]
pub struct Mark {
    time: Duration,
    /// For a semaphore, whose waiters are in line, how often that has been used.
    visits: Option<u32>,
}

#[derive(Clone, Copy, Default)]
enum State {
    #[default]
    Busy,
    Pending(Mark),
    Woken(Mark),
}

#[derive(Default)]
pub struct Lull {
    /// The address of the `Context` of the poll under way.
    context: Cell<usize>,
    state: Cell<State>,
}

/// Ends a run that another stands for, if the search is one that will get to that other.
pub fn drop_run() {
    if context::try_glance(|run| run.tries_everything()) == Some(true) {
        runtime::reject();
    }
}

impl Lull {
    pub fn begin_poll(&self, context: usize) {
        self.context.set(context);
    }

    pub fn has_begun(&self) -> bool {
        matches!(self.state.get(), State::Pending(_))
    }

    /// `is_plain` says that one wake, and nothing else, has ended the wait.
    pub fn end_wait(&self, is_plain: bool) {
        let is_same_time =
            |mark: &Mark| context::try_glance(|run| run.known_time()) == Some(mark.time);
        self.state.set(match self.state.get() {
            State::Pending(mark) if is_plain && is_same_time(&mark) => State::Woken(mark),
            _ => State::Busy,
        });
    }

    /// Whether the poll under way follows one that was pending in vain. Only the first to ask is told.
    pub fn take(&self) -> Option<Mark> {
        if let State::Woken(mark) = self.state.take() { Some(mark) } else { None }
    }

    /// Something has left a waker and done no more. `frames` of the calls that led here are known to pass that on.
    pub fn begin(&self, context: usize, semaphore: Option<usize>, frames: usize) {
        let time =
            context::try_glance(|run| run.tries_everything().then(|| run.known_time())).flatten();
        if let Some(time) =
            time.filter(|_| context == self.context.get() && opaque_frames(context) == Some(frames))
        {
            self.state.set(State::Pending(Mark { time, visits: semaphore.map(sections::visits) }));
        }
    }

    /// Comes after each poll of such a thing.
    pub fn note(&self, context: usize, semaphore: Option<usize>, is_ready: bool) {
        match self.take() {
            _ if !is_ready => self.begin(context, semaphore, 0),
            Some(mark) if mark.visits.map(|it| it + 1) == semaphore.map(sections::visits) => {
                drop_run()
            }
            _ => {}
        }
    }
}
