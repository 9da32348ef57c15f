//! The words of each model thread. As statics they are fresh in each execution, cost nothing until
//! used, and have no creation or drop for another thread to race with.

use super::{MAX_THREADS, ThreadId, Word};

pub struct ThreadWords {
    pub park: Word,
    pub wake: Word,
    pub ending: Word,
    pub returned: Word,
}

static ALL: [ThreadWords; MAX_THREADS] = [const {
    ThreadWords {
        park: Word::new(0),
        wake: Word::new(0),
        ending: Word::new(0),
        returned: Word::new(0),
    }
}; _];

impl ThreadWords {
    pub fn of(thread: ThreadId) -> &'static Self {
        &ALL[thread.index()]
    }

    /// The statics before and after these words, which are most of fsv's own and which a model never
    /// writes to.
    pub fn other_statics() -> [std::ops::Range<usize>; 2] {
        let (all, words) = (super::os::image::statics(), ALL.as_ptr_range());
        [all.start..words.start.addr(), words.end.addr()..all.end]
    }
}
