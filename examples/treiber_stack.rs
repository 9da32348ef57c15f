//! A Treiber stack may not free a node as soon as it is popped: another thread can still be about
//! to read its link.

mod support;

use fsv::model::{Builder, Kind};
use fsv::sync::atomic::{AtomicPtr, Ordering::*};
use std::ptr::null_mut;

struct Node {
    value: u32,
    next: AtomicPtr<Node>,
}

#[derive(Default)]
struct Stack {
    top: AtomicPtr<Node>,
}

impl Stack {
    fn push(&self, value: u32) {
        let next = AtomicPtr::new(null_mut());
        let node = Box::leak(Box::new(Node { value, next }));
        loop {
            let top = self.top.load(Relaxed);
            node.next.store(top, Relaxed);
            if self
                .top
                .compare_exchange(top, node, Release, Relaxed)
                .is_ok()
            {
                return;
            }
        }
    }

    /// The caller decides when to free the node.
    fn pop(&self) -> Option<Box<Node>> {
        loop {
            let top = self.top.load(Acquire);
            // SAFETY: a node lives until no `pop` is running, which is what the model checks.
            let next = unsafe { top.as_ref() }?.next.load(Relaxed);
            if self
                .top
                .compare_exchange(top, next, Acquire, Relaxed)
                .is_ok()
            {
                // SAFETY: the node came from a `Box`, and only one thread can unlink it.
                return Some(unsafe { Box::from_raw(top) });
            }
        }
    }
}

fn two_pops(free_at_once: bool) {
    let stack = Stack::default();
    stack.push(1);
    stack.push(2);
    let popped = fsv::threads! {
        popper[2]: |_| {
            let node = stack.pop().unwrap();
            (node.value, (!free_at_once).then_some(node))
        },
    };
    assert_eq!(popped.0.iter().map(|(value, _)| value).sum::<u32>(), 3);
}

#[cfg_attr(test, test)]
fn main() {
    let options = Builder::new();
    support::fails("Freed when popped", &options, Kind::UseAfterFree, || {
        two_pops(true)
    });
    support::passes("Freed when no pop is running", &options, || two_pops(false));
}
