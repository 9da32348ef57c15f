//! fsv and its facades of `std` and `core`, built once for each compiler and kept in the user's cache.

use anyhow::{Context, Result, bail, ensure};
use std::ffi::OsString;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

include!(concat!(env!("OUT_DIR"), "/sources.rs"));

pub const TARGET: &str = "x86_64-unknown-linux-gnu";
const VARIABLE: &str = "FSV_RUNTIME";
/// It is written last, and holds the symbol of std's function that calls `main`.
const READY: &str = "ready";

pub struct Runtime(PathBuf);

pub fn cargo() -> Command {
    Command::new(env::var_os("CARGO").unwrap_or("cargo".into()))
}

/// What a program prints, if it succeeds. Its errors go to the user as they are.
pub fn output_of(command: &mut Command) -> Result<String> {
    let name = command.get_program().display().to_string();
    let output = command
        .stderr(std::process::Stdio::inherit())
        .output()
        .with_context(|| format!("cannot start `{name}`"))?;
    ensure!(output.status.success(), "`{name}` failed");
    Ok(String::from_utf8(output.stdout)?)
}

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

fn start_symbol(sysroot: &Path) -> Result<String> {
    let libraries = fs::read_dir(sysroot.join(format!("lib/rustlib/{TARGET}/lib")))?.flatten();
    let is_std = |name: &str| name.starts_with("libstd-") && name.ends_with(".rlib");
    let library = libraries.into_iter().find(|it| it.file_name().to_str().is_some_and(is_std));
    let bytes = fs::read(library.context("this compiler has no standard library")?.path())?;
    let names = bytes.split(|&byte| byte == 0).filter_map(|name| str::from_utf8(name).ok());
    let is_start =
        |name: &&str| name.starts_with('_') && name.contains("3std2rt19lang_start_internal");
    let shortest = names.filter(is_start).min_by_key(|name| name.len());
    Ok(shortest.context("`cargo fsv` cannot tell how this compiler's programs start")?.to_owned())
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
        // rustup chooses a compiler by directory, and this build is in another.
        let sysroot =
            PathBuf::from(output_of(Command::new(rustc).arg("--print=sysroot"))?.trim_end());
        let start = start_symbol(&sysroot)?;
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
        command.current_dir(&self.0).args([
            "build",
            "--quiet",
            "--release",
            "--target",
            TARGET,
            "--target-dir",
            "target",
        ]);
        command.args([
            "--config",
            "build.build-dir='target'",
            "-p",
            "fsv-std",
            "-p",
            "fsv-core",
            "-p",
            "fsv",
        ]);
        command
            .env("RUSTC", sysroot.join("bin/rustc"))
            .env("RUSTC_WRAPPER", "")
            .env("RUSTC_WORKSPACE_WRAPPER", "");
        if !command
            .env("CARGO_ENCODED_RUSTFLAGS", flags)
            .env("FSV_START", &start)
            .status()?
            .success()
        {
            bail!(
                "cargo failed. The first use needs crates.io, or a mirror of it in cargo's own configuration"
            );
        }
        fs::write(self.0.join("start"), start)?;
        Ok(fs::rename(self.0.join("start"), self.0.join(READY))?)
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

    pub fn library(&self, name: &str) -> PathBuf {
        self.0.join(format!("target/{TARGET}/release/lib{name}.rlib"))
    }

    /// Where the libraries' own dependencies are.
    pub fn dependencies(&self) -> [PathBuf; 2] {
        [self.0.join(format!("target/{TARGET}/release/deps")), self.0.join("target/release/deps")]
    }

    pub fn stand_in(&self) -> PathBuf {
        self.0.join("stand_in.rs")
    }

    /// The symbols that the runtime takes the place of.
    pub fn wrapped_symbols(&self) -> Result<Vec<String>> {
        let source = fs::read_to_string(self.0.join("fsv-core/src/libc_calls.rs"))?;
        let names =
            source.lines().filter_map(|line| line.strip_prefix("wrap!(")?.split(['(', ':']).next());
        let start = fs::read_to_string(self.0.join(READY))?;
        Ok(names.chain(["memcmp", "bcmp", &start]).map(str::to_owned).collect())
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
            check("aarch64-apple-darwin", "1.95.0").unwrap_err().contains("aarch64-apple-darwin")
        );
    }
}
