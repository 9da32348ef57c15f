//! Compiles a few crates from a changed copy of their sources, so that their choices become the model's.
//!
//! Every line keeps its number, and the compiler is told the real paths. The changes go by the shape of
//! the code and by a few names, so that they fit many versions.

mod draws;
mod edits;
mod tokio;

use anyhow::{Context, Result};
use std::path::{Path, PathBuf};
use std::{env, fs};

/// The paths of all files, from `root`.
fn files(root: &Path, directory: &Path, found: &mut Vec<PathBuf>) -> Result<()> {
    for entry in fs::read_dir(root.join(directory))? {
        let path = directory.join(entry?.file_name());
        if root.join(&path).is_dir() { files(root, &path, found)? } else { found.push(path) }
    }
    Ok(())
}

fn value_of<'a>(arguments: &'a [String], flag: &str) -> Option<&'a str> {
    arguments.windows(2).find(|it| it[0] == flag).map(|it| it[1].as_str())
}

/// Points the compiler's arguments to a copy, if this library is one that needs it.
pub fn apply(arguments: &mut Vec<String>) -> Result<()> {
    let name = value_of(arguments, "--crate-name").unwrap_or_default().to_owned();
    let is_tokio = name == "tokio" && env::var("CARGO_PKG_VERSION_MAJOR").is_ok_and(|it| it == "1");
    if !is_tokio && !draws::has_any(&name) {
        return Ok(());
    }
    let place = arguments
        .iter()
        .position(|it| it.ends_with("lib.rs"))
        .context("a library has no `lib.rs`")?;
    let named = Path::new(&arguments[place]).parent().unwrap_or(Path::new(".")).to_owned();
    let (root, mut all) = (std::path::absolute(&named)?, Vec::new());
    files(&root, Path::new(""), &mut all)?;
    all.sort();
    let suffix =
        arguments.iter().find_map(|it| it.strip_prefix("-Cextra-filename=")).unwrap_or_default();
    let copy = Path::new(value_of(arguments, "--out-dir").context("cargo names no directory")?)
        .join(format!("source{suffix}"));
    let written = fs::metadata(&arguments[place])?.modified()?;
    let write = |file: &Path, bytes: &[u8]| {
        let path = copy.join(file);
        fs::create_dir_all(path.parent().unwrap_or(&copy))?;
        fs::write(&path, bytes)?;
        // cargo would take a file that is newer than the start of the build for one that has changed since.
        fs::File::options().write(true).open(&path)?.set_modified(written)
    };
    // cargo caps the lints of what it has downloaded. A tokio that the user works on may have faults of its own.
    let tokio =
        is_tokio.then(|| tokio::Version::of(&root, value_of(arguments, "--cap-lints").is_some()));
    for file in &all {
        let (path, bytes) = (file.to_string_lossy(), fs::read(root.join(file))?);
        if !path.ends_with(".rs") {
            write(file, &bytes)?;
            continue;
        }
        let text = str::from_utf8(&bytes)?;
        let changed = tokio
            .as_ref()
            .map_or_else(|| draws::change(&name, &path, text), |it| it.change(&path, text));
        let mut changed = changed
            .with_context(|| format!("fsv cannot adapt `{path}` of this version of {name}"))?;
        if path == "lib.rs" {
            // cargo must see a change to any of the real files.
            changed.extend(
                all.iter()
                    .map(|it| format!("\nconst _: &[u8] = include_bytes!({:?});", root.join(it))),
            );
        }
        write(file, changed.as_bytes())?;
    }
    tokio.iter().try_for_each(|it| write(Path::new("__fsv.rs"), it.glue.as_bytes()))?;
    arguments[place] = copy.join("lib.rs").display().to_string();
    arguments.push(format!("--remap-path-prefix={}={}", copy.display(), named.display()));
    Ok(())
}
