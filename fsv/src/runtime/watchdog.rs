//! Ends a run whose thread is stuck in something that fsv does not know, and names a thread whose
//! stack overflows. Under a host, any other bad access fails the model.
//!
//! One OS thread looks at all runs, and interrupts each that has not got on. The interrupted thread
//! is stuck if it makes no event and either uses no processor time or comes back to the same state.

use super::digest::digest;
use super::engine::{Execution, Failure};
use super::os::arena::GUARD_BYTES;
use super::os::{backtrace, signals};
use super::{beacon, context};
use crate::graph::Stamp;
use std::cell::Cell;
use std::io::Write;
use std::sync::Once;
use std::time::Duration;

const TICK: Duration = Duration::from_millis(50);
/// Ticks without progress before the first interrupt, and interrupts before a thread is stuck.
const CALM_TICKS: u32 = 6;
const PATIENCE: usize = 30;
/// A thread that computes, but never comes back to a state, gets this long between two events.
const MAX_COMPUTING: Duration = Duration::from_secs(60);

pub fn start() {
    static STARTED: Once = Once::new();
    STARTED.call_once(|| {
        signals::install(on_interrupt, on_fault);
        let watchdog = std::thread::Builder::new().name("fsv-watchdog".into());
        // Without it a model is checked all the same.
        let _ = watchdog.spawn(watch);
    });
}

fn watch() {
    let mut stalls: Vec<(u64, u32)> = Vec::new();
    loop {
        std::thread::sleep(TICK);
        stalls = beacon::with_all(|all| {
            let running = all.iter().filter_map(|beacon| Some((beacon, beacon.progress()?)));
            let stalled = running.map(|(beacon, progress)| {
                let earlier = stalls.iter().find(|stall| stall.0 == progress);
                let ticks = earlier.map_or(0, |stall| stall.1 + 1);
                if ticks >= CALM_TICKS {
                    // SAFETY: a thread in the list has not ended.
                    unsafe { beacon.os_thread.interrupt() };
                }
                (progress, ticks)
            });
            stalled.collect()
        });
    }
}

/// The interrupts since a thread's last event.
#[derive(Clone, Copy)]
struct Stall {
    at: (u64, Stamp),
    began: Duration,
    count: usize,
    /// The processor time and the thread's state at the latest ones.
    recent: [(Duration, u64); PATIENCE],
}

impl Stall {
    /// What the thread is doing, if it is stuck.
    fn diagnose(&mut self, time: Duration, state: u64) -> Option<&'static str> {
        let repeats = self.recent.iter().any(|earlier| earlier.1 == state);
        let (then, _) = std::mem::replace(&mut self.recent[self.count % PATIENCE], (time, state));
        self.count += 1;
        match () {
            _ if self.count <= PATIENCE => None,
            _ if time - then < TICK * PATIENCE as u32 / 20 => Some("is blocked in"),
            _ if repeats || time - self.began > MAX_COMPUTING => Some("spins on"),
            _ => None,
        }
    }
}

fn on_interrupt(registers: usize) {
    thread_local!(static STALL: Cell<Option<Stall>> = const { Cell::new(None) });
    context::interrupt(|execution: &mut Execution| {
        let (time, thread) = (signals::cpu_time(), execution.scheduler.current());
        let (at, stack) = (
            (execution.first_id(), execution.scheduler.replayed()),
            execution.memory.stack(thread),
        );
        if execution.options.echo || !stack.contains(&registers) {
            return Ok(());
        }
        execution.check_deadline()?;
        let fresh = Stall { at, began: time, count: 0, recent: [(time, 0); PATIENCE] };
        let mut stall = STALL.get().filter(|stall| stall.at == at).unwrap_or(fresh);
        let memory = execution.memory.heap().live_blocks().map(|block| block.bytes());
        // SAFETY: these are the live part of this stack, and live blocks.
        let digests = memory
            .chain(std::iter::once(registers..stack.end))
            .map(|bytes| unsafe { digest(bytes) });
        let diagnosis = stall.diagnose(time, digests.fold(0, u64::wrapping_add));
        STALL.set(Some(stall));
        let Some(doing) = diagnosis else {
            return Ok(());
        };
        let example = match super::host() {
            Some(_) => "a system call",
            None => "std's `Mutex`, atomics or channels",
        };
        let message = format!(
            "{} {doing} something that fsv does not know, such as {example}. All the threads of a model share one OS thread, so no other can end that",
            Name(execution)
        );
        let here = backtrace::user_site(&std::backtrace::Backtrace::force_capture());
        // Some instructions belong to no line, so the next interrupt may have more luck.
        if here.is_none() && stall.count < 2 * PATIENCE {
            return Ok(());
        }
        let last = execution.graph.get(execution.scheduler.position().last).map(|event| event.site);
        Err(Failure::Unmodelled { message, sites: here.or(last).into_iter().collect() }.into())
    });
}

/// The running thread, as a sentence calls it.
struct Name<'a>(&'a Execution);

impl std::fmt::Display for Name<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let (thread, graph) = (self.0.scheduler.current(), &self.0.graph);
        match (self.0.scheduler.name(thread), graph.get(graph[thread].spawn)) {
            (Some((name, Some(index))), _) => write!(f, "model thread `{name}[{index}]`"),
            (Some((name, None)), _) => write!(f, "model thread `{name}`"),
            (None, Some(spawn)) => write!(f, "the model thread spawned at {}", spawn.site),
            (None, None) => write!(f, "the model's main thread"),
        }
    }
}

fn on_fault(address: Option<usize>) -> Option<signals::Diversion> {
    extern "C" fn fail(address: usize) -> ! {
        let message = format_args!("it uses memory that does not exist, at address {address:#x}");
        context::end(|run| run.crash(None, message.to_string()))
    }
    // SAFETY: it is only read, and whatever was using it will not go on.
    let execution = unsafe { context::under_way().as_ref() }?;
    let stack = execution.memory.stack(execution.scheduler.current());
    if address.is_some_and(|it| it.wrapping_sub(stack.start) < GUARD_BYTES) {
        let _ = writeln!(
            std::io::stderr(),
            "\nfsv: {} has overflowed its stack of {} MiB. End its recursion, or ask for more with `thread::Builder::stack_size`.",
            Name(execution),
            stack.len() >> 20
        );
        std::process::abort();
    }
    let is_followed =
        execution.graph.seed.is_speculative() || (super::host().is_some() && address.is_some());
    (is_followed && context::in_model()).then_some(fail)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn diagnosis(time_for_each: Duration, states: u64) -> Option<&'static str> {
        let recent = [(Duration::ZERO, 0); PATIENCE];
        let mut stall = Stall { at: (0, Stamp::FIRST), began: Duration::ZERO, count: 0, recent };
        (1..100).find_map(|tick| stall.diagnose(time_for_each * tick, 1 + u64::from(tick) % states))
    }

    #[test]
    fn only_a_thread_that_computes_something_new_is_left_alone() {
        assert_eq!(diagnosis(Duration::from_micros(10), 1000), Some("is blocked in"));
        assert_eq!(diagnosis(TICK, 5), Some("spins on"));
        assert_eq!(diagnosis(TICK, 1000), None);
    }
}
