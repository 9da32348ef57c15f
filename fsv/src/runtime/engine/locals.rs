//! Thread-local values, and what is to run when a thread or the execution ends.

use super::owned::Owned;
use super::per_thread::PerThread;
use super::scheduler::Hook;
use crate::graph::ThreadId;
use std::any::Any;

type Hooks = Vec<Owned<Hook>>;

#[derive(Clone, Default)]
pub struct Locals {
    values: PerThread<Vec<(usize, *mut ())>>,
    at_exit: PerThread<Hooks>,
    at_end: Hooks,
    panics: PerThread<Option<Owned<Box<dyn Any + Send>>>>,
}

impl Locals {
    #[inline]
    pub(super) fn reset(&mut self) {
        self.values.values_mut().for_each(Vec::clear);
        self.at_exit.values_mut().for_each(Vec::clear);
        self.at_end.clear();
        self.panics.clear();
    }

    /// The thread's pointer for `key`, or null.
    pub(super) fn is_empty(&self) -> bool {
        self.values.iter().all(|(_, values)| values.is_empty())
            && self.at_exit.iter().all(|(_, hooks)| hooks.is_empty())
            && self.at_end.is_empty()
            && self.panics.is_empty()
    }

    pub fn value(&self, thread: ThreadId, key: usize) -> *mut () {
        let entry = self.values.get(thread).and_then(|all| all.iter().find(|it| it.0 == key));
        entry.map_or(std::ptr::null_mut(), |entry| entry.1)
    }

    pub fn set_value(&mut self, thread: ThreadId, key: usize, value: *mut ()) {
        let values = self.values.entry(thread);
        values.retain(|entry| entry.0 != key);
        values.push((key, value));
    }

    pub fn at_exit(&mut self, thread: ThreadId, hook: Hook) {
        self.at_exit.entry(thread).push(Owned::new(hook));
    }

    pub fn has_exit_hooks(&self, thread: ThreadId) -> bool {
        self.at_exit.get(thread).is_some_and(|hooks| !hooks.is_empty())
    }

    pub fn at_end(&mut self, hook: Hook) {
        self.at_end.push(Owned::new(hook));
    }

    pub fn keep_panic(&mut self, thread: ThreadId, payload: Box<dyn Any + Send>) {
        *self.panics.entry(thread) = Some(Owned::new(payload));
    }

    pub fn take_panic(&mut self, thread: ThreadId) -> Option<Box<dyn Any + Send>> {
        self.panics.get_mut(thread)?.take().map(Owned::into_inner)
    }

    /// The thread's newest hook.
    #[inline]
    pub fn take_exit_hook(&mut self, thread: ThreadId) -> Option<Hook> {
        self.at_exit.get_mut(thread)?.pop().map(Owned::into_inner)
    }

    pub fn take_end_hook(&mut self) -> Option<Hook> {
        self.at_end.pop().map(Owned::into_inner)
    }

    #[inline]
    pub(super) fn has_end_hooks(&self) -> bool {
        !self.at_end.is_empty()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::rc::Rc;

    #[test]
    fn the_hooks_of_a_failed_run_are_neither_run_nor_dropped() {
        let (mut locals, held) = (Locals::default(), Rc::new(()));
        let theirs = held.clone();
        locals.at_exit(ThreadId::new(3), Box::new(move || drop(theirs)));
        locals.reset();
        assert!(locals.take_exit_hook(ThreadId::new(3)).is_none() && Rc::strong_count(&held) == 2);
    }
}
