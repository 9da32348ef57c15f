//! Small programs in the shape of public bug reports. Each must give a verdict that its header
//! allows, and each failure must replay from its token.

use serde_json::Value;
use std::{env, fs, path::Path, process::Command};

const IN_CHILD: &str = "FIELD_CHILD";

struct Run {
    passed: bool,
    output: String,
    /// The JSON line of the program's last model.
    line: Value,
}

/// Runs this test again in a process of its own, so that no program sees what another left.
fn run(token: Option<&str>) -> Run {
    let test = std::thread::current().name().unwrap().to_owned();
    let json = Path::new(env!("CARGO_TARGET_TMPDIR")).join(format!("field-{test}.jsonl"));
    fs::write(&json, "").unwrap();
    let child = Command::new(env::current_exe().unwrap())
        .args([&test, "--exact", "--nocapture"])
        .envs([(IN_CHILD, "1"), ("RUST_BACKTRACE", "0")])
        .envs(token.map(|token| ("FSV_REPLAY", token)))
        .env("FSV_JSON", &json)
        .env("FSV_CHECKPOINT_FILE", json.with_extension("token"))
        .output()
        .unwrap();
    let _ = fs::remove_file(json.with_extension("token"));
    let output = String::from_utf8(child.stderr).unwrap();
    let lines = fs::read_to_string(json).unwrap();
    let line = serde_json::from_str(lines.lines().last().expect(&output)).unwrap();
    Run {
        passed: child.status.success(),
        output,
        line,
    }
}

fn check(source: &str, main: fn()) {
    if env::var_os(IN_CHILD).is_some() {
        return main();
    }
    let expected = source
        .lines()
        .find_map(|line| line.strip_prefix("//! expect: "))
        .unwrap();
    let allowed = expected.replace("fail ", "").replace("pass", "verified");
    let Run {
        passed,
        output,
        line,
    } = run(None);
    let found = line["kind"].as_str().or(line["verdict"].as_str()).unwrap();
    assert!(
        allowed.split(" or ").any(|it| it == found),
        "expected {expected}:\n{output}"
    );
    assert_eq!(passed, line["kind"].is_null(), "{output}");
    if !passed && found != "unmodelled" {
        let again = run(Some(line["replay"].as_str().expect(&output)));
        for key in ["kind", "replay"] {
            assert_eq!(again.line[key], line[key], "{output}\n{}", again.output);
        }
        assert_eq!(again.line["runs"], 1, "{}", again.output);
    }
}

macro_rules! programs {
    ($($name:ident)*) => {
        // The programs are wrong on purpose, and keep the shape of the code that they came from.
        #[allow(clippy::undocumented_unsafe_blocks, clippy::complexity, clippy::style)]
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
    arc_read_after_last_drop
    arc_strong_count_does_not_synchronize
    block_on_waker_stored_too_late
    bound_covers_fetch_update
    bound_shards_cover_a_spin
    caught_panic_poisons_mutex
    channel_reports_disconnection
    condvar_wait_timeout_can_expire
    crossbeam_bounded_keeps_messages
    crossbeam_select_is_not_atomic
    crossbeam_timer_may_be_due
    crossbeam_wide_load_releases_nothing
    deadlock_with_arcs_alive
    dropping_a_cell_is_a_write
    extra_load_hides_no_outcome
    fronts_have_small_items
    guard_drops_its_pointer_after_unlock
    hidden_arc_wait_group
    hidden_lost_update_is_seen
    hidden_os_threads
    hidden_std_lazy_lock
    hidden_std_mutex_blocks
    hidden_threads_share_nothing
    large_stack_frame
    lib_aba_reused_address_buggy
    lib_aba_reused_address_fixed
    lib_arc_unique_check_buggy
    lib_arc_unique_check_fixed
    lib_channel_first_block_double_free_buggy
    lib_channel_first_block_fixed
    lib_channel_first_block_leak_buggy
    lib_epoch_stamp_buggy
    lib_epoch_stamp_fixed
    lib_latch_borrows_handle_buggy
    lib_latch_borrows_handle_fixed
    lib_long_bounded_poll_buggy
    lib_long_bounded_poll_fixed
    lib_mixed_size_buggy
    lib_mixed_size_fixed
    lib_once_weak_cas_buggy
    lib_once_weak_cas_fixed
    lib_pool_aba_buggy
    lib_pool_aba_fixed
    lib_pool_condvar_waits_once_buggy
    lib_pool_condvar_waits_once_fixed
    lib_ring_load_buffering_buggy
    lib_ring_load_buffering_fixed
    lib_scope_tls_destructor_buggy
    lib_scope_tls_destructor_fixed
    lib_scope_wakes_through_dead_frame_buggy
    lib_scope_wakes_through_dead_frame_fixed
    lib_semaphore_cancel_buggy
    lib_semaphore_cancel_fixed
    lib_seqlock_wraps_buggy
    lib_tls_slot_reused_buggy
    lib_tls_slot_reused_fixed
    loop_limit_after_no_limit
    loop_middle_turns_race
    loop_pokes_until_done
    loop_two_timed_waiters
    loop_with_real_sleep
    loop_with_scratch_buffer
    loop_writes_on_fifth_turn
    panic_with_guards_and_arcs_alive
    park_may_return_spuriously
    park_timeout_and_recv_timeout_expire
    parking_lot_condvar_two_mutexes
    publish_heap_cell_relaxed
    publish_stack_node_relaxed
    publish_stack_node_release
    release_sequence_continues_through_rmw
    release_sequence_ends_at_plain_store
    sample_reads_are_possible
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
    static_reference_outlives_execution
    std_hook_was_replaced
    std_instant_is_monotonic
    std_local_cell_methods
    std_longest_timeout_never_expires
    std_once_waits_for_force
    std_recv_may_take_park_token
    std_try_read_orders_no_readers
    straight_five_locks_then_failure
    straight_five_thousand_locks
    straight_rwlock_same_write
    straight_ten_thousand_inserts
    swap_and_store_have_one_order
    sync_channel_respects_capacity
    thread_local_drops_before_join_returns
    try_lock_never_blocks
    use_after_free_node_holding_atomic
    yield_does_not_refresh_stale_values
}
