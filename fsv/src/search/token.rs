//! Replay tokens: `fsv`, a version, `-` and then base 32.
//!
//! The version says which events fsv's primitives made, since a token is a script of those. One of
//! an earlier version that no longer fits is migrated by searching again. Version 2 adds only a flag and cues.
//!
//! It is a list of numbers, each in 4-bit groups from the lowest, with the fifth bit of a
//! digit set if more follow: the model's identity, flags, the number of reductions that are off and
//! their keys, the number of moves, the shape, and then the cues. A cue is `4 * gap + tag`, where
//! the gap counts moves since the last cue, followed by its values. Five digits of checksum end it.

use super::Settings;
use super::script::{Cue, Script};
use crate::graph::{Origin, Portable, Site, ThreadId, mix};
use crate::runtime::{Knowledge, MAX_THREADS, Options};
use std::fmt;

const PREFIX: &str = "fsv";
const VERSION: u8 = 2;
const DIGITS: &[u8; 32] = b"0123456789abcdefghjkmnpqrstvwxyz";
const CHECKSUM_DIGITS: usize = 5;
/// Far above what a search skips, and quick enough to run.
const MAX_SKIP: u64 = 1 << 32;
/// In place of the length of a skip, these stand for the cues of load buffering.
const PROMISE: u64 = MAX_SKIP;
const RELEASES: u64 = MAX_SKIP + 1;
const FULFIL: u64 = MAX_SKIP + 2;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Token {
    version: u8,
    identity: u16,
    sequential: bool,
    hidden_spins: bool,
    ordered_timeouts: bool,
    precise: Vec<u16>,
    pub(super) script: Script,
}

impl Token {
    pub(super) fn new(identity: u16, options: &Options, script: Script) -> Self {
        let Knowledge { hidden_spin, precise, .. } = options.knowledge.clone();
        let hidden_spins = hidden_spin.is_some();
        Self {
            version: VERSION,
            identity,
            sequential: options.sequential,
            hidden_spins,
            ordered_timeouts: options.ordered_timeouts,
            precise,
            script,
        }
    }

    pub fn identity(&self) -> u16 {
        self.identity
    }

    pub(super) fn is_outdated(&self) -> bool {
        self.version < VERSION
    }

    pub(super) fn is_sequential(&self) -> bool {
        self.sequential
    }

    pub fn same_execution(&self, other: &Self) -> bool {
        self.script == other.script
    }

    pub(super) fn configure(&self, options: &mut Options) {
        options.sequential = self.sequential;
        options.ordered_timeouts = self.ordered_timeouts;
        options.knowledge.hidden_spin = self.hidden_spins.then(|| Site::caller());
        options.knowledge.precise.clone_from(&self.precise);
    }

    /// Whether its execution is possible under these settings. Whoever offers it as `try_first`
    /// decides whether it should count under a bound or in a shard.
    pub(super) fn suits(&self, settings: &Settings) -> bool {
        self.sequential == settings.sequentially_consistent
            && self.ordered_timeouts == settings.ordered_timeouts
            && (settings.load_buffering || self.script.cues.iter().all(|it| it.1 != Cue::Fulfil))
    }

    fn numbers(&self) -> Vec<u64> {
        let flags = u64::from(self.sequential)
            | u64::from(self.hidden_spins) << 1
            | u64::from(self.ordered_timeouts) << 2;
        let mut numbers = vec![self.identity.into(), flags, self.precise.len() as u64];
        numbers.extend(self.precise.iter().map(|&key| u64::from(key)));
        numbers.extend([self.script.moves, self.script.shape.into()]);
        let mut last = 0;
        for &(at, cue) in &self.script.cues {
            let head = 4 * (at - std::mem::replace(&mut last, at));
            match cue {
                Cue::Thread(thread) => numbers.extend([head, thread]),
                Cue::Pick(value) => numbers.extend([head + 1, value]),
                Cue::Spurious => numbers.push(head + 2),
                Cue::Tick => numbers.extend([head + 3, 0]),
                Cue::Skip { operations, period } => numbers.extend([head + 3, operations, period]),
                Cue::Promise(Portable { origin, offset }) => {
                    let origin = match origin {
                        Origin::Zero => 0,
                        Origin::Statics => 1,
                        Origin::Stack(thread) => 2 + 2 * thread.index() as u64,
                        Origin::Heap(thread) => 3 + 2 * thread.index() as u64,
                    };
                    numbers.extend([head + 3, PROMISE, origin, offset]);
                }
                Cue::Releases { thread, events } => {
                    numbers.extend([head + 3, RELEASES, thread, events])
                }
                Cue::Fulfil => numbers.extend([head + 3, FULFIL]),
            }
        }
        numbers
    }

    fn from_numbers(version: u8, numbers: Vec<u64>) -> Option<Self> {
        let mut numbers = numbers.into_iter();
        let short = |number: Option<u64>| u16::try_from(number?).ok();
        let (identity, flags) =
            (short(numbers.next())?, numbers.next().filter(|&flags| flags < 8)?);
        let precise = (0..numbers.next()?).map(|_| short(numbers.next())).collect::<Option<_>>()?;
        let mut script =
            Script { moves: numbers.next()?, shape: short(numbers.next())?, cues: Vec::new() };
        let mut at = 0u64;
        while let Some(head) = numbers.next() {
            at = at.checked_add(head / 4).filter(|&at| at < script.moves)?;
            let cue = match head % 4 {
                0 => Cue::Thread(numbers.next()?),
                1 => Cue::Pick(numbers.next()?),
                2 => Cue::Spurious,
                _ => match numbers.next().filter(|&count| count <= FULFIL)? {
                    0 => Cue::Tick,
                    PROMISE => {
                        let origin =
                            match numbers.next().filter(|&it| it / 2 <= MAX_THREADS as u64)?
                                as usize
                            {
                                0 => Origin::Zero,
                                1 => Origin::Statics,
                                code if code % 2 == 0 => Origin::Stack(ThreadId::new(code / 2 - 1)),
                                code => Origin::Heap(ThreadId::new(code / 2 - 1)),
                            };
                        Cue::Promise(Portable { origin, offset: numbers.next()? })
                    }
                    RELEASES => Cue::Releases { thread: numbers.next()?, events: numbers.next()? },
                    FULFIL => Cue::Fulfil,
                    operations => Cue::Skip { operations, period: numbers.next()? },
                },
            };
            script.cues.push((at, cue));
        }
        Some(Self {
            version,
            identity,
            sequential: flags & 1 != 0,
            hidden_spins: flags & 2 != 0,
            ordered_timeouts: flags & 4 != 0,
            precise,
            script,
        })
    }
}

fn checksum(digits: &[u8]) -> [u8; CHECKSUM_DIGITS] {
    let hash = digits.iter().fold(0, |hash, &digit| mix(hash, digit.into()));
    std::array::from_fn(|place| (hash >> (5 * place)) as u8 % 32)
}

impl fmt::Display for Token {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut digits = Vec::new();
        for mut number in self.numbers() {
            while number >= 16 {
                digits.push(16 + number as u8 % 16);
                number /= 16;
            }
            digits.push(number as u8);
        }
        digits.extend(checksum(&digits));
        let text: String =
            digits.into_iter().map(|digit| char::from(DIGITS[digit as usize])).collect();
        write!(formatter, "{PREFIX}{}-{text}", self.version)
    }
}

impl std::str::FromStr for Token {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let is_wrapping = |c: char| c.is_whitespace() || "\"'`“”‘’".contains(c);
        let text = text.replace(is_wrapping, "").to_ascii_lowercase();
        let (version, body) = text
            .strip_prefix(PREFIX)
            .and_then(|rest| rest.split_once('-'))
            .ok_or_else(|| format!("a replay token starts with `{PREFIX}{VERSION}-`"))?;
        let Some(version) = version.parse().ok().filter(|it| (1..=VERSION).contains(it)) else {
            return Err(format!(
                "this fsv reads replay tokens up to version {VERSION}, and this one is of version `{version}`"
            ));
        };
        decode(version, body).ok_or_else(|| {
            "the replay token is damaged or cut short; copy it again from the report".into()
        })
    }
}

fn decode(version: u8, body: &str) -> Option<Token> {
    let digit = |byte| DIGITS.iter().position(|&digit| digit == byte).map(|value| value as u8);
    let digits = body.bytes().map(digit).collect::<Option<Vec<_>>>()?;
    let (digits, _) =
        digits.split_last_chunk().filter(|(digits, sum)| checksum(digits) == **sum)?;
    let number = |group: &[u8]| {
        let whole = group.len() <= 16 && group.last() < Some(&16);
        whole.then(|| {
            group.iter().rev().fold(0, |number, &digit| number << 4 | u64::from(digit % 16))
        })
    };
    Token::from_numbers(
        version,
        digits.split_inclusive(|&digit| digit < 16).map(number).collect::<Option<_>>()?,
    )
}
