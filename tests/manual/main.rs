//! Checks that the manual's Rust examples are run as doctests, and that its links lead somewhere.

mod markdown;

use markdown::blocks;
use std::fs;
use std::path::Path;

const ROOT: &str = env!("CARGO_MANIFEST_DIR");

fn read(path: impl AsRef<Path>) -> String {
    fs::read_to_string(Path::new(ROOT).join(path)).unwrap()
}

/// The path of each page from the root of the repository, and its text.
fn pages() -> Vec<(String, String)> {
    let docs = fs::read_dir(Path::new(ROOT).join("docs")).unwrap();
    let docs = docs.map(|entry| format!("docs/{}", entry.unwrap().file_name().display()));
    let paths = docs.chain(["README.md".into(), "CHANGELOG.md".into()]);
    let paths = paths.filter(|path| path.ends_with(".md"));
    paths.map(|path| (path.clone(), read(path))).collect()
}

#[test]
fn every_page_with_rust_is_a_doctest() {
    let library = read("src/lib.rs");
    let is_included = |path: &str| {
        let mut includes = library.lines().filter(|it| it.starts_with("#[doc ="));
        includes.any(|line| line.contains(&format!("/{path}\"")))
    };
    for (path, text) in pages() {
        let has_rust = blocks(&text).iter().any(|block| block.has("rust"));
        assert!(
            !has_rust || is_included(&path),
            "include {path} in src/lib.rs"
        );
    }
}

#[test]
fn every_rust_block_runs() {
    for (path, text) in pages() {
        for block in blocks(&text) {
            let place = format!("{path}, in\n{}", block.code);
            assert!(!block.has(""), "name the language: {place}");
            assert!(
                !block.has("ignore") && !block.has("no_run"),
                "not run: {place}"
            );
            // rustdoc compiles a test function away, unless the block has this tag. A `check` that
            // is directly inside `design!` is one too.
            let has_test = block.code.lines().any(|line| {
                let mut attributes = ["#[test", "#[fsv::model"].into_iter();
                attributes.any(|it| line.trim_start().starts_with(it))
                    || line.starts_with("    check ")
            });
            let skips_test = block.has("rust") && has_test && !block.has("test_harness");
            assert!(!skips_test, "add `test_harness`: {place}");
        }
    }
}

/// The anchor that GitHub gives to a line, if that is a heading.
fn anchor(line: &str) -> Option<String> {
    let title = line
        .strip_prefix('#')?
        .trim_start_matches('#')
        .strip_prefix(' ')?;
    let title = title.to_lowercase().replace(' ', "-");
    Some(title.replace(|it: char| !it.is_alphanumeric() && !"-_".contains(it), ""))
}

#[test]
fn every_link_has_a_target() {
    for (path, mut text) in pages() {
        for block in blocks(&text) {
            text = text.replacen(&block.code, "", 1);
        }
        let links = text
            .split("](")
            .skip(1)
            .filter_map(|it| it.split(')').next());
        for link in links.filter(|link| !link.contains("://")) {
            let (file, heading) = link.split_once('#').unwrap_or((link, ""));
            let mut target = Path::new(ROOT).join(&path);
            if !file.is_empty() {
                target.set_file_name(file);
            }
            assert!(target.exists(), "{path}: no file for {link}");
            let has_heading = || {
                read(&target)
                    .lines()
                    .filter_map(anchor)
                    .any(|it| it == heading)
            };
            assert!(
                heading.is_empty() || has_heading(),
                "{path}: no heading for {link}"
            );
        }
    }
}
