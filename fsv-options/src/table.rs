//! The one table of options.

use crate::value::{self, duration, number, optional, switch};
use crate::{Kind, Memory, Retries, Timeouts};
use std::{path::PathBuf, time::Duration};

/// An option with its value.
#[derive(Clone, Debug, PartialEq)]
pub enum Setting {
    Memory(Memory),
    Expect(Option<Kind>),
    Replay(String),
    Spurious(u32),
    Retries(Retries),
    Timeouts(Timeouts),
    Preemptions(Option<usize>),
    Random(Option<u64>),
    Seed(u64),
    /// `None` is every core.
    Workers(Option<usize>),
    Shard(Option<(u32, u32)>),
    MaxRuns(Option<usize>),
    MaxDuration(Option<Duration>),
    MaxEvents(usize),
    Advice(Duration),
    Audit(bool),
    Log(bool),
    Json(PathBuf),
    CheckpointFile(PathBuf),
    CheckpointInterval(usize),
    MaxBranches(usize),
    Location(bool),
}

/// A row of the table.
pub struct Entry {
    /// Its name in the attribute. Options that belong to the machine, and loom's, have none.
    pub name: Option<&'static str>,
    /// Its environment variables. A later one overrides an earlier one.
    pub variables: &'static [&'static str],
    /// `Err` says what the option accepts.
    pub parse: Parse,
}

type Parse = fn(&str) -> Result<Setting, String>;

const fn named(name: &'static str, variables: &'static [&'static str], parse: Parse) -> Entry {
    Entry {
        name: Some(name),
        variables,
        parse,
    }
}

const fn unnamed(variables: &'static [&'static str], parse: Parse) -> Entry {
    Entry {
        name: None,
        variables,
        parse,
    }
}

const MAX_WORKERS: usize = 4096;
const MAX_COUNT: usize = u32::MAX as usize;

pub static TABLE: &[Entry] = &[
    named("memory", &["FSV_MEMORY"], |text| {
        text.parse().map(Setting::Memory)
    }),
    named("expect", &[], |text| {
        optional(text, str::parse).map(Setting::Expect)
    }),
    named("replay", &["FSV_REPLAY"], |text| match value::trim(text) {
        "" => Err("a token from a failure report".into()),
        token => Ok(Setting::Replay(token.into())),
    }),
    named("spurious", &["FSV_SPURIOUS"], |text| {
        number(text, 0, u32::MAX).map(Setting::Spurious)
    }),
    named("retries", &["FSV_RETRIES"], |text| {
        text.parse().map(Setting::Retries)
    }),
    named("timeouts", &["FSV_TIMEOUTS"], |text| {
        text.parse().map(Setting::Timeouts)
    }),
    named(
        "preemptions",
        &["LOOM_MAX_PREEMPTIONS", "FSV_PREEMPTIONS"],
        |text| optional(text, |text| number(text, 0, MAX_COUNT)).map(Setting::Preemptions),
    ),
    named("random", &["FSV_RANDOM"], |text| {
        optional(text, |text| number(text, 1, u64::MAX)).map(Setting::Random)
    }),
    named("seed", &["FSV_SEED"], |text| {
        number(text, 0, u64::MAX).map(Setting::Seed)
    }),
    named("workers", &["FSV_WORKERS"], |text| {
        match value::word(text, &["all"]) {
            Ok(_) => Ok(Setting::Workers(None)),
            Err(all) => number(text, 1, MAX_WORKERS)
                .map(|workers| Setting::Workers(Some(workers)))
                .map_err(|accepts| format!("{accepts}, or {all}")),
        }
    }),
    named(
        "max_runs",
        &["LOOM_MAX_PERMUTATIONS", "FSV_MAX_RUNS"],
        |text| optional(text, |text| number(text, 1, usize::MAX)).map(Setting::MaxRuns),
    ),
    named(
        "max_duration",
        &["LOOM_MAX_DURATION", "FSV_MAX_DURATION"],
        |text| optional(text, duration).map(Setting::MaxDuration),
    ),
    named("max_events", &["FSV_MAX_EVENTS"], |text| {
        number(text, 1, MAX_COUNT).map(Setting::MaxEvents)
    }),
    named("advice", &["FSV_ADVICE"], |text| {
        optional(text, duration).map(|budget| Setting::Advice(budget.unwrap_or_default()))
    }),
    named("audit", &["FSV_AUDIT"], |text| {
        switch(text).map(Setting::Audit)
    }),
    // loom takes any value of these two, such as `LOOM_LOG=trace`, to mean "on".
    unnamed(&["LOOM_LOG"], |text| {
        Ok(Setting::Log(switch(text).unwrap_or(true)))
    }),
    unnamed(&["LOOM_LOCATION"], |_| Ok(Setting::Location(true))),
    named("log", &["FSV_LOG"], |text| switch(text).map(Setting::Log)),
    unnamed(&["FSV_SHARD"], |text| {
        optional(text, value::shard).map(Setting::Shard)
    }),
    unnamed(&["FSV_JSON"], |text| Ok(Setting::Json(text.trim().into()))),
    unnamed(&["LOOM_CHECKPOINT_FILE"], |text| {
        Ok(Setting::CheckpointFile(text.trim().into()))
    }),
    unnamed(&["LOOM_CHECKPOINT_INTERVAL"], |text| {
        number(text, 0, usize::MAX).map(Setting::CheckpointInterval)
    }),
    unnamed(&["LOOM_MAX_BRANCHES"], |text| {
        number(text, 0, usize::MAX).map(Setting::MaxBranches)
    }),
];

impl Entry {
    /// Parses a value. `Err` names the option and what it accepts.
    pub fn read(&self, text: &str) -> Result<Setting, String> {
        let name = self.name.unwrap_or_else(|| self.variables[0]);
        (self.parse)(text).map_err(|accepts| value::refusal(name, text, &accepts))
    }
}

/// The option of this name. `Err` lists those that exist.
pub fn find(name: &str) -> Result<&'static Entry, String> {
    let (names, entries): (Vec<_>, Vec<_>) = TABLE
        .iter()
        .filter_map(|entry| Some((entry.name?, entry)))
        .unzip();
    value::word(name, &names)
        .map(|index| entries[index])
        .map_err(|known| format!("unknown option `{}`; expected {known}", name.trim()))
}

/// What the environment sets, in the order in which to apply it.
pub fn environment() -> Result<Vec<Setting>, String> {
    let mut settings = Vec::new();
    for entry in TABLE {
        for name in entry.variables {
            settings.extend(value::variable(name, entry.parse)?);
        }
    }
    Ok(settings)
}
