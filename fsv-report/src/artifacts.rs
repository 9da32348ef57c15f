//! The files that fsv keeps under cargo's target directory.

use super::Explanation;
use super::json::Line;
use std::path::{Path, PathBuf};
use std::{env, fs, io, sync::LazyLock};

pub static EXECUTABLE: LazyLock<PathBuf> = LazyLock::new(|| env::current_exe().unwrap_or_default());

/// Gives a test's line to `cargo fsv`, if that has started it.
pub fn add_to_summary(line: Line) -> Result<(), String> {
    let line = line.text("binary", Some(binary_name()));
    env::var_os("FSV_SUMMARY").map_or(Ok(()), |path| line.append_to(path.as_ref()))
}

/// The name of this test binary, without the hash that cargo adds.
pub fn binary_name() -> &'static str {
    let stem = EXECUTABLE.file_stem().and_then(|stem| stem.to_str());
    let stem = stem.unwrap_or("model");
    match stem.rsplit_once('-') {
        Some((name, hash)) if hash.len() == 16 && u64::from_str_radix(hash, 16).is_ok() => name,
        _ => stem,
    }
}

/// The directory of this build's profile, such as `target/debug`.
pub fn profile_directory() -> &'static Path {
    let directory = EXECUTABLE.parent().unwrap_or(Path::new(""));
    // A test is in `build/<package>/<hash>/out` there.
    let build = directory
        .ancestors()
        .nth(3)
        .filter(|it| directory.ends_with("out") && it.ends_with("build"));
    let nested = build.or(directory.ends_with("examples").then_some(directory));
    nested.and_then(Path::parent).unwrap_or(directory)
}

/// `target/fsv`, which debug and release builds share.
pub static ROOT: LazyLock<PathBuf> = LazyLock::new(|| {
    let profile = profile_directory();
    let built_by_cargo = profile.join("build").is_dir();
    let target = profile.parent().filter(|_| built_by_cargo);
    target.unwrap_or(profile).join("fsv")
});

/// A hash that is the same in every build (FNV-1a).
pub fn stable_hash(text: &str) -> u32 {
    text.bytes().fold(0x811c_9dc5, |hash, byte| (hash ^ u32::from(byte)).wrapping_mul(0x0100_0193))
}

/// Where the file with this extension goes for `model`. Different models get different files.
pub fn path(model: &str, extension: &str) -> PathBuf {
    const MAX_NAME: usize = 100;
    let name = model.replace("::", ".").replace('#', "-");
    let safe = |c: &char| c.is_ascii_alphanumeric() || "._-".contains(*c);
    let mut file: String = name.chars().filter(safe).take(MAX_NAME).collect();
    if file != name {
        file += &format!("-{:08x}", stable_hash(model));
    }
    ROOT.join(binary_name()).join(format!("{file}.{extension}"))
}

pub fn write(path: &Path, contents: &str) -> io::Result<()> {
    fs::create_dir_all(path.parent().unwrap_or(path))?;
    fs::write(path, contents)
}

impl Explanation {
    /// Writes the page and the graph, and returns the page's path.
    pub fn save(&self) -> io::Result<PathBuf> {
        let page = path(&self.model, "html");
        write(&page, &self.html())?;
        write(&page.with_extension("dot"), &self.dot())?;
        Ok(page)
    }
}
