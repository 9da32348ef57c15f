//! Each module has the tests that get the verdict of its name.

mod deadlock;
mod panic;

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::*};
use std::time::Duration;
use tokio::sync::{Mutex, Notify, mpsc, oneshot, watch};
use tokio::task::{JoinSet, spawn, yield_now};
use tokio::time::{sleep, timeout};

const SECOND: Duration = Duration::from_secs(1);

mod data_race {
    use super::*;

    /// Two looks at one channel take turns in fsv, which must not order what comes before them.
    #[tokio::test(flavor = "multi_thread")]
    async fn a_look_at_a_channel_orders_nothing() {
        static mut DATA: u32 = 0;
        static FLAG: AtomicBool = AtomicBool::new(false);
        let (send, receive) = mpsc::channel::<()>(1);
        let task = spawn(async move { (unsafe { DATA = 1 }, send.capacity(), FLAG.store(true, Relaxed), send) });
        if FLAG.load(Relaxed) && receive.capacity() == 1 {
            unsafe { DATA = 2 };
        }
        task.await.unwrap();
    }
}

mod livelock {
    use super::*;

    #[tokio::test]
    async fn a_task_spins_on_the_only_thread() {
        static FLAG: AtomicBool = AtomicBool::new(false);
        spawn(async { FLAG.store(true, SeqCst) });
        while !FLAG.load(SeqCst) {}
    }

    #[tokio::test]
    async fn a_task_yields_in_vain() {
        static FLAG: AtomicBool = AtomicBool::new(false);
        while !FLAG.load(SeqCst) {
            yield_now().await;
        }
    }
}

mod bounded {
    use super::*;

    #[tokio::test]
    async fn a_busy_task_times_out() {
        assert!(timeout(SECOND / 100, async { loop { yield_now().await } }).await.is_err());
    }
}

mod incomplete {
    use tokio::io::{AsyncReadExt, AsyncWriteExt};

    #[tokio::test(flavor = "multi_thread")]
    async fn a_socket() {
        let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
        let address = listener.local_addr().unwrap();
        tokio::spawn(async move { listener.accept().await.unwrap().0.write_u8(7).await });
        let byte = async { tokio::net::TcpStream::connect(address).await?.read_u8().await };
        assert_eq!(tokio::time::timeout(5 * super::SECOND, byte).await.unwrap().unwrap(), 7);
    }

    #[tokio::test]
    async fn a_process() {
        assert!(tokio::process::Command::new("true").status().await.unwrap().success());
    }

    #[tokio::test]
    async fn a_signal() {
        assert!(tokio::time::timeout(super::SECOND / 100, tokio::signal::ctrl_c()).await.is_err());
    }
}

mod unmodelled {
    #[fsv::model]
    fn a_socket_in_a_model() {
        tokio::runtime::Runtime::new().unwrap().block_on(tokio::net::UdpSocket::bind("127.0.0.1:0")).unwrap();
    }
}

mod verified {
    use super::*;

    #[tokio::test(flavor = "multi_thread")]
    async fn a_task_panics_unseen() {
        let (send, receive) = oneshot::channel::<()>();
        spawn(async { (send, panic!("nobody asks")).0 });
        assert!(receive.await.is_err());
    }

    #[tokio::test(flavor = "multi_thread")]
    async fn sleeps_end_in_order() {
        let nap = |length| async move { (sleep(length * SECOND).await, length).1 };
        assert_eq!(JoinSet::from_iter([3, 1, 2].map(nap)).join_all().await, [1, 2, 3]);
    }

    #[tokio::test(flavor = "multi_thread")]
    async fn a_task_ticks_in_the_background() {
        spawn(async { loop { sleep(SECOND).await } });
        sleep(3 * SECOND).await;
    }

    /// The closure runs inside a call of tokio's, which therefore cannot be one step.
    #[tokio::test(flavor = "multi_thread")]
    async fn a_closure_waits_inside_a_primitive() {
        let ((send, receive), (go, wait)) = (watch::channel(0), std::sync::mpsc::channel());
        let task = spawn(async move { (send.send_modify(|it| *it = wait.recv().unwrap()), send) });
        go.send(u32::from(receive.has_changed().unwrap())).unwrap();
        task.await.unwrap();
    }

    #[fsv::model]
    fn a_model_has_a_runtime() {
        let total = Arc::new(Mutex::new(0));
        tokio::runtime::Runtime::new().unwrap().block_on(async {
            let theirs = total.clone();
            let task = spawn(async move { (sleep(SECOND).await, *theirs.lock().await += 1) });
            *total.lock().await += 1;
            task.await.unwrap();
        });
        assert_eq!(*total.blocking_lock(), 2);
    }

    #[tokio::test]
    #[fsv::model]
    async fn a_test_of_tokios_is_a_model() {
        spawn(yield_now()).await.unwrap();
    }

    #[fsv::model]
    #[tokio::test]
    async fn a_model_is_a_test_of_tokios() {
        spawn(yield_now()).await.unwrap();
    }
}
