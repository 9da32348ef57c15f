//! A poller sets a flag under a lock on its fifth turn. The path that the flag selects has a lost
//! update.
//! expect: fail panic

use fsv::sync::atomic::{AtomicU32, Ordering::SeqCst};
#[derive(Default)]
struct State {
    done: bool,
    urgent: bool,
}
pub fn main() {
    fsv::model(|| {
        let (state, count) = (fsv::sync::Mutex::new(State::default()), AtomicU32::new(0));
        fsv::threads! {
            server: || {
                let urgent = { let mut s = state.lock().unwrap(); s.done = true; s.urgent };
                if urgent { count.store(count.load(SeqCst) + 1, SeqCst) } else { count.fetch_add(1, SeqCst); }
            },
            poller: || {
                for tries in 1.. {
                    let mut s = state.lock().unwrap();
                    if s.done { break }
                    if tries == 5 { s.urgent = true }
                }
                count.fetch_add(1, SeqCst);
            },
        };
        assert_eq!(count.load(SeqCst), 2);
    });
}
