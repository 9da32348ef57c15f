use crate::twice;
use std::hint::black_box;
use std::sync::atomic::{Ordering::*, *};

#[test]
fn a_box_is_freed_twice() {
    let slot = AtomicPtr::new(Box::into_raw(Box::new(1u64)));
    let lock = std::sync::Mutex::new(());
    twice(|| {
        let pointer = slot.load(SeqCst);
        if !pointer.is_null() {
            let _guard = lock.lock();
            drop(unsafe { Box::from_raw(pointer) });
            slot.store(std::ptr::null_mut(), SeqCst);
        }
    });
}

#[test]
fn a_vector_has_grown() {
    let mut list = black_box(vec![1u8]);
    let first = list.as_ptr();
    list.extend([0; 100]);
    black_box(unsafe { *black_box(first) });
}

#[test]
fn a_number_is_printed() {
    let number = black_box(Box::into_raw(Box::new(1u32)));
    drop(unsafe { Box::from_raw(number) });
    println!("{}", unsafe { &*number });
}

#[test]
fn the_stack_of_a_thread_that_has_ended() {
    let address = std::thread::spawn(|| black_box(&black_box(5u32) as *const u32) as usize);
    black_box(unsafe { *(address.join().unwrap() as *const u32) });
}

#[test]
fn a_block_that_an_optimiser_would_remove() {
    let block = Box::into_raw(Box::new(1u32));
    drop(unsafe { Box::from_raw(block) });
    let _ = unsafe { block.read() };
}

#[test]
fn two_frees_that_an_optimiser_would_remove() {
    let block = Box::into_raw(Box::new(1u32));
    drop(unsafe { Box::from_raw(block) });
    drop(unsafe { Box::from_raw(block) });
}
