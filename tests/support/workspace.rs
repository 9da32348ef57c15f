//! A user's workspace, in which tests run cargo.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::Command;

pub const REPOSITORY: &str = env!("CARGO_MANIFEST_DIR");

/// Under nextest, other processes make the same files.
pub fn lock(directory: &Path) -> File {
    fs::create_dir_all(directory).unwrap();
    let lock = File::create(directory.join("setup.lock")).unwrap();
    lock.lock().unwrap();
    lock
}

/// A copy of the directory `tests/{suite}/workspace`. Its build is kept between runs.
pub fn prepare(suite: &str) -> PathBuf {
    let root = Path::new(env!("CARGO_TARGET_TMPDIR")).join(format!("{suite}-workspace"));
    let (_lock, repository) = (lock(&root), Path::new(REPOSITORY));
    copy(&repository.join(format!("tests/{suite}/workspace")), &root);
    let manifest = fs::read_to_string(root.join("root.toml")).unwrap();
    update(
        &root.join("Cargo.toml"),
        &manifest.replace("$REPOSITORY", REPOSITORY),
    );
    // The same versions are at hand, so the build needs no network. Cargo prunes the lock file.
    let versions = fs::read_to_string(repository.join("Cargo.lock")).unwrap();
    if update(&root.join("versions.lock"), &versions) {
        update(&root.join("Cargo.lock"), &versions);
    }
    root
}

fn copy(from: &Path, to: &Path) {
    fs::create_dir_all(to).unwrap();
    for entry in fs::read_dir(from).unwrap().map(Result::unwrap) {
        let (from, to) = (entry.path(), to.join(entry.file_name()));
        if from.is_dir() {
            copy(&from, &to);
        } else {
            update(&to, &fs::read_to_string(from).unwrap());
        }
    }
}

/// Writes only a change, since cargo rebuilds what is newer.
pub fn update(path: &Path, text: &str) -> bool {
    let differs = fs::read_to_string(path).ok().as_deref() != Some(text);
    if differs {
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text).unwrap();
    }
    differs
}

/// A command in the workspace, without what has been set for this test.
pub fn command(program: &str, root: &Path) -> Command {
    let mut command = Command::new(program);
    for (name, _) in std::env::vars_os() {
        let is_set_for_us = |prefix: &&str| name.to_string_lossy().starts_with(prefix);
        if ["FSV_", "NEXTEST", "CARGO_PROFILE_"]
            .iter()
            .any(is_set_for_us)
        {
            command.env_remove(name);
        }
    }
    command
        .current_dir(root)
        .env("CARGO_TARGET_DIR", root.join("target"))
        .env("CARGO_TERM_COLOR", "never");
    command
}

/// All the output of a command that must end as `passes` says.
#[track_caller]
pub fn run(command: &mut Command, passes: bool) -> String {
    let output = command.output().unwrap();
    let text = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
    assert_eq!(output.status.success(), passes, "{text}");
    text
}

#[track_caller]
pub fn shows(output: &str, text: &str, times: usize) {
    assert_eq!(
        output.matches(text).count(),
        times,
        "`{text}` in:\n{output}"
    );
}
