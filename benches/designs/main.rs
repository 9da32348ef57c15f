//! Benchmarks of the design engines. Each part prints a markdown table:
//!
//! ```text
//! cargo bench --all-features --bench designs -- spin [NAME..]     # needs `spin` and `cc`
//! cargo bench --all-features --bench designs -- z3 [NAME..]       # needs `z3`
//! cargo bench --all-features --bench designs -- targets [NAME..]
//! cargo bench --all-features --bench designs -- engines [NAME..]
//! ```
//!
//! A NAME, such as `filter`, keeps only the designs whose name contains it. Every run is a process
//! of its own, timed from start to exit, and its answer is checked.

#[path = "../../examples/designs/catalogue.rs"]
mod catalogue;
#[path = "../../examples/designs/models.rs"]
mod models;
mod process;
#[path = "../../examples/designs/protocols.rs"]
mod protocols;
#[path = "../../examples/designs/relational.rs"]
mod relational;
mod spin;
#[path = "../../examples/designs/unbounded.rs"]
mod unbounded;
mod z3;

use std::process::Command;

use fsv::design::Verdict;
use process::{Measured, measure};

/// A design, the options, and what must be printed.
const TARGETS: &[(&str, &str, &str)] = &[
    (
        "phil:N=100",
        "engine=explicit property=deadlock",
        "failed in 100 steps",
    ),
    (
        "milner:N=100",
        "engine=bdd count",
        "states=253530120045645880299340641075200 ",
    ),
    (
        "milner:N=200",
        "engine=bdd count",
        "states=642775217703596110216784836936465041008881197513117134120550400 ",
    ),
    ("milner:N=200", "engine=bdd", "verified"),
    (
        "phil:N=100,ASYM=1",
        "engine=bdd count",
        "states=515377520732011331036461129765621272702107522001 ",
    ),
    (
        "phil:N=100,ASYM=1",
        "engine=bdd property=deadlock",
        "verified",
    ),
    (
        "twophase:N=30",
        "engine=bdd property=consistent",
        "verified",
    ),
    (
        "twophase:N=30",
        "engine=auto property=consistent",
        "verified",
    ),
    (
        "filter:N=3",
        "engine=sat proof=ic3 property=mutex",
        "verified",
    ),
    (
        "paxos:N=3,B=4,V=2",
        "engine=explicit symmetry=false reduction=false workers=1",
        "verified",
    ),
    ("paxos:N=5,B=3,V=2", "engine=auto", "verified"),
    ("raft:N=5,T=2", "engine=auto", "verified"),
    ("files:N=9", "engine=auto property=safe", "bounded"),
    ("fischer:N=10,A=10,B=10", "engine=auto", "verified"),
    ("level:N=5000", "engine=auto property=safe", "verified"),
    ("level:N=5000", "engine=auto property=ends", "verified"),
    ("sem:K=50", "engine=auto", "verified"),
    ("sem:K=50,BUG=1", "engine=auto", "failed in 103 steps"),
    ("rw:K=20,BUG=1", "engine=auto", "failed in 42 steps"),
    ("window:M=6,W=3,R=3", "engine=auto", "verified"),
    ("ticket:N=4", "engine=auto", "verified"),
];

/// A design, a property, and its verdict.
const CONTESTS: &[(&str, &str, &str)] = &[
    ("abp:K=8", "in_order", "verified"),
    ("filter:N=6", "mutex", "verified"),
    ("filter:N=5,BUG=1", "mutex", "failed"),
    ("filter:N=5", "lively", "verified"),
    ("leader:N=14,K=2", "only_first", "verified"),
    ("milner:N=100", "one_token", "verified"),
    ("phil:N=100", "deadlock", "failed"),
    ("table:N=40,R=3", "safe_read", "failed"),
    ("twophase:N=30", "consistent", "verified"),
];
const CONTEST_SECONDS: u32 = 5;

/// Runs one check in a new process, which must print `answer` or give up.
fn fsv(design: &str, options: &str, answer: &str) -> Measured {
    let measured = measure(
        Command::new(std::env::current_exe().unwrap())
            .args(["child", design])
            .args(options.split(' ')),
    );
    let gave_up = options.contains("max_duration") && measured.output.starts_with("unsettled");
    assert!(
        gave_up || measured.output.starts_with(answer),
        "{design} {options}: {}",
        measured.output
    );
    measured
}

fn child(design: &str, options: &[&str]) {
    let settings = options.iter().filter_map(|option| option.split_once('='));
    let design = settings.fold(catalogue::find(design).unwrap(), |design, (name, value)| {
        design.option(name, value)
    });
    if options.contains(&"count") {
        let size = design.count().unwrap();
        return println!("states={} exact={}", size.states, size.exact);
    }
    let report = design.explore();
    match (
        report.verdict,
        report.failures().find_map(|failure| failure.trace.as_ref()),
    ) {
        (_, Some(trace)) => println!("failed in {} steps", trace.steps.len()),
        (Verdict::Verified, _) => println!("verified"),
        (Verdict::Bounded, _) if !options.iter().any(|it| it.starts_with("max_duration")) => {
            println!("bounded")
        }
        _ => println!("unsettled"),
    }
}

fn targets(wanted: impl Fn(&str) -> bool) {
    println!("| design | check | result | time | memory |\n|---|---|---|--:|--:|");
    for (design, options, answer) in TARGETS.iter().filter(|target| wanted(target.0)) {
        let Measured {
            seconds, megabytes, ..
        } = fsv(design, options, answer);
        let result = answer
            .strip_prefix("states=")
            .map_or((*answer).to_owned(), |states| {
                format!("{:.1e} states", states.trim().parse::<f64>().unwrap())
            });
        println!(
            "| `{design}` | {options} | {result} | {seconds:.2} s | {} |",
            megabytes.map_or(String::new(), |megabytes| format!("{megabytes:.0} MB"))
        );
    }
}

fn engines(wanted: impl Fn(&str) -> bool) {
    println!(
        "| design | property | verdict | explicit | bdd | sat | auto |\n|---|---|---|--:|--:|--:|--:|"
    );
    for (design, property, verdict) in CONTESTS.iter().filter(|contest| wanted(contest.0)) {
        let times = ["explicit", "bdd", "sat", "auto"].map(|engine| {
            let run = fsv(
                design,
                &format!("engine={engine} property={property} max_duration={CONTEST_SECONDS}"),
                verdict,
            );
            if run.output.starts_with(verdict) {
                format!("{:.2} s", run.seconds)
            } else {
                "-".to_owned()
            }
        });
        println!(
            "| `{design}` | `{property}` | {verdict} | {} |",
            times.join(" | ")
        );
    }
}

fn main() {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let words: Vec<&str> = arguments
        .iter()
        .map(String::as_str)
        .filter(|word| !word.starts_with("--"))
        .collect();
    let wanted =
        |design: &str| words.len() < 2 || words[1..].iter().any(|name| design.contains(name));
    match words[..] {
        ["child", design, ref options @ ..] => child(design, options),
        ["spin", ..] => spin::compare(wanted),
        ["z3", ..] => z3::compare(wanted),
        ["engines", ..] => engines(wanted),
        ["targets", ..] | [] => targets(wanted),
        [other, ..] => {
            eprintln!("the parts are `spin`, `z3`, `targets` and `engines`, not `{other}`")
        }
    }
}
