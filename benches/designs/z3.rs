//! fsv beside Z3's Spacer, which is given the same designs as Horn clauses.

use std::process::Command;

use super::fsv;
use super::process::measure;

const SECONDS: u32 = 20;

/// Every variable is an integer.
struct System {
    variables: Vec<String>,
    initial: String,
    /// A guard, then simultaneous assignments such as `x (+ x 1), y 0`.
    rules: Vec<(String, String)>,
    bad: String,
}

impl System {
    fn new(variables: &str, initial: &str, bad: &str) -> System {
        let variables = variables.split(' ').map(str::to_owned).collect();
        System {
            variables,
            initial: initial.to_owned(),
            rules: Vec::new(),
            bad: bad.to_owned(),
        }
    }

    fn rule(mut self, guard: impl ToString, updates: impl ToString) -> System {
        self.rules.push((guard.to_string(), updates.to_string()));
        self
    }

    fn clauses(&self) -> String {
        let each = |text: &dyn Fn(&str) -> String| {
            self.variables
                .iter()
                .map(|it| text(it))
                .collect::<Vec<_>>()
                .join(" ")
        };
        let (bound, now) = (each(&|it| format!("({it} Int)")), each(&str::to_owned));
        let clause = |premise: String, result: String| {
            format!("(assert (forall ({bound}) (=> (and {premise}) {result})))\n")
        };
        let mut text = format!(
            "(set-logic HORN)\n(declare-fun reached ({}) Bool)\n",
            each(&|_| "Int".to_owned())
        );
        text += &clause(self.initial.clone(), format!("(reached {now})"));
        for (guard, updates) in &self.rules {
            let assigned = |name: &str| {
                updates
                    .split(", ")
                    .find_map(|it| it.strip_prefix(name)?.strip_prefix(' '))
            };
            let next = each(&|name| assigned(name).unwrap_or(name).to_owned());
            text += &clause(
                format!("(reached {now}) {guard}"),
                format!("(reached {next})"),
            );
        }
        text + &clause(format!("(reached {now}) {}", self.bad), "false".to_owned())
            + "(check-sat)\n"
    }
}

fn ticket(n: usize) -> System {
    let each = |text: &dyn Fn(usize) -> String| (0..n).map(text).collect::<Vec<_>>().join(" ");
    let system = System::new(
        &format!("next now {}", each(&|i| format!("pc{i} my{i}"))),
        &format!("(= next now {} 0)", each(&|i| format!("pc{i} my{i}"))),
        &format!("(> (+ {}) 1)", each(&|i| format!("(ite (= pc{i} 2) 1 0)"))),
    );
    (0..n).fold(system, |system, i| {
        system
            .rule(
                format!("(= pc{i} 0)"),
                format!("my{i} next, next (+ next 1), pc{i} 1"),
            )
            .rule(format!("(= pc{i} 1) (= my{i} now)"), format!("pc{i} 2"))
            .rule(format!("(= pc{i} 2)"), format!("now (+ now 1), pc{i} 0"))
    })
}

fn bakery() -> System {
    let system = System::new(
        "pc0 pc1 t0 t1 y0 y1",
        "(= pc0 pc1 t0 t1 y0 y1 0)",
        "(= pc0 pc1 3)",
    );
    [(0, 1), (1, 0)].into_iter().fold(system, |system, (i, j)| {
        let is_first = format!("(distinct pc{j} 1) (or (= y{j} 0) (<= (+ y{i} {i}) y{j}))");
        system
            .rule(format!("(= pc{i} 0)"), format!("t{i} (+ y{j} 1), pc{i} 1"))
            .rule(format!("(= pc{i} 1)"), format!("y{i} t{i}, pc{i} 2"))
            .rule(format!("(= pc{i} 2) {is_first}"), format!("pc{i} 3"))
            .rule(format!("(= pc{i} 3)"), format!("y{i} 0, pc{i} 0"))
    })
}

fn split() -> System {
    System::new(
        "n c a b done",
        "(>= n 0) (= c a b done 0)",
        "(= done 1) (distinct (+ a b) (* 3 n))",
    )
    .rule("(= done 0) (< c n)", "c (+ c 1), a (+ a 1), b (+ b 2)")
    .rule("(= done 0) (< c n)", "c (+ c 1), a (+ a 2), b (+ b 1)")
    .rule("(= done 0) (>= c n)", "done 1")
}

fn deep(meeting: usize) -> System {
    System::new(
        "b x y",
        "(= x b) (= y (+ b 50))",
        "(= x (+ b 100)) (distinct y x)",
    )
    .rule(format!("(< x (+ b {meeting}))"), "x (+ x 1)")
    .rule(
        format!("(<= (+ b {meeting}) x) (< x (+ b 100))"),
        "x (+ x 1), y (+ y 1)",
    )
}

fn parity() -> System {
    System::new("x", "(= x 0)", "(= x 1)")
        .rule("true", "x (+ x 6)")
        .rule("true", "x (- x 10)")
}

fn semaphore() -> System {
    System::new(
        "idle wait cs free",
        "(>= idle 1) (= wait cs 0) (= free 50)",
        "(> cs 50)",
    )
    .rule("(>= idle 1)", "idle (- idle 1), wait (+ wait 1)")
    .rule(
        "(>= wait 1) (>= free 1)",
        "wait (- wait 1), cs (+ cs 1), free (- free 1)",
    )
    .rule("(>= cs 1)", "cs (- cs 1), idle (+ idle 1), free (+ free 1)")
    .rule("true", "idle (+ idle wait cs), wait 0, cs 0, free 50")
}

pub fn compare(wanted: impl Fn(&str) -> bool) {
    let version = measure(Command::new("z3").arg("--version")).output;
    println!(
        "| design | verdict | fsv | {} |\n|---|---|--:|--:|",
        version.trim()
    );
    let contests = [
        ("ticket:N=3", ticket(3), true),
        ("ticket:N=4", ticket(4), true),
        ("bakery", bakery(), true),
        ("split", split(), true),
        ("deep:H=50", deep(50), true),
        ("deep:H=50,BUG=1", deep(49), false),
        ("parity:S=10", parity(), true),
        ("sem:K=50", semaphore(), true),
    ];
    let file = std::path::Path::new(env!("CARGO_TARGET_TMPDIR")).join("horn.smt2");
    for (design, system, holds) in contests.into_iter().filter(|it| wanted(it.0)) {
        // Horn clauses are satisfiable if there is an invariant.
        let (verdict, answer) = if holds {
            ("verified", "sat")
        } else {
            ("failed", "unsat")
        };
        let own = fsv(design, "property=safe", verdict).seconds;
        std::fs::write(&file, system.clauses()).unwrap();
        let peer = measure(Command::new("z3").arg(format!("-T:{SECONDS}")).arg(&file));
        let time = match peer.output.trim() {
            "timeout" => format!("over {SECONDS} s"),
            other => {
                assert_eq!(other, answer, "{design}");
                format!("{:.2} s", peer.seconds)
            }
        };
        println!("| `{design}` | {verdict} | {own:.3} s | {time} |");
    }
}
