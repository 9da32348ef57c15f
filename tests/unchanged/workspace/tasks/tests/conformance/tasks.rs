use crate::{both, panic_of, watched};
use std::cell::{Cell, RefCell};
use std::future::pending;
use std::rc::Rc;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use tokio::sync::{mpsc, oneshot};
use tokio::task::{self, JoinSet, LocalSet, spawn, spawn_blocking, spawn_local, yield_now};

tokio::task_local!(static NUMBER: u32);

both! {
    async fn a_task_returns_its_output() {
        assert_eq!(spawn(async { spawn(async { String::from("x") }).await.unwrap() }).await.unwrap(), "x");
    }

    async fn a_panic_goes_to_the_handle() {
        let task = spawn(async { panic!("no {}", 1) });
        let (id, error) = (task.id(), task.await.unwrap_err());
        assert!(error.is_panic() && !error.is_cancelled() && error.id() == id);
        assert_eq!(error.to_string(), format!("task {id} panicked with message \"no 1\""));
        assert!(error.try_into_panic().is_ok());
    }

    async fn an_abort_drops_the_future_before_the_handle_is_ready() {
        let (value, is_dropped) = watched();
        let task = spawn(async move { (pending::<()>().await, value).0 });
        task.abort_handle().abort();
        let error = task.await.unwrap_err();
        assert!(error.is_cancelled() && is_dropped());
        assert_eq!(std::io::Error::from(error).to_string(), "task was cancelled");
    }

    async fn an_abort_after_the_end_changes_nothing() {
        let task = spawn(async { 1 });
        while !task.is_finished() {
            yield_now().await;
        }
        task.abort();
        assert_eq!(task.await.unwrap(), 1);
    }

    async fn a_task_aborts_itself_at_its_next_await() {
        let (send, own) = oneshot::channel::<task::AbortHandle>();
        let task = spawn(async move { (own.await.unwrap().abort(), yield_now().await, unreachable!()).0 });
        send.send(task.abort_handle()).unwrap();
        assert!(task.await.unwrap_err().is_cancelled());
    }

    async fn a_detached_task_runs_and_its_output_is_dropped() {
        let (send, receive) = oneshot::channel::<()>();
        drop(spawn(async { send }));
        assert!(receive.await.is_err());
    }

    async fn a_handle_is_awaited_by_two_tasks_in_turn() {
        let (send, receive) = oneshot::channel();
        let mut task = spawn(receive);
        assert!(futures::poll!(&mut task).is_pending());
        let heir = spawn(task);
        send.send(3).unwrap();
        assert_eq!(heir.await.unwrap().unwrap(), Ok(3));
    }

    async fn ids_differ() {
        let tasks = [spawn(async { task::id() }), spawn_blocking(task::id)];
        let ids = tasks.each_ref().map(|it| it.id());
        assert!(ids[0] != ids[1] && task::try_id().is_none());
        for (task, id) in tasks.into_iter().zip(ids) {
            assert_eq!(task.await.unwrap(), id);
        }
    }

    async fn a_blocking_task_may_block() {
        let (send, mut receive) = mpsc::channel(1);
        let task = spawn_blocking(move || {
            let value = receive.blocking_recv();
            tokio::runtime::Handle::current().block_on(async { value })
        });
        send.send(5).await.unwrap();
        assert_eq!(task.await.unwrap(), Some(5));
    }

    async fn an_async_task_may_not() {
        let (_send, receive) = oneshot::channel::<()>();
        assert!(panic_of(|| receive.blocking_recv()).starts_with("Cannot block the current thread"));
        let handle = tokio::runtime::Handle::current();
        assert!(panic_of(|| handle.block_on(async {})).starts_with("Cannot start a runtime"));
    }

    async fn a_blocking_task_that_has_begun_is_not_aborted() {
        let ((begin, begun), (go, wait)) = (oneshot::channel(), oneshot::channel());
        let task = spawn_blocking(|| (begin.send(()), wait.blocking_recv()).1);
        begun.await.unwrap();
        task.abort();
        go.send(1).unwrap();
        assert_eq!(task.await.unwrap(), Ok(1));
    }

    async fn a_loop_that_yields_lets_the_others_run() {
        let flag = Arc::new(AtomicBool::new(false));
        let theirs = flag.clone();
        spawn(async move { theirs.store(true, SeqCst) });
        while !flag.load(SeqCst) {
            yield_now().await;
        }
    }

    async fn task_locals_follow_their_task() {
        let tasks = [1, 2].map(|number| spawn(NUMBER.scope(number, async { (yield_now().await, NUMBER.get()).1 })));
        assert!(NUMBER.try_with(|_| ()).is_err());
        for (task, number) in tasks.into_iter().zip(1..) {
            assert_eq!(task.await.unwrap(), number);
        }
    }

    async fn a_set_joins_in_the_order_of_the_ends() {
        let (mut set, (send, receive)) = (JoinSet::new(), oneshot::channel());
        let slow = set.spawn(async { receive.await.unwrap() });
        set.spawn_blocking(|| 1);
        assert_eq!((set.len(), set.join_next().await.unwrap().unwrap()), (2, 1));
        assert!(set.try_join_next().is_none());
        send.send(2).unwrap();
        assert_eq!(set.join_next_with_id().await.unwrap().unwrap(), (slow.id(), 2));
        assert!(set.join_next().await.is_none() && set.is_empty());
    }

    async fn a_set_aborts_its_tasks_unless_they_are_detached() {
        let ((kept, is_kept), (lost, is_lost)) = (oneshot::channel(), oneshot::channel::<()>());
        let mut set = JoinSet::from_iter([async { kept.send(()).unwrap() }]);
        set.detach_all();
        set.spawn(async { (pending::<()>().await, lost).0 });
        drop(set);
        assert!(is_kept.await.is_ok() && is_lost.await.is_err());
    }

    async fn a_set_shuts_down() {
        let (mut set, (value, is_dropped)) = (JoinSet::new(), watched());
        set.spawn(async { (pending::<()>().await, value).0 });
        set.shutdown().await;
        assert!(is_dropped() && set.is_empty());
    }

    async fn local_tasks_share_an_rc() {
        let (local, count) = (LocalSet::new(), Rc::new(Cell::new(0)));
        let add = || {
            let count = count.clone();
            async move { (yield_now().await, count.set(count.get() + 1)).1 }
        };
        let early = local.spawn_local(add());
        local.run_until(async { (spawn_local(add()).await.unwrap(), early.await.unwrap()) }).await;
        {
            let _entered = local.enter();
            spawn_local(add());
        }
        assert_eq!(count.get(), 2);
        local.await;
        assert_eq!(count.get(), 3);
    }

    async fn a_local_task_is_woken_by_another_thread() {
        let mut set = JoinSet::new();
        let local = LocalSet::new();
        set.spawn_local_on(async { spawn_blocking(|| 1).await.unwrap() }, &local);
        assert_eq!(local.run_until(set.join_all()).await, [1]);
    }

    async fn a_local_set_drops_its_tasks() {
        let (local, (value, is_dropped)) = (LocalSet::new(), watched());
        let task = local.spawn_local(async { (pending::<()>().await, value).0 });
        drop(local);
        assert!(is_dropped() && task.await.unwrap_err().is_cancelled());
        assert!(panic_of(|| spawn_local(async {})).contains("outside of a `task::LocalSet`"));
    }

    async fn select_has_guards_patterns_and_an_else() {
        let found = tokio::select! {
            _ = async { 1 }, if false => 1,
            Some(()) = async { None } => 2,
            else => 3,
        };
        assert_eq!((found, tokio::join!(async { 1 }, async { 2 })), (3, (1, 2)));
    }
}

#[tokio::test]
async fn the_tasks_of_one_thread_share_its_locals() {
    thread_local!(static LOG: RefCell<Vec<u32>> = const { RefCell::new(Vec::new()) });
    let thread = spawn(async { (LOG.with_borrow_mut(|it| it.push(1)), std::thread::current().id()).1 });
    assert_eq!((thread.await.unwrap(), LOG.take()), (std::thread::current().id(), vec![1]));
    assert!(panic_of(|| task::block_in_place(|| ())).contains("`current_thread` runtime"));
}

#[tokio::test]
async fn a_task_that_is_always_ready_runs_out_of_budget() {
    let (send, mut receive) = mpsc::unbounded_channel();
    (0..200).for_each(|it| send.send(it).unwrap());
    let mut drain = Box::pin(async { while receive.recv().await != Some(199) {} });
    assert!(futures::poll!(&mut drain).is_pending());
    drain.await;
}

#[tokio::test(flavor = "multi_thread", worker_threads = 1)]
async fn block_in_place_frees_the_only_worker() {
    let outer = spawn(async {
        let inner = spawn(async { 7 });
        task::block_in_place(|| tokio::runtime::Handle::current().block_on(inner))
    });
    assert_eq!(outer.await.unwrap().unwrap(), 7);
}

#[tokio::test(flavor = "multi_thread", worker_threads = 1)]
async fn one_worker_polls_one_task_at_a_time() {
    static IS_BUSY: AtomicBool = AtomicBool::new(false);
    let work = || async { (assert!(!IS_BUSY.swap(true, SeqCst)), IS_BUSY.store(false, SeqCst)).0 };
    JoinSet::from_iter([work(), work()]).join_all().await;
}

#[test]
fn the_tasks_of_one_worker_share_its_locals_until_the_shutdown() {
    thread_local!(static KEPT: RefCell<Vec<crate::SetOnDrop>> = const { RefCell::new(Vec::new()) });
    let runtime = tokio::runtime::Builder::new_multi_thread().worker_threads(1).build().unwrap();
    let (value, is_dropped) = watched();
    runtime.block_on(runtime.spawn(async { KEPT.with_borrow_mut(|it| it.push(value)) })).unwrap();
    assert_eq!(runtime.block_on(runtime.spawn(async { KEPT.with_borrow(Vec::len) })).unwrap(), 1);
    drop(runtime);
    assert!(is_dropped());
}
