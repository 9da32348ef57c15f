//! The litmus corpus and the programs of `tests/field`, with std's types in place of fsv's.

use crate::install::{WORKSPACE, fsv, results};
use crate::support::{self, REPOSITORY, run, shows, update};
use std::fmt::Write;
use std::fs;

/// Nothing is hidden from `cargo fsv`, so these have one right verdict.
const NO_LONGER_HIDDEN: &[(&str, &str)] = &[
    ("hidden_arc_wait_group", "pass"),
    ("hidden_lost_update_is_seen", "fail panic"),
    ("hidden_os_threads", "fail panic"),
    ("hidden_std_lazy_lock", "pass"),
    ("hidden_std_mutex_blocks", "pass"),
    ("hidden_threads_share_nothing", "fail panic"),
];

const HEAD: &str = "#![allow(warnings)]\n#[path = \"../support/with_std.rs\"]\nmod with_std;\n";
const ALIAS: &str = "use crate::with_std as fsv;\n";

#[test]
fn litmus_tests_have_the_same_outcomes_and_counts() {
    let directory = WORKSPACE.join("models/tests/litmus");
    let lock = support::lock(&directory.join("data"));
    for (file, end) in [
        ("interpret.rs", ALIAS),
        ("litmus.rs", ""),
        ("data/litmus.jsonl", ""),
    ] {
        let text = fs::read_to_string(format!("{REPOSITORY}/tests/engine/{file}")).unwrap();
        update(&directory.join(file), &(text + end));
    }
    drop(lock);
    shows(
        &run(&mut fsv("test -p models --test litmus"), true),
        "ok. 2 passed",
        1,
    );
}

#[test]
fn field_programs_have_the_same_verdicts() {
    let directory = WORKSPACE.join("models/tests/field");
    let lock = support::lock(&directory);
    let (mut main, mut expected) = (HEAD.to_owned(), Vec::new());
    let programs = fs::read_dir(format!("{REPOSITORY}/tests/field/programs")).unwrap();
    let mut programs = Vec::from_iter(programs.map(|entry| entry.unwrap().path()));
    programs.sort();
    for path in programs {
        let name = path.file_stem().unwrap().to_str().unwrap().to_owned();
        let source = fs::read_to_string(&path).unwrap();
        update(
            &directory.join(format!("{name}.rs")),
            &(source.clone() + ALIAS),
        );
        writeln!(
            main,
            "mod {name};\n#[test]\nfn {name}() {{ {name}::main() }}"
        )
        .unwrap();
        let written = source
            .lines()
            .find_map(|line| line.strip_prefix("//! expect: "))
            .unwrap();
        let allowed = NO_LONGER_HIDDEN
            .iter()
            .find(|it| it.0 == name)
            .map_or(written, |it| it.1);
        expected.push((
            name,
            allowed.replace("fail ", "").replace("pass", "verified"),
        ));
    }
    update(&directory.join("main.rs"), &main);
    drop(lock);

    let (output, results) = results(&mut fsv("test -p models --test field"), false);
    assert!(expected.len() > 80);
    for (name, allowed) in expected {
        // A program's last model has its verdict.
        let is_its = |model: &&String| model.split('#').next() == Some(&name);
        let (found, _) = &results[results.keys().rfind(is_its).expect(&output)];
        assert!(
            allowed.split(" or ").any(|it| it == found),
            "{name} gave {found}:\n{output}"
        );
    }
}
