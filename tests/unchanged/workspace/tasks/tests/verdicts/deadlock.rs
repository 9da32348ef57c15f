use super::*;

async fn hold_both(first: Arc<Mutex<()>>, second: Arc<Mutex<()>>) {
    let _outer = first.lock().await;
    yield_now().await;
    let _inner = second.lock().await;
}

#[tokio::test]
async fn locks_in_two_orders() {
    let (a, b) = (Arc::new(Mutex::new(())), Arc::new(Mutex::new(())));
    let one = spawn(hold_both(a.clone(), b.clone()));
    let two = spawn(hold_both(b, a));
    let _ = (one.await, two.await);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_notification_comes_too_early() {
    let notify = Arc::new(Notify::new());
    let theirs = notify.clone();
    spawn(async move { theirs.notify_waiters() });
    notify.notified().await;
}

#[tokio::test(flavor = "multi_thread")]
async fn a_reader_reads_again_behind_a_writer() {
    let lock = Arc::new(tokio::sync::RwLock::new(0));
    let theirs = lock.clone();
    spawn(async move { *theirs.write().await += 1 });
    let _guards = (lock.read().await, lock.read().await);
}

#[tokio::test]
async fn a_std_lock_is_held_across_an_await() {
    let lock = Arc::new(std::sync::Mutex::new(()));
    let (_guard, theirs) = (lock.lock(), lock.clone());
    spawn(async move { drop(theirs.lock()) }).await.unwrap();
}

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
async fn every_worker_blocks() {
    let barrier = Arc::new(std::sync::Barrier::new(3));
    let wait = |barrier: Arc<std::sync::Barrier>| async move { _ = barrier.wait() };
    JoinSet::from_iter([(); 3].map(|()| wait(barrier.clone()))).join_all().await;
}

#[tokio::test(flavor = "multi_thread")]
async fn the_shutdown_waits_for_a_blocking_task() {
    let (send, receive) = oneshot::channel::<()>();
    std::mem::forget(send);
    tokio::task::spawn_blocking(|| receive.blocking_recv());
}

#[tokio::test]
async fn a_local_task_is_never_woken() {
    let local = tokio::task::LocalSet::new();
    let task = local.spawn_local(async {
        std::future::pending::<()>().await;
    });
    local.run_until(async { task.await.unwrap() }).await;
}

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
async fn every_worker_waits_for_a_std_lock() {
    let lock = Arc::new(std::sync::Mutex::new(()));
    let _guard = lock.lock();
    for lock in [lock.clone(), lock.clone()] {
        spawn(async move { drop(lock.lock()) });
    }
    spawn(async {}).await.unwrap();
}
