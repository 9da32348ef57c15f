//! One check of one model, from its options to its report.

use super::replay::{Identity, Memo, Ticket};
use super::result::Failure;
use super::subject::{Found, Subject};
use super::{Audit, Builder, Report, Verdict};
use crate::orderings::{self, Trial, Trials};
use crate::report::progress::{self, Meter};
use crate::report::text::{fail, refuse};
use crate::report::{artifacts, narrate, replay, terminal::announce, words::count};
use crate::search::{Coverage, Finding, Progress, Reorder, Settings};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::{Duration, Instant};

const REMEDY: &str = "this search will not end soon. Make the model smaller, or start identical \
    threads as `name[n]: || ..`; `retries = pure` and `spurious = 0` cut retry loops; \
    `preemptions = 2` or `random = 100000` check a part; `FSV_SHARD=i/n` splits the work.";

#[derive(Clone, Copy, PartialEq)]
pub enum Purpose {
    Check,
    /// The caller reads the result, so it must not depend on what an earlier run left behind.
    Explore,
}

pub struct Session<'a> {
    builder: &'a Builder,
    subject: &'a dyn Subject,
    purpose: Purpose,
    name: String,
    identity: Identity,
    settings: Settings,
    /// Runs of all the searches so far.
    runs: AtomicU64,
}

impl<'a> Session<'a> {
    pub fn new(builder: &'a Builder, subject: &'a dyn Subject, purpose: Purpose) -> Self {
        let identity = Identity::next();
        let mut settings = builder.settings().unwrap_or_else(|error| refuse(&error));
        settings.identity = identity.number();
        Self {
            builder,
            subject,
            purpose,
            name: builder.name.clone().unwrap_or_else(|| identity.name()),
            identity,
            settings,
            runs: AtomicU64::new(0),
        }
    }

    /// Returns false if the model is an ordinary test that fsv cannot follow.
    pub fn check(&self) -> bool {
        let report = self.explore();
        match (report.kind, self.builder.expect) {
            (None, None) => self.pass(&report),
            (Some(found), Some(expected)) if found == expected => {
                let status = format!("found the expected `{found}`");
                eprintln!("{}\n{report}\n", progress::line(&self.name, &status));
            }
            (None, Some(expected)) => refuse(&format!(
                "expected a failure of kind `{expected}`, but found none ({}: {})",
                report.verdict, report.coverage
            )),
            (Some(found), Some(expected)) => {
                report.print();
                refuse(&format!("expected a failure of kind `{expected}`, but found `{found}`"));
            }
            (Some(_), None) => {
                report.print();
                // The report wraps long lines, and `should_panic` must still find the message.
                let (text, message) = (report.to_string(), report.panic_message());
                match message.filter(|message| !text.contains(message)) {
                    Some(message) => fail(format!("{text}\n\n{message}")),
                    None => fail(text),
                }
            }
        }
        !report.unchecked
    }

    fn pass(&self, report: &Report) {
        let incomplete = report.verdict == Verdict::Incomplete;
        // The harness will say "ok", and hide what was captured. Ordinary tests are in the summary.
        if !self.builder.ordinary && (incomplete || report.restricted || !report.notes.is_empty()) {
            announce(&format!("{report}\n"));
        } else {
            report.print();
        }
        if self.builder.audit && !incomplete {
            self.audit().publish();
        }
    }

    pub fn explore(&self) -> Report {
        let result = self.investigate().and_then(|report| {
            let shard = self.settings.shard.map(|(part, parts)| format!("{part}/{parts}"));
            if let Some(path) = &self.builder.json {
                (report.json_line().text("shard", shard.as_deref())).append_to(path)?;
            }
            if crate::runtime::host().is_some() {
                artifacts::add_to_summary(
                    report.json_line().number("unchecked", Some(report.unchecked)),
                )?;
            }
            Ok(report)
        });
        result.unwrap_or_else(|error| refuse(&error))
    }

    pub fn audit(&self) -> Audit {
        orderings::audit(&self.name, self).unwrap_or_else(|error| refuse(&error))
    }

    fn investigate(&self) -> Result<Report, String> {
        let start = Instant::now();
        let (replay, stray) = self.tickets()?;
        if let Some(Ticket { token, case, .. }) = replay {
            let settings = Settings { replay: Some(token), ..self.settings.clone() };
            let found = self.search(&settings, case.as_deref())?;
            return Ok(self.report(found, start, false));
        }

        let memo = self.memo();
        let remembered = memo.as_ref().and_then(Memo::recall);
        let first = stray.as_ref().or(remembered.as_ref());
        let settings = Settings {
            try_first: first.map(|ticket| ticket.token.clone()),
            ..self.settings.clone()
        };
        let found = self.search(&settings, first.and_then(|it| it.case.as_deref()))?;
        let token = (found.finding.failure.as_ref()).and_then(|it| it.token.as_ref());
        if stray.zip(token).is_some_and(|(stray, token)| stray.token.same_execution(token)) {
            replay::claim();
        }

        let expected = self.purpose == Purpose::Check && self.builder.expect.is_some();
        let report = self.report(found, start, !expected);
        match (memo, &report.replay) {
            (Some(memo), Some(ticket)) => memo.remember(ticket),
            (Some(memo), None) if remembered.is_some() => memo.forget(),
            _ => {}
        }
        Ok(report)
    }

    /// The ticket to replay, or else one from the environment that names another model. That one is
    /// still worth a try, because this test may have been renamed since.
    fn tickets(&self) -> Result<(Option<Ticket>, Option<Ticket>), String> {
        let given = Ticket::from_environment()?;
        if (given.as_ref()).is_some_and(|it| it.token.identity() == self.settings.identity) {
            replay::claim();
            return Ok((given, None));
        }
        let written = self.builder.replay.as_deref();
        let written = written.map(|text| Ticket::parse("replay", text));
        Ok((written.transpose()?, given))
    }

    fn memo(&self) -> Option<Memo> {
        let wanted = self.purpose == Purpose::Check && self.builder.expect.is_none();
        let default = || wanted.then(|| artifacts::path(&self.name, "token"));
        let path = self.builder.checkpoint_file.clone().or_else(default)?;
        Some(Memo::new(path, &self.settings, self.builder.seed))
    }

    fn search(&self, settings: &Settings, case: Option<&str>) -> Result<Found, String> {
        let meter = Meter::new(&self.name, "execution", REMEDY);
        let show = |progress: Progress| {
            if cfg!(unoptimised) {
                progress::note_unoptimised("fsv", progress.elapsed);
            }
            meter.update(progress.executions, progress.estimated_total, progress.elapsed);
        };
        let found = self.subject.search(settings, case, &show)?;
        self.runs.fetch_add(found.finding.runs, Relaxed);
        Ok(found)
    }

    fn report(&self, found: Found, start: Instant, advise: bool) -> Report {
        let (verdict, coverage) = self.verdict(&found);
        let Found { finding, case, detail, .. } = found;
        let (mut kind, mut replay) = (None, None);
        let failure = finding.failure.map(|failure| {
            kind = Some(narrate::kind(&failure.fault));
            replay = failure.token.map(|token| self.identity.ticket(token, case).to_string());
            let budget = if advise { self.builder.advice } else { Duration::ZERO };
            Arc::new(Failure {
                advice: orderings::advise(&failure.fault, &failure.trace, budget, self),
                fault: failure.fault,
                trace: failure.trace,
                detail,
                test: self.identity.test.clone(),
                unfolded: self.builder.log,
            })
        });
        let sampled = self.settings.random.filter(|_| finding.coverage != Coverage::Replay);
        Report {
            model: self.name.clone(),
            verdict,
            kind,
            replay,
            executions: finding.executions,
            runs: self.runs.load(Relaxed),
            elapsed: start.elapsed(),
            seed: sampled.map(|(_, seed)| seed),
            notes: finding.notes,
            coverage,
            restricted: finding.coverage == Coverage::Restricted,
            unchecked: finding.coverage == Coverage::Unchecked,
            failure,
        }
    }

    /// The verdict, and what it covers. Only the first is worded as a proof.
    fn verdict(&self, found: &Found) -> (Verdict, String) {
        let mut executions = match found.finding {
            // Each had a loop that the search left, and so is in no count.
            Finding { executions: 0, coverage: Coverage::Sampled, runs, .. } => count(runs, "run"),
            Finding { executions, .. } => count(executions, "execution"),
        };
        if let Some(scope) = &found.scope {
            executions += &format!(" of {scope}");
        }
        if found.finding.failure.is_some() {
            return (Verdict::Failed, format!("stopped after {executions}"));
        }
        let (verdict, gap) = match found.finding.coverage {
            Coverage::All => {
                let memory = match () {
                    _ if self.settings.sequentially_consistent => "sequential consistency",
                    _ if !self.settings.load_buffering => "weak memory without load buffering",
                    _ if found.finding.may_buffer => {
                        "weak memory, with load buffering tried for one read at a time"
                    }
                    _ => "weak memory",
                };
                let scope = match crate::runtime::host() {
                    None => "; this covers only fsv's types",
                    Some(_) => "",
                };
                let timing =
                    if self.settings.ordered_timeouts { ", with timeouts in order" } else { "" };
                let proof =
                    format!("every execution passes under {memory}{timing}; {executions}{scope}");
                return (Verdict::Verified, proof);
            }
            Coverage::Preemptions(bound) => {
                let bound = count(bound.into(), "preemption");
                let others =
                    if found.finding.may_buffer { ", nor all with load buffering" } else { "" };
                (Verdict::Bounded, format!("those with more than {bound} were not run{others}"))
            }
            Coverage::Restricted => (Verdict::Bounded, "some others were not run".into()),
            Coverage::Sampled => {
                let (_, seed) = self.settings.random.unwrap_or_default();
                (Verdict::Sampled, format!("they are a random sample, from `seed = {seed}`"))
            }
            Coverage::Shard => {
                let (part, parts) = self.settings.shard.unwrap_or_default();
                (Verdict::Incomplete, format!("this was only shard {part} of {parts}"))
            }
            Coverage::Replay => (Verdict::Incomplete, "only the replayed one was run".into()),
            Coverage::Unchecked => return (Verdict::Incomplete, "not checked".into()),
            Coverage::Stopped => {
                (Verdict::Incomplete, "the budget ran out before the rest were run".into())
            }
        };
        (verdict, format!("no failure in {executions}; {gap}"))
    }
}

impl Trials for Session<'_> {
    fn run(&self, reorder: Reorder, budget: Option<Duration>) -> Result<Trial, String> {
        let settings = Settings {
            reorder: Some(reorder),
            max_duration: budget.into_iter().chain(self.settings.max_duration).min(),
            shard: None,
            shrink: false,
            ..self.settings.clone()
        };
        let finding = self.search(&settings, None)?.finding;
        Ok(match (finding.failure, finding.coverage) {
            (Some(failure), _) => Trial::Fails(narrate::brief(&failure.fault, &failure.trace)),
            (None, Coverage::Stopped | Coverage::Unchecked) => Trial::OutOfTime,
            (None, coverage) => Trial::Passes { proved: coverage == Coverage::All },
        })
    }

    fn is_weak(&self) -> bool {
        !self.settings.sequentially_consistent
    }
}
