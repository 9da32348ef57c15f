//! Starts the programs of the toolchain.

use anyhow::{Context, Result, ensure};
use std::env;
use std::process::{Command, ExitCode, ExitStatus, Stdio};

pub const TARGET: &str = "x86_64-unknown-linux-gnu";

pub fn cargo() -> Command {
    Command::new(env::var_os("CARGO").unwrap_or("cargo".into()))
}

/// What a program prints, if it succeeds. Its errors go to the user as they are.
pub fn output_of(command: &mut Command) -> Result<String> {
    let name = command.get_program().display().to_string();
    let output = command.stderr(Stdio::inherit()).output();
    let output = output.with_context(|| format!("cannot start `{name}`"))?;
    ensure!(output.status.success(), "`{name}` failed");
    Ok(String::from_utf8(output.stdout)?)
}

pub fn exit_code(status: ExitStatus) -> ExitCode {
    ExitCode::from(status.code().map_or(101, |code| code as u8))
}
