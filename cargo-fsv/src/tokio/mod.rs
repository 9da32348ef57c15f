//! Compiles tokio from a copy of its sources, in which fsv's scheduler and clock take the place of its own.
//!
//! Every line keeps its number, and the compiler is told the real paths. The changes go by the shape of
//! the code and by a few names, so that they fit every 1.x version.

mod edits;
mod seams;
mod sections;

use anyhow::{Context, Result};
use std::fs;
use std::path::{Path, PathBuf};

const GLUE: &str = include_str!("glue.rs.in");

/// The paths of all files, from `root`.
fn files(root: &Path, directory: &Path, found: &mut Vec<PathBuf>) -> Result<()> {
    for entry in fs::read_dir(root.join(directory))? {
        let path = directory.join(entry?.file_name());
        if root.join(&path).is_dir() { files(root, &path, found)? } else { found.push(path) }
    }
    Ok(())
}

/// The module that fsv's changes call. `is_trusted` says whether each call of a primitive is one step.
fn glue(root: &Path, files: &[PathBuf], is_trusted: bool) -> String {
    let has = |path: &str| files.iter().any(|it| it.starts_with(path));
    let budget = match () {
        _ if has("coop.rs") => "crate::coop",
        _ if has("runtime/coop.rs") => "crate::real_runtime::coop",
        _ => "crate::real_task::coop",
    };
    // cargo must see a change to any of the real files.
    let watch =
        |file: &PathBuf| format!("const _: &[u8] = include_bytes!({:?});\n", root.join(file));
    // The first versions cannot lift a budget, only renew it.
    let cannot_lift =
        fs::read_to_string(root.join("coop.rs")).is_ok_and(|it| !it.contains("with_unconstrained"));
    let unlimited = if cannot_lift { "budget::budget" } else { "budget::with_unconstrained" };
    GLUE.replace("$BUDGET", budget)
        .replace("$UNLIMITED", unlimited)
        .replace("$IS_TRUSTED", &is_trusted.to_string())
        + &String::from_iter(files.iter().map(watch))
}

/// Makes the copy, and points the compiler's arguments to it.
pub fn overlay(arguments: &mut Vec<String>) -> Result<()> {
    let after = |flag: &str| arguments.windows(2).find(|it| it[0] == flag).map(|it| it[1].clone());
    let suffix =
        arguments.iter().find_map(|it| it.strip_prefix("-Cextra-filename=")).unwrap_or_default();
    let copy = Path::new(&after("--out-dir").context("cargo names no directory for tokio")?)
        .join(format!("tokio-source{suffix}"));
    // cargo caps the lints of what it has downloaded. A tokio that the user works on may have faults of its own.
    let is_trusted = after("--cap-lints").is_some();
    let source =
        arguments.iter_mut().find(|it| it.ends_with("lib.rs")).context("tokio has no `lib.rs`")?;
    let named = Path::new(source).parent().unwrap_or(Path::new(".")).to_owned();
    let (root, mut all) = (std::path::absolute(&named)?, Vec::new());
    files(&root, Path::new(""), &mut all)?;
    all.sort();
    let written = fs::metadata(&*source)?.modified()?;
    let write = |file: &Path, text: &[u8]| {
        let path = copy.join(file);
        fs::create_dir_all(path.parent().unwrap_or(&copy))?;
        fs::write(&path, text)?;
        // cargo would take a file that is newer than the start of the build for one that has changed since.
        fs::File::options().write(true).open(&path)?.set_modified(written)
    };
    let has_const_locks =
        fs::read_to_string(root.join("loom/std/mutex.rs")).is_ok_and(|it| it.contains("const_new"));
    for file in &all {
        let name = file.to_string_lossy();
        if name.ends_with(".rs") {
            let text = seams::change(&name, &fs::read_to_string(root.join(file))?, has_const_locks);
            write(
                file,
                text.with_context(|| {
                    format!("fsv cannot adapt `{name}` of this version of tokio")
                })?
                .as_bytes(),
            )?;
        } else {
            write(file, &fs::read(root.join(file))?)?;
        }
    }
    write(Path::new("__fsv.rs"), glue(&root, &all, is_trusted).as_bytes())?;
    *source = copy.join("lib.rs").display().to_string();
    arguments.push(format!("--remap-path-prefix={}={}", copy.display(), named.display()));
    Ok(())
}
