//! Panics in model threads: where they happened, and which thread is unwinding.

use super::context;
use std::any::Any;
use std::panic::{self, Location};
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
            let wants_backtrace = context::try_with(|execution| {
                // SAFETY: a location's file name is part of the program.
                let location = unsafe {
                    std::mem::transmute::<Option<Location<'_>>, Option<Location<'static>>>(
                        info.location().copied(),
                    )
                };
                execution.note_panic(location, info.payload_as_str())
            });
            if wants_backtrace != Some(false) {
                context::outside(|| previous(info));
            }
        }));
    });
}

/// Ends the run, unless the thread only unwound out of a dropped execution.
#[cold]
pub(super) fn uncaught(payload: Box<dyn Any + Send>) {
    let text = payload.downcast_ref::<String>().map(String::as_str);
    let text = text.or_else(|| payload.downcast_ref::<&str>().copied());
    context::with(|execution| execution.fail_with_panic(text));
    // A payload's destructor is user code, which may panic in turn.
    let _ =
        panic::catch_unwind(panic::AssertUnwindSafe(|| drop(payload))).map_err(std::mem::forget);
}

/// Whether this model thread is unwinding. std's answer is shared by all of them.
#[inline]
pub fn panicking() -> bool {
    std::thread::panicking()
        && context::try_with(|execution| execution.is_unwinding()).unwrap_or(true)
}
