//! Stands between cargo and rustc, and instruments each crate of the target.

use crate::flags;
use crate::runtime::{FACADES, Runtime};
use crate::tools::exit_code;
use anyhow::{Context, Result};
use std::env;
use std::ffi::OsString;
use std::process::{Command, ExitCode};

/// The wrapper that cargo would have used.
pub const NEXT: &str = "FSV_RUSTC_WRAPPER";

/// `arguments` begin with the compiler.
pub fn compile(runtime: &Runtime, arguments: &[OsString]) -> Result<ExitCode> {
    let mut arguments = expand(arguments)?;
    let has = |name: &str| arguments.iter().any(|it| it.split('=').next() == Some(name));
    // Build scripts and procedural macros have no target, since they run in the compiler's world.
    if has("--target") && !has("--print") {
        instrument(runtime, &mut arguments, &env::var("CARGO_PKG_NAME").unwrap_or_default())?;
    }
    let mut words = env::var_os(NEXT).into_iter().chain(arguments.into_iter().map(OsString::from));
    let program = words.next().context("cargo named no compiler")?;
    let status = Command::new(&program)
        .args(words)
        .status()
        .with_context(|| format!("cannot start {program:?}"))?;
    Ok(exit_code(status))
}

/// cargo passes a long command line in a file.
fn expand(arguments: &[OsString]) -> Result<Vec<String>> {
    let mut expanded = Vec::new();
    for argument in arguments {
        let argument = argument.to_str().with_context(|| format!("{argument:?} is not UTF-8"))?;
        match argument.strip_prefix('@') {
            Some(file) => {
                expanded.extend(std::fs::read_to_string(file)?.lines().map(str::to_owned))
            }
            None => expanded.push(argument.to_owned()),
        }
    }
    Ok(expanded)
}

/// Joins `-C` and its value into one argument.
fn normalise(arguments: &mut Vec<String>) {
    arguments.dedup_by(|value, flag| {
        let is_apart = matches!(flag.as_str(), "-C" | "--codegen");
        if is_apart {
            *flag = format!("-C{value}");
        }
        is_apart
    });
}

fn last_value<'a>(arguments: &'a [String], flag: &str) -> Option<&'a str> {
    arguments.iter().rev().find_map(|it| it.strip_prefix(flag))
}

/// What must be said so that optimising changes nothing that the user's profile has decided.
fn profile(arguments: &[String]) -> Vec<String> {
    let is_optimised = last_value(arguments, "-Copt-level=").is_some_and(|it| it != "0")
        || arguments.iter().any(|it| it == "-O");
    let asserts = !is_optimised && last_value(arguments, "-Cdebug-assertions").is_none();
    let has_lines = last_value(arguments, "-Cdebuginfo=")
        .is_some_and(|it| matches!(it, "1" | "2" | "limited" | "full"));
    let flags = [(asserts, "-Cdebug-assertions=on"), (!has_lines, "-Cdebuginfo=line-tables-only")];
    flags.into_iter().filter(|it| it.0).map(|it| it.1.to_owned()).collect()
}

fn instrument(runtime: &Runtime, arguments: &mut Vec<String>, package: &str) -> Result<()> {
    normalise(arguments);
    let value_of = |flag: &str| {
        Vec::from_iter(arguments.windows(2).filter(|it| it[0] == flag).map(|it| it[1].clone()))
    };
    let (types, is_test) = (value_of("--crate-type"), arguments.iter().any(|it| it == "--test"));
    let is_library = !is_test && types.iter().any(|it| matches!(it.as_str(), "lib" | "rlib"));
    let is_executable = is_test
        || types.iter().any(|it| it == "bin")
        || (types.is_empty() && last_value(arguments, "--crate-type=").is_none());
    if package == "fsv" && is_library {
        let source = arguments
            .iter_mut()
            .find(|it| it.ends_with("lib.rs"))
            .context("fsv has no `lib.rs`")?;
        *source = runtime.stand_in().display().to_string();
        arguments.extend(runtime.libraries(&[("fsv_runtime", "fsv")]));
        return Ok(());
    }
    let profile = profile(arguments);
    arguments.retain(|it| {
        it != "-O" && !it.starts_with("-Clto") && !it.starts_with("-Clinker-plugin-lto")
    });
    // Designs have no threads of the user's, and are checked natively.
    if matches!(package, "fsv-design" | "fsv-report" | "fsv-options") && is_library {
        arguments.extend(runtime.libraries(&[("__fsv_core", "fsv_core")]));
        // Below this level, instrumented crates would share their copies of std's generic code.
        arguments
            .extend(profile.into_iter().chain(["-Copt-level=2".into(), "--cfg=cargo_fsv".into()]));
        return Ok(());
    }
    if is_library {
        crate::overlay::apply(arguments)?;
    }
    // fsv's types are not quite std's, and `deny(warnings)` must not make an error of that.
    if !arguments.iter().any(|it| it.starts_with("--cap-lints")) {
        arguments.push("--cap-lints=warn".into());
    }
    arguments.extend(profile.into_iter().chain(flags::for_rustc()));
    arguments.extend(runtime.libraries(FACADES));
    arguments.extend(runtime.linking(is_executable)?);
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn profile_of(line: &str) -> Vec<String> {
        let mut arguments = Vec::from_iter(line.split(' ').map(str::to_owned));
        normalise(&mut arguments);
        profile(&arguments)
    }

    #[test]
    fn assertions_stay_as_the_profile_has_them() {
        assert_eq!(profile_of("rustc -C debuginfo=2"), ["-Cdebug-assertions=on"]);
        assert!(profile_of("rustc -C debuginfo=2 -C debug-assertions=off").is_empty());
        assert_eq!(profile_of("rustc -C opt-level=3"), ["-Cdebuginfo=line-tables-only"]);
    }
}
