//! Counts the cases that were really checked, so that the test cannot pass by skipping them.

use fsv_oracle::looping::interleave::Answer;
use fsv_oracle::looping::program::{Access, Action, Program, RW_LOCK, Step, Test};
use std::collections::BTreeMap;
use std::fmt;

pub const GENERATED: &str = "generated";
pub const CHECKED: &str = "really checked";
pub const LONG: &str = "proof of a loop of over 256 turns";
pub const PURE: &str = "proof with pure retries";
pub const SPLIT_BY_WORKERS: &str = "split between workers";
pub const SPLIT_BY_SHARDS: &str = "split between shards";

type Pattern = fn(&Step) -> bool;

/// These count only in programs that cannot fail, since only their outcome sets are compared.
const FEATURES: &[(&str, Pattern)] = &[
    ("counted loop", |step| {
        matches!(
            step,
            Step::Loop {
                until: Test::Never,
                ..
            }
        )
    }),
    ("counted loop of over 8 turns", |step| {
        matches!(
            step,
            Step::Loop {
                until: Test::Never,
                cap: Some(9..),
                ..
            }
        )
    }),
    ("capped loop", |step| {
        matches!(
            step,
            Step::Loop {
                until: Test::Is(_) | Test::IsNot(_),
                cap: Some(_),
                ..
            }
        )
    }),
    ("capped loop of over 8 turns", |step| {
        matches!(
            step,
            Step::Loop {
                until: Test::Is(_) | Test::IsNot(_),
                cap: Some(9..),
                ..
            }
        )
    }),
    ("endless loop", |step| spins_on(step, |_| true)),
    ("spin on a load", |step| {
        spins_on(step, |it| matches!(it, Step::Do(Action::Load(_))))
    }),
    ("spin on a swap", |step| {
        spins_on(step, |it| matches!(it, Step::Do(Action::Swap(..))))
    }),
    ("spin on compare_exchange", |step| {
        spins_on(step, |it| matches!(it, Step::Do(Action::Cas { .. })))
    }),
    ("spin on try_lock", |step| {
        spins_on(step, |it| matches!(it, Step::Hold(Access::TryLock(_), _)))
    }),
    ("poll under a Mutex", |step| {
        spins_on(step, |it| matches!(it, Step::Hold(Access::Lock(_), _)))
    }),
    ("poll under an RwLock", |step| spins_on(step, holds_rw_lock)),
    ("write under a lock", |step| {
        matches!(step, Step::Do(Action::Set(_) | Action::Bump(_)))
    }),
    ("fetch_update", |step| {
        matches!(step, Step::Do(Action::Update(..)))
    }),
    ("RwLock", holds_rw_lock),
    ("timed wait", |step| {
        matches!(step, Step::Do(Action::Wait { timed: true }))
    }),
    ("Arc count", |step| matches!(step, Step::Do(Action::Count))),
];

fn spins_on(step: &Step, poll: Pattern) -> bool {
    matches!(step, Step::Loop { cap: None, .. }) && step.has(&poll)
}

fn holds_rw_lock(step: &Step) -> bool {
    matches!(step, Step::Hold(access, _) if access.lock() == Some(RW_LOCK))
}

#[derive(Default)]
pub struct Census(BTreeMap<&'static str, u64>);

impl Census {
    /// A name gets its row even if it never holds, so that its floor is checked.
    pub fn count(&mut self, name: &'static str, holds: bool) {
        *self.0.entry(name).or_default() += u64::from(holds);
    }

    pub fn of(&self, name: &str) -> u64 {
        self.0.get(name).copied().unwrap_or(0)
    }

    pub fn count_checked(&mut self, program: &Program, answer: &Answer) {
        let passes = !answer.deadlocks && !answer.livelocks;
        self.count(CHECKED, true);
        self.count("deadlock", answer.deadlocks);
        self.count("livelock", answer.livelocks);
        self.count("several outcomes", passes && answer.outcomes.len() > 1);
        self.count(
            "write that changes nothing",
            passes && answer.writes_in_vain,
        );
        for &(name, pattern) in FEATURES {
            self.count(name, passes && program.has(pattern));
        }
    }

    pub fn assert_floors(&self) {
        let generated = self.of(GENERATED);
        assert!(self.of(CHECKED) > 0, "no case was really checked");
        for (&name, &count) in &self.0 {
            let floor = match name {
                CHECKED => generated / 2,
                SPLIT_BY_WORKERS | SPLIT_BY_SHARDS => 1,
                LONG | "deadlock" | "spin on try_lock" => generated.div_ceil(200),
                _ if name.starts_with("spin on") => generated.div_ceil(100),
                _ => generated.div_ceil(50),
            };
            assert!(
                count >= floor,
                "{name}: {count} cases, and {floor} are needed"
            );
        }
    }
}

impl fmt::Display for Census {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(
            f,
            "{} cases {GENERATED}, {} {CHECKED}",
            self.of(GENERATED),
            self.of(CHECKED)
        )?;
        let mut rows = self
            .0
            .iter()
            .filter(|(name, _)| ![GENERATED, CHECKED].contains(name));
        rows.try_for_each(|(name, count)| writeln!(f, "{count:8} {name}"))
    }
}
