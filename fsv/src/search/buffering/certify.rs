//! Runs an execution again with one read taking a later write, until the promised writes are made.
//!
//! The old execution guides the threads: an access that it has too reads or follows the same write, if
//! it can. Once a read has had another value they may do something else, and each possibility gets a run.

use super::Race;
use crate::graph::operation::{Effect, Style};
use crate::graph::{
    Candidate, Clock, Event, Flags, Graph, Kind, LocationId, Portable, Request, Stamp, ThreadId,
};
use crate::runtime::{Extension, Scheduler, Strategy, Table};

/// How often a thread may make one operation that the old execution lacks. A loop that waits for
/// something new must not go on for ever.
const TURNS: u32 = 2;

pub struct Certifier<'a> {
    old: &'a Graph,
    race: &'a Race,
    /// For each open question of the run, the answer taken and how many there are.
    answers: Vec<(usize, usize)>,
    run: Progress,
    /// The graph as it was when the last promise was fulfilled.
    pub seed: Option<Graph>,
}

#[derive(Default)]
struct Progress {
    /// The steps of the race's order that are still to come, last first.
    steps: Vec<Stamp>,
    /// What has become of the old execution's events, threads and locations.
    events: Table<Stamp, Stamp>,
    threads: Table<ThreadId, ThreadId>,
    locations: Table<LocationId, LocationId>,
    turns: Table<(ThreadId, usize, LocationId), u32>,
    questions: usize,
}

impl<'a> Certifier<'a> {
    pub fn new(old: &'a Graph, race: &'a Race) -> Self {
        let mut certifier =
            Self { old, race, answers: Vec::new(), run: Progress::default(), seed: None };
        certifier.begin_run();
        certifier
    }

    fn begin_run(&mut self) {
        let steps = self.race.order.iter().rev().copied().collect();
        self.run = Progress { steps, ..Progress::default() };
        self.run.threads.insert(ThreadId::MAIN, ThreadId::MAIN);
    }

    /// Prepares the next run, and returns whether there is one.
    pub fn advance(&mut self) -> bool {
        while self.answers.pop_if(|(taken, count)| *taken + 1 == *count).is_some() {}
        self.begin_run();
        self.answers.last_mut().map(|(taken, _)| *taken += 1).is_some()
    }

    fn any_below(&mut self, count: usize) -> usize {
        if self.run.questions == self.answers.len() {
            self.answers.push((0, count.max(1)));
        }
        self.run.questions += 1;
        self.answers[self.run.questions - 1].0
    }

    fn thread_of(&self, old: Stamp) -> Option<ThreadId> {
        self.run.threads.get(&self.old[old].thread).copied()
    }

    fn is_before_read(&self) -> bool {
        !self.run.events.contains_key(&self.race.read)
    }

    /// The promises that are still open, each after the old write that it stands for.
    fn open_promises(&self, graph: &Graph) -> impl Iterator<Item = (Stamp, Stamp)> {
        let made =
            self.race.promised.iter().filter_map(|it| Some((it.0, *self.run.events.get(&it.0)?)));
        made.filter(|&(_, new)| graph[new].is(Flags::PROMISE))
    }

    /// The thread with the earliest step, of those that can move.
    fn turn(&self, graph: &Graph, threads: &Scheduler) -> Option<ThreadId> {
        let owed = self.open_promises(graph).map(|(old, _)| old);
        let mut steps = self.run.steps.iter().rev().copied().chain(owed);
        steps.find_map(|step| {
            let mut thread = self.thread_of(step)?;
            let kind = self.old[step].kind;
            while let Some(join) = threads.pending(thread).filter(|it| it.kind == Kind::Join)
                && kind == Kind::Join
                && threads.can_move(graph, join.peer)
            {
                thread = join.peer;
            }
            let rings = kind == Kind::Tick && threads.pending(thread).is_some();
            (rings || threads.can_move(graph, thread)).then_some(thread)
        })
    }

    fn own_steps(&self, thread: ThreadId) -> impl Iterator<Item = Stamp> {
        self.run.steps.iter().rev().copied().filter(move |&it| self.thread_of(it) == Some(thread))
    }

    fn resembles(&self, old: Stamp, request: &Request) -> bool {
        let (old, locations) = (&self.old[old], &self.run.locations);
        (old.kind, old.site, old.operation.name)
            == (request.kind, request.site, request.operation.name)
            && match locations.get(&old.location) {
                Some(&location) => location == request.location,
                None => locations.values().all(|&known| known != request.location),
            }
            && (old.kind != Kind::Join || self.run.threads.get(&old.peer) == Some(&request.peer))
    }

    /// The open promise that this request could fulfil, and the old write.
    fn promise_for(
        &self,
        graph: &Graph,
        thread: ThreadId,
        request: &Request,
    ) -> Option<(Stamp, Stamp)> {
        let fits = |&(old, promise): &(Stamp, Stamp)| {
            let promise = &graph[promise];
            let found = || graph.value(promise.location, promise.overwrites);
            self.thread_of(old) == Some(thread)
                && promise.location == request.location
                && match request.kind {
                    Kind::Store => request.operands[0] == promise.operands[0],
                    Kind::Update => request.effect(found()) == Effect::Write(promise.operands[0]),
                    _ => false,
                }
        };
        self.open_promises(graph).filter(fits).min_by_key(|&(_, promise)| graph[promise].position)
    }

    /// What has become of the last write up to `old`, in coherence order, that the new graph has.
    fn nearest_write(&self, old: Stamp) -> Stamp {
        let mut earlier = self.old.walk(old, |write| write.overwrites);
        earlier.find_map(|(it, _)| self.run.events.get(&it).copied()).unwrap_or(Stamp::NONE)
    }

    /// What an old write released, unless some of that has yet to happen. Then no early read acquires it.
    fn message(&self, graph: &Graph, write: &Event) -> Vec<(ThreadId, u32)> {
        let last_released = |thread: ThreadId| {
            let is_released = |&&it: &&Stamp| {
                self.old[it].thread == thread && self.old.covers(write.message, &self.old[it])
            };
            let step = *self.race.order.iter().rfind(is_released)?;
            let commit =
                Some(self.old.write_of(step)).filter(|it| it.is_some() && is_released(&it));
            Some(commit.unwrap_or(step))
        };
        let clock =
            |old| Some(graph[*self.run.events.get(&old)?]).filter(|it| !it.is(Flags::PROMISE));
        let clocks: Option<Vec<Clock>> = self
            .old
            .thread_ids()
            .filter_map(last_released)
            .map(|it| Some(clock(it)?.clock))
            .collect();
        let clocks = clocks.unwrap_or_default();
        let count = |thread| clocks.iter().map(|&it| graph.clocks.get(it, thread)).max();
        graph.thread_ids().filter_map(|it| Some((it, count(it).filter(|&it| it > 0)?))).collect()
    }

    fn make_promise(
        &mut self,
        graph: &mut Graph,
        (thread, request): (ThreadId, &Request),
        (old, value): (Stamp, Portable),
    ) -> Option<()> {
        let origin = value.origin.renumbered(|thread| self.run.threads.get(&thread).copied())?;
        let message = self.message(graph, &self.old[old]);
        let promise = graph.promise(thread, request, Portable { origin, ..value }, &message);
        let after = self.nearest_write(old);
        graph.choices(promise).find(|gap| gap.write == after && gap.taken_by.is_none())?;
        graph.move_store(promise, after);
        self.run.events.insert(old, promise);
        Some(())
    }

    /// Has a new access read or follow `wanted`, or if it cannot, any write that it could have had
    /// without a promise.
    fn place(&mut self, graph: &mut Graph, access: Stamp, wanted: Wanted) -> Option<()> {
        let event = graph[access];
        let effect = |it: &Candidate| event.effect(graph.value(event.location, it.write));
        let writes =
            |it: &Candidate| event.kind == Kind::Store || matches!(effect(it), Effect::Write(_));
        let is_weak = event.operation.style == Style::Weak;
        let same = graph.choices(access).find(|it| Some(it.write) == wanted.write);
        let spurious = wanted.spurious && is_weak && same.as_ref().is_some_and(writes);
        let is_possible =
            |it: &Candidate| effect(it) != Effect::Wait && (it.taken_by.is_none() || !writes(it));
        if let Some(same) = same.filter(|it| spurious || is_possible(it)) {
            return graph.try_earlier(access, same.write, spurious).then_some(());
        } else if wanted.is_required {
            return None;
        }
        let is_founded = |it: &Candidate| {
            let mut promises = graph.seed.promises().map(|promise| &graph[promise]);
            event.kind == Kind::Store
                || graph
                    .get(it.write)
                    .is_none_or(|write| !promises.any(|it| graph.covers(write.prefix(), it)))
        };
        let mut possible = Vec::from_iter(graph.choices(access).filter(is_possible));
        let oldest = possible.pop()?;
        let all =
            Vec::from_iter([oldest].into_iter().chain(possible.into_iter().filter(is_founded)));
        let write = all.get(self.any_below(all.len()))?.write;
        graph.try_earlier(access, write, false).then_some(())
    }

    fn wanted(&self, graph: &Graph, step: Stamp) -> Wanted {
        let old = &self.old[step];
        let write = match old.kind {
            _ if step == self.race.read => self
                .run
                .events
                .get(&self.race.write)
                .map(|&it| graph.write_of(it))
                .filter(|it| it.is_some()),
            Kind::Store => Some(self.nearest_write(old.overwrites)),
            _ if old.source.is_none() || self.is_before_read() => {
                Some(self.nearest_write(old.source))
            }
            _ => self.run.events.get(&old.source).copied(),
        };
        let spurious = old.is(Flags::SPURIOUS) && step != self.race.read;
        Wanted { write, spurious, is_required: step == self.race.read }
    }

    /// Notes that `new` is the old `step`, and that its thread has left out any steps before that.
    fn pass(&mut self, graph: &Graph, step: Stamp, new: Stamp) {
        let (old, events) = (&self.old[step], &self.old.events);
        let is_later = |it: &Event| it.thread != old.thread || it.index > old.index;
        self.run.steps.retain(|it| is_later(&events[it.index()]));
        let pairs = [(step, new), (self.old.write_of(step), graph.write_of(new))];
        for (old, new) in pairs.into_iter().filter(|(old, new)| old.is_some() && new.is_some()) {
            self.run.events.entry(old).or_insert(new);
        }
        if old.location.is_some() {
            self.run.locations.insert(old.location, graph[new].location);
        } else if old.kind == Kind::Spawn {
            self.run.threads.insert(old.peer, graph[new].peer);
        }
    }

    /// `None` if the run has come to nothing.
    fn make_move(&mut self, graph: &mut Graph, thread: ThreadId, request: &Request) -> Option<()> {
        let alike = || self.own_steps(thread).filter(|&step| self.resembles(step, request));
        let same = match self.is_before_read() {
            true => alike().next(),
            false => alike().find(|&it| self.old[it].operands == request.operands),
        };
        let kept = self.promise_for(graph, thread, request);
        let kept = kept.filter(|&(old, _)| same.is_none_or(|step| self.old.write_of(step) == old));
        let step = same.or_else(|| {
            alike().find(|&it| kept.is_none_or(|kept| self.old.write_of(it) == kept.0))
        });

        let source = step.filter(|_| request.kind.reads() && self.is_before_read());
        let source = source.filter(|&it| it != self.race.read).map(|it| self.old[it].source);
        let promised = self.race.promised.iter().find(|it| Some(it.0) == source);
        if let Some(&promised) = promised.filter(|it| !self.run.events.contains_key(&it.0)) {
            return self.make_promise(graph, (thread, request), promised);
        } else if step.is_none() {
            let turns =
                self.run.turns.entry((thread, request.site.id(), request.location)).or_default();
            *turns += 1;
            // What follows a join may hand the results to whoever runs the model.
            (*turns <= TURNS && request.kind != Kind::Join).then_some(())?;
        }

        let event = graph.add(thread, request);
        match request.kind {
            Kind::Update if graph[event].is_await() => {}
            Kind::Load | Kind::Update | Kind::Store => {
                let before_promise = |(_, promise): (_, Stamp)| Wanted {
                    write: Some(graph[promise].overwrites),
                    spurious: false,
                    is_required: true,
                };
                let wanted =
                    kept.map(before_promise).or_else(|| step.map(|it| self.wanted(graph, it)));
                self.place(graph, event, wanted.unwrap_or_default())?;
            }
            Kind::Choose | Kind::Spurious => {
                let old =
                    step.map(|it| self.old[it].operands).filter(|it| it[1] == request.operands[1]);
                let value = match (old, request.kind) {
                    (Some([value, _]), _) => value,
                    (None, Kind::Choose) => self.any_below(request.operands[1] as usize) as u64,
                    _ => 0,
                };
                graph.choose(event, value);
            }
            _ => {}
        }
        step.into_iter().for_each(|step| self.pass(graph, step, event));
        if let Some((old, _)) = kept {
            let write = graph.len() - 1;
            self.run.events.insert(old, write);
            graph.fulfil(write).then_some(())?;
        }
        Some(())
    }
}

/// The write that an access is to read or follow.
#[derive(Default)]
struct Wanted {
    write: Option<Stamp>,
    spurious: bool,
    is_required: bool,
}

impl Strategy for Certifier<'_> {
    fn in_order(&self) -> bool {
        false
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
        if std::thread::panicking() && !self.is_before_read() {
            return Extension::Drain;
        }
        let next = self.own_steps(thread).next();
        if let Some(tick) = next.filter(|&it| self.old[it].kind == Kind::Tick) {
            let (true, Some(alarm)) = (self.run.steps.last() == Some(&tick), threads.alarm(thread))
            else {
                return Extension::Refused;
            };
            let event = graph.add(thread, &request.tick(alarm));
            self.pass(graph, tick, event);
            return Extension::Added;
        }
        if !threads.allows(graph, request) || self.turn(graph, threads) != Some(thread) {
            return Extension::Refused;
        }
        if self.make_move(graph, thread, request).is_none() {
            return Extension::Unfit;
        } else if !graph.seed.is_complete() {
            return Extension::Added;
        }
        self.seed = Some(graph.copy_at(0));
        Extension::Drain
    }

    fn pick(&mut self, graph: &mut Graph, threads: &Scheduler) -> Option<ThreadId> {
        self.turn(graph, threads)
    }
}
