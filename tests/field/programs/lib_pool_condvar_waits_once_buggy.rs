//! The shape of a bug in a thread pool. The caller waits on a condition variable once instead
//! of in a loop, so a spurious wake-up lets it go on before the job has finished.
//! expect: fail panic

use fsv::{
    sync::{Arc, Condvar, Mutex},
    thread,
};

pub fn main() {
    fsv::model(|| {
        let job = Arc::new((Mutex::new(false), Condvar::new()));
        let worker = thread::spawn({
            let job = job.clone();
            move || {
                *job.0.lock().unwrap() = true;
                job.1.notify_one();
            }
        });
        let mut finished = job.0.lock().unwrap();
        if !*finished {
            finished = job.1.wait(finished).unwrap();
        }
        assert!(*finished, "went on before the job finished");
        drop(finished);
        worker.join().unwrap();
    });
}
