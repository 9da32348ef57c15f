//! The loom tests of published crates. Each test has a process of its own, and its log is under `target/suites`.

mod checker;
mod suite;

use crate::process::{End, Run};
use crate::table;
use anyhow::{Result, bail};
use checker::Checker::{Fsv, Loom};
use suite::Suite;

/// Below this, a process of loom's spends its time on starting.
const LEAST_TIMED: f64 = 0.05;

#[derive(clap::Args)]
pub struct Options {
    /// The suites of benches/suites.toml to run [default: all]
    names: Vec<String>,
    /// Leaves loom out
    #[arg(long)]
    alone: bool,
    /// Runs the seeded bugs instead. Each must fail its test
    #[arg(long)]
    mutants: bool,
    /// Runs only the suites that have a bound on preemptions, without it
    #[arg(long)]
    unbounded: bool,
    /// CPU seconds for each test
    #[arg(long, default_value_t = 60)]
    timeout: u32,
}

struct Test {
    ours: Run,
    theirs: Option<Run>,
}

impl Test {
    /// loom's time, if the test has passed under it.
    fn their_seconds(&self) -> Option<f64> {
        self.theirs
            .as_ref()
            .filter(|run| run.end == End::Pass)
            .map(|run| run.seconds)
    }

    /// A test that fsv has not finished counts with the time that it was given.
    fn gain(&self) -> Option<f64> {
        let theirs = self
            .their_seconds()
            .filter(|&it| it >= LEAST_TIMED && self.ours.end != End::Fail);
        theirs.map(|seconds| seconds / self.ours.seconds)
    }
}

/// Prints the tests that take time or do not pass.
fn run_tests(options: &Options, suite: &Suite) -> Result<Vec<Test>> {
    let (ours, theirs) = (
        Fsv.build(suite, None)?,
        (!options.alone)
            .then(|| Loom.build(suite, None))
            .transpose()?,
    );
    let run = |name: &String| {
        let theirs = theirs
            .as_ref()
            .map(|tests| Loom.run(suite, tests, name, options.timeout))
            .transpose()?;
        let test = Test {
            ours: Fsv.run(suite, &ours, name, options.timeout)?,
            theirs,
        };
        let Test { ours, theirs } = &test;
        if [ours]
            .into_iter()
            .chain(theirs)
            .any(|it| it.end != End::Pass || it.seconds >= LEAST_TIMED)
        {
            let (theirs, gain) = (
                theirs.as_ref().map(Run::to_string),
                test.gain().map(|it| format!("{it:.2}x")),
            );
            let counts = format!("{} in {}", ours.total("executions"), ours.total("runs"));
            table::row(&[
                &suite.name,
                name,
                &counts,
                &theirs.unwrap_or_default(),
                ours,
                &gain.unwrap_or_default(),
            ]);
        }
        Ok(test)
    };
    ours.keys().map(run).collect()
}

fn time(options: &Options, suites: &[Suite]) -> Result<bool> {
    table::head(&[
        "crate",
        "test",
        "executions in runs",
        "loom (s)",
        "fsv (s)",
        "gain",
    ]);
    let results = suites
        .iter()
        .map(|suite| run_tests(options, suite))
        .collect::<Result<Vec<_>>>()?;
    table::head(&[
        "crate",
        "tests",
        "pass under loom",
        "pass under fsv",
        "proved",
        "loom (s)",
        "fsv (s)",
        "gain",
    ]);
    for (suite, tests) in suites.iter().zip(&results) {
        let count = |has: fn(&Test) -> bool| tests.iter().filter(|test| has(test)).count();
        let both = tests.iter().filter(|it| {
            it.ours.end == End::Pass && (options.alone || it.their_seconds().is_some())
        });
        let sum =
            |seconds: fn(&Test) -> f64| format!("{:.2}", both.clone().map(seconds).sum::<f64>());
        let gains = Vec::from_iter(tests.iter().filter_map(Test::gain));
        table::row(&[
            &suite.name,
            &tests.len(),
            &count(|it| it.their_seconds().is_some()),
            &count(|it| it.ours.end == End::Pass),
            &count(|it| it.ours.is_proof()),
            &sum(|it| it.their_seconds().unwrap_or(0.0)),
            &sum(|it| it.ours.seconds),
            &if gains.is_empty() {
                String::new()
            } else {
                format!("{:.1}x", table::mean(&gains))
            },
        ]);
    }
    let mut tests = results.iter().flatten();
    table::summary("All", &Vec::from_iter(tests.clone().filter_map(Test::gain)));
    Ok(tests.all(|test| test.ours.end == End::Pass))
}

fn run_mutants(options: &Options, suites: &[Suite]) -> Result<bool> {
    let mut all_fail = true;
    table::head(&["crate", "change", "test", "fsv"]);
    for (suite, mutant) in suites
        .iter()
        .flat_map(|suite| suite.mutants.iter().map(move |it| (suite, it)))
    {
        let run = Fsv.run(
            suite,
            &Fsv.build(suite, Some(mutant))?,
            &mutant.test,
            options.timeout,
        )?;
        let change = format!(
            "{}:{}, `{}` to `{}`",
            mutant.file, mutant.line, mutant.old, mutant.new
        );
        table::row(&[&suite.name, &change, &mutant.test, &run]);
        all_fail &= run.end == End::Fail;
    }
    Ok(all_fail)
}

pub fn compare(options: &Options) -> Result<bool> {
    let mut suites = suite::load()?;
    if let Some(unknown) = options
        .names
        .iter()
        .find(|&name| suites.iter().all(|it| it.name != *name))
    {
        bail!("there is no suite `{unknown}` in benches/suites.toml");
    }
    suites.retain_mut(|suite| {
        (options.names.is_empty() || options.names.contains(&suite.name))
            && (!options.unbounded || suite.env.remove("LOOM_MAX_PREEMPTIONS").is_some())
    });
    if options.mutants {
        run_mutants(options, &suites)
    } else {
        time(options, &suites)
    }
}
