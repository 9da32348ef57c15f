//! Which model a token is for, and the failures remembered between runs.

use crate::report::{artifacts, command, exit, terminal, text::Writer};
use crate::search::{Settings, Token};
use fsv_options::value;
use std::sync::atomic::{AtomicBool, AtomicU32, Ordering::Relaxed};
use std::{cell::Cell, fmt, fs, path::PathBuf, str::FromStr, sync::Once};

/// A token as users see it: the engine's, and after a `+` the member of a family that it is for.
#[derive(Clone, Debug)]
pub struct Ticket {
    pub token: Token,
    pub case: Option<String>,
}

impl FromStr for Ticket {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let text = value::trim(text);
        let (token, case) = match text.split_once('+') {
            Some((token, case)) => (token, Some(case.to_lowercase())),
            None => (text, None),
        };
        let token = token.parse()?;
        Ok(Self { token, case })
    }
}

impl fmt::Display for Ticket {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", self.token)?;
        self.case.iter().try_for_each(|case| write!(f, "+{case}"))
    }
}

impl Ticket {
    pub fn parse(option: &str, text: &str) -> Result<Self, String> {
        text.parse().map_err(|cause| {
            format!("`{option}` accepts a token from a failure report, copied whole: {cause}")
        })
    }

    /// The ticket in `FSV_REPLAY`. From now on the process fails unless some model [`claim`]s it.
    pub fn from_environment() -> Result<Option<Self>, String> {
        static WATCH: Once = Once::new();
        let Some(text) = value::variable("FSV_REPLAY", |text| Ok(text.to_owned()))? else {
            return Ok(None);
        };
        let ticket = Self::parse("FSV_REPLAY", &text)?;
        WATCH.call_once(|| exit::at_exit(fail_unless_claimed));
        Ok(Some(ticket))
    }
}

static CLAIMED: AtomicBool = AtomicBool::new(false);

/// Notes that `FSV_REPLAY` has met its model.
pub fn claim() {
    CLAIMED.store(true, Relaxed);
}

extern "C" fn fail_unless_claimed() {
    if !CLAIMED.load(Relaxed) {
        let mut out = Writer::new(terminal::wants_colour());
        out.error("", "the token in `FSV_REPLAY` is for none of the models that ran");
        out.note(
            "nothing was replayed. The token is from another test, or it is stale. Use the whole \
             command from its report, or unset `FSV_REPLAY`.",
        );
        terminal::announce(&out.text);
        exit::fail();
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
        let hash = artifacts::stable_hash(self.test.as_deref().unwrap_or_default());
        (hash ^ (hash >> 16)).wrapping_add(self.ordinal) as u16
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
