//! Small programs in the shape of public bug reports. Each must give the verdict in its header,
//! under default options, and each failure must replay from its token.

use std::{env, fs, panic::catch_unwind, path::Path, process::Command};

fn check(source: &str, main: fn()) {
    let expected = source
        .lines()
        .find_map(|line| line.strip_prefix("//! expect: "))
        .unwrap();
    let Some(kinds) = expected.strip_prefix("fail ") else {
        return main();
    };
    let panic = catch_unwind(main).expect_err("the model passed");
    let message = panic.downcast::<String>().unwrap();
    let headline = message.lines().next().unwrap();
    assert!(
        kinds.split(" or ").any(|kind| headline.contains(kind)),
        "expected {kinds}, got: {message}"
    );
    if env::var_os("FSV_REPLAY").is_none() {
        replays(&message);
    }
}

/// Runs this test again in a new process, with the token from its report.
fn replays(report: &str) {
    let token = report
        .split_whitespace()
        .find_map(|word| word.strip_prefix("FSV_REPLAY="))
        .unwrap();
    let test = std::thread::current().name().unwrap().to_owned();
    let json = Path::new(env!("CARGO_TARGET_TMPDIR")).join(format!("field-{test}.jsonl"));
    let _ = fs::remove_file(&json);
    let again = Command::new(env::current_exe().unwrap())
        .args([&test, "--exact", "--nocapture"])
        .envs([("FSV_REPLAY", token), ("RUST_BACKTRACE", "0")])
        .env("FSV_JSON", &json)
        .output()
        .unwrap();
    let output = String::from_utf8(again.stderr).unwrap();
    let line: serde_json::Value = serde_json::from_slice(&fs::read(json).unwrap()).unwrap();
    let failure = report
        .split("\nnote: ")
        .next()
        .unwrap()
        .split("\nreplay:")
        .next()
        .unwrap();
    assert!(
        again.status.success() && output.contains(failure),
        "{report}\n{output}"
    );
    assert!(line["runs"] == 1 && line["replay"] == token, "{line}");
}

macro_rules! programs {
    ($($name:ident)*) => {
        // The programs are wrong on purpose, so their `unsafe` has no reason to give.
        #[allow(clippy::undocumented_unsafe_blocks)]
        mod programs {
            $(pub mod $name;)*
        }

        $(#[test]
        fn $name() {
            check(include_str!(concat!("programs/", stringify!($name), ".rs")), programs::$name::main);
        })*
    };
}

programs! {
    arc_strong_count_does_not_synchronize
    block_on_waker_stored_too_late
    caught_panic_poisons_mutex
    channel_reports_disconnection
    condvar_wait_timeout_can_expire
    deadlock_with_arcs_alive
    dropping_a_cell_is_a_write
    extra_load_hides_no_outcome
    large_stack_frame
    lib_arc_unique_check_buggy
    lib_arc_unique_check_fixed
    lib_channel_first_block_double_free_buggy
    lib_channel_first_block_fixed
    lib_channel_first_block_leak_buggy
    lib_once_weak_cas_buggy
    lib_once_weak_cas_fixed
    lib_pool_condvar_waits_once_buggy
    lib_pool_condvar_waits_once_fixed
    lib_scope_wakes_through_dead_frame_buggy
    lib_scope_wakes_through_dead_frame_fixed
    panic_with_guards_and_arcs_alive
    park_may_return_spuriously
    park_timeout_and_recv_timeout_expire
    publish_heap_cell_relaxed
    publish_stack_node_relaxed
    publish_stack_node_release
    release_sequence_continues_through_rmw
    release_sequence_ends_at_plain_store
    scope_and_barrier
    seqcst_fences_alone_do_not_publish
    seqcst_store_buffering
    seven_threads_draw_tickets
    spin_lock_swap_three_threads
    spin_never_ends_after_lost_update
    spin_then_park_buggy
    spin_then_park_fixed
    spin_two_threads_both_spinning
    spin_without_any_hint
    stale_read_after_twelve_stores
    static_atomic_is_fresh
    static_mutex_vec_is_fresh
    swap_and_store_have_one_order
    sync_channel_respects_capacity
    thread_local_drops_before_join_returns
    try_lock_never_blocks
    use_after_free_node_holding_atomic
    yield_does_not_refresh_stale_values
}
