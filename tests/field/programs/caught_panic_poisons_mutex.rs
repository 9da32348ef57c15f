//! A thread panics while holding a lock and catches the panic itself. That is no failure. The
//! other thread finds the lock either untouched or poisoned, with the half-done update in it.
//! expect: pass

use fsv::{
    sync::{Arc, Mutex},
    thread,
};
use std::collections::BTreeSet;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};

static SEEN: std::sync::Mutex<BTreeSet<Result<u8, u8>>> = std::sync::Mutex::new(BTreeSet::new());

pub fn main() {
    fsv::model(|| {
        let value = Arc::new(Mutex::new(0));
        let clumsy = thread::spawn({
            let value = value.clone();
            move || {
                let attempt = catch_unwind(AssertUnwindSafe(|| {
                    let mut value = value.lock().unwrap();
                    *value = 1;
                    resume_unwind(Box::new("gave up"));
                }));
                assert!(attempt.is_err());
            }
        });
        let outcome = value
            .lock()
            .map(|guard| *guard)
            .map_err(|poison| *poison.into_inner());
        clumsy.join().unwrap();
        SEEN.lock().unwrap().insert(outcome);
    });
    assert_eq!(
        *SEEN.lock().unwrap(),
        BTreeSet::from([Ok(0), Err(1)]),
        "outcome set"
    );
}
