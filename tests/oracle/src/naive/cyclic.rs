//! The executions of a program if only its dependencies and reads-from must have no cycle. Every
//! assignment of sources is tried, with every coherence order. It takes atomics, fences and conditions.

use super::{Event, Execution, Id, NOTHING};
use crate::program::{Op, Outcome, Program, SKIPPED};
use std::collections::BTreeMap;

/// Threads' steps, by their place in the program, and the step that each read takes its value from.
struct Guess<'a> {
    program: &'a Program,
    sources: BTreeMap<Id, Option<Id>>,
}

/// The guess has a value that depends on itself, or a source that writes nothing.
struct Impossible;

fn location(op: &Op) -> Option<usize> {
    match *op {
        Op::Load(at, _) | Op::Store(at, ..) | Op::Swap(at, ..) | Op::Add(at, ..) => Some(at),
        Op::Cas { at, .. } => Some(at),
        _ => None,
    }
}

impl Guess<'_> {
    /// `None` if its condition is false. No chain of dependencies is longer than `depth`.
    fn event(&self, (thread, index): Id, depth: usize) -> Result<Option<Event>, Impossible> {
        let (steps, depth) = (
            &self.program.threads[thread],
            depth.checked_sub(1).ok_or(Impossible)?,
        );
        if let Some((result, expected)) = steps[index].guard {
            let giver = (0..index)
                .filter(|&it| steps[it].op.results() > 0)
                .nth(result)
                .unwrap();
            if self
                .event((thread, giver), depth)?
                .map_or(SKIPPED, |it| it.value)
                != expected
            {
                return Ok(None);
            }
        }
        let source = self.sources.get(&(thread, index)).copied();
        let value = match source.flatten() {
            Some(write) => self
                .event(write, depth)?
                .and_then(|it| it.wrote)
                .ok_or(Impossible)?,
            None => 0,
        };
        let (order, wrote) = match steps[index].op {
            Op::Load(_, order) | Op::Fence(order) => (order, None),
            Op::Store(_, new, order) | Op::Swap(_, new, order) => (order, Some(new)),
            Op::Add(_, more, order) => (order, Some(value + more)),
            Op::Cas {
                expect,
                new,
                orders,
                ..
            } if value == expect => (orders[0], Some(new)),
            Op::Cas { orders, .. } => (orders[1], None),
            ref other => unreachable!("{other:?} is not for this enumerator"),
        };
        let at = location(&steps[index].op);
        Ok(Some(Event {
            at,
            order,
            source,
            wrote,
            fence: at.is_none(),
            value,
            ..NOTHING
        }))
    }

    fn add_outcomes(
        &self,
        ids: &[Id],
        found: &mut Vec<(Execution, Outcome)>,
    ) -> Result<(), Impossible> {
        let (mut execution, mut results) = (Execution::default(), Vec::new());
        let mut writes = Vec::new();
        for &id in ids {
            let event = self.event(id, ids.len())?;
            match self.sources.get(&id) {
                // One guess stands for all that differ in a read which is not made.
                Some(Some(_)) if event.is_none() => return Err(Impossible),
                Some(_) => results.push(event.as_ref().map_or(SKIPPED, |it| it.value)),
                None => {}
            }
            writes.extend(
                event
                    .as_ref()
                    .and_then(|it| it.wrote.and(it.at))
                    .map(|at| (at, id)),
            );
            execution
                .threads
                .entry(id.0)
                .or_default()
                .push(event.unwrap_or(NOTHING));
        }
        each_order(&mut execution, &writes, &mut |execution| {
            let last = |at| execution.value(*execution.writes(at).last().unwrap());
            let outcome = results
                .iter()
                .copied()
                .chain((0..self.program.locations).map(last));
            found.extend(
                execution
                    .judge(false)
                    .map(|_| (execution.clone(), outcome.collect())),
            );
        });
        Ok(())
    }
}

fn each_order(
    execution: &mut Execution,
    writes: &[(usize, Id)],
    visit: &mut dyn FnMut(&Execution),
) {
    let Some((&(at, write), rest)) = writes.split_first() else {
        return visit(execution);
    };
    for place in 0..execution.writes(at).len() {
        execution
            .coherence
            .entry(at)
            .or_default()
            .insert(place, write);
        each_order(execution, rest, visit);
        execution.coherence.entry(at).or_default().remove(place);
    }
}

/// Whether no interleaving has each read after its source.
fn is_cyclic(execution: &Execution) -> bool {
    let mut done: BTreeMap<usize, usize> = execution.threads.keys().map(|&it| (it, 0)).collect();
    let can_go = |done: &BTreeMap<usize, usize>, thread| {
        let next = execution.threads[thread].get(done[thread]);
        next.is_some_and(|it| {
            it.source
                .flatten()
                .is_none_or(|(other, index)| done[&other] > index)
        })
    };
    while let Some(thread) = execution.threads.keys().find(|it| can_go(&done, it)) {
        done.entry(*thread).and_modify(|count| *count += 1);
    }
    execution
        .threads
        .iter()
        .any(|(thread, events)| done[thread] < events.len())
}

/// Whether the two differ only in the source of one read, and in writes that it leads to. If the read
/// is an update, nothing reads its write, which has moved.
fn are_neighbours(first: &Execution, second: &Execution) -> bool {
    let ids = first
        .threads
        .iter()
        .flat_map(|(&thread, all)| (0..all.len()).map(move |it| (thread, it)));
    let key = |it: &Execution, (thread, index): Id| {
        (
            it.threads[&thread][index].source,
            it.threads[&thread][index].fence,
        )
    };
    let changed = Vec::from_iter(ids.clone().filter(|&id| key(first, id) != key(second, id)));
    matches!(changed[..], [read] if ids.clone().all(|id| key(first, id).0 != Some(Some(read))))
}

pub struct Answer {
    /// One for each execution.
    pub outcomes: Vec<Outcome>,
    /// Those of the executions that one without a cycle becomes if one read gets another source.
    pub near: Vec<Outcome>,
}

pub fn enumerate(program: &Program) -> Answer {
    let steps =
        |thread: usize| (0..program.threads[thread].len()).map(move |index| (thread, index));
    let ids = Vec::from_iter((0..program.threads.len()).flat_map(steps));
    let op = |(thread, index): Id| &program.threads[thread][index].op;
    let mut guesses = vec![BTreeMap::new()];
    for &read in ids.iter().filter(|&&id| op(id).results() > 0) {
        let may_write = |&&id: &&Id| {
            id != read && location(op(id)) == location(op(read)) && !matches!(op(id), Op::Load(..))
        };
        let sources = Vec::from_iter(
            ids.iter()
                .filter(may_write)
                .copied()
                .map(Some)
                .chain([None]),
        );
        let with = |guess: &BTreeMap<_, _>, source| {
            guess.clone().into_iter().chain([(read, source)]).collect()
        };
        guesses = guesses
            .iter()
            .flat_map(|guess| sources.iter().map(|&it| with(guess, it)))
            .collect();
    }
    let mut found = Vec::new();
    for sources in guesses {
        let _ = Guess { program, sources }.add_outcomes(&ids, &mut found);
    }
    let (cyclic, acyclic): (Vec<_>, Vec<_>) = found.iter().partition(|it| is_cyclic(&it.0));
    let near = cyclic
        .into_iter()
        .filter(|it| acyclic.iter().any(|other| are_neighbours(&it.0, &other.0)));
    let near = near
        .chain(acyclic.iter().copied())
        .map(|it| it.1.clone())
        .collect();
    Answer {
        outcomes: found.into_iter().map(|it| it.1).collect(),
        near,
    }
}
