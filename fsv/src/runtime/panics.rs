//! Panics in model threads: where they happened, and which thread is unwinding.

use super::{Site, context};
use std::any::Any;
use std::panic;
use std::sync::Once;

/// Chains a hook that notes a model thread's panic and prints nothing, since the report will.
pub(super) fn install_hook() {
    static INSTALLED: Once = Once::new();
    // Setting a hook while unwinding would panic.
    if INSTALLED.is_completed() || std::thread::panicking() {
        return;
    }
    INSTALLED.call_once(|| {
        let previous = panic::take_hook();
        panic::set_hook(Box::new(move |info| {
            let is_quiet = context::try_with(|run| {
                let site =
                    info.location().map(|it| Site::intern(it.file(), it.line(), it.column()));
                run.unwinding.note_panic(run.scheduler.now(), site, info.payload_as_str());
                !run.options.echo || std::env::var_os("RUST_BACKTRACE").is_none_or(|it| it == "0")
            });
            if is_quiet != Some(true) {
                context::outside(|| previous(info));
            }
        }));
    });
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

/// Whether this model thread is unwinding. std's answer is shared by all of them.
#[inline]
pub fn panicking() -> bool {
    std::thread::panicking()
        && context::try_with(|run| run.unwinding.is_unwinding(run.scheduler.current()))
            .unwrap_or(true)
}
