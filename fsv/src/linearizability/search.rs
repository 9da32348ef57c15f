//! The search over scenarios.

use super::generate::{self, Part};
use super::run::Structure;
use super::scenario::{self, Argument, Call, Scenario, Signature};
use crate::graph::Site;
use crate::graph::trace::Fault;
use crate::model::subject::{Found, OnProgress, Subject};
use crate::report::{narrate, sorted, words::count};
use crate::search::{self, Counterexample, Coverage, Finding, Progress, Settings};
use std::time::{Duration, Instant};

pub const MAX_VALUES: usize = 1_000;
/// Of threads, and of the calls in one part of a generated scenario.
const MAX_SIZE: usize = 64;
const SHRINKING: Duration = Duration::from_secs(2);
const BETWEEN_UPDATES: Duration = Duration::from_millis(250);

/// What the user asked for.
pub struct Plan {
    pub signatures: Vec<Signature>,
    pub threads: Option<usize>,
    pub calls: usize,
    pub prefix: usize,
    pub suffix: usize,
    pub roles: Vec<(String, Vec<String>)>,
    /// The parts of each scenario that the user wrote.
    pub written: Vec<Vec<String>>,
    pub real_time: bool,
}

impl Default for Plan {
    fn default() -> Self {
        Self {
            signatures: Vec::new(),
            threads: None,
            calls: 2,
            prefix: 1,
            suffix: 1,
            roles: Vec::new(),
            written: Vec::new(),
            real_time: false,
        }
    }
}

impl Plan {
    pub fn thread_name(&self, part: usize) -> String {
        let Some((name, _)) = self.roles.get(part - 1) else {
            return format!("thread {part}");
        };
        let namesakes =
            |roles: &[(String, _)]| roles.iter().filter(|(other, _)| other == name).count();
        match namesakes(&self.roles) {
            1 => name.clone(),
            _ => format!("{name} {}", namesakes(&self.roles[..part])),
        }
    }

    fn validate(&self) -> Result<(), String> {
        if self.signatures.is_empty() {
            return Err("a linearizability check needs at least one operation".into());
        }
        for (index, Signature { name, argument }) in self.signatures.iter().enumerate() {
            if self.signatures[..index].iter().any(|earlier| earlier.name == *name) {
                return Err(format!("two operations are named `{name}`"));
            }
            if matches!(argument, Argument::OneOf(values) if !(1..=MAX_VALUES).contains(&values.len()))
            {
                return Err(format!("`{name}` must have from 1 to {MAX_VALUES} values"));
            }
        }
        if !self.roles.is_empty() && self.threads.is_some_and(|it| it != self.roles.len()) {
            return Err(
                "each role is one thread, so `threads` must be left out or match them".into()
            );
        }
        let threads = match self.roles.len() {
            0 => ("threads", self.threads.unwrap_or(2), 2),
            roles => ("roles", roles, 2),
        };
        let calls = ("calls_per_thread", self.calls, 1);
        for (option, value, least) in
            [threads, calls, ("prefix", self.prefix, 0), ("suffix", self.suffix, 0)]
        {
            if !(least..=MAX_SIZE).contains(&value) {
                return Err(format!(
                    "`{option}` must number from {least} to {MAX_SIZE}, not {value}"
                ));
            }
        }
        Ok(())
    }

    fn parts(&self) -> Result<Vec<Part>, String> {
        let part = |most, allowed: &dyn Fn(usize) -> bool| {
            let mut calls = Vec::new();
            for (method, signature) in
                self.signatures.iter().enumerate().filter(|(it, _)| allowed(*it))
            {
                match &signature.argument {
                    Argument::OneOf(values) => {
                        calls.extend(values.iter().map(|&value| Call { method, value }))
                    }
                    _ => calls.push(Call { method, value: 0 }),
                }
            }
            Part { calls: sorted::set(calls), most, twin: None }
        };
        let mut parts = vec![part(self.prefix, &|_| true)];
        for (name, operations) in &self.roles {
            let methods = operations.iter().map(|it| scenario::find(it, &self.signatures));
            let methods: Result<Vec<_>, _> = methods.collect();
            let methods = methods.map_err(|why| format!("in the role `{name}`: {why}"))?;
            if methods.is_empty() {
                return Err(format!("the role `{name}` has no operations"));
            }
            parts.push(part(self.calls, &|method| methods.contains(&method)));
        }
        if self.roles.is_empty() {
            parts.extend((0..self.threads.unwrap_or(2)).map(|_| part(self.calls, &|_| true)));
        }
        for thread in 1..parts.len() {
            parts[thread].twin = (1..thread).rfind(|&it| parts[it].calls == parts[thread].calls);
        }
        parts.push(part(self.suffix, &|_| true));
        Ok(parts)
    }

    /// Stops as soon as `visit` returns false.
    fn each_scenario(&self, visit: &mut dyn FnMut(Scenario) -> bool) -> Result<(), String> {
        if self.written.is_empty() {
            generate::each(&self.parts()?, &mut |it| visit(it.clone().numbered(&self.signatures)));
        } else if self.written.iter().any(|parts| parts.len() < 3) {
            return Err("a scenario needs at least one thread".into());
        }
        let written = self.written.iter().map(|parts| Scenario::parse(parts, &self.signatures));
        written.collect::<Result<Vec<_>, _>>()?.into_iter().all(visit);
        Ok(())
    }
}

pub struct Family<'a> {
    pub plan: &'a Plan,
    pub structure: &'a dyn Structure,
    pub site: Site,
}

impl Subject for Family<'_> {
    fn search(
        &self,
        settings: &Settings,
        case: Option<&str>,
        progress: OnProgress<'_>,
    ) -> Result<Found, String> {
        self.plan.validate()?;
        let mut sweep = Sweep {
            family: self,
            settings: Settings { try_first: None, ..settings.clone() },
            progress,
            start: Instant::now(),
            last_update: Duration::ZERO,
            scenarios: 0,
            total: Finding {
                coverage: Coverage::All,
                executions: 0,
                runs: 0,
                may_buffer: false,
                notes: Vec::new(),
                failure: None,
            },
            failed: None,
            rejected: None,
        };
        let named = case.and_then(|code| Scenario::decode(code, &self.plan.signatures));
        if settings.replay.is_some() {
            sweep.visit(
                named.ok_or("the replay token names no scenario of this linearizability check")?,
            )?;
            return Ok(sweep.found());
        }
        // Limits may have shrunk since, so a remembered scenario counts only if the search meets it.
        let mut error = None;
        self.plan.each_scenario(&mut |scenario| {
            sweep.settings.try_first =
                settings.try_first.clone().filter(|_| named.as_ref() == Some(&scenario));
            sweep.visit(scenario).unwrap_or_else(|it| error.replace(it).is_some())
        })?;
        error.map_or(Ok(()), Err)?;
        sweep.settings.try_first = None;
        if settings.shrink {
            sweep.shrink();
        }
        Ok(sweep.found())
    }
}

struct Sweep<'a> {
    family: &'a Family<'a>,
    settings: Settings,
    progress: OnProgress<'a>,
    start: Instant,
    last_update: Duration,
    scenarios: u64,
    total: Finding,
    failed: Option<Scenario>,
    /// From a scenario of which no execution survived `assume`.
    rejected: Option<Counterexample>,
}

impl Sweep<'_> {
    /// Explores one scenario, and says whether to go on to the next.
    fn visit(&mut self, scenario: Scenario) -> Result<bool, String> {
        let elapsed = self.start.elapsed();
        let settings = Settings {
            max_runs: self.settings.max_runs.map(|runs| runs.saturating_sub(self.total.runs)),
            max_duration: self.settings.max_duration.map(|time| time.saturating_sub(elapsed)),
            ..self.settings.clone()
        };
        if self.scenarios > 0
            && (settings.max_runs == Some(0) || settings.max_duration == Some(Duration::ZERO))
        {
            self.total.coverage = Coverage::Stopped;
            return Ok(false);
        }
        let (show, start, earlier) = (self.progress, self.start, self.total.executions);
        let progress = |executions| {
            show(Progress {
                executions: earlier + executions,
                elapsed: start.elapsed(),
                estimated_total: None,
            })
        };
        if elapsed > self.last_update + BETWEEN_UPDATES {
            self.last_update = elapsed;
            progress(0);
        }

        let mut finding = search::check(&|| self.family.run(&scenario), &settings, &|it| {
            progress(it.executions)
        })?;
        // What one scenario never reaches, another may.
        let unreached = finding.failure.take_if(|it| matches!(it.fault, Fault::Unreached { .. }));
        match unreached.as_ref().map(|it| &it.fault) {
            Some(Fault::Unreached { conditions }) if !conditions.is_empty() => {
                finding.notes.push("`sometimes!` is not checked across scenarios.".into());
            }
            _ => self.rejected = unreached.or(self.rejected.take()),
        }
        self.scenarios += 1;
        self.total.executions += finding.executions;
        self.total.may_buffer |= finding.may_buffer;
        self.total.runs += finding.runs;
        finding.notes.retain(|note| !self.total.notes.contains(note));
        self.total.notes.append(&mut finding.notes);
        if finding.coverage != Coverage::All {
            self.total.coverage = finding.coverage;
        }
        self.failed = finding.failure.is_some().then_some(scenario);
        self.total.failure = finding.failure;
        Ok(self.failed.is_none() && finding.coverage != Coverage::Stopped)
    }

    fn shrink(&mut self) {
        let start = Instant::now();
        while let Some((scenario, failure)) = self.simpler_failure(start) {
            (self.failed, self.total.failure) = (Some(scenario), Some(failure));
        }
    }

    fn simpler_failure(&mut self, start: Instant) -> Option<(Scenario, Counterexample)> {
        let kind = narrate::kind(&self.total.failure.as_ref()?.fault);
        for scenario in self.failed.as_ref()?.simpler() {
            let settings = Settings {
                max_duration: Some(SHRINKING.checked_sub(start.elapsed())?),
                shard: None,
                ..self.settings.clone()
            };
            let finding = search::check(&|| self.family.run(&scenario), &settings, &|_| {}).ok()?;
            self.total.runs += finding.runs;
            if let Some(failure) = finding.failure.filter(|it| narrate::kind(&it.fault) == kind) {
                return Some((scenario, failure));
            }
        }
        None
    }

    fn found(mut self) -> Found {
        if self.total.executions == 0 && self.total.failure.is_none() {
            self.total.failure = self.rejected;
        }
        // A history lists the calls itself.
        let has_history = |it: &Counterexample| matches!(it.fault, Fault::NotLinearizable { .. });
        let unlisted =
            self.failed.as_ref().filter(|_| !self.total.failure.as_ref().is_some_and(has_history));
        Found {
            case: self.failed.as_ref().map(Scenario::to_string),
            scope: Some(count(self.scenarios, "scenario")),
            detail: unlisted.map(|scenario| self.family.plan.table(scenario, &|_, _| None)),
            finding: self.total,
        }
    }
}
