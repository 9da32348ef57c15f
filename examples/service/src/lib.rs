//! A service that answers requests from a cache, and finishes those that it has taken before it stops.

pub mod cache;

use cache::Cache;
use std::sync::Arc;
use std::time::Duration;
use tokio::sync::{mpsc, oneshot};
use tokio::task::JoinSet;

pub struct Request {
    pub key: u32,
    /// With a deadline, the answer may be `None`.
    pub deadline: Option<Duration>,
    pub reply: oneshot::Sender<Option<u32>>,
}

async fn answer(cache: Arc<Cache>, request: Request) {
    let value = match request.deadline {
        Some(deadline) => tokio::time::timeout(deadline, cache.get(request.key))
            .await
            .ok(),
        None => Some(cache.get(request.key).await),
    };
    let _ = request.reply.send(value);
}

pub async fn serve(
    cache: Arc<Cache>,
    mut requests: mpsc::UnboundedReceiver<Request>,
    mut stop: oneshot::Receiver<()>,
) {
    let mut handlers = JoinSet::new();
    loop {
        tokio::select! {
            Some(request) = requests.recv() => handlers.spawn(answer(cache.clone(), request)),
            _ = &mut stop => break,
        };
    }
    requests.close();
    while let Some(request) = requests.recv().await {
        handlers.spawn(answer(cache.clone(), request));
    }
    handlers.join_all().await;
}

#[cfg(test)]
async fn two_requests_and_a_shutdown(cache: Cache) {
    let (cache, (requests, queue), (stop, stopped)) = (
        Arc::new(cache),
        mpsc::unbounded_channel(),
        oneshot::channel(),
    );
    let server = tokio::spawn(serve(cache.clone(), queue, stopped));
    let [hurried, patient] = [Some(Duration::from_secs(1)), None].map(|deadline| {
        let (reply, answer) = oneshot::channel();
        requests
            .send(Request {
                key: 7,
                deadline,
                reply,
            })
            .ok()
            .unwrap();
        answer
    });
    stop.send(()).unwrap();
    server.await.unwrap();
    assert_eq!((hurried.await, patient.await), (Ok(None), Ok(Some(70))));
    assert_eq!(cache.loads.load(std::sync::atomic::Ordering::Relaxed), 1);
}

#[cfg(test)]
#[tokio::test(flavor = "multi_thread")]
async fn a_cancelled_load_is_abandoned() {
    two_requests_and_a_shutdown(Cache::new(false)).await;
}

#[cfg(test)]
#[tokio::test(flavor = "multi_thread")]
async fn a_cancelled_load_is_taken_over() {
    two_requests_and_a_shutdown(Cache::new(true)).await;
}
