//! The options of a check, with their defaults filled in.

pub use fsv_options::design::{Engine, Options, Proof, Search, Symmetry};

use super::lang::model::Model;

const DEFAULT_MEGABYTES: usize = 4096;
/// How far the SAT engine looks where it has no way to a proof.
pub const DEFAULT_DEPTH: usize = 20;
/// What a BDD node takes, with its share of the tables.
#[cfg(feature = "symbolic")]
pub const NODE_BYTES: usize = 32;

#[derive(Clone)]
pub struct Settings {
    pub engine: Engine,
    pub search: Search,
    pub reduction: bool,
    pub keep_going: bool,
    /// Everything as it was set, by the code or else by the environment.
    pub chosen: Options,
}

impl Settings {
    /// `calls` are the options that the code sets, in order.
    pub fn new(calls: &[(String, String)]) -> Result<Settings, String> {
        // A design has no threads to reorder, so under `cargo fsv` its test runs natively.
        #[cfg(cargo_fsv)]
        ::__fsv_core::__private::leave_model();
        let mut chosen = Options::from_environment()?;
        // `FSV_REPLAY` names one design of the process, so each check asks whether it is meant.
        chosen.replay = None;
        calls.iter().try_for_each(|(name, text)| chosen.set(name, text))?;
        let search = chosen.search.unwrap_or(Search::Auto);
        let engine = match chosen.engine.unwrap_or(Engine::Auto) {
            engine @ (Engine::Bdd | Engine::Sat) if !cfg!(feature = "symbolic") => {
                return Err(format!("the engine `{engine}` needs fsv's cargo feature `symbolic`"));
            }
            // To ask for a way of searching or proving is to ask for the engine that has it.
            Engine::Auto if search != Search::Auto || !cfg!(feature = "symbolic") => {
                Engine::Explicit
            }
            Engine::Auto if chosen.proof.is_some_and(|proof| proof != Proof::Auto) => Engine::Sat,
            engine => engine,
        };
        Ok(Settings {
            engine,
            search,
            reduction: chosen.reduction.unwrap_or(true),
            keep_going: chosen.keep_going.unwrap_or(false),
            chosen,
        })
    }

    /// The symmetric types to reduce by. A count uses none unless it is asked to.
    pub fn symmetric(&self, model: &Model, counting: bool) -> Vec<(&'static str, usize)> {
        let is_used = |(name, _): &(&str, usize)| match &self.chosen.symmetry {
            None => !counting,
            Some(Symmetry::Only(only)) => only == name,
            Some(all) => *all == Symmetry::All,
        };
        model.symmetric.iter().copied().filter(is_used).collect()
    }

    pub fn megabytes(&self) -> usize {
        self.chosen.megabytes.unwrap_or(DEFAULT_MEGABYTES)
    }

    #[cfg(feature = "symbolic")]
    pub fn nodes(&self) -> usize {
        self.chosen.nodes.unwrap_or(((self.megabytes() << 20) / NODE_BYTES).min(1 << 26))
    }

    pub fn workers(&self) -> usize {
        const MAX_SHARDS: usize = 64;
        self.chosen
            .workers
            .unwrap_or_else(|| std::thread::available_parallelism().map_or(1, usize::from))
            .min(MAX_SHARDS)
    }

    /// The length of run beyond which the user has asked the SAT engine not to look.
    pub fn requested_depth(&self) -> Option<usize> {
        self.chosen.depth.or((self.chosen.proof == Some(Proof::None)).then_some(DEFAULT_DEPTH))
    }

    /// Whether the user has asked for something that can end short of a proof.
    pub fn accepts_less(&self) -> bool {
        let Options { megabytes, nodes, depth, max_duration, .. } = &self.chosen;
        let budgeted = megabytes.or(*nodes).or(*depth).is_some() || max_duration.is_some();
        budgeted || self.engine == Engine::Sat || self.search == Search::Bitstate
    }
}
