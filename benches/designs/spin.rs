//! The explicit engine beside Spin's verifier, on one core.

use std::path::Path;
use std::process::Command;

use crate::process::{Measured, measure};

struct Case {
    design: &'static str,
    /// The options of fsv, beside the engine and the workers.
    options: &'static str,
    /// What fsv must print.
    answer: &'static str,
    /// The arguments of spin, of the C compiler and of pan.
    spin: &'static str,
    cc: &'static str,
    pan: &'static str,
}

/// Where a twin has a one-process encoding, which Spin runs faster, that is the one timed.
const CASES: &[Case] = &[
    Case {
        design: "milner:N=16",
        options: "count",
        answer: "states=2097152 ",
        spin: "milner16_flat.pml",
        cc: "-DSAFETY",
        pan: "-w22 -m2200000",
    },
    Case {
        design: "leader:N=14,K=2",
        options: "count",
        answer: "states=3603230 ",
        spin: "-DN=14 -DK=2 leader.pml",
        cc: "-DSAFETY",
        pan: "-E -w23 -m1000",
    },
    Case {
        design: "filter:N=6",
        options: "count",
        answer: "states=5779920 ",
        spin: "-DN=6 -DBUG=0 filter.pml",
        cc: "-DSAFETY",
        pan: "-w23 -m3000000",
    },
    Case {
        design: "phil:N=15",
        options: "count",
        answer: "states=14348906 ",
        spin: "phil15_flat.pml",
        cc: "-DSAFETY",
        pan: "-E -w25 -m15000000",
    },
    Case {
        design: "filter:N=5",
        options: "property=served fairness=weak",
        answer: "verified",
        spin: "-DN=5 -DBUG=0 -DLTL=served filter.pml",
        cc: "-DNFAIR=3",
        pan: "-a -f -w20 -m1000000",
    },
];

/// Times pan alone, without generating and compiling it.
fn pan(case: &Case) -> Measured {
    let directory = Path::new(env!("CARGO_TARGET_TMPDIR")).join("spin");
    std::fs::create_dir_all(&directory).unwrap();
    for twin in
        std::fs::read_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join("benches/designs/promela"))
            .unwrap()
            .flatten()
    {
        std::fs::copy(twin.path(), directory.join(twin.file_name())).unwrap();
    }
    let run = |program: &Path, arguments: &str| {
        measure(
            Command::new(program)
                .args(arguments.split(' '))
                .current_dir(&directory),
        )
    };
    run(Path::new("spin"), &format!("-o1 -o2 -o3 -a {}", case.spin));
    run(
        Path::new("cc"),
        &format!("-O2 -w -DNOREDUCE {} -o pan pan.c", case.cc),
    );
    let measured = run(&directory.join("pan"), case.pan);
    let output = &measured.output;
    let same_states = case.answer.strip_prefix("states=").is_none_or(|states| {
        output.contains(&format!(" {states}states, stored"))
            || output.contains(&format!("\n{states}states, stored"))
    });
    assert!(
        output.contains("errors: 0") && !output.contains("too small") && same_states,
        "{output}"
    );
    measured
}

pub fn compare(wanted: impl Fn(&str) -> bool) {
    println!("| design | check | result | fsv | pan | speed | fsv memory | pan memory | share |");
    println!("|---|---|---|--:|--:|--:|--:|--:|--:|");
    for case in CASES.iter().filter(|case| wanted(case.design)) {
        let (ours, theirs) = (
            crate::fsv(
                case.design,
                &format!("engine=explicit workers=1 {}", case.options),
                case.answer,
            ),
            pan(case),
        );
        let memory = ours
            .megabytes
            .zip(theirs.megabytes)
            .map(|(a, b)| format!("{a:.0} MB | {b:.0} MB | {:.0}%", 100.0 * a / b));
        println!(
            "| `{}` | {} | {} | {:.2} s | {:.2} s | {:.1}x | {} |",
            case.design,
            case.options,
            case.answer.trim(),
            ours.seconds,
            theirs.seconds,
            theirs.seconds / ours.seconds,
            memory.unwrap_or("| |".into())
        );
    }
}
