//! Orders that nobody can observe cost no executions.

use crate::verified;
use fsv::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use fsv::sync::*;
use fsv::{thread, threads};

#[test]
fn arc_handles_differ_only_in_which_is_last() {
    let executions = verified(|| {
        let shared = Arc::new(7);
        for _ in 0..8 {
            let shared = shared.clone();
            thread::spawn(move || assert_eq!(*shared.clone(), 7));
        }
    });
    assert_eq!(executions, 9);
}

#[test]
fn unwrapping_after_a_join_observes_nothing() {
    let executions = verified(|| {
        let shared = Arc::new(7);
        let handles = [(); 6]
            .map(|()| shared.clone())
            .map(|shared| thread::spawn(move || *shared));
        handles.into_iter().for_each(|handle| drop(handle.join()));
        assert_eq!(Arc::try_unwrap(shared), Ok(7));
    });
    assert_eq!(executions, 1);
}

#[test]
fn each_reader_is_only_before_or_after_a_writer() {
    let executions = verified(|| {
        let lock = RwLock::new(0);
        threads!(reader[6]: |_| *lock.read().unwrap(), || *lock.write().unwrap() = 1);
    });
    assert_eq!(executions, 1 << 6);
}

#[test]
fn barrier_arrivals_differ_only_in_the_leader() {
    let executions = verified(|| {
        let barrier = Barrier::new(6);
        threads!(worker[6]: |_| [barrier.wait(), barrier.wait()]);
    });
    assert_eq!(executions, 6 * 6);
}

#[test]
fn callers_of_a_once_differ_only_in_the_first() {
    let executions = verified(|| {
        let cell = OnceLock::new();
        threads!(worker[6]: |i| *cell.get_or_init(|| i));
    });
    assert_eq!(executions, 6);
}

#[test]
fn fetch_update_costs_what_one_update_does() {
    let executions = verified(|| {
        let count = AtomicUsize::new(0);
        threads!(worker[4]: |_| count.update(Relaxed, Relaxed, |count| count + 1));
    });
    assert_eq!(executions, 24);
}

#[test]
fn interchangeable_threads_have_one_order() {
    let executions = verified(|| {
        let count = AtomicUsize::new(0);
        threads!(worker[9]: || count.fetch_add(1, Relaxed));
    });
    assert_eq!(executions, 1);
}

#[test]
fn a_blocking_receive_adds_no_executions() {
    for capacity in [None, Some(1)] {
        let executions = verified(|| match capacity {
            None => pump(mpsc::channel(), |sender, n| sender.send(n)),
            Some(capacity) => pump(mpsc::sync_channel(capacity), |sender, n| sender.send(n)),
        });
        assert!(executions <= 2, "{executions} with capacity {capacity:?}");
    }
}

fn pump<S: Send>(
    (sender, receiver): (S, mpsc::Receiver<u8>),
    send: fn(&S, u8) -> Result<(), mpsc::SendError<u8>>,
) {
    threads! {
        move || (0..10).for_each(|n| send(&sender, n).unwrap()),
        || assert!(receiver.into_iter().eq(0..10)),
    };
}
