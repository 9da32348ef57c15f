//! Holds what one search finds in one program against the oracle's answer.

use super::interpret::run;
use crate::interpret::{builder, by_schedule, explore};
use fsv::model::{Builder, Kind, Memory, Report, Retries, Verdict};
use fsv_oracle::looping::interleave::Answer;
use fsv_oracle::looping::program::{Action, Outcome, Program, Step};
use std::collections::BTreeSet;

/// More preemptions than any execution that fsv runs has.
const LARGE_BOUND: usize = 1 << 20;
const SHARDS: u32 = 2;
/// Enough for fsv to give up on a loop, in a tenth of the time that its default takes.
const MAX_EVENTS: usize = 100_000;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Search {
    Exhaustive,
    LargeBound,
    /// The same, with no runs for the dead ends that it foresees.
    Lookahead,
    TwoWorkers,
    Shards,
    Sample,
}

#[derive(Clone, Copy)]
pub struct Case<'a> {
    pub seed: u64,
    pub program: &'a Program,
    pub answer: &'a Answer,
    pub max_runs: usize,
    /// The model ends with a choice of this many values, each of which must be seen with each
    /// outcome. That makes a search long enough to be split.
    pub copies: u64,
    pub retries: Retries,
}

/// What a search that agrees with the oracle has shown.
pub struct Agreement {
    /// It found a failure, or left nothing out and found every outcome.
    pub is_conclusive: bool,
    pub runs: u64,
    /// Workers or shards each made runs that the other did not.
    pub was_split: bool,
}

/// An outcome, its copy, and the OS thread that found it.
type Finding = (Outcome, u64, usize);

fn os_thread() -> usize {
    thread_local!(static MARK: u8 = const { 0 });
    MARK.with(|mark| std::ptr::from_ref(mark).addr())
}

/// SeqCst atomics and locks behave alike in both memory models. The rest may read stale values.
fn is_strongly_ordered(program: &Program) -> bool {
    !program.has(|step| match step {
        Step::Hold(access, _) => access.is_attempt(),
        step => matches!(step, Step::Do(Action::Count | Action::Wait { .. })),
    })
}

/// fsv knows a loop by its reads. One that has none can only run into the limit on events.
fn is_blind_loop(step: &Step) -> bool {
    let reads = |step: &Step| match step {
        Step::Do(action) => !matches!(
            action,
            Action::Store(..) | Action::Release | Action::Hint | Action::Yield | Action::Tally(_)
        ),
        Step::Hold(access, _) => access.lock().is_some(),
        _ => false,
    };
    matches!(step, Step::Loop { cap: None, .. }) && !step.has(&reads)
}

/// Whether the search claims to have run all that it was asked to.
fn is_whole(search: Search, report: &Report) -> bool {
    let cut_a_loop = report
        .notes
        .iter()
        .any(|note| note.starts_with("The loop at"));
    let only_gap = |gap| !cut_a_loop && report.to_string().contains(gap);
    match (search, report.verdict) {
        (_, Verdict::Verified) => true,
        (Search::LargeBound, Verdict::Bounded) => only_gap("preemptions"),
        (Search::Shards | Search::Lookahead, Verdict::Incomplete) => only_gap("only shard"),
        _ => false,
    }
}

impl Case<'_> {
    fn builder(&self) -> Builder {
        let weak = self.seed.is_multiple_of(2) && is_strongly_ordered(self.program);
        let mut builder = builder(if weak { Memory::Rc11 } else { Memory::Sc });
        builder.retries = self.retries;
        builder.spurious = self.program.spurious.into();
        (builder.max_permutations, builder.max_events) = (Some(self.max_runs), MAX_EVENTS);
        builder
    }

    /// The report and the findings of each part of the search.
    fn search(&self, search: Search) -> Vec<(Report, Vec<Finding>)> {
        let model = || {
            let outcome = run(self.program);
            let copy = if self.copies > 1 {
                fsv::choose(0..self.copies)
            } else {
                0
            };
            (outcome, copy, os_thread())
        };
        let mut builder = self.builder();
        match search {
            Search::Exhaustive => {}
            Search::LargeBound => {
                builder.preemption_bound = Some(LARGE_BOUND);
                return vec![by_schedule(&builder, model)];
            }
            // The only shard of one has no exhaustive search beside it.
            Search::Lookahead => {
                (builder.preemption_bound, builder.shard) = (Some(LARGE_BOUND), Some((1, 1)))
            }
            Search::TwoWorkers => builder.workers = 2,
            Search::Shards => {
                let shard = |part| {
                    builder.shard = Some((part, SHARDS));
                    explore(&builder, model)
                };
                return (1..=SHARDS).map(shard).collect();
            }
            Search::Sample => (builder.random, builder.seed) = (Some(20), Some(self.seed)),
        }
        vec![explore(&builder, model)]
    }

    /// `Err` says how fsv and the oracle disagree, with the sort of fault in its first line.
    pub fn compare(&self, search: Search) -> Result<Agreement, String> {
        let (answer, parts) = (self.answer, self.search(search));
        let reports = || parts.iter().map(|(report, _)| report);
        let findings = || parts.iter().flat_map(|(_, findings)| findings);
        let disagree = |how: String| {
            let reports = Vec::from_iter(reports().map(Report::to_string)).join("\n");
            let (memory, answer) = (self.builder().memory, format!("{answer:?}"));
            Err(format!(
                "{how}\n{answer:.2000}\nfsv, with {memory:?} memory:\n{reports}"
            ))
        };
        if let Some((outcome, ..)) = findings().find(|it| !answer.outcomes.contains(&it.0)) {
            return disagree(format!("fsv has an impossible outcome:\n{outcome:?}"));
        }
        let is_real = |kind: &Kind| match kind {
            Kind::Deadlock => answer.deadlocks,
            Kind::Livelock => answer.livelocks,
            Kind::Limit => answer.livelocks && self.program.has(is_blind_loop),
            _ => false,
        };
        if let Some(kind) = reports()
            .filter_map(|report| report.kind)
            .find(|it| !is_real(it))
        {
            return disagree(format!("fsv has an impossible failure: {kind:?}"));
        }
        let failed = reports().any(|report| report.kind.is_some());
        let whole = reports().all(|report| is_whole(search, report));
        if whole && (answer.deadlocks || answer.livelocks) {
            return disagree("fsv misses a failure".into());
        }
        let found = BTreeSet::from_iter(findings().map(|(outcome, copy, _)| (outcome, *copy)));
        let copies = |outcome| (0..self.copies).map(move |copy| (outcome, copy));
        let mut expected = answer.outcomes.iter().flat_map(copies);
        if whole && let Some((outcome, _)) = expected.find(|it| !found.contains(it)) {
            return disagree(format!("fsv misses an outcome:\n{outcome:?}"));
        }
        let os_threads = BTreeSet::from_iter(findings().map(|&(.., os_thread)| os_thread));
        let lacks_some =
            |(_, own): &(_, Vec<Finding>)| own.chunk_by(|a, b| a == b).count() < found.len();
        Ok(Agreement {
            is_conclusive: failed || whole,
            runs: reports().map(|report| report.runs).sum(),
            was_split: whole && (os_threads.len() > 1 || parts.iter().all(lacks_some)),
        })
    }
}
