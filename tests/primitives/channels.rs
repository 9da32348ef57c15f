//! Channels on real threads, and crossbeam's macro and timers.

use crate::{MOMENT, assert_outcomes, everywhere, fails, panics};
use fsv::crossbeam::channel::*;
use fsv::model::Kind;
use fsv::sync::mpsc;
use fsv::threads;

#[test]
fn real_threads_lose_no_message() {
    const EACH: usize = 500;
    let (sender, receiver) = mpsc::channel();
    let (_, total) = threads! {
        producer[3]: |_| (0..EACH).for_each(|_| sender.send(1).unwrap()),
        move || receiver.iter().take(3 * EACH).sum::<usize>(),
    };
    assert_eq!(total, 3 * EACH);

    let ((left, from_left), (right, from_right)) = (bounded(0), bounded(2));
    let produce =
        |_| select!(send(left, 1) -> sent => sent, send(right, 1) -> sent => sent).unwrap();
    let consume =
        |_| select!(recv(from_left) -> got => got, recv(from_right) -> got => got).unwrap();
    let (_, totals) = threads! {
        producer[2]: |_| (0..EACH).for_each(produce),
        consumer[2]: |_| (0..EACH).map(consume).sum::<usize>(),
    };
    assert_eq!(totals, [EACH; 2]);
}

#[test]
fn a_channel_tells_its_state() {
    everywhere(|| {
        let (sender, receiver) = bounded(1);
        assert!(sender.is_empty() && receiver.same_channel(&receiver.clone()));
        sender.send(1).unwrap();
        assert_eq!(
            (receiver.len(), receiver.is_full(), sender.capacity()),
            (1, true, Some(1))
        );
        assert_eq!(
            sender.send_timeout(2, MOMENT),
            Err(SendTimeoutError::Timeout(2))
        );
        assert_eq!(format!("{:?}", sender.try_send(3)), "Err(Full(..))");
        drop(sender);
        assert!(receiver.try_iter().eq([1]));
        assert_eq!(format!("{:?}", receiver.try_recv()), "Err(Disconnected)");
    });
}

#[test]
fn select_tries_each_ready_arm_unless_biased() {
    let ready = |message| {
        let (sender, receiver) = unbounded();
        sender.send(message).unwrap();
        receiver
    };
    assert_outcomes([1, 2], || {
        select!(recv(ready(1)) -> got => got, recv(ready(2)) -> got => got).unwrap()
    });
    assert_outcomes([1], || {
        select_biased!(recv(ready(1)) -> got => got, recv(ready(2)) -> got => got).unwrap()
    });
}

#[test]
fn select_takes_every_form_of_arm() {
    everywhere(|| {
        let (sender, mut receiver) = bounded(1);
        let mut log = Vec::new();
        loop {
            select! {
                recv(&receiver) -> message => {
                    log.push(message.unwrap());
                    receiver = never();
                }
                default => if log.is_empty() { sender.send(1).unwrap() } else { break },
            }
        }
        let message = 2;
        assert_eq!(
            select!(send(sender, message) -> sent => sent),
            Err(SendError(2))
        );
        select!(default(MOMENT) => log.push(3));
        assert_eq!(log, [1, 3]);
    });
}

#[test]
fn a_timer_races_with_a_message() {
    assert_outcomes([false, true], || {
        let (sender, receiver) = unbounded();
        threads!(
            || sender.send(()),
            || select!(recv(receiver) -> _ => true, recv(after(MOMENT)) -> _ => false)
        )
        .1
    });
}

#[test]
fn timers_that_are_due_together_are_each_tried() {
    assert_outcomes([1, 2], || {
        let timer = after(MOMENT);
        select!(recv(timer) -> _ => 1, recv(timer) -> _ => 2)
    });
}

#[test]
fn timers_fire_once_or_periodically() {
    everywhere(|| {
        let (once, ticks) = (after(MOMENT), tick(MOMENT));
        assert!(once.recv().is_ok() && once.recv_timeout(MOMENT).is_err());
        let first = ticks.recv().unwrap();
        assert!(ticks.recv().unwrap() - first >= MOMENT);
    });
    fails(Kind::Deadlock, || _ = never::<()>().recv());
}

#[test]
fn a_loop_over_ticks_ends_with_its_message() {
    crate::everywhere_bounded(|| {
        let ((sender, done), ticks) = (bounded(0), tick(MOMENT));
        threads!(
            || sender.send(()).unwrap(),
            || while select!(recv(ticks) -> _ => true, recv(done) -> _ => false) {}
        );
    });
}

#[test]
fn readiness_takes_nothing() {
    everywhere(|| {
        let ((sender, receiver), (_idle, other)) = (bounded(0), unbounded::<()>());
        let mut select = Select::new();
        let (_, index) = (select.recv(&other), select.recv(&receiver));
        assert!(select.try_ready() == Err(TryReadyError) || receiver.try_recv().is_err());
        threads!(|| sender.send(1).unwrap(), || while select.ready() != index
            || receiver.try_recv() != Ok(1)
        {
        });
    });
}

#[test]
fn a_selected_operation_must_be_completed() {
    let (sender, _receiver) = unbounded::<()>();
    let mut select = Select::new();
    select.send(&sender);
    assert!(panics(|| drop(select.select())));
}
