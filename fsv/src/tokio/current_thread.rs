//! The loop of a current-thread runtime.

use super::clock::{Clock, Reading, TICK};
use super::pool::{Employer, Settings};
use super::queue::Queue;
use super::spawned::{Ending, Task};
use super::timers::{self, Timers};
use crate::runtime::Site;
use std::sync::Arc;
use std::task::{Context, Poll};

/// A future that is given to `block_on`, which keeps its output itself.
pub type Main<'a> = &'a mut dyn FnMut(&mut Context<'_>) -> Poll<()>;

pub struct Core {
    pub queue: Arc<Queue>,
    timers: Arc<Timers>,
}

/// Ends a turn as the tenant, even if `block_on` unwinds.
struct Tenancy<'a>(&'a Queue, &'a Arc<Task>);

impl Drop for Tenancy<'_> {
    fn drop(&mut self) {
        self.1.is_over.set(true);
        self.0.withdraw(self.1);
        self.0.move_out();
    }
}

impl Core {
    pub fn new(clock: Arc<Clock>, site: Site) -> Self {
        Self { queue: Queue::new(site), timers: Timers::new(clock, true) }
    }

    /// Runs tasks until `main` is ready. The thread has moved into the queue.
    pub fn drive(&self, main: Main<'_>, site: Site, settings: &Settings, employer: &dyn Employer) {
        let stand_in = Task::for_block_on(self.queue.clone(), site);
        let _tenancy = Tenancy(&self.queue, &stand_in);
        let _timers = timers::CURRENT.enter(Some(self.timers.clone()));
        let mut task = stand_in.clone();
        loop {
            if !Arc::ptr_eq(&task, &stand_in) {
                self.queue.run(&task).into_iter().for_each(|ending| employer.finish(&task, ending));
            } else if stand_in.poll_with(&mut *main).is_ready() {
                return;
            }
            if !self.queue.is_idle() {
                self.queue.collect(None);
                self.timers.let_time_pass(site);
            }
            while self.queue.is_idle() {
                settings.parked(|| self.wait());
            }
            task = self.queue.pick().expect("a task is ready");
        }
    }

    fn wait(&self) {
        // `on_thread_park` may have woken a task.
        match self.timers.first() {
            _ if !self.queue.is_idle() => self.queue.collect(None),
            None => self.queue.await_mail(None),
            Some((due, reading)) if !reading.is_paused || due <= reading.now => {
                self.queue.await_mail(Some(due.saturating_sub(reading.now)));
            }
            Some((due, _)) => self.advance_if_idle(due),
        }
        self.timers.wake_due();
    }

    /// A paused clock jumps to the next timer, and waits for no thread but those of blocking tasks.
    fn advance_if_idle(&self, now: std::time::Duration) {
        let is_held_back = self.queue.has_blocker();
        // tokio would first look at its sockets, which here are another thread's.
        if crate::runtime::in_model() {
            self.queue.collect(None)
        } else {
            self.queue.await_mail(Some(2 * TICK))
        }
        if !self.queue.is_idle() {
            return;
        }
        match (is_held_back, self.queue.has_blocker()) {
            (_, true) => self.queue.await_mail(None),
            (false, false) => self.timers.clock.set(Reading { now, is_paused: true }),
            // The wake of the task that has just ended may still be on its way.
            (true, false) => {}
        }
    }

    pub fn shut_down(&self, employer: &dyn Employer) {
        // Only `block_on` has a tenant, and that borrows the runtime.
        self.queue.move_in(None);
        self.queue.close().for_each(|task| employer.finish(&task, Ending::Cancelled));
        self.timers.take_all();
        self.queue.move_out();
    }
}
