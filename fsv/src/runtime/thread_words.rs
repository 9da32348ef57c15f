//! The words of each model thread. As statics they are fresh in each execution, cost nothing until
//! used, and have no creation or drop for another thread to race with.

use super::{MAX_THREADS, ThreadId, Word};

pub struct ThreadWords {
    pub park: Word,
    pub wake: Word,
    pub ending: Word,
}

static ALL: [ThreadWords; MAX_THREADS] =
    [const { ThreadWords { park: Word::new(0), wake: Word::new(0), ending: Word::new(0) } }; _];

impl ThreadWords {
    pub fn of(thread: ThreadId) -> &'static Self {
        &ALL[thread.index()]
    }

    pub(super) fn bytes() -> std::ops::Range<usize> {
        let all = ALL.as_ptr_range();
        all.start.addr()..all.end.addr()
    }
}
