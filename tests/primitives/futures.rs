//! Futures and tasks.

use crate::{assert_outcomes, everywhere, fails, give_up, panics};
use fsv::future::{self, AtomicWaker, block_on, poll_fn};
use fsv::model::Kind;
use fsv::sync::Arc;
use fsv::sync::atomic::{AtomicBool, AtomicU8, Ordering::Relaxed};
use std::task::Poll;

fn signal(registers_first: bool) {
    let (ready, waker) = (AtomicBool::new(false), AtomicWaker::new());
    let wait = poll_fn(|context| {
        if registers_first {
            waker.register_by_ref(context.waker());
        }
        if ready.load(Relaxed) {
            return Poll::Ready(());
        }
        waker.register_by_ref(context.waker());
        Poll::Pending
    });
    fsv::threads!(|| block_on(wait), || (
        ready.store(true, Relaxed),
        waker.wake()
    ));
}

#[test]
fn a_lost_wake_up_is_a_deadlock() {
    everywhere(|| signal(true));
    fails(Kind::Deadlock, || signal(false));
}

#[test]
fn tasks_interleave() {
    let model = || {
        let count = Arc::new(AtomicU8::new(0));
        let draw = |count: Arc<AtomicU8>| async move {
            future::yield_now().await;
            count.fetch_add(1, Relaxed)
        };
        let (first, second) = (
            future::spawn(draw(count.clone())),
            future::spawn(draw(count)),
        );
        block_on(async { [first.await, second.await] })
    };
    assert_eq!(model().iter().sum::<u8>(), 1);
    assert_outcomes([[0, 1], [1, 0]], model);
}

#[test]
fn a_panic_in_a_task_is_not_lost() {
    let model = || block_on(future::spawn(async { give_up() }));
    assert!(panics(model));
    fails(Kind::Panic, model);
}

#[test]
fn a_forgotten_waker_leaks() {
    fails(Kind::Leak, || {
        block_on(poll_fn(|context| {
            std::mem::forget(context.waker().clone());
            Poll::Ready(())
        }));
    });
}
