//! What a search is asked, and what it answers.

use super::{Reorder, Token};
use crate::graph::trace::{Fault, Trace};
use std::time::Duration;

#[derive(Clone)]
pub struct Settings {
    pub sequentially_consistent: bool,
    pub load_buffering: bool,
    pub spurious: u32,
    pub pure_retries: bool,
    pub ordered_timeouts: bool,
    pub preemptions: Option<u32>,
    /// How many executions, and the seed.
    pub random: Option<(u64, u64)>,
    pub workers: usize,
    /// Part i, from 1, of n.
    pub shard: Option<(u32, u32)>,
    pub max_runs: Option<u64>,
    pub max_duration: Option<Duration>,
    /// Events in one execution.
    pub max_events: usize,
    /// Whether nothing is explored until the model says so.
    pub start_unexplored: bool,
    /// Whether a model whose threads share no object fails, however they were started.
    pub expects_sharing: bool,
    /// Whether the model is an ordinary test, which may be too large, and may do what fsv cannot follow.
    pub ordinary: bool,
    /// The one execution to run. A token carries its own memory model.
    pub replay: Option<Token>,
    /// An execution to run first, which is ignored if it no longer fits or fails.
    pub try_first: Option<Token>,
    /// Goes into tokens, so that the caller can tell which model one is for.
    pub identity: u16,
    pub reorder: Option<Reorder>,
    /// Off where only the verdict matters.
    pub shrink: bool,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            sequentially_consistent: false,
            load_buffering: true,
            spurious: 1,
            pure_retries: false,
            ordered_timeouts: false,
            preemptions: None,
            random: None,
            workers: 1,
            shard: None,
            max_runs: None,
            max_duration: None,
            max_events: 1_000_000,
            start_unexplored: false,
            expects_sharing: false,
            ordinary: false,
            replay: None,
            try_first: None,
            identity: 0,
            reorder: None,
            shrink: true,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Coverage {
    All,
    /// Every execution with at most this many preemptions.
    Preemptions(u32),
    /// All but what the notes name.
    Restricted,
    Sampled,
    Shard,
    Replay,
    /// A budget ran out, or a failure ended the search.
    Stopped,
    /// An ordinary test did something that fsv cannot follow, which the notes name.
    Unchecked,
}

pub struct Counterexample {
    pub fault: Fault,
    pub trace: Trace,
    /// `None` if no one execution shows the fault.
    pub token: Option<Token>,
}

pub struct Finding {
    pub coverage: Coverage,
    pub executions: u64,
    pub runs: u64,
    /// Whether reads were tried early, which covers only part of load buffering.
    pub may_buffer: bool,
    /// Whole sentences about what was left out or noticed.
    pub notes: Vec<String>,
    pub failure: Option<Counterexample>,
}

pub struct Progress {
    pub executions: u64,
    pub elapsed: Duration,
    pub estimated_total: Option<f64>,
}
