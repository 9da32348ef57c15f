//! The linearizability checker, on whole structures.

use crate::replay::refusal;
use crate::structures::{CAPACITY, Deque, Ring};
use crate::text::{patient, portable};
use fsv::linearizability::Checker;
use fsv::model::{Kind, Report, Verdict};
use fsv::sync::Mutex;
use fsv::sync::atomic::{AtomicUsize, Ordering::*};
use std::collections::{BTreeSet, VecDeque};

#[track_caller]
fn verified(report: Report) {
    assert_eq!(report.verdict, Verdict::Verified, "{report}");
}

#[track_caller]
fn caught(report: Report) -> String {
    assert_eq!(report.kind, Some(Kind::NotLinearizable), "{report}");
    portable(&report)
}

pub fn counter(split: bool) -> Checker<'static, AtomicUsize, AtomicUsize> {
    let increment = move |counter: &AtomicUsize| {
        if !split {
            return counter.fetch_add(1, Relaxed);
        }
        let old = counter.load(Relaxed);
        counter.store(old + 1, Relaxed);
        old
    };
    Checker::against_itself(AtomicUsize::default)
        .call("increment", increment)
        .call("get", |counter| counter.load(Relaxed))
}

fn ring(hasty: bool) -> Checker<'static, Ring, VecDeque<usize>> {
    let push = |queue: &mut VecDeque<_>, value| {
        (queue.len() < CAPACITY)
            .then(|| queue.push_back(value))
            .is_some()
    };
    Checker::new(move || Ring::new(hasty), VecDeque::new)
        .operation_with("push", Ring::push, push)
        .operation("pop", Ring::pop, VecDeque::pop_front)
}

fn deque(fenced: bool) -> Checker<'static, Deque, VecDeque<usize>> {
    Checker::new(move || Deque::new(fenced), VecDeque::new)
        .operation_with("push", Deque::push, VecDeque::push_back)
        .operation("take", Deque::take, VecDeque::pop_back)
        .operation("steal", Deque::steal, VecDeque::pop_front)
        .role("owner", &["push", "take"])
        .role("thief", &["steal"])
        .options(patient())
}

#[test]
fn a_counter() {
    verified(counter(false).explore());
    verified(
        counter(false)
            .threads(3)
            .calls_per_thread(1)
            .real_time()
            .explore(),
    );
    insta::assert_snapshot!(caught(counter(true).explore()));
}

#[test]
fn a_bounded_queue() {
    verified(ring(false).prefix(0).suffix(0).explore());
    verified(
        ring(false)
            .scenario("push, push", &["pop, push", "push, pop"], "pop, pop")
            .explore(),
    );
    insta::assert_snapshot!(caught(ring(true).explore()));
}

#[test]
fn a_work_stealing_deque() {
    verified(deque(true).prefix(2).explore());
    verified(
        deque(true)
            .role("thief", &["steal"])
            .calls_per_thread(1)
            .explore(),
    );
    let report = deque(false).prefix(2).explore();
    let advice: Vec<_> = report
        .advice()
        .iter()
        .map(|it| (it.operation, it.to))
        .collect();
    assert_eq!(advice, [("fence", SeqCst)], "{report}");
    insta::assert_snapshot!(caught(report));
}

#[test]
fn a_set_is_tried_with_each_key() {
    let set = |atomic: bool| {
        let insert = move |set: &Mutex<BTreeSet<usize>>, key| {
            let absent = !set.lock().unwrap().contains(&key);
            let inserted = set.lock().unwrap().insert(key);
            if atomic || key == 1 { inserted } else { absent }
        };
        Checker::new(Mutex::default, BTreeSet::new)
            .operation_over("insert", [1, 2], insert, BTreeSet::insert)
            .calls_per_thread(1)
    };
    verified(set(true).explore());
    assert!(caught(set(false).explore()).contains("thread 2 | insert(2) -> true"));
}

#[test]
fn a_written_scenario_shrinks() {
    let threads = ["get, increment, Increment", " increment(); get"];
    let shrunk = caught(
        counter(true)
            .scenario("increment, get", &threads, "get")
            .explore(),
    );
    assert_eq!(shrunk, caught(counter(true).explore()));
}

#[test]
fn a_sequential_bug_shrinks_to_no_threads() {
    let checker = Checker::new(Mutex::<Vec<_>>::default, VecDeque::new)
        .operation_with(
            "push",
            |it, value| it.lock().unwrap().push(value),
            VecDeque::push_back,
        )
        .operation("pop", |it| it.lock().unwrap().pop(), VecDeque::pop_front);
    let text = caught(checker.explore());
    assert!(
        text.contains("first | push(1); push(2); pop() -> Some(2)"),
        "{text}"
    );
}

/// A write that reaches readers only with the writer's next write is in order by happens-before,
/// since nothing tells the reader that it has returned. In real time it is late.
#[test]
fn real_time_sees_orders_that_leave_no_trace_in_memory() {
    let register = || {
        let write = |(pending, visible): &(AtomicUsize, AtomicUsize), value| {
            let earlier = pending.swap(value, SeqCst);
            if earlier != 0 {
                visible.store(earlier, SeqCst);
            }
        };
        Checker::new(Default::default, || 0)
            .operation_with("write", write, |register, value| *register = value)
            .operation(
                "read",
                |(_, visible)| visible.load(SeqCst),
                |register| *register,
            )
            .scenario("", &["write"], "")
            .scenario("", &["read", "write"], "")
    };
    verified(register().explore());
    caught(register().real_time().explore());
}

#[test]
fn calls_that_touch_nothing_raise_no_alarm() {
    verified(
        counter(false)
            .call("capacity", |_| 8)
            .prefix(0)
            .suffix(0)
            .explore(),
    );
}

#[test]
fn another_failure_lists_its_scenario() {
    let checker = counter(false).call("check", |it| assert!(it.load(Relaxed) == 0, "not zero"));
    let report = checker.explore();
    assert_eq!(report.panic_message(), Some("not zero"));
    assert!(
        report.to_string().contains("first | increment(); check()"),
        "{report}"
    );
}

#[test]
fn a_budget_covers_all_the_scenarios() {
    let mut options = patient();
    options.set("max_runs", 20);
    let report = counter(false).options(options).explore();
    assert_eq!(report.verdict, Verdict::Incomplete);
    assert!(report.runs <= 21);
}

#[test]
fn misuses_are_named() {
    let check = |checker: Checker<'_, _, _>, cause: &str| {
        let message = refusal(|| checker.check());
        assert!(message.contains(cause), "{message}");
    };
    check(
        Checker::against_itself(AtomicUsize::default),
        "at least one operation",
    );
    check(
        counter(false).call("get", |_| ()),
        "two operations are named `get`",
    );
    check(counter(false).threads(1), "`threads`");
    check(
        counter(false).calls_per_thread(usize::MAX),
        "`calls_per_thread`",
    );
    check(
        counter(false).role("a", &["get"]).role("b", &["set"]),
        "no operation `set`",
    );
    check(
        counter(false).scenario("", &["get(1)"], ""),
        "takes no value",
    );
    check(
        counter(false).scenario("get", &[], ""),
        "at least one thread",
    );
}
