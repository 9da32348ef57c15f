//! `cargo xtask` times fsv beside its peers, and prints the tables of `docs/speed.md`. It needs a Unix.

mod process;
mod suites;
mod table;
mod workloads;

use clap::Parser;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

#[derive(Parser)]
#[command(name = "cargo xtask")]
enum Task {
    /// Times the models of benches/workloads beside GenMC and loom
    Workloads(workloads::Options),
    /// Runs the loom tests of published crates, unchanged, under loom and under fsv
    Suites(suites::Options),
}

/// A path within the repository.
fn path(within: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).with_file_name(within)
}

/// It fails if a result is not the right one, however long that took.
fn main() -> anyhow::Result<ExitCode> {
    let is_right = match Task::parse() {
        Task::Workloads(options) => workloads::compare(&options)?,
        Task::Suites(options) => suites::compare(&options)?,
    };
    Ok(if is_right {
        ExitCode::SUCCESS
    } else {
        ExitCode::FAILURE
    })
}
