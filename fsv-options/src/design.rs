//! The options of a design's check.

use crate::value::{self, number, switch};
use crate::words::words;
use crate::{Kind, Setting};
use std::{path::PathBuf, time::Duration};

words! {
    /// What checks a design.
    Engine {
        /// For a finite design, the explicit engine, joined by the symbolic ones if the design proves
        /// large. For any other, the engine for what it declares.
        Auto = "auto",
        /// Lists the states one by one.
        Explicit = "explicit",
        /// Computes sets of states as binary decision diagrams.
        Bdd = "bdd",
        /// Asks a SAT solver about paths and inductive invariants.
        Sat = "sat",
        /// Computes the sets of values that clocks can have.
        Zones = "zones",
        /// Works out once what each call of a procedure can do.
        Summaries = "summaries",
        /// Searches backwards over counters, for any number of processes.
        Counters = "counters",
        /// Searches over the contents of lossy channels with no capacity.
        Channels = "channels",
        /// Looks for runs and for invariants in linear integer arithmetic.
        Integers = "integers",
    }
}

words! {
    /// The order in which the explicit engine looks for a state.
    Search {
        /// Breadth-first, with a short directed search for each goal once the space proves large.
        Auto = "auto",
        /// Breadth-first, on all workers.
        Breadth = "breadth",
        /// Depth-first.
        Depth = "depth",
        /// A*, with an estimate that is never too high.
        AStar = "astar",
        /// Always the state that looks nearest to the goal.
        BestFirst = "best_first",
        /// Depth-first, keeping three bits of each state. It can miss states.
        Bitstate = "bitstate",
    }
}

words! {
    /// How the SAT engine tries to prove that a state is unreachable.
    Proof {
        /// Both methods, in turns.
        Auto = "auto",
        /// It does not: bounded model checking alone.
        None = "none",
        /// By k-induction.
        Induction = "induction",
        /// By IC3, also called PDR.
        Ic3 = "ic3",
    }
}

words! {
    /// What an infinite run owes to a process.
    Fairness {
        /// It may be passed over for ever.
        None = "none",
        /// If it stays enabled, it takes a step.
        Weak = "weak",
        /// If it is enabled infinitely often, it takes a step.
        Strong = "strong",
    }
}

/// Which symmetric types a search may use.
#[derive(Clone, Debug, PartialEq)]
pub enum Symmetry {
    All,
    None,
    /// The one with this name.
    Only(String),
}

fn symmetry(text: &str) -> Result<Symmetry, String> {
    let name = value::trim(text);
    match switch(text) {
        Ok(true) => Ok(Symmetry::All),
        Ok(false) => Ok(Symmetry::None),
        Err(_) if name.starts_with(char::is_alphabetic) => Ok(Symmetry::Only(name.into())),
        Err(_) => Err("`true`, `false` or the name of a symmetric type".into()),
    }
}

/// Each is `None` until it is set.
#[derive(Clone, Debug, Default)]
pub struct Options {
    pub engine: Option<Engine>,
    pub search: Option<Search>,
    pub proof: Option<Proof>,
    pub fairness: Option<Fairness>,
    pub property: Option<String>,
    pub reduction: Option<bool>,
    pub symmetry: Option<Symmetry>,
    pub keep_going: Option<bool>,
    pub megabytes: Option<usize>,
    pub nodes: Option<usize>,
    pub depth: Option<usize>,
    pub expect: Option<Kind>,
    pub replay: Option<String>,
    pub workers: Option<usize>,
    pub max_duration: Option<Duration>,
    pub json: Option<PathBuf>,
}

type Parse = fn(&mut Options, &str) -> Result<(), String>;

fn put<T>(option: &mut Option<T>, value: Result<T, String>) -> Result<(), String> {
    value.map(|value| *option = Some(value))
}

/// The options that only designs have. Those that change what is claimed have no variable.
const OWN: &[(&str, Option<&str>, Parse)] = &[
    ("engine", Some("FSV_ENGINE"), |o, text| {
        put(&mut o.engine, text.parse())
    }),
    ("search", Some("FSV_SEARCH"), |o, text| {
        put(&mut o.search, text.parse())
    }),
    ("proof", Some("FSV_PROOF"), |o, text| {
        put(&mut o.proof, text.parse())
    }),
    ("fairness", None, |o, text| {
        put(&mut o.fairness, text.parse())
    }),
    ("property", None, |o, text| {
        put(&mut o.property, Ok(value::trim(text).into()))
    }),
    ("reduction", Some("FSV_REDUCTION"), |o, text| {
        put(&mut o.reduction, switch(text))
    }),
    ("symmetry", Some("FSV_SYMMETRY"), |o, text| {
        put(&mut o.symmetry, symmetry(text))
    }),
    ("keep_going", Some("FSV_KEEP_GOING"), |o, text| {
        put(&mut o.keep_going, switch(text))
    }),
    ("megabytes", Some("FSV_MEGABYTES"), |o, text| {
        put(&mut o.megabytes, number(text, 1, usize::MAX >> 24))
    }),
    ("nodes", Some("FSV_NODES"), |o, text| {
        put(&mut o.nodes, number(text, 100, 1 << 30))
    }),
    ("depth", Some("FSV_DEPTH"), |o, text| {
        put(&mut o.depth, number(text, 0, 1_000_000))
    }),
];
/// The options that designs share with code models.
const SHARED: [&str; 4] = ["expect", "replay", "workers", "max_duration"];

impl Options {
    /// What the environment sets.
    pub fn from_environment() -> Result<Self, String> {
        let mut options = Self::default();
        crate::environment()?
            .into_iter()
            .for_each(|setting| options.share(setting));
        for (_, variable, parse) in OWN {
            variable
                .map(|name| value::variable(name, |text| parse(&mut options, text)))
                .transpose()?;
        }
        Ok(options)
    }

    /// Sets an option by its name. `Err` says what is wrong and what would be right.
    pub fn set(&mut self, name: &str, text: &str) -> Result<(), String> {
        let names: Vec<&str> = OWN.iter().map(|entry| entry.0).chain(SHARED).collect();
        let index = value::word(name, &names)
            .map_err(|known| format!("unknown option `{}`; expected {known}", name.trim()))?;
        match OWN.get(index) {
            Some((name, _, parse)) => {
                parse(self, text).map_err(|accepts| value::refusal(name, text, &accepts))
            }
            None => crate::find(name)?
                .read(text)
                .map(|setting| self.share(setting)),
        }
    }

    fn share(&mut self, setting: Setting) {
        match setting {
            Setting::Expect(kind) => self.expect = kind,
            Setting::Replay(token) => self.replay = Some(token),
            Setting::Workers(workers) => self.workers = workers,
            Setting::MaxDuration(limit) => self.max_duration = limit,
            Setting::Json(path) => self.json = Some(path),
            _ => {}
        }
    }
}
