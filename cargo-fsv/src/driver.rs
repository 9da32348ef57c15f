//! Starts cargo with the wrapper and a target directory of fsv's own.

use crate::runtime::{FACADES, Runtime};
use crate::tools::{TARGET, cargo, exit_code, output_of};
use crate::{summary, wrapper};
use anyhow::{Context, Result, ensure};
use cargo_config2::Config;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::{env, fs};

#[derive(Clone, Copy, PartialEq)]
pub enum Verb {
    Test,
    Run,
}

/// Takes `--name value` and `--name=value` out of cargo's own arguments, and returns the values.
fn take_option(arguments: &mut Vec<OsString>, name: &str) -> Result<Vec<OsString>> {
    let (mut values, mut index) = (Vec::new(), 0);
    while let Some(argument) = arguments.get(index).filter(|it| *it != "--") {
        if argument == name {
            ensure!(index + 1 < arguments.len(), "`{name}` needs a value");
            values.extend(arguments.drain(index..index + 2).nth(1));
        } else if let Some(value) =
            argument.to_str().and_then(|it| it.strip_prefix(name)?.strip_prefix('='))
        {
            values.push(value.into());
            arguments.remove(index);
        } else {
            index += 1;
        }
    }
    Ok(values)
}

/// The workspace's root, and its target directory.
fn locate(manifest: Option<&OsString>) -> Result<(PathBuf, PathBuf)> {
    let mut command = cargo();
    command.args(["metadata", "--no-deps", "--format-version=1"]);
    command
        .args(manifest.into_iter().flat_map(|path| ["--manifest-path".as_ref(), path.as_os_str()]));
    let metadata: serde_json::Value = serde_json::from_str(&output_of(&mut command)?)?;
    let path = |key| {
        metadata[key].as_str().map(PathBuf::from).with_context(|| format!("cargo tells no `{key}`"))
    };
    Ok((path("workspace_root")?, path("target_directory")?))
}

pub fn run(verb: Verb, arguments: &[OsString]) -> Result<ExitCode> {
    let mut arguments = arguments.to_vec();
    let mut command = cargo();
    command.arg(if verb == Verb::Test { "test" } else { "run" });
    if arguments.iter().take_while(|it| *it != "--").any(|it| it == "--help" || it == "-h") {
        println!("{}\n", crate::HELP);
        return Ok(exit_code(command.arg("--help").status()?));
    }
    let config = Config::load()?;
    let asked = take_option(&mut arguments, "--target")?;
    for target in config.build_target_for_cli(asked.iter().map(|it| it.to_string_lossy()))? {
        ensure!(target == TARGET, "`cargo fsv` builds only for {TARGET}, and not for {target}");
    }
    let (root, target) = locate(take_option(&mut arguments.clone(), "--manifest-path")?.last())?;
    let target = take_option(&mut arguments, "--target-dir")?
        .pop()
        .map_or(Ok(target), std::path::absolute)?;
    let runtime =
        Runtime::for_compiler(config.build.rustc.as_deref().unwrap_or(Path::new("rustc")))?;
    // cargo does not know what the wrapper adds, so each runtime needs a directory of its own.
    let target = target.join("cargo-fsv").join(runtime.name());
    let cores = target.join("cores");
    fs::create_dir_all(&cores).with_context(|| format!("cannot make {}", target.display()))?;
    let results = target.join(format!("results-{}.jsonl", std::process::id()));

    command.args(["--target", TARGET, "--target-dir"]).arg(&target).args(arguments);
    runtime.pass_to(&mut command);
    let this = env::current_exe()?;
    command.envs(
        config.build.rustc_wrapper.iter().filter(|it| **it != this).map(|it| (wrapper::NEXT, it)),
    );
    // Documentation tests run natively, but must link with the crate as it has been built.
    let mut rustdoc = config.rustdocflags(TARGET)?.unwrap_or_default();
    rustdoc.flags.extend(runtime.libraries(FACADES).into_iter().chain(runtime.linking(true)?));
    command.env("RUSTC_WRAPPER", this).env("CARGO_ENCODED_RUSTDOCFLAGS", rustdoc.encode()?);
    command.env("CARGO_BUILD_BUILD_DIR", &target).env("CARGO_INCREMENTAL", "0");
    command.env("FSV_WORKSPACE", root).env("FSV_SUMMARY", &results).env("FSV_CORES", cores);
    command.envs((verb == Verb::Run).then_some(("FSV_MAIN", "1")));
    let status = command.status().context("cannot start cargo")?;

    // There is no file if no test has run.
    if let Ok(lines) = fs::read_to_string(&results) {
        fs::remove_file(&results)?;
        if verb == Verb::Test {
            eprint!("{}", summary::text(&lines)?);
        }
    }
    Ok(exit_code(status))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_option_is_taken_in_both_forms_and_only_from_cargos_arguments() {
        let words = |line: &str| Vec::from_iter(line.split(' ').map(OsString::from));
        let mut arguments = words("--target=a --target-dir b --target c -- --target d");
        assert_eq!(take_option(&mut arguments, "--target").unwrap(), words("a c"));
        assert_eq!(arguments, words("--target-dir b -- --target d"));
        assert!(take_option(&mut words("--target"), "--target").is_err());
    }
}
