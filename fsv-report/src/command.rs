//! The shell command that runs this test again.

use super::artifacts::{EXECUTABLE, binary_name, profile_directory};
use super::{text::WIDTH, words::width};
use std::{env, fs};

/// The name that the harness gave the running test, if this is one.
pub fn test_name() -> Option<String> {
    let thread = std::thread::current();
    let name = thread.name().filter(|&name| name != "main");
    name.map(str::to_owned)
}

/// The command that runs `test` (or this program, given `None`) with `FSV_REPLAY=token`.
pub fn replay(token: &str, test: Option<&str>) -> String {
    let mut parts = vec![format!("FSV_REPLAY={token}")];
    let mut arguments: Vec<_> = match test {
        Some(test) => {
            let ignored =
                env::args_os().any(|arg| arg == "--ignored" || arg == "--include-ignored");
            let ignored = if ignored { " --include-ignored" } else { "" };
            vec![format!("{} --exact --nocapture{ignored}", quoted(test))]
        }
        None => {
            (env::args_os().skip(1)).map(|argument| quoted(&argument.to_string_lossy())).collect()
        }
    };
    match cargo_invocation() {
        Some(cargo) => {
            let flags = env::var("RUSTFLAGS").ok().filter(|flags| !flags.is_empty());
            parts.extend(flags.map(|flags| format!("RUSTFLAGS={}", quoted(&flags))));
            parts.extend(cargo);
            if let Some(first) = arguments.first_mut() {
                first.insert_str(0, "-- ");
            }
        }
        None => parts.push(quoted(&EXECUTABLE.to_string_lossy())),
    }
    parts.extend(arguments);
    continued(&parts)
}

/// How cargo built this binary, from the record that it keeps of each build. Nothing else knows the
/// kind of target and its features.
fn cargo_invocation() -> Option<Vec<String>> {
    let package = env::var("CARGO_PKG_NAME").ok()?;
    let profile = profile_directory();
    let (unit, record) = build_record(&package)?;
    let (verb, target) = match unit.strip_prefix("test-") {
        Some(target) => ("test", target),
        None => ("run", unit.as_str()),
    };
    let target = match target.trim_start_matches("integration-").split_once('-')? {
        ("lib", _) => "--lib".to_owned(),
        (kind, name) => format!("--{kind} {}", quoted(name)),
    };
    let cargo = if env::var_os("FSV_WORKSPACE").is_some() { "cargo fsv" } else { "cargo" };
    let mut parts = vec![format!("{cargo} {verb}")];
    match profile.file_name()?.to_str()? {
        "debug" => {}
        "release" => parts.push("--release".into()),
        other => parts.push(format!("--profile {}", quoted(other))),
    }
    parts.extend([format!("-p {package}"), target]);

    let list = |key: &str| -> Option<Vec<&str>> {
        let list = record.split_once(key)?.1.split_once(']')?.0;
        Some(list.split("\\\"").skip(1).step_by(2).collect())
    };
    let mut features = list("\"features\":")?;
    if !features.contains(&"default") && list("\"declared_features\":")?.contains(&"default") {
        parts.push("--no-default-features".into());
    }
    features.retain(|&feature| feature != "default");
    if !features.is_empty() {
        parts.push(format!("--features {}", features.join(",")));
    }
    Some(parts)
}

/// The name and text of cargo's fingerprint for this binary.
fn build_record(package: &str) -> Option<(String, String)> {
    let stem = EXECUTABLE.file_stem()?.to_str()?;
    let hash = stem.strip_prefix(binary_name())?.trim_start_matches('-');
    let records = profile_directory().join("build").join(package);
    // `cargo run` starts a copy without the hash: that of the newest build of its name.
    let builds = fs::read_dir(records).ok()?.flatten();
    let builds = builds.filter(|build| build.file_name().to_string_lossy().ends_with(hash));
    let files = builds.flat_map(|build| {
        fs::read_dir(build.path().join("fingerprint")).into_iter().flatten().flatten()
    });
    let units = files.filter_map(|file| {
        let unit = file.file_name().to_str()?.strip_suffix(".json")?.to_owned();
        let runnable = ["bin", "example"].map(|kind| format!("{kind}-{stem}"));
        let modified = file.metadata().ok()?.modified().ok()?;
        (!hash.is_empty() || runnable.contains(&unit)).then(|| (modified, unit, file.path()))
    });
    let (_, unit, path) = units.max()?;
    Some((unit, fs::read_to_string(path).ok()?))
}

fn quoted(word: &str) -> String {
    let plain = |c: char| c.is_alphanumeric() || "_-:./=,+".contains(c);
    if !word.is_empty() && word.chars().all(plain) {
        word.to_owned()
    } else {
        format!("'{}'", word.replace('\'', r"'\''"))
    }
}

/// Joins `parts`, continuing on a new line where the report would grow too wide.
fn continued(parts: &[String]) -> String {
    const MARGINS: usize = 8;
    let mut command = parts[0].clone();
    for part in &parts[1..] {
        let line = command.lines().last().unwrap_or_default();
        let fits = width(line) + width(part) + MARGINS < WIDTH;
        command += if fits { " " } else { " \\\n  " };
        command += part;
    }
    command
}
