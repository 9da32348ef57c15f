//! The token in `FSV_REPLAY`: which kind of check it is for, and whether any check took it.

use super::artifacts::stable_hash;
use super::text::Writer;
use super::{exit, nextest, progress, terminal};
use fsv_options::value;
use std::fmt;
use std::sync::Once;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

/// What tokens call a test. It is the same in every build.
pub fn test_number(test: &str) -> u16 {
    let hash = stable_hash(test);
    (hash ^ (hash >> 16)) as u16
}

/// A design's token: `d<design><test>-<property>-<run>`, where the test and the run may be missing.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct DesignToken {
    /// A hash of the design's title, as 8 hex digits.
    pub design: u32,
    /// The [`test_number`] of the test that failed, as 4 hex digits.
    pub test: Option<u16>,
    pub property: String,
    /// Numbers with dots between them.
    pub run: Vec<u64>,
}

impl DesignToken {
    pub fn parse(text: &str) -> Option<Self> {
        let mut parts = value::trim(text).strip_prefix(['d', 'D'])?.splitn(3, '-');
        let hex = parts.next().filter(|hex| hex.bytes().all(|it| it.is_ascii_hexdigit()))?;
        let (design, test) = match hex.split_at_checked(8)? {
            (design, "") => (design, None),
            (design, test) if test.len() == 4 => (design, u16::from_str_radix(test, 16).ok()),
            _ => return None,
        };
        let is_name = |name: &&str| !name.is_empty() && !name.contains(['.', ' ']);
        let property = parts.next().filter(is_name)?.to_owned();
        let run = parts.next().into_iter().flat_map(|run| run.split('.'));
        let run = run.map(|number| number.parse().ok()).collect::<Option<_>>()?;
        Some(Self { design: u32::from_str_radix(design, 16).ok()?, test, property, run })
    }
}

impl fmt::Display for DesignToken {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "d{:08x}", self.design)?;
        self.test.iter().try_for_each(|test| write!(f, "{test:04x}"))?;
        write!(f, "-{}", self.property)?;
        let separators = std::iter::once('-').chain(std::iter::repeat('.'));
        separators.zip(&self.run).try_for_each(|(mark, number)| write!(f, "{mark}{number}"))
    }
}

pub enum Offer {
    /// It starts as a code model's token does. Only their engine can check the rest.
    Model(String),
    Design(DesignToken),
}

impl Offer {
    fn parse(text: &str) -> Result<Self, String> {
        let word = text.trim_start_matches(|c: char| !c.is_alphanumeric()).to_ascii_lowercase();
        let parts = word.strip_prefix("fsv").and_then(|rest| rest.split_once('-'));
        if parts.is_some_and(|(version, body)| version.parse::<u32>().is_ok() && !body.is_empty()) {
            return Ok(Self::Model(text.to_owned()));
        }
        let accepts = || "a token from a failure report, copied whole".to_owned();
        DesignToken::parse(text).map(Self::Design).ok_or_else(accepts)
    }
}

/// The token in `FSV_REPLAY`. From now on the process fails unless some check [`claim`]s it.
pub fn offer() -> Result<Option<Offer>, String> {
    static WATCH: Once = Once::new();
    let offer = value::variable("FSV_REPLAY", Offer::parse)?;
    if offer.is_some() {
        WATCH.call_once(|| exit::at_exit(fail_unless_claimed));
    }
    Ok(offer)
}

static CLAIMED: AtomicBool = AtomicBool::new(false);
static FROM_THIS_PROCESS: AtomicBool = AtomicBool::new(false);

/// Notes that `FSV_REPLAY` has met its check.
pub fn claim() {
    CLAIMED.store(true, Relaxed);
}

/// Notes that `FSV_REPLAY` came from the test with this [`test_number`], which may be the caller's.
pub fn note_origin(number: u16) {
    let is_here = super::command::test_name().is_some_and(|test| test_number(&test) == number);
    FROM_THIS_PROCESS.fetch_or(is_here, Relaxed);
}

extern "C" fn fail_unless_claimed() {
    if CLAIMED.load(Relaxed) {
        return;
    }
    let cause = match (FROM_THIS_PROCESS.load(Relaxed), nextest::run()) {
        (true, _) => {
            "The token is stale: its test ran, but no longer checks what it was for. Unset \
             `FSV_REPLAY`."
        }
        (false, None) => {
            "The token is from another test, or it is stale. Each test binary must take it, so use \
             the whole command from its report, or unset `FSV_REPLAY`."
        }
        // Another process of the run may take it, and none can tell that it is the last.
        (false, Some(run)) => {
            let note = "under nextest, tests that `FSV_REPLAY` is not for run as usual. If it is \
                for none of them, nothing is replayed, and that is no error.";
            if run.is_first("replay") {
                terminal::announce(&progress::line("note", note));
            }
            return;
        }
    };
    let mut out = Writer::new(terminal::wants_colour());
    out.error("", "the token in `FSV_REPLAY` is for none of the models or designs that ran");
    out.note(&format!("nothing was replayed. {cause}"));
    terminal::write(&out.text);
    exit::fail();
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn tokens_are_told_apart() {
        for text in ["d0123abcd-safe", "d0123abcd-safe-0.1.20", "d0123abcd00ff-größe-3"] {
            assert!(matches!(Offer::parse(text), Ok(Offer::Design(it)) if it.to_string() == text));
        }
        for text in ["fsv1-abc", " 'FSV1-ABC+12ab' ", "“fsv2-abc”"] {
            assert!(matches!(Offer::parse(text), Ok(Offer::Model(_))), "{text}");
        }
        let designs = ["d0123abc-p", "d0123abcd0-p", "d0123abcd-", "d0123abcd-p-", "dééééé-p"];
        for text in designs.into_iter().chain(["d0123abcd-p-1..2", "fsv-abc", "fsv1-", "1"]) {
            assert!(Offer::parse(text).is_err(), "{text}");
        }
    }
}
