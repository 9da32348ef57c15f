//! Which model a token is for, and the failures remembered between runs.

use crate::report::replay::{self, Offer};
use crate::report::{artifacts, command};
use crate::search::{Settings, Token};
use fsv_options::value;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};
use std::{cell::Cell, fmt, fs, num::NonZeroU16, path::PathBuf, str::FromStr};

/// A token as users see it: the engine's, then `.ordinal` and `+case` where it has them.
#[derive(Clone, Debug)]
pub struct Ticket {
    pub token: Token,
    /// How many models its test ran before. The engine's token has only the sum of this and the
    /// test's number, which does not tell whose it is once the test has lost that model.
    pub ordinal: Option<NonZeroU16>,
    /// The member of a family that it is for.
    pub case: Option<String>,
}

impl FromStr for Ticket {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let split = |text, mark| match str::split_once(text, mark) {
            Some((head, tail)) => (head, Some(tail)),
            None => (text, None),
        };
        let (text, case) = split(value::trim(text), '+');
        let (token, ordinal) = split(text, '.');
        let token = token.parse()?;
        let ordinal = ordinal.map(|digits| digits.trim_end_matches(['”', '’']).parse()).transpose();
        let ordinal = ordinal.map_err(|_| "the replay token is damaged after its `.`")?;
        Ok(Self { token, ordinal, case: case.map(str::to_lowercase) })
    }
}

impl fmt::Display for Ticket {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", self.token)?;
        self.ordinal.iter().try_for_each(|ordinal| write!(f, ".{ordinal}"))?;
        self.case.iter().try_for_each(|case| write!(f, "+{case}"))
    }
}

impl Ticket {
    pub fn parse(option: &str, text: &str) -> Result<Self, String> {
        text.parse().map_err(|cause| {
            format!("`{option}` accepts a token from a failure report, copied whole: {cause}")
        })
    }

    /// The ticket in `FSV_REPLAY`, unless that holds a design's token.
    pub fn from_environment() -> Result<Option<Self>, String> {
        let Some(Offer::Model(text)) = replay::offer()? else {
            return Ok(None);
        };
        let ticket = Self::parse("FSV_REPLAY", &text)?;
        let ordinal = ticket.ordinal.map_or(0, NonZeroU16::get);
        replay::note_origin(ticket.token.identity().wrapping_sub(ordinal));
        Ok(Some(ticket))
    }
}

/// A model's place in the process. Edits to its code do not change it.
pub struct Identity {
    pub test: Option<String>,
    /// How many models the test ran before this one.
    ordinal: u32,
}

impl Identity {
    pub fn next() -> Self {
        thread_local!(static IN_TEST: Cell<u32> = const { Cell::new(0) });
        static OUTSIDE_TESTS: AtomicU32 = AtomicU32::new(0);
        let test = command::test_name();
        let ordinal = match test {
            Some(_) => IN_TEST.replace(IN_TEST.get().wrapping_add(1)),
            None => OUTSIDE_TESTS.fetch_add(1, Relaxed),
        };
        Self { test, ordinal }
    }

    pub fn name(&self) -> String {
        let test = self.test.as_deref().unwrap_or(artifacts::binary_name());
        match self.ordinal {
            0 => test.to_owned(),
            earlier => format!("{test}#{}", u64::from(earlier) + 1),
        }
    }

    /// The models of one test get consecutive numbers, so they never collide.
    pub fn number(&self) -> u16 {
        let test = replay::test_number(self.test.as_deref().unwrap_or_default());
        test.wrapping_add(self.ordinal as u16)
    }

    /// The ticket for a failure of this model.
    pub fn ticket(&self, token: Token, case: Option<String>) -> Ticket {
        let ordinal = NonZeroU16::new(self.ordinal as u16).filter(|_| self.test.is_some());
        Ticket { token, ordinal, case }
    }
}

/// The file that remembers a model's last failure. Losing it costs only time, so errors are ignored.
pub struct Memo {
    path: PathBuf,
    /// A failure found under other options may lie outside what these ask for.
    options: String,
}

impl Memo {
    pub fn new(path: PathBuf, settings: &Settings, seed: Option<u64>) -> Self {
        let semantics = (
            settings.sequentially_consistent,
            settings.spurious,
            settings.pure_retries,
            settings.start_unexplored,
        );
        let samples = settings.random.map(|(count, _)| (count, seed));
        let coverage = (settings.preemptions, samples, settings.shard);
        let options = format!("{:?}", (settings.identity, semantics, coverage));
        let options = format!("{:08x} ", artifacts::stable_hash(&options));
        Self { path, options }
    }

    pub fn recall(&self) -> Option<Ticket> {
        let text = fs::read_to_string(&self.path).ok()?;
        text.strip_prefix(&self.options)?.parse().ok()
    }

    pub fn remember(&self, ticket: &str) {
        let _ = artifacts::write(&self.path, &format!("{}{ticket}\n", self.options));
    }

    pub fn forget(&self) {
        let _ = fs::remove_file(&self.path);
    }
}
