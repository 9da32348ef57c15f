//! The caller waits for a job with wait_while, which checks again after each wake-up. The
//! search must end even though spurious wake-ups could repeat without limit.
//! expect: pass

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
        finished = job.1.wait_while(finished, |finished| !*finished).unwrap();
        assert!(*finished, "went on before the job finished");
        drop(finished);
        worker.join().unwrap();
    });
}
