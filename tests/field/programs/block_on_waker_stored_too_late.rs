//! A future checks a flag and only then stores its waker, with no second check. If the signal
//! falls between the two steps, block_on sleeps for ever.
//! expect: fail deadlock

use fsv::sync::atomic::{AtomicBool, Ordering::*};
use fsv::{
    future::block_on,
    sync::{Arc, Mutex},
    thread,
};
use std::task::{Poll, Waker};

pub fn main() {
    fsv::model(|| {
        let signal = Arc::new((AtomicBool::new(false), Mutex::new(None::<Waker>)));
        let firer = thread::spawn({
            let signal = signal.clone();
            move || {
                signal.0.store(true, Release);
                let waker = signal.1.lock().unwrap().take();
                if let Some(waker) = waker {
                    waker.wake();
                }
            }
        });
        block_on(std::future::poll_fn(|cx| {
            if signal.0.load(Acquire) {
                return Poll::Ready(());
            }
            *signal.1.lock().unwrap() = Some(cx.waker().clone());
            Poll::Pending
        }));
        firer.join().unwrap();
    });
}
