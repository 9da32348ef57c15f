//! A model's own panic hook, which lasts for one run. The process keeps fsv's, and that calls this one.

use super::host::enter;
use super::system::{give_up_unless_alone, in_model};
use crate::runtime::ThreadId;
use std::panic::{self, PanicHookInfo};

type Function = dyn Fn(&PanicHookInfo<'_>) + Sync + Send;

#[derive(Default)]
pub(super) struct PanicHook {
    /// It is from a box in the run's heap.
    function: Option<*mut Function>,
    /// The thread that is calling it.
    caller: Option<ThreadId>,
}

impl PanicHook {
    pub fn address(&self) -> Option<usize> {
        self.function.map(<*mut Function>::addr)
    }
}

fn replace(new: Option<Box<Function>>) -> Option<Box<Function>> {
    assert!(!crate::thread::panicking(), "cannot modify the panic hook from a panicking thread");
    give_up_unless_alone("changes the panic hook while other threads run");
    let new = new.map(Box::into_raw);
    let old = enter(|state, _| Ok(std::mem::replace(&mut state.panic_hook.function, new)))??;
    // SAFETY: it came from a box, and no thread is calling it.
    Some(unsafe { Box::from_raw(old) })
}

/// [`std::panic::set_hook`].
pub fn set_hook(hook: Box<Function>) {
    if in_model() { drop(replace(Some(hook))) } else { panic::set_hook(hook) }
}

/// [`std::panic::take_hook`]. A model's default one does nothing, since a report has the message.
pub fn take_hook() -> Box<Function> {
    if in_model() { replace(None).unwrap_or_else(|| Box::new(|_| {})) } else { panic::take_hook() }
}

pub(super) fn call(info: &PanicHookInfo<'_>) {
    let function = enter(|state, run| {
        let hook = &mut state.panic_hook;
        Ok(hook.function.inspect(|_| hook.caller = Some(run.scheduler.current())))
    });
    if let Some(function) = function.flatten() {
        // SAFETY: it is replaced only by a thread that is alone and does not panic.
        unsafe { (*function)(info) };
        enter(|state, _| Ok(state.panic_hook.caller.take()));
    }
}

/// Whether another thread is in the hook. std takes that one's panic and this one's for one thread's.
pub(super) fn is_interrupted() -> bool {
    let is_other = enter(|state, run| {
        Ok(state.panic_hook.caller.is_some_and(|caller| caller != run.scheduler.current()))
    });
    is_other == Some(true)
}
