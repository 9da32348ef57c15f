//! Statics are fresh in each execution, whatever else uses them meanwhile.

use crate::verified;
use fsv::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use fsv::sync::*;
use fsv::{crossbeam::AtomicCell, parking_lot, threads};

static COUNT: AtomicUsize = AtomicUsize::new(10);
static LIST: Mutex<Vec<usize>> = Mutex::new(Vec::new());
static TABLE: RwLock<Vec<Arc<usize>>> = RwLock::new(Vec::new());
static PARKED: parking_lot::Mutex<Vec<usize>> = parking_lot::Mutex::new(Vec::new());
static CELL: AtomicCell<Option<&u8>> = AtomicCell::new(Some(&1));
static FIRST: OnceLock<Arc<usize>> = OnceLock::new();
static LAZY: LazyLock<Mutex<Vec<usize>>> = LazyLock::new(Mutex::default);
static MEETING: Barrier = Barrier::new(2);

fsv::lazy_static! {
    static ref SHARED: Arc<AtomicUsize> = Arc::default();
}

/// Each way to use a static, which returns how many uses came before.
const USES: [fn() -> usize; 8] = [
    || COUNT.fetch_add(1, Relaxed) - 10,
    || push(&mut LIST.lock().unwrap(), 0),
    || push(&mut TABLE.write().unwrap(), Arc::new(0)),
    || push(&mut PARKED.lock(), 0),
    || usize::from(CELL.take().is_none()),
    || usize::from(FIRST.set(Arc::new(0)).is_err()),
    || push(&mut LAZY.lock().unwrap(), 0),
    || SHARED.fetch_add(1, Relaxed),
];

fn push<T>(list: &mut Vec<T>, value: T) -> usize {
    list.push(value);
    list.len() - 1
}

#[test]
fn models_and_plain_threads_share_no_state() {
    let check = || {
        for use_it in USES {
            verified(|| {
                let (a, b) = threads!(use_it, use_it);
                assert_eq!(a + b, 1);
            });
        }
    };
    let use_natively = || USES.map(|use_it| use_it());
    std::thread::scope(|scope| {
        for _ in 0..3 {
            scope.spawn(|| (0..10).for_each(|_| check()));
        }
        assert_eq!(use_natively(), [0; 8]);
        for _ in 0..1000 {
            use_natively();
        }
    });
    check();
    assert_eq!(use_natively(), [1001, 1001, 1001, 1001, 1, 1, 1001, 1001]);
}

#[test]
fn a_static_barrier_starts_empty() {
    assert_eq!(verified(|| _ = threads!(worker[2]: |_| MEETING.wait())), 2);
}
