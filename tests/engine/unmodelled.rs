//! What fsv cannot follow fails, and says where.

use crate::realistic::fails;
use fsv::model::Kind;
use fsv::sync::atomic::{AtomicU32, Ordering::*};
use fsv::sync::{Arc, Mutex, OnceLock};
use fsv::{thread, threads};

#[track_caller]
fn is_unmodelled(why: &str, model: impl Fn() + Sync) {
    let (report, _) = fails(Kind::Unmodelled, model);
    let words = report.split_whitespace().collect::<Vec<_>>().join(" ");
    for part in [why, "unmodelled.rs", "cargo fsv test"] {
        assert!(words.contains(part), "{report}");
    }
}

#[test]
#[cfg(unix)]
fn blocking_in_a_real_channel() {
    is_unmodelled("is blocked in", || {
        let (sender, receiver) = std::sync::mpsc::channel();
        thread::spawn(move || sender.send(()));
        receiver.recv().unwrap();
    });
}

#[test]
#[cfg(unix)]
fn spinning_on_a_real_atomic() {
    is_unmodelled("spins on", || {
        let flag = std::sync::Arc::new(std::sync::atomic::AtomicBool::new(false));
        let theirs = flag.clone();
        thread::spawn(move || theirs.store(true, SeqCst));
        while !flag.load(SeqCst) {
            std::hint::spin_loop();
        }
    });
}

#[test]
fn an_os_thread_that_uses_an_object_of_the_model() {
    is_unmodelled("did not start", || {
        let count = Arc::new(AtomicU32::new(0));
        let theirs = count.clone();
        let _ = std::thread::spawn(move || theirs.fetch_add(1, SeqCst)).join();
    });
}

#[test]
#[cfg(target_os = "linux")]
fn an_object_in_a_lazy_lock_of_std() {
    static LIST: std::sync::LazyLock<Mutex<Vec<u8>>> =
        std::sync::LazyLock::new(|| Mutex::new(vec![1]));
    is_unmodelled("`LazyLock`", || LIST.lock().unwrap().push(2));
}

#[test]
fn threads_that_share_no_object() {
    is_unmodelled("share none", || {
        let count = std::sync::atomic::AtomicU32::new(0);
        threads!(adder[2]: |_| count.store(count.load(SeqCst) + 1, SeqCst));
    });
}

#[test]
fn a_reference_into_a_static_outlives_its_execution() {
    static GREETING: OnceLock<String> = OnceLock::new();
    let kept = fsv::outcomes(|| {
        threads!(caller[2]: |i| GREETING.get_or_init(|| format!("hello {i}")).as_str()).0[0]
    });
    assert_eq!(kept, ["hello 0", "hello 1"].into());
}
