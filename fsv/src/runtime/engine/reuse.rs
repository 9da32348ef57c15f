//! ABA through the allocator: a new block may get the address of one that has been freed.
//!
//! That shows only to a thread which still has the old pointer. So addresses are reused once some
//! compare-exchange has expected a freed block, and only those that an atomic has held.

use super::Execution;
use super::ending::Step;
use super::host::host;
use super::options::{Restart, key_of};
use super::present;
use crate::graph::Event;
use crate::graph::operation::Role;
use std::alloc::Layout;

/// The reduction by which no address is reused within an execution.
pub const FRESH: &str = "fresh addresses";

/// An atomic compare-exchange has failed to find `expected`.
#[inline]
pub(super) fn note_failure(run: &Execution, expected: u64) -> Step {
    let is_dangling =
        || run.memory.heap().around(expected as usize).is_some_and(|it| it.freed.is_some());
    if expected < 4096 || run.reuses_addresses || run.is_scripted() || !is_dangling() {
        return Ok(());
    }
    Err(Restart::Precise(key_of(FRESH)).into())
}

/// The blocks that the running thread could get now. They depend only on what happens before it, and so are the
/// same in every replay.
pub fn candidates(run: &Execution, layout: Layout) -> Vec<usize> {
    let (present, graph) = (present!(run), &run.graph);
    let is_known = |event: &&Event| {
        event.operation.role == Role::Atomic && graph.covers(run.scheduler.position().clock, event)
    };
    let values = || graph.events.iter().filter(is_known).map(|event| graph.values(event));
    let was_held = |start: usize| {
        let is_within = |value: Option<u64>| {
            value.is_some_and(|it| (it as usize).wrapping_sub(start) < layout.size())
        };
        values().any(|(read, wrote)| is_within(read) || is_within(wrote))
    };
    let freed = run.memory.heap().freed_blocks().filter(|block| {
        block.size == layout.size()
            && block.start.is_multiple_of(layout.align())
            && block.freed.is_some_and(|when| present.follows(when))
            && was_held(block.start)
    });
    let mut freed = Vec::from_iter(freed);
    freed.sort_by_key(|block| {
        block.freed.map(|when| (run.scheduler.lane_of(when.thread), when.time))
    });
    freed.into_iter().map(|block| block.start).collect()
}

/// Makes a new block of one of the candidates.
pub fn revive(run: &mut Execution, address: usize, layout: Layout) -> Step<*mut u8> {
    run.memory.revive(address, run.scheduler.now());
    if let Some(host) = host() {
        run.memory.note_birth(address, run.output.backtrace());
        host.note_block(run, address, layout)?;
    }
    Ok(std::ptr::with_exposed_provenance_mut(address))
}
