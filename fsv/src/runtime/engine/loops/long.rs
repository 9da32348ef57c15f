//! Loops whose state does not repeat. Nothing here can give a proof: it only finds out how much of
//! such a loop to leave out, and whatever is left out makes the verdict `bounded`.

use super::super::ending::Step;
use super::super::options::{LongLoop, Restart};
use super::super::step::Reply;
use super::{Scene, chooses};
use crate::graph::operation::{Effect, Style};
use crate::graph::{Event, Flags, Graph, Kind, Request, Site, ThreadId};
use std::time::{Duration, Instant};

/// A loop is long once it has made this many turns.
pub const LONG: u32 = 256;
/// A loop that waits is taken to be endless after this many turns. One that works gets `max_events`.
const MAX_WAITING_TURNS: u32 = 1 << 17;
/// After this many turns, a poll that nothing else can disturb makes no more events. It gets this
/// many reads for each of `max_events`.
pub const COASTING: u32 = MAX_WAITING_TURNS + LONG;
pub const COASTS_FOR_EACH_EVENT: usize = 12;
/// A trial also ends if the loop allocates or takes real time.
const MAX_BYTES: usize = 128 << 20;
const MAX_TIME: Duration = Duration::from_secs(1);
/// A turn that takes this long sleeps, or does real work.
const SLOW_TURN: Duration = Duration::from_micros(200);

impl LongLoop {
    /// The loop that the running thread is in, with no end known.
    pub(super) fn at(scene: &Scene<'_>, request: &Request) -> Self {
        let (graph, thread) = (scene.graph, scene.scheduler.current());
        let reads = graph.turn(thread, request.period).filter(|(_, event)| event.kind.reads());
        Self {
            head: (request.site, request.operation.name),
            sites: reads.map(|(_, event)| event.site).chain([request.site]).collect(),
            period: request.period,
            length: None,
            polls: graph.is_periodic(thread, request.period),
            is_cyclic: false,
            slow: false,
        }
    }

    /// Whether the running thread is in this loop. Its turns may vary if they poll one write, or choose.
    pub(super) fn has(&self, scene: &Scene<'_>, request: &Request) -> bool {
        let polls = || {
            let last = scene.graph.turn(scene.scheduler.current(), request.period).last();
            last.is_some_and(|(_, read)| {
                scene.graph.previous_occurrence(read).is_some_and(|it| it.source == read.source)
            })
        };
        self.sites.iter().any(|site| site.is(request.site))
            && (self.period == request.period
                || polls()
                || chooses(scene.graph, scene.scheduler.current(), request.period))
    }

    pub(super) fn begins_with(&self, request: &Request) -> bool {
        self.head.0.is(request.site) && self.head.1 == request.operation.name
    }
}

/// Lets one thread go round a long loop undisturbed, to see whether that ends.
pub struct Trial {
    pub thread: ThreadId,
    found: LongLoop,
    first_lap: u32,
    lap: u32,
    waits: bool,
    /// Whether another thread's writes have come between several of its latest turns.
    is_driven: bool,
    /// Whether a turn has a choice, which may keep it going for any number of them.
    chooses: bool,
    bytes: usize,
    began: Instant,
}

impl Trial {
    pub fn new(scene: &Scene<'_>, request: &Request) -> Self {
        let (found, now) = (LongLoop::at(scene, request), scene.scheduler.now());
        let hints =
            scene.scheduler.has_hinted(now.thread, now.time.saturating_sub(request.period.into()));
        let graph = scene.graph;
        let has_news = |(_, read): &(_, &Event)| {
            read.kind.reads()
                && graph.get(read.source).is_some_and(|write| write.thread != now.thread)
                && graph.previous_occurrence(read).is_some_and(|it| it.source != read.source)
        };
        Self {
            thread: now.thread,
            is_driven: graph.turn(now.thread, u16::MAX).filter(has_news).nth(2).is_some(),
            chooses: chooses(graph, now.thread, request.period),
            waits: found.polls || hints,
            found,
            first_lap: request.lap,
            lap: request.lap,
            bytes: scene.memory.heap().bytes(),
            began: Instant::now(),
        }
    }

    /// Whether the request is part of the loop on trial. It ends the run if the loop does not end.
    pub fn follows(&mut self, scene: &Scene<'_>, request: &Request) -> Step<bool> {
        if request.lap + 1 < self.lap || !self.found.has(scene, request) {
            return Ok(false);
        }
        self.lap = self.lap.max(request.lap);
        let too_long = (self.waits && self.lap >= MAX_WAITING_TURNS)
            || scene.memory.heap().bytes() > self.bytes + MAX_BYTES
            || (self.is_slow() && self.began.elapsed() > MAX_TIME);
        if too_long { Err(self.verdict(false).into()) } else { Ok(true) }
    }

    fn is_slow(&self) -> bool {
        let turns = self.lap - self.first_lap;
        turns < MAX_TIME.div_duration_f32(SLOW_TURN) as u32
            && self.began.elapsed() > SLOW_TURN * (turns + 100)
    }

    /// A loop that ends as soon as it is left alone may have been kept going by another thread, which
    /// can do so any number of times.
    pub fn verdict(&self, ended: bool) -> Restart {
        let has_own_end =
            ended && !self.chooses && (self.lap > self.first_lap + 1 || !self.is_driven);
        let length = has_own_end.then_some(self.lap + 1);
        Restart::LongLoop(Box::new(LongLoop { length, slow: self.is_slow(), ..self.found.clone() }))
    }
}

/// The reply to a read that takes the write that it took before and changes nothing, while no other
/// thread can move.
pub fn repeat_read(scene: &Scene<'_>, request: &Request) -> Option<Reply> {
    let (graph, thread) = (scene.graph, scene.scheduler.current());
    let (_, last) =
        graph.accesses(request.location.is_some().then_some(request.location)?).next()?;
    let source = if last.kind.writes() { graph[request.location].last_access } else { last.source };
    let is_alone =
        graph.thread_ids().all(|it| it == thread || !scene.scheduler.can_move(graph, it));
    if last.thread != thread || source != graph.last_write(request.location) || !is_alone {
        return None;
    }
    let value = graph.latest_value(request.location);
    match (request.kind, request.effect(value)) {
        (Kind::Load, _) | (_, Effect::Read) => Some(Reply::Read(value)),
        (_, effect) => (effect == Effect::Write(value)).then_some(Reply::Wrote(value)),
    }
}

/// A hurried read of this graph that could have had another result, if there is one.
pub fn skipped_alternative(graph: &Graph) -> Option<Site> {
    let hurried = |event: &&Event| event.is(Flags::HURRIED);
    let mut spans: Vec<[&Event; 2]> = Vec::new();
    for read in graph.events.iter().filter(hurried) {
        if read.operation.style == Style::Weak && read.is(Flags::WROTE) {
            return Some(read.site);
        }
        let key = |event: &Event| (event.thread, event.location);
        match spans.iter_mut().find(|span| key(span[0]) == key(read)) {
            Some(span) => span[1] = read,
            None => spans.push([read; 2]),
        }
    }
    let is_disturbed = |&&[first, last]: &&[&Event; 2]| {
        let before = graph.clock_after(first.thread, first.previous);
        graph.accesses(first.location).any(|(_, other)| {
            // What an update acquires by reading the loop's last write did not keep it from coming sooner.
            let start = if other.kind == Kind::Commit { &graph[other.previous] } else { other };
            // A lock that is held can make an attempt fail, which only reads.
            (other.kind.writes() || (other.kind == Kind::Update && first.is(Flags::WROTE)))
                && other.thread != first.thread
                && !graph.covers(before, other)
                && !graph.covers(graph.clock_after(start.thread, start.previous), last)
        })
    };
    spans.iter().find(is_disturbed).map(|span| span[0].site)
}
