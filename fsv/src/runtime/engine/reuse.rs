//! ABA through the allocator: a new block may get the address of one that has been freed.
//!
//! That shows only to a thread which still has the old pointer. So addresses are reused once some
//! thread has looked for a freed block in an atomic, and only those that an atomic has held.

use super::Execution;
use super::ending::Step;
use super::host::host;
use super::memory::Block;
use super::options::{Restart, key_of};
use super::present;
use crate::graph::Stamp;
use crate::graph::operation::Role;
use std::alloc::Layout;

/// The reduction by which no address is reused within an execution.
pub const FRESH: &str = "fresh addresses";

/// No block is below this.
const LEAST_ADDRESS: u64 = 4096;

/// A read has found `value`. Its thread may compare that with what it `expected`, or with what it found there before.
#[inline(always)]
pub(super) fn note_read(run: &Execution, read: Stamp, value: u64, expected: u64) -> Step {
    match (value | expected) >= LEAST_ADDRESS && run.graph[read].is_new {
        true => check_freshness(run, read, value, expected),
        false => Ok(()),
    }
}

#[inline(never)]
fn check_freshness(run: &Execution, read: Stamp, value: u64, expected: u64) -> Step {
    let (graph, event) = (&run.graph, &run.graph[read]);
    if run.reuses_addresses || run.is_scripted() || event.operation.role != Role::Atomic {
        return Ok(());
    }
    let block = |word: u64| {
        let is_other = word >= LEAST_ADDRESS && word != value;
        is_other.then(|| run.memory.heap().around(word as usize)).flatten()
    };
    let mut earlier = graph.walk(event.previous_access, |it| it.previous_access).map(|it| it.1);
    let before = earlier.find(|it| it.thread == event.thread && it.kind.reads());
    let before = before.and_then(|it| block(graph.value(it.location, it.source)));
    let could_be_found = |old: &Block| {
        let new = run.memory.heap().around(value as usize);
        new.zip(old.freed).is_some_and(|(new, freed)| {
            new.size == old.size && present!(run).orders(freed, new.made)
        })
    };
    if block(expected).is_some_and(|it| it.freed.is_some()) || before.is_some_and(could_be_found) {
        return Err(Restart::Precise(key_of(FRESH)).into());
    }
    Ok(())
}

/// The blocks that the running thread could get now. They depend only on what happens before it, and so are the
/// same in every replay.
pub fn candidates(run: &Execution, layout: Layout) -> Vec<usize> {
    let (present, graph) = (present!(run), &run.graph);
    let fits = |block: &&Block| {
        block.size == layout.size()
            && block.start.is_multiple_of(layout.align())
            && block.freed.is_some_and(|when| present.follows(when))
    };
    let mut unheld = Vec::from_iter(run.memory.heap().freed_blocks().filter(fits));
    if unheld.is_empty() {
        return Vec::new();
    }
    let span = unheld
        .iter()
        .map(|it| it.bytes())
        .reduce(|a, b| a.start.min(b.start)..a.end.max(b.end))
        .unwrap_or_default();
    let mut freed = Vec::<&Block>::new();
    for event in graph.events.iter().filter(|event| event.operation.role == Role::Atomic) {
        let (read, wrote) = graph.values(event);
        for value in [read, wrote].map(|it| it.unwrap_or(0) as usize) {
            if span.contains(&value) && graph.covers(run.scheduler.position().clock, event) {
                freed.extend(unheld.extract_if(.., |block| block.bytes().contains(&value)));
            }
        }
    }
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
