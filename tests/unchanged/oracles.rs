//! The other tests' oracles and the programs of `tests/field`, with std's types in place of fsv's.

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

/// Where each is from, where it goes, and whether it is to use std's types.
const COPIES: &[(&str, &str, bool)] = &[
    ("engine/interpret.rs", "interpret.rs", true),
    ("engine/litmus.rs", "litmus.rs", false),
    ("engine/data/litmus.jsonl", "data/litmus.jsonl", false),
    ("engine/differential/compare.rs", "loops/compare.rs", false),
    (
        "engine/differential/interpret.rs",
        "loops/interpret.rs",
        true,
    ),
    ("primitives/oracle/mod.rs", "oracle/mod.rs", true),
    ("primitives/oracle/counting.rs", "oracle/counting.rs", true),
];

#[track_caller]
fn oracles_pass(filter: &str, count: usize) {
    let directory = WORKSPACE.join("models/tests/oracles");
    let lock = support::lock(&directory.join("data"));
    for &(from, to, uses_std) in COPIES {
        let text = fs::read_to_string(format!("{REPOSITORY}/tests/{from}")).unwrap();
        update(
            &directory.join(to),
            &(text + if uses_std { ALIAS } else { "" }),
        );
    }
    // These primitives are fsv's own in both ways of running.
    for name in ["channel", "monitor", "rwlock", "signals"] {
        update(&directory.join(format!("oracle/{name}.rs")), "\n");
    }
    drop(lock);
    let mut command = fsv(&format!("test -p models --test oracles {filter}"));
    shows(&run(&mut command, true), &format!("ok. {count} passed"), 1);
}

#[test]
fn litmus_tests_have_the_same_outcomes_and_counts() {
    oracles_pass("litmus::", 2);
}

#[test]
fn loops_agree_with_an_enumeration_of_states() {
    oracles_pass("loops::", 1);
}

#[test]
fn the_tally_of_an_arc_agrees_with_plain_counters() {
    oracles_pass("counting::", 4);
}

#[test]
fn the_shortcuts_for_raw_memory_agree_with_naive_interleaving() {
    oracles_pass("shortcuts::", 3);
}

#[test]
fn the_fronts_have_every_outcome_of_their_originals() {
    shows(
        &run(&mut fsv("test -p models --test originals"), true),
        "ok. 3 passed",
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
