//! A Michael-Scott queue and a Treiber stack, checked against `VecDeque` and `Vec` for every small
//! mix of calls. Each has a seeded bug that causes no panic, race or crash: only a wrong answer.

use fsv::linearizability::Checker;
use fsv::model::{Kind, Report, Verdict};
use fsv::sync::atomic::{AtomicPtr, Ordering::*};
use std::collections::VecDeque;
use std::ptr::null_mut;

struct Node {
    value: usize,
    next: AtomicPtr<Node>,
}

/// Keeps every node until the structure is dropped, in place of epochs or hazard pointers.
#[derive(Default)]
struct Arena(std::sync::Mutex<Vec<std::sync::Arc<Node>>>);

impl Arena {
    fn node(&self, value: usize, next: *mut Node) -> *mut Node {
        let next = AtomicPtr::new(next);
        let node = std::sync::Arc::new(Node { value, next });
        let pointer = std::sync::Arc::as_ptr(&node).cast_mut();
        let mut nodes = self.0.lock().unwrap();
        // Sorted, so that the order in which they are dropped does not depend on the schedule.
        let at = nodes.partition_point(|other| other.value < value);
        nodes.insert(at, node);
        pointer
    }

    fn get(&self, node: *mut Node) -> Option<&Node> {
        // SAFETY: every pointer in a structure is null or from its arena.
        unsafe { node.as_ref() }
    }
}

struct Queue {
    buggy: bool,
    head: AtomicPtr<Node>,
    tail: AtomicPtr<Node>,
    arena: Arena,
}

impl Queue {
    fn new(buggy: bool) -> Self {
        let arena = Arena::default();
        let sentinel = arena.node(0, null_mut());
        let (head, tail) = (AtomicPtr::new(sentinel), AtomicPtr::new(sentinel));
        Self {
            buggy,
            head,
            tail,
            arena,
        }
    }

    fn push(&self, value: usize) {
        let node = self.arena.node(value, null_mut());
        loop {
            let tail = self.tail.load(Acquire);
            let link = &self.arena.get(tail).unwrap().next;
            let linked = link.compare_exchange(null_mut(), node, Release, Acquire);
            let newer = linked.err().unwrap_or(node);
            let _ = self.tail.compare_exchange(tail, newer, Release, Relaxed);
            if linked.is_ok() {
                return;
            }
        }
    }

    fn pop(&self) -> Option<usize> {
        loop {
            let head = self.head.load(Acquire);
            let next = self.arena.get(head)?.next.load(Acquire);
            let node = self.arena.get(next)?;
            if self
                .head
                .compare_exchange(head, next, Release, Relaxed)
                .is_ok()
            {
                return Some(node.value);
            }
            // The bug: losing to another pop does not mean that the queue is empty.
            if self.buggy {
                return None;
            }
        }
    }
}

#[derive(Default)]
struct Stack {
    buggy: bool,
    top: AtomicPtr<Node>,
    arena: Arena,
}

impl Stack {
    fn new(buggy: bool) -> Self {
        Self {
            buggy,
            ..Self::default()
        }
    }

    fn push(&self, value: usize) {
        let mut top = self.top.load(Acquire);
        let node = self.arena.node(value, top);
        while let Err(newer) = self.top.compare_exchange(top, node, Release, Acquire) {
            top = newer;
            // The bug: the retry still links to the old top.
            if !self.buggy {
                self.arena.get(node).unwrap().next.store(top, Relaxed);
            }
        }
    }

    fn pop(&self) -> Option<usize> {
        loop {
            let top = self.top.load(Acquire);
            let node = self.arena.get(top)?;
            let next = node.next.load(Relaxed);
            if self
                .top
                .compare_exchange(top, next, Release, Relaxed)
                .is_ok()
            {
                return Some(node.value);
            }
        }
    }
}

fn queue(buggy: bool) -> Checker<'static, Queue, VecDeque<usize>> {
    Checker::new(move || Queue::new(buggy), VecDeque::new)
        .operation_with("push", Queue::push, VecDeque::push_back)
        .operation("pop", Queue::pop, VecDeque::pop_front)
}

fn stack(buggy: bool) -> Checker<'static, Stack, Vec<usize>> {
    Checker::new(move || Stack::new(buggy), Vec::new)
        .operation_with("push", Stack::push, Vec::push)
        .operation("pop", Stack::pop, Vec::pop)
}

fn show(title: &str, report: Report) -> Report {
    eprintln!("\n== {title}");
    report.print();
    report
}

#[cfg_attr(test, test)]
fn main() {
    let caught = Some(Kind::NotLinearizable);
    assert_eq!(
        show("The queue", queue(false).explore()).verdict,
        Verdict::Verified
    );
    assert_eq!(
        show("The stack", stack(false).explore()).verdict,
        Verdict::Verified
    );
    assert_eq!(show("The queue's bug", queue(true).explore()).kind, caught);
    assert_eq!(show("The stack's bug", stack(true).explore()).kind, caught);
}

#[test]
fn both_bugs_replay() {
    let replaying = |report: Report| {
        let mut options = fsv::model::Builder::new();
        options.set("expect", "not_linearizable");
        options.set("replay", report.replay.unwrap());
        options
    };
    queue(true)
        .options(replaying(queue(true).explore()))
        .check();
    stack(true)
        .options(replaying(stack(true).explore()))
        .check();
}
