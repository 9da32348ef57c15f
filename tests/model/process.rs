//! What only a whole test process shows: its environment, output, files and exit status.

use serde_json::Value;
use std::path::{Path, PathBuf};
use std::{env, fs, process::Command};

/// Run by the tests below, each in a process of its own.
mod child {
    use crate::{options::three_adders, programs};
    use fsv::model::Builder;

    /// These are meant to fail, so `--ignored` alone does not run them.
    fn when_asked(test: fn()) {
        if std::env::var_os("FSV_JSON").is_some() {
            test();
        }
    }

    fn descend(depth: u64) -> u64 {
        let frame = std::hint::black_box([depth; 100]);
        if frame[0] == u64::MAX {
            0
        } else {
            descend(depth + 1) + frame[1]
        }
    }

    macro_rules! children {
        ($($name:ident: $test:expr,)*) => {$(
            #[test]
            #[ignore = "run by another test"]
            fn $name() {
                when_asked($test);
            }
        )*};
    }

    children! {
        stale_read: || fsv::model(programs::stale_read),
        renamed_stale_read: || fsv::model(programs::stale_read),
        weak_in_code: || Builder::new().set("memory", "weak").check(programs::stale_read),
        lost_update: || fsv::model(programs::lost_update),
        adders: || fsv::model(three_adders),
        too_many: || fsv::model(crate::options::too_many),
        deadlock: || fsv::model(|| programs::philosophers(5)),
        several: || {
            fsv::model(three_adders);
            Builder::new().set("memory", "sc").check(programs::stale_read);
            fsv::model(programs::stale_read);
        },
        audited: || {
            fsv::model(|| crate::orderings::Lock::default().exclude());
            fsv::model(|| crate::orderings::Lock::default().publish());
        },
        overflow: || fsv::model(|| {
            let deep = fsv::thread::Builder::new().name("deep".into());
            deep.spawn(|| descend(0)).unwrap().join().unwrap();
        }),
        not_linearizable: || crate::linearizability::counter(true).check(),
    }
}

/// A copy of this binary outside cargo's directories, so that it keeps its files to itself.
struct Sandbox(PathBuf);

struct Run {
    passed: bool,
    output: String,
    lines: Vec<Value>,
}

impl Run {
    fn last(&self, field: &str) -> String {
        let value = &self
            .lines
            .last()
            .unwrap_or_else(|| panic!("{}", self.output))[field];
        value.as_str().map_or(value.to_string(), str::to_owned)
    }

    #[track_caller]
    fn fails_with(&self, text: &str) {
        assert!(
            !self.passed && self.output.contains(text),
            "{}",
            self.output
        );
    }
}

impl Sandbox {
    fn new() -> Self {
        let name = std::thread::current().name().unwrap().replace("::", "-");
        let directory = Path::new(env!("CARGO_TARGET_TMPDIR")).join(name);
        let _ = fs::remove_dir_all(&directory);
        fs::create_dir_all(&directory).unwrap();
        fs::hard_link(env::current_exe().unwrap(), directory.join("tests.exe")).unwrap();
        Self(directory)
    }

    fn run(&self, child: &str, variables: &[(&str, &str)]) -> Run {
        let json = self.0.join("results.jsonl");
        let _ = fs::remove_file(&json);
        let output = Command::new(self.0.join("tests.exe"))
            .args(["--ignored", "--exact", &format!("process::child::{child}")])
            .env("FSV_JSON", &json)
            .envs(variables.iter().copied())
            .output()
            .unwrap();
        let lines = fs::read_to_string(json).unwrap_or_default();
        Run {
            passed: output.status.success(),
            output: String::from_utf8([output.stdout, output.stderr].concat()).unwrap(),
            lines: lines
                .lines()
                .map(|line| serde_json::from_str(line).unwrap())
                .collect(),
        }
    }
}

#[test]
fn the_environment_sets_options_and_code_wins() {
    let sandbox = Sandbox::new();
    let sc = [("FSV_MEMORY", " SC ")];
    assert_eq!(sandbox.run("stale_read", &sc).last("verdict"), "verified");
    sandbox.run("weak_in_code", &sc).fails_with("error[panic]");
    assert_eq!(
        sandbox
            .run("too_many", &[("LOOM_MAX_PREEMPTIONS", "0")])
            .last("verdict"),
        "bounded"
    );
    let bad = sandbox.run("adders", &[("FSV_SHARD", "0/2")]);
    bad.fails_with("`FSV_SHARD` accepts `i/n` with i from 1 to n");
}

#[test]
fn a_spent_budget_shows_though_the_test_passes() {
    let run = Sandbox::new().run("adders", &[("LOOM_MAX_PERMUTATIONS", "5")]);
    assert!(
        run.passed && run.output.contains("incomplete"),
        "{}",
        run.output
    );
}

#[test]
fn a_long_search_shows_progress_past_the_capture() {
    let run = Sandbox::new().run("too_many", &[("FSV_MAX_DURATION", "3s")]);
    let progress = |line: &str| line.contains("executions") && line.contains("/s");
    assert!(
        run.passed && run.output.lines().any(progress),
        "{}",
        run.output
    );
}

#[test]
fn each_model_gets_a_json_line() {
    let run = Sandbox::new().run("several", &[]);
    let column = |field: &str| Value::from_iter(run.lines.iter().map(|line| line[field].clone()));
    assert_eq!(
        column("verdict"),
        serde_json::json!(["verified", "verified", "failed"])
    );
    assert_eq!(column("kind"), serde_json::json!([null, null, "panic"]));
    assert_eq!(run.last("model"), "process::child::several#3");
    let first = &run.lines[0];
    assert!(first["replay"].is_null() && first["runs"].is_u64() && first["seconds"].is_number());
    assert_eq!(first["executions"], 1680);
}

#[test]
fn output_and_the_panic_message_show_once() {
    let run = Sandbox::new().run("lost_update", &[]);
    assert_eq!(
        run.output.matches("an update was lost").count(),
        1,
        "{}",
        run.output
    );
    assert_eq!(run.output.matches("saw ").count(), 2, "{}", run.output);
    assert!(!run.output.contains('\x1b'));
}

#[test]
fn a_token_finds_its_model_among_several() {
    let sandbox = Sandbox::new();
    let token = sandbox.run("several", &[]).last("replay");
    let run = sandbox.run(
        "several",
        &[
            ("FSV_REPLAY", &format!(" '{token}' ")),
            ("FSV_ADVICE", "off"),
        ],
    );
    assert_eq!(run.lines.len(), 3, "{}", run.output);
    assert_eq!([run.last("replay"), run.last("runs")], [token, "1".into()]);
    assert!(!run.output.contains("none of the models"));
}

#[test]
fn a_token_names_its_scenario() {
    let sandbox = Sandbox::new();
    let token = sandbox.run("not_linearizable", &[]).last("replay");
    let run = sandbox.run("not_linearizable", &[("FSV_REPLAY", &token)]);
    assert_eq!([run.last("replay"), run.last("runs")], [token, "1".into()]);
}

#[test]
fn a_token_that_replays_nothing_fails_the_run() {
    let sandbox = Sandbox::new();
    let token = sandbox.run("stale_read", &[]).last("replay");
    sandbox
        .run("adders", &[("FSV_REPLAY", &token)])
        .fails_with("none of the models");
    sandbox
        .run("adders", &[("FSV_REPLAY", &token[..token.len() - 1])])
        .fails_with("`FSV_REPLAY`");

    let renamed = sandbox.run("renamed_stale_read", &[("FSV_REPLAY", &token)]);
    renamed.fails_with("error[panic]");
    assert!(!renamed.output.contains("none of the models"));
}

#[test]
#[cfg(unix)]
fn a_stack_overflow_names_its_thread() {
    Sandbox::new()
        .run("overflow", &[])
        .fails_with("model thread `deep` has overflowed");
}

#[test]
fn the_last_failure_is_tried_first() {
    let sandbox = Sandbox::new();
    let (first, second) = (sandbox.run("deadlock", &[]), sandbox.run("deadlock", &[]));
    let runs = |run: &Run| run.last("runs").parse::<u64>().unwrap();
    assert!(runs(&second) < runs(&first));
    assert_eq!(second.last("replay"), first.last("replay"));
    // It was found under other options, so this run starts afresh.
    assert!(runs(&sandbox.run("deadlock", &[("FSV_SPURIOUS", "0")])) > runs(&second));
}

#[test]
fn a_failure_leaves_a_page_and_a_graph() {
    let sandbox = Sandbox::new();
    let page = sandbox.0.join("fsv/tests/process.child.stale_read.html");
    sandbox
        .run("stale_read", &[])
        .fails_with("process.child.stale_read.html");
    assert!(page.is_file() && page.with_extension("dot").is_file());
}

#[test]
fn an_unwritable_target_directory_costs_only_the_page() {
    let sandbox = Sandbox::new();
    fs::write(
        sandbox.0.join("fsv"),
        "a file where the directory should be",
    )
    .unwrap();
    let run = sandbox.run("stale_read", &[]);
    for part in [
        "stale: missed step 1",
        "FSV_REPLAY=",
        "page could not be written",
    ] {
        run.fails_with(part);
    }
}

#[test]
fn a_changed_source_file_costs_only_its_lines() {
    let sandbox = Sandbox::new();
    fs::create_dir_all(sandbox.0.join("tests/model")).unwrap();
    fs::write(sandbox.0.join("tests/model/programs.rs"), "").unwrap();
    let run = sandbox.run(
        "stale_read",
        &[("CARGO_MANIFEST_DIR", sandbox.0.to_str().unwrap())],
    );
    for part in [
        "programs.rs:22:13",
        "load(Relaxed) reads 0",
        "use Acquire in place of Relaxed",
    ] {
        run.fails_with(part);
    }
}

#[test]
fn one_audit_spans_the_models_of_a_process() {
    let run = Sandbox::new().run("audited", &[("FSV_AUDIT", "1")]);
    assert!(run.passed);
    assert_eq!(run.output.matches("audit: ").count(), 1, "{}", run.output);
    assert!(run.output.contains("audit: 2 models"), "{}", run.output);
}

#[test]
fn the_replay_command_names_this_test() {
    let report = fsv::model::Builder::new()
        .explore(crate::programs::spurious)
        .to_string();
    let words: Vec<_> = report
        .split_whitespace()
        .filter(|&word| word != "\\")
        .collect();
    let command = words.join(" ");
    assert!(command.ends_with("process::the_replay_command_names_this_test --exact --nocapture"));
    if env::var_os("CARGO_PKG_NAME").is_some() {
        assert!(
            command.contains("-p fsv-workspace --test model"),
            "{command}"
        );
    }
}
