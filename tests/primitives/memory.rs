//! Leaks, use after free, and races with an object's end.

use crate::{everywhere, fails, verified};
use fsv::alloc::{self, Layout, Track};
use fsv::cell::UnsafeCell;
use fsv::model::Kind;
use fsv::sync::atomic::{AtomicBool, Ordering::*};
use fsv::sync::{Arc, Mutex, Weak, mpsc};
use fsv::thread;
use std::mem::forget;

#[test]
fn a_cycle_of_strong_handles_leaks() {
    struct Node(Mutex<Option<Arc<Node>>>, Mutex<Weak<Node>>);
    let node = || Arc::new(Node(Mutex::default(), Mutex::default()));
    fails(Kind::Leak, || {
        let node = node();
        *node.0.lock().unwrap() = Some(node.clone());
    });
    verified(|| {
        let node = node();
        *node.1.lock().unwrap() = Arc::downgrade(&node);
    });
}

#[test]
fn a_tracked_value_must_be_dropped() {
    fails(Kind::Leak, || forget(Track::new(1)));
    everywhere(|| assert_eq!(Track::new(1).into_inner(), 1));
}

#[test]
fn messages_go_with_the_receiver() {
    verified(|| {
        let ((sender, _receiver), (sync_sender, _sync_receiver)) =
            (mpsc::channel(), mpsc::sync_channel(1));
        sender.send(Track::new(())).unwrap();
        sync_sender.send(Track::new(())).unwrap();
    });
}

#[test]
fn a_block_is_freed_exactly_once() {
    let model = |frees: usize| {
        // SAFETY: the layouts match. A model reports a second free before it happens.
        unsafe {
            let block = alloc::realloc(
                alloc::alloc_zeroed(Layout::new::<u8>()),
                Layout::new::<u8>(),
                2,
            );
            (0..frees).for_each(|_| alloc::dealloc(block, Layout::new::<[u8; 2]>()));
        }
    };
    fails(Kind::Leak, || model(0));
    everywhere(|| model(1));
    fails(Kind::UseAfterFree, || model(2));
}

#[test]
fn an_arc_is_dead_after_its_last_handle() {
    fails(Kind::UseAfterFree, || {
        let arc = Arc::new(1);
        // SAFETY: it is not, but the model keeps the memory and stops at the next use.
        unsafe { Arc::decrement_strong_count(Arc::as_ptr(&arc)) };
        assert_eq!(*arc, 1);
    });
}

#[test]
fn a_borrowed_pointer_is_an_access_wherever_it_is_used() {
    struct Shared(UnsafeCell<u32>, AtomicBool);
    // SAFETY: the model checks each access.
    unsafe impl Sync for Shared {}
    let model = |only_drops: bool| {
        let shared = Arc::new(Shared(UnsafeCell::new(0), AtomicBool::new(false)));
        let reader = thread::spawn({
            let shared = shared.clone();
            move || {
                let kept = shared.0.get();
                shared.1.store(true, Release);
                if !only_drops {
                    kept.with(|_| ());
                }
            }
        });
        if shared.1.load(Acquire) {
            drop(shared.0.get_mut());
        }
        reader.join().unwrap();
    };
    verified(|| model(true));
    fails(Kind::DataRace, || model(false));
}
