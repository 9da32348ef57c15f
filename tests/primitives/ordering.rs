//! Each primitive orders what std promises, and no more.

use crate::{Plain, fails, verified};
use fsv::model::Kind;
use fsv::sync::atomic::{AtomicBool, Ordering::Relaxed};
use fsv::sync::*;
use fsv::{thread, threads};

/// One thread writes and then calls `first`. Another writes if `second` then says so.
fn hand_over(first: impl FnOnce() + Send, second: impl FnOnce() -> bool + Send) {
    let data = Plain::default();
    threads! {
        || (data.bump(), first()),
        || if second() { data.bump() },
    };
}

/// As `hand_over`, where a relaxed flag makes sure that `second` comes after `first`.
fn one_after_the_other(first: impl FnOnce() + Send, second: impl FnOnce() + Send) {
    let flag = AtomicBool::new(false);
    hand_over(
        || (first(), flag.store(true, Relaxed)).1,
        || flag.load(Relaxed) && (second(), true).1,
    );
}

#[test]
fn a_message_orders_its_send_before_its_receive() {
    verified(|| {
        let (sender, receiver) = mpsc::channel();
        hand_over(|| sender.send(()).unwrap(), move || receiver.recv().is_ok());
    });
    for capacity in 0..2 {
        verified(|| {
            let (sender, receiver) = mpsc::sync_channel(capacity);
            hand_over(|| sender.send(()).unwrap(), move || receiver.recv().is_ok());
        });
    }
}

#[test]
fn a_receive_is_ordered_before_the_send_that_needs_its_slot() {
    for capacity in 0..3 {
        let model = |sends: usize| {
            let (sender, receiver) = mpsc::sync_channel(capacity);
            let receiver = Mutex::new(receiver);
            hand_over(
                || _ = receiver.lock().unwrap().recv(),
                move || (0..sends).all(|_| sender.send(()).is_ok()),
            );
        };
        verified(|| model(capacity + 1));
        fails(Kind::DataRace, || model(capacity));
    }
}

#[test]
fn disconnection_orders() {
    verified(|| {
        let (sender, receiver) = mpsc::channel::<()>();
        hand_over(|| drop(sender), move || receiver.recv().is_err());
    });
    verified(|| {
        let (sender, receiver) = mpsc::sync_channel(1);
        hand_over(|| drop(receiver), || sender.send(()).is_err());
    });
}

#[test]
fn sends_do_not_order_each_other() {
    fails(Kind::DataRace, || {
        let (sender, _receiver) = mpsc::channel();
        one_after_the_other(|| sender.send(()).unwrap(), || sender.send(()).unwrap());
    });
    fails(Kind::DataRace, || {
        let (sender, _receiver) = mpsc::sync_channel(2);
        one_after_the_other(|| sender.send(()).unwrap(), || sender.send(()).unwrap());
    });
}

#[test]
fn an_older_message_does_not_order_a_newer_send() {
    fails(Kind::DataRace, || {
        let (sender, receiver) = mpsc::channel();
        sender.send(()).unwrap();
        let receiver = Mutex::new(receiver);
        one_after_the_other(
            || _ = sender.send(()),
            || receiver.lock().unwrap().recv().unwrap(),
        );
    });
}

#[test]
fn readers_order_writers_but_not_each_other() {
    verified(|| {
        let lock = RwLock::new(());
        one_after_the_other(|| drop(lock.read()), || drop(lock.write()));
    });
    verified(|| {
        let lock = RwLock::new(());
        one_after_the_other(|| drop(lock.write()), || drop(lock.read()));
    });
    fails(Kind::DataRace, || {
        let lock = RwLock::new(());
        one_after_the_other(|| drop(lock.read()), || drop(lock.read()));
    });
}

#[test]
fn notifications_order_nothing() {
    fails(Kind::DataRace, || {
        let condvar = Condvar::new();
        one_after_the_other(|| condvar.notify_one(), || condvar.notify_all());
    });
}

#[test]
fn a_consumed_token_orders() {
    let mut builder = crate::builder();
    builder.spurious = 0;
    builder.check(|| {
        let data = Arc::new(Plain::default());
        let (main, theirs) = (thread::current(), data.clone());
        thread::spawn(move || (theirs.bump(), main.unpark()));
        thread::park();
        data.bump();
    });
    builder.check(|| {
        let notify = Notify::new();
        hand_over(|| notify.notify(), || (notify.wait(), true).1);
    });
}

#[test]
fn initialisation_and_barriers_order() {
    verified(|| {
        let cell = OnceLock::new();
        hand_over(|| cell.set(()).unwrap(), || cell.get().is_some());
    });
    verified(|| {
        let barrier = Barrier::new(2);
        hand_over(|| _ = barrier.wait(), || (barrier.wait(), true).1);
    });
}

#[test]
fn only_sole_ownership_of_an_arc_orders() {
    let model = |sees_alone: fn(Arc<()>) -> bool| {
        let first = Arc::new(());
        let second = first.clone();
        hand_over(|| drop(first), || sees_alone(second));
    };
    verified(|| model(|arc| Arc::into_inner(arc).is_some()));
    verified(|| model(|arc| Arc::try_unwrap(arc).is_ok()));
    verified(|| model(|mut arc| Arc::get_mut(&mut arc).is_some()));
    fails(Kind::DataRace, || {
        model(|arc| (Arc::strong_count(&arc) == 1, Box::leak(Box::new(arc))).0)
    });
}

#[test]
fn crossbeams_disconnection_orders_only_at_a_rendezvous() {
    let model = |capacity| {
        let (sender, receiver) = fsv::crossbeam::channel::bounded::<()>(capacity);
        hand_over(|| drop(sender), move || receiver.recv().is_err());
    };
    verified(|| model(0));
    fails(Kind::DataRace, || model(1));
}
