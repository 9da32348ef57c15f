//! Tests that every 1.x version of tokio can compile.

#![cfg(test)]

use std::sync::Arc;
use tokio::sync::{Mutex, mpsc, oneshot, watch};

tokio::task_local!(static NUMBER: u32);

#[tokio::test(flavor = "multi_thread")]
async fn each_primitive() {
    let ((send, mut queue), (reply, answer), (publish, mut latest)) = (mpsc::channel(1), oneshot::channel(), watch::channel(0));
    let total = Arc::new(Mutex::new(0));
    let theirs = total.clone();
    let task = tokio::spawn(NUMBER.scope(1, async move {
        *theirs.lock().await += 1;
        send.send(1).await.unwrap();
        reply.send(()).unwrap();
        tokio::time::sleep(std::time::Duration::from_secs(60)).await;
        publish.send(NUMBER.with(|it| *it)).unwrap();
    }));
    assert_eq!((queue.recv().await, answer.await), (Some(1), Ok(())));
    latest.changed().await.unwrap();
    task.await.unwrap();
    assert_eq!(*total.lock().await, 1);
    tokio::fs::metadata("Cargo.toml").await.unwrap();
}

#[tokio::test]
async fn each_branch() {
    tokio::select! {
        _ = async {} => {}
        _ = async {} => panic!("the second"),
    }
}
