//! What the benchmarks of `cargo fsv` share.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;

pub const ROOT: &str = env!("CARGO_MANIFEST_DIR");

/// The command, which is built at its first use.
pub static CARGO_FSV: LazyLock<PathBuf> = LazyLock::new(|| {
    let target = Path::new(env!("CARGO_TARGET_TMPDIR")).join("tool");
    let mut build = Command::new(env!("CARGO"));
    build
        .current_dir(ROOT)
        .args(["build", "--release", "-p", "cargo-fsv", "--target-dir"]);
    output(build.arg(&target));
    target.join("release/cargo-fsv")
});

pub fn output(command: &mut Command) -> String {
    let output = command.output().unwrap();
    assert!(
        output.status.success(),
        "{}",
        String::from_utf8_lossy(&output.stderr)
    );
    String::from_utf8(output.stdout).unwrap()
}
