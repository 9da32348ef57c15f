//! Builds a suite on loom, or with a copy of this project's `loom` package in its place, and runs its tests.

use super::suite::{Mutant, Suite, update};
use crate::path;
use crate::process::{Run, measure, output};
use anyhow::{Context, Result, ensure};
use serde_json::Value;
use std::collections::BTreeMap;
use std::path::PathBuf;
use std::process::Command;

const LOOM_SERIES: [&str; 3] = ["0.5", "0.6", "0.7"];

#[derive(Clone, Copy, PartialEq)]
pub enum Checker {
    Loom,
    Fsv,
}

/// Each test's executable and its name there, by `target::name`.
pub type Tests = BTreeMap<String, (PathBuf, String)>;

fn cache() -> PathBuf {
    path("target/suites")
}

/// The settings that put fsv in the place of each series of loom.
fn patches() -> Result<Vec<String>> {
    let mut settings = Vec::new();
    for series in LOOM_SERIES {
        let (shim, fsv) = (cache().join(format!("loom-{series}")), path("fsv"));
        let manifest = format!(
            "[package]\nname = \"loom\"\nversion = \"{series}.99\"\nedition = \"2021\"\n\
             [dependencies]\nfsv.path = {fsv:?}\n[features]\nfutures = []\ncheckpoint = []\n[workspace]\n"
        );
        update(&shim.join("Cargo.toml"), manifest.as_bytes())?;
        update(
            &shim.join("src/lib.rs"),
            &std::fs::read(path("loom/src/lib.rs"))?,
        )?;
        let key = format!("patch.crates-io.loom-{}", series.replace('.', "-"));
        settings.extend([
            format!("{key}.package=\"loom\""),
            format!("{key}.path={shim:?}"),
        ]);
    }
    Ok(settings)
}

impl Checker {
    fn folder(self, suite: &Suite) -> PathBuf {
        cache()
            .join(if self == Self::Fsv { "fsv" } else { "loom" })
            .join(&suite.name)
    }

    pub fn build(self, suite: &Suite, mutant: Option<&Mutant>) -> Result<Tests> {
        let folder = self.folder(suite);
        suite.copy_to(&folder, mutant)?;
        let mut settings = if self == Self::Fsv {
            patches()?
        } else {
            Vec::new()
        };
        let assertions = format!(
            "profile.release.package.{}.debug-assertions=true",
            suite.name
        );
        settings.extend(suite.debug_assertions.then_some(assertions));
        let cfg = suite
            .cfg
            .as_ref()
            .map_or("loom".into(), |cfg| cfg.join(" --cfg="));
        let mut cargo = Command::new(env!("CARGO"));
        cargo
            .current_dir(&folder)
            .env("RUSTFLAGS", format!("--cap-lints=warn --cfg={cfg}"));
        cargo.args([
            "test",
            "--release",
            "--no-run",
            "--message-format=json-render-diagnostics",
        ]);
        // Naming the target keeps the flags off build scripts, which the suites then share.
        cargo
            .args(["--target=host-tuple", "--target-dir"])
            .arg(cache().join("target"));
        cargo
            .args(["--features", &suite.features.join(",")])
            .args(&suite.args);
        let messages = output(cargo.args(settings.iter().flat_map(|it| ["--config", it])))?;

        let lock: toml::Table = std::fs::read_to_string(folder.join("Cargo.lock"))?.parse()?;
        let mut packages = lock["package"].as_array().into_iter().flatten();
        let has_loom =
            packages.any(|it| it["name"].as_str() == Some("loom") && it.get("source").is_some());
        ensure!(
            has_loom == (self == Self::Loom),
            "{} is not built on the right checker",
            suite.name
        );

        let mut tests = Tests::new();
        for message in messages.lines() {
            let message: Value = serde_json::from_str(message)?;
            let Some(executable) = message["executable"]
                .as_str()
                .filter(|_| message["profile"]["test"] == true)
            else {
                continue;
            };
            let target = &message["target"];
            let target = target["name"]
                .as_str()
                .filter(|_| target["kind"][0] == "test")
                .unwrap_or("lib");
            let list = |flags: &[&str]| {
                output(
                    Command::new(executable)
                        .arg("--list")
                        .args(flags)
                        .args(&suite.filters),
                )
            };
            let (all, ignored) = (list(&[])?, list(&["--ignored"])?);
            let wanted = all
                .lines()
                .filter(|&line| ignored.lines().all(|it| it != line));
            for name in wanted.filter_map(|line| line.strip_suffix(": test")) {
                tests.insert(
                    format!("{target}::{name}"),
                    (executable.into(), name.into()),
                );
            }
        }
        tests.retain(|test, _| !suite.skip.keys().any(|end| test.ends_with(end)));
        ensure!(!tests.is_empty(), "{} has no tests", suite.name);
        Ok(tests)
    }

    pub fn run(self, suite: &Suite, tests: &Tests, test: &str, limit: u32) -> Result<Run> {
        let (executable, name) = tests
            .get(test)
            .with_context(|| format!("there is no test `{test}`"))?;
        let (mut command, folder) = (Command::new(executable), self.folder(suite));
        // An abort would lose output that is captured.
        command
            .current_dir(&folder)
            .args(["--exact", name, "--nocapture"]);
        for (name, _) in std::env::vars().filter(|(name, _)| name.starts_with("LOOM_")) {
            command.env_remove(name);
        }
        measure(
            command.envs(&suite.env),
            limit,
            &folder.join("logs").join(test),
        )
    }
}
