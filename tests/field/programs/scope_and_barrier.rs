//! Two scoped threads borrow stack data and meet at a barrier. Each sees what the other wrote
//! before the barrier, and exactly one of them is the leader.
//! expect: pass

use fsv::sync::atomic::{AtomicUsize, Ordering::*};
use fsv::{sync::Barrier, thread};

pub fn main() {
    fsv::model(|| {
        let barrier = Barrier::new(2);
        let marks = [AtomicUsize::new(0), AtomicUsize::new(0)];
        let mut leaders = [false; 2];
        thread::scope(|scope| {
            for (me, leader) in leaders.iter_mut().enumerate() {
                let (barrier, marks) = (&barrier, &marks);
                scope.spawn(move || {
                    marks[me].store(1, Relaxed);
                    *leader = barrier.wait().is_leader();
                    assert_eq!(marks[1 - me].load(Relaxed), 1);
                });
            }
        });
        assert_ne!(leaders[0], leaders[1]);
    });
}
