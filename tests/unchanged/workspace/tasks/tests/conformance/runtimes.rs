use crate::{ms, panic_of, watched};
use std::future::pending;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU32, Ordering::SeqCst};
use tokio::runtime::{Builder, Handle, LocalRuntime, Runtime, RuntimeFlavor};
use tokio::sync::oneshot;

fn each_flavor(check: impl Fn(Runtime)) {
    check(Builder::new_current_thread().enable_all().build().unwrap());
    check(Runtime::new().unwrap());
}

#[test]
fn a_shutdown_drops_tasks_and_cancels_later_ones() {
    each_flavor(|runtime| {
        let ((value, is_dropped), handle) = (watched(), runtime.handle().clone());
        let early = runtime.spawn(async { tokio::spawn(async { (pending::<()>().await, value).0 }).await });
        drop(runtime);
        assert!(is_dropped() && early.is_finished());
        assert!(handle.block_on(handle.spawn(async {})).unwrap_err().is_cancelled());
    });
}

#[test]
fn a_shutdown_waits_for_a_blocking_task_that_has_begun() {
    each_flavor(|runtime| {
        let ((value, is_dropped), (begin, begun)) = (watched(), oneshot::channel());
        runtime.spawn_blocking(|| (begin.send(()), std::thread::sleep(ms(5)), drop(value)));
        runtime.block_on(begun).unwrap();
        drop(runtime);
        assert!(is_dropped());
    });
}

#[test]
fn a_shutdown_need_not_wait() {
    for shut_down in [Runtime::shutdown_background, |it: Runtime| it.shutdown_timeout(ms(2))] {
        let (runtime, (go, wait)) = (Runtime::new().unwrap(), oneshot::channel::<()>());
        runtime.spawn_blocking(|| wait.blocking_recv());
        shut_down(runtime);
        drop(go);
    }
}

#[test]
fn a_runtime_is_entered() {
    each_flavor(|runtime| {
        assert!(Handle::try_current().unwrap_err().is_missing_context());
        assert!(panic_of(|| tokio::spawn(async {})).starts_with("there is no reactor running"));
        let task = {
            let _entered = runtime.enter();
            assert_eq!(Handle::current().id(), runtime.handle().id());
            tokio::spawn(tokio::time::sleep(ms(1)))
        };
        runtime.block_on(task).unwrap();
    });
}

#[test]
fn tasks_outlive_a_block_on() {
    let runtime = Builder::new_current_thread().name("named").build().unwrap();
    let (send, receive) = oneshot::channel();
    let task = runtime.spawn(receive);
    runtime.block_on(tokio::task::yield_now());
    assert_eq!((runtime.metrics().num_alive_tasks(), runtime.metrics().num_workers()), (1, 1));
    send.send(1).unwrap();
    assert_eq!(runtime.block_on(task).unwrap(), Ok(1));
    assert_eq!((runtime.handle().runtime_flavor(), runtime.handle().name()), (RuntimeFlavor::CurrentThread, Some("named")));
    assert!(panic_of(|| runtime.block_on(async { tokio::time::sleep(ms(1)).await })).contains("timers are disabled"));
}

#[test]
fn two_threads_block_on_one_core() {
    let runtime = Builder::new_current_thread().build().unwrap();
    let work = || runtime.block_on(async { tokio::spawn(async { 1 }).await.unwrap() });
    std::thread::scope(|scope| assert_eq!((scope.spawn(work), work()).1, 1));
}

#[test]
fn a_runtime_is_not_dropped_in_a_task() {
    let (outer, inner) = (Runtime::new().unwrap(), Runtime::new().unwrap());
    assert!(panic_of(|| outer.block_on(async { drop(inner) })).starts_with("Cannot drop a runtime"));
}

#[test]
fn threads_have_their_names_and_callbacks() {
    thread_local!(static IS_SET_UP: std::cell::Cell<bool> = const { std::cell::Cell::new(false) });
    let running = Arc::new(AtomicU32::new(0));
    let (started, stopped) = (running.clone(), running.clone());
    let runtime = Builder::new_multi_thread()
        .thread_name("helper")
        .thread_stack_size(16 << 20)
        .on_thread_start(move || (IS_SET_UP.set(true), _ = started.fetch_add(1, SeqCst)).0)
        .on_thread_stop(move || _ = stopped.fetch_sub(1, SeqCst))
        .build()
        .unwrap();
    let task = runtime.spawn(async { IS_SET_UP.get() && std::thread::current().name() == Some("helper") });
    assert!(runtime.block_on(task).unwrap());
    drop(runtime);
    assert_eq!(running.load(SeqCst), 0);
}

#[test]
fn a_park_callback_can_wake_a_task() {
    let notify = Arc::new(tokio::sync::Notify::new());
    let theirs = notify.clone();
    let runtime = Builder::new_current_thread().on_thread_park(move || theirs.notify_one()).build().unwrap();
    runtime.block_on(notify.notified());
}

#[test]
fn one_blocking_thread_runs_one_task_at_a_time() {
    static IS_BUSY: AtomicBool = AtomicBool::new(false);
    let runtime = Builder::new_current_thread().max_blocking_threads(1).build().unwrap();
    let work = || (assert!(!IS_BUSY.swap(true, SeqCst)), IS_BUSY.store(false, SeqCst)).0;
    for task in [runtime.spawn_blocking(work), runtime.spawn_blocking(work)] {
        runtime.block_on(task).unwrap();
    }
}

#[test]
fn a_local_runtime_takes_any_future() {
    let (runtime, shared) = (LocalRuntime::new().unwrap(), std::rc::Rc::new(4));
    let task = runtime.spawn_local(async { tokio::task::spawn_local(async move { *shared }).await });
    assert_eq!(runtime.block_on(task).unwrap().unwrap(), 4);
}

#[test]
fn the_main_attribute_works_in_both_flavors() {
    #[tokio::main]
    async fn many() -> RuntimeFlavor {
        Handle::current().runtime_flavor()
    }
    #[tokio::main(flavor = "current_thread")]
    async fn one() -> RuntimeFlavor {
        Handle::current().runtime_flavor()
    }
    assert_eq!((many(), one()), (RuntimeFlavor::MultiThread, RuntimeFlavor::CurrentThread));
}

#[test]
fn a_timer_needs_its_runtime() {
    each_flavor(|runtime| {
        let (handle, nap) = (runtime.handle().clone(), runtime.block_on(async { Some(tokio::time::sleep(ms(60_000))) }));
        drop(runtime);
        assert!(panic_of(|| handle.block_on(nap.unwrap())).contains("it is being shutdown"));
    });
}

#[test]
fn guards_are_dropped_in_order() {
    let runtime = Builder::new_current_thread().build().unwrap();
    let (outer, inner) = (runtime.enter(), runtime.enter());
    assert!(panic_of(|| (drop(outer), inner)).contains("dropped out of order"));
}

#[tokio::test]
async fn one_thread_is_the_only_worker() {
    assert_eq!(tokio::runtime::worker_index(), Some(0));
    assert_eq!(tokio::task::spawn_blocking(tokio::runtime::worker_index).await.unwrap(), None);
}
