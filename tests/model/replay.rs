//! Tokens given in code.

use crate::programs;
use fsv::model::{Builder, Report, Verdict};
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed, TestRunner};
use std::panic::{AssertUnwindSafe, catch_unwind};

/// The message with which `action` fails its test.
pub fn refusal<T>(action: impl FnOnce() -> T) -> String {
    let payload = catch_unwind(AssertUnwindSafe(action))
        .err()
        .expect("it should fail");
    *payload.downcast().unwrap()
}

fn quick() -> Builder {
    let mut builder = Builder::new();
    builder.set("advice", "off");
    builder
}

fn replay(token: &str, model: fn()) -> Report {
    let mut builder = quick();
    builder.replay = Some(token.into());
    builder.explore(model)
}

#[test]
fn a_token_replays_the_same_report_in_one_run() {
    use programs::*;
    let deadlock = || philosophers(4);
    for model in [
        stale_read,
        data_race,
        store_buffering,
        deadlock,
        lost_wake_up,
        livelock,
        leak,
        use_after_free,
        spurious,
        noisy,
    ] {
        let found = quick().explore(model);
        let again = replay(found.replay.as_ref().unwrap(), model);
        assert_eq!(crate::text::portable(&again), crate::text::portable(&found));
        assert_eq!(again.runs, 1, "{again}");
    }
}

#[test]
fn spaces_quotes_and_case_do_no_harm() {
    let found = quick().explore(programs::stale_read);
    let token = found.replay.unwrap();
    for typed in [
        format!("  {token}\n"),
        format!("\"{token}\""),
        format!(" '{}' ", token.to_uppercase()),
    ] {
        assert_eq!(replay(&typed, programs::stale_read).kind, found.kind);
    }
}

#[test]
fn a_token_of_another_model_is_an_error() {
    let token = quick().explore(programs::stale_read).replay.unwrap();
    for model in [programs::lost_update, || {}] {
        assert!(refusal(|| replay(&token, model)).contains("token"));
    }
}

#[test]
fn a_mangled_token_never_passes() {
    let token = quick().explore(programs::stale_read).replay.unwrap();
    let config = Config {
        cases: 1000,
        rng_seed: RngSeed::Fixed(5),
        failure_persistence: None,
        ..Config::default()
    };
    let edit = (0..=token.len(), 0..4usize, "[a-z0-9+._ é-]{0,3}");
    let check = |(at, cut, inserted): (usize, usize, String)| {
        let mut mangled = token.clone();
        mangled.replace_range(at..token.len().min(at + cut), &inserted);
        match catch_unwind(|| replay(&mangled, programs::stale_read)) {
            Ok(report) => prop_assert_eq!(report.verdict, Verdict::Failed),
            Err(error) => prop_assert!(error.downcast_ref::<String>().unwrap().contains("token")),
        }
        Ok(())
    };
    TestRunner::new(config).run(&edit, check).unwrap();
}
