//! One operation of the running thread: it replays the graph's next event, or asks for a new one.

use super::thread::State;
use super::{Ending, Execution, Extension, spin};
use crate::graph::operation::{Effect, Role};
use crate::graph::{Event, Flags, Kind, NONE, Request, Stamp};
use crate::runtime::memory::Subject;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};

pub const MAX_THREADS: usize = 1024;
const MAX_CLOCK_BYTES: usize = 2 << 30;

pub enum Reply {
    /// An update wrote; this is the old value.
    Wrote(u64),
    Read(u64),
    /// The thread suspends, and tries again if it is resumed.
    Wait,
    Unwind,
}

impl Execution {
    #[inline(always)]
    pub fn attempt(&mut self, subject: Option<Subject<'_>>, request: &mut Request) -> Reply {
        if self.unusual
            && let Some(reply) = self.intercept(*request)
        {
            return reply;
        }
        let mut object = NONE;
        if let Some(subject) = subject {
            let Some(found) = self.touch(subject, request) else {
                return Reply::Wait;
            };
            object = found;
            if request.kind == Kind::Leave {
                request.flags.set(Flags::LAST, subject.value.load(Relaxed) == 1);
                self.thread_mut().pending_shares = subject.value;
            }
        }
        let thread = self.thread();
        if thread.cursor == NONE || thread.forward.is_some() {
            return self.proceed(object, &mut { *request });
        }
        self.replay(object, request)
    }

    #[cold]
    fn intercept(&mut self, request: Request) -> Option<Reply> {
        if self.ending.is_some() {
            return Some(Reply::Wait);
        }
        self.scan_arcs();
        self.unwind_if_dropped(&request)
    }

    /// Whatever an operation needs when the graph has no event ready for it.
    #[inline(never)]
    pub(super) fn proceed(&mut self, object: u32, request: &mut Request) -> Reply {
        if self.thread().forward.is_some() {
            if let Some(reply) = self.fast_forward(object, request) {
                return reply;
            }
            if self.thread().cursor != NONE {
                return self.replay(object, request);
            }
        }
        if self.replayed < self.graph.len() {
            self.unresolved |= object != NONE && request.location == NONE;
            return self.wait(object, request);
        }
        if object != NONE && request.location == NONE {
            request.location = self.locate(object);
        }
        self.extend(object, request)
    }

    pub(super) fn wait(&mut self, object: u32, request: &Request) -> Reply {
        let thread = self.thread_mut();
        (thread.state, thread.pending, thread.pending_object) =
            (State::Waiting, Some(*request), object);
        Reply::Wait
    }

    #[inline(always)]
    fn extend(&mut self, object: u32, request: &mut Request) -> Reply {
        let (current, first) = (self.current, self.graph.len());
        let written = request.orders;
        request.flags.set(Flags::CHANGED, self.thread().changed);
        let directed = !self.draining;
        if !(self.scripted && directed) {
            if let Some(reply) = self.look_for_loop(object, request) {
                return reply;
            }
            if !self.view().allows(&self.graph, request) {
                return self.wait(object, request);
            }
        }
        if (first as usize >= self.options.max_events || request.kind == Kind::Spawn)
            && self.check_size().is_none()
        {
            return Reply::Wait;
        }
        self.annotate(request);
        if !self.draining {
            let (strategy, graph, threads) = self.consult();
            match strategy.extend(graph, threads, current, request) {
                Extension::Added => {}
                Extension::Refused => return self.wait(object, request),
                Extension::Drain => self.drain(),
                Extension::Unfit => return self.end(Ending::Unfit).unwrap_or(Reply::Wait),
                Extension::Endless => {
                    self.exceed_endless_loop(current);
                    return Reply::Wait;
                }
            }
            if self.graph.len() == first {
                request.orders = written;
                return self.extend_again(object, request);
            }
        } else {
            self.graph.add_whole(current, request);
        }
        let thread = self.thread_mut();
        (thread.state, thread.cursor) = (State::Running, first);
        self.replay(object, request)
    }

    #[cold]
    fn extend_again(&mut self, object: u32, request: &mut Request) -> Reply {
        self.proceed(object, request)
    }

    #[inline]
    fn annotate(&mut self, request: &mut Request) {
        if request.operation.role == Role::Atomic {
            if let Some(reorder) = &self.options.reorder {
                request.orders = reorder(request.site, request.operation, request.orders);
            }
            if self.options.sequential {
                request.orders = [SeqCst; 2];
            }
        }
        if self.unexplored && !self.scripted {
            request.flags.set(Flags::FIXED | Flags::UNEXPLORED, true);
            self.remarks.unexplored = true;
        } else if self.unusual && self.arcs.is_destroying(self.current) {
            request.flags.set(Flags::FIXED, true);
        }
    }

    fn check_size(&mut self) -> Option<()> {
        let limit = self.options.max_events;
        if self.graph.events.len() >= limit {
            let busiest = (0..self.graph.threads.len())
                .max_by_key(|&slot| self.threads[slot].time)
                .unwrap_or(0);
            let message = format!(
                "one execution has {limit} events. If a loop keeps writing for ever, give it an end; if the model is that long, raise `max_events`"
            );
            return self.exceed_in_loop(busiest, message);
        }
        if self.graph.threads.len() >= MAX_THREADS && self.graph.exists(MAX_THREADS - 1) {
            return self.exceed(format!("one execution has {MAX_THREADS} threads. Test with fewer: most bugs need two or three"));
        }
        if self.graph.clocks.bytes() > MAX_CLOCK_BYTES {
            return self.exceed(
                "one execution has too many events for so many threads. Test with fewer of either"
                    .into(),
            );
        }
        Some(())
    }

    pub(super) fn exceed_endless_loop(&mut self, thread: usize) {
        let message = "a loop writes in every turn and can go round any number of times, so the executions never end. Give it a bound, or have it wait without writing";
        self.exceed_in_loop(thread, message.into());
    }

    #[inline(always)]
    pub(super) fn replay(&mut self, object: u32, request: &mut Request) -> Reply {
        let stamp = self.thread().cursor;
        if self.in_order && stamp != self.replayed {
            return Reply::Wait;
        }
        let event = &self.graph[stamp];
        let usual = event.kind == request.kind
            && std::ptr::eq(event.site, request.site)
            && std::ptr::eq(event.operation, request.operation)
            && !event.is(Flags::OVERTAKEN)
            && (event.location == request.location
                || (request.location == NONE && self.bind(object, stamp)));
        if !usual && let Some(reply) = self.replay_oddity(object, &mut { *request }) {
            return reply;
        }
        let event = &self.graph[stamp];
        let reply = match request.kind {
            Kind::Load | Kind::Update => {
                if !self.has_run(event.source) {
                    return Reply::Wait;
                }
                let old = self.graph.value(event.location, event.source);
                if request.kind == Kind::Update {
                    return self.replay_update(stamp, old, object, request);
                }
                Reply::Read(old)
            }
            Kind::Store => {
                self.graph[stamp].operands = request.operands;
                Reply::Read(0)
            }
            Kind::Spawn => Reply::Read(event.source.into()),
            Kind::Join if event.source != request.target => return self.diverged(*request),
            Kind::Join if self.threads[request.target as usize].state != State::Finished => {
                return Reply::Wait;
            }
            Kind::Leave if event.is(Flags::LAST) != request.flags.has(Flags::LAST) => {
                let early = event.is(Flags::LAST) && self.obstacle(self.current).is_some();
                return if early { Reply::Wait } else { self.diverged(*request) };
            }
            Kind::Choose | Kind::Glitch if event.operands[1] != request.operands[1] => {
                return self.diverged(*request);
            }
            _ => Reply::Read(event.operands[0]),
        };
        self.advance(stamp);
        self.finish(object, reply)
    }

    #[inline(always)]
    fn replay_update(&mut self, stamp: Stamp, old: u64, object: u32, request: &Request) -> Reply {
        let event = &mut self.graph[stamp];
        event.operands = request.operands;
        let (flags, commit) = (event.flags, event.next);
        let reply = match request.effect(old) {
            Effect::Write(new) if flags.has(Flags::WROTE) => {
                self.graph[commit].operands[0] = new;
                self.advance(stamp);
                self.advance(commit);
                return self.finish(object, Reply::Wrote(old));
            }
            Effect::Write(_) if flags.has(Flags::SPURIOUS) => Reply::Read(old),
            Effect::Read if !flags.has(Flags::WROTE) => Reply::Read(old),
            _ => return self.diverged(*request),
        };
        self.advance(stamp);
        self.finish(object, reply)
    }

    #[inline(always)]
    fn finish(&mut self, object: u32, reply: Reply) -> Reply {
        if self.unusual { self.finish_unusually(object, reply) } else { reply }
    }

    #[cold]
    fn finish_unusually(&mut self, object: u32, reply: Reply) -> Reply {
        self.write_through(object);
        // A spawn is not finished until its thread exists.
        let spawns = self.graph[self.thread().last].kind == Kind::Spawn;
        if !spawns && self.pause_if_due() { Reply::Wait } else { reply }
    }

    #[inline]
    pub fn pause_if_due(&mut self) -> bool {
        let due = self.options.pauses.get(self.current) == Some(&self.thread().time);
        if due {
            self.thread_mut().state = State::Paused;
        }
        due
    }

    /// Deals with a next event that is not plainly the request. `None` means that it is after all.
    #[cold]
    fn replay_oddity(&mut self, object: u32, request: &mut Request) -> Option<Reply> {
        let stamp = self.thread().cursor;
        let event = self.graph[stamp];
        if event.kind == Kind::Spin {
            return Some(self.replay_spin(object, request));
        }
        let same_object = match object {
            NONE => event.location == NONE,
            _ => self.objects[object].location == event.location || self.bind(object, stamp),
        };
        if !same_object || !is_same_operation(&event, request) {
            return Some(self.diverged(*request));
        }
        request.location = event.location;
        if !event.is(Flags::OVERTAKEN) {
            return None;
        }
        self.graph[stamp].operands = request.operands;
        self.advance(stamp);
        Some(if self.thread().cursor == NONE {
            self.proceed(object, request)
        } else {
            self.replay(object, request)
        })
    }

    #[cold]
    pub(super) fn diverged(&mut self, request: Request) -> Reply {
        self.diverge(self.current, Some(&request));
        Reply::Wait
    }

    /// Moves a thread past an event.
    #[inline(always)]
    pub(super) fn advance(&mut self, stamp: Stamp) {
        let event = &mut self.graph[stamp];
        event.run = self.run;
        let thread = &mut self.threads[event.thread()];
        (thread.cursor, thread.last, thread.time, thread.clock) =
            (event.next, stamp, event.index + 1, event.clock);
        (thread.watching, thread.changed, thread.hints) = (event.is(Flags::WATCHED), false, 0);
        if !matches!(event.kind, Kind::Commit | Kind::Spawn | Kind::Join) {
            thread.recent[spin::recent_slot(event.site, event.location)] = stamp;
        }
        self.replayed += 1;
    }
}

/// Compilers may copy a constant, so unequal addresses prove nothing.
#[inline]
pub(super) fn is_same_operation(event: &Event, request: &Request) -> bool {
    event.kind == request.kind
        && (std::ptr::eq(event.site, request.site) || event.site == request.site)
        && (std::ptr::eq(event.operation, request.operation)
            || event.operation.name == request.operation.name)
}
