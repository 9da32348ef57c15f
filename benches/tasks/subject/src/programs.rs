//! Six programs with a bug, and six without.

use crate::atomic::{AtomicBool, Ordering::SeqCst};
use std::sync::Arc;
use std::time::Duration;
use tokio::sync::{Mutex, Notify, Semaphore, mpsc, oneshot, watch};
use tokio::task::JoinSet;
use tokio::time::{sleep, timeout};

async fn withdraw_twice(hold_the_lock: bool) {
    let balance = Arc::new(Mutex::new(10));
    let mut tasks = JoinSet::new();
    for _ in 0..2 {
        let balance = balance.clone();
        tasks.spawn(async move {
            let mut guard = balance.lock().await;
            if *guard >= 10 {
                if !hold_the_lock {
                    drop(guard);
                    guard = balance.lock().await;
                }
                *guard -= 10;
            }
        });
    }
    while let Some(result) = tasks.join_next().await {
        result.unwrap();
    }
    assert_eq!(*balance.lock().await, 0);
}

pub async fn check_then_act() {
    withdraw_twice(false).await;
}

pub async fn check_and_act() {
    withdraw_twice(true).await;
}

pub async fn one_thread_switches_only_where_a_task_waits() {
    let flag = Arc::new(AtomicBool::new(false));
    let setter = flag.clone();
    let task = tokio::spawn(async move { setter.store(true, SeqCst) });
    assert!(!flag.load(SeqCst));
    task.await.unwrap();
    assert!(flag.load(SeqCst));
}

async fn wait_for_flag(register_first: bool) {
    let shared = Arc::new((Notify::new(), AtomicBool::new(false)));
    let theirs = shared.clone();
    let task = tokio::spawn(async move {
        theirs.1.store(true, SeqCst);
        theirs.0.notify_waiters();
    });
    let early = register_first.then(|| shared.0.notified());
    if !shared.1.load(SeqCst) {
        early.unwrap_or_else(|| shared.0.notified()).await;
    }
    task.await.unwrap();
}

pub async fn lost_notification() {
    wait_for_flag(false).await;
}

pub async fn kept_notification() {
    wait_for_flag(true).await;
}

pub async fn locks_in_two_orders() {
    let locks = Arc::new([Mutex::new(()), Mutex::new(())]);
    let tasks = [0, 1].map(|first| {
        let locks = locks.clone();
        tokio::spawn(async move {
            let _outer = locks[first].lock().await;
            let _inner = locks[1 - first].lock().await;
        })
    });
    for task in tasks {
        task.await.unwrap();
    }
}

async fn drain_then_stop(biased: bool) {
    let (jobs, mut queue) = mpsc::channel(1);
    let (stop, stopped) = oneshot::channel();
    jobs.send(1).await.unwrap();
    stop.send(()).unwrap();
    let job = if biased {
        tokio::select! { biased; job = queue.recv() => job, _ = stopped => None }
    } else {
        tokio::select! { job = queue.recv() => job, _ = stopped => None }
    };
    assert_eq!(job, Some(1));
}

pub async fn select_drops_a_job() {
    drain_then_stop(false).await;
}

pub async fn biased_select_keeps_it() {
    drain_then_stop(true).await;
}

pub async fn timeout_cancels_half_a_transfer() {
    let (from, to) = (Mutex::new(1), Arc::new(Mutex::new(0)));
    let slow = to.clone();
    let holder = tokio::spawn(async move {
        let _guard = slow.lock().await;
        sleep(Duration::from_secs(60)).await;
    });
    let transfer = async {
        *from.lock().await -= 1;
        *to.lock().await += 1;
    };
    let _ = timeout(Duration::from_secs(1), transfer).await;
    holder.await.unwrap();
    assert_eq!(*from.lock().await + *to.lock().await, 1);
}

pub async fn abort_loses_a_message() {
    let (input, mut pending) = mpsc::channel(1);
    let (output, mut done) = mpsc::channel(1);
    input.send(1).await.unwrap();
    output.send(0).await.unwrap();
    let relay = tokio::spawn(async move {
        let message = pending.recv().await.unwrap();
        output.send(message).await.unwrap();
    });
    assert_eq!(done.recv().await, Some(0));
    relay.abort();
    assert_eq!(done.recv().await, Some(1));
}

pub async fn an_actor_answers_each_caller() {
    let (requests, mut inbox) = mpsc::channel::<oneshot::Sender<u32>>(1);
    let actor = tokio::spawn(async move {
        let mut count = 0;
        while let Some(reply) = inbox.recv().await {
            count += 1;
            reply.send(count).unwrap();
        }
    });
    let callers = [requests.clone(), requests].map(|requests| {
        tokio::spawn(async move {
            let (reply, answer) = oneshot::channel();
            requests.send(reply).await.unwrap();
            answer.await.unwrap()
        })
    });
    let mut total = 0;
    for caller in callers {
        total += caller.await.unwrap();
    }
    assert_eq!(total, 3);
    actor.await.unwrap();
}

pub async fn a_permit_and_a_watch() {
    let permits = Arc::new(Semaphore::new(0));
    let (publish, mut latest) = watch::channel(0);
    let theirs = permits.clone();
    let task = tokio::spawn(async move {
        theirs.acquire().await.unwrap().forget();
        tokio::task::spawn_blocking(move || publish.send(1).unwrap())
            .await
            .unwrap();
    });
    permits.add_permits(1);
    latest.wait_for(|&value| value == 1).await.unwrap();
    task.await.unwrap();
}
