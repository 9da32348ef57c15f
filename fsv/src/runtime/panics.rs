//! Panics in model threads: where they happened, and which thread is unwinding.

use super::{Site, ThreadId, context, host};
use std::any::Any;
use std::panic::{self, PanicHookInfo};
use std::sync::Mutex;

type Hook = Box<dyn Fn(&PanicHookInfo<'_>) + Sync + Send>;

/// The checks that are under way, and the address and vtable of fsv's hook.
static HOOK: Mutex<(usize, [usize; 2])> = Mutex::new((0, [0; 2]));

/// While one of these lives, the process has a hook that notes a model thread's panic.
pub struct Hooked(());

impl Hooked {
    /// A test may have replaced the hook since. To look takes it away, so only the first of the checks that overlap does.
    pub fn new() -> Self {
        // SAFETY: a pointer to a trait object is two words, which are only compared.
        let identity = |hook: &Hook| unsafe {
            std::mem::transmute::<*const dyn Fn(&PanicHookInfo<'_>), [usize; 2]>(&**hook)
        };
        let (checks, ours) = &mut *HOOK.lock().unwrap();
        // Setting a hook while unwinding would panic.
        if *checks == 0 && !std::thread::panicking() {
            let found = panic::take_hook();
            let hook = if identity(&found) == *ours { found } else { chain(found) };
            *ours = identity(&hook);
            panic::set_hook(hook);
        }
        *checks += 1;
        Self(())
    }
}

impl Drop for Hooked {
    fn drop(&mut self) {
        HOOK.lock().unwrap().0 -= 1;
    }
}

/// For a model thread's panic it prints nothing, since the report will.
fn chain(previous: Hook) -> Hook {
    Box::new(move |info| {
        host().inspect(|host| host.call_panic_hook(info));
        let is_quiet = context::try_with(|run| {
            let site = info.location().map(|it| Site::intern(it.file(), it.line(), it.column()));
            run.unwinding.note_panic(run.scheduler.now(), site, info.payload_as_str());
            run.output.note_panic(run.scheduler.now());
            // This panic may be handed over by `join`, and so never reach the report.
            if run.options.ordinary && run.scheduler.current() != ThreadId::MAIN {
                run.output.note_text(run.scheduler.now(), &format!("a thread {info}\n"));
            }
            !run.options.echo || std::env::var_os("RUST_BACKTRACE").is_none_or(|it| it == "0")
        });
        if is_quiet != Some(true) {
            context::outside(|| previous(info));
        }
    })
}

/// Ends the run with a panic that nothing has caught. No more user code runs, so only a payload
/// that is text is dropped.
pub(super) fn fail_with(payload: Box<dyn Any + Send>) {
    let text = payload.downcast_ref::<String>().map(String::as_str);
    let text = text.or_else(|| payload.downcast_ref::<&str>().copied());
    context::with(|run| run.end(run.unwinding.failure(run.scheduler.now(), text).into()));
    if text.is_none() {
        std::mem::forget(payload);
    }
}

/// Runs a thread's closure. In an ordinary test, its panic is kept for `take_panic`.
#[inline(always)]
pub fn keeping_panic(body: impl FnOnce()) {
    #[inline(never)]
    fn keep(body: &mut dyn FnMut()) {
        let Err(payload) = panic::catch_unwind(panic::AssertUnwindSafe(body)) else {
            return;
        };
        let thread = context::glance(|run| {
            (!run.scheduler.is_discarding()).then(|| run.scheduler.current())
        });
        let Some(thread) = thread else { panic::resume_unwind(payload) };
        context::glance(|run| run.locals.keep_panic(thread, payload));
        super::at_execution_end(Box::new(move || drop(take_panic(thread))));
    }
    if host().is_none() || !context::glance(|run| run.options.ordinary) {
        return body();
    }
    let mut body = Some(body);
    keep(&mut || body.take().into_iter().for_each(|body| body()));
}

/// The panic that a thread has ended with, unless it has been taken.
#[inline]
pub fn take_panic(thread: ThreadId) -> Option<Box<dyn Any + Send>> {
    host().and_then(|_| context::glance(|run| run.locals.take_panic(thread)))
}

/// Whether this model thread is unwinding. std's answer is shared by all of them.
#[inline]
pub fn panicking() -> bool {
    std::thread::panicking()
        && context::try_with(|run| {
            run.unwinding.is_unwinding(run.scheduler.current(), run.memory.heap())
        })
        .unwrap_or(true)
}
