//! fsv and its facades of `std` and `core`, built once for each compiler and kept in the user's cache.

use crate::sysroot::Sysroot;
use crate::tools::{TARGET, cargo, output_of};
use anyhow::{Context, Result, ensure};
use std::ffi::OsString;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

include!(concat!(env!("OUT_DIR"), "/sources.rs"));

pub const FACADES: &[(&str, &str)] =
    &[("std", "fsv_std"), ("core", "fsv_core"), ("__fsv_core", "fsv_core")];
const VARIABLE: &str = "FSV_RUNTIME";
/// It is written last, and holds the symbol of std's function that calls `main`.
const READY: &str = "ready";
const LIBRARIES: &str = "lib";

pub struct Runtime(PathBuf);

/// `version` is what `rustc -vV` prints.
fn check_compiler(version: &str) -> Result<()> {
    let field =
        |name| version.lines().find_map(|line| line.strip_prefix(name)).unwrap_or("unknown");
    let (host, release, needed) =
        (field("host: "), field("release: "), env!("CARGO_PKG_RUST_VERSION"));
    ensure!(host == TARGET, "`cargo fsv` works only on {TARGET}, and this compiler is for {host}");
    let numbers = |text: &str| -> Vec<u32> {
        text.split('.').take(2).map_while(|it| it.parse().ok()).collect()
    };
    ensure!(
        numbers(release) >= numbers(needed),
        "`cargo fsv` needs Rust {needed} or later, and this compiler is {release}"
    );
    ensure!(field("LLVM version: ") != "unknown", "`cargo fsv` needs a compiler that uses LLVM");
    Ok(())
}

impl Runtime {
    /// The one for this compiler, which is built now if it never has been.
    pub fn for_compiler(rustc: &Path) -> Result<Self> {
        let version = output_of(Command::new(rustc).arg("-vV"))?;
        check_compiler(&version)?;
        let mut hasher = DefaultHasher::new();
        (HASH, version).hash(&mut hasher);
        let home = || Some(env::home_dir()?.join(".cache"));
        let cache = env::var_os("XDG_CACHE_HOME")
            .map(PathBuf::from)
            .filter(|it| it.is_absolute())
            .or_else(home);
        let cache =
            cache.context("there is no home directory for a cache; set `XDG_CACHE_HOME`")?;
        let runtime = Self(cache.join(format!("cargo-fsv/{:016x}", hasher.finish())));
        if !runtime.0.join(READY).exists() {
            runtime.build(rustc).with_context(|| {
                format!("cannot build fsv's runtime in {}", runtime.0.display())
            })?;
        }
        Ok(runtime)
    }

    fn build(&self, rustc: &Path) -> Result<()> {
        fs::create_dir_all(&self.0)?;
        let lock = fs::File::create(self.0.join("lock"))?;
        lock.lock()?;
        if self.0.join(READY).exists() {
            return Ok(());
        }
        eprintln!("   Preparing fsv's runtime, once for this compiler");
        for (name, contents) in FILES {
            let path = self.0.join(name);
            fs::create_dir_all(path.parent().unwrap_or(&self.0))?;
            fs::write(path, contents)?;
        }
        let sysroot = Sysroot::of(rustc)?;
        let start = sysroot.start_symbol()?;
        sysroot.instrument_libraries(&self.0)?;
        // Its crates must differ from the user's own builds of them, and its files from the workspace's.
        let flags = format!(
            "--cfg=cargo_fsv\x1f-Cforce-frame-pointers=yes\x1f-Cmetadata=cargo-fsv\x1f--cap-lints=allow\x1f--remap-path-prefix=={}",
            self.0.display()
        );
        let mut command = cargo();
        let is_for_users_build = |name: &OsString| {
            ["CARGO_BUILD_", "CARGO_PROFILE_", "CARGO_TARGET_DIR"]
                .iter()
                .any(|it| name.to_string_lossy().starts_with(it))
        };
        for (name, _) in env::vars_os()
            .filter(|(name, _)| is_for_users_build(name) && name != "CARGO_BUILD_JOBS")
        {
            command.env_remove(name);
        }
        let arguments = "build --quiet --release --target-dir target -p fsv-std -p fsv-core -p fsv";
        command.current_dir(&self.0).args(arguments.split(' '));
        command.args(["--target", TARGET, "--config", "build.build-dir='target'"]);
        // rustup chooses a compiler by directory, and this build is in another.
        command.env("RUSTC", sysroot.rustc()).env("CARGO_ENCODED_RUSTFLAGS", flags);
        command.env("RUSTC_WRAPPER", "").env("RUSTC_WORKSPACE_WRAPPER", "");
        command.env("FSV_START", &start).arg("--message-format=json-render-diagnostics");
        self.gather(&output_of(&mut command).context(
            "the first use needs crates.io, or a mirror of it in cargo's own configuration",
        )?)?;
        fs::write(self.0.join("start"), start)?;
        Ok(fs::rename(self.0.join("start"), self.0.join(READY))?)
    }

    /// Puts the libraries that cargo's messages name in one directory. Its own layout may change.
    fn gather(&self, messages: &str) -> Result<()> {
        fs::create_dir_all(self.0.join(LIBRARIES))?;
        for message in messages.lines() {
            let message: serde_json::Value = serde_json::from_str(message)?;
            let files = message["filenames"].as_array().into_iter().flatten();
            for file in files.filter_map(|it| it.as_str()).map(Path::new) {
                let is_library = file.extension().is_some_and(|it| it == "rlib" || it == "so");
                if let Some(name) = file.file_name().filter(|_| is_library) {
                    fs::copy(file, self.0.join(LIBRARIES).join(name))?;
                }
            }
        }
        Ok(())
    }

    pub fn from_environment() -> Option<Self> {
        env::var_os(VARIABLE).map(|directory| Self(directory.into()))
    }

    pub fn pass_to(&self, command: &mut Command) {
        command.env(VARIABLE, &self.0);
    }

    /// It differs between runtimes.
    pub fn name(&self) -> &std::ffi::OsStr {
        self.0.file_name().unwrap_or_default()
    }

    /// Lets a crate find its libraries under these names.
    pub fn libraries(&self, names: &[(&str, &str)]) -> Vec<String> {
        let built = self.0.join(LIBRARIES).display().to_string();
        let externs = names
            .iter()
            .map(|(name, library)| format!("--extern={name}={built}/lib{library}.rlib"));
        externs.chain([format!("-Ldependency={built}")]).collect()
    }

    pub fn stand_in(&self) -> PathBuf {
        self.0.join("stand_in.rs")
    }

    /// Lets it take the place of some symbols. An executable has fixed addresses, so that its runs and
    /// its replays have the same.
    pub fn linking(&self, is_executable: bool) -> Result<Vec<String>> {
        let source = fs::read_to_string(self.0.join("fsv-core/src/libc_calls.rs"))?;
        let names =
            source.lines().filter_map(|line| line.strip_prefix("wrap!(")?.split(['(', ':']).next());
        let start = fs::read_to_string(self.0.join(READY))?;
        let wraps = names.chain(["memcmp", "bcmp", &start]).map(|name| format!(",--wrap={name}"));
        let wraps = format!("-Clink-arg=-Wl{}", wraps.collect::<String>());
        let fixed = is_executable.then(|| "-Crelocation-model=static".into());
        Ok([wraps].into_iter().chain(fixed).collect())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_compiler_that_cannot_be_served_is_told_why() {
        let check = |host, release| {
            let version = format!("host: {host}\nrelease: {release}\nLLVM version: 22.1.2\n");
            check_compiler(&version).map_err(|error| error.to_string())
        };
        assert!(check(TARGET, "1.100.0-nightly").is_ok());
        assert!(check(TARGET, "1.70.0").unwrap_err().contains("needs Rust"));
        assert!(
            check("aarch64-apple-darwin", "1.100.0").unwrap_err().contains("aarch64-apple-darwin")
        );
    }
}
