use super::*;

#[tokio::test(flavor = "multi_thread")]
async fn a_lock_is_released_between_check_and_act() {
    let stock = Arc::new(Mutex::new(1));
    let buy = |stock: Arc<Mutex<i32>>| async move {
        if *stock.lock().await > 0 {
            *stock.lock().await -= 1;
        }
    };
    JoinSet::from_iter([buy(stock.clone()), buy(stock.clone())]).join_all().await;
    assert_eq!(*stock.lock().await, 0);
}

#[tokio::test]
async fn tasks_of_one_thread_run_in_any_order() {
    assert_eq!(JoinSet::from_iter([1, 2].map(|it| async move { it })).join_all().await, [1, 2]);
}

#[tokio::test]
async fn local_tasks_do_too() {
    let (mut set, local) = (JoinSet::new(), tokio::task::LocalSet::new());
    [1, 2].map(|it| set.spawn_local_on(async move { it }, &local));
    assert_eq!(local.run_until(set.join_all()).await, [1, 2]);
}

#[tokio::test]
async fn select_takes_its_last_branch() {
    tokio::select! {
        () = async {} => {}
        () = std::future::pending() => {}
        () = async {} => panic!("the third"),
    }
}

async fn take_two(queue: &mut mpsc::UnboundedReceiver<u32>) -> u32 {
    let first = queue.recv().await.unwrap();
    first + queue.recv().await.unwrap()
}

#[tokio::test(start_paused = true)]
async fn select_cancels_half_a_read() {
    let (send, mut queue) = mpsc::unbounded_channel();
    spawn(async move { (send.send(1), sleep(2 * SECOND).await, send.send(2), send.send(4)) });
    let sum = tokio::select! {
        sum = take_two(&mut queue) => sum,
        () = sleep(SECOND) => take_two(&mut queue).await,
    };
    assert_eq!(sum, 3);
}

#[tokio::test]
async fn an_abort_cancels_half_a_read() {
    let (send, mut queue) = mpsc::unbounded_channel();
    send.send(1).unwrap();
    let task = spawn(async move { take_two(&mut queue).await });
    sleep(SECOND).await;
    task.abort();
    task.await.unwrap();
}

#[tokio::test(flavor = "multi_thread")]
async fn tasks_see_weak_memory() {
    static FLAGS: [AtomicBool; 2] = [const { AtomicBool::new(false) }; 2];
    let enter = |me: usize| async move { (FLAGS[me].store(true, Release), FLAGS[1 - me].load(Acquire)).1 };
    assert_ne!(JoinSet::from_iter([enter(0), enter(1)]).join_all().await, [false; 2]);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_look_at_a_channel_is_stale() {
    static FLAG: AtomicBool = AtomicBool::new(false);
    let (send, mut receive) = mpsc::unbounded_channel();
    spawn(async move { (send.send(()), FLAG.store(true, Relaxed)) });
    assert!(!FLAG.load(Relaxed) || receive.try_recv().is_ok());
}

#[tokio::test(flavor = "multi_thread")]
async fn two_timers_expire_together() {
    assert!(timeout(SECOND, spawn(sleep(SECOND))).await.is_ok());
}

#[tokio::test(flavor = "multi_thread")]
async fn a_blocking_task_is_aborted_before_it_begins() {
    let task = tokio::task::spawn_blocking(|| ());
    task.abort();
    task.await.unwrap();
}

#[tokio::test]
async fn an_assertion_fails_in_a_task() {
    spawn(async { assert_eq!(1, 2) }).await.unwrap();
}

#[test]
fn a_task_sees_another_dropped_by_the_shutdown() {
    static HAS_SEEN: AtomicBool = AtomicBool::new(false);
    let (runtime, (send, receive)) = (tokio::runtime::Runtime::new().unwrap(), oneshot::channel::<()>());
    runtime.spawn(async { HAS_SEEN.store(receive.await.is_err(), SeqCst) });
    runtime.spawn(async { (std::future::pending::<()>().await, send) });
    drop(runtime);
    assert!(!HAS_SEEN.load(SeqCst));
}

#[fsv::model]
fn in_a_model_any_timeout_can_expire() {
    tokio::runtime::Runtime::new().unwrap().block_on(async { timeout(SECOND, spawn(async {})).await.unwrap().unwrap() });
}

#[fsv::model]
fn on_one_thread_too() {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_time().build().unwrap();
    runtime.block_on(async { timeout(SECOND, spawn(async {})).await.unwrap().unwrap() });
}

thread_local!(static REQUEST: std::cell::Cell<u32> = const { std::cell::Cell::new(0) });

#[tokio::test(flavor = "multi_thread")]
async fn a_task_moves_to_another_worker() {
    let task = spawn(async { (REQUEST.set(1), yield_now().await, REQUEST.get()).2 });
    assert_eq!(task.await.unwrap(), 1);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_blocking_task_finds_what_another_has_left() {
    tokio::task::spawn_blocking(|| REQUEST.set(1)).await.unwrap();
    assert_eq!(tokio::task::spawn_blocking(|| REQUEST.get()).await.unwrap(), 0);
}

#[tokio::test]
async fn the_select_of_futures_takes_each_branch() {
    let [mut first, mut second] = [1, 2].map(futures::future::ready);
    assert_eq!(futures::select! { it = first => it, it = second => it }, 1);
}

#[tokio::test]
async fn and_the_other_one_too() {
    let [mut first, mut second] = [1, 2].map(futures::future::ready);
    assert_eq!(futures::select! { it = first => it, it = second => it }, 2);
}

#[tokio::test]
async fn a_map_of_streams_begins_anywhere() {
    use tokio_stream::{StreamExt, StreamMap, iter};
    let first = async || StreamMap::from_iter([1, 2].map(|it| (it, iter([it])))).next().await;
    assert!(first().await >= first().await);
}
