//! One operation of the running thread: it replays the graph's next event, or asks for a new one.

use super::dry::Next;
use super::ending::{Ending, Failure, ObjectId, Step};
use super::loops::{Decision, LONG, spin};
use super::memory::Subject;
use super::retries::{self, RETRY};
use super::scheduler::{Phase, State};
use super::strategy::Extension;
use super::{Execution, Exploring, discard, present, reuse, scene, tick};
use crate::graph::operation::{Effect, Role};
use crate::graph::{Event, Flags, Kind, Request, Stamp, ThreadId};
use std::sync::atomic::Ordering::{self, Relaxed, SeqCst};

pub const MAX_THREADS: usize = 1024;
const MAX_CLOCK_BYTES: usize = 2 << 30;
/// Sizes are checked, and the watchdog is told of progress, once in this many events.
const CHECK_INTERVAL: usize = 1 << 10;
/// A loop that only yields, with no other thread making an event, waits in vain after this many.
const MAX_YIELDS: usize = 1 << 12;

/// Until a model is known to have loops, none is looked for among a thread's first events.
const EARLY_EVENTS: u32 = 32;

pub enum Reply {
    /// An update wrote; this is the old value.
    Wrote(u64),
    Read(u64),
    /// The thread suspends, and tries again if it is resumed.
    Wait,
    Unwind,
}

#[inline(always)]
pub fn attempt<const WATCHED: bool>(
    run: &mut Execution,
    subject: Option<Subject<'_>>,
    request: &mut Request,
) -> Step<Reply> {
    let mut object = ObjectId::NONE;
    if let Some(subject) = subject {
        object = run.memory.touch(present!(run), subject, request)?;
        request.location = run.memory.location(object);
        if request.kind == Kind::Decrement {
            request.flags.set(Flags::LAST, subject.value.load(Relaxed) == 1);
            run.scheduler.will_decrement(subject.value);
        }
    }
    let cursor = run.scheduler.position().cursor;
    let watches_loops = WATCHED && run.loops.is_watching();
    if watches_loops {
        if run.loops.probe.is_some() {
            let address = subject.map_or(0, |subject| subject.identity.address());
            let request = Request { orders: orders_of(run, request), ..*request };
            run.loops.finish_probe(&scene!(run), Some((&request, address)));
        }
        run.output.note_event(run.scheduler.now());
        run.loops.prover.before_event(&scene!(run), request, cursor);
    }
    let reply = match cursor {
        Stamp::NONE => proceed(run, object, &mut { *request }),
        _ => replay(run, object, request),
    };
    if watches_loops && let Ok(Reply::Read(_)) = reply {
        run.loops.prover.after_event(&run.graph, run.scheduler.position().last, &mut run.remarks);
    }
    if watches_loops && let Ok(Reply::Read(_) | Reply::Wrote(_)) = reply {
        run.loops.begin_probe(&scene!(run));
    }
    reply
}

/// Whatever an operation needs when the graph has no event ready for it.
#[inline(never)]
fn proceed(run: &mut Execution, object: ObjectId, request: &mut Request) -> Step<Reply> {
    if !run.may_extend() {
        return Ok(wait(run, object, request));
    }
    if object.is_some() && request.location.is_none() {
        request.location = run.memory.locate(&mut run.graph, object);
    }
    let (thread, first) = (run.scheduler.current(), run.graph.len());
    if first.index() >= run.options.max_events
        || first.index().is_multiple_of(CHECK_INTERVAL)
        || matches!(request.kind, Kind::Spawn | Kind::Yield)
    {
        check_size(run)?;
    }
    if run.graph[thread].len >= EARLY_EVENTS || run.needs_all_laps() {
        run.graph.count_laps(thread, request);
    }
    if request.lap != 0
        && (run.scheduler.phase() != Phase::Directed || run.is_scripted())
        && let Some(reply) = run.loops.drained.coast(&scene!(run), request)?
    {
        run.beat();
        run.scheduler.forget_hints();
        return Ok(reply);
    }
    let outcome = match run.scheduler.phase() {
        Phase::Directed => extend(run, request)?,
        _ => extend_freely(run, request)?,
    };
    match outcome {
        Outcome::Added => {
            run.scheduler.resume(thread, first);
            let reply = replay(run, object, request)?;
            Ok(if request.kind != Kind::Spawn && run.pause_if_due() { Reply::Wait } else { reply })
        }
        Outcome::Again => proceed(run, object, request),
        Outcome::Wait => Ok(wait(run, object, request)),
        Outcome::Reply(reply) => Ok(reply),
    }
}

enum Outcome {
    /// The graph has the request's events.
    Added,
    /// The search has left the run, and added nothing.
    Again,
    Wait,
    Reply(Reply),
}

#[inline]
fn wait(run: &mut Execution, object: ObjectId, request: &Request) -> Reply {
    run.scheduler.wait(request, object);
    Reply::Wait
}

/// Asks the search for the request's events.
#[inline(always)]
fn extend(run: &mut Execution, request: &mut Request) -> Step<Outcome> {
    let (thread, first) = (run.scheduler.current(), run.graph.len());
    let asked = (request.orders, request.flags);
    if !run.is_scripted() {
        if run.scheduler.gives_way(&run.graph, thread) {
            teach(run, Next::Waits, request);
            return Ok(Outcome::Wait);
        }
        if (run.has_failed_turns || request.period != 0)
            && run.may_drop
            && run.exploring == Exploring::On
            && let Some(period) = retries::dropped_turn(&scene!(run), request, true)?
        {
            return stop(
                run,
                &Request { period, ..Request::new(Kind::Spin, &RETRY, request.site) },
            );
        }
        if request.period != 0
            && let Some(outcome) = follow_loop(run, request)?
        {
            return Ok(outcome);
        }
        teach(run, Next::Asks, request);
        if !run.scheduler.allows(&run.graph, request) {
            request.flags = asked.1;
            return Ok(Outcome::Wait);
        }
    }
    annotate(run, request);
    let extension = run.ask(request);
    (request.orders, request.flags) = asked;
    Ok(match extension {
        Extension::Added => Outcome::Added,
        Extension::Refused => Outcome::Wait,
        Extension::Unfit => return Err(Ending::Unfit.into()),
        Extension::Drain => {
            run.drain()?;
            if run.graph.len() == first { Outcome::Again } else { Outcome::Added }
        }
    })
}

/// Tells the lookahead, if there is one, what the running thread does with its request.
#[inline(always)]
fn teach(run: &mut Execution, next: Next, request: &Request) {
    #[inline(never)]
    fn teach(run: &mut Execution, next: Next, mut request: Request) {
        // These depend on more than the thread's own past.
        if run.exploring != Exploring::On || run.memory.has_mirrors() {
            run.lookahead = None;
        } else if request.lap < LONG {
            annotate(run, &mut request);
            let lookahead = run.lookahead.as_mut().expect("the caller has looked");
            lookahead.learn(&mut run.graph, &run.scheduler, next, request);
        }
    }
    if run.lookahead.is_some() {
        teach(run, next, *request);
    }
}

/// `None` lets the request go on to the search.
#[inline(never)]
fn follow_loop(run: &mut Execution, request: &mut Request) -> Step<Option<Outcome>> {
    Ok(match run.loops.decide(&scene!(run), request, &mut run.remarks)? {
        Decision::Go | Decision::GiveWay => None,
        Decision::Hurry => {
            request.flags.set(Flags::HURRIED, true);
            None
        }
        Decision::Jump(jump) => Some(match run.ask(&jump) {
            Extension::Added => Outcome::Added,
            _ => Outcome::Wait,
        }),
        Decision::Try => run.drain().map(|()| Some(Outcome::Again))?,
        Decision::Rerun => run.drain_for_rerun().map(|()| Some(Outcome::Again))?,
        Decision::Spin { period, idle } => {
            teach(run, Next::Spins { period, idle }, request);
            Some(stop(run, &spin(request.site, period, idle))?)
        }
    })
}

/// Has the thread give way with a spin.
#[inline(never)]
fn stop(run: &mut Execution, spin: &Request) -> Step<Outcome> {
    let (stamp, extension) = (run.graph.len(), run.ask(spin));
    stamp.until(run.graph.len()).for_each(|stamp| run.scheduler.advance(&mut run.graph, stamp));
    if let Extension::Drain = extension {
        run.drain()?;
    }
    Ok(Outcome::Wait)
}

/// Adds the request's events to a run that the search has left. They take the latest writes.
#[inline(never)]
fn extend_freely(run: &mut Execution, request: &mut Request) -> Step<Outcome> {
    let thread = run.scheduler.current();
    if let Some(reply) = discard::intercept(run, request) {
        return Ok(Outcome::Reply(reply));
    }
    if !run.scheduler.allows(&run.graph, request) {
        return Ok(Outcome::Wait);
    }
    match run.loops.decide_freely(&scene!(run), request)? {
        Decision::GiveWay => return Ok(Outcome::Wait),
        Decision::Jump(jump) => {
            let event = run.graph.add(thread, &jump);
            run.graph.choose(event, jump.operands[0]);
            return Ok(Outcome::Added);
        }
        decision => request.flags.set(Flags::HURRIED, matches!(decision, Decision::Hurry)),
    }
    annotate(run, request);
    let event = run.graph.add(thread, request);
    if request.flags.has(Flags::HURRIED) {
        run.graph.hurry(event);
    } else if request.kind == Kind::Choose {
        run.graph.choose(event, run.loops.drained.choose(thread, request.operands[1]));
    }
    run.graph.commit(event);
    Ok(Outcome::Added)
}

/// The orderings that take effect in place of those that the user wrote.
#[inline(always)]
fn orders_of(run: &Execution, request: &Request) -> [Ordering; 2] {
    match &run.options.reorder {
        _ if request.operation.role != Role::Atomic => request.orders,
        Some(reorder) => {
            let orders = reorder(request.site, request.operation, request.orders);
            if run.options.sequential { [SeqCst; 2] } else { orders }
        }
        None if run.options.sequential => [SeqCst; 2],
        None => request.orders,
    }
}

#[inline]
fn annotate(run: &mut Execution, request: &mut Request) {
    request.orders = orders_of(run, request);
    if run.exploring != Exploring::On && !run.is_scripted() {
        request.flags.set(Flags::FIXED | Flags::UNEXPLORED, true);
        run.remarks.unexplored = true;
    } else if run.memory.std_arcs().is_destroying(run.scheduler.current()) {
        request.flags.set(Flags::FIXED, true);
    }
}

fn check_size(run: &mut Execution) -> Step {
    run.check_budget()?;
    let (graph, limit) = (&run.graph, run.options.max_events);
    let yields = graph.events.iter().rev().take(MAX_YIELDS).take_while(|it| it.kind == Kind::Yield);
    let failure = if graph.events.len() >= limit {
        return Err(run.loops.drained.overrun(present!(run), &run.options).into());
    } else if let Some((index, last)) = yields.enumerate().last()
        && index + 1 == MAX_YIELDS
    {
        let message = "a loop waits for something that fsv cannot see, and no thread of the model changes it. It may be std's atomic, or the work of an OS thread";
        Failure::Unmodelled { message: message.into(), sites: vec![last.site] }
    } else if graph.threads.len() >= MAX_THREADS && graph.exists(ThreadId::new(MAX_THREADS - 1)) {
        Failure::limit(format!(
            "one execution has {MAX_THREADS} threads. Test with fewer: most bugs need two or three"
        ))
    } else if graph.clocks.bytes() > MAX_CLOCK_BYTES {
        Failure::limit(
            "one execution has too many events for so many threads. Test with fewer of either"
                .into(),
        )
    } else {
        return Ok(());
    };
    Err(failure.into())
}

#[inline(always)]
fn replay(run: &mut Execution, object: ObjectId, request: &mut Request) -> Step<Reply> {
    let stamp = run.scheduler.position().cursor;
    if stamp >= run.barrier {
        return Ok(wait(run, object, &{ *request }));
    } else if run.scheduler.in_order() && stamp != run.scheduler.replayed() {
        return Ok(Reply::Wait);
    }
    let event = &run.graph[stamp];
    let usual = event.kind == request.kind
        && event.site.is(request.site)
        && std::ptr::eq(event.operation, request.operation)
        && !event.is(Flags::OVERTAKEN)
        && event.kind != Kind::Tick
        && (event.location == request.location
            || (request.location.is_none() && run.memory.bind(&mut run.graph, object, stamp)));
    if !usual && let Some(reply) = replay_oddity(run, object, &mut { *request })? {
        return Ok(reply);
    }
    let event = &run.graph[stamp];
    let reply = match request.kind {
        Kind::Load | Kind::Update => {
            if !run.scheduler.has_run(&run.graph, event.source) && !event.is(Flags::EARLY) {
                return Ok(Reply::Wait);
            }
            let old = run.graph.value(event.location, event.source);
            if request.kind == Kind::Update {
                return replay_update(run, stamp, old, object, request);
            }
            reuse::note_read(run, stamp, old, 0)?;
            Reply::Read(old)
        }
        Kind::Store => {
            run.graph[stamp].operands = request.operands;
            run.scheduler.advance(&mut run.graph, stamp);
            run.memory.write_through(present!(run), object);
            return Ok(Reply::Read(0));
        }
        Kind::Spawn => Reply::Read(event.peer.index() as u64),
        Kind::Join if event.peer != request.peer => return diverged(run, *request),
        Kind::Join if run.scheduler.state(request.peer) != State::Finished => {
            return Ok(Reply::Wait);
        }
        Kind::Decrement if event.is(Flags::LAST) != request.flags.has(Flags::LAST) => {
            let obstacle = run.scheduler.obstacle(&run.graph, event.thread);
            let early = event.is(Flags::LAST) && obstacle.is_some();
            return if early { Ok(Reply::Wait) } else { diverged(run, *request) };
        }
        Kind::Choose | Kind::Spurious if event.operands[1] != request.operands[1] => {
            return diverged(run, *request);
        }
        _ => Reply::Read(event.operands[0]),
    };
    run.scheduler.advance(&mut run.graph, stamp);
    Ok(reply)
}

#[inline(always)]
fn replay_update(
    run: &mut Execution,
    stamp: Stamp,
    old: u64,
    object: ObjectId,
    request: &Request,
) -> Step<Reply> {
    let event = &mut run.graph[stamp];
    event.operands = request.operands;
    let (flags, commit) = (event.flags, event.next);
    match request.effect(old) {
        Effect::Write(new) if flags.has(Flags::WROTE) => {
            run.graph[commit].operands[0] = new;
            reuse::note_read(run, stamp, old, 0)?;
            run.scheduler.advance(&mut run.graph, stamp);
            run.scheduler.advance(&mut run.graph, commit);
            run.memory.write_through(present!(run), object);
            return Ok(Reply::Wrote(old));
        }
        Effect::Write(_) if flags.has(Flags::SPURIOUS) => {}
        Effect::Read if !flags.has(Flags::WROTE) => {
            reuse::note_read(run, stamp, old, request.operands[0])?
        }
        _ => return diverged(run, *request),
    }
    run.has_failed_turns = true;
    run.scheduler.advance(&mut run.graph, stamp);
    Ok(Reply::Read(old))
}

/// Deals with a next event that is not plainly the request. `None` means that it is after all.
#[cold]
fn replay_oddity(
    run: &mut Execution,
    object: ObjectId,
    request: &mut Request,
) -> Step<Option<Reply>> {
    let stamp = run.scheduler.position().cursor;
    let event = run.graph[stamp];
    if event.kind == Kind::Tick {
        if event.site != request.site {
            return diverged(run, *request).map(Some);
        } else if let Some(reply) = tick::replay(run, stamp) {
            return Ok(Some(reply));
        }
        return go_on(run, object, request).map(Some);
    } else if event.is(Flags::PROMISE) {
        // A pointer to a block that is allocated later depends on whatever leads there.
        let value = run.memory.resolve(run.graph.seed.value_of(stamp)).ok_or(Ending::Unfit)?;
        let write = if event.kind == Kind::Promise { event.source } else { stamp };
        run.graph[write].operands[0] = value;
    } else if event.is(Flags::JUMP) {
        run.loops.jump(&scene!(run), &event)?;
    } else if event.kind != Kind::Spin {
        let same_object = match object {
            ObjectId::NONE => event.location.is_none(),
            _ => {
                run.memory.location(object) == event.location
                    || run.memory.bind(&mut run.graph, object, stamp)
            }
        };
        if !same_object || !is_same_operation(&event, request) {
            return diverged(run, *request).map(Some);
        }
        request.location = event.location;
        if !event.is(Flags::OVERTAKEN) {
            return Ok(None);
        }
        run.graph[stamp].operands = request.operands;
    }
    run.scheduler.advance(&mut run.graph, stamp);
    go_on(run, object, request).map(Some)
}

fn go_on(run: &mut Execution, object: ObjectId, request: &mut Request) -> Step<Reply> {
    match run.scheduler.position().cursor {
        Stamp::NONE => proceed(run, object, request),
        _ => replay(run, object, request),
    }
}

#[cold]
fn diverged(run: &Execution, request: Request) -> Step<Reply> {
    Err(run.divergence(run.scheduler.current(), Some(&request)).into())
}

/// Compilers may copy a constant, so unequal addresses prove nothing.
#[inline]
fn is_same_operation(event: &Event, request: &Request) -> bool {
    event.kind == request.kind
        && event.site == request.site
        && (std::ptr::eq(event.operation, request.operation)
            || event.operation.name == request.operation.name)
}
