//! One turn of a loop: what it reads, what it leaves, and whether it can be made again.

use super::Execution;
use super::step::is_same_operation;
use crate::graph::operation::Role;
use crate::graph::{Event, Flags, Graph, Kind, NONE, Request, Stamp};
use std::mem::discriminant;
use std::sync::atomic::Ordering::SeqCst;

/// The last turn of a thread's loop.
#[derive(Default)]
pub struct Turn {
    /// Its operations, oldest first.
    pub steps: Vec<Stamp>,
    /// The first read of each location, and whether the turn writes there.
    inputs: Vec<(Stamp, bool)>,
    /// Whether it does more than read, or put back the value of an atomic.
    pub writes: bool,
    pub changes_atomics: bool,
    pub chooses: bool,
    /// Whether a probe found no end to it.
    pub probed: bool,
    /// How many times it has been let spin in vain since anything else moved.
    pub trials: usize,
    /// How many single steps it has been given, and whether it is owed one.
    pub nudges: usize,
    pub nudged: bool,
}

impl Turn {
    pub fn reset(&mut self) {
        self.clear();
        self.nudges = 0;
    }

    pub fn clear(&mut self) {
        self.steps.clear();
        self.inputs.clear();
        (self.writes, self.changes_atomics, self.chooses, self.probed, self.nudged) =
            Default::default();
        self.trials = 0;
    }

    fn stale_inputs<'a>(&'a self, graph: &'a Graph) -> impl Iterator<Item = bool> + 'a {
        self.inputs.iter().filter_map(|&(stamp, written)| {
            let read = &graph[stamp];
            let (then, now) =
                (graph.value(read.location, read.source), graph.latest_value(read.location));
            let differs = match read.operation.role {
                Role::Bookkeeping => {
                    discriminant(&read.effect(then)) != discriminant(&read.effect(now))
                }
                _ => then != now,
            };
            differs.then_some(written)
        })
    }

    /// Whether another turn on the latest values would differ.
    pub fn is_superseded(&self, graph: &Graph) -> bool {
        self.stale_inputs(graph).next().is_some()
    }

    /// A thread can read a stale value again, but it cannot update one.
    pub fn can_repeat(&self, graph: &Graph) -> bool {
        !self.stale_inputs(graph).any(|written| written)
    }
}

/// A thread's operations, newest first, as far back as a loop could reach.
pub fn operations(graph: &Graph, last: Stamp) -> impl Iterator<Item = (Stamp, &Event)> {
    let in_loop = |(_, event): &(Stamp, &Event)| {
        !matches!(event.kind, Kind::Spawn | Kind::Join | Kind::Spin | Kind::Start | Kind::Yield)
            && !event.is(Flags::LAST)
    };
    graph
        .history(last)
        .take_while(in_loop)
        .filter(|(_, event)| event.kind != Kind::Commit && !event.is(Flags::OVERTAKEN))
}

pub fn recurs(event: &Event, request: &Request) -> bool {
    event.location == request.location
        && std::ptr::eq(event.site, request.site)
        && is_same_operation(event, request)
}

/// The value that an access read, and the one that it wrote.
pub fn values(graph: &Graph, event: &Event) -> (Option<u64>, Option<u64>) {
    let read = event.kind.reads().then(|| graph.value(event.location, event.source));
    match event.kind {
        Kind::Store => (None, Some(event.operands[0])),
        Kind::Update if event.is(Flags::WROTE) => (read, Some(graph[event.next].operands[0])),
        _ => (read, None),
    }
}

pub fn is_alike(graph: &Graph, a: &Event, b: &Event) -> bool {
    a.location == b.location
        && a.kind == b.kind
        && std::ptr::eq(a.site, b.site)
        && a.flags.only(Flags::WROTE | Flags::SPURIOUS)
            == b.flags.only(Flags::WROTE | Flags::SPURIOUS)
        && match a.kind {
            Kind::Choose => a.operands == b.operands,
            _ => a.operation.role == Role::Bookkeeping || values(graph, a) == values(graph, b),
        }
}

impl Execution {
    /// Takes a thread's last `period` operations as its turn. Returns whether the turn leaves what
    /// it reads as it found it.
    pub(super) fn load_turn(&mut self, slot: usize, period: usize) -> bool {
        let (graph, seen) = (&self.graph, &mut self.loops.values);
        let last =
            graph.history(self.threads[slot].last).find(|(_, event)| event.kind != Kind::Spin);
        let turn = &mut self.threads[slot].extras().turn;
        turn.clear();
        turn.steps.extend(
            operations(graph, last.map_or(NONE, |(stamp, _)| stamp))
                .take(period)
                .map(|(stamp, _)| stamp),
        );
        turn.steps.reverse();
        seen.clear();
        let mut closed = true;
        for &stamp in &turn.steps {
            let event = &graph[stamp];
            turn.chooses |= event.kind == Kind::Choose;
            if !event.is_access() {
                continue;
            }
            let (read, wrote) = values(graph, event);
            let counted = event.operation.role != Role::Bookkeeping;
            let changes =
                wrote.is_some() && (wrote != read || event.operation.role != Role::Atomic);
            turn.writes |= changes;
            turn.changes_atomics |= changes && event.operation.role == Role::Atomic;
            let left = wrote.or(read).filter(|_| counted).unwrap_or(0);
            match seen.iter_mut().find(|(location, ..)| *location == event.location) {
                Some((_, _, value)) => {
                    closed &= !counted || read.is_none_or(|read| read == *value);
                    *value = left;
                }
                None => {
                    seen.push((event.location, read.filter(|_| counted), left));
                    turn.inputs.extend(read.map(|_| (stamp, false)));
                }
            }
            for (input, written) in &mut turn.inputs {
                *written |= changes && graph[*input].location == event.location;
            }
        }
        closed && seen.iter().all(|&(_, found, left)| found.is_none_or(|found| found == left))
    }

    /// Whether the memory model lets the loaded turn take its stale values once more.
    pub(super) fn may_read_again(&self) -> bool {
        let (graph, thread) = (&self.graph, self.thread());
        let turn = &thread.extras.turn;
        let steps = || turn.steps.iter().map(|&stamp| &graph[stamp]);
        let mut stale = steps()
            .filter(|event| {
                event.kind.reads()
                    && !event.is(Flags::WROTE)
                    && graph.last_write(event.location) != event.source
            })
            .peekable();
        if stale.peek().is_none() {
            return true;
        }
        let written = |location| {
            steps().any(|event| event.location == location && values(graph, event).1.is_some())
        };
        // What a fence or SeqCst rules out is known only from a second turn with the same sources.
        let previous = operations(graph, graph[turn.steps[0]].previous).take(turn.steps.len());
        let confirmed = || {
            previous
                .zip(steps().rev())
                .filter(|((_, a), b)| {
                    is_alike(graph, a, b)
                        && (a.source == b.source || !a.kind.reads() || written(a.location))
                })
                .count()
                == turn.steps.len()
        };
        stale.all(|read| {
            written(read.location)
                || graph.observed_by(thread.clock, read.location, NONE)
                    <= graph.position(read.source)
        }) && (steps().all(|event| event.kind != Kind::Fence && event.order() != SeqCst)
            || confirmed())
    }
}
