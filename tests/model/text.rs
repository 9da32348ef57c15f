//! The text report of each kind of failure.

use crate::programs;
use fsv::model::{Builder, Report};
use std::time::Duration;

/// Options that give the same advice on however slow a machine.
pub fn patient() -> Builder {
    let mut builder = Builder::new();
    builder.advice = Duration::from_secs(60);
    builder
}

/// The report without its replay command, which depends on how the tests were built.
pub fn portable(report: &Report) -> String {
    let text = report.to_string();
    for line in text.lines().filter(|line| !line.contains("FSV_REPLAY=")) {
        assert!(line.chars().count() <= 100, "too wide: {line}");
    }
    assert_eq!(text.contains("\nreplay:\n"), report.replay.is_some());
    text.split("\n\nreplay:")
        .next()
        .unwrap()
        .replace("tests\\model\\", "tests/model/")
}

fn text(model: impl Fn() + Sync) -> String {
    portable(&patient().explore(model))
}

fn steps(text: &str) -> usize {
    let table = text.lines().skip_while(|line| !line.starts_with("step "));
    let numbered = |line: &&str| {
        line.get(..4)
            .is_some_and(|it| it.trim().parse::<u32>().is_ok())
    };
    table
        .take_while(|line| !line.is_empty())
        .filter(numbered)
        .count()
}

macro_rules! snapshots {
    ($($program:ident),* $(,)?) => {$(
        #[test]
        fn $program() {
            insta::assert_snapshot!(text(programs::$program));
        }
    )*};
}

snapshots! {
    stale_read, data_race, store_buffering, lost_update, lost_wake_up, livelock, leak,
    use_after_free, unreached, nothing_assumed, spurious, wrong_message, hostile, eight_threads,
    readers_turn_writers,
}

#[test]
fn deadlock() {
    insta::assert_snapshot!(text(|| programs::philosophers(2)));
}

#[test]
fn nondeterminism() {
    let runs = Default::default();
    insta::assert_snapshot!(text(|| programs::nondeterminism(&runs)));
}

#[test]
fn limit() {
    insta::assert_snapshot!(portable(
        &patient().set("max_events", 500).explore(programs::endless)
    ));
}

#[test]
fn ten_philosophers_take_about_twenty_steps() {
    let text = text(|| programs::philosophers(10));
    assert_eq!(steps(&text), 21, "{text}");
    insta::assert_snapshot!(text);
}

#[test]
fn ten_thousand_irrelevant_events_fit_on_two_screens() {
    let text = portable(&Builder::new().set("advice", "off").explore(programs::noisy));
    assert!(text.lines().count() <= 48, "{text}");
    insta::assert_snapshot!(text);
}

#[test]
fn log_unfolds_every_step() {
    let text = portable(&patient().set("log", true).explore(programs::stale_read));
    assert!(
        text.contains("starts writer") && !text.contains("folded"),
        "{text}"
    );
}

#[test]
fn workers_do_not_change_the_report() {
    let model = || programs::philosophers(6);
    let alone = text(model);
    assert_eq!(portable(&patient().set("workers", 4).explore(model)), alone);
}
