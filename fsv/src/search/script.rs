//! One execution as a list of moves, and the strategy that follows it.

use crate::graph::operation::{Effect, Role, Style};
use crate::graph::{
    Event, Flags, Graph, Kind, LocationId, Portable, Request, Stamp, ThreadId, mix,
};
use crate::runtime::{Extension, Operation, Scheduler, Strategy, Table};

/// How a move differs from the usual one, in which the same thread takes the latest write.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Cue {
    /// Threads are numbered in the order in which they are spawned.
    Thread(u64),
    /// The value of a choice, or how many writes an access goes back.
    Pick(u64),
    Spurious,
    /// The thread's alarm rings.
    Tick,
    /// The move is this many operations of a loop, each as stale as in the turn before.
    Skip {
        operations: u64,
        period: u64,
    },
    /// The move is a promise of this value, for the read that the thread is about to make.
    Promise(Portable),
    /// The promised write will release this many events of a thread.
    Releases {
        thread: u64,
        events: u64,
    },
    /// The write takes the place of a promise.
    Fulfil,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Script {
    pub moves: u64,
    /// Each with its move, in order.
    pub cues: Vec<(u64, Cue)>,
    /// A hash of what the moves do, by which a script that is out of date is noticed.
    pub shape: u16,
}

fn add_to_shape(shape: u16, kind: Kind, operation: &Operation) -> u16 {
    let name = if matches!(kind, Kind::Start | Kind::Spin) { "" } else { operation.name };
    name.bytes().fold(mix(shape.into(), kind as u64), |hash, byte| mix(hash, byte.into())) as u16
}

/// A script, and how its threads match those of the graph that it was made from.
pub struct Written {
    pub script: Script,
    /// By slot in the graph.
    pub numbers: Vec<Option<usize>>,
    /// By number, the events that the script gives each thread.
    pub lengths: Vec<u32>,
    running: usize,
}

impl Written {
    /// `order` is from `order::arrange`. The threads in `started` start even if they have no events.
    pub fn new(graph: &Graph, order: &[Stamp], started: &[ThreadId]) -> Self {
        let mut written = Self {
            script: Script::default(),
            numbers: vec![None; graph.threads.len()],
            lengths: vec![0],
            running: 0,
        };
        written.numbers[0] = Some(0);
        // For each location, the positions of the writes so far.
        let mut positions = vec![Vec::new(); graph.locations.len()];
        let mut repeats = Repeats::default();
        for (stamp, event) in order.iter().map(|&stamp| (stamp, &graph[stamp])) {
            if event.kind == Kind::Join {
                written.start(event.peer);
            }
            if event.kind == Kind::Tick {
                // Each must have set its alarm before the clock moves.
                graph.thread_ids().for_each(|thread| written.start(thread));
            }
            written.start(event.thread);
            let mut cues = Vec::new();
            match event.kind {
                Kind::Start => continue,
                _ if event.is_await() => {}
                Kind::Load | Kind::Update | Kind::Store => {
                    let earlier: &mut Vec<u32> = &mut positions[event.location.index()];
                    let write = graph.get(graph.write_of(stamp)).unwrap_or(event);
                    let fulfils = write.is(Flags::PROMISED);
                    let observed =
                        graph.observed(event) - u32::from(fulfils && event.kind.writes());
                    let place = earlier.partition_point(|&position| position <= observed);
                    cues.push(Cue::Pick((earlier.len() - place) as u64));
                    cues.extend(event.is(Flags::SPURIOUS).then_some(Cue::Spurious));
                    if fulfils {
                        cues.push(Cue::Fulfil);
                    } else if write.kind.writes() {
                        earlier.insert(place, write.position);
                    }
                }
                Kind::Promise => {
                    let write = &graph[event.source];
                    let earlier: &mut Vec<u32> = &mut positions[write.location.index()];
                    let place = earlier.partition_point(|&position| position < write.position);
                    cues.push(Cue::Pick((earlier.len() - place) as u64));
                    cues.extend(written.promise(graph, stamp));
                    earlier.insert(place, write.position);
                }
                Kind::Choose | Kind::Spurious => cues.push(Cue::Pick(event.operands[0])),
                Kind::Tick => cues.push(Cue::Tick),
                Kind::Spawn => {
                    written.numbers[event.peer.index()] = Some(written.lengths.len());
                    written.lengths.push(0);
                }
                _ => {}
            }
            cues.retain(|&cue| cue != Cue::Pick(0));
            match repeats.classify(event, &cues) {
                Repeat::No => written.add(event.thread, event.kind, event.operation, &cues),
                Repeat::First => {
                    let skip = Cue::Skip { operations: 1, period: event.period.into() };
                    written.add(event.thread, Kind::Spin, SKIP, &[skip]);
                }
                Repeat::Further => written.extend_skip(),
            }
            written.lengths[written.running] += u32::from(event.is(Flags::WROTE));
        }
        started.iter().for_each(|&thread| written.start(thread));
        written
    }

    fn promise(&self, graph: &Graph, promise: Stamp) -> Vec<Cue> {
        let (value, number) =
            (graph.seed.value_of(promise), |it: ThreadId| self.numbers[it.index()]);
        let origin = value.origin.renumbered(|thread| number(thread).map(ThreadId::new));
        let origin = origin.expect("a promise is made after the spawn of its value's thread");
        let releases = graph.thread_ids().filter_map(|thread| {
            let events = u64::from(graph.clocks.get(graph[promise].message, thread));
            // In a script, each thread but the main one has an event for its start.
            let start = graph.get(graph[thread].first).filter(|it| it.kind == Kind::Start);
            let extra = u64::from(thread != ThreadId::MAIN && start.is_none());
            (events > 0)
                .then_some(Cue::Releases { thread: number(thread)? as u64, events: events + extra })
        });
        releases.chain([Cue::Promise(Portable { origin, ..value })]).collect()
    }

    fn extend_skip(&mut self) {
        if let Some((_, Cue::Skip { operations, .. })) = self.script.cues.last_mut() {
            *operations += 1;
        }
        self.lengths[self.running] += 1;
    }

    fn start(&mut self, thread: ThreadId) {
        if self.numbers[thread.index()]
            .is_some_and(|number| number != 0 && self.lengths[number] == 0)
        {
            self.add(thread, Kind::Start, SKIP, &[]);
        }
    }

    fn add(&mut self, thread: ThreadId, kind: Kind, operation: &Operation, cues: &[Cue]) {
        let number = self.numbers[thread.index()].expect("a thread is spawned before it moves");
        let script = &mut self.script;
        let switch = (std::mem::replace(&mut self.running, number) != number)
            .then_some(Cue::Thread(number as u64));
        script.cues.extend(switch.iter().chain(cues).map(|&cue| (script.moves, cue)));
        script.shape = add_to_shape(script.shape, kind, operation);
        script.moves += 1;
        self.lengths[number] += 1;
    }
}

/// Finds the stretches in which one thread reads the same stale writes again and again, so that a
/// long loop does not make a long token.
#[derive(Default)]
struct Repeats {
    thread: Option<ThreadId>,
    /// The cues of each read since that thread took over.
    reads: Table<(usize, LocationId), Vec<Cue>>,
    skipping: bool,
}

enum Repeat {
    No,
    First,
    Further,
}

impl Repeats {
    /// A skip begins only in a loop that has made this many turns.
    const LAPS: u32 = 16;

    fn classify(&mut self, event: &Event, cues: &[Cue]) -> Repeat {
        if self.thread.replace(event.thread) != Some(event.thread) {
            (self.reads, self.skipping) = Default::default();
        }
        let repeats = match event.kind {
            Kind::Load | Kind::Update => {
                let before = self.reads.insert((event.site.id(), event.location), cues.to_vec());
                before.as_deref() == Some(cues)
                    && event.period != 0
                    && !event.is(Flags::SPURIOUS)
                    && !cues.contains(&Cue::Fulfil)
            }
            Kind::Spawn | Kind::Join => false,
            _ => cues.is_empty(),
        };
        let begins = event.lap >= Self::LAPS && !cues.is_empty();
        let skips = repeats && (self.skipping || begins);
        match std::mem::replace(&mut self.skipping, skips) {
            _ if !skips => Repeat::No,
            false => Repeat::First,
            true => Repeat::Further,
        }
    }
}

const SKIP: &Operation = &Operation::new("thread", "spin", Role::Primitive);

pub struct Follower<'a> {
    script: &'a Script,
    moves: u64,
    /// The cues of the moves still to come.
    cues: &'a [(u64, Cue)],
    running: u64,
    shape: u16,
    /// The operations that have been made of the current move, if it is a skip.
    skipped: u64,
}

impl<'a> Follower<'a> {
    pub fn new(script: &'a Script) -> Self {
        Self { script, moves: 0, cues: &script.cues, running: 0, shape: 0, skipped: 0 }
    }

    pub fn has_finished(&self) -> bool {
        self.moves == self.script.moves
    }

    fn cues(&self) -> impl Iterator<Item = Cue> + use<'a> {
        let now = self.moves;
        self.cues.iter().take_while(move |&&(at, _)| at == now).map(|&(_, cue)| cue)
    }

    fn next_thread(&self) -> Option<u64> {
        let switch = self
            .cues()
            .find_map(|cue| if let Cue::Thread(thread) = cue { Some(thread) } else { None });
        (!self.has_finished()).then_some(switch.unwrap_or(self.running))
    }

    /// Returns the kind of event added, if the move is possible.
    fn make_move(
        &self,
        graph: &mut Graph,
        threads: &Scheduler,
        thread: ThreadId,
        request: &Request,
    ) -> Option<Kind> {
        let (mut pick, mut spurious, mut fulfils, mut message) = (0, false, false, Vec::new());
        for cue in self.cues() {
            match cue {
                Cue::Thread(_) => {}
                Cue::Pick(value) => pick = value,
                Cue::Spurious => spurious = true,
                Cue::Fulfil => fulfils = true,
                Cue::Releases { thread, events } => {
                    let thread = graph.thread_ids().nth(usize::try_from(thread).ok()?)?;
                    message.push((thread, u32::try_from(events).ok()?));
                }
                Cue::Promise(_) if !request.kind.reads() || graph.seed.is_complete() => {
                    return None;
                }
                Cue::Promise(value) => {
                    let promise = graph.promise(thread, request, value, &message);
                    let gap = graph.choices(promise).nth(usize::try_from(pick).ok()?)?;
                    graph.move_store(promise, gap.write);
                    return gap.taken_by.is_none().then_some(Kind::Promise);
                }
                Cue::Tick => {
                    graph.add(thread, &request.tick(threads.alarm(thread)?));
                    return Some(Kind::Tick);
                }
                Cue::Skip { .. } if !threads.allows(graph, request) => return None,
                Cue::Skip { .. } => {
                    let flags = request.flags | Flags::HURRIED;
                    let event = graph.add(thread, &Request { flags, ..*request });
                    graph.hurry(event);
                    graph.commit(event);
                    return Some(Kind::Spin);
                }
            }
        }
        if matches!(request.kind, Kind::Join | Kind::Tick) && !threads.allows(graph, request) {
            return None;
        }
        let event = graph.add(thread, request);
        let possible = match request.kind {
            Kind::Load | Kind::Update | Kind::Store => {
                let choice = graph.choices(event).nth(usize::try_from(pick).ok()?)?;
                let effect = graph[event].effect(graph.value(request.location, choice.write));
                let could_write = request.kind == Kind::Store || matches!(effect, Effect::Write(_));
                effect != Effect::Wait
                    && (!spurious || (could_write && request.operation.style == Style::Weak))
                    && (choice.taken_by.is_none() || !could_write || spurious)
                    && graph.try_earlier(event, choice.write, spurious)
                    && (!fulfils || (could_write && !spurious && graph.fulfil(graph.len() - 1)))
            }
            Kind::Choose | Kind::Spurious => {
                graph.choose(event, pick);
                pick < request.operands[1]
            }
            _ => pick == 0 && !spurious,
        };
        possible.then_some(request.kind)
    }
}

impl Strategy for Follower<'_> {
    fn in_order(&self) -> bool {
        true
    }

    fn is_scripted(&self) -> bool {
        true
    }

    fn extend(
        &mut self,
        graph: &mut Graph,
        threads: &Scheduler,
        thread: ThreadId,
        request: &Request,
    ) -> Extension {
        if self.next_thread() != Some(thread.index() as u64) {
            return Extension::Refused;
        }
        let Some(kind) = self.make_move(graph, threads, thread, request) else {
            return Extension::Unfit;
        };
        self.skipped += 1;
        if self
            .cues()
            .any(|cue| matches!(cue, Cue::Skip { operations, .. } if operations > self.skipped))
        {
            return Extension::Added;
        }
        (self.cues, self.skipped) = (&self.cues[self.cues().count()..], 0);
        (self.running, self.shape) =
            (thread.index() as u64, add_to_shape(self.shape, kind, request.operation));
        self.moves += 1;
        if self.has_finished() && self.shape != self.script.shape {
            Extension::Unfit
        } else {
            Extension::Added
        }
    }

    /// After the script, the runtime lets the thread that ran last go on first.
    fn pick(&mut self, _graph: &mut Graph, threads: &Scheduler) -> Option<ThreadId> {
        let number = usize::try_from(self.next_thread()?).ok()?;
        threads.slots().nth(number).filter(|&thread| threads.is_at_event(thread))
    }
}
