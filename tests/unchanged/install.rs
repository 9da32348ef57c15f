//! Installs the command once, and starts it.

use crate::support::{self, REPOSITORY, run, shows};
use serde_json::Value;
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;
use std::{env, fs};

pub static WORKSPACE: LazyLock<PathBuf> = LazyLock::new(|| support::prepare("unchanged"));

/// Where the command and its cache are. The sources that it was built from are gone.
static HOME: LazyLock<PathBuf> = LazyLock::new(|| {
    let home = Path::new(env!("CARGO_TARGET_TMPDIR")).join("installed");
    let _lock = support::lock(&home);
    let cargo = |arguments: &str| {
        let mut command = support::command(env!("CARGO"), &home);
        command.args(arguments.split(' '));
        command
    };
    let package = "package -p cargo-fsv --allow-dirty --no-verify";
    run(cargo(package).current_dir(REPOSITORY), true);
    let name = concat!("cargo-fsv-", env!("CARGO_PKG_VERSION"));
    let (archive, installed) = (
        home.join(format!("target/package/{name}.crate")),
        home.join("crate"),
    );
    if fs::read(&archive).ok() != fs::read(&installed).ok() {
        let sources = home.join("target/package").join(name);
        // The archive's files all have one old date, which would hide a change from cargo.
        run(
            Command::new("tar")
                .arg("-xmf")
                .arg(&archive)
                .current_dir(sources.parent().unwrap()),
            true,
        );
        run(
            cargo("install --debug --locked --force --root . --path").arg(&sources),
            true,
        );
        fs::remove_dir_all(sources).unwrap();
        fs::copy(archive, installed).unwrap();
    }
    home
});

pub fn shell(line: &str) -> Command {
    let path = env::var_os("PATH").unwrap();
    let path = env::join_paths(
        [HOME.join("bin")]
            .into_iter()
            .chain(env::split_paths(&path)),
    );
    let mut command = support::command("sh", &WORKSPACE);
    command
        .args(["-c", line, "sh"])
        .env("PATH", path.unwrap())
        .env("XDG_CACHE_HOME", &*HOME);
    command
}

pub fn fsv(arguments: &str) -> Command {
    let mut command = shell(r#"cargo-fsv fsv "$@""#);
    command.args(arguments.split(' '));
    command
}

/// By model, the verdict or the kind of failure, and the number of executions.
pub type Results = BTreeMap<String, (String, u64)>;

#[track_caller]
pub fn results(command: &mut Command, passes: bool) -> (String, Results) {
    let path = WORKSPACE.join(format!("{}.jsonl", std::thread::current().name().unwrap()));
    fs::write(&path, "").unwrap();
    let output = run(command.env("FSV_JSON", &path), passes);
    let result = |line: &str| {
        let line: Value = serde_json::from_str(line).unwrap();
        let verdict = line["kind"].as_str().or(line["verdict"].as_str()).unwrap();
        let found = (verdict.to_owned(), line["executions"].as_u64().unwrap());
        (line["model"].as_str().unwrap().to_owned(), found)
    };
    (
        output,
        fs::read_to_string(path)
            .unwrap()
            .lines()
            .map(result)
            .collect(),
    )
}

/// Returns the output of the tests, of which there are more than `least`.
#[track_caller]
pub fn verdicts_are_those_of_their_modules(arguments: &str, least: usize) -> String {
    let (output, results) = results(&mut fsv(arguments), false);
    assert!(results.len() > least, "{output}");
    for (name, (verdict, _)) in &results {
        assert_eq!(
            name.split("::").next(),
            Some(&**verdict),
            "{name}:\n{output}"
        );
        let passes = ["verified", "bounded", "incomplete"].contains(&&**verdict);
        let word = if passes { "... ok" } else { "... FAILED" };
        shows(&output, &format!("test {name} {word}"), 1);
    }
    output
}
