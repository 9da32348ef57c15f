//! The builder, its verdicts, and loom's fields.

use crate::programs;
use crate::replay::refusal;
use fsv::model::{Builder, Kind, Verdict};
use fsv::sync::atomic::{AtomicU32, Ordering::Relaxed};

/// 1,680 executions.
pub fn three_adders() {
    let counter = AtomicU32::new(0);
    fsv::threads! { adder[3]: |_| (0..3).for_each(|_| _ = counter.fetch_add(1, Relaxed)) };
}

/// 63 million executions.
pub fn too_many() {
    let counter = AtomicU32::new(0);
    fsv::threads! { adder[4]: |_| (0..4).for_each(|_| _ = counter.fetch_add(1, Relaxed)) };
}

#[test]
fn only_a_whole_search_is_worded_as_a_proof() {
    let whole = Builder::new().explore(three_adders);
    assert_eq!((whole.verdict, whole.executions), (Verdict::Verified, 1680));
    assert!(whole.to_string().contains("verified"));

    for (option, value, verdict) in [
        ("preemptions", "0", Verdict::Bounded),
        ("random", "10", Verdict::Sampled),
        ("max_runs", "10", Verdict::Incomplete),
    ] {
        let report = Builder::new().set(option, value).explore(too_many);
        let text = report.to_string();
        assert_eq!(report.verdict, verdict, "{text}");
        assert!(
            !text.contains("verified") && !text.contains("every execution"),
            "{text}"
        );
    }
}

#[test]
fn a_sample_names_a_seed_that_repeats_it() {
    let mut builder = Builder::new();
    let first = builder.set("random", 1000).explore(programs::lost_update);
    assert!(
        first
            .to_string()
            .contains(&format!("seed = {}", first.seed.unwrap()))
    );
    builder.seed = first.seed;
    assert_eq!(
        builder.explore(programs::lost_update).executions,
        first.executions
    );
}

#[test]
fn a_bad_option_is_named_with_what_it_accepts() {
    assert_eq!(
        refusal(|| Builder::new().set("Memory ", "tso").check(|| {})),
        "`memory` accepts `weak`, `rc11` or `sc`, not `tso`"
    );
    assert!(refusal(|| Builder::new().set("memroy", "sc").check(|| {})).contains("`memory`"));
    let mut builder = Builder::new();
    builder.workers = 0;
    assert!(
        refusal(|| builder.check(|| {})).starts_with("`workers` accepts a whole number from 1")
    );
}

#[test]
fn expect_passes_only_on_that_failure() {
    let mut builder = Builder::new();
    builder.expect = Some(Kind::DataRace);
    builder.check(programs::data_race);
    assert!(refusal(|| builder.check(programs::stale_read)).contains("found `panic`"));
    assert!(refusal(|| builder.check(|| {})).contains("found none"));
}

#[test]
fn the_limits_of_loom_cause_no_failure() {
    let mut builder = Builder::new();
    (builder.max_threads, builder.max_branches) = (1, 1);
    assert_eq!(builder.explore(three_adders).verdict, Verdict::Verified);
}

#[test]
fn outcomes_leave_out_what_another_thread_rejects() {
    let outcomes = fsv::outcomes(|| {
        let value = fsv::choose(0..4);
        fsv::thread::spawn(move || fsv::assume(value != 2));
        value.to_string()
    });
    assert_eq!(outcomes, ["0", "1", "3"].map(String::from).into());
}

#[test]
#[should_panic(
    expected = "tickets, the shop has run out of tickets, the shop has run out of tickets, the shop has run out of tickets, the shop"
)]
fn should_panic_sees_the_whole_message() {
    fsv::model(programs::eight_threads);
}
