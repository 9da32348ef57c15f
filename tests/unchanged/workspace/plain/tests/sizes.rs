use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

#[test]
fn three_counters() {
    let count = AtomicU32::new(0);
    let work = || {
        // The search is shared out only once it has taken some work.
        std::hint::black_box(vec![0u8; 1 << 16]);
        (0..4).for_each(|_| _ = count.fetch_add(1, Relaxed));
    };
    std::thread::scope(|scope| (0..3).for_each(|_| _ = scope.spawn(work)));
    assert_eq!(count.into_inner(), 12);
}
