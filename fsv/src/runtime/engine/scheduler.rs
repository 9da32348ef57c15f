//! The threads of a run: where each is in the graph, whose turn it is, and who can move.

use super::ending::{Act, ObjectId, Point, When};
use super::owned::Owned;
use crate::graph::operation::{Effect, Style};
use crate::graph::{Clock, Event, Flags, Graph, Kind, LocationId, Request, Stamp, ThreadId};
use std::rc::Rc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

pub type Hook = Box<dyn FnOnce()>;

/// A thread's work, in the same allocation as its result.
pub trait Task {
    /// If it is not `wanted`, the work is only dropped.
    fn run(&self, wanted: bool);
}

pub enum Body {
    Model(*const (dyn Fn() + Sync)),
    Closure(Hook),
    Task(Rc<dyn Task>),
    /// What the main thread does once all threads have ended.
    Cleanup,
}

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Phase {
    /// The search decides.
    Directed,
    /// The search has no more use for this run, which only goes on so that its threads end.
    Draining,
    /// An assumption failed, so the threads are being unwound.
    Discarding,
}

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum State {
    Absent,
    Unstarted,
    /// Running, or able to once the replay gets to it.
    Running,
    /// At an event that is not in the graph yet.
    Waiting,
    /// An assumption of the thread has failed.
    Rejected,
    Paused,
    Finished,
}

/// How far a thread has come.
#[derive(Clone, Copy)]
pub struct Position {
    /// Its next event in the graph, and its last one that has run.
    pub cursor: Stamp,
    pub last: Stamp,
    /// How many of its events have run.
    pub time: u32,
    pub clock: Clock,
}

/// What a thread has done besides its events.
#[derive(Clone, Copy, Default, PartialEq)]
pub struct Habits {
    /// One more than its time at its last hint of any kind, and at its last yield.
    hinted_at: u32,
    yielded_at: u32,
    /// The reference counts that it has raised, while the search looks ahead.
    pub increments: u64,
}

/// The busiest fields come first.
#[derive(Clone)]
#[repr(C, align(64))]
struct Thread {
    position: Position,
    state: State,
    habits: Habits,
    /// The weight of its hints since its last event.
    hints: u32,
    lane: usize,
    children: usize,
    pending: Option<(Request, ObjectId)>,
    /// The reference count that it is about to lower.
    pending_count: *const AtomicU64,
    body: Option<Owned<Body>>,
    /// When its wait ends at the latest, in nanoseconds.
    alarm: Option<u64>,
    stack_size: usize,
    name: Rc<str>,
    index: Option<usize>,
}

impl Thread {
    const START: Position =
        Position { cursor: Stamp::NONE, last: Stamp::NONE, time: 0, clock: Clock::ZERO };

    fn new() -> Self {
        Self {
            position: Self::START,
            state: State::Absent,
            habits: Habits::default(),
            hints: 0,
            lane: 0,
            children: 0,
            pending: None,
            pending_count: std::ptr::null(),
            body: None,
            alarm: None,
            stack_size: 0,
            name: Rc::default(),
            index: None,
        }
    }
}

#[derive(Clone)]
pub struct Scheduler {
    threads: Vec<Thread>,
    current: ThreadId,
    unfinished: usize,
    phase: Phase,
    in_order: bool,
    /// How many of the graph's events have run.
    replayed: Stamp,
    /// Whether a thread that spins may be waiting for something that fsv cannot see.
    spins_are_blind: bool,
    /// The main thread's time when it began to clean up.
    cleans_from: Option<u32>,
    /// The habits that each hint has left its thread with.
    hints: Vec<(ThreadId, Habits)>,
}

impl Scheduler {
    pub fn new(spins_are_blind: bool) -> Self {
        Self {
            threads: Vec::new(),
            current: ThreadId::MAIN,
            unfinished: 0,
            phase: Phase::Directed,
            in_order: false,
            replayed: Stamp::FIRST,
            spins_are_blind,
            cleans_from: None,
            hints: Vec::new(),
        }
    }

    #[inline]
    pub(super) fn begin_run(&mut self, graph: &Graph, in_order: bool, model: Body) {
        (self.in_order, self.phase) = (in_order, Phase::Directed);
        (self.replayed, self.current, self.unfinished) = (Stamp::FIRST, ThreadId::MAIN, 0);
        self.cleans_from = None;
        self.hints.clear();
        self.admit(graph);
        for thread in &mut self.threads {
            (thread.state, thread.position) = (State::Absent, Thread::START);
            (thread.habits, thread.children, thread.alarm) = (Habits::default(), 0, None);
        }
        self.prepare(graph, ThreadId::MAIN, model);
    }

    #[inline]
    fn admit(&mut self, graph: &Graph) {
        if self.threads.len() < graph.threads.len() {
            self.threads.resize_with(graph.threads.len(), Thread::new);
        }
    }

    #[inline(always)]
    fn thread(&self, thread: ThreadId) -> &Thread {
        &self.threads[thread.index()]
    }

    #[inline(always)]
    fn running(&mut self) -> &mut Thread {
        &mut self.threads[self.current.index()]
    }

    #[inline(always)]
    fn prepare(&mut self, graph: &Graph, id: ThreadId, body: Body) {
        let thread = &mut self.threads[id.index()];
        (thread.state, thread.body) = (State::Unstarted, Some(Owned::new(body)));
        thread.position.cursor = graph[id].first;
        thread.position.clock = graph.clock_after(id, Stamp::NONE);
        self.unfinished += 1;
    }

    #[inline(always)]
    pub fn spawn(
        &mut self,
        graph: &Graph,
        id: ThreadId,
        body: Body,
        stack_size: usize,
        (name, index): (&str, Option<usize>),
    ) {
        self.admit(graph);
        self.prepare(graph, id, body);
        let parent = self.running();
        parent.children += 1;
        let lane = parent.lane.wrapping_mul(3).wrapping_add(parent.children);
        let child = &mut self.threads[id.index()];
        (child.lane, child.stack_size, child.index) = (lane, stack_size, index);
        if *child.name != *name {
            child.name = name.into();
        }
    }

    /// What the current thread is to do.
    #[inline(always)]
    pub fn start(&mut self) -> Body {
        let thread = self.running();
        thread.state = State::Running;
        thread.body.take().expect("a thread starts once").into_inner()
    }

    /// Ends the current thread. Returns whether the graph agrees.
    #[inline]
    pub(super) fn finish(&mut self) -> bool {
        self.unfinished -= 1;
        let is_main = self.current == ThreadId::MAIN;
        let thread = self.running();
        thread.state = State::Finished;
        let goes_on = thread.position.cursor.is_some();
        if goes_on && is_main && self.cleans_from.is_none() {
            self.begin_cleanup();
            return true;
        }
        !goes_on
    }

    pub(super) fn begin_cleanup(&mut self) {
        let main = &mut self.threads[ThreadId::MAIN.index()];
        main.state = State::Unstarted;
        self.cleans_from.get_or_insert(main.position.time);
        main.body = Some(Owned::new(Body::Cleanup));
        self.unfinished += 1;
    }

    /// Moves a thread past an event.
    #[inline(always)]
    pub(super) fn advance(&mut self, graph: &mut Graph, stamp: Stamp) {
        let event = &mut graph[stamp];
        event.is_new = false;
        self.threads[event.thread.index()].position =
            Position { cursor: event.next, last: stamp, time: event.index + 1, clock: event.clock };
        self.replayed = self.replayed + 1;
    }

    /// The graph has new events for the thread, from `first` on.
    #[inline]
    pub(super) fn resume(&mut self, thread: ThreadId, first: Stamp) {
        let thread = &mut self.threads[thread.index()];
        (thread.state, thread.position.cursor) = (State::Running, first);
    }

    #[inline]
    pub(super) fn wait(&mut self, request: &Request, object: ObjectId) {
        let thread = self.running();
        (thread.state, thread.pending) = (State::Waiting, Some((*request, object)));
    }

    /// The count stays alive until the current thread has lowered it.
    #[inline]
    pub(super) fn will_decrement(&mut self, count: &AtomicU64) {
        self.running().pending_count = count;
    }

    /// Gives each waiting request the location of its object.
    pub(super) fn locate_requests(&mut self, mut locate: impl FnMut(ObjectId) -> LocationId) {
        for thread in self.threads.iter_mut().filter(|thread| thread.state == State::Waiting) {
            if let Some((request, object)) = &mut thread.pending
                && request.location.is_none()
                && object.is_some()
            {
                request.location = locate(*object);
            }
        }
    }

    /// Sets that of the current thread, and returns the one before.
    pub fn set_alarm(&mut self, time: Option<u64>) -> Option<u64> {
        std::mem::replace(&mut self.running().alarm, time)
    }

    pub fn alarm(&self, thread: ThreadId) -> Option<u64> {
        self.thread(thread).alarm
    }

    pub(super) fn set_state(&mut self, state: State) {
        self.running().state = state;
    }

    #[inline]
    pub(super) fn switch_to(&mut self, thread: ThreadId) {
        self.current = thread;
    }

    /// From here on the runtime decides who moves.
    pub(super) fn drain(&mut self) {
        let rejected = self.threads.iter().any(|thread| thread.state == State::Rejected);
        self.phase = if rejected { Phase::Discarding } else { Phase::Draining };
    }

    pub(super) fn discard(&mut self) {
        self.phase = Phase::Discarding;
    }

    /// Notes a hint of this weight. Returns that of all since the thread's last event.
    #[inline]
    pub(super) fn hint(&mut self, weight: u32, yields: bool) -> u32 {
        let thread = self.running();
        let now = thread.position.time + 1;
        let earlier = if thread.habits.hinted_at == now { thread.hints } else { 0 };
        (thread.habits.hinted_at, thread.hints) = (now, earlier + weight);
        if yields {
            thread.habits.yielded_at = now;
        }
        let (habits, hints) = (thread.habits, thread.hints);
        if self.hints.last() != Some(&(self.current, habits)) {
            self.hints.push((self.current, habits));
        }
        hints
    }

    /// The hints that a thread had given when it asked for the event with this index.
    pub(super) fn habits_at(&self, thread: ThreadId, index: u32) -> Habits {
        let latest = self.hints.iter().rfind(|it| it.0 == thread && it.1.hinted_at <= index + 1);
        latest.map_or_default(|it| it.1)
    }

    #[inline]
    pub(super) fn habits(&self, thread: ThreadId) -> Habits {
        self.thread(thread).habits
    }

    pub(super) fn set_increments(&mut self, increments: u64) {
        self.running().habits.increments = increments;
    }

    #[inline]
    pub(super) fn cleans_from(&self) -> Option<u32> {
        self.cleans_from
    }

    /// Puts a thread after its last event, with no run.
    #[inline]
    pub(super) fn place(
        &mut self,
        graph: &Graph,
        id: ThreadId,
        state: State,
        request: Option<&Request>,
        habits: Habits,
    ) {
        self.admit(graph);
        let (thread, last) = (&mut self.threads[id.index()], graph[id].last);
        thread.position = Position { last, time: graph[id].len, ..Thread::START };
        (thread.state, thread.habits) = (state, habits);
        thread.pending = request.map(|request| (*request, ObjectId::NONE));
    }

    /// Forgets the threads that have been placed in slots which this graph lacks.
    #[inline]
    pub(super) fn fit(&mut self, graph: &Graph) {
        self.threads.truncate(graph.threads.len());
    }

    pub fn forget_hints(&mut self) {
        self.running().hints = 0;
    }

    #[inline(always)]
    pub fn current(&self) -> ThreadId {
        self.current
    }

    #[inline(always)]
    pub fn position(&self) -> &Position {
        &self.thread(self.current).position
    }

    #[inline]
    pub fn position_of(&self, thread: ThreadId) -> &Position {
        &self.thread(thread).position
    }

    #[inline(always)]
    pub fn now(&self) -> When {
        When { thread: self.current, time: self.position().time }
    }

    #[inline]
    pub fn state(&self, thread: ThreadId) -> State {
        self.thread(thread).state
    }

    #[inline]
    pub fn phase(&self) -> Phase {
        self.phase
    }

    #[inline]
    pub fn is_discarding(&self) -> bool {
        self.phase == Phase::Discarding
    }

    #[inline]
    pub fn in_order(&self) -> bool {
        self.in_order
    }

    #[inline]
    pub fn replayed(&self) -> Stamp {
        self.replayed
    }

    #[inline]
    pub fn unfinished(&self) -> usize {
        self.unfinished
    }

    /// Whether no thread has been spawned yet.
    #[inline]
    pub fn is_setting_up(&self) -> bool {
        self.thread(ThreadId::MAIN).children == 0
    }

    /// A small number that differs between sibling threads, and is the same in every replay.
    pub fn lane(&self) -> usize {
        self.lane_of(self.current)
    }

    pub fn lane_of(&self, thread: ThreadId) -> usize {
        self.thread(thread).lane
    }

    #[inline]
    pub fn stack_size(&self, thread: ThreadId) -> usize {
        self.thread(thread).stack_size
    }

    /// The name that the user gave a thread, if any, and the index of `name[index]`.
    pub fn name(&self, thread: ThreadId) -> Option<(&str, Option<usize>)> {
        let thread = self.thread(thread);
        (!thread.name.is_empty()).then_some((&*thread.name, thread.index))
    }

    /// The initial write always has.
    #[inline]
    pub fn has_run(&self, graph: &Graph, stamp: Stamp) -> bool {
        graph.get(stamp).is_none_or(|event| event.index < self.position_of(event.thread).time)
    }

    /// Every slot, whether or not this run has a thread in it.
    #[inline]
    pub fn slots(&self) -> impl DoubleEndedIterator<Item = ThreadId> + Clone + use<> {
        ThreadId::first(self.threads.len())
    }

    #[inline]
    pub fn pending(&self, thread: ThreadId) -> Option<&Request> {
        let thread = self.thread(thread);
        thread.pending.as_ref().filter(|_| thread.state == State::Waiting).map(|it| &it.0)
    }

    /// Whether the thread can be resumed to make a request, enabled or not.
    pub fn is_at_event(&self, thread: ThreadId) -> bool {
        matches!(self.state(thread), State::Unstarted | State::Running | State::Waiting)
    }

    #[inline]
    pub fn is_rejected(&self, thread: ThreadId) -> bool {
        self.state(thread) == State::Rejected
    }

    /// Whether the thread has begun and has not ended.
    #[inline]
    pub fn is_alive(&self, thread: ThreadId) -> bool {
        !matches!(self.state(thread), State::Absent | State::Unstarted | State::Finished)
    }

    /// Whether the thread will not move again while the search directs the run.
    #[inline]
    pub fn is_done(&self, thread: ThreadId) -> bool {
        matches!(self.state(thread), State::Absent | State::Finished | State::Rejected)
    }

    /// Whether the thread has given a hint of any kind after more than `events` events.
    #[inline]
    pub fn has_hinted(&self, thread: ThreadId, events: u32) -> bool {
        self.thread(thread).habits.hinted_at > events + 1
    }

    /// Whether the thread has yielded after more than `events` events.
    #[inline]
    pub fn has_yielded(&self, thread: ThreadId, events: u32) -> bool {
        self.thread(thread).habits.yielded_at > events + 1
    }

    /// Whether a waiting thread holds the only reference of the count that it is about to lower.
    pub fn holds_last_reference(&self, thread: ThreadId) -> bool {
        let was_told = || self.pending(thread).is_some_and(|it| it.flags.has(Flags::LAST));
        self.pending_count(thread).map_or_else(was_told, |count| count == 1)
    }

    /// The reference count that a thread is about to lower, unless the thread has only been placed.
    pub(super) fn pending_count(&self, thread: ThreadId) -> Option<u64> {
        // SAFETY: the thread waits to lower that count, and its reference keeps it alive.
        unsafe { self.thread(thread).pending_count.as_ref() }.map(|count| count.load(Relaxed))
    }

    /// Whether the request would not have to wait.
    #[inline(always)]
    pub fn allows(&self, graph: &Graph, request: &Request) -> bool {
        match request.kind {
            Kind::Join => self.state(request.peer) == State::Finished,
            Kind::Tick => false,
            Kind::Update if matches!(request.operation.style, Style::Guarded | Style::Await) => {
                request.location.is_none()
                    || request.effect(graph.latest_value(request.location)) != Effect::Wait
            }
            _ => true,
        }
    }

    /// Whether the thread would move if it were resumed, even if only to spin.
    #[inline(always)]
    pub fn can_move(&self, graph: &Graph, thread: ThreadId) -> bool {
        match self.state(thread) {
            State::Unstarted | State::Running => true,
            _ => self.pending(thread).is_some_and(|request| self.allows(graph, request)),
        }
    }

    #[inline]
    pub fn is_enabled(&self, graph: &Graph, thread: ThreadId) -> bool {
        self.can_move(graph, thread) && !self.gives_way(graph, thread)
    }

    /// Whether a thread has just spun or yielded, and so is not to move yet.
    #[inline]
    pub fn gives_way(&self, graph: &Graph, thread: ThreadId) -> bool {
        let last = graph.get(self.thread(thread).position.last);
        last.is_some_and(|last| {
            matches!(last.kind, Kind::Spin | Kind::Yield) && self.must_wait_after(graph, last)
        })
    }

    fn must_wait_after(&self, graph: &Graph, last: &Event) -> bool {
        let polls = |event: &Event| match event.kind {
            Kind::Spin => !graph.has_news_for(event.thread, event.period),
            kind => kind == Kind::Yield,
        };
        if !polls(last) || !self.spins_are_blind {
            return polls(last);
        }
        // Nothing tells when hidden state changes, so it moves after all that have waited longer.
        let since = self.thread(last.thread).position.last;
        self.slots().filter(|&other| self.can_move(graph, other)).any(|other| {
            let theirs = self.thread(other).position.last;
            theirs < since || !graph.get(theirs).is_some_and(polls)
        })
    }

    /// The thread that must move before the next event of `thread` can replay.
    #[inline]
    pub(super) fn obstacle(&self, graph: &Graph, thread: ThreadId) -> Option<ThreadId> {
        match self.state(thread) {
            State::Absent => return Some(graph[graph[thread].spawn].thread),
            State::Unstarted => return None,
            _ => {}
        }
        let cursor = self.thread(thread).position.cursor;
        let event = graph.get(cursor)?;
        match event.kind {
            Kind::Load | Kind::Update
                if !self.has_run(graph, event.source) && !event.is(Flags::EARLY) =>
            {
                Some(graph[event.source].thread)
            }
            Kind::Join => Some(event.peer).filter(|&ended| self.state(ended) != State::Finished),
            Kind::Tick if !self.in_order => graph.thread_ids().find(|&other| {
                self.state(other) == State::Unstarted || self.position_of(other).cursor < cursor
            }),
            Kind::Decrement if event.is(Flags::LAST) => {
                let mut others = graph.accesses(event.location);
                others
                    .find(|&(other, _)| other != cursor && !self.has_run(graph, other))
                    .map(|(_, other)| other.thread)
            }
            _ => None,
        }
    }

    /// A thread whose next event can replay, given that some event has not run.
    #[inline]
    pub(super) fn next_to_replay(&self, graph: &Graph) -> ThreadId {
        let mut next = self.current;
        if self.in_order {
            next = graph[self.replayed].thread;
        } else if self.position().cursor.is_none() {
            // Going on to the next thread lets a parent make all its joins at one go.
            next = (next.index() + 1..graph.threads.len())
                .chain(0..next.index())
                .map(ThreadId::new)
                .find(|&thread| self.position_of(thread).time < graph[thread].len)
                .expect("some event has not run");
        }
        while let Some(other) = self.obstacle(graph, next) {
            next = other;
        }
        next
    }

    /// A thread whose next event comes before `barrier`, and can replay.
    pub(super) fn next_before(&self, graph: &Graph, barrier: Stamp) -> Option<ThreadId> {
        self.slots().find(|&thread| {
            let cursor = self.position_of(thread).cursor;
            matches!(self.state(thread), State::Unstarted | State::Running)
                && cursor < barrier
                && (!self.in_order || cursor == self.replayed)
                && self.obstacle(graph, thread).is_none()
        })
    }

    #[inline]
    pub(super) fn restore(&mut self, copy: &Self, graph: &Graph) {
        let alike = self.threads.iter_mut().zip(&copy.threads);
        alike
            .filter(|(_, copy)| copy.state != State::Absent)
            .for_each(|(thread, copy)| thread.clone_from(copy));
        (self.current, self.unfinished, self.replayed) =
            (copy.current, copy.unfinished, copy.replayed);
        self.hints.clone_from(&copy.hints);
        self.go_on(graph);
    }

    /// Finds each thread's next event, in a graph that may have changed from there on.
    pub(super) fn go_on(&mut self, graph: &Graph) {
        self.admit(graph);
        for (id, thread) in ThreadId::first(self.threads.len()).zip(&mut self.threads) {
            if !matches!(thread.state, State::Absent | State::Finished) {
                let cursor = graph.get(thread.position.last).map_or(graph[id].first, |it| it.next);
                thread.position.cursor = cursor;
                if thread.state == State::Waiting && cursor.is_some() {
                    thread.state = State::Running;
                }
            }
        }
    }

    /// Whether the main thread is still in the model's closure, and no assumption has failed.
    pub(super) fn is_under_way(&self) -> bool {
        self.is_alive(ThreadId::MAIN)
            && self.cleans_from.is_none()
            && self.slots().all(|thread| !self.is_rejected(thread))
    }

    /// Where each waiting thread is, if it cannot move.
    pub(super) fn stuck_points(&self, graph: &Graph) -> Vec<Point> {
        let stuck =
            self.slots().filter(|&id| self.pending(id).is_some() && !self.can_move(graph, id));
        let point = |id| {
            let (request, object) = self.thread(id).pending?;
            let when = When { thread: id, time: self.position_of(id).time };
            let joins = if request.kind == Kind::Join { request.peer } else { ThreadId::NONE };
            Some(Point::new(when, Act::Stuck(joins), request.operation, Some(request.site), object))
        };
        stuck.filter_map(point).collect()
    }

    /// A thread unwinds only after those that it spawned, which may borrow from its stack.
    pub(super) fn has_live_descendants(&self, graph: &Graph, ancestor: ThreadId) -> bool {
        let parent = |&thread: &ThreadId| graph.get(graph[thread].spawn).map(|spawn| spawn.thread);
        graph.thread_ids().any(|thread| {
            !matches!(self.state(thread), State::Absent | State::Finished)
                && std::iter::successors(parent(&thread), parent).any(|it| it == ancestor)
        })
    }

    /// A thread whose end does not happen before the current one yet.
    pub fn unjoined(&self, graph: &Graph) -> Option<ThreadId> {
        let clock = self.position().clock;
        (graph.thread_ids().skip(1)).find(|&thread| {
            graph.exists(thread) && graph.clocks.get(clock, thread) <= graph[thread].len
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::graph::Site;
    use crate::graph::operation::{Operation, Role};

    const OP: &Operation = &Operation::new("test", "step", Role::Atomic);
    const CHILD: ThreadId = ThreadId::new(1);

    fn step(scheduler: &mut Scheduler, graph: &mut Graph, thread: ThreadId, request: Request) {
        let stamp = graph.add(thread, &request);
        scheduler.advance(graph, stamp);
    }

    /// The main thread has spawned a child.
    fn two_threads() -> (Scheduler, Graph) {
        let (mut scheduler, mut graph) = (Scheduler::new(false), Graph::new(false));
        scheduler.begin_run(&graph, false, Body::Cleanup);
        step(
            &mut scheduler,
            &mut graph,
            ThreadId::MAIN,
            Request::new(Kind::Spawn, OP, Site::caller()),
        );
        scheduler.spawn(&graph, CHILD, Body::Cleanup, 0, ("child", None));
        (scheduler, graph)
    }

    #[test]
    fn a_join_waits_for_its_thread() {
        let (mut scheduler, graph) = two_threads();
        let join = Request { peer: CHILD, ..Request::new(Kind::Join, OP, Site::caller()) };
        scheduler.wait(&join, ObjectId::NONE);
        assert_eq!(scheduler.stuck_points(&graph)[0].act, Act::Stuck(CHILD));
        scheduler.switch_to(CHILD);
        assert!(scheduler.finish() && scheduler.is_enabled(&graph, ThreadId::MAIN));
    }

    #[test]
    fn a_spin_gives_way_until_another_thread_writes() {
        let (mut scheduler, mut graph) = two_threads();
        let location = graph.add_location(0, 0);
        let request = |kind| Request { location, ..Request::new(kind, OP, Site::caller()) };
        let spin = Request { period: 1, ..Request::new(Kind::Spin, OP, Site::caller()) };
        step(&mut scheduler, &mut graph, ThreadId::MAIN, request(Kind::Load));
        step(&mut scheduler, &mut graph, ThreadId::MAIN, spin);
        assert!(!scheduler.is_enabled(&graph, ThreadId::MAIN));
        step(&mut scheduler, &mut graph, CHILD, request(Kind::Store));
        assert!(scheduler.is_enabled(&graph, ThreadId::MAIN));
    }
}
