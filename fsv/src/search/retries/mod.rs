//! Proves that the failed turns which an exhaustive search has left out change nothing.
//!
//! A thread's events fall into *stretches*: some looks, and then one event of another kind, the *exit*.
//! A *detour* is a way through a stretch that has failed turns, and erasing those gives its *direct* way. For each
//! stretch of an execution, `closure` tries every detour on the writes that were there, and `guide` runs it. Each must
//! ask for what its direct way asks for, and change memory alike. If one does not, the search starts again, and keeps
//! every turn of that loop.

mod bounds;
mod closure;
mod erase;
mod guide;
mod stretch;
mod way;

use super::fingerprint::Names;
use super::job::{Halt, Job};
use crate::graph::{Graph, Stamp, ThreadId, mix};
use crate::runtime::{Drops, Knowledge, Restart, Table, retries};
use closure::{Closure, Outcome};
use guide::{Guide, Look, Move};
use std::rc::Rc;
use stretch::{Scenery, Stretch};
use way::{Steps, Walk};

const COST_OF_AN_EVENT: u64 = 4;
const COST_OF_A_WAY: u64 = 40;
/// Forgetting costs only time.
const MAX_REMEMBERED: usize = 1 << 18;

/// What the proof of one stretch has left to do.
#[derive(Clone, Default)]
struct Finding {
    /// Whether some detour leaves it in a state of its own, so that the next stretch must be looked at too.
    stays_apart: bool,
    /// Detours whose erased turns touch something more. Any later event could race with that, so each has to
    /// be run in every execution. Each look has the name of its source.
    witnesses: Rc<[Vec<(u64, bool)>]>,
}

pub struct Prover<'a> {
    pub guide: Guide<'a>,
    /// By the fingerprint of all that a stretch can see.
    findings: Table<u64, Finding>,
    knowledge: Rc<Knowledge>,
    steps: Steps,
    ways: u64,
    names: Names,
}

impl<'a> Prover<'a> {
    pub fn new(job: &'a Job<'a>) -> Self {
        let (findings, steps, names) = Default::default();
        Self {
            guide: Guide::new(job),
            knowledge: job.options().knowledge.into(),
            findings,
            ways: 0,
            steps,
            names,
        }
    }

    /// What it has done, in events of an ordinary run.
    pub fn work(&mut self) -> u64 {
        self.guide.runner.execution().work() * COST_OF_AN_EVENT + self.ways * COST_OF_A_WAY
    }

    /// Unless an assumption `has_failed`, the run has gone on from `graph` to its end.
    pub fn check(&mut self, graph: &Graph, has_failed: bool) -> Result<(), Halt> {
        if self.findings.len() + self.steps.len() > MAX_REMEMBERED {
            (self.findings, self.steps) = Default::default();
        }
        let knowledge = self.knowledge.clone();
        // Where another thread could still get on, some other execution has all that this one offers, and more.
        let scenery = Scenery::new(graph, &knowledge);
        let mut hasty = graph.thread_ids().filter(|&thread| scenery.has_stopped_early(thread));
        let stopped = graph.thread_ids().find_map(|thread| retries::stopped_at(graph, thread));
        match (hasty.next(), hasty.next()) {
            // It has left its loop with nothing new to read, so its turns are not alike.
            (None, _) if let Some(spin) = stopped.filter(|_| !has_failed) => {
                Err(Halt::Restart(retries::keep(spin.site)))
            }
            (None, _) => graph.thread_ids().try_for_each(|it| self.check_thread(&scenery, it)),
            (Some(thread), None) => self.check_thread(&scenery, thread),
            _ => Ok(()),
        }
    }

    fn check_thread(&mut self, scenery: &Scenery<'_>, thread: ThreadId) -> Result<(), Halt> {
        let stretches = scenery.stretches(thread);
        let (mut first, mut is_apart) = (0, false);
        for (index, stretch) in stretches.iter().enumerate() {
            if !is_apart {
                first = index;
            }
            if !is_apart && stretch.retry.is_none() {
                continue;
            }
            scenery.admit(stretch)?;
            let [any_way, _, own_way] = self.keys(scenery, stretch, is_apart);
            let known = self.findings.get(&any_way).or_else(|| self.findings.get(&own_way));
            let finding = match known {
                Some(finding) => finding.clone(),
                None => self.prove(scenery, &stretches[first..], index - first)?,
            };
            self.run_witnesses(scenery, stretch, &finding.witnesses)?;
            is_apart = finding.stays_apart;
        }
        Ok(())
    }

    /// The keys of a stretch: for whatever way its thread has taken, for none, and for the one that it has.
    fn keys(&mut self, scenery: &Scenery<'_>, stretch: &Stretch, is_apart: bool) -> [u64; 3] {
        let graph = scenery.graph;
        let seen = self.names.of_part(graph, &scenery.limits(stretch));
        let any_way = mix(mix(seen, self.names.of_thread(stretch.thread)), is_apart.into());
        let names = scenery
            .own_way(stretch)
            .filter(|_| !stretch.is_stopped)
            .map(|look| self.name(graph, look));
        [
            any_way,
            mix(any_way, 1),
            names.fold(mix(any_way, stretch.is_stopped.into()), |key, it| {
                mix(key, it.0 * 2 + u64::from(it.1))
            }),
        ]
    }

    fn name(&self, graph: &Graph, look: Look) -> (u64, bool) {
        (self.names.of_event(graph, look.source), look.spurious)
    }

    /// Proves the first of `stretches`, and each after it that a detour enters in a state of its own. Returns
    /// what it has found of the one at `wanted`.
    fn prove(
        &mut self,
        scenery: &Scenery<'_>,
        stretches: &[Stretch],
        wanted: usize,
    ) -> Result<Finding, Halt> {
        let has_steps = !self.steps.is_empty();
        // A step that was run beside another execution may have found other reference counts in memory.
        let outcomes = self.explore(scenery, stretches).or_else(|halt| match halt {
            Halt::Restart(Restart::Retry { drops: Drops::Nothing, sites })
                if sites.len() == 1 && has_steps =>
            {
                self.steps.clear();
                self.explore(scenery, stretches)
            }
            halt => Err(halt),
        })?;
        let mut result = Finding::default();
        for (index, (stretch, outcome)) in stretches.iter().zip(outcomes).enumerate() {
            let [any_way, no_way, own_way] = self.keys(scenery, stretch, index > 0);
            let named =
                |way: &Vec<Look>| way.iter().map(|&it| self.name(scenery.graph, it)).collect();
            let witnesses = outcome.witnesses.iter().map(named).collect();
            let finding = Finding { stays_apart: outcome.stays_apart, witnesses };
            self.findings.insert(no_way, Finding::default());
            self.findings.insert(if outcome.is_plain { any_way } else { own_way }, finding.clone());
            if index == wanted {
                result = finding;
            }
        }
        Ok(result)
    }

    fn explore(
        &mut self,
        scenery: &Scenery<'_>,
        stretches: &[Stretch],
    ) -> Result<Vec<Outcome>, Halt> {
        let (thread, site) =
            (stretches[0].thread, stretches[0].retry.expect("a detour begins in a loop"));
        let mut closure =
            Closure::new(Walk::new(scenery, (&mut self.guide, &mut self.steps), thread, site));
        let mut outcomes = Vec::<Outcome>::new();
        for stretch in stretches {
            if outcomes.last().is_none_or(|last| last.stays_apart) {
                outcomes.push(closure.explore(stretch, &mut self.ways)?);
            }
        }
        Ok(outcomes)
    }

    fn run_witnesses(
        &mut self,
        scenery: &Scenery<'_>,
        stretch: &Stretch,
        witnesses: &[Vec<(u64, bool)>],
    ) -> Result<(), Halt> {
        let graph = scenery.graph;
        if witnesses.is_empty() {
            return Ok(());
        }
        let stamp = |name| graph.stamps().find(|&it| self.names.of_event(graph, it) == name);
        for witness in witnesses {
            let look = |&(name, spurious)| {
                Move::Look(Look { source: stamp(name).unwrap_or(Stamp::NONE), spurious })
            };
            let limits = scenery.limits(stretch);
            let mut moves = scenery.moves(&vec![0; limits.len()], &limits);
            moves.extend(witness.iter().map(look));
            moves.extend(scenery.moves_after(stretch));
            if self.guide.could_read_early(graph, stretch, &moves)? {
                let site = stretch.retry.expect("only a loop has erased turns");
                return Err(Halt::Restart(retries::keep(site)));
            }
        }
        Ok(())
    }
}
