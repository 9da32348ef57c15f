//! The same programs as tests for `cargo fsv test`, or with the feature `shuttle` for that checker.

#![cfg(test)]

#[cfg(feature = "shuttle")]
extern crate shuttle_tokio as tokio;

mod programs;

#[cfg(feature = "shuttle")]
use shuttle::sync::atomic;
#[cfg(not(feature = "shuttle"))]
use std::sync::atomic;

/// `SCHEDULER` is `dfs` for the exhaustive search. Each stops after ten seconds.
#[cfg(feature = "shuttle")]
fn check(program: fn()) {
    use shuttle::scheduler::{DfsScheduler, RandomScheduler};
    let mut config = shuttle::Config::new();
    (config.stack_size, config.max_time) = (1 << 20, Some(std::time::Duration::from_secs(10)));
    let runs = match std::env::var("SCHEDULER").as_deref() {
        Ok("dfs") => shuttle::Runner::new(DfsScheduler::new(None, true), config).run(program),
        _ => shuttle::Runner::new(RandomScheduler::new(usize::MAX), config).run(program),
    };
    println!("runs: {runs}");
}

macro_rules! tests {
    ($($name:ident $flavor:literal)*) => {$(
        #[cfg(not(feature = "shuttle"))]
        #[tokio::test(flavor = $flavor)]
        async fn $name() {
            crate::programs::$name().await;
        }

        #[cfg(feature = "shuttle")]
        #[test]
        fn $name() {
            crate::check(|| shuttle::future::block_on(crate::programs::$name()));
        }
    )*};
}

mod bugs {
    tests! {
        check_then_act "multi_thread"
        lost_notification "multi_thread"
        locks_in_two_orders "multi_thread"
        select_drops_a_job "current_thread"
        timeout_cancels_half_a_transfer "multi_thread"
        abort_loses_a_message "multi_thread"
    }
}

mod correct {
    tests! {
        check_and_act "multi_thread"
        one_thread_switches_only_where_a_task_waits "current_thread"
        kept_notification "multi_thread"
        biased_select_keeps_it "current_thread"
        an_actor_answers_each_caller "multi_thread"
        a_permit_and_a_watch "multi_thread"
    }
}
