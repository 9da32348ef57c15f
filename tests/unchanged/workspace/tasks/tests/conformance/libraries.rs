//! What is not replaced, and runs on what is.

use crate::{both, ms};
use futures::FutureExt;
use futures::stream::FuturesUnordered;
use std::sync::Arc;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::sync::{Barrier, OnceCell, RwLock, broadcast, mpsc, watch};
use tokio::time::sleep;
use tokio_stream::StreamExt;
use tokio_util::sync::CancellationToken;

both! {
    async fn a_duplex_carries_bytes() {
        let (mut near, mut far) = tokio::io::duplex(2);
        let writer = tokio::spawn(async move { far.write_all(b"abc").await.unwrap() });
        let mut text = String::new();
        near.read_to_string(&mut text).await.unwrap();
        assert_eq!((&*text, writer.await.unwrap()), ("abc", ()));
    }

    async fn a_file_is_read() {
        assert!(tokio::fs::metadata("Cargo.toml").await.unwrap().is_file());
    }

    async fn a_token_stops_a_tracked_task() {
        let (token, tracker) = (CancellationToken::new(), tokio_util::task::TaskTracker::new());
        tracker.spawn(token.child_token().cancelled_owned());
        tracker.close();
        token.cancel();
        tracker.wait().await;
    }

    async fn a_stream_ends_with_its_channel() {
        let (send, receive) = mpsc::channel(1);
        tokio::spawn(async move { (send.send(1).await, send.send(2).await) });
        assert_eq!(tokio_stream::wrappers::ReceiverStream::new(receive).collect::<Vec<_>>().await, [1, 2]);
    }

    async fn sleeps_are_unordered_futures() {
        let naps = FuturesUnordered::from_iter([40, 1].map(|length| sleep(ms(length)).map(move |()| length)));
        assert_eq!(naps.fold(0, |sum, it| sum + it).await, 41);
    }

    async fn a_broadcast_reaches_each_receiver() {
        let send = broadcast::Sender::new(2);
        let tasks = [(); 2].map(|()| {
            let mut receive = send.subscribe();
            tokio::spawn(async move { receive.recv().await })
        });
        send.send(1).unwrap();
        for task in tasks {
            assert_eq!(task.await.unwrap(), Ok(1));
        }
    }

    async fn a_watch_ends_on_its_last_value() {
        let (send, mut receive) = watch::channel(0);
        tokio::spawn(async move { (send.send(1), send.send_modify(|it| *it += 1)) });
        while receive.changed().await.is_ok() {}
        assert_eq!(*receive.borrow(), 2);
    }

    async fn a_barrier_orders_a_write_before_a_read() {
        let shared = Arc::new((Barrier::new(2), RwLock::new(0), OnceCell::new()));
        let theirs = shared.clone();
        tokio::spawn(async move {
            *theirs.1.write().await = *theirs.2.get_or_init(|| async { 1 }).await;
            theirs.0.wait().await
        });
        let first = *shared.2.get_or_init(|| async { 2 }).await;
        shared.0.wait().await;
        assert_eq!(*shared.1.read().await, first);
    }
}

#[tokio::test(start_paused = true)]
async fn a_delay_queue_expires_in_order() {
    let mut queue = tokio_util::time::DelayQueue::new();
    let _keys = [queue.insert('b', ms(20)), queue.insert('a', ms(10))];
    assert_eq!(queue.map(|it| it.into_inner()).collect::<Vec<_>>().await, ['a', 'b']);
}
