//! The models by name.

use crate::{
    ainc, arc, binc, condvar, fib, mcs, mpsc, ms_queue, mutex, peterson, philosophers, readers,
    rwlock, sb, sb_fence, seqlock, spsc, treiber, ttas, writers,
};

pub type Model = fn(usize);

/// Name, meaning of `N`, and model. A `-deep` variant grows the operations instead of the threads.
#[rustfmt::skip]
pub const WORKLOADS: &[(&str, &str, Model)] = &[
    ("readers",       "1 writer, N readers",                       |n| readers::model(n, 1)),
    ("readers-deep",  "1 writer, 2 readers, N accesses each",      |n| readers::model(2, n)),
    ("ainc",          "N threads, 1 increment each",               |n| ainc::model(n, n)),
    ("ainc-deep",     "3 threads share N increments",              |n| ainc::model(3, n)),
    ("binc",          "N threads, 1 pair of increments each",      |n| binc::model(n, n)),
    ("binc-deep",     "3 threads share N pairs of increments",     |n| binc::model(3, n)),
    ("fib",           "2 threads, N additions each",               fib::model),
    ("writers",       "N threads, 1 store each",                   |n| writers::model(n, n)),
    ("writers-deep",  "3 threads share N stores",                  |n| writers::model(3, n)),
    ("sb",            "ring of N threads, 1 round",                |n| sb::model(n, 1)),
    ("sb-deep",       "ring of 2 threads, N rounds",               |n| sb::model(2, n)),
    ("sb-fence",      "ring of N threads, 1 round",                |n| sb_fence::model(n, 1)),
    ("sb-fence-deep", "ring of 2 threads, N rounds",               |n| sb_fence::model(2, n)),
    ("mutex",         "3 threads share N critical sections",       mutex::model),
    ("philosophers",  "4 philosophers share N meals",              philosophers::model),
    ("rwlock",        "2 writers and 2 readers share N sections",  rwlock::model),
    ("condvar",       "2 producers share N items, 1 consumer",     condvar::model),
    ("mpsc",          "3 producers share N messages, 1 consumer",  mpsc::model),
    ("arc",           "3 threads share N clone-read-drop cycles",  arc::model),
    ("ttas",          "N threads, 1 critical section each",        |n| ttas::model(n, n)),
    ("ttas-deep",     "2 threads share N critical sections",       |n| ttas::model(2, n)),
    ("mcs",           "N threads, 1 critical section each",        |n| mcs::model(n, n)),
    ("mcs-deep",      "2 threads share N critical sections",       |n| mcs::model(2, n)),
    ("seqlock",       "1 writer, 1 reader, N sections each",       |n| seqlock::model(n, n)),
    ("seqlock-once",  "N writes, 1 read",                          |n| seqlock::model(n, 1)),
    ("peterson",      "2 threads share N critical sections",       peterson::model),
    ("treiber",       "3 threads share N pushes and pops",         |n| treiber::model(3, n)),
    ("treiber-duo",   "2 threads share N pushes and pops",         |n| treiber::model(2, n)),
    ("ms-queue",      "3 threads share N pushes and pops",         |n| ms_queue::model(3, n)),
    ("ms-queue-duo",  "2 threads share N pushes and pops",         |n| ms_queue::model(2, n)),
    ("spsc",          "1 producer, 1 consumer, N items",           spsc::model),
];
