//! `cargo fsv test` and `cargo fsv run`: cargo's commands, with every test or `main` checked as a model.
//!
//! `driver` builds the `runtime` and starts cargo, which calls this program again as rustc's `wrapper`.

mod driver;
mod flags;
mod overlay;
mod runtime;
mod summary;
mod sysroot;
mod tools;
mod wrapper;

use std::env;
use std::process::ExitCode;

const HELP: &str = "\
Runs a crate's tests, or its `main`, in every order that threads and weak memory allow.

Usage: cargo fsv test [OPTIONS] [TESTNAME] [-- ARGS...]
       cargo fsv run [OPTIONS] [-- ARGS...]

The options are those of `cargo test` and `cargo run`. These variables apply to every test:

  FSV_MAX_DURATION=5m  Search for that long, in place of about ten seconds
  FSV_PREEMPTIONS=2    Run every execution with at most that many preemptions
  FSV_RANDOM=100000    Run a sample of that many executions
  FSV_TIMEOUTS=any     Let a sleep or a timeout end at any moment
  FSV_SHARD=1/4        Run one part of the search
  FSV_JSON=FILE        Append one line for each test
  FSV_REPLAY=TOKEN     Run the execution of a report again";

fn main() -> ExitCode {
    let arguments: Vec<_> = env::args_os().skip(1).collect();
    let own =
        if arguments.first().is_some_and(|it| it == "fsv") { &arguments[1..] } else { &arguments };
    let outcome = match own.first().and_then(|it| it.to_str()) {
        Some("test" | "t") => driver::run(driver::Verb::Test, &own[1..]),
        Some("run" | "r") => driver::run(driver::Verb::Run, &own[1..]),
        Some("--version" | "-V") => {
            println!("cargo-fsv {}", env!("CARGO_PKG_VERSION"));
            Ok(ExitCode::SUCCESS)
        }
        None | Some("help" | "--help" | "-h") => {
            println!("{HELP}");
            Ok(ExitCode::SUCCESS)
        }
        _ if own.len() == arguments.len()
            && let Some(runtime) = runtime::Runtime::from_environment() =>
        {
            wrapper::compile(&runtime, &arguments)
        }
        _ => Err(anyhow::anyhow!(
            "there is no command {:?}: use `cargo fsv test` or `cargo fsv run`",
            own[0]
        )),
    };
    outcome.unwrap_or_else(|error| {
        eprintln!("error: {error:#}");
        ExitCode::from(101)
    })
}
