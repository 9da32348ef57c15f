//! A design with its options, and the ways to check it.

use std::sync::Arc;
use std::time::{Duration, Instant};

use super::board::{Board, Finding, Size};
use super::lang::Mapped;
use super::lang::builder::Builder;
use super::lang::model::{Fairness, Model, Site};
use super::options::{Engine, Proof, Search, Settings, Symmetry};
use super::report::Report;
use super::state::State;
use super::{drive, generate, instances, query, replay, unbounded};
use fsv_report::{Kind, Verdict, command, terminal, text};

/// Why a design cannot be checked: a bad parameter, a bad option, or a limit.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Error(pub(super) String);

impl std::fmt::Display for Error {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.write_str(&self.0)
    }
}

impl std::error::Error for Error {}

pub(super) fn or_refuse<T>(result: Result<T, Error>) -> T {
    result.unwrap_or_else(|error| text::refuse(&error.0))
}

/// What a function made by [`design!`](crate::design!) returns. Options set here win over the environment.
#[derive(Clone)]
#[must_use = "a design does nothing until it is checked"]
pub struct Design {
    model: Result<Arc<Model>, Error>,
    options: Vec<(String, String)>,
}

pub fn finish(builder: Builder) -> Design {
    Design { model: builder.into_model().map(Arc::new).map_err(Error), options: Vec::new() }
}

/// Claims of the design being built that it refines `spec`.
pub fn refines(
    builder: &Builder,
    site: Site,
    name: &'static str,
    spec: Design,
    mapping: &[Mapped],
) {
    builder.refinement(site, name, spec.model.as_deref().map_err(Error::to_string), mapping);
}

macro_rules! setters {
    ($($(#[$doc:meta])* $name:ident: $ty:ty,)*) => {$(
        $(#[$doc])*
        pub fn $name(self, $name: $ty) -> Self {
            self.option(stringify!($name), &$name.to_string())
        }
    )*};
}

impl Design {
    /// Sets any option by its name. A bad name or value is an error when the design is checked.
    pub fn option(mut self, name: &str, value: &str) -> Self {
        self.options.push((name.to_owned(), value.to_owned()));
        self
    }

    setters! {
        /// Which engine checks it.
        engine: Engine,
        /// The order of the explicit engine's search.
        search: Search,
        /// How the SAT engine tries to prove a state unreachable.
        proof: Proof,
        /// Gives every process this fairness, whatever it was declared with.
        fairness: Fairness,
        /// Checks only this property, and that no value leaves its range.
        property: &str,
        /// Whether the explicit engine may use partial-order reduction. On by default.
        reduction: bool,
        /// Whether to search one state of each orbit of the symmetric types. On by default, except in a count.
        symmetry: bool,
        /// Whether to finish long searches for other properties after one has failed.
        keep_going: bool,
        /// The memory budget of each engine. The default is 4,096.
        megabytes: usize,
        /// The budget of live BDD nodes.
        nodes: usize,
        /// The longest run that the SAT engine tries.
        depth: usize,
        /// Makes [`check`](Self::check) pass only if a failure of this kind is found.
        expect: Kind,
        /// Checks only the run that a report's token stands for.
        replay: &str,
        /// The threads of breadth-first search. The default is one for each core.
        workers: usize,
    }

    /// Stops the check after about this long.
    pub fn max_duration(self, limit: Duration) -> Self {
        self.option("max_duration", &limit.as_secs_f64().to_string())
    }

    pub(super) fn model(&self) -> Result<&Arc<Model>, Error> {
        self.model.as_ref().map_err(Error::clone)
    }

    /// The model, for what has to list all of its states.
    pub(super) fn finite_model(&self) -> Result<&Arc<Model>, Error> {
        let model = self.model()?;
        let refusal =
            || Error(format!("{} has no bounds, so its states cannot be listed", model.title()));
        model.is_finite().then_some(model).ok_or_else(refusal)
    }

    pub(super) fn settings(&self) -> Result<Settings, Error> {
        let (mut settings, model) = (Settings::new(&self.options).map_err(Error)?, self.model()?);
        settings.engine =
            unbounded::engine(model, &settings).map_err(Error)?.unwrap_or(settings.engine);
        match &settings.chosen.symmetry {
            Some(Symmetry::Only(name)) if settings.symmetric(model, true).is_empty() => {
                Err(Error(format!("`{}` has no symmetric type `{name}`", model.name)))
            }
            _ => Ok(settings),
        }
    }

    /// Checks every property, and prints a report of each failure.
    ///
    /// # Panics
    ///
    /// If a property fails, if the expected failure is not found, or if the check ends short of a
    /// proof although no option asked for less.
    pub fn check(&self) {
        let (settings, report) = (or_refuse(self.settings()), self.explore());
        let expected = settings.chosen.expect;
        let met = expected.is_some() && report.failures().any(|failure| failure.kind == expected);
        let passes = met
            || (expected.is_none()
                && (report.is_complete
                    || (report.verdict != Verdict::Failed
                        && (report.replayed || settings.accepts_less()))));
        for failure in report.failures().filter(|_| !met) {
            let Some(mut explanation) = failure.explanation.clone() else {
                continue;
            };
            explanation.replay = failure
                .replay
                .as_ref()
                .map(|token| command::replay(token, command::test_name().as_deref()));
            explanation.print();
        }
        for instance in report.properties.iter().filter_map(|outcome| outcome.instance.as_ref()) {
            eprintln!("{}:\n{}", instance.headline, instance.details.concat());
            instance.save().iter().for_each(|page| eprintln!("page: {}\n", page.display()));
        }
        // The harness will say "ok", and hide what was captured.
        if passes && !met && (report.falls_short || !report.warnings.is_empty()) {
            terminal::announce(&format!("{report}\n"));
        } else {
            eprintln!("{report}");
        }
        let failure = report.failures().find_map(|failure| failure.explanation.as_ref());
        match (expected, failure) {
            _ if passes => {}
            (Some(kind), _) => text::refuse(&format!(
                "{} was expected to fail with `{kind}`, but no such failure was found",
                report.name
            )),
            (None, Some(explanation)) => {
                text::fail(format!("{}: {}", explanation.kind, explanation.headline))
            }
            (None, None) => text::refuse(&format!(
                "{} is not verified; to accept that, set `megabytes`, `max_duration` or `depth`",
                report.name
            )),
        }
    }

    /// Checks every property, and returns the result.
    ///
    /// # Panics
    ///
    /// If [`try_explore`](Self::try_explore) would return an error.
    pub fn explore(&self) -> Report {
        or_refuse(self.try_explore())
    }

    /// Checks every property, and returns the result, or why the design cannot be checked.
    pub fn try_explore(&self) -> Result<Report, Error> {
        let report = self.run(true)?;
        self.settings()?
            .chosen
            .json
            .map(|path| report.json().append_to(&path))
            .transpose()
            .map_err(Error)?;
        Ok(report)
    }

    pub(super) fn run(&self, may_replay: bool) -> Result<Report, Error> {
        let (started, settings, mut model) =
            (Instant::now(), self.settings()?, Model::clone(self.model()?));
        if let Some(fairness) = settings.chosen.fairness {
            model.sets.iter_mut().for_each(|set| set.fairness = fairness);
            model.settle_fairness();
        }
        let token = may_replay.then(|| replay::chosen(&model, settings.chosen.replay.as_deref()));
        let token = token.transpose().map_err(Error)?.flatten();
        let only = token.as_ref().map(|token| &*token.property);
        let only = only.or(settings.chosen.property.as_deref());
        let queries = query::queries(&mut model, only).map_err(Error)?;
        unbounded::admits(&model, settings.engine, Some(&queries)).map_err(Error)?;
        let model = Arc::new(model);
        let board = Board::new(&model, &settings, queries);
        if let Some(token) = token.as_ref().filter(|token| !token.run.is_empty()) {
            let path = replay::path(&model, &token.run).ok_or_else(|| {
                Error(format!(
                    "{} no longer has the run that the replay token stands for",
                    model.title()
                ))
            })?;
            let method = (Engine::Explicit, "replay");
            board.leave_open("only one run was replayed", method);
            if let Some(query) = (0..board.queries.len())
                .find(|&query| board.queries[query].name == token.property)
                .filter(|&query| board.confirms(query, &path))
            {
                board.post(query, Finding::found(path, false), method);
            }
        } else if model.is_relational() {
            instances::search(&board, started);
        } else {
            drive::drive(&board, started);
        }
        Ok(Report::new(&model, board, token.is_some(), started.elapsed()))
    }

    /// Counts the reachable states, with no reduction, and checks nothing. If the option
    /// [`symmetry`](Self::symmetry) is set, it counts their orbits. In a design of relations it counts
    /// instances: with [`property`](Self::property), those that it finds or that break it. With
    /// clocks or channels with no capacity, it counts the values of all the other variables.
    /// If a budget runs out, the size is not [`exact`](Size::exact).
    pub fn count(&self) -> Result<Size, Error> {
        let mut settings = self.settings()?;
        unbounded::admits(self.model()?, settings.engine, None).map_err(Error)?;
        if !settings.symmetric(self.model()?, true).is_empty() {
            if !matches!(settings.engine, Engine::Auto | Engine::Explicit) {
                return Err(Error("only the explicit engine counts orbits".to_owned()));
            }
            settings.engine = Engine::Explicit;
        }
        if settings.engine == Engine::Sat && !self.model()?.is_relational() {
            return Err(Error(
                "the SAT engine cannot count states; use `explicit` or `bdd`".to_owned(),
            ));
        }
        let model = self.model()?;
        let narrowed = model
            .is_relational()
            .then(|| instances::counted(model, settings.chosen.property.as_deref()));
        let narrowed = narrowed.transpose().map_err(Error)?;
        let board = Board::new(narrowed.as_ref().unwrap_or(model), &settings, Vec::new());
        drive::drive(&board, Instant::now());
        Ok(board.into_results().2.unwrap_or(Size {
            states: "0".to_owned(),
            edges: None,
            depth: None,
            exact: false,
            orbits: false,
        }))
    }

    /// All that the channels with no capacity can hold, as lines of text. Each gives values of the
    /// other variables, and then a simple regular expression for each channel. It is an error if
    /// acceleration does not find them all.
    pub fn contents(&self) -> Result<Vec<String>, Error> {
        let (settings, model) = (self.settings()?, self.model()?);
        if model.queues.is_empty() {
            return Err(Error(format!("{} has no channel without a capacity", model.title())));
        }
        let board = Board::new(model, &settings, Vec::new());
        let rows = unbounded::channels::contents(&board).ok().flatten().ok_or_else(|| {
            Error(format!(
                "acceleration does not find all that the channels of {} can hold",
                model.title()
            ))
        })?;
        let mut lines: Vec<String> = (rows.into_iter())
            .map(|(values, products)| State::new(model, values).with_contents(&products))
            .collect();
        lines.sort_unstable();
        Ok(lines)
    }

    /// The state graph in Graphviz's DOT language, if it has at most 2,000 states.
    pub fn dot(&self) -> Result<String, Error> {
        let model = self.finite_model()?;
        let drawn = generate::with_graph(
            model,
            |states, _| states > generate::MAX_DRAWN,
            |system| generate::dot(system, |node| State::new(model, system.values(node))),
        );
        drawn.ok_or_else(|| {
            Error(format!(
                "{} has more than 2,000 states, which is too many to draw",
                model.title()
            ))
        })
    }
}
