//! Each of these passes on real tokio, and is proved under `cargo fsv`.

mod libraries;
mod runtimes;
mod tasks;
mod time;

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::time::Duration;

fn ms(count: u64) -> Duration {
    Duration::from_millis(count)
}

struct SetOnDrop(Arc<AtomicBool>);

impl Drop for SetOnDrop {
    fn drop(&mut self) {
        self.0.store(true, SeqCst);
    }
}

/// A value, and whether that has been dropped.
fn watched() -> (SetOnDrop, impl Fn() -> bool) {
    let flag = Arc::new(AtomicBool::new(false));
    (SetOnDrop(flag.clone()), move || flag.load(SeqCst))
}

fn panic_of<R>(f: impl FnOnce() -> R) -> String {
    let payload = std::panic::catch_unwind(std::panic::AssertUnwindSafe(f)).err().unwrap();
    payload.downcast_ref::<&str>().map(|it| it.to_string()).unwrap_or_else(|| *payload.downcast().unwrap())
}

/// Makes a test for each flavour of runtime.
macro_rules! both {
    ($(async fn $name:ident() $body:block)*) => {$(
        mod $name {
            #[allow(unused_imports)]
            use super::*;

            #[tokio::test]
            async fn current_thread() $body

            #[tokio::test(flavor = "multi_thread", worker_threads = 2)]
            async fn multi_thread() $body
        }
    )*};
}
use both;
