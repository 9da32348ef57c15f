//! A naive enumerator that shares nothing with the engine. It tries every interleaving with every
//! source and coherence position, and tests whole graphs against RC11's axioms as bit matrices.

pub mod cyclic;

use crate::program::{Op, Outcome, Program, SKIPPED, Step};
use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::atomic::Ordering::{self, *};

/// Mutexes are locations from here on, which hold twice their number of sections, plus one if held.
const LOCKS: usize = 8;

type Id = (usize, usize);

#[derive(Clone, PartialEq, Eq, Hash)]
struct Event {
    at: Option<usize>,
    order: Ordering,
    /// What it read: `None` inside is the initial value.
    source: Option<Option<Id>>,
    wrote: Option<i64>,
    fence: bool,
    plain: bool,
    /// What it gives its thread.
    value: i64,
    /// A spawn or end of another thread that comes before it.
    after: Option<Id>,
}

const NOTHING: Event = Event {
    at: None,
    order: Relaxed,
    source: None,
    wrote: None,
    fence: false,
    plain: false,
    value: 0,
    after: None,
};

/// Threads are numbered by their place in the program, not by when they start.
#[derive(Clone, Default, PartialEq, Eq, Hash)]
struct Execution {
    threads: BTreeMap<usize, Vec<Event>>,
    coherence: BTreeMap<usize, Vec<Id>>,
}

#[derive(Clone, Copy)]
enum Next<'a> {
    Do(&'a Op),
    Lock(usize, bool),
    Unlock(usize, i64),
    Spawn,
    Join(usize),
    Start(Option<Id>),
    End,
    Rejected,
}

/// Runs a thread over the events that it has, to find its results or its next request.
struct Rerun<'a, 'p> {
    execution: &'a Execution,
    thread: usize,
    used: usize,
    forks: usize,
    results: Vec<i64>,
    requests: &'a RefCell<Vec<(usize, Next<'p>)>>,
}

impl<'a, 'p> Rerun<'a, 'p> {
    /// The thread's results so far. Its next request, and those of its children, go to `requests`.
    fn survey(
        execution: &'a Execution,
        thread: usize,
        steps: &'p [Step],
        origin: Option<Id>,
        requests: &'a RefCell<Vec<(usize, Next<'p>)>>,
    ) -> Vec<i64> {
        let mut rerun = Self {
            execution,
            thread,
            used: 0,
            forks: 0,
            results: Vec::new(),
            requests,
        };
        let next = rerun
            .event(Next::Start(origin))
            .and_then(|_| rerun.steps(steps))
            .and_then(|()| rerun.event(Next::End));
        requests
            .borrow_mut()
            .extend(next.err().map(|next| (thread, next)));
        rerun.results
    }

    fn event(&mut self, next: Next<'p>) -> Result<&'a Event, Next<'p>> {
        self.used += 1;
        self.execution
            .threads
            .get(&self.thread)
            .and_then(|events| events.get(self.used - 1))
            .ok_or(next)
    }

    fn steps(&mut self, steps: &'p [Step]) -> Result<(), Next<'p>> {
        for Step { op, guard } in steps {
            let expected = self.results.len() + op.results();
            if guard.is_none_or(|(index, value)| self.results[index] == value) {
                self.op(op)?;
            }
            self.results.resize(expected, SKIPPED);
        }
        Ok(())
    }

    fn op(&mut self, op: &'p Op) -> Result<(), Next<'p>> {
        match op {
            Op::AssumeNot(value) if self.results.last() == Some(value) => {
                return Err(Next::Rejected);
            }
            Op::AssumeNot(_) => {}
            Op::Locked(lock, body) | Op::TryLocked(lock, body) => {
                let taken = self.event(Next::Lock(LOCKS + lock, matches!(op, Op::Locked(..))))?;
                if taken.wrote.is_some() {
                    self.results.push(taken.value / 2);
                    self.steps(body)?;
                    self.event(Next::Unlock(LOCKS + lock, taken.value + 2))?;
                }
            }
            Op::Fork(child, parent) => {
                self.forks += 1;
                let id = self.thread * 10 + self.forks;
                self.event(Next::Spawn)?;
                let results = Self::survey(
                    self.execution,
                    id,
                    child,
                    Some((self.thread, self.used - 1)),
                    self.requests,
                );
                self.steps(parent)?;
                self.event(Next::Join(id))?;
                self.results.extend(results);
            }
            _ => {
                let value = self.event(Next::Do(op))?.value;
                self.results.extend((op.results() > 0).then_some(value));
            }
        }
        Ok(())
    }
}

#[derive(Clone, Copy)]
struct Relation([u64; 64]);

impl Relation {
    fn of(size: usize, holds: impl Fn(usize, usize) -> bool) -> Self {
        Self(std::array::from_fn(|a| {
            (0..size)
                .filter(|&b| a < size && holds(a, b))
                .map(|b| 1 << b)
                .sum()
        }))
    }

    fn has(&self, a: usize, b: usize) -> bool {
        self.0[a] >> b & 1 == 1
    }

    fn or(self, other: Self) -> Self {
        Self(std::array::from_fn(|a| self.0[a] | other.0[a]))
    }

    fn and(self, other: Self) -> Self {
        Self(std::array::from_fn(|a| self.0[a] & other.0[a]))
    }

    fn then(self, other: Self) -> Self {
        Self(self.0.map(|mut row| {
            let mut reached = 0;
            while row != 0 {
                reached |= other.0[row.trailing_zeros() as usize];
                row &= row - 1;
            }
            reached
        }))
    }

    fn plus(self) -> Self {
        let longer = self.or(self.then(self));
        if longer.0 == self.0 {
            self
        } else {
            longer.plus()
        }
    }

    fn irreflexive(self) -> bool {
        (0..64).all(|a| !self.has(a, a))
    }
}

impl Execution {
    fn position(&self, at: usize, write: Option<Id>) -> usize {
        write.map_or(0, |write| {
            1 + self.coherence[&at]
                .iter()
                .position(|&other| other == write)
                .unwrap()
        })
    }

    fn value(&self, write: Option<Id>) -> i64 {
        write.map_or(0, |(thread, index)| {
            self.threads[&thread][index].wrote.unwrap()
        })
    }

    fn writes(&self, at: usize) -> Vec<Option<Id>> {
        [None]
            .into_iter()
            .chain(
                self.coherence
                    .get(&at)
                    .into_iter()
                    .flatten()
                    .copied()
                    .map(Some),
            )
            .collect()
    }

    /// `None` if it is inconsistent, and otherwise whether it has a race.
    fn judge(&self, sequential: bool) -> Option<bool> {
        let all = self.threads.iter().flat_map(|(&thread, events)| {
            events
                .iter()
                .enumerate()
                .map(move |(index, event)| ((thread, index), event))
        });
        let (ids, events): (Vec<Id>, Vec<&Event>) = all.unzip();
        let relation = |holds: &dyn Fn(usize, usize) -> bool| Relation::of(ids.len(), holds);
        let set = |holds: &dyn Fn(&Event) -> bool| relation(&|a, b| a == b && holds(events[a]));
        let place = |a: usize, write| events[a].at.map_or(0, |at| self.position(at, write));
        let written: Vec<_> = (0..ids.len())
            .map(|a| {
                events[a]
                    .wrote
                    .filter(|_| !events[a].plain)
                    .map(|_| place(a, Some(ids[a])))
            })
            .collect();
        let read: Vec<_> = (0..ids.len())
            .map(|a| events[a].source.map(|source| place(a, source)))
            .collect();

        let id = set(&|_| true);
        let same = relation(&|a, b| {
            events[a].at.is_some()
                && events[a].at == events[b].at
                && events[a].plain == events[b].plain
        });
        let sb = relation(&|a, b| ids[a].0 == ids[b].0 && ids[a].1 < ids[b].1);
        let rf = relation(&|a, b| events[b].source == Some(Some(ids[a])));
        let mo = same.and(relation(&|a, b| {
            written[a].is_some() && written[a] < written[b]
        }));
        let rb = same.and(relation(&|a, b| {
            a != b && read[a].is_some() && read[a] < written[b]
        }));
        let eco = rf.or(mo).or(rb).plus();
        let fence = set(&|event| event.fence);
        let sw = set(&|event| matches!(event.order, Release | AcqRel | SeqCst))
            .then(id.or(fence.then(sb)))
            .then(id.or(rf.then(set(&|event| event.wrote.is_some())).plus()))
            .then(rf)
            .then(id.or(sb.then(fence)))
            .then(set(&|event| {
                matches!(event.order, Acquire | AcqRel | SeqCst)
            }));
        let hb = sb
            .or(sw)
            .or(relation(&|a, b| events[b].after == Some(ids[a])))
            .plus();

        let atomic = (0..ids.len()).all(|a| {
            read[a].is_none()
                || written[a].is_none()
                || read[a].map(|place| place + 1) == written[a]
        });
        let elsewhere = sb.and(relation(&|a, b| !same.has(a, b)));
        let scb = sb
            .or(elsewhere.then(hb).then(elsewhere))
            .or(hb.and(same))
            .or(mo)
            .or(rb);
        let sc = set(&|event| event.order == SeqCst);
        let sc_fence = sc.and(fence);
        let psc = sc
            .or(sc_fence.then(hb))
            .then(scb)
            .then(sc.or(hb.then(sc_fence)));
        let psc = psc.or(sc_fence.then(hb.or(hb.then(eco).then(hb))).then(sc_fence));
        let ordered = if sequential { hb.or(eco) } else { psc };
        let races = relation(&|a, b| {
            a != b
                && events[a].plain
                && same.has(a, b)
                && events[a].wrote.is_some()
                && !hb.has(a, b)
                && !hb.has(b, a)
        });
        (atomic && hb.then(eco).irreflexive() && ordered.plus().irreflexive())
            .then_some(races.0 != [0; 64])
    }
}

#[derive(Clone, Copy)]
pub struct Rules {
    pub sequential: bool,
    pub spurious: usize,
    /// With a bound, these count as a preemption too: a spurious failure, a failure on a stale value,
    /// and a load that misses a write which SeqCst events, in the order that they ran, had shown it.
    pub preemptions: Option<usize>,
}

#[derive(Default, Debug)]
pub struct Answer {
    /// One for each execution, sorted.
    pub outcomes: Vec<Outcome>,
    pub races: bool,
    /// Some thread waits for ever, with no assumption having failed.
    pub hangs: bool,
    /// Some execution was dropped by an assumption.
    pub rejects: bool,
}

impl Answer {
    pub fn distinct(&self) -> BTreeSet<Outcome> {
        self.outcomes.iter().cloned().collect()
    }
}

struct Enumerator<'a> {
    program: &'a Program,
    rules: Rules,
    verdicts: HashMap<Execution, Option<bool>>,
    /// The fewest preemptions with which each execution has been reached, by running thread.
    cheapest: HashMap<(Execution, usize), usize>,
    complete: HashMap<Execution, Outcome>,
    answer: Answer,
}

impl Enumerator<'_> {
    /// The events that could answer a request, each with its place in coherence order if it writes.
    fn options(
        &self,
        execution: &Execution,
        next: Next<'_>,
        running: &[usize],
    ) -> Vec<(Event, usize)> {
        let strength = |order| if self.rules.sequential { SeqCst } else { order };
        let reads =
            |at: usize, effect: &dyn Fn(i64) -> Vec<(Option<i64>, Ordering, i64)>| -> Vec<_> {
                let sources = execution.writes(at).into_iter().enumerate();
                let with_source = |(place, source)| {
                    let event = move |(wrote, order, value)| {
                        (
                            Event {
                                at: Some(at),
                                source: Some(source),
                                wrote,
                                order,
                                value,
                                ..NOTHING
                            },
                            place,
                        )
                    };
                    effect(execution.value(source)).into_iter().map(event)
                };
                sources.flat_map(with_source).collect()
            };
        let stores = |at: usize, value, order| {
            (0..execution.writes(at).len())
                .map(|place| {
                    (
                        Event {
                            at: Some(at),
                            wrote: Some(value),
                            order,
                            ..NOTHING
                        },
                        place,
                    )
                })
                .collect()
        };
        let only = |event| vec![(event, 0)];
        match next {
            Next::Do(&Op::Load(at, order)) => reads(at, &|old| vec![(None, strength(order), old)]),
            Next::Do(&Op::AwaitChange(at, stale, order)) => reads(at, &|old| {
                (old != stale)
                    .then_some((None, strength(order), old))
                    .into_iter()
                    .collect()
            }),
            Next::Do(&Op::Store(at, value, order)) => stores(at, value, strength(order)),
            Next::Do(&Op::Swap(at, new, order)) => {
                reads(at, &|old| vec![(Some(new), strength(order), old)])
            }
            Next::Do(&Op::Add(at, more, order)) => {
                reads(at, &|old| vec![(Some(old + more), strength(order), old)])
            }
            Next::Do(&Op::Cas {
                at,
                expect,
                new,
                orders,
                weak,
            }) => reads(at, &|old| {
                let success = (old == expect).then_some((Some(new), strength(orders[0]), old));
                let failure = (
                    None,
                    strength(orders[1]),
                    if weak { old + 100 } else { old },
                );
                success
                    .into_iter()
                    .chain((old != expect || weak).then_some(failure))
                    .collect()
            }),
            Next::Do(&Op::Fence(order)) => only(Event {
                fence: true,
                order: strength(order),
                ..NOTHING
            }),
            // Without a race, what a cell holds follows from the rest, so the programs here do not use it.
            Next::Do(&Op::Write(at, value)) => only(Event {
                at: Some(at),
                plain: true,
                wrote: Some(value),
                ..NOTHING
            }),
            Next::Do(&Op::Choose(count)) => (0..count)
                .map(|value| (Event { value, ..NOTHING }, 0))
                .collect(),
            Next::Lock(at, waits) => reads(at, &|old| match old % 2 {
                0 => vec![(Some(old + 1), Acquire, old)],
                _ if waits => Vec::new(),
                _ => vec![(None, Relaxed, old)],
            }),
            Next::Unlock(at, value) => stores(at, value, Release),
            Next::Join(child) if !running.contains(&child) => only(Event {
                after: Some((child, execution.threads[&child].len() - 1)),
                ..NOTHING
            }),
            Next::Start(after) => only(Event { after, ..NOTHING }),
            Next::Spawn | Next::End => only(NOTHING),
            Next::Join(_) | Next::Rejected => Vec::new(),
            Next::Do(other) => unreachable!("{other:?} is not for the enumerator"),
        }
    }

    /// Whether a request has to wait, given the latest values.
    fn waits(execution: &Execution, next: Next<'_>, running: &[usize]) -> bool {
        let latest = |at| execution.value(*execution.writes(at).last().unwrap());
        match next {
            Next::Lock(at, waits) => waits && latest(at) % 2 == 1,
            Next::Do(&Op::AwaitChange(at, stale, _)) => latest(at) == stale,
            Next::Join(child) => running.contains(&child),
            _ => matches!(next, Next::Rejected),
        }
    }

    /// `ran` is the SeqCst events in the order in which they were added.
    fn visit(
        &mut self,
        execution: &Execution,
        last: usize,
        cost: usize,
        spurious: usize,
        ran: &[Id],
    ) {
        let key = (
            execution.clone(),
            if self.rules.preemptions.is_some() {
                last
            } else {
                0
            },
        );
        if self.cheapest.get(&key).is_some_and(|&known| known <= cost) {
            return;
        }
        self.cheapest.insert(key, cost);
        let (program, requests) = (self.program, RefCell::default());
        let results = program
            .threads
            .iter()
            .zip(1..)
            .map(|(steps, thread)| Rerun::survey(execution, thread, steps, None, &requests));
        let mut outcome: Outcome = results.flatten().collect();
        let requests = requests.into_inner();
        let running: Vec<_> = requests.iter().map(|&(thread, _)| thread).collect();
        let rejected = requests
            .iter()
            .any(|(_, next)| matches!(next, Next::Rejected));
        self.answer.rejects |= rejected;
        if requests.is_empty() {
            let cell = |at| {
                execution
                    .threads
                    .values()
                    .flatten()
                    .any(|event| event.plain && event.at == Some(at))
            };
            outcome.extend((0..program.locations).map(|at| {
                execution.value(*execution.writes(at).last().unwrap()) + i64::from(cell(at))
            }));
            self.complete.insert(execution.clone(), outcome);
            return;
        }
        self.answer.hangs |= !rejected
            && requests
                .iter()
                .all(|&(_, next)| Self::waits(execution, next, &running));
        let could_go_on = requests
            .iter()
            .any(|&(thread, next)| thread == last && !Self::waits(execution, next, &running));
        for &(thread, next) in &requests {
            // With a bound, a thread that has to wait does not move. Without, that order comes anyway.
            if self.rules.preemptions.is_some() && Self::waits(execution, next, &running) {
                continue;
            }
            for (event, place) in self.options(execution, next, &running) {
                let glitch = matches!(next, Next::Do(&Op::Cas { expect, weak: true, .. }) if event.value == expect + 100);
                let may_write = matches!(next, Next::Do(Op::Cas { .. }) | Next::Lock(..));
                let fails_stale = may_write
                    && event.wrote.is_none()
                    && place + 1 < execution.writes(event.at.unwrap()).len();
                let own = execution
                    .threads
                    .get(&thread)
                    .map_or(&[][..], Vec::as_slice);
                let horizon = if event.order == SeqCst {
                    ran.len()
                } else {
                    ran.iter()
                        .rposition(|&(other, index)| other == thread && own[index].fence)
                        .unwrap_or(0)
                };
                let is_load = matches!(next, Next::Do(Op::Load(..) | Op::AwaitChange(..)));
                let reorders = is_load
                    && execution.writes(event.at.unwrap())[place + 1..]
                        .iter()
                        .flatten()
                        .any(|&write| {
                            ran[..horizon].iter().any(|&id| {
                                id == write
                                    || (execution.threads[&id.0][id.1].fence
                                        && (id.0 != write.0 || id.1 > write.1))
                            })
                        });
                let spurious = spurious + usize::from(glitch);
                let cost = self.rules.preemptions.map_or(0, |_| {
                    cost + usize::from(glitch)
                        + usize::from(fails_stale || reorders)
                        + usize::from(could_go_on && thread != last)
                });
                if spurious > self.rules.spurious
                    || self.rules.preemptions.is_some_and(|bound| cost > bound)
                {
                    continue;
                }
                let mut larger = execution.clone();
                let events = larger.threads.entry(thread).or_default();
                if event.wrote.is_some() && !event.plain {
                    larger
                        .coherence
                        .entry(event.at.unwrap())
                        .or_default()
                        .insert(place, (thread, events.len()));
                }
                let ran = [
                    ran,
                    &[(thread, events.len())][..usize::from(event.order == SeqCst)],
                ]
                .concat();
                events.push(event);
                let sequential = self.rules.sequential;
                if let Some(races) = *self
                    .verdicts
                    .entry(larger.clone())
                    .or_insert_with(|| larger.judge(sequential))
                {
                    self.answer.races |= races;
                    self.visit(&larger, thread, cost, spurious, &ran);
                }
            }
        }
    }
}

pub fn enumerate(program: &Program, rules: Rules) -> Answer {
    let (verdicts, cheapest, complete, answer) = Default::default();
    let mut enumerator = Enumerator {
        program,
        rules,
        verdicts,
        cheapest,
        complete,
        answer,
    };
    enumerator.visit(&Execution::default(), 0, 0, 0, &[]);
    let mut outcomes: Vec<_> = enumerator.complete.into_values().collect();
    outcomes.sort();
    Answer {
        outcomes,
        ..enumerator.answer
    }
}
